"""Sums of lanes that round as the exact sum would."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

from stdmm.core.encoding import largest
from stdmm.core.formats import Format
from stdmm.core.values import floor_log2
from stdmm.engines.cpu.lanes import INT64, LANES, Lanes, has_sign, is_finite, joined, rows_of, where
from stdmm.engines.cpu.routines import if_any, local_buffer, loop
from stdmm.engines.formulas.vectors import sum_error

Lazy = Callable[[], Lanes]
"""A value that is computed where it is used, so that it holds no register meanwhile."""


def range_bits(format: Format) -> int:
    """The width of a fixed-point magnitude that holds every finite value of the format."""
    return floor_log2(largest(format, format.signed)) + 1 - format.least_exponent


def carry_bits(count: int) -> int:
    """How many bits a sum of so many terms can gain."""
    return (count - 1).bit_length()


def plain_sum(terms: Iterable[Lanes]) -> Lanes:
    """The sum, for terms whose partial sums are all exact."""
    return reduce(Lanes.__add__, terms)


def plain_dot(pairs: Iterable[tuple[Lanes, Lanes]], chains: int = 1) -> Lanes:
    """The same for products. More chains hide the latency of a fused multiply-add."""
    sums: list[Lanes] = []
    for index, (a, b) in enumerate(pairs):
        if index < chains:
            sums.append(a * b)
        else:
            sums[index % chains] = a.call("fma", b, sums[index % chains])
    return plain_sum(sums)


def _two_sum(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    total = a + b
    return total, sum_error(a, b, total)


def _rounded_to_odd(terms: Sequence[Lazy], row: int, zero: Lanes) -> Lanes:
    """The exact sum, rounded to odd, by way of an expansion whose parts do not overlap."""
    builder = zero.builder
    parts = local_buffer(builder, len(terms))
    for index, term in enumerate(terms):
        parts.store(rows_of(term())[row], index * LANES)

    def absorb(index: Any, carried: Lanes) -> list[Lanes]:
        total, error = _two_sum(carried, parts.at(index, LANES).load())
        parts.at(index, LANES).store(error)
        return [total]

    def grow(index: Any) -> None:
        count = builder.add(index, INT64(1))
        slot = parts.at(count, LANES)
        slot.store(loop(builder, count, 1, absorb, slot.load())[0])

    def descend(index: Any, high: Lanes, low: Lanes) -> list[Lanes]:
        # The first error that is not zero outweighs all smaller parts, so it gives the side.
        total, error = _two_sum(high, parts.at(len(terms) - 1, LANES).at(index, -LANES).load())
        return [where(low.equals(0.0), total, high), where(low.equals(0.0), error, low)]

    loop(builder, len(terms) - 1, 1, grow)
    high, low = loop(builder, len(terms), 1, descend, zero, zero)
    toward_zero = where(has_sign(high ^ low), high.on_encodings(builder.sub, 1), high)
    return where(low.equals(0.0), high, toward_zero | 1)


def odd_sum(terms: Sequence[Lazy]) -> Lanes:
    """The exact sum rounded to odd, which any rounding to 51 bits or fewer treats as exact.

    Infinities, NaN and the sign of zero are those of IEEE 754 addition.
    """
    total, inexact = terms[0](), None
    for term in terms[1:]:
        before, x = total, term()
        total = before + x
        # Subtracting the larger term is exact, so it gives the other back only if the sum is exact.
        lost = (total - before).differs(x) | (total - x).differs(before)
        inexact = lost if inexact is None else inexact | lost
    if inexact is None:
        return total

    def exactly() -> Lanes:
        zeros = enumerate(rows_of(total.like(0.0)))
        odd = joined([_rounded_to_odd(terms, row, zero) for row, zero in zeros])
        return where(is_finite(total) & odd.differs(total), odd, total)

    return if_any(inexact, exactly, lambda: total)
