"""Safetensors files. The library checks them, but gives the small floats only to PyTorch."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stdmm.arrays.codes import DTYPES, Array
from stdmm.arrays.reading import read
from stdmm.arrays.size_limits import checked_shape
from stdmm.core import formats
from stdmm.core.errors import InputError

_FORMATS = {
    "F64": formats.BINARY64,
    "F32": formats.BINARY32,
    "F16": formats.BINARY16,
    "BF16": formats.BFLOAT16,
    "F8_E5M2": formats.E5M2,
    "F8_E4M3": formats.E4M3,
    "F8_E5M2FNUZ": formats.E5M2FNUZ,
    "F8_E4M3FNUZ": formats.E4M3FNUZ,
    "F8_E8M0": formats.E8M0,
    "F6_E3M2": formats.E3M2,
    "F6_E2M3": formats.E2M3,
    "F4": formats.E2M1,
}
_DTYPES: dict[str, np.dtype[Any]] = {name: DTYPES[format] for name, format in _FORMATS.items()} | {
    f"{kind.upper()}{8 * size}": np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_METADATA = "__metadata__"


class Entry(NamedTuple):
    """Where one tensor is."""

    path: Path
    name: str
    dtype: str
    shape: tuple[int, ...]
    start: int
    size: int


def _packed_bits(dtype_name: str) -> int | None:
    """The width of elements that share bytes. The first takes the lowest bits."""
    format = _FORMATS.get(dtype_name)
    return format.bits if format is not None and format.bits < 8 else None


def _header(path: Path) -> tuple[dict[str, Any], int]:
    """The checked header, and where the data starts."""
    from safetensors import SafetensorError, safe_open

    with path.open("rb") as stream:
        try:
            with safe_open(path, "numpy"):
                length = int.from_bytes(stream.read(8), "little")
                return json.loads(stream.read(length)), 8 + length
        except (SafetensorError, ValueError) as error:
            raise InputError(
                f"it is truncated or not safetensors ({str(error)[:100]}): save or copy it again"
            ) from None


def read_metadata(path: Path) -> dict[str, str]:
    """The file's own notes."""
    return _header(path)[0].get(_METADATA) or {}


def entries(path: Path) -> dict[str, Entry]:
    """The file's tensors, by name. None is read."""
    header, start = _header(path)
    header.pop(_METADATA, None)
    return {
        name: Entry(path, name, x["dtype"], tuple(x["shape"]), start + first, last - first)
        for name, x in header.items()
        for first, last in [x["data_offsets"]]
    }


def read_entry(entry: Entry, part: int | None = None) -> Array:
    """The tensor, or only its part with this first index."""
    path, name, dtype, shape, start, size = entry
    if part is not None:
        if size % shape[0]:
            raise InputError(f"the parts of {name!r} do not fill whole bytes: read all of it")
        size //= shape[0]
        shape, start = shape[1:], start + part * size
    shape = checked_shape(shape, repr(name))
    if dtype not in _DTYPES:
        raise InputError(f"{name!r} is {dtype}: save a floating or integer tensor")
    data = np.fromfile(path, np.uint8, count=size, offset=start)
    if bits := _packed_bits(dtype):
        separate = np.unpackbits(data, bitorder="little").reshape(-1, bits)
        data = np.packbits(separate, axis=-1, bitorder="little")
    return data.view(_DTYPES[dtype]).reshape(shape)


def read_safetensors(path: Path, choose: Callable[[list[str]], list[str]]) -> dict[str, Array]:
    """The tensors that are chosen from the names. The others are not read."""
    found = entries(path)
    return {name: read_entry(found[name]) for name in choose(list(found))}


def _entry_bytes(name: str, array: Array) -> bytes:
    if array.dtype not in _NAMES or name == _METADATA:
        raise InputError(f"safetensors cannot hold {name!r} as {array.dtype}: write a .npz file")
    bits = _packed_bits(_NAMES[array.dtype])
    if bits is None:
        return array.tobytes()
    if array.size * bits % 8:
        raise InputError(
            f"safetensors needs whole bytes, which {array.size} elements of {bits} bits do not "
            "fill: write a .npz file"
        )
    codes = read(array, name).codes.reshape(-1, 1)
    separate = np.unpackbits(codes, axis=-1, count=bits, bitorder="little")
    return np.packbits(separate, bitorder="little").tobytes()


def safetensors_bytes(arrays: Mapping[str, Array], metadata: Mapping[str, str] | None) -> bytes:
    """The file's contents. The widest elements go first, which keeps each tensor aligned."""
    header: dict[str, Any] = {_METADATA: dict(metadata)} if metadata else {}
    data = bytearray()
    for name, array in sorted(arrays.items(), key=lambda item: -item[1].itemsize):
        first = len(data)
        data += _entry_bytes(name, array)
        offsets = [first, len(data)]
        header[name] = {"dtype": _NAMES[array.dtype], "shape": array.shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text + data
