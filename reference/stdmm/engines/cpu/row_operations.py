"""Row operations: a certified formula, and a closer look at what it leaves open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import inf
from typing import Any

import numpy as np
from numba.core import cgutils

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
from stdmm.engines.cpu.launching import compiled, open_places, readable
from stdmm.engines.cpu.routines import Buffer, branch, local_buffer, loop
from stdmm.engines.cpu.sources import address_of, aligned_empty
from stdmm.engines.cpu.streams import (
    FLAGS,
    GROUP,
    PART,
    LaneVectors,
    Stream,
    certified,
    write_flags,
)
from stdmm.engines.cpu.threads import run_all, shared_spans
from stdmm.engines.formulas.rows import FORMULAS
from stdmm.engines.formulas.vectors import Ends
from stdmm.engines.problem import Rows

Term = Callable[[Lanes], Lanes]
_NANOSECONDS = 1.5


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
                starts = range(0, GROUP, PART.count)
                places = [PART([float(at + i) for i in range(PART.count)]) for at in starts]
                inside = Lanes(builder, places) < on.lanes(builder.sitofp(left, PART.element))
                return where(inside, terms, neutral)

            is_short = builder.icmp_signed("<", left, INT64(GROUP))
            return step(branch(builder, is_short, masked, lambda: terms), *state)

        return loop(builder, self.count, GROUP, body, *[on.lanes(neutral)] * size)

    def map(self, term: Term) -> "_Row":
        def body(index: Any) -> None:
            self.spare.at(index).store(term(self.values.at(index).load()))

        loop(self.on.builder, self.count, GROUP, body)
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
        sums = prefix_sums(term) + carry.at(GROUP - 1).spread()
        carry.store(sums)
        return sums

    def result(self, ends: Ends) -> None:
        self.write(INT64(0), ends)

    def results(self, ends: Callable[[Lanes, Lanes, Lanes], Ends]) -> None:
        def body(index: Any) -> None:
            given = (self.values, 0.0), (self.weight, 1.0), (self.bias, 0.0)
            inputs = [self.on.lanes(v) if x is None else x.at(index).load() for x, v in given]
            self.write(index, ends(*inputs))

        loop(self.on.builder, self.count, GROUP, body)


@cache
def _routine(name: str, width: int, out: Format) -> Callable[..., None]:
    def emit(
        builder: Any, rows: Any, count: Any, x: Any, codes: Any, flags: Any, *rest: Any
    ) -> None:
        values, spare, weight, weight_step, bias, bias_step, eps = rest
        on, out_width = LaneVectors(builder), code_dtype(out).itemsize
        results = INT64(1) if name in REDUCTIONS else count
        groups = builder.udiv(builder.add(results, INT64(GROUP - 1)), INT64(GROUP))

        def buffer(address: Any) -> Buffer:
            pointer = builder.inttoptr(address, PART.element.as_pointer())
            return Buffer(builder, pointer, PART, lanes=GROUP)

        with cgutils.for_range(builder, rows) as each:

            def start(address: Any, items: Any, size: int) -> Any:
                return builder.add(
                    address, builder.mul(each.index, builder.mul(items, INT64(size)))
                )

            def write(index: Any, ends: Ends) -> None:
                rounded, differing = certified(ends, out, signed_zero=False)
                write_flags(builder, start(flags, groups, FLAGS.itemsize), index, differing)
                target = start(codes, results, out_width)
                Stream(builder, target, results, out_width).store(index, rounded)

            source = Stream(builder, start(x, count, width), count, width)
            loop(builder, count, GROUP, lambda at: buffer(values).at(at).store(source.load(at)))
            carries = [
                replace(local_buffer(builder, GROUP // LANES), part=PART, lanes=GROUP)
                for _ in range(3)
            ]
            for carry in carries if name == "cumsum" else ():
                carry.store(on.lanes(0.0))
            row = _Row(
                on,
                count,
                on.lanes(builder.sitofp(count, PART.element)),
                buffer(values),
                buffer(spare),
                buffer(start(weight, weight_step, 8)) if name in NORMS else None,
                buffer(start(bias, bias_step, 8)) if name == "layer_norm" else None,
                write,
                carries,
            )
            FORMULAS[name](on, row, on.lanes(builder.bitcast(eps, PART.element)))

    return compiled(emit, 12)


def _widened(given: Encoded | None, default: float, length: int) -> tuple[Array, int]:
    """A weight or a bias in binary64, with room after it, and the step from row to row."""
    if given is None:
        return np.full(length + GROUP, default), 0
    codes = given.codes if given.codes.strides[0] else given.codes[:1]
    values = np.concatenate([Encoded(codes, given.format).binary64().ravel(), np.zeros(GROUP)])
    return values, length if len(codes) > 1 else 0


def attempt(request: Rows) -> tuple[Array, tuple[Array, Array]]:
    """The codes, and the rows and columns where binary64 could not settle them."""
    x, (count, length) = readable(request.x), request.x.codes.shape
    routine = _routine(request.name, x.itemsize, request.out)
    codes = np.empty(request.shape, code_dtype(request.out))
    flags = np.empty((count, -(-codes.shape[1] // GROUP)), FLAGS)
    needed = length if request.name in NORMS else 0
    others = _widened(request.weight, 1.0, needed), _widened(request.bias, 0.0, needed)
    room, eps = -(-length // GROUP) * GROUP, encoding(abs(to_float(request.eps)))

    def work(span: tuple[int, int]) -> None:
        start, scratch = span[0], aligned_empty(2 * room)
        arrays = x[start:], codes[start:], flags[start:], scratch, scratch[room:]
        stepped = [n for array, step in others for n in (address_of(array[start * step :]), step)]
        routine(span[1], length, *map(address_of, arrays), *stepped, eps)

    run_all(work, shared_spans(count, length * _NANOSECONDS))
    return codes, open_places(flags, codes.shape[1])


def rows(request: Rows) -> Array:
    """The codes of a row operation whose rows are not empty."""
    codes, places = attempt(request)
    codes[places] = open_rows.settle(request, *places)
    return codes
