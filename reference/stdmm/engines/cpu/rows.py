"""Rows of binary64 values: their sizes, and their exact dot products."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core.cgutils import pack_array

from stdmm.engines.cpu.compiler import helper, kernel
from stdmm.engines.cpu.lanes import (
    LANES,
    Lanes,
    across,
    first_lane,
    is_finite,
    last_place,
    maximum,
    minimum,
    where,
)
from stdmm.engines.cpu.long_sum import add_product, add_value
from stdmm.engines.cpu.memory import (
    DOUBLES,
    Pointer,
    advanced,
    bits_of,
    doubles_at,
    from_bits,
    primitive,
    variable,
)
from stdmm.engines.cpu.routines import Buffer, loop, spread
from stdmm.engines.cpu.sources import Operand, decode_block, locate, scale_at

BATCH = 1024
"""How many products `add_dot` takes at a time, and so the size of its scratch space."""

# Between these, products and their sums neither overflow nor underflow.
_SMALL, _LARGE = 2.0**-400, 2.0**400


class Rows(NamedTuple):
    """Decoded rows, padded with zeros to `width`, a multiple of sixteen.

    Two values follow each: its 2-norm, and that norm in units of its last place. Both are
    infinite if the row holds an infinity, a NaN, or a magnitude out of the safe range.
    """

    address: int = 0
    width: int = 0
    stride: int = 0
    matrix_stride: int = 0


def reduced(builder: Any, count: Any, body: Callable[..., Any], *folds: tuple[Any, float]) -> Any:
    """Loop over groups of sixteen with one state for each fold, and then fold each one's lanes."""
    starts = [spread(builder, start) for _, start in folds]
    results = loop(builder, count, LANES, body, *starts)
    scalars = [first_lane(across(fold, x)) for (fold, _), x in zip(folds, results, strict=True)]
    return scalars[0] if len(scalars) == 1 else pack_array(builder, scalars)


_PAIR = types.UniTuple(types.float64, 2)
_SUM, _LARGEST = (Lanes.__add__, 0.0), (maximum, 0.0)


@primitive(_PAIR, DOUBLES, types.int64)
def _squares_and_last_place(builder: Any, row: Any, count: Any) -> Any:
    def body(k: Any, squares: Lanes, last: Lanes) -> list[Lanes]:
        x = Buffer(builder, row).at(k).load()
        return [x.call("fma", x, squares), minimum(last_place(x), last)]

    return reduced(builder, count, body, _SUM, (minimum, _LARGE))


def _products(compute: Callable[[Lanes, Lanes], Lanes]) -> Any:
    """A primitive that writes a value for each pair, and returns the largest magnitude."""

    def emit(builder: Any, a: Any, b: Any, out: Any, count: Any) -> Any:
        def body(k: Any, top: Lanes) -> list[Lanes]:
            x = compute(*(Buffer(builder, row).at(k).load() for row in (a, b)))
            Buffer(builder, out).at(k).store(x)
            return [maximum(abs(x), top)]

        return reduced(builder, count, body, _LARGEST)

    return primitive(types.float64, DOUBLES, DOUBLES, DOUBLES, types.int64)(emit)


_rounded_products = _products(Lanes.__mul__)
_product_errors = _products(lambda x, y: x.call("fma", y, -(x * y)))


@primitive(_PAIR, DOUBLES, types.int64, types.float64)
def _extract(builder: Any, terms: Any, count: Any, anchor: Any) -> Any:
    """Move what lies above the anchor's last place into a sum. Also give the largest remainder."""
    start = spread(builder, anchor)

    def body(k: Any, total: Lanes, top: Lanes) -> list[Lanes]:
        slot = Buffer(builder, terms).at(k)
        x = slot.load()
        moved = total + x
        rest = x - (moved - total)
        slot.store(rest)
        return [moved, maximum(abs(rest), top)]

    total, top = loop(builder, count, LANES, body, start, start.like(0.0))
    scalars = across(Lanes.__add__, total - start), across(maximum, top)
    return pack_array(builder, [first_lane(x) for x in scalars])


@primitive(types.float64, DOUBLES, DOUBLES, types.int64)
def _special_products(builder: Any, a: Any, b: Any, count: Any) -> Any:
    def body(k: Any, total: Lanes) -> list[Lanes]:
        x, y = (Buffer(builder, row).at(k).load() for row in (a, b))
        return [total + where(is_finite(x) & is_finite(y), 0.0, x * y)]

    return reduced(builder, count, body, _SUM)


@helper
def _add_all(total: Pointer, terms: Pointer, count: int, top: float) -> None:
    while top != 0:
        # A lane's 64 terms cannot move the anchor out of its binade, and all lanes' sum is exact.
        anchor = from_bits(bits_of(top) >> 52 << 52) * (1.5 * BATCH)
        part, top = _extract(terms, count, anchor)
        add_value(total, part)


@helper
def add_dot(
    total: Pointer, a: Pointer, b: Pointer, width: int, wide: int, scratch: Pointer
) -> float:
    """Add the exact dot product of two rows. If it is not finite, return it, and otherwise 0.

    `wide` says that a product may have more than 53 bits.
    """
    if not a[width] + b[width] < np.inf:
        special = _special_products(a, b, width)
        if special == 0:
            for k in range(width):
                add_product(total, a[k], b[k])
        return special
    for start in range(0, width, BATCH):
        left, right, count = advanced(a, start), advanced(b, start), min(width - start, BATCH)
        _add_all(total, scratch, count, _rounded_products(left, right, scratch, count))
        if wide:
            _add_all(total, scratch, count, _product_errors(left, right, scratch, count))
    return 0.0


@helper
def _complete(side: Operand, scales: int, length: int, row: Pointer, width: int) -> None:
    """Scale, pad and measure a decoded row."""
    if side.block:
        for block in range((length + side.block - 1) // side.block):
            scale, part = scale_at(side.scales, scales, block), advanced(row, block * side.block)
            for k in range(min(side.block, length - block * side.block)):
                part[k] *= scale
    for k in range(length, width):
        row[k] = 0.0
    squares, last = _squares_and_last_place(row, width)
    if squares <= _LARGE * _LARGE and last >= _SMALL:
        row[width] = np.sqrt(squares)
        row[width + 1] = row[width] / from_bits(bits_of(last) >> 52 << 52)
    else:
        row[width] = row[width + 1] = np.inf


@kernel
def decode_rows(
    side: Operand, matrix: int, matrices: int, first: int, count: int, length: int, rows: Rows
) -> None:
    """Write `count` rows, from `first` on, of each of these matrices."""
    zero, elements = variable(0), side.elements
    # Rows that lie across memory are read many at a time, so that each cache line is read once.
    together = 1 if abs(elements.column_step) <= abs(elements.row_step) else 64
    for index in range(matrices):
        for start in range(0, count, together):
            out = doubles_at(rows.address + 8 * (index * rows.matrix_stride + start * rows.stride))
            at, height = (
                locate(elements, matrix + index, first + start, zero),
                min(count - start, together),
            )
            decode_block(elements, at, height, length, out, rows.stride, zero + 1)
            for row in range(height):
                scales = locate(side.scales, matrix + index, first + start + row, zero)
                _complete(side, scales, length, advanced(out, row * rows.stride), rows.width)
