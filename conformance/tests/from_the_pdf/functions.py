"""The true values of the functions (clause 15).

Operands are floats, which hold every operand exactly, with the sign of its zero. Float arithmetic
is used only where it is exact: on zeros, infinities and NaN.
"""

import math

from flint import arb
from true_values import Enclosed, Quotient, is_negative, square_root, value_of, within_reach
from values import INF, NAN, add, exponent, multiply

# e**256 is beyond 2**FAR, so an exponential or a tail rounds alike for all greater arguments.
LIMIT = 256.0


def clamped(x):
    return arb(max(-LIMIT, min(x, LIMIT)))


def signed(magnitude, negative):
    return -magnitude if negative else magnitude


def is_ordinary(x):
    return x != 0 and math.isfinite(x)


def fma(x, y, z):
    if not (is_ordinary(x) and is_ordinary(y)):
        # The product is a zero, an infinity or NaN, and floats follow FN-ARITHMETIC for those.
        return x * y + z
    if not math.isfinite(z):
        return z
    return Quotient(add(multiply(value_of(x), value_of(y)), value_of(z)))


def divide(x, y):
    if is_ordinary(x) and is_ordinary(y):
        return Quotient(value_of(signed(x, y < 0)), value_of(abs(y)))
    if math.isnan(x) or math.isnan(y) or abs(x) == abs(y):
        return NAN
    return signed(INF if math.isinf(x) or y == 0 else 0.0, is_negative(x) != is_negative(y))


def short_power(x, y):
    """x**y for a positive x, or None. It is never None where x**y is a tie."""
    v, (p, unit) = value_of(x), y.as_integer_ratio()
    for _ in range(unit.bit_length() - 1):
        if (v := square_root(v)) is None:
            return None
    zeros = (v[0] & -v[0]).bit_length() - 1
    m, e = v[0] >> zeros, v[1] + zeros
    if m == 1:
        return within_reach(1, e * p)
    # No tie has an odd factor in its denominator, or one above 2**25 in its numerator.
    return within_reach(m**p, e * p) if 0 <= p <= 25 else None


def positive_power(x, y, sign=1):
    if v := short_power(x, y):
        return Quotient((sign * v[0], v[1]))
    return Enclosed(lambda: sign * (y * arb(x).log()).max(-LIMIT).min(LIMIT).exp())


def power(x, y):
    """The table of FN-POW."""
    if y == 0 or x == 1:
        return 1.0
    if math.isnan(x) or math.isnan(y):
        return NAN
    if math.isinf(y):
        return 1.0 if x == -1 else 0.0 if (abs(x) < 1) == (y > 0) else INF
    negative = is_negative(x) and y % 2 == 1 and y.is_integer()
    if not is_ordinary(x):
        return signed(0.0 if (x == 0) == (y > 0) else INF, negative)
    if x < 0 and not y.is_integer():
        return NAN
    return positive_power(abs(x), y, signed(1, negative))


def log(x):
    return Enclosed(arb(x).log) if x > 0 else NAN


def log2(x):
    if math.frexp(x)[0] == 0.5:
        return float(exponent(value_of(x)))
    return Enclosed(lambda: arb(x).log() / arb.const_log2()) if x > 0 else NAN


def log1p(x):
    return Enclosed(arb(x).log1p) if x > -1 else -INF if x == -1 else NAN


def logistic(t):
    return 1 / (1 + (-t).exp())


def rectifier(tail):
    """The function max(x, 0) + tail(|x|), where the tail keeps its sign and decays."""
    return lambda x: Enclosed(lambda: tail(clamped(abs(x))), value_of(max(x, 0.0)))


def gelu_tanh_tail(a):
    # (1 + tanh u) / 2 is logistic(2 u).
    return -a * logistic(-2 * (2 / arb.pi()).sqrt() * (a + 44715 * a**3 / 10**6))


softplus = rectifier(lambda a: (-a).exp().log1p())
LN_2 = softplus(0.0)


def unary(ordinary, *special):
    """A row of FN-SPECIAL: the true values at -inf, -0, +0 and +inf."""

    def function(x):
        if is_ordinary(x):
            return ordinary(x)
        if math.isnan(x):
            return NAN
        return special[(1 if is_negative(x) else 2) if x == 0 else (0 if x < 0 else 3)]

    return (function, "x")


# Each function, with the names of its operands.
FUNCTIONS = {
    "add": (lambda x, y: fma(x, 1.0, y), "x y"),
    "subtract": (lambda x, y: fma(x, 1.0, -y), "x y"),
    "multiply": (lambda x, y: fma(x, y, -0.0), "x y"),
    "divide": (divide, "x y"),
    "fma": (fma, "x y z"),
    "pow": (power, "x y"),
    "sqrt": unary(lambda x: power(x, 0.5), NAN, -0.0, 0.0, INF),
    "rsqrt": unary(lambda x: power(x, -0.5), NAN, -INF, INF, 0.0),
    "exp": unary(lambda x: Enclosed(clamped(x).exp), 0.0, 1.0, 1.0, INF),
    "exp2": unary(lambda x: power(2.0, x), 0.0, 1.0, 1.0, INF),
    "expm1": unary(lambda x: Enclosed(clamped(x).expm1), -1.0, -0.0, 0.0, INF),
    "log": unary(log, NAN, -INF, -INF, INF),
    "log2": unary(log2, NAN, -INF, -INF, INF),
    "log1p": unary(log1p, NAN, -0.0, 0.0, INF),
    "sin": unary(lambda x: Enclosed(arb(x).sin), NAN, -0.0, 0.0, NAN),
    "cos": unary(lambda x: Enclosed(arb(x).cos), NAN, 1.0, 1.0, NAN),
    "tanh": unary(lambda x: Enclosed(clamped(x).tanh), -1.0, -0.0, 0.0, 1.0),
    "erf": unary(lambda x: Enclosed(clamped(x).erf), -1.0, -0.0, 0.0, 1.0),
    "sigmoid": unary(lambda x: Enclosed(lambda: logistic(clamped(x))), 0.0, 0.5, 0.5, 1.0),
    "softplus": unary(softplus, 0.0, LN_2, LN_2, INF),
    "silu": unary(rectifier(lambda a: -a * logistic(-a)), -0.0, -0.0, 0.0, INF),
    "gelu": unary(rectifier(lambda a: -a * (a / arb(2).sqrt()).erfc() / 2), -0.0, -0.0, 0.0, INF),
    "gelu_tanh": unary(rectifier(gelu_tanh_tail), -0.0, -0.0, 0.0, INF),
}
