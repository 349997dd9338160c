"""Quantized weights in the layouts of real checkpoints. Plain NumPy gives the expected values."""

import json

import ml_dtypes
import numpy as np
import pytest

import stdmm
from stdmm.arrays.safetensors_file import safetensors_bytes

E4M3, E8M0, BFLOAT16 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e8m0fnu, ml_dtypes.bfloat16
FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
ONES, BYTES, ONE = np.ones((2, 32), E4M3), np.ones((2, 16), np.uint8), np.float32([1])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(tensors, name="l"):
        (tmp_path / "m.safetensors").write_bytes(safetensors_bytes(tensors, None))
        return stdmm.BlockScaled.load(tmp_path / "m.safetensors", name)

    return saved_and_loaded


def spread(scales, tile, shape):
    return np.kron(scales.astype(float), np.ones(tile))[: shape[0], : shape[1]]


def nibbles(codes):
    return (codes[..., 0::2] + 16 * codes[..., 1::2]).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "tile", "stored", "dtype"),
    [
        ("l.weight_scale", (200, 320), (), np.float32),
        ("l.weight_scale", (200, 320), (1,), BFLOAT16),
        ("l.weight_scale", (1, 320), (200, 1), BFLOAT16),
        ("l.weight_scale", (1, 320), (200,), np.float32),
        ("l.weight_scale_inv", (128, 128), (2, 3), np.float32),
        ("l.weight_scale", (128, 128), (2, 1, 3, 1), np.float32),
        ("l.scale", (128, 128), (2, 3), E8M0),
        ("l.weight_scale", (1, 32), (200, 10), E8M0),
    ],
)
def test_fp8(load, rng, name, tile, stored, dtype):
    elements = rng.standard_normal((200, 320)).astype(E4M3)
    scales = rng.uniform(0.01, 9, -(-np.array(elements.shape) // tile)).astype(dtype)
    weight = load({"l.weight": elements, name: scales.reshape(stored), "l.input_scale": ONE * 3})
    expected = elements.astype(float) * spread(scales, tile, elements.shape)
    assert np.array_equal(weight.dequantize(), expected)


@pytest.mark.parametrize("mark", "_.")
def test_gpt_oss_whole_and_by_expert(load, rng, mark):
    codes, scales = rng.integers(0, 16, (3, 4, 2, 32)), rng.integers(120, 130, (3, 4, 2), np.uint8)
    tensors = {f"up{mark}blocks": nibbles(codes), f"up{mark}scales": scales}
    expected = (FP4[codes] * 2.0 ** (scales[..., None] - 127.0)).reshape(3, 4, 64)
    assert np.array_equal(load(tensors, "up").dequantize(), expected)
    expert = load(tensors, "up[2]")
    assert (expert.format, np.array_equal(expert.dequantize(), expected[2])) == ("mxfp4", True)


@pytest.mark.parametrize(
    ("elements", "tensor_scale", "given", "factor"),
    [
        ("l.weight", "l.weight_scale_2", 0.75, 0.75),
        ("l.weight_packed", "l.weight_global_scale", 8, 0.125),
        ("l.weight_packed", "l.weight_global_scale", 3, float.fromhex("0x1.555556p-2")),
    ],
)
def test_nvfp4(load, rng, elements, tensor_scale, given, factor):
    codes, scales = rng.integers(0, 16, (3, 32)), rng.uniform(1, 400, (3, 2)).astype(E4M3)
    tensors = {elements: nibbles(codes), "l.weight_scale": scales, tensor_scale: ONE * given}
    expected = FP4[codes] * spread(scales, (1, 16), codes.shape) * factor
    for name in ("l", elements):
        assert np.array_equal(load(tensors, name).dequantize(), expected)


def words(x, bits):
    """Along the last axis, from the low end of each word, each plus half of its range."""
    x = np.pad(x + 2 ** (bits - 1), ((0, 0), (0, -x.shape[1] % (32 // bits))))
    shifted = x.reshape(len(x), -1, 32 // bits) << np.arange(0, 32, bits)
    return shifted.sum(-1).astype(np.uint32).view(np.int32)


@pytest.mark.parametrize(("bits", "has_zeros"), [(4, True), (4, False), (8, False)])
def test_integers_with_group_scales(load, rng, bits, has_zeros):
    integers = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (10, 256))
    scales, zeros = rng.random((10, 2)).astype(BFLOAT16), rng.integers(-8, 8, (10, 2)) * has_zeros
    tensors = {"l.weight_packed": words(integers, bits), "l.weight_scale": scales}
    tensors["l.weight_shape"] = np.array(integers.shape)
    if has_zeros:
        tensors["l.weight_zero_point"] = words(zeros.T, bits).T
    expected = (integers - zeros.repeat(128, 1)) * scales.astype(float).repeat(128, 1)
    assert np.array_equal(load(tensors).dequantize(), expected)


def test_the_configuration_settles_the_length_of_a_block(load, tmp_path):
    tensors = {"l.weight": np.ones((1, 192), E4M3), "l.weight_scale": np.float32([[1, 2]])}
    assert load(tensors).dequantize().sum() == 128 + 2 * 64

    def stating(size):
        config = {
            "quantization_config": {"config_groups": {"g": {"weights": {"group_size": size}}}}
        }
        (tmp_path / "config.json").write_text(json.dumps(config), "utf-16")
        return load(tensors).dequantize().sum()

    assert {stating(size) for size in (96, 96.0, "96", [1, 96])} == {96 + 2 * 96}
    with pytest.raises(stdmm.InputError, match="group_size is 'n/a'"):
        stating("n/a")


def test_scales_are_found_in_another_shard(tmp_path):
    shards = [tmp_path / f"model-0000{n}-of-00002.safetensors" for n in (1, 2)]
    shards[0].write_bytes(safetensors_bytes({"l.weight": ONES}, None))
    shards[1].write_bytes(safetensors_bytes({"l.weight_scale": ONE * 3}, None))
    for path in (tmp_path, shards[0]):
        assert (stdmm.BlockScaled.load(path, "l").dequantize() == 3).all()
    (tmp_path / "other.safetensors").write_bytes(shards[1].read_bytes())
    with pytest.raises(stdmm.InputError, match="name one file"):
        stdmm.BlockScaled.load(tmp_path, "l")


@pytest.mark.parametrize(
    ("tensors", "name", "message"),
    [
        ({"weight": ONES, "weight_scale": ONE}, "k", "name one such as 'l'"),
        ({"weight": ONES}, "l", "no scales beside it"),
        ({"weight": ONES, "weight_scale": ONE}, "l[0]", "no expert 0"),
        ({"weight": ONES, "weight_scale": ONE, "weight_scale_inv": ONE}, "l", "may be its scales"),
        ({"weight": ONES, "weight_scale": ONE, "weight_scale_2": ONE}, "l", "only NVFP4"),
        ({"weight": ONES, "weight_scale": ONE, "weight_zero_point": ONE}, "l", "zero points"),
        ({"weight": ONES, "weight_scale": ONE, "weight_g_idx": ONE}, "l", "reordered"),
        ({"weight": ONES.astype(BFLOAT16), "weight_scale": ONE}, "l", "takes no scales"),
        ({"weight": ONES, "weight_scale": np.ones((3, 1), "f")}, "l", "do not share out"),
        ({"weight": BYTES, "weight_scale": np.ones((2, 1), "f")}, "l", "neither MXFP4"),
        ({"weight": BYTES, "weight_scale": BYTES[:, :2]}, "l", "neither MXFP4"),
        ({"weight": BYTES, "weight_scale": ONES[:, :2]}, "l", "needs one of"),
        (
            {"weight_packed": BYTES, "weight_scale": ONES[:, :2], "weight_global_scale": ONE * 0},
            "l",
            "cannot divide",
        ),
        ({"qweight": BYTES.view("i4"), "scales": ONE}, "l", "GPTQ"),
        ({"weight_packed": BYTES.view("i4"), "weight_scale": ONE}, "l", "4 or 8 bits"),
    ],
)
def test_what_would_be_misread_is_refused(load, tensors, name, message):
    with pytest.raises(stdmm.InputError, match=message):
        load({f"l.{key}": x for key, x in tensors.items()}, name)


@pytest.mark.parametrize("axis", [0, 1])
def test_gguf_keeps_elements_j_and_j_plus_16_in_one_byte(rng, axis):
    codes = rng.integers(0, 16, (3, 2, 32), np.uint8)
    packed, scales = (codes[..., :16] | codes[..., 16:] << 4).reshape(3, 32), BYTES[:1, :2] * 128
    given = (x if axis else x.T for x in (packed, scales.repeat(3, 0)))
    values = stdmm.BlockScaled(*given, "mxfp4", axis=axis, packed="halves").dequantize()
    assert np.array_equal(values if axis else values.T, 2 * FP4[codes].reshape(3, 64))
