"""True values, and their one rounding (FN-VALUE, ROW-VALUE).

A true value is a `Quotient`, an `Enclosed`, or a float, which may be -0, an infinity or NaN.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from flint import ctx
from rounding import encode_keeping_sign, round_to
from values import ONE, ZERO, add, is_nan

# Anchors and ties are multiples of 2**-150 below 2**130. So all tails of one sign below 2**-FAR
# round alike, as do all above 2**FAR.
FAR = 200


class Quotient(NamedTuple):
    """Exactly dividend / divisor, where the divisor is positive. Its zero is +0."""

    dividend: tuple
    divisor: tuple = ONE


class Enclosed(NamedTuple):
    """anchor + tail(), where tail() is an Arb ball at the current precision.

    Unless the ball is exact, the sum is neither zero nor a tie, so that some precision decides
    it. Where the sum can lie astronomically near a tie, that tie is the anchor.
    """

    tail: Callable
    anchor: tuple = ZERO


def value_of(x):
    """The value of a float, in the form of the module `values`."""
    if not math.isfinite(x):
        return x
    m, unit = x.as_integer_ratio()
    return (m, 1 - unit.bit_length())


def is_negative(x):
    return math.copysign(1, x) < 0


def square_root(v):
    """The root of a positive value, or None if it is irrational."""
    m, e = v[0] << v[1] % 2, v[1] // 2
    root = math.isqrt(m)
    return (root, e) if root * root == m else None


def within_reach(m, e):
    """m * 2**e, or if that is beyond 2**FAR or 2**-FAR, a tail that rounds like it."""
    size = m.bit_length() + e
    if abs(size) <= FAR:
        return (m, e)
    return ((m > 0) - (m < 0), FAR if size > 0 else -FAR)


def code_of(true, fmt, signed_zero):
    """The result's code. A zero is +0 unless `signed_zero` is set."""

    def code(r, negative):
        return encode_keeping_sign(r, fmt, signed_zero and negative)

    if isinstance(true, float):
        return code(round_to(value_of(true), fmt), is_negative(true))
    if isinstance(true, Quotient):
        return code(round_to(true.dividend, fmt, divisor=true.divisor), true.dividend[0] < 0)
    ctx.prec = 64
    while True:
        ball = true.tail()
        if ball.is_finite():
            low, high = (
                add(true.anchor, within_reach(*map(int, end.man_exp())))
                for end in (ball.lower(), ball.upper())
            )
            r = round_to(low, fmt)
            # Overflows of both signs share one code in a format without infinities.
            spans_the_range = is_nan(r) and low[0] < 0 < high[0]
            lowest = code(r, low[0] < 0)
            if lowest == code(round_to(high, fmt), high[0] < 0) and not spans_the_range:
                return lowest
        ctx.prec *= 2
