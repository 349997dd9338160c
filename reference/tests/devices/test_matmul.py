"""Models through `stdmm.matmul`."""

import ml_dtypes
import numpy as np
import pytest

import stdmm
from stdmm.core.errors import UnsupportedError
from stdmm.engines.dispatch import always_fast


@pytest.fixture(params=["reference", "auto"])
def bits(request):
    """The result's code, in hexadecimal."""

    def run(a, b, c=None, dtype=np.float16, **options):
        a, b = (x if isinstance(x, stdmm.BlockScaled) else np.array(x, dtype) for x in (a, b))
        d = stdmm.matmul(a, b, c, engine=request.param, **options)
        return f"{d.view(f'u{d.itemsize}').item():0{2 * d.itemsize}x}"

    return run


def word(code):
    return np.uint32(code).view(np.float32)


def test_published_examples(bits):
    assert bits([3, 8], [8, 4], -1, arithmetic="amd-rdna3") == "425c0001"
    assert bits([-383 * 2**-18], [2**-14], 1, arithmetic="amd-cdna3") == "3f7fffff"
    assert bits([-383 * 2**-18], [2**-14], 1, arithmetic="amd-cdna3-matlab") == "3f7ffffe"


def test_without_options_the_bits_are_the_devices_own(bits):
    assert bits([np.inf], [0], arithmetic="h100") == "7fffffff"
    assert bits([np.inf], [0], arithmetic="h100", out_format="binary32", beta=2) == "7fffffff"
    assert bits([np.inf], [0], arithmetic="h100", bias=1, beta=0) == "7fffffff"
    assert bits([np.inf], [0], arithmetic="h100", accumulator="binary16") == "7fff"
    assert bits([np.inf], [0], arithmetic="mi300x") == "ffc00000"
    assert bits([1], [1], word(0x7F812345), arithmetic="r9700") == "7fc12345"
    assert bits([-0.0], [1], -0.0, np.float32, arithmetic="mi250") == "80000000"


@pytest.mark.parametrize(
    "option", [{"alpha": 1}, {"bias": 0}, {"split": 32}, {"rounding": "rtz"}, {"saturate": True}]
)
def test_any_option_brings_the_standards_epilogue(bits, option):
    assert bits([np.inf], [0], arithmetic="h100", **option) == "7fc00000"
    assert bits([-0.0], [1], -0.0, np.float32, arithmetic="mi250", **option) == "00000000"


def test_the_epilogue_acts_on_the_accumulators_value(bits):
    # The device gives 55 + 2^-18, where the true sum is 55.
    options = {"alpha": 2**18, "beta": -(2**18), "bias": 55, "out_format": "bfloat16"}
    assert bits([3, 8], [8, 4], -1, arithmetic="w7900", **options) == "3f80"
    half = {"arithmetic": "a100", "accumulator": "binary16"}
    assert bits([2048, 1], [1, 1], **half) == "6800"
    assert bits([2048, 1], [1, 1], out_format="binary32", **half) == "45000000"


def test_split_gives_each_segment_an_accumulator(bits):
    a = [4096, *[0] * 31, 1, 1, *[0] * 30]
    assert bits(a, a, arithmetic="v100") == "4b800000"
    assert bits(a, a, arithmetic="v100", split=32) == "4b800001"


def test_with_no_products_the_result_is_c(bits):
    assert bits([], [], arithmetic="h100") == "00000000"
    for code in (0x80000000, 0x00000001, 0x7F812345):
        assert bits([], [], word(code), arithmetic="w7900") == f"{code:08x}"


def test_a_short_block_is_padded_with_positive_zeros(bits):
    assert bits([-0.0], [1], -0.0, arithmetic="mi100") == "00000000"
    assert bits([-0.0] * 4, [1] * 4, -0.0, arithmetic="mi100") == "80000000"
    for name in ("w7900", "mi250", "h100"):
        assert bits([3], [-7], -1, arithmetic=name) == bits([3, 0], [-7, 0], -1, arithmetic=name)


def test_wide_operands_chain_fused_multiply_adds(bits):
    x = 1 + 2**-30
    assert bits([x], [x], -(1 + 2**-29), np.float64, arithmetic="a100") == "3c30000000000000"
    assert bits([2**24, 1, 1], [1, 1, 1], None, np.float32, arithmetic="mi300x") == "4b800000"


def test_block_and_tensor_scales(bits):
    def scaled(name, scales, **options):
        ones = np.ones(32, ml_dtypes.float4_e2m1fn)
        return stdmm.BlockScaled(ones, np.uint8(scales), name, **options)

    mx, nv = scaled("mxfp4", [128]), scaled("nvfp4", [0x38, 0x40], tensor_scale=np.float32(0.5))
    assert bits(mx, mx, 1, arithmetic="b200") == "43010000"
    assert bits(nv, nv, arithmetic="b200") == "41a00000"
    with pytest.raises(UnsupportedError, match="mxfp4 times nvfp4"):
        bits(mx, nv, arithmetic="b200")


@pytest.mark.parametrize(
    ("dtype", "options", "message"),
    [
        (ml_dtypes.bfloat16, {"arithmetic": "v100"}, "no instruction for bfloat16"),
        (np.float32, {"arithmetic": "h100"}, "For tf32"),
        (np.int8, {"arithmetic": "h100"}, "no instruction for int8"),
        (ml_dtypes.float8_e4m3fn, {"arithmetic": "mi300x"}, "e4m3fnuz"),
        (np.float16, {"arithmetic": "mi300x", "accumulator": "binary16"}, "choose binary32"),
    ],
)
def test_what_a_device_lacks_is_unsupported(bits, dtype, options, message):
    with pytest.raises(UnsupportedError, match=message):
        bits([1], [1], dtype=dtype, **options)


def test_c_must_fit_the_accumulator(bits):
    with pytest.raises(stdmm.InputError, match="binary16 cannot hold"):
        bits([1], [1], 2049, arithmetic="h100", accumulator="binary16")


def test_batches_broadcast():
    a, b = np.arange(12, dtype=np.float16).reshape(2, 2, 3), np.ones((3, 4), np.float16)
    d = stdmm.matmul(a, b, np.float32([1, 2, 3, 4]), arithmetic=stdmm.load_model("a100"))
    assert d.tolist() == (a @ b + [1, 2, 3, 4]).tolist()


@pytest.mark.parametrize("engine", ["reference", "auto"])
@pytest.mark.parametrize("model", ["amd-cdna3", "amd-cdna3-matlab"])
def test_cdna3_keeps_the_sign_of_an_underflow_but_not_of_a_zero_sum(model, engine):
    """As each model's sources give it. The product is in the instruction's last block."""
    a, b = np.zeros((1, 16), ml_dtypes.bfloat16), np.full((16, 3), -0.0, ml_dtypes.bfloat16)
    a[0, -1], b[-1, :2] = 2.0**-76, (-(2.0**-76), 2.0**-76)
    with always_fast():
        d = stdmm.matmul(a, b, np.float32(-0.0), arithmetic=model, engine=engine)
        lone = stdmm.matmul(a[:, -1:], b[-1:], arithmetic=model, engine=engine)
    assert d.view(np.uint32).tolist() == lone.view(np.uint32).tolist() == [[0x80000000, 0, 0]]
