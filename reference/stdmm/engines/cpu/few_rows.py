"""The binary64 sums of a product with very few rows, reading b as it is stored.

In generation each weight is used once, so widening it into memory for the BLAS would be most of the
work.
"""

from functools import partial
from typing import Any

import numpy as np
from numba import types

from stdmm.arrays.codes import Array, Factor
from stdmm.core.formats import BFLOAT16, BINARY32, TF32
from stdmm.engines.cpu.compiler import kernel
from stdmm.engines.cpu.epilogue import row_of
from stdmm.engines.cpu.lanes import LANES, Lanes, minimum
from stdmm.engines.cpu.memory import DOUBLES, bits_of, doubles_at, from_bits, primitive, variable
from stdmm.engines.cpu.routines import Buffer
from stdmm.engines.cpu.rows import Rows, reduced
from stdmm.engines.cpu.sources import Source, address_of, locate
from stdmm.engines.cpu.threads import run_all, shared_spans
from stdmm.engines.cpu.widening import sixteen

MOST_ROWS = 4
_NANOSECONDS = 0.5


def _dot(width: int, builder: Any, a: Any, address: Any, count: Any) -> Any:
    """The dot product, the stored row's sum of squares, and just under its least magnitude."""

    def body(k: Any, total: Lanes, squares: Lanes, least: Lanes) -> list[Lanes]:
        x = sixteen(width, builder, address, k)
        # One is taken from the encoding, which makes a zero into a NaN, and that is passed over.
        below = abs(x).on_encodings(builder.sub, 1)
        total = x.call("fmuladd", Buffer(builder, a).at(k).load(), total)
        return [total, x.call("fmuladd", x, squares), minimum(below, least)]

    return reduced(builder, count, body, *[(Lanes.__add__, 0.0)] * 2, (minimum, 2.0**200))


_AS_DOT = primitive(types.UniTuple(types.float64, 3), DOUBLES, types.int64, types.int64)
_bfloat16_dot, _binary32_dot = (_AS_DOT(partial(_dot, width)) for width in (2, 4))


@kernel
def _sums(
    a: Rows,
    b: Source,
    shape: tuple[int, int, int],
    span: tuple[int, int],
    units: float,
    sums: int,
    sizes: int,
) -> None:
    matrices, rows, columns = shape
    for matrix in range(matrices):
        for column in range(span[0], span[0] + span[1]):
            stored, squares, least = locate(b, matrix, column, variable(0)), 0.0, 0.0
            for row in range(rows):
                if b.column_step == 2:
                    total, squares, least = _bfloat16_dot(row_of(a, matrix, row), stored, a.width)
                else:
                    total, squares, least = _binary32_dot(row_of(a, matrix, row), stored, a.width)
                doubles_at(sums)[(matrix * rows + row) * columns + column] = total
            own = doubles_at(sizes + 16 * (matrix * columns + column))
            norm = np.sqrt(squares) if squares < np.inf else np.inf
            # The bound allows each product K roundings. Here it meets its lane's, and five more.
            own[0] = norm * (a.width // LANES + 5) / a.width
            own[1] = norm * units / from_bits(bits_of(least) >> 52 << 52)


def applies(b: Factor, rows: int) -> bool:
    """Whether b's rows are whole groups of consecutive bfloat16 or binary32 codes."""
    if rows > MOST_ROWS or b.scaled is not None or b.format not in (BFLOAT16, BINARY32, TF32):
        return False
    length = b.codes.shape[-1]
    return length > 0 and length % LANES == 0 and b.codes.strides[-1] == b.codes.itemsize


def multiply(
    a: Rows, b: Source, shape: tuple[int, int, int], precision: int
) -> tuple[Array, Array]:
    """The sums, of this shape, and the two values that `Rows` has after each of b's rows."""
    sums, sizes = np.empty(shape), np.empty((shape[0], shape[2], 2))
    # Every value of a row is a multiple of the last place of its least one.
    given = 2.0 ** (precision - 1), address_of(sums), address_of(sizes)
    pieces = shared_spans(shape[2], shape[0] * shape[1] * a.width * _NANOSECONDS)
    run_all(lambda span: _sums(a, b, shape, span, *given), pieces)
    return sums, sizes
