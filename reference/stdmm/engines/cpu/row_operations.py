"""Row operations: a certified formula, and a closer look at what it leaves open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from math import inf
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, Encoded, code_dtype, to_float
from stdmm.core.formats import Format
from stdmm.core.rows import NORMS, REDUCTIONS
from stdmm.engines import open_rows
from stdmm.engines.cpu.lanes import (
    INT64,
    LANES,
    Lanes,
    across,
    encoding,
    maximum,
    prefix_sums,
    where,
)
from stdmm.engines.cpu.launching import Call, Routine, flagging, open_places, readable
from stdmm.engines.cpu.routines import (
    Buffer,
    branch,
    local_buffer,
    loop,
    pieces_of,
    prefetch,
    span_of,
)
from stdmm.engines.cpu.sources import address_of
from stdmm.engines.cpu.streams import (
    GROUP,
    PART,
    LaneVectors,
    Stream,
    certified,
    write_flags,
)
from stdmm.engines.formulas.rows import FORMULAS
from stdmm.engines.formulas.vectors import Ends
from stdmm.engines.problem import Rows

Term = Callable[[Lanes], Lanes]
# With more, the sums of a row would not stay in registers.
_GROUP = min(GROUP, 32)
_NANOSECONDS = 1.5
_PIECE = 1 << 14


@dataclass(frozen=True)
class _Row:
    """The formulas' `Row`, in buffers that have room for a last, whole group."""

    on: LaneVectors
    count: Any
    length: Lanes
    values: Buffer
    spare: Buffer
    weight: Buffer | None
    bias: Buffer | None
    write: Callable[[Any, Ends], None]
    carries: list[Buffer]

    def _fold(self, term: Term, neutral: float, step: Callable[..., Any], size: int) -> Any:
        on, builder = self.on, self.on.builder

        def body(index: Any, *state: Lanes) -> Any:
            terms, left = term(self.values.at(index).load()), builder.sub(self.count, index)

            def masked() -> Lanes:
                starts = range(0, _GROUP, PART.count)
                places = [PART([float(at + i) for i in range(PART.count)]) for at in starts]
                inside = Lanes(builder, places) < on.lanes(builder.sitofp(left, PART.element))
                return where(inside, terms, neutral)

            is_short = builder.icmp_signed("<", left, INT64(_GROUP))
            return step(branch(builder, is_short, masked, lambda: terms), *state)

        return loop(builder, self.count, _GROUP, body, *[on.lanes(neutral)] * size)

    def map(self, term: Term) -> "_Row":
        def body(index: Any) -> None:
            self.spare.at(index).store(term(self.values.at(index).load()))

        loop(self.on.builder, self.count, _GROUP, body)
        return replace(self, values=self.spare)

    def largest(self, term: Term) -> Lanes:
        return across(maximum, self._fold(term, -inf, lambda x, top: [maximum(x, top)], 1)[0])

    def sums(self, term: Term, parts: Callable[[Lanes], Sequence[Lanes]]) -> Sequence[Lanes]:
        def step(x: Lanes, *totals: Lanes) -> list[Lanes]:
            return [total + part for total, part in zip(totals, parts(x), strict=True)]

        totals = self._fold(term, 0.0, step, len(parts(self.length)))
        return [across(Lanes.__add__, total) for total in totals]

    def running(self, term: Lanes) -> Lanes:
        carry = self.carries.pop()
        sums = prefix_sums(term) + carry.at(_GROUP - 1).spread()
        carry.store(sums)
        return sums

    def result(self, ends: Ends) -> None:
        self.write(INT64(0), ends)

    def results(self, ends: Callable[[Lanes, Lanes, Lanes], Ends]) -> None:
        def body(index: Any) -> None:
            given = (self.values, 0.0), (self.weight, 1.0), (self.bias, 0.0)
            inputs = [self.on.lanes(v) if x is None else x.at(index).load() for x, v in given]
            self.write(index, ends(*inputs))

        loop(self.on.builder, self.count, _GROUP, body)


@cache
def _routine(name: str, width: int, out: Format) -> Routine:
    def emit(call: Call, rows: Any, height: Any, count: Any, *rest: Any) -> None:
        flags, codes, x, weight, weight_step, bias, bias_step, eps = rest
        builder, room = call.builder, replace(call.room, lanes=_GROUP)
        on, out_width = LaneVectors(builder, _GROUP), code_dtype(out).itemsize
        results = INT64(1) if name in REDUCTIONS else count
        groups, whole = (pieces_of(builder, n, _GROUP) for n in (results, count))

        def buffer(address: Any) -> Buffer:
            return replace(room, pointer=builder.inttoptr(address, room.pointer.type))

        def one_row(number: Any) -> None:
            def start(address: Any, items: Any, size: int) -> Any:
                return builder.add(address, builder.mul(number, builder.mul(items, INT64(size))))

            def write(index: Any, ends: Ends) -> None:
                # The next row arrives while this one's results are worked out.
                following = builder.mul(builder.add(count, index), INT64(width))
                prefetch(builder, builder.add(source.address, following), 0, _GROUP * width)
                rounded, differing = certified(ends, out, signed_zero=False)
                write_flags(builder, start(flags, groups, _GROUP // 8), index, differing)
                call.mark_if(differing)
                target = start(codes, results, out_width)
                Stream(builder, target, results, out_width, _GROUP).store(index, rounded)

            source = Stream(builder, start(x, count, width), count, width, _GROUP)
            loop(builder, count, _GROUP, lambda at: room.at(at).store(source.load(at)))
            carries = [
                replace(local_buffer(builder, _GROUP // LANES), part=PART, lanes=_GROUP)
                for _ in range(3)
            ]
            for carry in carries if name == "cumsum" else ():
                carry.store(on.lanes(0.0))
            row = _Row(
                on,
                count,
                on.lanes(builder.sitofp(count, PART.element)),
                room,
                room.at(whole, _GROUP),
                buffer(start(weight, weight_step, 8)) if name in NORMS else None,
                buffer(start(bias, bias_step, 8)) if name == "layer_norm" else None,
                write,
                carries,
            )
            FORMULAS[name](on, row, on.lanes(builder.bitcast(eps, PART.element)))

        def piece(number: Any) -> None:
            first, size = span_of(builder, number, height, rows)
            loop(builder, size, 1, lambda row: one_row(builder.add(first, row)))

        call.each_piece(piece)

    return Routine(emit, 11)


def _widened(given: Encoded | None, default: float, length: int) -> tuple[Array, int]:
    """A weight or a bias in binary64, with room after it, and the step from row to row."""
    if given is None:
        return np.full(length + _GROUP, default), 0
    codes = given.codes if given.codes.strides[0] else given.codes[:1]
    values = np.zeros(codes.size + _GROUP)
    with np.errstate(invalid="ignore"):  # A signalling NaN would give a warning.
        values[: codes.size] = Encoded(codes, given.format).typed().ravel()
    return values, length if len(codes) > 1 else 0


def plan(
    name: str, width: int, out: Format, count: int, length: int
) -> Callable[..., Array | None]:
    """It takes the address of the codes and the rows', and returns flags if a result is open.

    A norm also takes its weight's address and step, its bias's, and the encoding of eps.
    """
    groups, height = -(-length // _GROUP), -(-_PIECE // length)
    work = -(-count // height), count * length * _NANOSECONDS, 2 * groups * _GROUP
    call = partial(_routine(name, width, out), *work, count, height, length)
    return flagging((count, 1 if name in REDUCTIONS else groups), _GROUP, call)


def attempt(request: Rows) -> tuple[Array, tuple[Array, Array]]:
    """The codes, and the rows and columns where binary64 could not settle them."""
    x, codes = readable(request.x), np.empty(request.shape, code_dtype(request.out))
    given = (request.weight, 1.0), (request.bias, 0.0)
    others = [_widened(*one, x.shape[1]) for one in given if request.name in NORMS]
    norm = [n for array, step in others for n in (address_of(array), step)]
    if others:
        norm.append(encoding(abs(to_float(request.eps))))
    run = plan(request.name, x.itemsize, request.out, *x.shape)
    flags = run(address_of(codes), address_of(x), *norm)
    return codes, open_places(flags, codes.shape[1])


def rows(request: Rows) -> Array:
    """The codes of a row operation whose rows are not empty."""
    codes, places = attempt(request)
    codes[places] = open_rows.settle(request, *places)
    return codes
