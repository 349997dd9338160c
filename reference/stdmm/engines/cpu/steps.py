"""What an arithmetic supplies, to run along K for sixteen columns at a time.

Operands are decoded, a chunk of K at a time, into panels of sixteen rows or columns. A panel has
three planes, each indexed by k and then by lane: the elements, their scales, and a spare one.
An arithmetic supplies three routines:

- `prepare(panel, _, _, length, _, _)`, for each side, may rewrite the planes;
- `step(a, b, accumulators, length, rows, stride)` advances rows of accumulators by one chunk.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from stdmm.engines.cpu.lanes import LANES, Lanes, from_singles, joined, rows_of, to_singles
from stdmm.engines.cpu.routines import Buffer, Index, MachineCode, loop

ROW_GROUP = 4
"""A step may run over the rows up to the next multiple of this."""

_CHUNK = 128


class Program(NamedTuple):
    """An arithmetic's routines. Each segment of K is padded with +0 to a multiple of `span`."""

    code: MachineCode
    span: int


def chunk_length(span: int) -> int:
    """How much of K a panel holds."""
    return max(_CHUNK // span, 1) * span


def plane_size(span: int) -> int:
    """The distance between a panel's planes. The extra row keeps them in different cache sets."""
    return (chunk_length(span) + 1) * LANES


def single_plane(panel: Buffer, span: int) -> Buffer:
    """The spare plane, for binary32 values."""
    return panel.at(2 * plane_size(span)).singles()


def stepping(
    span: int, advance: Callable[..., Lanes], together: int = 1, singles: bool = False
) -> Callable[..., None]:
    """The step that calls `advance(a, b, accumulators)` for each row and each `span` products.

    Rows are independent, so taking some `together` hides latency. With `singles`, a further
    argument gives the same places in the planes of binary32 values.
    """

    def step(a: Buffer, b: Buffer, out: Buffer, length: Index, rows: Index, stride: Index) -> None:
        a, b = replace(a, rows=together), replace(b, rows=together)

        def block(k: Index, row: Index) -> None:
            def places(x: Buffer, y: Buffer) -> tuple[Buffer, Buffer]:
                return x.at(k, LANES).at(row), y.at(k, LANES)

            more = [places(single_plane(a, span), single_plane(b, span))] if singles else []
            slots = [out.at(row, stride).at(i, stride) for i in range(together)]
            results = advance(*places(a, b), joined([slot.load() for slot in slots]), *more)
            for slot, result in zip(slots, rows_of(results), strict=True):
                slot.store(result)

        def all_rows(k: Index) -> None:
            loop(a.builder, rows, together, partial(block, k))

        loop(a.builder, length, span, all_rows)

    return step


def register_step(
    span: int, advance: Callable[[Buffer, Buffer, Lanes], Lanes], single: bool
) -> Callable[..., None]:
    """As `stepping`, for so short a step that the accumulators must stay in registers."""
    # Eight vectors of accumulators are enough to hide the latency.
    together = ROW_GROUP if single else ROW_GROUP // 2

    def step(a: Buffer, b: Buffer, out: Buffer, length: Index, rows: Index, stride: Index) -> None:
        if single:
            a, b = single_plane(a, span), single_plane(b, span)

        def group(row: Index) -> None:
            def block(k: Index, *sums: Lanes) -> list[Lanes]:
                left, right = a.at(k, LANES).at(row), b.at(k, LANES)
                return [advance(left.at(i), right, x) for i, x in enumerate(sums)]

            slots = [out.at(row, stride).at(i, stride) for i in range(together)]
            starts = [to_singles(slot.load()) if single else slot.load() for slot in slots]
            for slot, x in zip(slots, loop(a.builder, length, span, block, *starts), strict=True):
                slot.store(from_singles(x) if single else x)

        loop(a.builder, rows, together, group)

    return step


def preparing(step: int, rewrite: Callable[[Buffer], None]) -> Callable[..., None]:
    """The routine that calls `rewrite` for each `step` values of k."""

    def prepare(panel: Buffer, _a: Buffer, _b: Buffer, length: Index, *_: Index) -> None:
        loop(panel.builder, length, step, lambda k: rewrite(panel.at(k, LANES)))

    return prepare
