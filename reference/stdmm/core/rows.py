"""Operations on a row of values (clause 16).

Each first sums up the whole row, exactly or between bounds, and then rounds every result from that.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from stdmm.core import series
from stdmm.core.exact import sum_of_products
from stdmm.core.formats import Format
from stdmm.core.functions import quotient
from stdmm.core.intervals import Interval, point, rounded, whole
from stdmm.core.rounding import project
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    NOT_A_NUMBER,
    ONE,
    ZERO,
    Value,
    add,
    finite,
    infinity,
    multiply,
    total,
)

SUMS, SOFTMAXES = ("sum", "mean", "cumsum"), ("softmax", "log_softmax", "logsumexp")
NORMS = ("rms_norm", "layer_norm")
ROWS = (*SUMS, *SOFTMAXES, *NORMS)
REDUCTIONS = ("sum", "mean", "logsumexp")
"""These give one result for the row. The others give one for each of its values."""

Results = Callable[[int], int]
"""The code at each index of one row's results."""


def positive_zero(code: int, out: Format) -> int:
    """Clause 16 [ROW-ZERO]."""
    return 0 if out.has_negative_zero and code == out.sign_mask else code


def prefix_sums(x: Sequence[Value]) -> list[Value]:
    """Clause 16 [ROW-SUM]: the exact sum up to each value."""
    sums, so_far = [], ZERO
    for value in x:
        so_far = add(so_far, value)
        sums.append(so_far)
    return sums


def mean(row_sum: Value, count: int, out: Format) -> int:
    """Clause 16 [ROW-SUM]: the empty row gives 0 / 0."""
    return project(quotient(row_sum, finite(count, 0)), out)


def softmax_bounds(name: str, x: Value, top: Interval, powers: Interval, bits: int) -> Interval:
    """Clause 16 [ROW-SOFTMAX]: the result at a finite x. `powers` is the sum of e^(x_j - top).

    The results are irrational, by the Lindemann–Weierstrass theorem, unless all finite entries are
    equal, and then `powers` is exact. Entries far below the top only make its low end an open one.
    """
    if name == "softmax":
        return series.exp(point(x) - top, bits).over(powers, bits)
    logsumexp = top + series.log(powers, bits)
    return logsumexp if name == "logsumexp" else point(x) - logsumexp


def _softmaxes(name: str, x: Sequence[Value], out: Format) -> Results:
    """Clause 16 [ROW-SOFTMAX]."""
    present = [point(value) for value in x if value.kind == FINITE]
    has_nan = any(value.kind == NOT_A_NUMBER for value in x)
    has_infinity = any(value.kind == INFINITE and not value.negative for value in x)
    if has_nan or has_infinity or not present:
        special = infinity(not has_infinity) if name == "logsumexp" and not has_nan else NAN
        return lambda index: project(special, out)
    scale = max(number.scale for number in present)
    top = max(present, key=lambda number: number.at_scale(scale).low)
    powers = cache(lambda bits: sum((series.exp(y - top, bits) for y in present), whole(0)))

    def result(index: int) -> int:
        """Clause 16."""
        if x[index].kind == INFINITE and name != "logsumexp":
            return project(ZERO if name == "softmax" else x[index], out)
        code = rounded(lambda bits: softmax_bounds(name, x[index], top, powers(bits), bits), out)
        return positive_zero(code, out)

    return result


class Moments(NamedTuple):
    """Clause 16: a row's length n, n times its centre, and n² times what is under the root."""

    length: Interval
    centre: Interval
    square: Interval


def moments(name: str, row_sum: Value, squares: Value, count: int, eps: Value) -> Moments:
    """Clause 16 [ROW-NORM, ROW-EPS]: all three are exact."""
    n, centre = whole(count), point(row_sum) if name == "layer_norm" else whole(0)
    return Moments(n, centre, n * point(squares) - centre * centre + n * n * point(eps))


def normalised(x: Value, w: Value, b: Value, row: Moments, out: Format) -> int:
    """Clause 16 [ROW-NORM]: w · (x - μ) / root + b.

    The first term goes under one root, which is then exact whenever the result could be a tie.
    """
    if row.square.low == 0:
        return project(NAN, out)
    deviation = row.length * point(x) - row.centre
    term = multiply(w, finite(deviation.low, -deviation.scale))
    if term.kind != FINITE or b.kind != FINITE:
        return project(add(term, b), out)
    sign, square = whole(-1 if term.negative else 1), point(multiply(term, term))
    code = rounded(
        lambda bits: sign * series.sqrt(square.over(row.square, bits), bits) + point(b), out
    )
    return positive_zero(code, out)


def row_results(
    name: str,
    x: Sequence[Value],
    out: Format,
    weight: Sequence[Value] | None = None,
    bias: Sequence[Value] | None = None,
    eps: Value | None = None,
) -> Results:
    """Clause 16 [ROW-FORMATS, ROW-VALUE, ROW-SUM]: each result is its true value, rounded once."""
    if name in SOFTMAXES:
        return _softmaxes(name, x, out)
    if name == "cumsum":
        prefixes = prefix_sums(x)
        return lambda index: project(prefixes[index], out)
    row_sum = total(x)
    if name in SUMS:
        return lambda index: project(row_sum, out) if name == "sum" else mean(row_sum, len(x), out)
    if row_sum.kind != FINITE:
        return lambda index: project(NAN, out)
    row = moments(name, row_sum, sum_of_products(x, x), len(x), eps or ZERO)
    w = [ONE] * len(x) if weight is None else weight
    b = [ZERO] * len(x) if bias is None else bias
    return lambda index: normalised(x[index], w[index], b[index], row, out)


def row_operation(
    name: str,
    x: Sequence[Value],
    out: Format,
    *,
    weight: Sequence[Value] | None = None,
    bias: Sequence[Value] | None = None,
    eps: Value | None = None,
) -> list[int]:
    """Clause 16 [ROW-VALUE]: the codes of all of a row's results."""
    result = row_results(name, x, out, weight, bias, eps)
    return [result(index) for index in range(1 if name in REDUCTIONS else len(x))]
