from pathlib import Path

import numpy as np
import pytest

import stdmm
from stdmm_conformance.files.tensors import read_tensors, write_tensors


@pytest.mark.parametrize(
    ("name", "format", "suffix"),
    [
        ("amd-cdna3", "binary16", "npz"),
        ("amd-cdna3-matlab", "binary16", "safetensors"),
        ("nvidia-blackwell-mxf8f6f4", "mxfp4", "safetensors"),
    ],
)
def test_exported_inputs_single_out_a_model(cli, tmp_path, name, format, suffix):
    path = tmp_path / f"questions.{suffix}"
    assert cli("identify", "--export", path, "--format", format).status == 0
    tensors = read_tensors(path)
    a, b = tensors["a"], tensors["b"]
    if format == "mxfp4":
        a = stdmm.BlockScaled(a, tensors["a_scales"], format, axis=1)
        b = stdmm.BlockScaled(b, tensors["b_scales"], format, axis=0)
    write_tensors(path, tensors | {"d": stdmm.matmul(a, b, tensors["c"], arithmetic=name)})
    result = cli("identify", "--from", path, "--format", format)
    assert result.status == 0
    assert f"consistent with {name}\n" in result.out
    assert "cannot confirm" in result.out
    assert cli("identify", "--export", path, "--format", format).status == 2
    assert "d" in read_tensors(path)


def test_an_option_that_needs_a_target_is_said_to_do_nothing(cli, tmp_path):
    result = cli("identify", "--export", tmp_path / "x.npz", "--format", "e4m3", "--seed", 3)
    assert (result.status, "--seed have no effect" in result.err) == (0, True)


def test_easy_data_are_said_to_tell_little(cli, tmp_path):
    a = np.ones((1, 4), np.float16)
    np.savez(tmp_path / "x.npz", A=a, B=a.T, D=np.float32([[4]]))
    result = cli("identify", "--from", tmp_path / "x.npz")
    assert result.status == 0
    assert "into 1 class" in result.out
    np.savez(tmp_path / "x.npz", A=a, B=a.T, D=np.float32([[5]]))
    result = cli("identify", "--from", tmp_path / "x.npz")
    assert result.status == 1
    assert "unexplained" in result.out


def test_a_capture_file_is_read(cli):
    result = cli("identify", "--from", Path(__file__).parents[1] / "stored" / "capture-1.txt")
    assert result.status == 0
    assert "consistent with" in result.out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"d": np.zeros((3, 2), np.float32)}, "of shape (2, 2)"),
        ({"d": np.zeros((2, 2), np.int32)}, "floating results"),
        ({"b": np.zeros((3, 2), np.float16)}, "cannot use"),
        ({"c": np.zeros(3, np.float32)}, "c has the shape"),
        ({"c": np.float64(0.1)}, "round it first"),
        ({"alpha": np.float32(2)}, "give it just a, b"),
        ({"a": np.zeros((2, 2), np.int8)}, "no model multiplies int8"),
    ],
)
def test_bad_files_are_explained(cli, tmp_path, change, message):
    a = np.zeros((2, 2), np.float16)
    np.savez(tmp_path / "x.npz", **{"a": a, "b": a, "d": a.astype(np.float32)} | change)
    result = cli("identify", "--from", tmp_path / "x.npz")
    assert result.status == 2
    assert message in result.err


def test_an_error_gives_the_index_in_the_users_own_b(cli, tmp_path):
    b = np.float32([[1, 2049, 2051]])
    np.savez(tmp_path / "x.npz", a=np.float32([[1]]), b=b, d=b)
    assert (
        "b[0, 1] is 2049" in cli("identify", "--from", tmp_path / "x.npz", "--format", "tf32").err
    )
