import inspect

import ml_dtypes
import numpy as np
import pytest

import stdmm
from stdmm_conformance.files.tensors import read_tensor, write_tensors

BF16 = ("--a-format", "bfloat16", "--b-format", "bfloat16")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("options", "printed"),
    [
        ("", "1.0"),
        ("--arithmetic blocked", "0.0"),
        ("--c 2 --alpha -0.5 --beta 4 --bias 0.25", "-0.5"),
        ("--c 2^-30 --rounding rup --out-format bfloat16", "1.0078125"),
        ("--alpha 1000 --out-format e4m3", "nan"),
        ("--alpha 1000 --out-format e4m3 --saturate", "448.0"),
        ("--alpha 0.1 --alpha-format bfloat16", "0.10009765625"),
        ("--alpha 0.5 --alpha-format mxint8", "0.5"),
    ],
)
def test_options(cli, options, printed):
    run = cli("matmul", "[2^18, 1, -2^18]", "[2^17, 1, 2^17]", *BF16, *options.split())
    assert (run.status, run.out) == (0, printed + "\n")


def test_every_argument_of_the_library_is_a_flag(cli):
    help = cli("matmul", "--help").out
    for name in list(inspect.signature(stdmm.matmul).parameters)[2:]:
        assert f"--{name.replace('_', '-')} " in help


def test_a_batch_times_transposed_weights(cli):
    rng = np.random.default_rng(0)
    x, w = rng.integers(-4, 5, (2, 3, 5)), rng.integers(-4, 5, (4, 5))
    np.save("x.npy", x.astype(ml_dtypes.bfloat16))
    write_tensors("m.safetensors", {"w": w.astype(ml_dtypes.float8_e4m3fn), "v": np.ones(1)})
    arguments = ("x.npy", "m.safetensors:w", "--a-format", "bf16", "--transpose-b")
    assert cli("matmul", *arguments, "-o", "d.npz:y", "--out-format", "bf16").status == 0
    assert np.array_equal(read_tensor("d.npz:y", "bfloat16").astype(int), x @ w.T)
    assert "text cannot hold the shape (2, 3, 4)" in cli("matmul", *arguments).err


def test_block_scaled_operands(cli):
    w = np.array([[1.0, 2.0] * 20, [-3.0, 0.5] * 20])
    stdmm.quantize(w, "mxfp4").save("w.safetensors")
    run = cli("matmul", "w.safetensors", "w.safetensors", "--transpose-b")
    assert run.out == "100.0,-40.0\n-40.0,185.0\n"
    assert "pass --transpose-b" in cli("matmul", "w.safetensors", "w.safetensors").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("[1]", "[1]"), "add --a-format"),
        (("[1]", "[1]", "--a-format", "fp8"), "--a-format: 'fp8' could mean several"),
        (("[1,2]", "[1]", *BF16), "K is 2 in one and 1 in the other"),
        (("[1]", "[1]", *BF16, "--alpha", "0.1"), "name its format with --alpha-format"),
        (("[1]", "[1]", *BF16, "--c", "16777217", "--arithmetic", "blocked"), "binary32 cannot"),
        (("[1]", "[1]", *BF16, "--out-format", "e2m1"), "--out-format: e2m1 is no result"),
        (("[1]", "[1]", *BF16, "-o", "d.pkl"), "its kind is unknown"),
        (("third.npy", "[1]", *BF16), "bfloat16 cannot hold"),
        (("absent.npy", "[1]", *BF16), "No such file"),
        (("tall.npy", "tall.npy", "--transpose-b"), "the result has the shape"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, cause):
    np.save("third.npy", np.array([1 / 3]))
    np.save("tall.npy", np.ones((1 << 20, 0)))
    run = cli("matmul", *arguments)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert cause in run.err
