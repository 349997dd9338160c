"""`BlockScaled`, `pack` and `unpack`: checkpoints, axes, transposes and files."""

import copy
import sys
from pathlib import Path

import hostile
import ml_dtypes
import naive
import numpy as np
import pytest
from naive.quantization import COMMON_NAMES
from naive_bridge import assert_same_bits, assert_same_scaled, assert_same_values, codes_of, operand
from safetensors import safe_open
from safetensors.numpy import load, load_file, save, save_file

import stdmm

STORED = Path(__file__).parents[3] / "conformance/tests/stored/block-scaled-1.safetensors"
NAMES = (*COMMON_NAMES, "e4m3-binary32-128", "e5m2-ue4m3-16")


def quantized(shape, name="nvfp4", axis=-1):
    x = np.random.default_rng(2).standard_normal(shape)
    return stdmm.quantize(x, name, axis=axis, engine="reference")


def test_from_a_checkpoints_bytes():
    packed, scales = np.zeros((2, 32), np.uint8), np.uint8([[127, 129], [126, 0]])
    packed[0, 0], packed[0, 16], packed[1, 15] = 0x71, 0xA0, 0x03
    expected = np.zeros((2, 64))
    expected[0, 0], expected[0, 1], expected[0, 33], expected[1, 30] = 0.5, 6, -4, 0.75
    unpacked = stdmm.unpack(packed, "e2m1")
    for weights in (
        stdmm.BlockScaled(packed, scales, "mxfp4", packed=True),
        stdmm.BlockScaled(packed.view(np.int8), scales, "mxfp4", packed=True),
        stdmm.BlockScaled(packed.T, scales.T, "mxfp4", packed=True, axis=0).T,
        stdmm.BlockScaled(unpacked, scales.view(ml_dtypes.float8_e8m0fnu), "mxfp4"),
        stdmm.BlockScaled(codes_of(unpacked), np.exp2(scales - 127.0), "e2m1-e8m0-32"),
    ):
        assert_same_bits(weights.dequantize(), expected)
        assert stdmm.matmul(np.ones(64), weights.mT, engine="reference").tolist() == [2.5, 0.75]


@pytest.mark.parametrize("name", NAMES)
def test_dequantize_is_exact(name):
    lines = hostile.lines(hostile.seeded("dequantize", name), name, 12, 140)
    if lines[0].scale_format == "ue4m3":
        lines = [line._replace(tensor_scale=0x00FFFFFF) for line in lines]
    g = naive.decode("binary32", lines[0].tensor_scale or 0x3F800000)
    expected = [
        [
            float(naive.values.times(g, naive.product.scale(x, k), naive.decode(x.format, code)))
            for k, code in enumerate(x.codes)
        ]
        for x in lines
    ]
    np.testing.assert_array_equal(operand(lines)[0].dequantize(), expected)


@pytest.mark.parametrize("axis", range(3))
def test_transposes(axis):
    x = quantized((18, 3, 17), axis=axis)
    assert_same_bits(x.T.dequantize(), x.dequantize().T)
    assert_same_bits(x.mT.dequantize(), x.dequantize().mT)
    for same in (x.T.T, x.mT.mT, copy.deepcopy(x)):
        assert_same_scaled(same, x)


@pytest.mark.parametrize("engine", ["reference", "auto"])
@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [((40,), (40,)), ((2, 1, 2, 40), (3, 40, 2)), ((40,), (2, 40, 3)), ((2, 0), (0, 3))],
)
def test_batches_and_vectors_in_a_product(a_shape, b_shape, engine):
    a, b = quantized(a_shape), quantized(b_shape, "mxfp8-e4m3", axis=max(len(b_shape) - 2, 0))
    expected = stdmm.matmul(a.dequantize(), b.dequantize(), out_format="f32", engine="reference")
    assert_same_bits(stdmm.matmul(a, b, engine=engine), expected)


@pytest.mark.parametrize("name", ["e2m1", "int4", "uint4"])
def test_packing_puts_the_first_element_low_and_ignores_a_spare_nibble(name):
    elements = stdmm.unpack(np.uint8([[0x21, 0xF3], [0xCD, 0x7E]]), name, length=3)
    assert codes_of(elements).tolist() == [[1, 2, 3], [0xD, 0xC, 0xE]]
    assert stdmm.pack(elements).tolist() == [[0x21, 0x03], [0xCD, 0x0E]]
    assert stdmm.pack(elements, axis=0).tolist() == [[0xD1, 0xC2, 0xE3]]


def test_bytes_for_a_checkpoint_survive_safetensors_whatever_the_axis():
    x = quantized((40, 3), axis=0)
    packed = stdmm.pack(x.elements, axis=0)
    for array in (packed, stdmm.unpack(packed, "e2m1", axis=0), x.elements, x.scales):
        assert_same_bits(load(save({"x": codes_of(array)}))["x"], codes_of(array))


@pytest.mark.parametrize("length", [0, 1, 37])
@pytest.mark.parametrize("name", NAMES)
def test_save_and_load(name, length, tmp_path):
    x = operand(hostile.lines(hostile.seeded("save", name), name, 3, length))[0]
    for saved in (x, x.T):
        saved.save(tmp_path / "x.safetensors")
        assert_same_scaled(stdmm.BlockScaled.load(tmp_path / "x.safetensors"), saved)


def test_the_stored_sample_opens():
    x = stdmm.BlockScaled.load(STORED)
    assert (x.format, x.shape, x.axis, x.tensor_scale) == ("nvfp4", (17, 1), 0, 0.25)
    halves = [0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6]
    assert_same_values(x.dequantize()[:, 0], [*np.multiply(halves, 0.5), 672])


def test_a_truncated_file_is_refused_at_every_length(tmp_path):
    data, path = STORED.read_bytes(), tmp_path / "short.safetensors"
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(stdmm.InputError, match="truncated or altered"):
            stdmm.BlockScaled.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": "2"}, "version 2, and this release reads version 1: upgrade"),
        ({"stdmm": None}, "not written by BlockScaled.save"),
        ({"axis": "first"}, "truncated or altered"),
        ({"axis": "5"}, "axis is 5"),
        ({"length": "40"}, "length is 40"),
        ({"scaled_format": "mxfp5"}, "unknown block-scaled format"),
        ({"scales": None}, "truncated or altered"),
        ({"scales": np.uint8([[1]])}, r"\(2, 1\) was expected"),
        ({"scales": np.uint8([[1], [0x80]])}, "not an encoding of ue4m3"),
        ({"tensor_scale": np.float32([1, 2])}, "give a single number"),
    ],
)
def test_an_altered_file_is_refused(change, message, tmp_path):
    with safe_open(STORED, "numpy") as file:
        parts = load_file(STORED) | file.metadata() | change
    tensors = {key: part for key, part in parts.items() if isinstance(part, np.ndarray)}
    metadata = {key: part for key, part in parts.items() if isinstance(part, str)}
    save_file(tensors, tmp_path / "altered", metadata)
    with pytest.raises(stdmm.InputError, match=f"cannot load .*altered: .*{message}"):
        stdmm.BlockScaled.load(tmp_path / "altered")


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="Path.resolve no longer notices a loop")
def test_a_link_to_itself_is_refused(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(stdmm.InputError, match="cannot write"):
        quantized(3).save(tmp_path / "loop")


def test_a_path_that_cannot_be_used(tmp_path):
    for path in (tmp_path / "missing" / "x.safetensors", tmp_path):
        with pytest.raises(stdmm.InputError, match="Check the path"):
            stdmm.BlockScaled.load(path)
        with pytest.raises(stdmm.InputError, match="cannot write"):
            quantized(3).save(path)
    assert not list(tmp_path.iterdir())
