"""Clause 16 in both engines, against fractions and mpmath."""

import math
from fractions import Fraction
from itertools import accumulate

import mpmath
import naive
import numpy as np
import pytest
from naive.rounding import round_value
from naive.values import INF, NAN, is_finite, is_nan, times, total
from naive_bridge import DTYPES, assert_same_bits, typed

from stdmm import ops
from stdmm.core.rows import NORMS, ROWS, SOFTMAXES
from stdmm.engines import open_rows
from stdmm.engines.cpu import row_operations
from stdmm.engines.dispatch import always_fast

mp = mpmath.mp.clone()
mp.prec = 1500


def exact(x):
    return Fraction(x) if math.isfinite(x) else x


def real(x):
    return mp.mpf(x.numerator) / x.denominator


def fraction(x):
    return int(mp.sign(x)) * x.man * Fraction(2) ** x.exp


def softmaxes(name, x):
    present = [value for value in x if is_finite(value)]
    if any(map(is_nan, x)) or INF in x or not present:
        if name != "logsumexp":
            return [NAN] * len(x)
        return [NAN if any(map(is_nan, x)) else INF if INF in x else -INF]
    top = max(present)
    # An entry further down than this changes no result, but for which side of a tie it is on.
    powers = [mp.exp(real(max(value - top, -700))) if is_finite(value) else mp.zero for value in x]
    whole = mp.fsum(powers)
    if name == "softmax":
        return [fraction(power / whole) for power in powers]
    logsumexp = top + fraction(mp.log(whole))
    if name == "logsumexp":
        return [logsumexp]
    return [value - logsumexp if is_finite(value) else value for value in x]


def norms(name, x, weight, bias, eps):
    if not all(map(is_finite, x)):
        return [NAN] * len(x)
    centre = sum(x) / len(x) if name == "layer_norm" else 0
    square = sum((value - centre) ** 2 for value in x) / len(x) + Fraction(eps)
    if square == 0:
        return [NAN] * len(x)
    terms = [times(w, value - centre) for w, value in zip(weight, x, strict=True)]
    terms = [
        fraction(mp.sign(real(t)) * mp.sqrt(real(t * t / square))) if is_finite(t) else t
        for t in terms
    ]
    return [total([t, b]) for t, b in zip(terms, bias, strict=True)]


def true_values(name, x, weight, bias, eps):
    x, weight, bias = ([exact(value) for value in row.tolist()] for row in (x, weight, bias))
    if name in SOFTMAXES:
        return softmaxes(name, x)
    if name in NORMS:
        return norms(name, x, weight, bias if name == "layer_norm" else [Fraction(0)] * len(x), eps)
    if name == "cumsum":
        return list(accumulate(x, lambda a, b: total([a, b])))
    return [times(total(x), Fraction(1, len(x) if name == "mean" else 1))]


def rows_of(random, n):
    """Everyday rows, and those that are hard for binary64."""
    normal, small = random.normal(size=n), random.integers(-3, 4, n)
    wide = normal * 2.0 ** random.integers(-149, 126, n)
    rows = [normal, normal * 30, normal + 1e6, normal * 2.0**-140, wide, small, np.full(n, 0.1)]
    rows += [np.zeros(n), small * 259.0, random.integers(0, 2, n) * 257.0 - 1, small + 2.0**24]
    rows += [np.concatenate([wide[: n // 2], small[: n % 2], -wide[: n // 2]])]
    for specials in ([-np.inf], [-3e38], [np.inf], [np.nan], [np.inf, -np.inf, np.nan]):
        rows += [np.where(random.random(n) < 0.4, random.choice(specials, n), normal)]
    return np.float32([*rows, np.full(n, -np.inf)])


def call(name, x, weight, bias, eps, **options):
    others = {"rms_norm": [weight], "layer_norm": [weight, bias]}.get(name, [])
    return getattr(ops, name)(x, *others, **({"eps": eps} if others else {}), **options)


@pytest.mark.parametrize("name", ROWS)
def test_against_the_oracle(name, monkeypatch):
    random = np.random.default_rng(3)
    for n, eps in ((1, 1e-5), (2, 0), (4, 2.0**-1074), (16, 1e300), (19, 1e-5), (33, 0)):
        x = rows_of(random, n)
        choices = [1, 259, -0.3, 2.0**-140, 0, np.inf, np.nan]
        weight, bias = np.float32(random.choice(choices, (2, *x.shape), p=[0.22] * 4 + [0.04] * 3))
        values = [true_values(name, *row, eps) for row in zip(x, weight, bias, strict=True)]
        for out in ("binary32", "bfloat16"):
            codes = [[naive.encode(out, round_value(out, v)) for v in row] for row in values]

            def check(engine, out=out, codes=codes, given=(x, weight, bias, eps)):
                with always_fast():
                    got = call(name, *given, out_format=out, engine=engine)
                assert_same_bits(got.reshape(len(codes), -1), typed(out, codes))

            check("reference")
            check("auto")
            with monkeypatch.context() as patch:
                patch.setattr(row_operations, "attempt", every_place)
                check("auto")


def every_place(request):
    codes = np.zeros(request.shape, f"u{request.out.bits // 8}")
    return codes, np.nonzero(codes == 0)


@pytest.mark.parametrize("name", ROWS)
def test_long_rows_on_several_threads(name, monkeypatch):
    monkeypatch.setattr(row_operations, "_PIECE", 1)
    monkeypatch.setattr(row_operations, "_NANOSECONDS", 10**6)
    random = np.random.default_rng(4)
    x, weight, bias = np.float32(random.normal(size=(3, 2, 1501)) * 4)
    with always_fast():
        fast = call(name, x, weight, bias, 1e-6)
    assert_same_bits(fast, call(name, x, weight, bias, 1e-6, engine="reference"))


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("out", ["binary32", "bfloat16"])
def test_everyday_ties_stay_on_the_fast_path(name, out, monkeypatch):
    opened = []
    monkeypatch.setattr(open_rows, "settle", lambda _, rows, __: opened.extend(rows) or 0)
    random = np.random.default_rng(5)
    normal = random.normal(size=(8, 256)).astype(DTYPES["bfloat16"]).astype(np.float32)
    masks = (-np.inf, -1e4, -(2.0**127) if name in SOFTMAXES else 0)
    masked = [np.where(np.tri(8, 256), normal, mask) for mask in masks]
    peaked = normal * 64
    x = np.concatenate([*masked, peaked, normal[:, :1].repeat(256, 1), normal * 0, normal.round()])
    with always_fast():
        call(name, np.float32(x), None, None, 1e-5, out_format=out)
    assert opened == []


def test_equal_ties_in_a_row_are_decided_once(monkeypatch):
    calls, normalised = [], open_rows.rows.normalised
    monkeypatch.setattr(open_rows.rows, "normalised", lambda *x: calls.append(x) or normalised(*x))
    weight = np.float32([1, np.nan] * 20)
    with always_fast():
        result = ops.layer_norm(np.ones(40, "f"), weight, 259, eps=1e-5, out_format="bfloat16")
    np.testing.assert_array_equal(np.float32(result), weight * 260)
    assert len(calls) == 1


def test_the_sum_of_powers_is_enclosed_closely():
    random = np.random.default_rng(6)
    for x in np.float32(random.uniform(-200, 3, (300, 2))).astype(np.float64):
        x[1] = max(x[0], 0) + abs(x[1]) * 2.0**-40
        powers = open_rows.sum_of_powers(x[:1], x[1])
        true = mp.ldexp(mp.exp(mp.mpf(x[0]) - x[1]), powers.scale)
        assert powers.low <= true <= powers.high
        assert powers.high - powers.low <= max(true * 2**-59, 2 ** (powers.scale - 245))


@pytest.mark.parametrize("engine", ["reference", "auto"])
@pytest.mark.parametrize(
    ("name", "x", "options", "result"),
    [
        ("log_softmax", [256, -1], {}, [0, -258]),
        ("log_softmax", [2.0**127, -(2.0**119)], {}, [0, -258 * 2.0**119]),
        ("logsumexp", [257, -3e38 // 2**110 * 2**110], {}, 258),
        ("rms_norm", [1, 1], {"weight": 259, "eps": 0}, [260, 260]),
        ("rms_norm", [1, 1], {"weight": 259, "eps": 2.0**-200}, [258, 258]),
        ("rms_norm", [1, 1], {"weight": 259, "eps": 2.0**-1074}, [258, 258]),
        ("softmax", [1, 0, -1], {}, [0.6640625, 0.2451171875, 0.08984375]),
        ("mean", [2.0**127] * 3, {}, 2.0**127),
    ],
)
def test_ties_and_hairs(name, x, options, result, engine):
    with always_fast():
        got = getattr(ops, name)(x, **options, out_format="bfloat16", engine=engine)
    assert_same_bits(got, np.array(result, DTYPES["bfloat16"]))


@pytest.mark.parametrize("out", ["e4m3", "e4m3fnuz", "e5m2fnuz"])
def test_ends_that_overflow_on_both_sides_settle_nothing(out):
    with always_fast():
        assert ops.sum([2.0**127, 2.0**75, 1, -(2.0**75), -(2.0**127), 2], out_format=out) == 3
