"""The property `unbiased`: sums of two terms, which unbiased rounding takes up as often as down.

A sum is ±(B + m·u/4), for m from 1 to 7, where u is the last place that the target keeps beside
B. That place is not known beforehand, so every one is asked, and the answers show which it is.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.survey import probes
from stdmm_conformance.survey.columns import Column
from stdmm_conformance.survey.probes import Dot
from stdmm_conformance.survey.sizes import Size
from stdmm_conformance.survey.trials import (
    Failure,
    InconclusiveError,
    Product,
    Trial,
    first,
    seen_at,
)

FALSE_ALARM = 1e-12
"""The most probability with which one count condemns an unbiased target."""
_FEWEST_BITS, _MULTIPLES, _SIGNS = 8, range(1, 8), (1, -1)
_WHOLE = 4
"""The multiple that is one last place."""


def large_term(column: Column, side: str) -> tuple[int, probes.Term]:
    """The exponent and the factors of B, which is as large as a binary16 sum has room for."""
    own, other = column.ranges(side)
    exponent = min(14, own.top + other.top)
    factors = probes.term(exponent, own, other)
    assert factors is not None
    return exponent, factors


def _dots(column: Column, side: str) -> list[Dot]:
    """The sums for each width up to the result's. There are none if the operands fall short."""
    (exponent, (x, y)), dots = large_term(column, side), []
    for bits in range(_FEWEST_BITS, column.result.precision + 1):
        small = probes.term(exponent - bits - 1, *column.ranges(side), _MULTIPLES)
        if small is None:
            return []
        dots += [
            Dot(((sign * x, y), (sign * m * small[0], small[1])))
            for sign in _SIGNS
            for m in _MULTIPLES
        ]
    return dots


def threshold(count: int) -> float:
    """By Hoeffding's inequality, the sum of this many independent signs is seldom beyond it."""
    return math.sqrt(2 * count * math.log(2 / FALSE_ALARM))


def _direction(leanings: Sequence[int]) -> str:
    """From how the errors of positive and of negative sums lean: -1, 0 or 1."""
    names = {(-1, 1): "toward zero", (1, -1): "away from zero", (1, 1): "up", (-1, -1): "down"}
    if 0 not in leanings:
        return f"errors lean {names[leanings[0], leanings[1]]}"
    sums = "positive" if leanings[0] else "negative"
    return f"errors of {sums} sums lean {'up' if sum(leanings) > 0 else 'down'}"


def _judge_same(
    what: str, value: float, products: Sequence[Product], results: Sequence[Array]
) -> Failure | None:
    (product,), (d,) = products, results
    if (element := first(d == value)) is None:
        return None
    a, b, seen = product.a[element[0]], product.b[element[1]], (seen_at(product, d, element),)
    return Failure(what, a, b, seen, partial(_judge_same, what, value), needs_every_term=True)


def _judge(
    dots: Sequence[Dot], numbers: Array, products: Sequence[Product], results: Sequence[Array]
) -> Failure | None:
    (product,), (d,) = products, results
    if not np.isfinite(d).all():
        raise InconclusiveError("a finite sum gave an infinity or a NaN")
    large, small = np.array([[x * y for x, y in dot.terms] for dot in dots]).T[:, numbers]
    error, numbers = d - large - small, np.broadcast_to(numbers, d.shape)
    levels = numbers // (len(_SIGNS) * len(_MULTIPLES))
    lost = levels[(numbers % len(_MULTIPLES) + 1 == _WHOLE) & (error != 0)]
    # If even the widest place is lost, the result's own rounding is all that can be judged.
    level = lost.min() - 1 if lost.size and lost.min() else levels.max()
    groups = [(levels == level) & (sign * large > 0) & (error != 0) for sign in _SIGNS]
    counts = [(int(np.sign(error[group]).sum()), int(group.sum())) for group in groups]
    # The limit goes by how many sums were asked, and not by how many came out inexact.
    limit = threshold(int((levels == level).sum()) // len(_SIGNS) * 6 // len(_MULTIPLES))
    leanings = [int(np.sign(total)) * (abs(total) > limit) for total, _ in counts]
    if not any(leanings):
        return None
    which = 0 if leanings[0] else 1
    total, count = counts[which]
    what = (
        f"{_direction(leanings)}: of {count:,} inexact {('positive', 'negative')[which]} sums, "
        f"{(count + total) // 2:,} went up and {(count - total) // 2:,} down"
    )
    worst = np.where(groups[which], error * leanings[which], 0)
    element = first(worst == worst.max())
    assert element is not None
    a, b, seen = product.a[element[0]], product.b[element[1]], seen_at(product, d, element)
    return Failure(what, a, b, (seen,), partial(_judge_same, what, seen.value), True)


def unbiased(column: Column, size: Size) -> Iterator[Trial]:
    for side in "" if column.is_integer else "ab":
        dots = _dots(column, side)
        for copies, length, others in size.bias if dots else ():
            shape = copies * len(dots), length, others
            product, numbers = probes.laid_out(dots, side, shape if side == "a" else shape[::-1])
            yield Trial([product], partial(_judge, dots, probes.by_element(numbers, side)))
