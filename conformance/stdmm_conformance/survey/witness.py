"""Reducing a failure to a minimal input, by asking the target again."""

import math
import time
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, takewhile
from typing import Any, NamedTuple

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.survey.trials import Ask, Failure, Product

MAX_SECONDS = 1.5


class _Input(NamedTuple):
    """Products of these M and N, in which every row of A is `a` and every column of B is `b`."""

    a: Array
    b: Array
    sides: tuple[tuple[int, int], ...]


def _matters(a: Array, b: Array) -> Array:
    return np.asarray(((a != 0) & (b != 0)) | ~np.isfinite(a) | ~np.isfinite(b))


def _smaller_shapes(given: _Input) -> Iterator[_Input]:
    for number, (rows, columns) in enumerate(given.sides):
        before, after = given.sides[:number], given.sides[number + 1 :]
        if before or after:
            yield given._replace(sides=(*before, *after))
        smaller = [
            (1, 1),
            (1, columns),
            (rows, 1),
            (2, 2),
            (-(-rows // 2), columns),
            (rows, -(-columns // 2)),
        ]
        for side in dict.fromkeys(smaller):
            if 0 < math.prod(side) < rows * columns:
                yield given._replace(sides=(*before, side, *after))


def _stretches(numbers: Array) -> Iterator[Array]:
    """Masks of the halves of the numbers' range, then of its quarters, and so on."""
    largest = int(numbers.max())
    for bit in reversed(range(largest.bit_length())):
        yield from (numbers >> bit == n for n in range((largest >> bit) + 1))


def _fewer_terms(given: _Input, needs_every_term: bool) -> Iterator[_Input]:
    """With products of like size made zero, so that those that cancel go together; or less K."""
    a, b, _ = given
    matters = _matters(a, b)
    if matters.any() and not matters.all():
        yield given._replace(a=a[matters], b=b[matters])
    if not needs_every_term:
        for gone in _stretches(np.unique(np.abs(a * b), return_inverse=True)[1]):
            if (gone & matters).any():
                yield given._replace(a=np.where(gone, 0, a), b=np.where(gone, 0, b))
    for gone in _stretches(np.arange(len(a))):
        if not (needs_every_term and (gone & matters).any()):
            yield given._replace(a=a[~gone], b=b[~gone])


def _retry(failure: Failure, given: _Input, ask: Ask) -> Failure | None:
    products = [
        Product(np.tile(given.a, (rows, 1)), np.tile(given.b, (columns, 1)))
        for rows, columns in given.sides * failure.calls
    ]
    try:
        results = [ask(product) for product in products]
    except Exception:  # A shape that the target refuses shows nothing.
        return None
    return failure.again(products, results)


def shrink(failure: Failure, ask: Ask) -> Failure | None:
    """The failure with as little in it as time allows. None if it needs its whole matrices."""
    kept = _matters(failure.a, failure.b)
    sides = tuple(dict.fromkeys(seen.shape[::2] for seen in failure.seen))
    given = _Input(np.where(kept, failure.a, 0), np.where(kept, failure.b, 0), sides)
    best, deadline = _retry(failure, given, ask), time.monotonic() + MAX_SECONDS
    while best is not None:
        simpler = chain(_smaller_shapes(given), _fewer_terms(given, failure.needs_every_term))
        for candidate in takewhile(lambda _: time.monotonic() < deadline, simpler):
            if found := _retry(failure, candidate, ask):
                given, best = candidate, found
                break
        else:
            break
    return best


def number(x: float) -> str:
    """Text that reads back as exactly x, since JSON has no infinity or NaN."""
    return repr(float(x)).removesuffix(".0")


def _true_value(a: list[float], b: list[float]) -> float:
    pairs = list(zip(a, b, strict=True))
    if all(map(math.isfinite, a + b)):
        return float(sum(Fraction(x) * Fraction(y) for x, y in pairs))
    return sum(x * y for x, y in pairs)


def described(failure: Failure, stands_alone: bool) -> dict[str, Any]:
    """The input as the document has it: only the terms that are not zero."""
    (places,) = np.nonzero(_matters(failure.a, failure.b))
    a, b = failure.a[places].tolist(), failure.b[places].tolist()
    return {
        "k": places.tolist(),
        "a": list(map(number, a)),
        "b": list(map(number, b)),
        "true": number(_true_value(a, b)),
        "seen": [
            {"shape": list(x.shape), "element": list(x.element), "value": number(x.value)}
            for x in failure.seen
        ],
        "stands_alone": stands_alone,
    }
