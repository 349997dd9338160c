"""Codes as hexadecimal words, the one form in which files and pipes carry them."""

import re

import numpy as np

import stdmm
from stdmm.arrays.codes import Array, code_dtype
from stdmm.arrays.reading import from_codes
from stdmm.core.formats import UINT8, Format
from stdmm_conformance.operations.question import Tensor

_WORD = re.compile(r"(?:0[xX])?([0-9a-fA-F]{1,16})")
_MACHINE_WIDTHS = (2, 4, 8, 16)


def digits(format: Format) -> int:
    """How many hex digits a code is written with."""
    return -(-format.bits // 4)


def to_words(codes: Array, width: int) -> str:
    """The codes in row-major order, with `width` digits each and spaces between."""
    if width in _MACHINE_WIDTHS and codes.itemsize * 2 == width:
        return codes.astype(f">u{width // 2}").tobytes().hex(" ", width // 2)
    if width == codes.itemsize == 1:
        return " ".join(codes.tobytes().hex()[1::2])
    return " ".join(f"{code:0{width}x}" for code in codes.ravel().tolist())


def _as_written(text: str) -> Array | None:
    """The words, quickly, if they are of one machine width with single spaces between."""
    width = text.find(" ")
    if width not in _MACHINE_WIDTHS or text[width :: width + 1].strip(" "):
        return None
    try:
        data = bytes.fromhex(text)
    except ValueError:
        return None
    count, rest = divmod(len(text) + 1, width + 1)
    if rest or 2 * len(data) != count * width:
        return None
    return np.frombuffer(data, f">u{width // 2}").astype(np.uint64)


def from_words(text: str, name: str) -> Array:
    """The words as a flat uint64 array. Any case, `0x`, commas and semicolons are accepted."""
    if (found := _as_written(text)) is not None:
        return found
    values = []
    for word in text.replace(",", " ").replace(";", " ").split():
        match = _WORD.fullmatch(word)
        if match is None:
            raise stdmm.InputError(f"{name} holds {word[:40]!r}: expected a hexadecimal word")
        values.append(int(match[1], 16))
    return np.array(values, np.uint64)


def _shaped(values: Array, shape: tuple[int, int], name: str) -> Array:
    if values.size != shape[0] * shape[1]:
        raise stdmm.InputError(
            f"{name} has {values.size} words, but {shape[0]} by {shape[1]} were expected"
        )
    return values.reshape(shape)


def codes_to_hex(codes: Array, format: Format) -> str:
    """A matrix of codes, one a word."""
    return to_words(codes, digits(format))


def codes_from_hex(text: str, format: Format, shape: tuple[int, int], name: str) -> Array:
    """The inverse of `codes_to_hex`, which refuses a wrong count or a code outside the format."""
    return from_codes(_shaped(from_words(text, name), shape, name), format, name).codes


def tensor_to_hex(tensor: Tensor) -> str:
    """The tensor's codes, or its bytes if it is packed."""
    if tensor.packed_axis is None:
        return codes_to_hex(tensor.codes, tensor.format)
    return to_words(stdmm.pack(tensor.typed(), axis=tensor.packed_axis), 2)


def tensor_from_hex(
    text: str, format: Format, shape: tuple[int, int], packed_axis: int | None, name: str
) -> Tensor:
    """The inverse of `tensor_to_hex`."""
    if packed_axis is None:
        return Tensor(codes_from_hex(text, format, shape, name), format)
    rows, columns = shape
    halved = (-(-rows // 2), columns) if packed_axis == 0 else (rows, -(-columns // 2))
    data = codes_from_hex(text, UINT8, halved, name)
    elements = stdmm.unpack(data, format.name, axis=packed_axis, length=shape[packed_axis])
    return Tensor(elements.view(code_dtype(format)), format, packed_axis)
