"""Reading arrays of codes, of any format and layout, as binary64 values."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array, Encoded, Factor, code_dtype
from stdmm.core.formats import BFLOAT16, INT32, Format
from stdmm.engines.cpu.compiler import helper, inlined
from stdmm.engines.cpu.lanes import LANES
from stdmm.engines.cpu.memory import (
    Pointer,
    advanced,
    from_bfloat16,
    read_binary32,
    read_binary64,
    read_int32,
    read_uint8,
    read_uint16,
    variable,
)
from stdmm.engines.cpu.widening import (
    bfloat16_columns,
    bfloat16_line,
    binary32_columns,
    binary32_line,
)

BATCH_AXES = 3
ABSENT, _TABLE_8, _TABLE_16, _BFLOAT16, _BINARY32, _INT32, _BINARY64 = range(7)
_KINDS = {1: _TABLE_8, 2: _TABLE_16, 4: _BINARY32, 8: _BINARY64}


class Source(NamedTuple):
    """Where the codes of a stack of matrices lie. Steps are in bytes. It does not own them."""

    kind: int = ABSENT
    table: int = 0
    address: int = 0
    outer_step: int = 0
    middle_step: int = 0
    inner_step: int = 0
    row_step: int = 0
    column_step: int = 0
    middle_count: int = 1
    inner_count: int = 1


NOTHING = Source()


class Operand(NamedTuple):
    """A factor, for kernels. `block` is 0 if it has no scales."""

    elements: Source
    scales: Source
    block: int


def address_of(array: Array) -> int:
    """The address of the first element. The caller keeps the array alive."""
    return int(array.ctypes.data)


def aligned_empty(count: int) -> Array:
    """Room for binary64 values, starting at a cache line."""
    room = np.empty(count + 8)
    start = -address_of(room) % 64 // 8
    return room[start : start + count]


_TABLES: dict[Format, Array] = {}


@cache
def _decoding(format: Format) -> tuple[int, int]:
    if format in (BFLOAT16, INT32):
        return _BFLOAT16 if format == BFLOAT16 else _INT32, 0
    dtype = code_dtype(format)
    if format.bits > 16:
        return _KINDS[dtype.itemsize], 0
    table = Encoded(np.arange(1 << format.bits, dtype=dtype), format).binary64()
    # If two threads race, both get the address of the table that stays.
    return _KINDS[dtype.itemsize], address_of(_TABLES.setdefault(format, table))


def broadcast_steps(shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """The steps along all batch axes, rows and columns: 0 where an axis is absent or broadcasts."""
    steps = [step if n > 1 else 0 for n, step in zip(shape, strides, strict=True)]
    return [0] * (BATCH_AXES + 2 - len(steps)) + steps


def source(codes: Array, format: Format, batch: tuple[int, ...] = ()) -> Source:
    """Matrices whose batch axes broadcast to `batch`, which has at most `BATCH_AXES` axes."""
    steps = broadcast_steps(codes.shape, codes.strides)
    return Source(*_decoding(format), address_of(codes), *steps, *(1, 1, *batch)[-2:])


def optional_source(array: Encoded | None, batch: tuple[int, ...]) -> Source:
    """The same for an array that may be missing."""
    return NOTHING if array is None else source(array.codes, array.format, batch)


def operand(factor: Factor, batch: tuple[int, ...]) -> Operand:
    """The same for a factor and its scales."""
    elements = source(factor.codes, factor.format, batch)
    if factor.scaled is None or factor.scale_codes is None:
        return Operand(elements, NOTHING, 0)
    scales = source(factor.scale_codes, factor.scaled.scale, batch)
    return Operand(elements, scales, factor.scaled.block)


@inlined
def locate(source: Source, matrix: int, row: int, column: int) -> int:
    """The address of one code."""
    address = source.address + row * source.row_step + column * source.column_step
    if matrix == 0:
        return address
    rest = matrix // source.inner_count
    outer = rest // source.middle_count
    address += (matrix - rest * source.inner_count) * source.inner_step
    address += (rest - outer * source.middle_count) * source.middle_step
    return address + outer * source.outer_step


@inlined
def _value(kind: int, table: int, address: int) -> float:
    if kind == _BFLOAT16:
        return from_bfloat16(read_uint16(address))
    if kind == _BINARY32:
        return read_binary32(address)
    if kind == _BINARY64:
        return read_binary64(address)
    if kind == _INT32:
        return read_int32(address)
    code = read_uint8(address) if kind == _TABLE_8 else read_uint16(address)
    return read_binary64(table + 8 * code)


@inlined
def value_at(source: Source, start: int, column: int) -> float:
    """The value so many columns after the address `start`."""
    return _value(source.kind, source.table, start + column * source.column_step)


@inlined
def scale_at(scales: Source, start: int, block: int) -> float:
    """The same for a scale, which acts as NaN if it is infinite."""
    scale = value_at(scales, start, block)
    return scale if abs(scale) < np.inf else np.nan


@inlined
def _copy(
    kind: int, table: int, address: int, step: int, count: int, out: Pointer, out_step: int
) -> None:
    for index in range(count):
        out[index * out_step] = _value(kind, table, address + index * step)


@inlined
def _is_consecutive(kind: int, step: int) -> bool:
    return (kind == _BFLOAT16 and step == 2) or (kind == _BINARY32 and step == 4)


@helper
def _decode_line(
    kind: int, table: int, address: int, step: int, count: int, out: Pointer, out_step: int
) -> None:
    """Decode evenly spaced codes."""
    done = count // LANES * LANES
    if done and out_step == 1 and _is_consecutive(kind, step):
        if kind == _BFLOAT16:
            bfloat16_line(address, done, out)
        else:
            binary32_line(address, done, out)
        address, count, out = address + done * step, count - done, advanced(out, done)
    # Each call with a constant becomes a loop without branches.
    if kind == _BFLOAT16:
        _copy(variable(_BFLOAT16), table, address, step, count, out, out_step)
    elif kind == _BINARY32:
        _copy(variable(_BINARY32), table, address, step, count, out, out_step)
    elif kind == _TABLE_8:
        _copy(variable(_TABLE_8), table, address, step, count, out, out_step)
    elif kind == _TABLE_16:
        _copy(variable(_TABLE_16), table, address, step, count, out, out_step)
    else:
        _copy(kind, table, address, step, count, out, out_step)


@inlined
def decode_run(source: Source, start: int, column: int, count: int, out: Pointer) -> None:
    """Decode part of the row at the address `start`."""
    step = source.column_step
    _decode_line(source.kind, source.table, start + column * step, step, count, out, variable(1))


@helper
def decode_block(
    source: Source,
    start: int,
    rows: int,
    columns: int,
    out: Pointer,
    out_row: int,
    out_column: int,
) -> None:
    """Decode a rectangle from the address `start`, in the order in which it lies in memory."""
    line_step, step = source.row_step, source.column_step
    if rows > 1 and (columns == 1 or abs(line_step) < abs(step)):
        rows, columns, line_step, step = columns, rows, step, line_step
        out_row, out_column = out_column, out_row
    transposed, done = 0, columns // 4 * 4
    if done and out_row == 1 and _is_consecutive(source.kind, step):
        transposed = rows // LANES * LANES
    for line in range(0, transposed, LANES):
        at, target = start + line * line_step, advanced(out, line)
        if source.kind == _BFLOAT16:
            bfloat16_columns(at, line_step, done, target, out_column)
        else:
            binary32_columns(at, line_step, done, target, out_column)
    for line in range(transposed if done == columns else 0, rows):
        first = done if line < transposed else 0
        at = start + line * line_step + first * step
        target = advanced(out, line * out_row + first * out_column)
        _decode_line(source.kind, source.table, at, step, columns - first, target, out_column)
