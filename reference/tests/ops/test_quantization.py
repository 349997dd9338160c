"""`stdmm.quantize` against the naive implementation."""

import hostile
import naive
import numpy as np
import pytest
from naive.formats import SCALED_ELEMENTS
from naive.quantization import RULES
from naive_bridge import assert_same_scaled, operand, raw, typed

import stdmm

ROUNDINGS = (*naive.MODES, "stochastic")


def assert_quantization_agrees(rng, source, lines, name, mode="rne", rule=None, g=None):
    options = {"scale_rule": rule} if rule else {}
    random = None
    if mode == "stochastic":
        width = rng.choice((1, 7, 64))
        random = width, [[rng.getrandbits(width) for _ in line] for line in lines]
        options |= {"random_width": width, "random_bits": np.array(random[1], np.uint64)}
    if g is not None:
        options["tensor_scale"] = typed("binary32", g)
    expected = naive.quantize(
        source, lines, name, rule=rule, mode=mode, tensor_scale=g, random=random
    )
    got = stdmm.quantize(
        raw(source, lines), name, x_format=source, rounding=mode, engine="reference", **options
    )
    assert_same_scaled(got, operand(expected)[0])


def hostile_lines(rng, source):
    length = rng.choice((1, 17, 35))
    return [hostile.codes(rng, source, length) for _ in range(2)]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("element", SCALED_ELEMENTS)
def test_mx(element, rule):
    rng = hostile.seeded(element, rule)
    for mode in ROUNDINGS:
        source = rng.choice(("binary64", "binary32", "bfloat16", rng.choice(list(naive.FORMATS))))
        lines = hostile_lines(rng, source)
        assert_quantization_agrees(rng, source, lines, f"{element}-e8m0-32", mode, rule)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("element", SCALED_ELEMENTS)
def test_mx_where_the_scale_steps_or_is_clamped(element, rule):
    steps = [1, float(naive.FORMATS[element].max), *(2 - 2.0**-p for p in range(2, 9))]
    points = np.outer(steps, [2.0**-140, -(2.0**-125), 1, -(2.0**20), 2.0**128, 2.0**145])
    codes = [code + d for code in points.view(np.uint64).ravel().tolist() for d in (-1, 0, 1)]
    finite, special = hostile.edges("binary64")
    lines = [[code, 1 << 63] for code in codes + finite + special]
    assert_quantization_agrees(None, "binary64", lines, f"{element}-e8m0-32", rule=rule)


@pytest.mark.parametrize("source", naive.FORMATS)
def test_nvfp4(source):
    rng = hostile.seeded("nvfp4", source)
    for mode in ROUNDINGS:
        given = hostile.codes(rng, "binary32", 1, specials=False)[0] % 2**31 or 1
        g = rng.choice((None, given))
        assert_quantization_agrees(rng, source, hostile_lines(rng, source), "nvfp4", mode, g=g)


@pytest.mark.parametrize("g", [1, 3, 0.3])
def test_nvfp4_at_ties_of_the_scale_and_of_the_elements(g):
    scales = typed("ue4m3", range(127)).astype(float)
    amax = 6 * np.concatenate([scales, (scales[:-1] + scales[1:]) / 2, [464, 1000]])
    x = np.outer(amax / 6, [6, 0.25, -0.75, 1.25, 2.5, -5]) * float(np.float32(g))
    g_code = int(np.float32(g).view(np.uint32))
    assert_quantization_agrees(None, "binary64", x.view(np.uint64).tolist(), "nvfp4", g=g_code)


@pytest.mark.parametrize("first", [0, -0.0, 5e-324, 2e-42, 1e-40, 1e300, np.inf, np.nan])
@pytest.mark.parametrize("second", [0, np.nan])
def test_the_default_tensor_scale_at_the_ends_of_the_range(first, second):
    x = np.array([[first, second], [1e-44, 0]], float)
    assert_quantization_agrees(None, "binary64", x.view(np.uint64).tolist(), "nvfp4")


@pytest.mark.parametrize("name", ["mxfp4", "nvfp4"])
@pytest.mark.parametrize("axis", [0, 1, 2, -1, -2, -3])
def test_any_axis_with_its_random_bits(name, axis):
    rng = np.random.default_rng(1)
    x, bits = rng.standard_normal((2, 3, 35)), rng.integers(0, 256, (2, 3, 35), np.uint8)
    options = {"rounding": "stochastic", "engine": "reference"}
    last = stdmm.quantize(x, name, random_bits=bits, **options)
    x, bits, elements, scales = (
        np.moveaxis(array, -1, axis).copy() for array in (x, bits, last.elements, last.scales)
    )
    assert_same_scaled(
        stdmm.quantize(x, name, axis=axis, random_bits=bits, **options),
        stdmm.BlockScaled(elements, scales, name, axis=axis, tensor_scale=last.tensor_scale),
    )
