"""Powers of two as sixteen 16-bit integers, so that one instruction adds or compares them all.

An operand's power is stored so that the sum of two is the top of their product's encoding.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from stdmm.engines.cpu.lanes import (
    DOUBLE_PART,
    INT32,
    INT64,
    LANES,
    Lanes,
    minimum,
    shuffled,
    where,
)
from stdmm.engines.cpu.routines import Buffer, spread

_SHORTS, _PAIRS = ir.VectorType(ir.IntType(16), LANES), ir.VectorType(INT32, LANES // 2)
_WORDS = ir.VectorType(INT64, DOUBLE_PART.count)
# Any sum with this is negative, and none wraps.
_NONE = 0xC000 << 48


def _slot(buffer: Buffer, kind: Any) -> Any:
    return buffer.builder.bitcast(buffer.pointer, kind.as_pointer())


def store_powers(buffer: Buffer, powers: Lanes, is_row: bool) -> None:
    """Store powers from 2^-400 to 2^400, or 0 for none. Larger ones are cut down."""
    builder = buffer.builder
    stored = minimum(powers, 2.0**400) * (2.0**-511 if is_row else 2.0**-512)
    stored = where(powers.equals(0.0), _NONE, stored)
    if is_row:
        # Twice in a 32-bit word, which a processor can repeat as it loads it.
        twice = stored.on_encodings(builder.lshr, 48) | stored.on_encodings(builder.lshr, 32)
        buffer.store(twice.on_encodings(lambda x: builder.or_(x, builder.shl(x, _WORDS([32] * 4)))))
        return
    quarters = [builder.bitcast(part, _SHORTS) for part in stored.parts]
    tops = [shuffled(builder, quarters[i], quarters[i + 1], range(3, 2 * LANES, 4)) for i in (0, 2)]
    builder.store(
        shuffled(builder, tops[0], tops[1], range(LANES)), _slot(buffer, _SHORTS), align=4
    )


def _sum(a: Buffer, b: Buffer) -> Any:
    builder = a.builder
    twice = spread(builder, builder.load(_slot(a, INT32)), _PAIRS).parts[0]
    return builder.add(builder.bitcast(twice, _SHORTS), builder.load(_slot(b, _SHORTS), align=4))


def largest_product(pairs: Sequence[tuple[Buffer, Buffer]]) -> Lanes:
    """The largest product of a row's stored power and the columns', or 0 if there is none."""
    builder = pairs[0][0].builder
    tops = [_SHORTS(None)] * pairs[0][0].rows
    for a, b in pairs:
        for row, top in enumerate(tops):
            product = _sum(a.at(row), b)
            tops[row] = builder.select(builder.icmp_signed(">", product, top), product, top)
    quarters = [shuffled(builder, x, x, range(i, i + 4)) for x in tops for i in range(0, LANES, 4)]
    words = [builder.shl(builder.zext(x, _WORDS), _WORDS([48] * 4)) for x in quarters]
    return Lanes(builder, [builder.bitcast(x, DOUBLE_PART) for x in words])
