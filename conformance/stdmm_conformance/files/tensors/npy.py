"""NumPy's .npy and .npz files. Nothing is unpickled."""

import ast
import io
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import ml_dtypes
import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array
from stdmm.arrays.size_limits import checked_shape
from stdmm_conformance.files.tensors import limits

Choice = Callable[[list[str]], list[str]]
"""Given the names in a file, those to read."""

_MAX_HEADER_BYTES = 10_000


def _dtype(description: Any) -> np.dtype[Any]:
    if description in ("<f1", "|f1"):
        # NumPy writes this for float8_e5m2 alone, and cannot read it back.
        return np.dtype(ml_dtypes.float8_e5m2)
    if isinstance(description, str) and re.fullmatch(r"[<>|=]?([iuV][1248]|f[248])", description):
        return np.dtype(description)
    raise InputError(
        f"its dtype is {str(description)[:40]!r}, and only plain real numbers are read "
        "(objects are never unpickled): save a floating or integer array"
    )


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any], bool]:
    """NumPy's own parser refuses the header that NumPy writes for float8_e5m2."""
    start = stream.read(8)
    if len(start) < 8 or not start.startswith(b"\x93NUMPY"):
        raise InputError("it is not in the .npy format: write it with numpy.save")
    if start[6] not in (1, 2, 3):
        raise InputError(f"it has .npy version {start[6]}, and 1 to 3 are read: upgrade stdmm")
    length = int.from_bytes(stream.read(2 if start[6] == 1 else 4), "little")
    try:
        if length > _MAX_HEADER_BYTES:
            raise ValueError
        fields = ast.literal_eval(stream.read(length).decode("latin-1"))
        shape, description, fortran = fields["shape"], fields["descr"], fields["fortran_order"]
    except (ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
        raise InputError("its header is truncated or altered: save or copy it again") from None
    return checked_shape(shape), _dtype(description), bool(fortran)


def _read_array(stream: IO[bytes], size: int) -> Array:
    shape, dtype, fortran = _header(stream)
    needed, present = math.prod(shape) * dtype.itemsize, size - stream.tell()
    data = stream.read(needed) if present == needed else b""
    if present != needed or len(data) != needed:
        raise InputError(
            f"its header calls for {needed:,} bytes of data, but {present:,} follow, so it is "
            "truncated or altered: save or copy it again"
        )
    array = np.frombuffer(data, dtype).reshape(shape, order="F" if fortran else "C")
    return array if dtype.isnative else array.astype(dtype.newbyteorder("="))


def read_npy(path: Path) -> Array:
    """The array. One whose dtype NumPy could not record comes as raw bytes, of dtype void."""
    with path.open("rb") as stream:
        return _read_array(stream, path.stat().st_size)


def _check_expansion(members: list[zipfile.ZipInfo], file_size: int) -> None:
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError("it is compressed in a way that NumPy does not use: use numpy.savez")
    expanded = sum(member.file_size for member in members)
    if expanded > max(limits.FREE_EXPANSION_BYTES, limits.MAX_EXPANSION * file_size):
        raise InputError(
            f"its {file_size:,} bytes expand to {expanded:,}, and the limit is "
            f"{limits.MAX_EXPANSION} times or {limits.FREE_EXPANSION_BYTES >> 20} MiB: "
            "save it uncompressed, with numpy.savez"
        )


def read_npz(path: Path, choose: Choice) -> dict[str, Array]:
    """The chosen arrays."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {m.filename.removesuffix(".npy"): m for m in archive.infolist()}
            chosen = {name: members[name] for name in choose(list(members))}
            _check_expansion(list(chosen.values()), path.stat().st_size)
            arrays = {}
            for name, member in chosen.items():
                with archive.open(member) as stream:
                    arrays[name] = _read_array(stream, member.file_size)
            return arrays
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise InputError(f"it is truncated or no .npz ({error}): save or copy it again") from None


def npy_bytes(array: Array) -> bytes:
    """A file that `numpy.load` opens. Dtypes that NumPy cannot record become raw bytes."""
    if array.dtype.type.__module__ != "numpy":
        array = array.view(f"V{array.itemsize}")
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def npz_bytes(arrays: Mapping[str, Array]) -> bytes:
    """An uncompressed archive, which depends on the arrays alone."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), npy_bytes(array))
    return stream.getvalue()
