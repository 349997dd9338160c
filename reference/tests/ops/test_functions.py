"""Clause 15 in both engines, against MPFR."""

import json
from itertools import product

import every_input
import mpfr_oracle
import numpy as np
import pytest
from naive_bridge import DTYPES, assert_same_bits, every_code, typed

import stdmm
from stdmm import ops
from stdmm.core.functions import FUNCTIONS
from stdmm.engines.dispatch import always_fast

UNARY = [name for name, count in FUNCTIONS.items() if count == 1]
SPECIAL = [0, 1, 2, 3, 0.5, 1.5, 2.0**-149, 2.0**-126, 2.0**24 - 1, 2.0**127, np.inf, np.nan]
SPECIAL = np.array([*SPECIAL, *(-float(x) for x in SPECIAL)], np.float32)


def check(name, operands, outs, reference_step=1):
    with np.errstate(invalid="ignore"):
        expected = mpfr_oracle.results(name, [x.astype(np.float64) for x in operands], outs)
    for out, values in zip(outs, expected, strict=True):
        canonical = stdmm.convert(np.nan, out)
        wanted = np.where(np.isnan(values), canonical, values.astype(DTYPES[out]))
        with always_fast():
            assert_same_bits(getattr(ops, name)(*operands, out_format=out), wanted)
        few = [x[::reference_step] for x in operands]
        slow = getattr(ops, name)(*few, out_format=out, engine="reference")
        assert_same_bits(slow, wanted[::reference_step])


def scattered(random, count):
    """Any encoding, everyday sizes, and values with few bits, which make ties."""
    anything = random.integers(0, 1 << 32, count, np.uint32).view(np.float32)
    everyday = random.normal(size=count) * 2.0 ** random.integers(-30, 8, count)
    short = random.integers(-600, 600, count) * 2.0 ** random.choice([-149, -134, -8, -1, 0], count)
    return random.permutation(np.concatenate([anything, *np.float32([everyday, short])]))


@pytest.mark.parametrize("name", UNARY)
def test_one_operand(name):
    check(name, [SPECIAL], ["binary32", "bfloat16"])
    check(name, [scattered(np.random.default_rng(1), 700)], ["binary32", "bfloat16"], 15)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name not in UNARY])
def test_several_operands(name):
    count, random = FUNCTIONS[name], np.random.default_rng(2)
    corners = np.array(list(product(SPECIAL, repeat=count))).T
    check(name, list(corners), ["binary32", "bfloat16"], 1 if count == 2 else 7)
    check(name, [scattered(random, 1000) for _ in range(count)], ["binary32", "bfloat16"], 9)


def test_powers_that_are_exact():
    roots, numerators = np.arange(1, 40, 2.0), np.array([-75, -3, -1, 1, 3, 5, 6, 15])
    cases = product(roots, [1, 0.25], [1, 2, 4], numerators)
    x, y = np.float32([((root * scale) ** k, n / k) for root, scale, k, n in cases]).T
    check("pow", [x, y], ["binary32", "bfloat16"])


@pytest.mark.parametrize("format", ["e5m2", "e4m3", "e5m2fnuz", "e3m2", "e2m1", "binary16"])
def test_every_input_format_into_every_result_format(format):
    codes = every_code(format)
    check("silu", [typed(format, codes[:: 1 + len(codes) // 1024])], list(mpfr_oracle.RESULTS), 4)


@pytest.mark.parametrize("out", ["e5m2fnuz", "e4m3fnuz", "e5m2", "e4m3", "binary16"])
def test_an_exact_result_is_projected_as_conversion_does(out):
    x = np.concatenate([typed("binary16", every_code("binary16")).astype(np.float32), SPECIAL])
    with always_fast(), np.errstate(invalid="ignore"):
        assert_same_bits(
            ops.multiply(x, 1.5, out_format=out), stdmm.convert(x * np.float64(1.5), out)
        )


@pytest.mark.parametrize("engine", ["reference", "auto"])
@pytest.mark.parametrize(
    ("name", "operands", "result"),
    [
        ("silu", [2.0**-133], 2.0**-133),
        ("silu", [-3 * 2.0**-133], -(2.0**-133)),
        ("gelu", [259], 258),
        ("gelu_tanh", [259 * 2.0**100], 258 * 2.0**100),
        ("softplus", [257], 258),
        ("softplus", [257 * 2.0**100], 258 * 2.0**100),
        ("pow", [49, 1.5], 344),
        ("pow", [17, 2], 288),
        ("exp2", [-134], 0),
        ("sqrt", [259 * 259], 260),
        ("add", [257, 2.0**-149], 258),
        ("fma", [257, 2.0**100, 2.0**-149], 258 * 2.0**100),
    ],
)
def test_ties_and_hairs(name, operands, result, engine):
    with always_fast():
        got = getattr(ops, name)(*operands, out_format="bfloat16", engine=engine)
    assert_same_bits(got, np.array(result, DTYPES["bfloat16"]))


def test_the_manual_has_the_stored_digests():
    assert every_input.PAGE.read_text(encoding="utf-8") == every_input.page()


@pytest.mark.parametrize("name", UNARY)
def test_the_hardest_inputs(name):
    stored = json.loads(every_input.TABLES.read_text(encoding="utf-8"))["functions"][name]
    x = typed("binary32", [int(code, 16) for code in stored["hardest"]])
    assert mpfr_oracle.distance_from_tie(name, float(x[0])) < 2.0**-26
    check(name, [x], ["binary32"], 8)
