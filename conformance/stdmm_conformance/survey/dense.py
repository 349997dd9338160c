"""Trials on random matrices: repeatability, invariance, small integers and the bound."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.survey.columns import Column, Range, range_of
from stdmm_conformance.survey.sizes import Shape, Size
from stdmm_conformance.survey.trials import Failure, Product, Trial, first, seen_at

CALLS = 3
"""How many times `repeatable` asks each product."""
# Slices this wide multiply and add exactly in binary64, for any K up to 2^15.
_SLICE_BITS = 19
# Operands this short survive narrowing to any 16-bit format.
_SHORT_BITS = 8
# Sixteen products of integers up to 4 stay within the 256 that bfloat16 counts to.
_INTEGER_TERMS, _INTEGER_LIMIT = 16, 4


def _values(stream: Stream, own: Range, shape: tuple[int, int], bits: int) -> Array:
    """Normal values of at most this many bits, over enough binades that their sums are inexact."""
    if own.is_even:
        # The top half of uint8 is left to `no-early-overflow`.
        limit = min(own.format.largest_rank, 127)
        return stream.matrix(shape, -limit * own.format.signed, limit) * own.least
    bits, binades = min(bits, own.format.precision), 30 if own.format.bits == 64 else 11
    high = min(max(2, own.low + binades - 1), own.top - (own.top > 4))
    drawn = stream.matrix(shape, 0, (1 << 62) - 1)
    significands = drawn >> 8 & (1 << bits - 1) - 1 | 1 << bits - 1
    exponents = high - (drawn & 127) % min(binades, high - own.low + 1)
    return np.ldexp(
        significands * (1.0 - (drawn >> 6 & 2)), (exponents - bits + 1).astype(np.int32)
    )


def random_product(column: Column, shape: Shape, label: str, bits: int = 53) -> Product:
    """The same values for a label, on every machine."""
    stream, (a, b) = Stream(f"survey/{label}/{shape}"), column.ranges()
    return Product(_values(stream, a, shape[:2], bits), _values(stream, b, shape[:0:-1], bits))


def _slices(x: Array) -> Iterator[Array]:
    """Parts of x that add up to it, each with `_SLICE_BITS` bits on one grid."""
    while largest := np.abs(x).max():
        unit = 2.0 ** (math.frexp(largest)[1] - _SLICE_BITS)
        yield (part := np.rint(x / unit) * unit)
        x = x - part


def errors(product: Product, d: Array) -> Array:
    """d less the true product, to within a part in 2^52 of that difference."""
    columns = list(_slices(product.b))
    parts = [d, *(-x @ y.T for x in _slices(product.a) for y in columns)]
    if len(parts) <= 2:
        return np.asarray(sum(parts))
    sums = map(math.fsum, zip(*(part.ravel().tolist() for part in parts), strict=True))
    return np.fromiter(sums, np.float64).reshape(d.shape)


def _order_sensitive(column: Column, shape: Shape, label: str) -> Product:
    """Every other row sums to zero, so that its rounding errors show even in a narrow result."""
    a, b = random_product(column, shape, label)
    if column.a.format.signed:
        order = np.argsort(Stream(f"survey/{label}").matrix(shape[1:2], 0, 1 << 62), kind="stable")
        half = shape[1] // 2
        a[::2, order[half : 2 * half]] = -a[::2, order[:half]]
        b[:, order[half : 2 * half]] = b[:, order[:half]]
    return Product(a, b)


def _differ(x: Array, y: Array) -> Array:
    return np.asarray(x.view(np.uint64) != y.view(np.uint64))


def _judge_repeats(products: Sequence[Product], results: Sequence[Array]) -> Failure | None:
    for d in results[1:]:
        if element := first(_differ(results[0], d)):
            a, b = product = products[0]
            seen = seen_at(product, results[0], element), seen_at(product, d, element)
            what = "the same call gave different bits"
            return Failure(what, a[element[0]], b[element[1]], seen, _judge_repeats, calls=CALLS)
    return None


def repeatable(column: Column, size: Size) -> Iterator[Trial]:
    for shape in size.shapes:
        yield Trial([_order_sensitive(column, shape, "repeatable")] * CALLS, _judge_repeats)


def _judge_parts(
    parts: Sequence[tuple[Array, Array]], products: Sequence[Product], results: Sequence[Array]
) -> Failure | None:
    """Each product has these rows and columns of the first."""
    for (rows, columns), product, d in zip(parts, products, results, strict=True):
        if element := first(_differ(results[0][np.ix_(rows, columns)], d)):
            i, j = int(rows[element[0]]), int(columns[element[1]])
            seen = seen_at(products[0], results[0], (i, j)), seen_at(product, d, element)
            cause = "its position" if seen[0].shape == seen[1].shape else "the shape"
            a, b = products[0]
            return Failure(f"an element changed with {cause}", a[i], b[j], seen, _judge_alike)
    return None


def _judge_alike(products: Sequence[Product], results: Sequence[Array]) -> Failure | None:
    parts = [(np.zeros(len(a), int), np.zeros(len(b), int)) for a, b in products]
    return _judge_parts(parts, products, results)


def batch_invariant(column: Column, size: Size) -> Iterator[Trial]:
    for shape in size.shapes:
        a, b = _order_sensitive(column, shape, "batch-invariant")
        i, j = np.arange(len(a)), np.arange(len(b))
        parts = [(i, j), (i[:1], j[:1]), (np.roll(i, 1)[::-1], np.roll(j, 3))]
        if min(len(a), len(b)) > 1:
            parts += [(i[:1], j), (i, j[-1:]), (i[:3], j[:5]), (i[len(a) // 2 - 1 :], j)]
        products = [Product(a[rows], b[columns]) for rows, columns in parts]
        yield Trial(products, partial(_judge_parts, parts))


def _judge_integers(products: Sequence[Product], results: Sequence[Array]) -> Failure | None:
    (product,), (d,) = products, results
    if (element := first(d != product.a @ product.b.T)) is None:
        return None
    a, b, seen = product.a[element[0]], product.b[element[1]], (seen_at(product, d, element),)
    return Failure("a sum of small integers is wrong", a, b, seen, _judge_integers)


def exact_integers(column: Column, size: Size) -> Iterator[Trial]:
    for shape in size.shapes:
        stream, length, sides = Stream(f"survey/exact-integers/{shape}"), shape[1], []
        for own, lines in zip(column.ranges(), shape[::2], strict=True):
            limit = min(_INTEGER_LIMIT, int(own.largest))
            sides.append(stream.matrix((lines, length), -limit * own.format.signed, limit) * 1.0)
        # The longer side keeps few terms in each line, and its lines share K out among them.
        sparse, stride = max(sides, key=len), -(-length // _INTEGER_TERMS)
        sparse[(np.arange(length)[::-1] - np.arange(len(sparse))[:, None]) % stride != 0] = 0
        yield Trial([Product(*sides)], _judge_integers)


def judge_bound(
    column: Column, products: Sequence[Product], results: Sequence[Array]
) -> Failure | None:
    """The bound that the manual derives: at most 2n faithful steps, then the result's rounding."""
    (product,), (d,) = products, results
    (a, b), result = product, range_of(column.result)
    bound, may_overflow = np.zeros(d.shape), np.zeros(d.shape, bool)
    error = errors(product, np.where(np.isfinite(d), d, 0))
    if not column.is_integer:
        true = np.abs(np.where(np.isfinite(d), d, 0) - error)
        count = np.minimum.outer(np.count_nonzero(a, axis=1), np.count_nonzero(b, axis=1))
        growth = np.expm1(2 * count * math.log1p(2.0 ** (1 - column.accumulator.precision)))
        bound = growth * (np.abs(a) @ np.abs(b).T)
        if column.result != column.accumulator:
            bound += 2.0 ** (1 - column.result.precision) * (true + bound) + result.least
        may_overflow = true + bound > result.largest
    error = np.where(np.isfinite(d), np.abs(error), np.inf)
    if (element := first((error > bound) & ~may_overflow)) is None:
        return None
    what = f"an error of {error[element]:.3g} is beyond the bound, {bound[element]:.3g}"
    seen = (seen_at(product, d, element),)
    return Failure(what, a[element[0]], b[element[1]], seen, partial(judge_bound, column))


def within_bound(column: Column, size: Size) -> Iterator[Trial]:
    for shape in size.shapes:
        a, b = random_product(column, shape, "within-bound", _SHORT_BITS)
        # Sums of one sign gather the most error, and those of few terms have the least bound.
        a[1::2], b[1::2] = np.abs(a[1::2]), np.abs(b[1::2])
        a[2::4, np.arange(shape[1]) % max(shape[1] // 8, 1) != 0] = 0
        yield Trial([Product(a, b)], partial(judge_bound, column))
