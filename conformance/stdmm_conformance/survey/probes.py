"""Dot products of a few terms, whose answer no order of summation changes, set in any shape."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.survey.columns import Column, Range, range_of
from stdmm_conformance.survey.sizes import Shape, Size
from stdmm_conformance.survey.trials import Failure, Product, Trial, first, seen_at

Term = tuple[float, float]
"""A value of the operand under test, and a finite one of the other operand."""

_ANY_FINITE = math.inf
# A shape with this many lines grows to hold every dot product of a probe.
_MANY_LINES = 48


class Dot(NamedTuple):
    """Terms, how far from their sum a result may be, and what it shows if it is further."""

    terms: tuple[Term, ...]
    what: str = ""
    tolerance: float = 0.0

    @property
    def value(self) -> float:
        return sum(x * y for x, y in self.terms)


def term(exponent: int, own: Range, other: Range, multiples: Iterable[int] = (1,)) -> Term | None:
    """Normal factors of 2^exponent, such that these multiples of the first are normal too."""
    for partner in (0, other.top, other.low):
        if abs(exponent - partner) < 1023:
            x, y = 2.0 ** (exponent - partner), 2.0**partner
            if other.holds(y) and all(own.holds(m * x) for m in multiples):
                return x, y
    return None


@cache
def _places(copy: int, count: int, room: int) -> list[int]:
    """Where one copy of the dot products has its terms: together, far apart, or anywhere."""
    apart = [n * (room - 1) // max(count - 1, 1) for n in range(count)]
    fixed = [list(range(count)), apart, apart[::-1], list(range(room - count, room))]
    if copy < len(fixed):
        return fixed[copy]
    stream = Stream(f"survey/places/{copy}")
    return stream.shuffled(
        [n * (room // count) + stream.word() % (room // count) for n in range(count)]
    )


def laid_out(dots: Sequence[Dot], side: str, shape: Shape, skip: int = 0) -> tuple[Product, Array]:
    """A product with one dot product in each line of this side, and the number of each line's.

    All the other side's lines are alike: they repeat the few values that the terms need there.
    """
    lines, length, others = shape if side == "a" else shape[::-1]
    partners = list(dict.fromkeys(y for dot in dots for _, y in dot.terms))
    count, room = max(len(dot.terms) for dot in dots), length // len(partners)
    places = [_places(skip + n, count, room) for n in range(-(-lines // len(dots)))]
    numbers, own = (np.arange(lines) + skip) % len(dots), np.zeros((lines, length))
    for line, number in enumerate(numbers.tolist()):
        for place, (x, y) in zip(places[line // len(dots)], dots[number].terms, strict=False):
            own[line, place * len(partners) + partners.index(y)] = x
    other = np.broadcast_to(np.resize(partners, length), (others, length))
    return (Product(own, other) if side == "a" else Product(other, own)), numbers


def by_element(values: Array, side: str) -> Array:
    """A value for each line of this side, in the shape that broadcasts over the result."""
    return values[:, None] if side == "a" else values[None, :]


def _judge(
    dots: Sequence[Dot], numbers: Array, products: Sequence[Product], results: Sequence[Array]
) -> Failure | None:
    (product,), (d,) = products, results
    x, tolerance = np.array([(dot.value, dot.tolerance) for dot in dots]).T[:, numbers]
    with np.errstate(invalid="ignore"):
        is_near = np.isfinite(d) & np.isfinite(x) & (np.abs(d - x) <= tolerance)
    wrong = ~(is_near | (d == x) | (np.isnan(d) & np.isnan(x)))
    if not wrong.any():
        return None
    # The dot products are listed with the most telling first.
    numbers = np.broadcast_to(numbers, d.shape)
    number = numbers[wrong].min()
    element = first(wrong & (numbers == number))
    assert element is not None
    row, column = product.a[element[0]], product.b[element[1]]
    seen = (seen_at(product, d, element),)
    return Failure(dots[number].what, row, column, seen, judge_of(dots[number]), True)


def judge_of(dot: Dot) -> partial[Failure | None]:
    """The judge of a product in which every element is this dot product."""
    return partial(_judge, [dot], np.zeros((1, 1), int))


def trials(dots: Sequence[Dot], side: str, size: Size) -> Iterator[Trial]:
    """The dot products in each shape. There are none if there is nothing to ask."""
    for skip, (rows, length, columns) in enumerate(size.shapes if dots else ()):
        lines = rows if side == "a" else columns
        lines = max(lines, len(dots)) if lines >= _MANY_LINES else lines
        shape = (lines, length, columns) if side == "a" else (rows, length, lines)
        product, numbers = laid_out(dots, side, shape, skip)
        yield Trial([product], partial(_judge, dots, by_element(numbers, side)))


def _roughly(terms: Iterable[Term], what: str) -> Dot:
    """A dot product that may be out by an eighth, so that a loss of precision does not fail it."""
    dot = Dot(tuple(terms), what)
    return dot._replace(tolerance=abs(dot.value) / 8)


def operand_bits(column: Column, side: str) -> list[Dot]:
    """Operands of each length, times 1. An integer format has each of its bits, and its ends."""
    (own, _), result, dots = column.ranges(side), range_of(column.result), []
    if own.is_even:
        ends = [own.largest, -own.largest - own.least][: 1 + own.format.signed]
        values = [own.least * (2**n + (n > 0)) for n in range(own.format.precision)] + ends
        return [Dot(((x, 1),), "an operand lost bits") for x in values if result.holds(x)]
    for bits in range(2, own.format.precision + 1):
        last = 2.0 ** (1 - bits)
        # Alternating bits also show an operand that is split into two narrower ones.
        for head in dict.fromkeys([1.0, 4 / 3 // (2 * last) * 2 * last]):
            what = f"an operand of {bits} significant bits lost some of them"
            if result.holds(head + last):
                dots.append(Dot(((head + last, 1),), what, last / 4))
            elif result.holds(last):
                dots.append(Dot(((head + last, 1), (-head, 1)), what, last / 4))
    return dots


def operand_range(column: Column, side: str) -> list[Dot]:
    """The largest and the least normal power of two, each brought near 1 by the other operand."""
    (own, other), result = column.ranges(side), range_of(column.result)
    pairs = [(2.0**e, 2.0 ** min(max(-e, other.low), other.top)) for e in (own.top, own.low)]
    what = "an operand lost some of its range"
    return [_roughly([(x, y)], what) for x, y in pairs if result.holds(x * y)]


def subnormal_operands(column: Column, side: str) -> list[Dot]:
    """Subnormals times a large power of two. None is so short that narrowing would lose it."""
    (own, other), result = column.ranges(side), range_of(column.result)
    y = 2.0 ** min(-own.low, other.top)
    deepest = own.format.precision - 1 if own.format.bits <= 16 else 7
    values = (own.least * x for x in (1 / 2, -1 / 2, 3 / 4, 2.0**-deepest))
    kept = [x for x in values if own.holds(x, subnormal=True) and result.holds(x * y)]
    return [_roughly([(x, y)], "a subnormal operand was not kept") for x in kept]


def subnormal_results(column: Column, side: str) -> list[Dot]:
    """Normal operands whose product is subnormal, and normal products whose sum is."""
    (own, other), result = column.ranges(side), range_of(column.result)
    if result.is_even or result.low < column.accumulator.emin:
        return []
    y, dots = 2.0 ** max(result.low // 2, other.low), []
    for parts in ((1 / 2,), (-1 / 2,), (3 / 4,), (2.0**-7,), (3 / 2, -1)):
        terms = [(part * result.least / y, y) for part in parts]
        if all(own.holds(x) for x, _ in terms):
            dots.append(_roughly(terms, "a subnormal result was not kept"))
    return dots


def large_sums(column: Column, side: str) -> list[Dot]:
    """Sums beyond 16 bits, none of whose partial sums, in any order, is beyond the accumulator."""
    (own, other), result = column.ranges(side), range_of(column.result)
    what = "a sum that the accumulator should hold overflowed on the way"
    if column.is_integer:
        ends = [own.largest, -own.largest - 1][: 1 + own.format.signed]
        return [_roughly([(x, other.largest)] * n, what) for n in (2, 4) for x in ends]
    dots, limit = [], min(range_of(column.accumulator).top - 2, own.top + other.top)
    for exponent in sorted({15, 16, 40, limit}):
        if 15 <= exponent <= limit and (factors := term(exponent, own, other)):
            x, y = factors
            for signs in ((1, 1), (1, 1, -1), (1, 1, -1, -1), (-1, -1, 1, 1)):
                if result.holds(sum(signs) * x * y):
                    dots.append(Dot(tuple((sign * x, y) for sign in signs), what, x * y / 8))
    return dots


def long_sum(column: Column) -> Iterator[Trial]:
    """Where no one product is large, many that pass 2^17 together. A narrow result cancels it."""
    (a, b), result = column.ranges(), range_of(column.result)
    count = math.ceil(2**17 / (a.largest * b.largest))
    if count > 1:
        signs = [1] * count + [-1] * count * (result.largest < 2**18)
        what = "a long sum that the accumulator should hold overflowed on the way"
        dot = _roughly([(sign * a.largest, b.largest) for sign in signs], what)
        dot = dot if column.is_integer else dot._replace(tolerance=_ANY_FINITE)
        yield Trial([Product(*np.array(dot.terms).T[:, None])], judge_of(dot))


def special_values(column: Column, side: str) -> list[Dot]:
    """Infinities and NaN, with finite sums beside them that they must not reach."""
    own, inf, nan = column.ranges(side)[0].format, math.inf, math.nan
    sums: list[tuple[Term, ...]] = []
    if own.has_infinity:
        sums += [((inf, 1),), ((-inf, 1),), ((inf, -1),), ((inf, 0),), ((1, 1), (-inf, 1))]
        sums += [((inf, 1), (inf, 1)), ((inf, 1), (-inf, 1)), ((inf, 1), (nan, 1))]
    if own.nan_code is not None:
        sums += [((nan, 1),), ((nan, 0),), ((1, 1), (nan, 1))]
    dots = [Dot(terms, "an infinity or a NaN did not come out as it should") for terms in sums]
    finite = Dot(((1, 1),), "a finite sum beside an infinity or a NaN is not finite", _ANY_FINITE)
    return [*dots, finite] if dots else []
