"""The ends of each row operation (clause 16).

A row has from 1 to 2^28 values. A zero may come with either sign.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf

from stdmm.engines.formulas.elementary import FAR, exp, log
from stdmm.engines.formulas.vectors import Ends, Row, U, Vector, Vectors, around, sum_error

_LOST = 2.0**-210
"""More than all the entries of a softmax that lie FAR below the top can add."""


def _itself(x: Vector) -> Vector:
    return x


def _splitter(row: Row, largest: Vector) -> Callable[[Vector], Sequence[Vector]]:
    """Cuts a term into a high part, a low part and the latter's size.

    The high parts are multiples of one unit, and together under 2^53 of them, so they add up
    exactly in any order. Only the low parts' sum rounds.
    """
    anchor = row.length * largest * 4.0

    def parts(term: Vector) -> Sequence[Vector]:
        high = (term + anchor) - anchor
        return high, term - high, abs(term - high)

    return parts


def _lost(row: Row, sizes: Vector) -> Vector:
    """More than the absolute error of a sum of low parts, and of two more roundings of it."""
    return (row.length + 2.0) * sizes * (1.001 * U)


def _finite_size(on: Vectors, x: Vector) -> Vector:
    return on.where(abs(x) < inf, abs(x), 0.0)


def _sum_ends(on: Vectors, row: Row, high: Vector, low: Vector, sizes: Vector) -> Ends:
    """An exact sum has no slack. The high parts alone follow clause 8."""
    total = high + low
    radius = on.where(sizes > 0.0, on.fma(abs(total), 6 * U, _lost(row, sizes)), 0.0)
    total = on.where(abs(high) < inf, total, high)
    return total - radius, total + radius


def _total(on: Vectors, row: Row) -> Ends:
    parts = _splitter(row, row.largest(partial(_finite_size, on)))
    return _sum_ends(on, row, *row.sums(_itself, parts))


def _mean(on: Vectors, row: Row, eps: Vector) -> None:
    """n times a tie is a binary64 value, so dividing another one by n never rounds onto the tie."""
    low, high = _total(on, row)
    row.result((low / row.length, high / row.length))


def _cumsum(on: Vectors, row: Row, eps: Vector) -> None:
    parts = _splitter(row, row.largest(partial(_finite_size, on)))
    row.results(lambda x, w, b: _sum_ends(on, row, *map(row.running, parts(x))))


def _powers(on: Vectors, row: Row) -> tuple[Vector, Row, Vector, Vector]:
    """The top, each e^(x - top), their sum less the top's own 1, and that sum's absolute error.

    Each power is also within 177u: 7u from the exponential, and FAR times the 1u of x - top.
    """
    top = row.largest(_itself)
    powers = row.map(lambda x: exp(on, on.at_least(x - top, -FAR)))
    high, low, sizes = powers.sums(_itself, _splitter(row, 1.0))
    return top, powers, (high - 1.0) + low, _lost(row, sizes)


def _softmax(on: Vectors, row: Row, eps: Vector) -> None:
    """A power that is not lost has x - top above -105, so it is within 112u.

    In the sum, the errors of x - top have a weighted mean below (1 + log n) u, so it is within 30u.
    """
    _, powers, rest, error = _powers(on, row)
    scale = 1.0 / (rest + 1.0)
    least, most = around(scale, on.fma(error * scale, 1 / U, 160.0))
    powers.results(lambda power, w, b: (power * least, power * most))


def _log_of_powers(on: Vectors, row: Row) -> tuple[Vector, Vector, Vector]:
    """The top, the logarithm of the sum, and its absolute error: 178u from the sum, and 18u."""
    top, _, rest, error = _powers(on, row)
    logarithm = log(on, rest, plus=1.0)
    return top, logarithm, on.fma(logarithm, 208 * U, error / (rest + 1.0) + _LOST)


def _log_softmax(on: Vectors, row: Row, eps: Vector) -> None:
    """x - top is often a tie, with the result a hair below. That is widened, as in `functions`."""
    top, logarithm, error = _log_of_powers(on, row)

    def ends(x: Vector, w: Vector, b: Vector) -> Ends:
        gap = x - top
        high, low = around(gap - logarithm, 8.0)
        stretched = gap * (2.0**24 + 1)
        is_short = on.equal(stretched - (stretched - gap), gap)
        is_short &= on.equal(sum_error(x, -top, gap), 0.0)
        high += error
        return low - error, on.where(is_short, on.at_most(high, gap * (1 + 2.0**-35)), high)

    row.results(ends)


def _logsumexp(on: Vectors, row: Row, eps: Vector) -> None:
    top, logarithm, error = _log_of_powers(on, row)
    (nan_or_zero,) = row.sums(lambda x: on.at_most(abs(x), 0.0), lambda term: [term])
    is_finite, value = abs(top) < inf, top + logarithm
    radius = on.where(is_finite, on.fma(abs(value), 4 * U, error), 0.0)
    value = on.where(is_finite, value, top + nan_or_zero)
    row.result((value - radius, value + radius))


def _norm(centred: bool, on: Vectors, row: Row, eps: Vector) -> None:
    """Each deviation is taken n times over, as n x - Σ x, so that it is exact in a constant row.

    It is within 2u, and within `shift` absolutely. The root is then within 7u, `shift` times the
    scale, and half of its sum's error. The products and the last sum add 5u.
    """
    n, largest = row.length, row.largest(abs)
    high, low, sizes = row.sums(_itself, _splitter(row, largest)) if centred else (0.0, 0.0, 0.0)

    deviations = row.map(lambda x: on.fma(n, x, -high) - low if centred else x * n)
    widest = largest * n * 2.0
    split = _splitter(row, widest * widest)
    squares_high, squares_low = deviations.sums(lambda d: d * d, lambda term: split(term)[:2])
    squares = squares_high + squares_low
    # No low part is above its square, or 2u times the splitter's anchor.
    squares_sizes = on.at_most(squares * 1.01, n * n * widest * widest * (8 * U))
    # Divided first, since eps times n² could overflow.
    under_root = squares / (n * n * n) + eps
    scale = 1.0 / (on.sqrt(under_root) * n)
    shift = _lost(row, sizes) * scale * 1.01
    slack = _lost(row, squares_sizes) / (n * n * n) / under_root + shift + 24 * U

    def ends(deviation: Vector, w: Vector, b: Vector) -> Ends:
        term = deviation * scale * w
        radius = on.fma(abs(term), slack, on.fma(abs(w), shift, abs(b) * (4 * U)))
        value = term + b
        # An infinite weight needs the deviation's exact sign, so it is left open.
        return on.where(on.equal(abs(w), inf), 0.0, value - radius), value + radius

    deviations.results(ends)


FORMULAS: dict[str, Callable[[Vectors, Row, Vector], None]] = {
    "sum": lambda on, row, eps: row.result(_total(on, row)),
    "mean": _mean,
    "cumsum": _cumsum,
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "logsumexp": _logsumexp,
    "rms_norm": partial(_norm, False),
    "layer_norm": partial(_norm, True),
}
