"""The adders' corners: signs and carries in the tree, and each alignment of the accumulator."""

from collections.abc import Iterator

import numpy as np

from stdmm.core.encoding import encode
from stdmm.core.rounding import round_to
from stdmm.core.values import finite, multiply
from stdmm_conformance.generators.build import case
from stdmm_conformance.generators.dots import (
    Dot,
    constructed,
    minus,
    opposite,
    product,
    requirements_for,
)
from stdmm_conformance.generators.large import with_patterns
from stdmm_conformance.generators.pairs import HALFWAY, ONES, POWER, PRINCIPAL, Pair
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.case import Case

_PILE = 1040
_WIDTHS = (23, 24, 25, 31, 32, 47, 48, 52, 53, 54, 63, 64, 65)


def _tree(pair: Pair) -> Iterator[Dot]:
    """Everything cancels, so that an error in the window's last bit is the whole result."""
    big = pair.term(pair.top)
    for count in (pair.length, pair.length - 1, pair.length // 2):
        for term in (big, opposite(big)):
            c = multiply(product(pair, term), finite(-count, 0))
            yield Dot(dict.fromkeys(range(count), term), c)
    # A sum meets its negative at each level of the tree, and a carry runs from its lowest bit.
    for exponent in sorted({max(pair.top - depth, pair.lowest) for depth in (9, 20, 34)}):
        small = pair.term(exponent)
        for far in sorted({2, min(4, pair.length // 2), pair.length // 2}):
            yield Dot({0: big, 1: small, far: opposite(big), far + 1: opposite(small)})


def _alignments(pair: Pair) -> Iterator[Dot]:
    """One product at each distance below an accumulator that borrows, or that carries."""
    precision, term = pair.accumulator.precision, pair.term(pair.unit, 1, HALFWAY)
    for distance in (*range(4), *range(precision - 3, precision + 5)):
        top = pair.unit + distance
        yield Dot({0: term}, finite(-1, top))
        yield Dot({0: term}, finite((1 << precision) - 1, top - precision))
    # The rounding's carry has to reach the next block.
    half = pair.term(pair.unit)
    c = finite((1 << precision) - 1, pair.unit + 1)
    yield Dot({0: half, pair.length: pair.term(pair.unit + 1)}, c)
    # One wide product is a tie by itself, and the least addend of either sign decides it.
    if pair.formats[0].precision == precision:
        left, right = precision // 2, precision - precision // 2
        for odd, sign in ((1, 1), (1, -1), (3, 1), (3, -1)):
            tie = finite((1 << left) + 1, -left), finite((1 << right) + odd, -right)
            yield Dot({0: tie}, finite(sign, pair.accumulator.least_exponent))


def _widths(pair: Pair) -> Iterator[Dot]:
    """The products fit a usual word, and their sum does not."""
    big = pair.term(pair.top, 1, POWER)
    for width in _WIDTHS:
        if pair.holds(pair.top - width):
            c = minus(multiply(product(pair, big), finite(2, 0)))
            yield Dot({0: big, 1: big, 2: pair.term(pair.top - width)}, c)


def _piled(pair: Pair) -> Question:
    """Each column repeats one product of all ones, each at its own place in a long accumulator."""
    a, b = pair.formats
    x = pair.term(pair.unit, 1, ONES)[0]
    exponents = range(max(b.emin, -12), min(top_exponent(b) - 1, 19) + 1) or [b.emin]
    columns = [encode(round_to(finite(ONES, e - 60), b, "rtz"), b) for e in exponents]
    blank = pair.question(np.zeros((1, _PILE)), np.zeros((len(columns), _PILE)), "exact")
    return with_patterns(blank, a=([encode(x, a)], {}), b=(columns, {}))


def cases() -> Iterator[Case]:
    """Faults that only one pattern of signs, carries or distances can show."""
    fault = "A negation's carry, or a long carry, is lost in the tree of adders."
    yield from constructed("tree", _tree, PRINCIPAL, "BLK-CUT", fault)
    fault = "The accumulator's adder is wrong at one distance, or after a borrow or a carry."
    yield from constructed("alignments", _alignments, PRINCIPAL, "BLK-ACCUMULATE", fault)
    fault = "A sum is made in a word that holds each product, but not their carries."
    yield from constructed("widths", _widths, PRINCIPAL, "BLK-CUT", fault)
    fault = "The carries of a long exact sum pile up in a limb until it overflows."
    for pair in PRINCIPAL:
        yield case(
            f"piled/{pair.name}/exact", requirements_for("", pair, "exact"), fault, _piled(pair)
        )
