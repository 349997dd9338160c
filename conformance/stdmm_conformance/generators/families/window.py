"""How many bits of a sum are kept: the window of `blocked`, and all of them in `exact`."""

import itertools
from collections.abc import Iterator

from stdmm.core.values import ZERO, finite, floor_log2
from stdmm_conformance.generators.dots import Dot, constructed, minus, opposite, product
from stdmm_conformance.generators.pairs import (
    ALL_PAIRS,
    HALFWAY,
    ONES,
    POWER,
    PRINCIPAL,
    Pair,
    Term,
)
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.suite.case import Case


def _depths(pair: Pair, top: int, wanted: tuple[int, ...]) -> list[int]:
    """The exponents that far below `top`, or as far as the formats go."""
    return sorted({max(top - depth, pair.lowest) for depth in wanted}, reverse=True)


def _edge(pair: Pair) -> Iterator[Dot]:
    for large in (POWER, HALFWAY):
        big = pair.term(pair.top, 1, large)
        for exponent in _depths(pair, pair.top, (33, 34, 35, 36)):
            for sign, small in ((1, POWER), (-1, POWER), (1, ONES), (-1, ONES), (1, HALFWAY)):
                yield Dot({0: big, 1: pair.term(exponent, sign, small), 2: opposite(big)})


def _far_lane(pair: Pair) -> Iterator[Dot]:
    """The last lane shares the first one's window, unless it has scales of its own."""
    big, small = pair.term(pair.top), pair.term(max(pair.top - 36, pair.lowest))
    yield Dot({0: big, 1: opposite(big), pair.length - 1: small})


def _crowd(pair: Pair) -> Iterator[Dot]:
    big = pair.term(pair.top)
    for exponent in _depths(pair, pair.top, (35, 37)):
        for sign in (1, -1):
            crowd = dict.fromkeys(range(1, pair.length), pair.term(exponent, sign))
            yield Dot({0: big, **crowd}, minus(product(pair, big)))


def _deep(pair: Pair) -> Iterator[Dot]:
    far = 2 * pair.length
    for top in {pair.highest, pair.top}:
        big = pair.term(top)
        floor = max(pair.lowest, pair.accumulator.least_exponent)
        for exponent in {max(top - depth, floor) for depth in (25, 54, 65, 114, 129, 4000)}:
            small = pair.term(exponent, -1, ONES)
            yield Dot({0: big, 1: small, 2: opposite(big)})
            yield Dot({0: big, pair.length: small, far: opposite(big)})
    # Three sizes at once, of which the addend is the least.
    big, small = pair.term(pair.top), pair.term(max(pair.top - 60, pair.lowest))
    nested = {0: small, 1: big, 2: opposite(big), 3: opposite(small)}
    yield Dot(nested, finite(1, pair.accumulator.least_exponent))
    # The least product of all decides a tie, between two products that are the greatest.
    big, half = pair.term(pair.highest), pair.term(pair.unit)
    tie = finite(1, pair.unit + pair.accumulator.precision)
    yield Dot({0: big, 1: pair.term(pair.lowest), 2: half, 3: opposite(big)}, tie)


def _at_the_edge(pair: Pair, top: int) -> tuple[Term, Term]:
    """The least product that a window from `top` keeps, and half of it."""
    return pair.term(max(top - 34, pair.lowest)), pair.term(max(top - 35, pair.lowest))


def _rivals(pair: Pair) -> Iterator[Dot]:
    """Two products bid for E, with exponents that differ in one bit, or by a carry."""
    for top, gap in itertools.product((pair.top, pair.top - 1), (1, 2, 4, 8, 16)):
        if pair.holds(top - 35):
            big, rival = pair.term(top), pair.term(top - gap)
            rest = dict(enumerate((opposite(rival), opposite(big), *_at_the_edge(pair, top)), 2))
            yield Dot({0: rival, 1: big, **rest})
            yield Dot({0: big, 1: rival, **rest})


def _what_sets_e(pair: Pair) -> Iterator[Dot]:
    a, b = pair.formats
    largest = finite(1, top_exponent(a)), finite(1, top_exponent(b))
    tiny = pair.term(max(pair.lowest, -120), 1, ONES)
    # A zero of either sign, beside the largest element, sets nothing.
    for zero in (ZERO, minus(ZERO)):
        yield Dot({0: (zero, largest[1]), 1: tiny})
        yield Dot({0: (largest[0], zero), 1: tiny})
    # A subnormal sets E by its value, on either side, however many zeros lead it.
    subnormals = [(finite(1, e), largest[1]) for e in range(a.least_exponent, a.emin)[:10]]
    subnormals += [(largest[0], finite(1, e)) for e in range(b.least_exponent, b.emin)[:10]]
    for big in subnormals:
        kept, cut = _at_the_edge(pair, floor_log2(product(pair, big)))
        yield Dot({0: big, 1: kept, 2: opposite(big), 3: cut})
    # Nor does E outlive its block, or reach back to the one before.
    big, later = pair.term(pair.top), pair.length
    yield Dot({0: big, 1: opposite(big), later: tiny})
    yield Dot({0: tiny, later: big, later + 1: opposite(big)})
    # The addend is outside the window.
    yield Dot({0: big, 1: opposite(big)}, finite(0xFFFFFF, pair.top - 130))
    yield Dot({0: pair.term(pair.lowest), later: opposite(big)}, product(pair, big))


def _lanes(pair: Pair) -> Iterator[Dot]:
    big, length = pair.term(pair.top), pair.length
    kept, cut = (pair.term(max(pair.top - depth, pair.lowest), 1, ONES) for depth in (34, 36))
    for lane in range(length):
        terms = {(lane + 1) % length: kept, (lane + 2) % length: cut, lane: big}
        yield Dot({length - 1: (ZERO, kept[1])} | terms, minus(product(pair, big)))
        yield Dot({k: opposite(term) for k, term in terms.items()}, product(pair, big))


def cases() -> Iterator[Case]:
    """Each construction needs just one bit, or its absence, to survive a cancellation."""
    fault = "The window is a bit too wide or narrow, or products are not cut toward zero."
    yield from constructed("edge", _edge, ALL_PAIRS, "BLK-CUT BLK-EXPONENT", fault)
    fault = "What is cut from several products adds up to a bit that is kept."
    yield from constructed("crowd", _crowd, PRINCIPAL, "BLK-CUT", fault)
    fault = "The sum is wide, but not wide enough for a deep cancellation."
    yield from constructed("deep", _deep, PRINCIPAL, "BLK-CUT SPC-PRODUCT", fault)
    fault = "E is set by a zero product, a subnormal's encoding, the addend or another block."
    yield from constructed(
        "exponent", _what_sets_e, PRINCIPAL, "BLK-EXPONENT FMT-SUBNORMAL", fault, sided=True
    )
    fault = "The comparison that finds E is wrong in one bit."
    yield from constructed("rivals", _rivals, PRINCIPAL, "BLK-EXPONENT", fault)
    fault = "A window spans two runs that have their own scales, or stops short of its block."
    yield from constructed("far-lane", _far_lane, ALL_PAIRS, "BLK-CUT", fault)
    fault = "One lane is left out of E, or is aligned or negated wrongly."
    yield from constructed("lanes", _lanes, PRINCIPAL, "BLK-EXPONENT BLK-CUT", fault)
