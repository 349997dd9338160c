"""Settling the few results of a row operation that binary64 leaves open.

The row is summed up in NumPy, exactly or nearly so, and the core rounds each open result from that.
So one open result does not cost the reference's time on its whole row.
"""

from functools import cache
from itertools import accumulate, groupby, pairwise

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.core import rows, series
from stdmm.core.intervals import Interval, decide, point, whole
from stdmm.core.rounding import project
from stdmm.core.values import FINITE, ONE, ZERO, Value, add, finite
from stdmm.engines import reference
from stdmm.engines.formulas.elementary import FAR, LN_2_HIGH, LN_2_LOW, LOG2_E, nearest
from stdmm.engines.formulas.vectors import sum_error
from stdmm.engines.problem import Rows

_STEPS, _BITS = 1024, 256


def _value(x: float) -> Value:
    numerator, denominator = x.as_integer_ratio()
    return finite(numerator, 1 - denominator.bit_length())


def exact_sum(terms: Array) -> Value:
    """The sum of values far from overflow. Each pass takes high parts, as the formulas do."""
    total = ZERO
    while (terms := terms[terms != 0]).size:
        anchor = 4.0 * terms.size * np.abs(terms).max()
        high = (terms + anchor) - anchor
        total, terms = add(total, _value(float(high.sum()))), terms - high
    return total


@cache
def _roots_of_two() -> Array:
    """2^(j / _STEPS) for each j, in a high and a low part."""
    root = series.exp(series.log_of_two(_BITS) * point(_value(1 / _STEPS)), _BITS)
    roots = accumulate(
        [root] * (_STEPS - 1), lambda x, y: (x * y).at_scale(_BITS), initial=whole(1)
    )
    return np.array([(nearest(x), nearest(x - point(_value(nearest(x))))) for x in roots]).T


def sum_of_powers(x: Array, top: float) -> Interval:
    """Σ e^(x - top), for finite x.

    Each term is 2^(k / _STEPS) e^r with |r| < 2^-11.5. Five roundings of numbers no larger than r,
    and one product that is left out, keep it within 2^-61.
    """
    far, equal = int((x - top < -FAR).sum()), int((x == top).sum())
    x = x[(x - top >= -FAR) & (x != top)]
    gap = x - top
    k = np.rint(gap * (LOG2_E * _STEPS))
    r = (gap - k * (LN_2_HIGH / _STEPS)) + (sum_error(x, -top, gap) - k * (LN_2_LOW / _STEPS))
    grown = r + r * r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r / 120)))
    powers, steps = np.divmod(k.astype(np.int32), _STEPS)
    high, low = np.ldexp(_roots_of_two()[:, steps], powers)
    near = point(exact_sum(np.concatenate([high, high * grown + low])))
    return whole(equal) + near + near * Interval(-1, 1, 61) + Interval(0, far, 245)


def _codes(request: Rows, row: int, columns: list[int]) -> list[int | None]:
    """The results in these columns, or None for one that needs the reference."""
    name, out = request.name, request.out
    x = Encoded(request.x.codes[row], request.x.format).binary64()
    values = [reference.value_at(request.x, (row, column), ZERO) for column in columns]
    if name in rows.SOFTMAXES:
        x = x[x != -np.inf]
    if not (x.size and np.isfinite(x).all()):
        return [None] * len(columns)
    if name in rows.SOFTMAXES:
        top, powers = point(_value(float(x.max()))), sum_of_powers(x, x.max())
        codes = {
            value: decide(rows.softmax_bounds(name, value, top, powers, _BITS), out)
            for value in set(values)
            if value.kind == FINITE or name == "logsumexp"
        }
        return [code and rows.positive_zero(code, out) for code in map(codes.get, values)]
    if name == "cumsum":
        parts = (exact_sum(x[start + 1 : end + 1]) for start, end in pairwise([-1, *columns]))
        return [project(prefix, out) for prefix in accumulate(parts, add)]
    if name in rows.SUMS:
        return [rows.mean(exact_sum(x), x.size if name == "mean" else 1, out)]
    moments = rows.moments(name, exact_sum(x), exact_sum(x * x), x.size, request.eps)
    normalised = cache(lambda x, w, b: rows.normalised(x, w, b, moments, out))
    return [
        normalised(
            value,
            reference.value_at(request.weight, (row, column), ONE),
            reference.value_at(request.bias, (row, column), ZERO),
        )
        for value, column in zip(values, columns, strict=True)
    ]


def settle(request: Rows, open_rows: Array, open_columns: Array) -> list[int]:
    """The codes at these places, which are in ascending order."""
    settled = []
    places = zip(open_rows.tolist(), open_columns.tolist(), strict=True)
    for row, group in groupby(places, key=lambda place: place[0]):
        columns = [column for _, column in group]
        codes = _codes(request, row, columns)
        slowly = cache(lambda row=row: reference.results_of_row(request, row))
        settled += [slowly()(i) if x is None else x for i, x in zip(columns, codes, strict=True)]
    return settled
