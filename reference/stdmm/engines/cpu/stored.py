"""Vector code that reads a matrix of bfloat16 or binary32 codes, in any layout."""

from typing import Any, NamedTuple

from llvmlite import ir

from stdmm.engines.cpu.lanes import (
    INT64,
    Lanes,
)
from stdmm.engines.cpu.routines import branch, lesser, loop, prefetch
from stdmm.engines.cpu.streams import PART, widened

WIDTH = 4 * PART.count
"""Values in a line."""


class Matrix(NamedTuple):
    """Where codes lie. Steps are in bytes."""

    builder: Any
    width: int
    address: Any
    row_step: Any
    column_step: Any

    def at(self, row: Any, column: Any) -> "Matrix":
        """The part that starts here."""
        add, times = self.builder.add, self.builder.mul
        offset = add(times(row, self.row_step), times(column, self.column_step))
        return self._replace(address=add(self.address, offset))

    def transposed(self) -> "Matrix":
        """With rows for columns."""
        return self._replace(row_step=self.column_step, column_step=self.row_step)

    def line(self, row: Any, column: Any, count: Any) -> Lanes:
        """`WIDTH` values along a row that has `count` of them, and zeros past its end."""
        builder, code, start = (
            self.builder,
            ir.IntType(8 * self.width),
            self.at(row, column).address,
        )
        codes, step = ir.VectorType(code, PART.count), self.column_step
        firsts, left = range(0, WIDTH, PART.count), builder.sub(count, column)

        def read(offset: Any, kind: Any) -> Any:
            pointer = builder.inttoptr(builder.add(start, offset), kind.as_pointer())
            return builder.load(pointer, align=1)

        def consecutive() -> Lanes:
            parts = [read(INT64(first * self.width), codes) for first in firsts]
            return Lanes(builder, [widened(builder, part) for part in parts])

        def one_by_one() -> Lanes:
            with builder.goto_entry_block():
                room = builder.alloca(code, WIDTH)
            slots = [
                builder.bitcast(builder.gep(room, [INT64(i)]), codes.as_pointer()) for i in firsts
            ]
            for slot in slots:
                builder.store(codes(None), slot, align=1)

            def copy(lane: Any) -> None:
                builder.store(read(builder.mul(lane, step), code), builder.gep(room, [lane]))

            loop(builder, lesser(builder, left, WIDTH), 1, copy)
            return Lanes(builder, [widened(builder, builder.load(slot, align=1)) for slot in slots])

        is_short = builder.icmp_signed("<", left, INT64(WIDTH))
        is_apart = builder.icmp_signed("!=", step, INT64(self.width))
        values: Lanes = branch(builder, builder.or_(is_short, is_apart), one_by_one, consecutive)
        return values

    def prefetch(self, ahead: int) -> None:
        """Ask early for the codes of a line, so many bytes on."""
        prefetch(self.builder, self.address, ahead, WIDTH * self.width)
