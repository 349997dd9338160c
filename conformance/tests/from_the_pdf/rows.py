"""The true values of the row operations (clause 16). A row is a list of values."""

from collections import Counter
from functools import cache
from itertools import accumulate

from flint import arb, ctx
from true_values import Enclosed, Quotient, square_root
from values import (
    INF,
    NAN,
    ONE,
    ZERO,
    add,
    is_finite,
    is_nan,
    is_zero,
    less,
    multiply,
    negate,
    total,
)


def quotient(v, n=1):
    return Quotient(v, (n, 0)) if is_finite(v) else v


def mean(row):
    return [quotient(total(row), len(row)) if row else NAN]


def once_for_each_precision(ball):
    cached = cache(lambda _: ball())
    return lambda: cached(ctx.prec)


class Exponentials:
    """S as e**top * (peaks + rest()), for a row with a finite entry, and no NaN or +inf.

    By the Lindemann-Weierstrass theorem, a softmax is rational only if rest() is 0, and ln S only
    if there is also just one peak.
    """

    def __init__(self, row):
        counts = Counter(filter(is_finite, row))
        self.top = next(iter(counts))
        for v in counts:
            if less(self.top, v):
                self.top = v
        # One format gives each value as one pair, so equal entries have one key.
        self.peaks = counts.pop(self.top)
        self.rest = once_for_each_precision(
            lambda: sum((n * arb(self.gap(v)).exp() for v, n in counts.items()), arb(0))
        )
        self.log = once_for_each_precision(lambda: (self.rest() + (self.peaks - 1)).log1p())

    def gap(self, v):
        return add(v, negate(self.top))

    def softmax(self, v):
        k = self.peaks
        if not is_finite(v):
            return 0.0
        if v == self.top and k.bit_count() == 1:
            # 1 / k may be a tie, and the rest astronomically small.
            anchor = (1, 1 - k.bit_length())
            return Enclosed(lambda: -self.rest() / (k * (k + self.rest())), anchor)
        return Enclosed(lambda: arb(self.gap(v)).exp() / (k + self.rest()))

    def log_softmax(self, v):
        return Enclosed(lambda: -self.log(), self.gap(v)) if is_finite(v) else -INF


def special_logsumexp(row):
    """The first three rows of ROW-SOFTMAX, or None if none applies."""
    if any(map(is_nan, row)):
        return NAN
    if INF in row:
        return INF
    return None if any(map(is_finite, row)) else -INF


def logsumexp(row):
    if (special := special_logsumexp(row)) is not None:
        return [special]
    s = Exponentials(row)
    return [Enclosed(s.log, s.top)]


def each_entry(method):
    def operation(row):
        if special_logsumexp(row) is not None:
            return [NAN] * len(row)
        s = Exponentials(row)
        return [method(s, v) for v in row]

    return operation


def normalise(row, centre, eps, weight, bias):
    """ROW-NORM, where `centre` is n times the mean, or zero."""
    n = len(row)
    if not all(map(is_finite, row)):
        return [NAN] * n
    # With d = n (x - mean), t is n d / sqrt(square), and nothing has been divided.
    deviations = [add(multiply((n, 0), v), negate(centre)) for v in row]
    squares = total(multiply(d, d) for d in deviations)
    square = multiply((n, 0), add(squares, multiply((n**3, 0), eps)))
    if is_zero(square):
        return [NAN] * n
    root = square_root(square)
    reciprocal = once_for_each_precision(lambda: arb(square).rsqrt())

    def result(d, w, b):
        scaled = multiply(w, multiply((n, 0), d))
        if not (is_finite(scaled) and is_finite(b)):
            return add(scaled, b)
        if root:
            return Quotient(add(scaled, multiply(b, root)), root)
        return Enclosed(lambda: arb(scaled) * reciprocal(), b)

    return list(map(result, deviations, weight or [ONE] * n, bias or [ZERO] * n))


def rms_norm(row, eps, weight=None):
    return normalise(row, ZERO, eps, weight, None)


def layer_norm(row, eps, weight=None, bias=None):
    return normalise(row, total(row), eps, weight, bias)


# Each operation, with the names of its inputs.
ROW_OPERATIONS = {
    "sum": (lambda row: [quotient(total(row))], "x"),
    "mean": (mean, "x"),
    "cumsum": (lambda row: map(quotient, accumulate(row, add)), "x"),
    "softmax": (each_entry(Exponentials.softmax), "x"),
    "log_softmax": (each_entry(Exponentials.log_softmax), "x"),
    "logsumexp": (logsumexp, "x"),
    "rms_norm": (rms_norm, "x eps weight"),
    "layer_norm": (layer_norm, "x eps weight bias"),
}
