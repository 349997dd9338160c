"""The ends of each elementwise function (clause 15).

Where a result is a hair from x or x / 2, which may be ties, the hair is widened to about 2^-35 of
it. Ties have at most 25 bits, so none is crossed, and the ends then settle.
"""

from collections.abc import Callable
from math import inf, nan

from stdmm.core import series
from stdmm.core.intervals import whole
from stdmm.engines.formulas.elementary import (
    FAR,
    LN_2,
    LOG2_E,
    ROOT_2,
    TAIL_END,
    clamped,
    exp,
    expm1,
    log,
    nearest,
    rough_power,
    rough_tail,
    scaled_tail,
    sine,
    small_erf,
    small_expm1,
)
from stdmm.engines.formulas.vectors import BIAS, Ends, U, Vector, Vectors, around, sum_error

UNITS = 128.0
"""The error allowed where a formula does not say. The largest below is 90u."""
_HAIR = 2.0**-35
_LINEAR = series.root_over_pi(8, 256)
_CUBIC = _LINEAR * whole(44_715).over(whole(1_000_000), 256)


def _add(on: Vectors, x: Vector, y: Vector) -> Ends:
    """Exact ties are common in a sum, so an exact sum has no slack."""
    total = x + y
    return around(total, on.where(on.equal(sum_error(x, y, total), 0.0), 0.0, 4.0))


def _exact(value: Vector) -> Ends:
    return value, value


def _sigmoid(on: Vectors, x: Vector) -> Vector:
    """Within 9u. At 22 it is short of 1 by 2^-32."""
    x = clamped(on, on.copysign(on.at_least(abs(x), _HAIR), x), most=22.0)
    return 1.0 / (exp(on, -x) + 1.0)


def _silu(on: Vectors, x: Vector) -> Ends:
    return around(on.at_least(x, -FAR) * _sigmoid(on, x), UNITS)


def _gelu_tanh(on: Vectors, x: Vector) -> Ends:
    """The argument is within 4u, and the sigmoid multiplies that by at most its size."""
    x = on.at_least(x, -12.0)
    argument = x * on.fma(x * x, nearest(_CUBIC), nearest(_LINEAR))
    units = on.fma(on.at_most(abs(argument), FAR), 5.0, 32.0)
    return around(x * _sigmoid(on, argument), units)


def _gelu(on: Vectors, x: Vector) -> Ends:
    """Within 90u. At 6.25 the tail is 2^-32, and at -15 the result is far below 2^-150."""
    x = on.at_least(x, -TAIL_END)
    size = on.at_least(abs(on.at_most(x, 6.25)), _HAIR)
    tail = exp(on, size * size * -0.5) * scaled_tail(on, size)
    return around(x * on.where(x < 0.0, tail, 1.0 - tail), UNITS)


def _rough_gelu(on: Vectors, x: Vector) -> Ends:
    """What is taken from a positive x is at most the result."""
    size = on.at_most(abs(x), TAIL_END)
    return around(on.fma(-size, rough_tail(on, size), on.at_least(x, 0.0)), 2.0**-38 / U)


def _erf(on: Vectors, x: Vector) -> Ends:
    """From 0.5 on, what is taken from 1 is at most 0.93 times the result, and within 90u."""
    size = on.at_most(abs(x), 6.0)
    tail = exp(on, -(size * size)) * scaled_tail(on, size * ROOT_2)
    value = on.where(size < 0.5, small_erf(on, size), on.fma(tail, -2.0, 1.0))
    return around(on.copysign(value, x), UNITS)


def _softplus(on: Vectors, x: Vector) -> Ends:
    """Within 26u."""
    remainder = log(on, exp(on, on.at_least(-abs(x), -FAR)), plus=1.0)
    return around(on.at_least(x, 0.0) + on.at_least(remainder, x * _HAIR), UNITS)


def _tanh(on: Vectors, x: Vector) -> Ends:
    """Within 23u."""
    grown = expm1(on, on.at_most(abs(x), 20.0) * 2.0)
    return around(on.copysign(grown / (grown + 2.0), x), UNITS)


def _exp2(on: Vectors, x: Vector) -> Ends:
    x = clamped(on, x)
    k = on.rint(x)
    return around(on.power_of_two(k + BIAS) * (small_expm1(on, (x - k) * LN_2) + 1.0), UNITS)


def _wave(on: Vectors, x: Vector, phase: float, sign: Vector) -> Ends:
    """Within 26u, unless x is so near a zero that the reduction's absolute error counts."""
    value, distance = sine(on, abs(x), phase)
    too_near = distance < on.at_most(abs(x), 1.0) * 2.0**-40
    return around(value * sign, on.where(too_near, 2 / U, UNITS))


def _pow(on: Vectors, x: Vector, y: Vector) -> Ends:
    """y log |x| is within 19u, which the exponential multiplies by its size. Squares are exact."""
    is_one = on.equal(abs(x), 1.0) | on.equal(y, 0.0)
    power = clamped(on, on.where(is_one, 0.0, y * log(on, abs(x))))
    is_whole, is_even = on.equal(on.rint(y), y), on.equal(on.rint(y * 0.5), y * 0.5)
    value = exp(on, power)
    value = on.where(is_whole & ~is_even, on.copysign(value, x), value)
    value = on.where((x < 0.0) & (x > -inf) & ~is_whole, nan, value)
    is_square = on.equal(y, 2.0)
    units = on.where(is_square, 0.0, on.fma(abs(power), 20.0, 16.0))
    return around(on.where(is_square, x * x, value), units)


FORMULAS: dict[str, Callable[..., Ends]] = {
    "add": _add,
    "subtract": lambda on, x, y: _add(on, x, -y),
    "multiply": lambda on, x, y: _exact(x * y),
    # A quotient that is not a tie is at least 2^-49 from one, so binary64 never rounds it onto one.
    "divide": lambda on, x, y: _exact(x / y),
    "fma": lambda on, x, y, z: _add(on, x * y, z),
    "pow": _pow,
    "sqrt": lambda on, x: around(on.sqrt(x), 8.0),
    "rsqrt": lambda on, x: around(1.0 / on.sqrt(x), 8.0),
    "exp": lambda on, x: around(exp(on, clamped(on, x)), 10.0),
    "exp2": _exp2,
    "expm1": lambda on, x: around(expm1(on, clamped(on, x)), UNITS),
    "log": lambda on, x: around(log(on, x), UNITS),
    "log2": lambda on, x: around(log(on, x, base_two=True), UNITS),
    "log1p": lambda on, x: around(on.copysign(log(on, x, plus=1.0), x), UNITS),
    "sin": lambda on, x: _wave(on, x, 0.0, on.copysign(1.0, x)),
    "cos": lambda on, x: _wave(on, x, 0.5, 1.0),
    "tanh": _tanh,
    "erf": _erf,
    "sigmoid": lambda on, x: around(_sigmoid(on, x), UNITS),
    "silu": _silu,
    "softplus": _softplus,
    "gelu": _gelu,
    "gelu_tanh": _gelu_tanh,
}
ROUGH: dict[str, Callable[..., Ends]] = {
    "exp": lambda on, x: around(rough_power(on, clamped(on, x), LOG2_E), 2.0**-39 / U),
    "gelu": _rough_gelu,
}
"""Cheaper formulas with wider ends. An engine may try one first, and the other where that fails."""
