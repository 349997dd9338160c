"""Files in the layout of MATLAB-tensor-core, with values that were worked out here."""

import numpy as np
import pytest


def words(values, form):
    return [format(int(x), form) for x in np.float32(values).view(np.uint32)]


def write(folder, device, operands, a, b, c, **results):
    folder.mkdir(exist_ok=True)
    for letter, rows in (("a", a), ("b", b)):
        text = "".join(" ".join(words(row, "08x")) + " \n" for row in rows)
        (folder / f"{letter}_{device}_{operands}.txt").write_text(text)
    files = {f"c_{device}_fp32": c} | {f"d_{device}_{x}": d for x, d in results.items()}
    for name, values in files.items():
        (folder / f"{name}.txt").write_text("\n".join(words(values, "032b")) + "\n")
    return folder


@pytest.fixture
def folder(tmp_path):
    # In binary16 the last c is 1 + 2^-10, which is more than it was.
    a, b, c = [[3, 8], [1, 0]], [[8, 4], [-1, 0]], [-1, 1 + 3 * 2.0**-12]
    results = {"fp32": [55, 3 * 2.0**-12], "fp16": [55, 2.0**-10]}
    return write(tmp_path / "fp16", "A100", "fp16", a, b, c, **results)


def test_a_folder_or_any_of_its_files_replays_each_set_once(cli, folder):
    for given in ([folder.parent], folder.iterdir(), [folder / "a_A100_fp16.txt"]):
        result = cli("replay", *given)
        assert (result.status, result.out.splitlines()[-1]) == (0, "4 of 4 records match")
    assert "2 of 2 match nvidia-ampere" in cli("replay", folder / "d_A100_fp16.txt").out


def test_hoppers_8_bit_sets_took_two_paths(cli, tmp_path):
    write(tmp_path, "H100", "E4M3", [[2, 3]], [[4, 5]], [1], fp32=[23], fp16=[24])
    lines = [line.rpartition("_")[2] for line in cli("replay", tmp_path).out.splitlines()[:2]]
    assert lines == [
        "fp16.txt: 1 of 1 match nvidia-hopper-mma",
        "fp32.txt: 1 of 1 match nvidia-hopper",
    ]


def test_a_wrong_bit_is_placed(cli, folder):
    path = folder / "d_A100_fp32.txt"
    path.write_text(path.read_text()[:-2] + "1\n")
    result = cli("replay", folder)
    assert (result.status, "line 2: recorded 3a400001, model 3a400000" in result.out) == (1, True)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b_A100_fp16.txt", None, "0 files named b_A100_*.txt"),
        ("a_A100_bf16.txt", "3f800000\n", "2 files named a_A100_*.txt"),
        ("c_A100_fp32.txt", "0" * 32, "have 2, 2, 1 and 2 lines"),
        ("c_A100_fp32.txt", "0" * 32 + "\n1E+31", "line 2: '1E+31' is not a word"),
        ("a_A100_fp16.txt", "3f800000 3f800000\n3f800000", "line 2: it has 1 words"),
        ("a_A100_fp16.txt", "3f800000\n3f800000", "the same K"),
        ("a_A100_fp16.txt", "3f800001 3f800000", "not the binary32 form of a binary16"),
    ],
)
def test_a_damaged_set_is_explained(cli, folder, name, text, message):
    (folder / name).write_text(text) if text else (folder / name).unlink()
    result = cli("replay", folder)
    assert (result.status, message in " ".join(result.err.split())) == (2, True)


def test_a_capture_with_such_a_name_is_still_a_capture(cli, tmp_path):
    record = "mma binary16 binary16 1 | 40000000 | 40000000 | 00000000 | 40800000"
    (tmp_path / "d_A100_fp32.txt").write_text(f"# model: a100\n# accumulator: binary32\n{record}")
    assert cli("replay", tmp_path).status == 0
