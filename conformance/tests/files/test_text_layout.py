"""A text file is read rightly, with its assumptions said, or refused with the cause."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from stdmm_conformance.files.tensors import lines, read_tensor

MATRIX = "1.5,-2.0,3.0\n4.0,0.5,6.0\n"
WORDS = "3fc0\nc000\n4040\n4080\n3f00\n40c0\n"


@pytest.fixture
def read(cli, tmp_path, monkeypatch):
    """Multiply a file by the identity of its width, and so print what was read."""
    monkeypatch.chdir(tmp_path)

    def run(content, *options, name="x.csv", format="bfloat16", width=3):
        Path(name).write_text(content)
        np.save("one.npy", np.eye(width, dtype=np.float32))
        return cli("matmul", name, "one.npy", "--a-format", format, *options)

    return run


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (MATRIX, "", "x.csv: read 2 by 3 values, separated by commas\n"),
        (",0,1,2\n0,1.5,-2,3\n1,4,.5,6\n", "", "skipped line 1 (',0,1,2') and column 1"),
        (",p,q,r\nup,1.5,-2,3\ndown,4,.5,6\n", "", "and column 1"),
        ("1.5,-2,3\n,,\n4,.5,6\n", "", "warning: x.csv: skipped line 2, of empty cells: pandas"),
        ("1.5,-2,3,\n4,.5,6,\n", "", "warning: x.csv: skipped column 4, of empty cells: pandas"),
        ("Weights\n1.5 -2 3\n\n# note\n4 .5 6", "", "line 3 (blank) and line 4 (comment)"),
        ("step,p,q,r\n0,1.5,-2,3\n1,4,.5,6\n", "--skip 1,1", "and column 1"),
        ("1,5 -2 3\n4 0,5 6\n", "--separator space", "with decimal commas"),
        ("3fc0 c000 4040\n4080 3f00 40c0\n", "--cells x.csv=encodings", "2 by 3 hex encodings"),
        (f"// 0x00000000\n{WORDS}xxxx\n// 0x00000007\nxxxx\n", "--shape 2,3", "2 unused words"),
        (f"{WORDS}0000\n", "--cells encodings --shape 2x3", "1 unused words"),
    ],
)
def test_what_was_assumed_is_said(read, content, options, said):
    done = read(content, *options.split())
    assert (done.status, done.out) == (0, MATRIX)
    assert said in done.err


def test_savetxt_and_a_memory_image_by_its_name(read):
    np.savetxt("saved.txt", [[1.5, -2, 3], [4, 0.5, 6]])
    assert read(Path("saved.txt").read_text()).out == MATRIX
    assert read(WORDS, "--shape", "2,3", name="x.memh").out == MATRIX


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("step,p,q\n0,1.5,2\n1,3,4\n", "", "'step', looks like an index: --skip 1,1"),
        ("id,p,q\n7,1,2\n9,3,4\n", "", "'id', looks like an index"),
        ("step,0,1\n0,1.5,2\n1,3,4\n", "", "use --skip"),
        (",0,1\n0,1.5,\n1,3.0,\n", "", "pandas writes NaN so"),
        (",0,1\n0,,1.5\n1,3.0,1\n", "", "line 2, column 2 is '', and a cell may not be empty"),
        (",0,1\n5,1.5,2\n9,3,4\n", "", "a heading and an index there, add --skip 1,1"),
        ("4100 4200 3e00\n", "", "'3e00' and the rest look like hex"),
        ("0 3f80 4000\n", "", "add --cells encodings"),
        ("3f80\nxxxx\n3f80\n", "--cells encodings", "line 2, column 1 is 'xxxx'"),
        ("3f80\n@9\n3f80\n", "--cells encodings", "line 2, column 1 is '@9'"),
        (WORDS, "--cells encodings --shape 1,3", "not 1 by 3 and then zeros"),
        (MATRIX, "--skip y.csv=1,1", "no text file that this command reads"),
        (MATRIX, "--skip 2,0", "holds no numbers"),
        (MATRIX, "--separator colon", "--separator"),
    ],
)
def test_doubt_is_refused_with_its_cause(read, content, options, cause):
    done = read(content, *options.split())
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_a_row_of_hex_is_no_heading(read):
    assert "look like hex" in read("c0 40 44\n38 30 48\n", format="e4m3").err
    done = read("c0 40 44\n38 30 48\n", "--cells", "encodings", format="e4m3")
    assert done.out == "-2.0,2.0,3.0\n1.0,0.5,4.0\n"


@pytest.mark.parametrize(
    ("content", "values", "doubt", "settled"),
    [
        ("0,1\n2.5,3\n", "0.0,1.0\n2.5,3.0\n", "counts the columns", "--skip=0,0"),
        ("0,2.5\n1,3\n", "0.0,2.5\n1.0,3.0\n", "counts the rows", "--skip=0,0"),
        ("t,p\n10,2.5\n20,3\n", "10.0,2.5\n20.0,3.0\n", "'t', is read as data", "--skip=1,0"),
        ("t,p\n.5,2.5\n-2,3\n", "0.5,2.5\n-2.0,3.0\n", "'t', is read as data", "--skip=1,0"),
        ("t;p\n7;2\n7;3\n", "7.0,2.0\n7.0,3.0\n", "'t', is read as data", "--skip=1,0"),
        ("# row major\n7 2\n4 3\n", "7.0,2.0\n4.0,3.0\n", "'row', is read", "--skip=1,0"),
        ("# t,p\n9,2.5\n4,3\n", "9.0,2.5\n4.0,3.0\n", "'t', is read as data", "--skip=1,0"),
        ("#,p\n1,2.5\n2,3\n", "1.0,2.5\n2.0,3.0\n", "'#', is read as data", "--skip=1,0"),
        ('"V1"\n"1" 2\n"2" 3\n', "1.0,2.0\n2.0,3.0\n", "column 1, of whole", "--skip=1,0"),
        ("9,2.5\n4,3.0\n", "9.0,2.5\n4.0,3.0\n", "column 1, of whole", "--skip=0,0"),
        ("1024 2048\n", "1024.0,2048.0\n", "could be a hex encoding", "--cells=values"),
        ("3,5\n7,25\n", "3.0,5.0\n7.0,25.0\n", "decimal commas", "--separator=,"),
    ],
)
def test_what_may_well_be_data_stays_data(read, content, values, doubt, settled):
    doubted, stated = read(content, width=2), read(content, settled, width=2)
    assert doubted.out == stated.out == values
    assert doubt in doubted.err
    assert "warning" not in stated.err


def test_pandas_files_with_one_column_or_a_column_of_nan(read):
    assert "line 1 counts the columns" in read("0\n1.5\n2.5\n", width=1).err
    assert "warning" not in read("0\n1\n2\n", width=1).err
    assert "'t', is read as data" in read("t,p,q\n9,2.5,\n4,3.0,\n", width=2).err


def test_every_command_takes_the_same_flags(read, cli):
    assert read("3,5\n7,25\n", "--separator", ";", width=1).out == "3.5\n7.25\n"
    Path("y.txt").write_text("4060\n40e8\n")
    flags = ["--separator", "x.csv=;", "--cells", "y.txt=encodings"]
    assert cli("compare", "x.csv", "y.txt", "--tensor", "--format", "bfloat16", *flags).status == 0
    formats = ["--a-format", "bfloat16", "--b-format", "bfloat16"]
    assert "64.8125" in cli("explain", "x.csv", "y.txt", "--transpose-a", *formats, *flags).out


@pytest.mark.parametrize(("cell", "shape"), [("1.5\r\n", (1 << 16, 1)), ("1.5,", (1, 1 << 16))])
def test_memory_stays_in_proportion(tmp_path, monkeypatch, cell, shape):
    monkeypatch.setattr(lines, "MAX_TEXT_BYTES", 1 << 19)
    monkeypatch.setattr(lines, "_PIECE", 1 << 12)
    path = tmp_path / "x.csv"
    path.write_bytes(cell.encode() * max(shape))
    tracemalloc.start()
    try:
        array = read_tensor(path, "bfloat16")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert array.shape == shape
    assert (array == 1.5).all()
    assert peak < 8 * path.stat().st_size


def test_a_line_far_into_a_file_has_its_own_number(read):
    assert "line 200001, column 1 is '?'" in read("1\n" * 200_000 + "?\n?\n").err
