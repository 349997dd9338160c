"""Quantization against torchao on the CPU, and each place where it differs."""

import ml_dtypes
import numpy as np
import pytest
from naive.quantization import RULES
from naive_bridge import codes_of

import stdmm

torch = pytest.importorskip("torch")
mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")
nvfp4 = pytest.importorskip("torchao.prototype.mx_formats.nvfp4_tensor")

ELEMENTS = {
    "mxfp8-e4m3": torch.float8_e4m3fn,
    "mxfp8-e5m2": torch.float8_e5m2,
    "mxfp6-e3m2": "fp6_e3m2",
    "mxfp6-e2m3": "fp6_e2m3",
    "mxfp4": torch.float4_e2m1fn_x2,
}


def theirs(x, name, scale_rule="floor", tensor_scale=None):
    """torchao's bytes, brought in as a checkpoint's would be."""
    data = torch.from_numpy(x)
    if name == "nvfp4":
        scales, elements = nvfp4.nvfp4_quantize(data, 16, torch.tensor(float(tensor_scale)))
    else:
        scales, elements = mx.to_mx(data, ELEMENTS[name], 32, mx.ScaleCalculationMode(scale_rule))
    elements, scales = (part.view(torch.uint8).numpy() for part in (elements, scales))
    return stdmm.BlockScaled(elements, scales.reshape(len(x), -1), name, packed="fp4" in name)


def both(x, name, **options):
    return stdmm.quantize(x, name, engine="reference", **options), theirs(x, name, **options)


def one_block(values, name, **options):
    """Our scale code and leading element codes, then torchao's."""
    x = np.zeros((1, 16 if name == "nvfp4" else 32), np.float32)
    x[0, : len(values)] = values
    return [
        (codes_of(q.scales).item(), codes_of(q.elements)[0, : len(values)].tolist())
        for q in both(x, name, **options)
    ]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", ELEMENTS)
def test_mx_agrees_on_ordinary_data(name, rule):
    rng = np.random.default_rng(5)
    x = np.ldexp(rng.standard_normal((32, 64)), rng.integers(-90, 90, (32, 1))).astype(np.float32)
    x[::2] = x[::2].astype(ml_dtypes.bfloat16)
    x[0], x[1, 3] = 0, -0.0
    ours, other = both(x, name, scale_rule=rule)
    np.testing.assert_array_equal(codes_of(ours.scales), codes_of(other.scales))
    np.testing.assert_array_equal(codes_of(ours.elements), codes_of(other.elements))


def test_nvfp4_agrees_on_ordinary_data():
    x = np.random.default_rng(6).standard_normal((32, 64), np.float32)
    g = nvfp4.per_tensor_amax_to_scale(torch.from_numpy(x).abs().max()).item()
    ours, other = stdmm.quantize(x, "nvfp4", engine="reference"), theirs(x, "nvfp4", None, g)
    assert ours.tensor_scale == g
    np.testing.assert_array_equal(codes_of(ours.scales), codes_of(other.scales))
    np.testing.assert_array_equal(codes_of(ours.elements), codes_of(other.elements))


JUST_ABOVE = np.nextafter(np.float32(448 * 2**20), np.float32(np.inf))
MX_DIFFERENCES = {
    "infinity": ([np.inf, 1], "floor", (0xFF, [0, 0]), (0xF7, [0x7E, 0])),
    "infinity under rceil": ([np.inf, 1], "rceil", (0xFF, [0, 0]), (0xFE, [0x7E, 0])),
    "elements beside NaN": ([np.nan, 1], "floor", (0xFF, [0, 0]), (0xFF, [0x7F, 0])),
    "least scale": ([2.0**-125], "floor", (0, [0x48]), (0, [0x40])),
    "least scale under rceil": ([2.0**-125], "rceil", (0, [0x48]), (0, [0])),
    "rceil just above a boundary": ([JUST_ABOVE], "rceil", (0x94, [0x76]), (0x93, [0x7E])),
}
NVFP4_DIFFERENCES = {
    "all zero": ([0], (0x01, [0]), (0x08, [0])),
    "subnormal scale": ([6 / 256], (0x02, [7]), (0x08, [3])),
    "infinity": ([np.inf, 1], (0x7F, [0, 0]), (0x7E, [7, 0])),
    "elements beside NaN": ([np.nan, 1], (0x7F, [0, 0]), (0x7F, [4, 4])),
    "a tie": ([11.25, 2.34375], (0x3F, [7, 2]), (0x3F, [7, 3])),
}


@pytest.mark.parametrize("case", MX_DIFFERENCES)
def test_mx_difference(case):
    values, rule, *expected = MX_DIFFERENCES[case]
    assert one_block(values, "mxfp8-e4m3", scale_rule=rule) == expected


@pytest.mark.parametrize("case", NVFP4_DIFFERENCES)
def test_nvfp4_difference(case):
    values, *expected = NVFP4_DIFFERENCES[case]
    assert one_block(values, "nvfp4", tensor_scale=1) == expected


def test_torchao_gives_an_all_zero_tensor_the_tensor_scale_zero():
    assert nvfp4.per_tensor_amax_to_scale(torch.tensor(0.0)) == 0
    assert stdmm.quantize(np.zeros(16), "nvfp4", engine="reference").tensor_scale == 1
