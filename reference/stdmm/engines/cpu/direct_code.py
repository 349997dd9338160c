"""Vector code for an `exact` product in one pass: it widens, multiplies, certifies and stores.

A piece of work is a block of A's rows against `WIDTH` columns of B. The inputs have at most 24 bits
and lie between 2^-149 and 2^128, so each product is exact in binary64, and nothing overflows or is
subnormal. A sum that is not finite is therefore the one that clause 8 gives.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from llvmlite import ir

from stdmm.arrays.codes import code_dtype
from stdmm.core.formats import Format
from stdmm.engines.cpu.lanes import (
    INT64,
    Lanes,
    across,
    first_lane,
    is_finite,
    shuffled,
    transposed,
    where,
)
from stdmm.engines.cpu.launching import Call
from stdmm.engines.cpu.routines import (
    Buffer,
    branch,
    is_any_set,
    lesser,
    loop,
    pieces_of,
    span_of,
    spread,
)
from stdmm.engines.cpu.stored import WIDTH, Matrix
from stdmm.engines.cpu.streams import PART, Stream, certified
from stdmm.engines.formulas.vectors import Ends, U, sum_error

HEIGHT = 6 if PART.count == 8 else 3
"""A tile's sums fill three quarters of the vector registers."""
_LINES = 3 + max(HEIGHT, PART.count)
TILE_ROOM = _LINES * WIDTH

# Covers the roundings in the norms and in the bounds themselves.
_SLACK = 1.01
_PREFETCHED = 2048


class Sizes(NamedTuple):
    """What a routine is told of a product, apart from where its arrays lie."""

    rows: Any
    columns: Any
    length: Any
    block: Any
    """Rows of A that are widened at a time."""
    stride: Any
    """Binary64 values from one widened row to the next. The last one is its norm."""
    middle: Any
    inner: Any
    """The sizes of the second and third batch axes."""


def _total(x: Lanes) -> Any:
    return first_lane(across(Lanes.__add__, x))


def _ends(total: Lanes, radius: Lanes, is_exact: Lanes | None = None) -> Ends:
    """The last addition, and each end's own rounding, move a value by less than 3u of it."""
    reach = abs(total).call("fmuladd", 3 * U, radius)
    reach = where(
        is_finite(total) if is_exact is None else is_finite(total) & ~is_exact, reach, 0.0
    )
    return total - reach, total + reach


@dataclass(frozen=True)
class _Piece:
    """`a` starts at the block's first row, `b` at the first column, and the others at both."""

    call: Call
    sizes: Sizes
    format: Format
    a: Matrix
    b: Matrix
    bias: Matrix | None
    out: Matrix
    rows: Any
    columns: Any

    def _room(self, line: int) -> Buffer:
        """Three lines for B's norms and a row's ends, a tile of sums, and then A's rows and B."""
        return replace(self.call.room, lanes=WIDTH).at(line * WIDTH)

    def _row(self, row: Any) -> Buffer:
        return self._room(_LINES).at(row, self.sizes.stride)

    def _all(self, x: Any) -> Lanes:
        return spread(self.call.builder, x, PART, WIDTH)

    def widen_a(self) -> None:
        builder, length = self.call.builder, self.sizes.length

        def widen(row: Any) -> None:
            def step(k: Any, squares: Lanes) -> list[Lanes]:
                self._row(row).at(k).store(x := self.a.line(row, k, length))
                return [x.call("fmuladd", x, squares)]

            (squares,) = loop(builder, length, WIDTH, step, self._all(0.0))
            norm = first_lane(across(Lanes.__add__, squares).call("sqrt"))
            builder.store(norm, self._row(row).at(self.sizes.stride).at(-1).pointer)

        loop(builder, self.rows, 1, widen)

    def by_dots(self) -> None:
        """For few rows, where each code of B is read where it lies."""
        builder, length = self.call.builder, self.sizes.length

        def dot(column: Any, row: Any) -> None:
            def step(k: Any, total: Lanes, squares: Lanes) -> list[Lanes]:
                self.b.at(column, k).prefetch(_PREFETCHED)
                x, y = self._row(row).at(k).load(), self.b.line(column, k, length)
                return [y.call("fmuladd", x, total), y.call("fmuladd", y, squares)]

            total, squares = loop(builder, length, WIDTH, step, *[self._all(0.0)] * 2)
            builder.store(_total(total), self._room(3).at(row, WIDTH).at(column).pointer)
            builder.store(_total(squares), self._room(0).at(column).pointer)

        for line in range(HEIGHT + 3):
            self._room(line).store(self._all(0.0))
        loop(builder, self.columns, 1, lambda j: loop(builder, self.rows, 1, lambda i: dot(j, i)))
        # A product meets the additions of its own lane, and at most six more.
        self._scale_norms(
            self._room(0).load(), builder.add(builder.udiv(length, INT64(WIDTH)), INT64(7))
        )
        loop(builder, self.rows, 1, lambda row: self._finish(row, self._room(3).at(row, WIDTH)))

    def _pack(self, panel: Buffer) -> Lanes:
        """Write B's columns side by side, and return the sum of each one's squares."""
        builder, length, zero = self.call.builder, self.sizes.length, self._all(0.0)

        def along_columns() -> None:
            def step(k: Any) -> None:
                self.b.at(INT64(0), builder.add(k, INT64(16))).prefetch(0)
                panel.at(k, WIDTH).store(self.b.transposed().line(k, INT64(0), self.columns))

            loop(builder, length, 1, step)

        def along_k() -> None:
            def turn(first: Any, k: Any) -> None:
                last = builder.sub(self.columns, INT64(1))
                for i in range(PART.count):
                    column = lesser(builder, builder.add(first, INT64(i)), last)
                    self.b.at(column, k).prefetch(_PREFETCHED // 8)
                    self._room(1).at(i * WIDTH).store(self.b.line(column, k, length))
                lines = [self._room(1).at(i * WIDTH).load().parts for i in range(PART.count)]
                turned = [
                    x
                    for square in zip(*lines, strict=True)
                    for x in transposed(builder, list(square))
                ]
                target = replace(panel.at(k, WIDTH).at(first), lanes=PART.count)
                for offset, part in enumerate(turned):
                    target.store(Lanes(builder, [part]), offset * WIDTH)

            loop(
                builder,
                WIDTH,
                PART.count,
                lambda j: loop(builder, length, WIDTH, lambda k: turn(j, k)),
            )

        is_across = builder.icmp_signed("!=", self.b.column_step, INT64(self.b.width))
        branch(builder, is_across, along_columns, along_k)

        def square(k: Any, total: Lanes) -> list[Lanes]:
            return [(y := panel.at(k, WIDTH).load()).call("fmuladd", y, total)]

        return loop(builder, length, 1, square, zero)[0]

    def by_tiles(self) -> None:
        """For many rows, which share a widened copy of B's columns."""
        builder, length, panel = self.call.builder, self.sizes.length, self._row(self.sizes.block)
        self._scale_norms(self._pack(panel), length)

        def tile(first: Any) -> None:
            last = builder.sub(self.rows, INT64(1))
            rows = [
                self._row(lesser(builder, builder.add(first, INT64(i)), last))
                for i in range(HEIGHT)
            ]

            def step(k: Any, *sums: Lanes) -> list[Lanes]:
                y = panel.at(k, WIDTH).load()
                return [
                    row.at(k).spread().call("fmuladd", y, x)
                    for row, x in zip(rows, sums, strict=True)
                ]

            for i, total in enumerate(loop(builder, length, 1, step, *[self._all(0.0)] * HEIGHT)):
                self._room(3 + i).store(total)
            height = lesser(builder, HEIGHT, builder.sub(self.rows, first))
            loop(
                builder,
                height,
                1,
                lambda i: self._finish(builder.add(first, i), self._room(3).at(i, WIDTH)),
            )

        loop(builder, self.rows, HEIGHT, tile)

    def _scale_norms(self, squares: Lanes, roundings: Any) -> None:
        """Times a row's norm, each is then a bound on its sum's error."""
        count = self._all(self.call.builder.sitofp(roundings, PART.element))
        self._room(0).store(squares.call("sqrt") * count * (U * _SLACK))

    def _write(self, row: Any, ends: Ends) -> Any:
        builder = self.call.builder
        codes, flags = certified(ends, self.format, signed_zero=False)
        address = self.out.at(row, INT64(0)).address
        Stream(builder, address, self.columns, self.out.width, WIDTH).store(INT64(0), codes)
        within = builder.sub(builder.shl(INT64(1), self.columns), INT64(1))
        return builder.and_(builder.zext(flags, INT64), within)

    def _finish(self, row: Any, sums: Buffer) -> None:
        builder, low, high = self.call.builder, self._room(1), self._room(2)
        bias = None if self.bias is None else self.bias.line(row, INT64(0), self.columns)
        norm = self._row(row).at(self.sizes.stride).spread(-1)
        ends = _ends(
            sums.load() if bias is None else sums.load() + bias, norm * self._room(0).load()
        )
        flags = self._write(row, ends)
        with builder.if_then(is_any_set(builder, flags), likely=False):
            for room, values in zip(
                (low, high, sums), (*ends, bias or self._all(0.0)), strict=True
            ):
                room.store(values)

            def refine(column: Any) -> None:
                with builder.if_then(builder.trunc(builder.lshr(flags, column), ir.IntType(1))):
                    closer = self._compensated(row, column, sums.at(column).spread())
                    for room, end in zip((low, high), closer, strict=True):
                        builder.store(first_lane(end), room.at(column).pointer)

            # Where open results are this common, exact slices are the quicker way.
            with builder.if_then(builder.icmp_signed("<", builder.ctpop(flags), INT64(WIDTH // 4))):
                loop(builder, self.columns, 1, refine)
            self.call.mark_if(self._write(row, (low.load(), high.load())))

    def _compensated(self, row: Any, column: Any, bias: Lanes) -> Ends:
        """One result's ends, with the error of every addition carried along."""
        builder, length = self.call.builder, self.sizes.length

        def plus(term: Lanes, total: Lanes, errors: Lanes, sizes: Lanes) -> list[Lanes]:
            error = sum_error(total, term, moved := total + term)
            return [moved, errors + error, sizes + abs(error)]

        def step(k: Any, *state: Lanes) -> list[Lanes]:
            for part in (self._row(row).at(k).load() * self.b.line(column, k, length)).parts:
                state = tuple(plus(Lanes(builder, [part]), *state))
            return list(state)

        state = loop(builder, length, WIDTH, step, *[spread(builder, 0.0, PART, PART.count)] * 3)
        for apart in (1, 2, 4)[: PART.count.bit_length() - 1]:
            order = [i ^ apart for i in range(PART.count)]
            others = [x.each(lambda y, order=order: shuffled(builder, y, y, order)) for x in state]
            state = plus(others[0], state[0], state[1] + others[1], state[2] + others[2])
        total, errors, sizes = plus(Lanes(builder, bias.parts[:1]), *state)
        count = spread(builder, builder.sitofp(self.sizes.stride, PART.element), PART, PART.count)
        return _ends(total + errors, sizes * count * (U * _SLACK), sizes.equals(0.0))


def emit(
    widths: tuple[int, ...], format: Format, has_few_rows: bool, call: Call, *given: Any
) -> None:
    """`given` has the addresses of the result, A, B and any bias; `Sizes`; and 5 steps each."""
    builder, widths = call.builder, (code_dtype(format).itemsize, *widths)
    count = len(widths) + len(Sizes._fields)
    sizes, steps = Sizes(*given[len(widths) : count]), given[count:]
    with builder.goto_entry_block():
        widened_block = builder.alloca(INT64)
    builder.store(INT64(-1), widened_block)

    def divided(number: Any, by: Any) -> tuple[Any, Any]:
        return builder.udiv(number, by), builder.urem(number, by)

    def work(number: Any) -> None:
        block, group = divided(number, pieces_of(builder, sizes.columns, WIDTH))
        matrix, own_block = divided(block, pieces_of(builder, sizes.rows, sizes.block))
        rest, inner = divided(matrix, sizes.inner)
        batch = (*divided(rest, sizes.middle), inner)
        row, rows = span_of(builder, own_block, sizes.block, sizes.rows)
        column, columns = span_of(builder, group, WIDTH, sizes.columns)
        starts = (row, column), (row, INT64(0)), (column, INT64(0)), (row, column)
        matrices: list[Any] = [None] * 4
        for index, width in enumerate(widths):
            address, own = given[index], steps[5 * index : 5 * index + 5]
            for place, step in zip(batch, own, strict=False):
                address = builder.add(address, builder.mul(place, step))
            matrices[index] = Matrix(builder, width, address, *own[3:]).at(*starts[index])
        out, a, b, bias = matrices
        piece = _Piece(call, sizes, format, a, b, bias, out, rows, columns)
        with builder.if_then(builder.icmp_signed("!=", builder.load(widened_block), block)):
            piece.widen_a()
            builder.store(block, widened_block)
        piece.by_dots() if has_few_rows else piece.by_tiles()

    def unless_given_up(number: Any) -> None:
        with builder.if_then(call.is_unmarked()):
            work(number)

    call.each_piece(unless_given_up)
