"""`stdmm.matmul` against the naive implementation, and its exact sums against mpmath."""

import itertools

import hostile
import mpmath
import naive
import numpy as np
import pytest
from naive.formats import INTEGER, OPERANDS, RESULTS, SCALED_ELEMENTS
from naive.quantization import COMMON_NAMES
from naive_bridge import OWN_DTYPES, assert_product_agrees, assert_same_bits, operand

import stdmm

PROFILES = ("exact", "blocked")
SCALED = (
    *COMMON_NAMES,
    "e4m3-binary32-128",
    "e5m2-binary32-32",
    "e5m2-ue4m3-16",
    "e5m2fnuz-e8m0-32",
    "mxint8-element-ue4m3-16",
)


def array_input(rng, name):
    """Codes for one value, a row, a column or the whole of a 2 by 2 result."""
    shape = rng.choice(((), (2,), (2, 1), (2, 2)))
    chosen = np.array(hostile.codes(rng, name, int(np.prod(shape))), object)
    return name, chosen.reshape(shape).tolist()


def addend(rng, a, b, profile):
    if a in INTEGER and b in INTEGER:
        return array_input(rng, rng.choice(("int32", "int8")))
    if profile == "exact":
        return array_input(rng, rng.choice(list(OWN_DTYPES)))
    widest = "binary64" if "binary64" in (a, b) else "binary32"
    return array_input(rng, rng.choice((widest, widest, "bfloat16", "e8m0", "int8")))


def epilogue_inputs(rng):
    alpha, beta, bias = rng.choices(list(OWN_DTYPES), k=3)
    inputs = {
        "alpha": array_input(rng, alpha),
        "beta": (beta, rng.choice((0, *hostile.codes(rng, beta, 3)))),
        "bias": array_input(rng, bias),
    }
    return {key: x for key, x in inputs.items() if rng.random() < 0.6}


def check_pair(rng, a, b, profile, length=None):
    """Once into binary64, which hides least, and once with an addend and perhaps a split."""
    rows, columns = hostile.operands(rng, a, b, length)
    assert_product_agrees(rows, columns, profile=profile, result="binary64")
    inputs = {"c": addend(rng, a, b, profile)}
    assert_product_agrees(rows, columns, inputs, profile=profile, split=rng.choice((None, 32, 64)))


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("a", OPERANDS)
def test_every_pair_of_operand_formats(a, profile):
    for b in OPERANDS:
        check_pair(hostile.seeded(a, b, profile), a, b, profile)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("a", SCALED)
def test_block_scaled_pairs(a, profile):
    others = SCALED[SCALED.index(a) :]
    for b in (*others, "binary64", "binary32", "tf32", "bfloat16", "e5m2", "int4"):
        rng = hostile.seeded(a, b, profile)
        check_pair(rng, *rng.sample((a, b), 2), profile)
    check_pair(rng, a, "e4m3-binary32-128", profile, length=150)


@pytest.mark.parametrize("element", SCALED_ELEMENTS)
def test_every_element_with_every_kind_of_scale(element):
    for scale, profile in itertools.product(("e8m0-32", "ue4m3-16", "binary32-64"), PROFILES):
        name = f"{element}-{scale}"
        check_pair(hostile.seeded(name, profile), name, name, profile, length=70)


@pytest.mark.parametrize("name", ["tf32", "bfloat16", "binary16", "e5m2", "e5m2-ue4m3-16"])
def test_the_edge_of_the_window(name):
    """Two large products cancel, and leave a small one that the window keeps, cuts or drops."""
    rng = hostile.seeded("window", name)
    for _ in range(60):
        row, column = (hostile.lines(rng, name, 1, 40)[0] for _ in "ab")
        big = rng.randrange(40)
        twin, small = (big ^ flip for flip in (1, rng.choice((2, 4, 8, 16)) if big < 32 else 2))
        for line in (row, column):
            line.codes[:] = [0] * 40
            line.codes[big] = line.codes[twin] = hostile.near(rng, line.format, 3, 1)
            line.codes[small] = hostile.near(rng, line.format, -13, 2)
        row.codes[twin] = hostile.negated(row.format, row.codes[big])
        assert_product_agrees([row], [column], profile="blocked", result="binary64")


@pytest.mark.parametrize("mode", naive.MODES)
@pytest.mark.parametrize("result", RESULTS)
def test_every_result_format_and_rounding_with_the_epilogue(result, mode):
    rng = hostile.seeded(result, mode)
    for profile, saturate, _ in itertools.product(PROFILES, (False, True), range(6)):
        a, b = rng.choices(OPERANDS, k=2)
        rows, columns = hostile.operands(rng, a, b, rng.choice((0, 1, 1, 2, 3, 5)))
        inputs = epilogue_inputs(rng)
        if rng.random() < 0.5:
            inputs["c"] = addend(rng, a, b, profile)
        assert_product_agrees(
            rows, columns, inputs, profile=profile, result=result, mode=mode, saturate=saturate
        )


@pytest.mark.parametrize("profile", PROFILES)
def test_tensor_scales(profile):
    rng = hostile.seeded("tensor scales", profile)
    for special in (*hostile.edges("binary32")[1], 0, 1 << 31, *[None] * 30):
        g_a, g_b = hostile.codes(rng, "binary32", 2)
        g_a, g_b = g_a if special is None else special, rng.choice((g_b, None))
        rows, columns = hostile.operands(rng, "nvfp4", "nvfp4", rng.choice((0, 3, 40)))
        assert_product_agrees(
            [line._replace(tensor_scale=g_a) for line in rows],
            [line._replace(tensor_scale=g_b) for line in columns],
            epilogue_inputs(rng),
            profile=profile,
        )


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("result", ["int32", "binary64"])
def test_integers_at_the_ends_of_int32(result, saturate):
    c = ("int32", [[0x7FFFFFFF, 0x80000000], [0x80000003, 0x7FFFFFF0]])
    for a, b, profile in itertools.product(INTEGER, INTEGER, PROFILES):
        rows, columns = hostile.operands(hostile.seeded(a, b, profile), a, b, 9)
        assert_product_agrees(
            rows, columns, {"c": c}, profile=profile, result=result, saturate=saturate
        )


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("name", ["bfloat16", "binary32"])
def test_special_values_and_overflow_meet_across_blocks_and_segments(name, profile):
    values = np.array([0, -0.0, 1, 3e38, -3e38, np.inf, -np.inf, np.nan], np.float32)
    chosen = [naive.convert("binary32", int(x), name) for x in values.view(np.uint32)]
    one = chosen[2]
    rows = [naive.Line(name, [x, *[0] * 31, y]) for x in chosen for y in chosen]
    columns = [naive.Line(name, [x, *[one] * 31, x]) for x in chosen[1:4]]
    for split in (None, 32):
        assert_product_agrees(rows, columns, profile=profile, result="binary64", split=split)


@pytest.mark.parametrize(
    ("mode", "letter"), [("rne", "n"), ("rtz", "d"), ("rup", "c"), ("rdn", "f")]
)
@pytest.mark.parametrize(("result", "precision"), [("binary64", 53), ("binary32", 24)])
def test_exact_sums_against_mpmath(result, precision, mode, letter):
    rng = hostile.seeded("mpmath", result, mode)
    for name in ("binary64", "binary32", "bfloat16") * 8:
        # mpmath has no limit on the exponent, so these stay clear of overflow and subnormals.
        row, column = (
            naive.Line(name, [hostile.near(rng, name, 10, 25) for _ in range(40)]) for _ in "ab"
        )
        hostile.cancel(rng, row, column)
        a, b = (operand([line])[0][0] for line in (row, column))
        with mpmath.workprec(2000):
            total = mpmath.fdot(a.astype(float).tolist(), b.astype(float).tolist())
        expected = float(mpmath.fadd(total, 0, prec=precision, rounding=letter))
        got = stdmm.matmul(a, b, out_format=result, rounding=mode, engine="reference")
        assert_same_bits(got, np.array(expected, OWN_DTYPES[result]))
