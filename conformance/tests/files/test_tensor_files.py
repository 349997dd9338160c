import json
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

from stdmm import InputError
from stdmm.arrays.codes import DTYPES, code_dtype
from stdmm_conformance.files.tensors import read_tensor, read_tensors, write_tensor, write_tensors

MATRIX = [[1.5, -2.0, 0.25], [4.0, 5.0, 1000.0]]


def sample(format):
    size = code_dtype(format).itemsize
    codes = np.frombuffer(np.random.default_rng(3).bytes(24 * size), code_dtype(format))
    return (codes & ((1 << format.bits) - 1)).view(DTYPES[format]).reshape(4, 6).T


def npy_file(header, data=b""):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + data


def safetensors_file(dtype, shape, data):
    header = json.dumps({"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}})
    return len(header).to_bytes(8, "little") + header.encode() + data


@pytest.mark.parametrize("suffix", [".npy", ".NPZ", ".safetensors", ".csv", ".tsv"])
@pytest.mark.parametrize("format", DTYPES, ids=lambda format: format.name)
def test_what_is_written_reads_back(tmp_path, format, suffix):
    array, path = sample(format), tmp_path / f"x{suffix}"
    if suffix == ".safetensors" and format.name.endswith("int4"):
        with pytest.raises(InputError, match=r"write a \.npz"):
            write_tensor(path, array)
        return
    write_tensor(path, array)
    back = read_tensor(path, None if suffix == ".safetensors" else format.name)
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, (6, 4), array.tobytes())
    if suffix == ".npy":
        assert np.load(path).tobytes() == array.tobytes()
    if suffix == ".safetensors":
        assert safetensors.deserialize(path.read_bytes())[0][1]["shape"] == [6, 4]


@pytest.mark.parametrize("format", DTYPES, ids=lambda format: format.name)
def test_numpys_own_files(tmp_path, format):
    array = sample(format)
    np.save(tmp_path / "x.npy", array)
    np.savez_compressed(tmp_path / "x.npz", other=np.ones(1), x=array)
    for source in ("x.npy", "x.npz:x"):
        assert read_tensor(tmp_path / source, format.name).tobytes() == array.tobytes()


def test_a_lost_dtype_is_asked_for(tmp_path):
    np.save(tmp_path / "x.npy", np.ones(2, ml_dtypes.bfloat16))
    with pytest.raises(InputError, match=r"raw 2-byte .* --a-format"):
        read_tensor(tmp_path / "x.npy", None, "--a-format")
    with pytest.raises(InputError, match="2-byte elements, but e4m3 takes 1"):
        read_tensor(tmp_path / "x.npy", "e4m3")


def test_big_endian(tmp_path):
    np.save(tmp_path / "x.npy", np.array(MATRIX, ">f4"))
    assert read_tensor(tmp_path / "x.npy").tolist() == MATRIX


@pytest.mark.parametrize(
    ("dtype", "data", "values"),
    [
        ("BF16", "803f00c0", [1, -2]),
        ("F8_E4M3", "38c0", [1, -2]),
        ("F8_E5M2", "3cc0", [1, -2]),
        ("F8_E4M3FNUZ", "40c8", [1, -2]),
        ("F8_E5M2FNUZ", "40c4", [1, -2]),
        ("F8_E8M0", "7f80", [1, 2]),
        ("F4", "c2", [1, -2]),
        ("F6_E2M3", "080c7c", [1, -2, 0, 7.5]),
    ],
)
def test_safetensors_dtypes_by_hand(tmp_path, dtype, data, values):
    path = tmp_path / "x.safetensors"
    path.write_bytes(safetensors_file(dtype, [len(values)], bytes.fromhex(data)))
    assert read_tensor(path).astype(np.float64).tolist() == values


def test_containers(tmp_path):
    arrays = {"a:b": np.arange(3, dtype=np.int8), "s": np.array(2.0), "e": np.ones((0, 2), "f2")}
    path = tmp_path / "x.safetensors"
    write_tensors(path, arrays, {"note": "kept"})
    for found in (safetensors.numpy.load_file(path), read_tensors(path)):
        np.testing.assert_equal(found, arrays)
    assert read_tensor(f"{path}:a:b").tolist() == [0, 1, 2]
    for source in (path, f"{path}:missing"):
        with pytest.raises(InputError, match=r"'a:b'.*FILE:NAME"):
            read_tensor(source)
    before = path.read_bytes()
    with pytest.raises(InputError, match="would be lost"):
        write_tensor(f"{path}:d", np.ones(2))
    assert path.read_bytes() == before


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors"])
def test_every_truncation_is_refused(tmp_path, suffix):
    path = tmp_path / f"x{suffix}"
    write_tensor(path, np.array(MATRIX, np.float32))
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="cannot read"):
            read_tensor(path)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors"])
def test_a_damaged_byte_never_gives_a_traceback(tmp_path, suffix):
    path, refused = tmp_path / f"x{suffix}", 0
    write_tensor(path, np.ones(2, np.float32))
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xC5]) + whole[place + 1 :])
        try:
            assert read_tensor(path).shape == (2,)
        except InputError:
            refused += 1
    assert refused > 40


@pytest.mark.parametrize(
    ("descr", "shape", "cause"),
    [
        ("|O", "(1,)", "never unpickled"),
        ("<c8", "(1,)", "plain real numbers"),
        ("<f8", "(10000000000, 10000000000)", "limit is 268,435,456"),
        ("<f8", "(0, 1000000000000000000000)", "limit is"),
        ("<f8", "(100000000,)", "800,000,000 bytes"),
        ("<f8", "(-1,)", "no valid shape"),
        ("<f8", "(" * 5000, "truncated or altered"),
    ],
    ids=lambda x: x[:12],
)
def test_absurd_headers(tmp_path, descr, shape, cause):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}"
    (tmp_path / "x.npy").write_bytes(npy_file(header, bytes(8)))
    with pytest.raises(InputError, match=cause):
        read_tensor(tmp_path / "x.npy")


def test_a_zip_bomb_is_not_expanded(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(1000))
        archive.getinfo("x.npy").file_size = 1 << 30
    with pytest.raises(InputError, match="expand to 1,073,741,824"):
        read_tensor(tmp_path / "x.npz")


@pytest.mark.parametrize(
    "content",
    [
        b"1.5,-2,0.25\n4,5,1000",
        b"\xef\xbb\xbf1.5,-2,0.25,\r\n\r\n,,,\r\n4,5,1E3,\r\n",
        "1.5\t−2\t0.25\r4\t5\t1000\r".encode("utf-16"),
        b"sep=;\n1,5;-2;0,25\n4;5;1000\n",
        b"# saved by hand; really\n  1.5   -2 .25\n4 5 0x447a0000\n",
        b'Weights, caf\xe9\nx,y,z\n"1.5", "-2", "2^-2"\n4,\t5,\t1000\n',
        b"1.5|-2|0.25\n4|5|1000\n",
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    (tmp_path / "x.csv").write_bytes(content)
    assert read_tensor(tmp_path / "x.csv", "binary32").tolist() == MATRIX


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2\n\n3\n", "line 3 has 1 numbers, but line 1 has 2"),
        ("1,,2\n", "line 1, column 2 is ''"),
        ("1,234;5\n", "'1,234'"),
        ("x,2\n3,4\n", "line 1, column 1 is 'x'"),
        (",5,6\n0,1,2\n", "line 1, column 1"),
        ("NA\n1\n", "'NA'"),
        ("c000,bf80\n4000,4040\n", "'c000'"),
        ("#N/A,1\n2,3\n", "#N/A"),
        ("# nothing\n", "holds no numbers"),
    ],
)
def test_doubtful_csv_is_refused(tmp_path, content, cause):
    (tmp_path / "x.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_tensor(tmp_path / "x.csv", "binary32")


def test_inline_shapes():
    assert read_tensor("-0.5").tolist() == -0.5
    assert read_tensor("[1, 2]").tolist() == [1, 2]
    assert read_tensor("[[1, 2]]").tolist() == [[1, 2]]
    assert read_tensor("[1 2; 3 4]").tolist() == read_tensor("[[1,2], [3,4]]").tolist()
    assert read_tensor("[1; 2]").tolist() == [[1], [2]]
