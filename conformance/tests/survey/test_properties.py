"""Planted targets: each lacks one property, and has to fail that one and no other."""

import math
from fractions import Fraction

import numpy as np
import pytest

from stdmm.arrays.codes import code_dtype, storage_dtype
from stdmm_conformance.survey import accuracy, bias, dense, witness
from stdmm_conformance.survey.asking import asker, live
from stdmm_conformance.survey.columns import EVERY_FORMAT, forms
from stdmm_conformance.survey.procedure import Survey
from stdmm_conformance.survey.properties import PROPERTIES
from stdmm_conformance.survey.sizes import SIZES
from stdmm_conformance.targets.kinds import open_in_process

SMALL = SIZES["small"]
MORE_BIAS = SMALL._replace(bias=((2, 8, 64),))
LEAST = 2.0**-126


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr(witness, "MAX_SECONDS", math.inf)


def rounded(x, bits=24, how=np.rint):
    significand, exponent = np.frexp(x)
    return np.ldexp(how(np.ldexp(significand, bits)), exponent - bits)


def chain(a, b, step=rounded, product=np.multiply):
    """Each product is added in turn, and `step` rounds the sum."""
    total = np.zeros((len(a), b.shape[1]))
    for k in range(a.shape[1]):
        total = step(total + product(a[:, k, None], b[None, k]))
    return total


def backwards(a, b):
    return chain(a[:, ::-1], b[::-1])


def shuffled(a, b, rng=np.random.default_rng(0)):  # noqa: B008
    order = rng.permutation(len(b))
    return chain(a[:, order], b[order])


def stochastic(a, b, rng=np.random.default_rng(0)):  # noqa: B008
    return chain(a, b, lambda x: rounded(x, how=lambda y: np.floor(y + rng.random(y.shape))))


def flushed(x):
    return np.where(np.abs(x) < LEAST, 0, x)


def tf32(x):
    return rounded(x, 11, np.trunc)


def ties_away(x):
    return np.trunc(x + np.copysign(0.5, x))


def odd_rows_backwards(a, b):
    return np.where(np.arange(len(a))[:, None] % 2, backwards(a, b), chain(a, b))


def overflowing(x):
    return np.where(np.abs(x) > 65504, x * np.inf, rounded(x))


def saturating_pairs(a, b):
    pairs = (a[:, k : k + 2] @ b[k : k + 2] for k in range(0, len(b), 2))
    return sum(np.clip(x, -32768, 32767) for x in pairs)


def planted(function):
    def source(_, question):
        result, _ = question.outputs()["d"]
        with np.errstate(all="ignore"):
            d = function(*(question.inputs[side].binary64() for side in "ab"))
            return {"d": d.astype(storage_dtype(result)).view(code_dtype(result))}

    return source


def findings(function, format, size=SMALL, result=None):
    return Survey("", "python", planted(function)).findings(forms(format, result)[0], size)


def not_holding(found):
    return {name: x["status"] for name, x in found.items() if x["status"] not in ("holds", "n/a")}


def stepping(**how):
    return lambda a, b: chain(a, b, lambda x: rounded(x, **how))


PLANTED = [
    ("repeatable", "binary32", shuffled),
    ("repeatable", "bfloat16", stochastic),
    ("batch-invariant", "binary32", lambda a, b: (backwards if len(a) == 1 else chain)(a, b)),
    ("batch-invariant", "e4m3", odd_rows_backwards),
    ("full-operands", "binary32", lambda a, b: chain(tf32(a), tf32(b))),
    ("full-operands", "binary32", lambda a, b: chain(a, rounded(b, 23))),
    ("full-operands", "binary16", lambda a, b: chain(rounded(a, 8), b)),
    ("subnormal-operands", "binary32", lambda a, b: chain(a, flushed(b))),
    ("subnormal-operands", "e4m3", lambda a, b: chain(np.where(abs(a) < 2**-6, 0, a), b)),
    ("subnormal-results", "bfloat16", lambda a, b: flushed(chain(a, b))),
    ("no-early-overflow", "binary16", lambda a, b: chain(a, b, overflowing)),
    ("no-early-overflow", "e3m2", lambda a, b: chain(a, b, overflowing)),
    ("no-early-overflow", "uint8,int8", saturating_pairs),
    ("special-values", "binary16", lambda a, b: np.nan_to_num(chain(a, b), posinf=np.inf)),
    (
        "special-values",
        "e4m3",
        lambda a, b: chain(a, b, product=lambda x, y: np.where(y, x * y, 0)),
    ),
    (
        "exact-integers",
        "binary32",
        lambda a, b: chain(a, b, product=lambda x, y: x * y + 2.0**-19 * (x == 3) * (y == 3)),
    ),
    ("unbiased", "binary32", stepping(how=np.trunc)),
    ("unbiased", "e5m2", stepping(how=np.floor)),
    ("within-bound", "bfloat16", stepping(bits=18)),
    ("within-bound", "e4m3", stepping(bits=11)),
]


@pytest.mark.parametrize(("lacking", "format", "function"), PLANTED)
def test_a_planted_target_fails_what_it_lacks_and_nothing_else(lacking, format, function):
    found = findings(function, format)
    unknowable = {"batch-invariant": "untested"} if lacking == "repeatable" else {}
    assert not_holding(found) == {lacking: "fails"} | unknowable
    given = found[lacking]["input"]
    if lacking != "repeatable":
        assert given["stands_alone"]
        assert len(given["k"]) <= 5 or format == "e3m2"
        for seen in given["seen"]:
            (m, k, n), (i, j) = seen["shape"], seen["element"]
            a, b = np.zeros((m, k)), np.zeros((n, k))
            a[:, given["k"]], b[:, given["k"]] = (list(map(float, given[x])) for x in "ab")
            with np.errstate(all="ignore"):
                np.testing.assert_equal(np.float32(function(a, b.T)[i, j]), float(seen["value"]))


def test_every_property_has_a_planted_target():
    assert {lacking for lacking, *_ in PLANTED} == set(PROPERTIES)


@pytest.mark.parametrize("profile", ["exact", "blocked"])
def test_both_profiles_have_every_property_in_every_format(profile):
    survey = Survey("", "fast", live(open_in_process("fast")))
    for format in EVERY_FORMAT:
        found = survey.findings(forms(format, profile=profile)[0], SMALL)
        assert not_holding(found) == {}, format
        if format in ("binary64", "binary32", "tf32", "bfloat16"):
            assert {x["status"] for x in found.values()} == {"holds"}


@pytest.mark.parametrize(
    ("format", "result"), [("binary16",) * 2, ("bfloat16",) * 2, ("binary32", "binary16")]
)
def test_a_narrow_result_fails_nothing_and_hides_no_short_accumulator(format, result):
    assert not_holding(findings(chain, format, result=result)) == {}
    assert "within-bound" in not_holding(findings(stepping(bits=12), format, result=result))


@pytest.mark.parametrize("axis", range(3))
def test_a_kernel_that_drops_an_odd_tail_is_wrong(axis):
    def dropping(a, b):
        a, b = a.copy(), b.copy()
        lines = (a, b, b.T)[axis]
        lines[max(len(lines) // 2 * 2, 4) :] = 0
        return a @ b

    assert {"exact-integers", "within-bound"} <= not_holding(findings(dropping, "binary16")).keys()


def test_a_short_accumulator_is_not_taken_for_narrowed_operands():
    expected = {"within-bound": "fails", "full-operands": "untested"}
    found = findings(stepping(bits=8), "binary32")
    assert not_holding(found) == expected
    assert "every partial sum" in found["within-bound"]["cures"][0]
    found = findings(lambda a, b: stepping(bits=18)(tf32(a), b), "binary32")
    assert found["full-operands"]["status"] == "fails"


def test_results_that_are_not_finite_do_not_pass_for_unbiased():
    assert findings(lambda a, b: a @ b * np.nan, "binary16")["unbiased"]["status"] == "untested"


def test_a_fault_of_thin_shapes_alone_is_found_and_keeps_its_shape():
    found = findings(lambda a, b: chain(a, tf32(b) if len(a) == 1 < b.shape[1] else b), "binary32")
    given = found["full-operands"]["input"]
    assert (given["a"], given["b"]) == (["1"], [str(1 + 2**-11)])
    assert given["seen"] == [{"shape": [1, 1, 2], "element": [0, 0], "value": "1"}]


@pytest.mark.parametrize(
    ("function", "lean"),
    [
        (stepping(how=np.trunc), "toward zero"),
        (stepping(how=np.ceil), "up"),
        (stepping(how=ties_away), "away from zero"),
        (stepping(bits=14, how=np.trunc), "toward zero"),
        (stepping(bits=14), None),
        (stepping(how=lambda x: np.where(x % 1, x // 2 * 2 + 1, x)), None),
        (stochastic, None),
    ],
)
def test_the_direction_of_a_bias(function, lean):
    column = forms("binary16")[0]
    ask, trial = asker(planted(function), column, SMALL, ""), next(bias.unbiased(column, MORE_BIAS))
    failure = trial.judge(trial.products, [ask(x) for x in trial.products])
    assert (failure and failure.what.split(":")[0]) == (lean and f"errors lean {lean}")


@pytest.mark.parametrize("count", [72, 768])
def test_the_false_alarm_rate_against_the_binomial_distribution(count):
    beyond = [up for up in range(count + 1) if abs(2 * up - count) > bias.threshold(count)]
    assert 0 < Fraction(sum(math.comb(count, up) for up in beyond), 2**count) < bias.FALSE_ALARM


@pytest.mark.parametrize(
    ("format", "source", "bits", "at_least"),
    [
        ("e4m3", planted(stepping(bits=14, how=np.trunc)), 14, False),
        ("binary16", planted(stepping(bits=11)), 11, False),
        ("bfloat16", planted(chain), 24, False),
        ("bfloat16", planted(stepping(bits=53)), 32, True),
    ],
)
def test_the_accumulators_width(format, source, bits, at_least):
    column = forms(format)[0]
    found = accuracy.width(column, SMALL, asker(source, column, SMALL, ""))
    assert found == {"bits": bits, "at_least": at_least}


def test_errors_agree_with_fractions():
    a, b = product = dense.random_product(forms("binary64")[0], (2, 40, 3), "test")
    d = a @ b.T
    for (i, j), error in np.ndenumerate(dense.errors(product, d)):
        true = sum(Fraction(x) * Fraction(y) for x, y in zip(a[i], b[j], strict=True))
        assert error == float(Fraction(d[i, j]) - true) != 0
