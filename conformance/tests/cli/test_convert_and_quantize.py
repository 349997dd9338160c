"""`stdmm convert` and `stdmm quantize`, and a checkpoint's layer as an operand."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import stdmm
from stdmm_conformance.files.tensors import read_tensors, write_tensors


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.float32([[1.0625, 1.1875, 500, -1e-9]]))


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ("x.npy e4m3", "1.0,1.25,nan,-0.0"),
        ("x.npy e4m3 --rounding rup --saturate", "1.125,1.25,448.0,-0.0"),
        ("x.npy mxint8-element", "1.0625,1.1875,1.984375,0.0"),
        ("[0.1] e4m3 --x-format binary64", "0.1015625"),
        ("[0x3fc0] e2m1 --x-format bfloat16", "1.5"),
        (
            "[1.125,1.125] e2m1 --rounding stochastic --random-bits [2,3] --random-width 2",
            "1.0,1.5",
        ),
    ],
)
def test_convert(cli, arguments, printed):
    assert cli("convert", *arguments.split()).out == printed + "\n"
    assert cli("convert", *arguments.split(), "-o", "d.csv").status == 0
    assert Path("d.csv").read_text() == printed + "\n"


@pytest.mark.parametrize("out", ["d.npy", "d.safetensors", "d.csv"])
@pytest.mark.parametrize("format", ["bfloat16", "tf32", "e2m1", "binary8p4se"])
def test_what_is_converted_can_be_multiplied_or_read_back(cli, format, out):
    assert cli("convert", "[1.5, -3]", format, "-o", out).status == 0
    assert cli("convert", out, "binary32", "--x-format", format).out == "1.5,-3.0\n"


@pytest.mark.parametrize(
    ("options", "total"),
    [
        ("mxfp4", "7.5"),
        ("mxfp4 --scale-rule ceil", "10.0"),
        ("nvfp4 --tensor-scale 0.5", "8.4375"),
    ],
)
def test_what_is_quantized_can_be_multiplied(cli, options, total):
    # NVFP4's block scale is 7 / 3, rounded to 2.25, so the values are 1.125 times 6 and 1.5.
    ones = "[1, 1]", "--b-format", "bfloat16"
    assert cli("quantize", "[7, 1.625]", *options.split(), "-o", "q.safetensors").status == 0
    assert cli("matmul", "q.safetensors", *ones).out == total + "\n"
    printed = cli("quantize", "[7, 1.625]", *options.split()).out
    assert sum(map(float, printed.split(","))) == float(total)
    assert cli("convert", "q.safetensors", "binary64").out == printed


def test_b_is_quantized_down_its_columns_and_a_file_of_its_own_is_replaced(cli):
    for rows in ("[0, 0; 0, 0]", "[4, 64; 0.25, 8]"):
        assert cli("quantize", rows, "mxfp4", "--axis", "-2", "-o", "b.safetensors").status == 0
    assert cli("matmul", "[1, 1]", "b.safetensors", "--a-format", "e4m3").out == "4.0,72.0\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("convert x.npy e4m3 -o x.npy", "would overwrite"),
        (
            "convert x.npy e4m3 --rounding stochastic --random-bits r.npy -o r.npy",
            "would overwrite",
        ),
        ("quantize q.safetensors mxfp4 -o q.safetensors", "would overwrite"),
        ("quantize x.npy mxfp4 -o m.safetensors", "'d' in it would be lost"),
        ("convert x.npy e4m3 -o q.safetensors", "would be lost"),
        ("quantize x.npy mxfp4 -o d.npy", "name a .safetensors"),
        ("quantize x.npy mxfp4 -o m.safetensors:q.safetensors", "name a .safetensors"),
        ("convert [0.1] e4m3", "--x-format"),
        ("convert x.npy e4m3 --rounding stochastic", "needs --random-bits"),
        ("convert x.npy e4m3 --rounding stochastic --random-bits [1]", "give --random-width"),
        ("convert x.npy e4m3 --rounding stochastic --random-bits [0.5]", "whole numbers"),
        ("quantize x.npy nvfp4 --scale-rule ceil", "leave out --scale-rule ceil"),
        ("quantize x.npy mxfp4 --tensor-scale 2", "leave out --tensor-scale"),
        ("convert x.npy mxfp4", "stdmm quantize"),
    ],
)
def test_bad_requests_lose_nothing(cli, arguments, message):
    np.save("r.npy", np.uint8([1]))
    write_tensors("m.safetensors", {"d": np.ones(1)})
    stdmm.quantize([1.0], "mxfp4").save("q.safetensors")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli(*arguments.split())
    assert (done.status, message in done.err) == (2, True), done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_layer_comes_with_its_scales(cli):
    Path("model").mkdir()
    scales = np.full((1, 1), 2, ml_dtypes.float8_e4m3fn)
    tensors = {"l.weight_packed": np.uint8([[0x42, 0x65]]), "l.weight_scale": scales}
    write_tensors("model/m.safetensors", tensors | {"l.weight_global_scale": np.float32([4])})
    for layer in ("model/m.safetensors:l", "model:l"):
        assert cli("convert", layer, "bfloat16").out == "0.5,1.0,1.5,2.0\n"
        done = cli("matmul", "[1, 1, 1, 1]", layer, "--a-format", "e4m3", "--transpose-b")
        assert (done.out, "read nvfp4 of shape (1, 4)" in done.err) == ("5.0\n", True)
    assert "as FOLDER:LAYER" in cli("convert", "model", "bfloat16").err
    raw = cli("convert", "model/m.safetensors:l.weight_packed", "bfloat16")
    assert "name the layer, model/m.safetensors:l\n" in raw.err
    tensors = read_tensors("model/m.safetensors") | {"l.weight_global_scale": np.float32([3])}
    write_tensors("model/m.safetensors", tensors)
    assert "1 / 3.0 was rounded to binary32" in cli("convert", "model:l", "bfloat16").err


@pytest.mark.parametrize("b", ["[2049]", "b.csv"])
def test_a_number_that_is_rounded_on_reading_is_named(cli, b):
    Path("b.csv").write_text("2049\n")
    product = "[1]", b, "--a-format", "tf32", "--b-format", "tf32"
    said = "2049 was rounded to 2048.0 in tf32 on reading"
    assert (said in cli("explain", *product).out, said in cli("matmul", *product).err) == (
        True,
        True,
    )


def test_the_short_decimal_of_an_exact_value_is_no_rounding(cli):
    assert cli("convert", "[0.10000000149011612]", "e4m3", "--x-format", "binary32").err == ""
