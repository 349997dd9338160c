"""The ends of the accumulator's range, and the sign of zero."""

from collections.abc import Iterator
from dataclasses import replace

from stdmm.core.blocked import block_length
from stdmm.core.encoding import largest
from stdmm.core.formats import UE4M3
from stdmm.core.values import ZERO, finite, infinity
from stdmm_conformance.generators.dots import Dot, constructed, minus, opposite
from stdmm_conformance.generators.pairs import HALFWAY, MIXED_MX, ONES, POWER, PRINCIPAL, Pair
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.suite.case import Case


def _overflow(pair: Pair) -> Iterator[Dot]:
    format, later = pair.accumulator, block_length(*pair.formats)
    top = top_exponent(format)
    half = top - format.precision
    for sign in (1, -1):
        most = largest(format, sign < 0)
        yield Dot({0: pair.term(pair.top, sign, ONES)}, most)
        if pair.holds(half) and pair.holds(half - 1):
            up = pair.term(half, sign)
            yield Dot({0: up}, most)
            yield Dot({0: up, 1: pair.term(max(half - 30, pair.lowest), -sign)}, most)
            for back in (half, half + 1):
                yield Dot({0: up, later: pair.term(back, -sign)}, most)
            if pair.formats[0].has_infinity:
                yield Dot({0: up, later: (infinity(sign > 0), up[1])}, most)


def _huge_products(pair: Pair) -> Iterator[Dot]:
    format = pair.accumulator
    beyond = top_exponent(format) + 1
    for sign in (1, -1) if pair.holds(beyond) else ():
        over, back = pair.term(beyond, sign), pair.term(beyond, -sign)
        yield Dot({0: over})
        yield Dot({0: over}, largest(format, sign > 0))
        yield Dot({0: over}, infinity(sign > 0))
        yield Dot({0: over, 1: back})
        yield Dot({0: over, pair.length: back})
        yield Dot({0: over, 64: back})
        for count in (1, pair.length):
            yield Dot(dict.fromkeys(range(count), pair.term(pair.highest, sign, ONES)))


def _underflow(pair: Pair) -> Iterator[Dot]:
    format, later = pair.accumulator, pair.length
    least, nothing = format.least_exponent, (ZERO, pair.term(pair.unit)[1])
    for sign in (1, -1):
        subnormal = finite(sign * ((1 << (format.precision - 1)) - 1), least)
        for c in (finite(sign, least), subnormal):
            yield Dot({0: nothing, later: nothing}, c)
        for far in (least - 30, least - 120) if pair.holds(least - 1) else ():
            tie = {0: pair.term(least - 1, sign), 1: pair.term(max(far, pair.lowest), sign)}
            yield Dot(tie)
        for exponent in (least + 1, least, least - 1, least - 2):
            for significand in (POWER, HALFWAY) if pair.holds(exponent) else ():
                term = pair.term(exponent, sign, significand)
                yield Dot({0: term})
                yield Dot({0: term, 1: term})
                yield Dot({0: term, later: term})
                yield Dot({0: term}, subnormal)
                yield Dot({0: term}, finite(-sign, format.emin))


def _zeros(pair: Pair) -> Iterator[Dot]:
    one, negative_zero = pair.term(pair.unit), minus(ZERO)
    for c in (ZERO, negative_zero):
        yield Dot({0: (ZERO, minus(one[1]))}, c)
        yield Dot(dict.fromkeys(range(pair.length), (negative_zero, one[1])), c)
        yield Dot({0: opposite(one), 1: one}, c)
    for sign in (1, -1):
        yield Dot({0: pair.term(pair.unit, sign)}, finite(-sign, pair.unit))


def _reaching(exponent: int) -> tuple[Pair, ...]:
    """Each pair, with scales that bring its products to this exponent where scales can."""
    return tuple(
        replace(pair, shift=exponent - (pair.lowest + pair.highest) // 2)
        if pair.scaled[0] is not None and pair.scaled[0].scale != UE4M3
        else pair
        for pair in (*PRINCIPAL, *MIXED_MX)
    )


def cases() -> Iterator[Case]:
    """Formats whose products cannot get there reach the ends through c alone."""
    fault = "The accumulator overflows at the wrong threshold, saturates, or recovers."
    yield from constructed(
        "overflow", _overflow, _reaching(103), "BLK-OVERFLOW RND-OVERFLOW", fault
    )
    fault = "A product or a block's sum overflows before it meets the accumulator."
    tested = "SPC-PRODUCT BLK-OVERFLOW"
    yield from constructed("huge", _huge_products, _reaching(128), tested, fault)
    yield from constructed(
        "huge-split", _huge_products, _reaching(128), f"{tested} BLK-SPLIT", fault, split=32
    )
    fault = "A subnormal addend, product, accumulator or result is flushed, or rounded twice."
    tested = "FMT-SUBNORMAL BLK-ACCUMULATE SPC-ZERO"
    yield from constructed("underflow", _underflow, _reaching(-149), tested, fault)
    fault = "A zero result takes its sign from its terms, as in IEEE 754 addition."
    yield from constructed("zeros", _zeros, (*PRINCIPAL, *MIXED_MX), "SPC-ZERO", fault)
    yield from constructed(
        "zeros-down", _zeros, PRINCIPAL, "SPC-ZERO RND-MODE", fault, rounding="rdn"
    )
