"""`stdmm.pack` and `stdmm.unpack`: two 4-bit elements in a byte, the first in the low nibble."""

from typing import Any

import numpy as np

from stdmm.arrays import arguments
from stdmm.arrays.codes import Array, Encoded
from stdmm.arrays.reading import as_array, read, resolve_format
from stdmm.core.errors import InputError
from stdmm.core.formats import Format
from stdmm.core.scaling import ScaledFormat


def _require_four_bits(format: Format) -> None:
    if format.bits != 4:
        raise InputError(
            f"{format.name} has {format.bits} bits: only e2m1, int4 and uint4 are packed"
        )


def pack(x: Any, *, axis: int = -1) -> Array:
    """Pack an e2m1, int4 or uint4 array into uint8, along `axis`. A spare high nibble is zero."""
    source = read(x, "x")
    _require_four_bits(source.format)
    axis = arguments.axis_index(axis, source.codes.ndim, "x")
    codes = np.moveaxis(source.codes, axis, -1)
    packed = codes[..., 0::2].copy()
    packed[..., : codes.shape[-1] // 2] |= codes[..., 1::2] << 4
    # safetensors writes an array's memory as it lies, and would scramble any other order.
    return np.ascontiguousarray(np.moveaxis(packed, -1, axis))


def unpack_halves(packed: Array, scaled: ScaledFormat, axis: int) -> Array:
    """As `unpack`, where a block's low nibbles are its first half, and its high ones the rest."""
    elements = np.moveaxis(unpack(packed, scaled.element.name, axis=axis), axis, -1)
    *rows, length = elements.shape
    if length % scaled.block:
        raise InputError(
            f"axis {axis} has {length // 2} bytes, which are not whole blocks of "
            f"{scaled.block // 2}: leave out the scales' bytes"
        )
    pairs = elements.reshape(*rows, length // scaled.block, scaled.block // 2, 2)
    return np.moveaxis(pairs.mT.reshape(elements.shape), -1, axis)


def unpack(packed: Any, format: Any, *, axis: int = -1, length: int | None = None) -> Array:
    """The 4-bit elements held by the bytes `packed`, along `axis`.

    `length` is their number on that axis. Give it where it is odd: the spare nibble is not read.
    """
    element = resolve_format(format, "format")
    _require_four_bits(element)
    data = as_array(packed, "packed")
    if data.dtype not in (np.uint8, np.int8):
        raise InputError(f"packed has the dtype {data.dtype}: give the bytes as uint8")
    axis = arguments.axis_index(axis, data.ndim, "packed")
    data = np.moveaxis(data.view(np.uint8), axis, -1)
    room = 2 * data.shape[-1]
    length = room if length is None else arguments.integer(length, "length")
    if length not in (room, max(room - 1, 0)):
        raise InputError(
            f"length is {length}, but axis {axis} has {room // 2} bytes: "
            f"they hold {room} elements, or one fewer"
        )
    codes = np.stack([data & 0xF, data >> 4], axis=-1).reshape(*data.shape[:-1], room)
    return Encoded(np.moveaxis(codes[..., :length], -1, axis).copy(), element).typed()
