"""Vector loops that widen consecutive bfloat16 or binary32 codes to binary64."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from stdmm.engines.cpu.lanes import DOUBLE_PART, INT32, INT64, LANES, Lanes, transposed
from stdmm.engines.cpu.memory import DOUBLES, primitive
from stdmm.engines.cpu.routines import Buffer, loop

_SINGLES = ir.VectorType(ir.FloatType(), 4)


def _four(width: int, builder: Any, address: Any, k: Any) -> Any:
    """The values k to k + 3 after the address."""
    stored = _SINGLES if width == 4 else ir.VectorType(ir.IntType(16), 4)
    pointer = builder.inttoptr(address, stored.element.as_pointer())
    codes = builder.load(builder.bitcast(builder.gep(pointer, [k]), stored.as_pointer()), align=1)
    if width == 2:
        words = ir.VectorType(INT32, 4)
        codes = builder.bitcast(builder.shl(builder.zext(codes, words), words([16] * 4)), _SINGLES)
    return builder.fpext(codes, DOUBLE_PART)


def sixteen(width: int, builder: Any, address: Any, k: Any) -> Lanes:
    """The values k to k + 15 after the address, where each code has this many bytes."""
    starts = [builder.add(k, INT64(i)) for i in range(0, LANES, 4)]
    return Lanes(builder, [_four(width, builder, address, start) for start in starts])


def _line(width: int, builder: Any, address: Any, count: Any, out: Any) -> None:
    """Widen a positive multiple of sixteen codes."""

    def body(k: Any) -> None:
        Buffer(builder, out).at(k).store(sixteen(width, builder, address, k))

    loop(builder, count, LANES, body)


def _columns(
    width: int, builder: Any, address: Any, row_step: Any, count: Any, out: Any, stride: Any
) -> None:
    """Widen a positive multiple of four codes of each of sixteen rows, and transpose them."""
    starts = [builder.add(address, builder.mul(row_step, INT64(row))) for row in range(LANES)]

    def body(k: Any) -> None:
        for first in range(0, LANES, 4):
            rows = [_four(width, builder, start, k) for start in starts[first : first + 4]]
            for offset, column in enumerate(transposed(builder, rows)):
                slot = Buffer(builder, out).at(k, stride).at(offset, stride).at(first).pointer
                builder.store(column, builder.bitcast(slot, DOUBLE_PART.as_pointer()), align=8)

    loop(builder, count, 4, body)


_AS_LINE = primitive(types.void, types.int64, types.int64, DOUBLES)
_AS_COLUMNS = primitive(types.void, types.int64, types.int64, types.int64, DOUBLES, types.int64)
bfloat16_line, binary32_line = (_AS_LINE(partial(_line, width)) for width in (2, 4))
bfloat16_columns, binary32_columns = (_AS_COLUMNS(partial(_columns, width)) for width in (2, 4))
