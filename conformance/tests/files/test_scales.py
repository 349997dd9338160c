"""Scales that a checkpoint keeps beside its weights are applied, or named in a warning."""

import ml_dtypes
import numpy as np
import pytest

from stdmm.arrays.tiles import scale_names
from stdmm_conformance.files.tensors import write_tensors

E4M3 = ml_dtypes.float8_e4m3fn
WEIGHT, SCALES = "m.safetensors:l.weight", "m.safetensors:l.weight_scale_inv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(weight, scales):
    write_tensors("m.safetensors", {"l.weight": weight, "l.weight_scale_inv": scales})
    np.save("x.npy", np.ones(weight.shape[1], ml_dtypes.bfloat16))


def test_the_warning_gives_the_flag_that_applies_them(cli):
    save(np.ones((2, 128), E4M3), np.float32([[2.0**-10]]))
    command = ["matmul", WEIGHT, "x.npy", "--b-format", "bfloat16"]
    plain, scaled = cli(*command), cli(*command, "--a-scales", SCALES)
    assert (plain.out, scaled.out) == ("128.0,128.0\n", "0.125,0.125\n")
    assert f"pass --a-scales {SCALES}" in plain.err
    assert "warning" not in scaled.err


@pytest.mark.parametrize(
    ("shape", "tile", "dtype", "options"),
    [
        ((200, 320), (128, 128), np.float32, []),
        ((192, 256), (128, 128), ml_dtypes.float8_e8m0fnu, []),
        ((3, 256), (1, 128), ml_dtypes.bfloat16, []),
        ((3, 100), (1, 100), np.float32, []),
        ((3, 64), (1, 32), ml_dtypes.float8_e8m0fnu, []),
        ((3, 64), (1, 16), E4M3, []),
        ((3, 192), (1, 96), np.float32, ["--b-format", "e4m3-binary32-96"]),
    ],
)
def test_each_scale_covers_its_tile(cli, shape, tile, dtype, options):
    rng = np.random.default_rng(0)
    weight = rng.integers(-8, 8, shape).astype(float)
    scales = 2.0 ** rng.integers(-3, 3, -(-np.array(shape) // tile))
    save(weight.astype(E4M3), scales.astype(dtype))
    operands = ["x.npy", WEIGHT, "--a-format", "bfloat16", "--transpose-b", *options]
    done = cli("matmul", *operands, "--b-scales", SCALES, "-o", "d.npy")
    assert f"multiplies {tile[0]} by {tile[1]} elements" in done.err
    spread = np.kron(scales, np.ones(tile))[: shape[0], : shape[1]]
    assert np.array_equal(np.load("d.npy"), (weight * spread).sum(1))
    assert cli("explain", *operands, "--b-scales", SCALES).status == 0


def test_scales_that_do_not_fit_are_refused(cli):
    save(np.ones((2, 128), E4M3), np.ones((3, 1), np.float32))
    done = cli("matmul", WEIGHT, "x.npy", "--b-format", "bfloat16", "--a-scales", SCALES)
    assert (done.status, "3 scales do not share out 2" in done.err) == (2, True)


def test_the_names_that_checkpoints_use():
    own = ["l.weight_scale", "l.weight_scale_2", "l.scales", "l.weight.scale"]
    assert scale_names("l.weight", [*own, "l.input_scale", "k.weight_scale", "l.bias"]) == own
    assert scale_names("up_blocks", ["up_scales", "down_scales"]) == ["up_scales"]
