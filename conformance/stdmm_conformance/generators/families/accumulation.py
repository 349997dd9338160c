"""Where a sum is rounded, and how: ties, far bits, block boundaries, carries and split K."""

from collections.abc import Iterator
from dataclasses import replace

from stdmm.core.rounding import round_to
from stdmm.core.values import ZERO, Value, add, exceeds, finite, floor_log2, total
from stdmm_conformance.generators.dots import Dot, constructed, minus, product
from stdmm_conformance.generators.pairs import (
    ALL_PAIRS,
    HALFWAY,
    MIXED_MX,
    ONES,
    PRINCIPAL,
    Pair,
    Term,
)
from stdmm_conformance.suite.case import Case


def tied(pair: Pair, exponent: int, steps: int = 0, sign: int = 1) -> Value:
    """An addend, `steps` above a power of two, of which 2^exponent is half the last place."""
    return finite(sign * ((1 << pair.accumulator.precision) + 2 * steps), exponent)


def _ties(pair: Pair) -> Iterator[Dot]:
    top = pair.top
    far_bits = {max(top - depth, pair.lowest) for depth in (2, 30, 34, 4000)}
    for sign in (1, -1):
        for steps in (0, 1):
            c = tied(pair, top, steps, sign)
            for half in (pair.term(top, sign), pair.term(top, -sign)):
                yield Dot({0: half}, c)
            for exponent in sorted(far_bits):
                yield Dot(
                    {0: pair.term(top, sign), 1: pair.term(exponent, sign * (-1) ** steps)}, c
                )
        # Just under a power of two the last place is half as large.
        power, below = tied(pair, top + 1, 0, sign), pair.term(top, -sign)
        yield Dot({0: below}, power)
        yield Dot({0: below, 1: pair.term(max(top - 34, pair.lowest), -sign)}, power)
        yield Dot(
            {0: pair.term(top, sign)},
            finite(sign * ((1 << pair.accumulator.precision) - 1), top + 1),
        )


def _long_ties(pair: Pair) -> Iterator[Dot]:
    """A tie whose far bit is as far as one block, or one product, can put it."""
    top = pair.top + pair.length.bit_length() - 1
    large, left = pair.term(pair.top, 1, HALFWAY), finite(1, top)
    terms: list[Term] = []
    while left.significand and len(terms) < pair.length - 1:
        fits = not exceeds(product(pair, large), left)
        terms.append(large if fits else pair.term(min(floor_log2(left), pair.top)))
        left = add(left, minus(product(pair, terms[-1])))
    for steps, sign in ((0, 1), (1, -1)):
        yield Dot(dict(enumerate([*terms, pair.term(pair.lowest, sign)])), tied(pair, top, steps))
    # (1 + x)(1 - x) is just short of 1, with nothing but ones down to the product's last bit.
    bits = min(format.precision for format in pair.formats) - 1
    term = finite((1 << bits) + 1, -bits), finite((1 << bits) - 1, -bits)
    for sign in (1, -1):
        yield Dot({0: term}, tied(pair, pair.shift, 1, sign))


def _ties_in_products(pair: Pair) -> Iterator[Dot]:
    """The products make the tie, and an addend far below decides it."""
    precision, least = pair.accumulator.precision, pair.accumulator.least_exponent
    if pair.holds(pair.top - precision):
        big, half = pair.term(pair.top), pair.term(pair.top - precision)
        odd = {2: pair.term(pair.top - precision + 1)}
        for exponent in (pair.top - precision - 3, pair.top - 60, least):
            yield Dot({0: big, 1: half}, finite(1, exponent))
            yield Dot({0: big, 1: half, **odd}, finite(-1, exponent))
        yield Dot({0: big, 1: half})
        yield Dot({0: big, 1: half, **odd})


def _boundaries(pair: Pair) -> Iterator[Dot]:
    """Two halves of the last place count only if they share a block."""
    half, length, c = pair.term(pair.unit), pair.length, tied(pair, pair.unit)
    for boundary in sorted(
        {1, 2, 4, 8, 16, 32, length + length // 2, 2 * length, length - 1, length + 1}
    ):
        yield Dot({boundary - 1: half, boundary: half}, c)
    yield Dot({0: half, length - 1: half}, c)
    yield Dot({0: half, length: half}, c)
    whole = {length: half, length + 1: half}
    yield Dot({0: half, **whole}, c)
    yield Dot({0: half, 1: half, length: half}, c)
    yield Dot({**whole, 2 * length + 2: half}, c)


def _carries(pair: Pair) -> Iterator[Dot]:
    for exponent in sorted({pair.top, pair.top - 2}):
        for sign in (1, -1):
            full = dict.fromkeys(range(pair.length), pair.term(exponent, sign, ONES))
            yield Dot(full)
            terms = full | {1: pair.term(max(exponent - 34, pair.lowest), -sign)}
            rounded = round_to(
                total(product(pair, term) for term in terms.values()), pair.accumulator
            )
            yield Dot(terms, minus(rounded))


def _split(pair: Pair) -> Iterator[Dot]:
    half, c = pair.term(pair.unit), tied(pair, pair.unit)
    for first, second in ((0, 32), (32, 64), (31, 63), (64, 96), (64, 128), (63, 64), (96, 128)):
        yield Dot({first: half, second: half, 130: (ZERO, half[1])}, c)
    yield Dot({64: half, 65: half}, c)
    yield Dot({0: half, 64: half, 65: half}, c)
    # The segments' sum is exact, however far apart they are.
    yield Dot({64: half, 128: pair.term(max(pair.lowest, pair.accumulator.least_exponent))}, c)
    yield Dot({64: half, 128: pair.term(pair.unit, -1)}, finite(1, pair.accumulator.least_exponent))


def cases() -> Iterator[Case]:
    """An addend places the rounding, so these work in formats of any range."""
    fault = "A tie is broken wrongly, or a far bit that decides it is lost."
    yield from constructed(
        "ties", _ties, (*PRINCIPAL, *MIXED_MX), "BLK-ACCUMULATE BLK-START OP-ADDEND", fault
    )
    yield from constructed("long-ties", _long_ties, PRINCIPAL, "BLK-ACCUMULATE", fault)
    fault = "The products' sum is rounded before c is added, or a tiny c is lost."
    yield from constructed(
        "far-addend", _ties_in_products, PRINCIPAL, "BLK-ACCUMULATE OP-ADDEND", fault
    )
    fault = "Blocks have the wrong length, start at the wrong index, or come in the wrong order."
    yield from constructed("boundaries", _boundaries, ALL_PAIRS, "BLK-LENGTH BLK-ORDER", fault)
    fault = "The sum of a full block of the largest products has too few bits for its carries."
    yield from constructed("carries", _carries, (*PRINCIPAL, *MIXED_MX), "BLK-CUT", fault)
    fault = "Split K is ignored, misplaced or rounded in blocked, or has an effect in exact."
    for length in (32, 64):
        for each in constructed(
            f"split-{length}", _split, PRINCIPAL, "BLK-SPLIT", fault, split=length
        ):
            exact = ("EXA-SPLIT",) if each.question.profile == "exact" else ()
            yield replace(each, requirements=each.requirements + exact)
