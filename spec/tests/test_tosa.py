"""What the mapping annex says of TOSA, by its accuracy check and its six sets of test data."""

import numpy as np
import pytest

import stdmm
from stdmm.core.operation import PROFILES

SIDE = 32  # TOSA asks for at least 1,000 results.
LENGTHS = (1, 2, 7, 32, 100, 1024)
# The precision, and the least normal exponent.
FORMATS = {
    "binary32": (24, -126),
    "bfloat16": (8, -126),
    "binary16": (11, -14),
    "e5m2": (3, -14),
    "e4m3": (4, -6),
}
# The operands, the result, and the magnitude that TOSA gives its data for them.
MODES = [
    ("e4m3", "e4m3", "binary16", 240),
    ("e5m2", "e5m2", "binary16", 224),
    ("e4m3", "e5m2", "binary16", 224),
    ("e4m3", "e4m3", "binary32", 448),
    ("e5m2", "e5m2", "binary32", 57344),
    ("e4m3", "e5m2", "binary32", 448),
    ("binary16", "binary16", "binary16", 255.875),
    ("binary16", "binary16", "binary32", 65504),
    ("bfloat16", "bfloat16", "bfloat16", 2.0**64 - 2.0**56),
    ("bfloat16", "bfloat16", "binary32", 2.0**64 - 2.0**56),
    ("binary32", "binary32", "binary32", 2.0**64 - 2.0**40),
]


def stream(number, count):
    """The terms of r -> m r + 1 are the partial sums of the powers of m."""
    m = np.full(count, (8 * number + 1) * 0x705A5E75 % 2**32, np.uint32)
    r = np.cumsum(np.cumprod(m, dtype=np.uint32), dtype=np.uint32) + np.uint32(1)
    return np.where(r >> 31, -1.0, 1.0) * (r % 2**31).astype(np.float32) / 2.0**31


def operand(data_set, side, length, top):
    shape = (length, SIDE) if side else (SIDE, length)
    k, size = np.indices(shape)[1 - side], SIDE * length
    if data_set in (0, 4):
        choice, x = (stream(3 * data_set + n, size).reshape(shape) for n in (0, 1))
        kept = (choice < 0) == side
        if data_set == 0:
            return x * kept
        return np.where(k == length // 2, kept - 0.5, x * kept * top / np.sqrt(length))
    own = stream(3 * data_set + side, 2 * size)
    x, even, odd = (part.reshape(shape) for part in (own[:size], own[::2], own[1::2]))
    if data_set == 1:
        return top / np.sqrt(length + 1) * (np.copysign(0.75, even) + odd / 4)
    if data_set == 2:
        return np.where(k == 0, 1, x / np.sqrt(length))
    if data_set == 3:
        return np.where(k == 0, np.copysign(16, even), np.exp(2 * even) * odd)
    return x * top / np.sqrt(length)


def shares_of_limits(a, b, result, formats):
    """The greatest error, the sum of squares and the sum, each over its limit in TOSA 1.0."""
    a, b, length = a.astype(np.float64), b.astype(np.float64), len(b)
    a_least, b_least, least = (2.0 ** FORMATS[name][1] for name in formats)
    u = 2.0 ** -FORMATS[formats[2]][0]
    magnitude = np.maximum(abs(a), a_least) @ np.maximum(abs(b), b_least)
    errors = (result.astype(np.float64) - a @ b) / np.maximum(magnitude * u, least)
    may_overflow = np.isinf(stdmm.convert(magnitude * (1 + 2 * length * u), formats[2]))
    errors[may_overflow] = 0
    squares = 1.6 * length * errors.size
    return np.array(
        [
            abs(errors).max() / (2 * length),
            (errors**2).sum() / squares,
            abs(errors.sum()) / np.sqrt(10 * squares),
        ]
    )


def passes(data_set, shares):
    return all(shares[: 3 if data_set >= 3 else 2] <= 1)


def test_the_stream_is_the_recurrence():
    m, r, expected = 41 * 0x705A5E75, 1, []
    for _ in range(50):
        r = (r * m + 1) % 2**32
        expected.append((r % 2**31) / (2**31 - 1) * (-1 if r >= 2**31 else 1))
    assert stream(5, 50) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("data_set", range(6))
def test_both_profiles_pass_on_tosas_data(data_set):
    for length in LENGTHS:
        for *formats, top in MODES:
            a, b = (stdmm.convert(operand(data_set, n, length, top), formats[n]) for n in (0, 1))
            for profile in PROFILES:
                result = stdmm.matmul(a, b, arithmetic=profile, out_format=formats[2])
                shares = shares_of_limits(a, b, result, formats)
                assert passes(data_set, shares), (profile, formats, length, shares)


def test_the_check_fails_an_accumulator_that_is_too_short():
    a, b = (stdmm.convert(operand(2, side, 100, 1), "binary32") for side in (0, 1))
    total = np.zeros((SIDE, SIDE), np.float32)
    for k in range(100):
        total = (total + np.outer(a[:, k], b[k]) + np.float32(16)) - np.float32(16)
    assert not passes(2, shares_of_limits(a, b, total, ["binary32"] * 3))


def test_blocked_can_exceed_the_limit_on_squares_on_other_data():
    a, b = np.zeros((SIDE, 512)), np.ones((512, SIDE))
    a[:, ::16], a[:, 0] = 2.0**-24, 1
    a, b = (stdmm.convert(x, "bfloat16") for x in (a, b))
    result = stdmm.matmul(a, b, arithmetic="blocked")
    assert (result == 1).all()
    greatest, squares, _ = shares_of_limits(a, b, result, ["bfloat16", "bfloat16", "binary32"])
    assert greatest == pytest.approx(31 / 1024, rel=1e-4)
    assert squares * 512 / 513 > 1


@pytest.mark.parametrize(
    ("format", "midpoint"),
    [
        ("mxfp8-e5m2", 61440),
        ("mxfp6-e3m2", 30),
        ("mxfp6-e2m3", 7.75),
        ("mxfp4", 7),
        ("mxint8", 255 / 128),
    ],
)
def test_tosas_scale_is_the_rule_even(format, midpoint):
    """`midpoint` is half a step above the greatest element."""
    amax = np.arange(256, 1025, dtype=np.float32)[:, None]
    scales = stdmm.quantize(amax, format, scale_rule="even").scales.astype(np.float64)
    assert (np.log2(scales) == np.floor(np.log2(amax.astype(np.float64) / midpoint)) + 1).all()


@pytest.mark.parametrize("rule", ["floor", "ceil", "even", "rceil"])
def test_tosas_scale_for_e4m3_is_none_of_the_rules(rule):
    amax = np.array([[456.0], [480.0]])
    scales = stdmm.quantize(amax, "mxfp8-e4m3", scale_rule=rule).scales.astype(np.float64)
    assert (np.log2(scales) != np.ceil(np.log2(amax / 464))).any()
