"""Functions of one, two and three values (clause 15).

Each is a table of special cases, and bounds on the true value elsewhere. Those bounds are exact
wherever the value could be a tie. By the Lindemann–Weierstrass theorem, the functions built on e^x
are irrational at all the other inputs. For `erf` and the two `gelu` no such theorem is known, but
they have at most 2^32 inputs, and every one has been run.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from stdmm.core import series
from stdmm.core.formats import BINARY64, FLOATING_RESULTS, MXINT8_ELEMENT, NARROW, WIDE, Format
from stdmm.core.intervals import Bounds, Interval, point, rounded, whole
from stdmm.core.rounding import convert
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    NOT_A_NUMBER,
    ONE,
    ZERO,
    Value,
    add,
    divide,
    exceeds,
    finite,
    infinity,
    is_multiple,
    is_zero,
    multiply,
)

INPUTS = tuple(x for x in (*WIDE, *NARROW) if x not in (BINARY64, MXINT8_ELEMENT))
RESULTS = tuple(x for x in FLOATING_RESULTS if x != BINARY64)

_MINUS_ONE, _MINUS_ZERO = finite(-1, 0), Value(FINITE, True, 0, 0)
_INFINITY, _MINUS_INFINITY = infinity(False), infinity(True)
_HALF, _UNIT, _TWO = Interval(1, 1, 1), whole(1), whole(2)
_OVERFLOWS = 100
"""e to this power is beyond every result format."""
_LONGEST_TIE = 150
"""A tie is an odd number below 2^25 times 2^-150 or more, so no higher power of a number is one."""
_QUOTIENT_BITS = 25


def _exp(x: Interval, bits: int) -> Interval:
    """Clause 15: e^x, or a number that overflows as it does."""
    x = x.at_scale(max(x.scale, 0))
    limit = _OVERFLOWS << x.scale
    return series.exp(Interval(min(x.low, limit), min(x.high, limit), x.scale), bits)


def _power(x: Interval, y: Interval, bits: int) -> Interval:
    """Clause 15: x^y, for a positive x. It is rational only if x has the root that y asks for."""
    while (count := y.at_scale(0)).low != count.high:
        root = series.sqrt(x, 0)
        if root.low != root.high:
            return _exp(series.log(x, bits) * y, bits)
        x, y = root, y * _TWO
    if abs(count.low) > _LONGEST_TIE:
        return _exp(series.log(x, bits) * y, bits)
    units = pow(x.low, abs(count.low))
    power = Interval(units, units, x.scale * abs(count.low))
    return power if count.low >= 0 else _UNIT.over(power, bits)


def _softplus(x: Interval, bits: int) -> Interval:
    """Clause 15: log(1 + e^x), as the larger of x and 0 plus a positive remainder."""
    larger, smaller = (x, whole(0)) if x.low > 0 else (whole(0), x)
    return larger + series.log(_UNIT + series.exp(smaller - larger, bits), bits)


def _gelu(x: Interval, bits: int) -> Interval:
    """Clause 15."""
    return x * _HALF * (_UNIT + series.erf(x * series.sqrt(_HALF, bits), bits))


def _gelu_tanh(x: Interval, bits: int) -> Interval:
    """Clause 15: (1 + tanh u) / 2 is sigmoid(2u)."""
    cubic = x + whole(44_715).over(whole(1_000_000), bits) * x * x * x
    return x * series.sigmoid(_TWO * series.root_over_pi(2, bits) * cubic, bits)


class _Unary(NamedTuple):
    """Clause 15 [FN-SPECIAL]: a function of one value, with its results at the special ones."""

    at_minus_infinity: Value
    at_zeros: tuple[Value, Value] | None
    """At +0 and -0, where the bounds do not serve."""
    at_infinity: Value
    bounds: series.Enclosure
    least: Value | None = None
    """Where the domain begins. Below it the result is NaN."""


_ZEROS, _POLES, _INFINITIES = (
    (ZERO, _MINUS_ZERO),
    (_MINUS_INFINITY,) * 2,
    (_INFINITY, _MINUS_INFINITY),
)
_UNARY = {
    "sqrt": _Unary(NAN, _ZEROS, _INFINITY, series.sqrt, ZERO),
    "rsqrt": _Unary(NAN, _INFINITIES, ZERO, lambda x, n: _UNIT.over(series.sqrt(x, n), n), ZERO),
    "exp": _Unary(ZERO, None, _INFINITY, _exp),
    "exp2": _Unary(ZERO, None, _INFINITY, lambda x, n: _power(_TWO, x, n)),
    "expm1": _Unary(_MINUS_ONE, _ZEROS, _INFINITY, lambda x, n: _exp(x, n) - _UNIT),
    "log": _Unary(NAN, _POLES, _INFINITY, series.log, ZERO),
    "log2": _Unary(NAN, _POLES, _INFINITY, series.log2, ZERO),
    "log1p": _Unary(NAN, _ZEROS, _INFINITY, lambda x, n: series.log(_UNIT + x, n), _MINUS_ONE),
    "sin": _Unary(NAN, _ZEROS, NAN, lambda x, n: series.sine(x, 0, n)),
    "cos": _Unary(NAN, None, NAN, lambda x, n: series.sine(x, 1, n)),
    "tanh": _Unary(_MINUS_ONE, _ZEROS, ONE, lambda x, n: _TWO * series.sigmoid(x + x, n) - _UNIT),
    "erf": _Unary(_MINUS_ONE, _ZEROS, ONE, series.erf),
    "sigmoid": _Unary(ZERO, None, ONE, series.sigmoid),
    "silu": _Unary(_MINUS_ZERO, _ZEROS, _INFINITY, lambda x, n: x * series.sigmoid(x, n)),
    "softplus": _Unary(ZERO, None, _INFINITY, _softplus),
    "gelu": _Unary(_MINUS_ZERO, _ZEROS, _INFINITY, _gelu),
    "gelu_tanh": _Unary(_MINUS_ZERO, _ZEROS, _INFINITY, _gelu_tanh),
}


def _unary(f: _Unary, x: Value) -> Value | Bounds:
    """Clause 15 [FN-NAN, FN-SPECIAL]."""
    if x.kind == NOT_A_NUMBER:
        return NAN
    if x.kind == INFINITE:
        return f.at_minus_infinity if x.negative else f.at_infinity
    if is_zero(x) and f.at_zeros is not None:
        return f.at_zeros[x.negative]
    if f.least is not None and x.negative and not exceeds(f.least, x):
        return NAN if exceeds(x, f.least) else _MINUS_INFINITY
    return lambda bits: f.bounds(point(x), bits)


def signed_sum(x: Value, y: Value) -> Value:
    """Clause 15 [FN-ARITHMETIC]: x + y. An exact zero is -0 only if both are."""
    z = add(x, y)
    return Value(FINITE, x.negative and y.negative, 0, 0) if is_zero(z) else z


def difference(x: Value, y: Value) -> Value:
    """Clause 15 [FN-ARITHMETIC]: x - y."""
    return signed_sum(x, Value(y.kind, not y.negative, y.significand, y.exponent))


def quotient(x: Value, y: Value) -> Value:
    """Clause 15 [FN-ARITHMETIC]: x / y, or a stand-in that rounds as it does."""
    if y.kind == INFINITE:
        return multiply(x, Value(FINITE, y.negative, 0, 0))
    if is_zero(y):
        return multiply(x, infinity(y.negative))
    return divide(x, y, _QUOTIENT_BITS) if x.kind == y.kind == FINITE else multiply(x, y)


def _pow(x: Value, y: Value) -> Value | Bounds:
    """Clause 15 [FN-POW]."""
    is_unit = x.kind == FINITE and not exceeds(x, ONE) and not exceeds(ONE, x)
    if is_zero(y) or (is_unit and (not x.negative or y.kind == INFINITE)):
        return ONE
    if NOT_A_NUMBER in (x.kind, y.kind):
        return NAN
    negative = x.negative and y.kind == FINITE and is_multiple(y, 0) and not is_multiple(y, 1)
    if INFINITE in (x.kind, y.kind) or is_zero(x):
        grows = (x.kind == INFINITE or exceeds(x, ONE)) != y.negative
        return infinity(negative) if grows else Value(FINITE, negative, 0, 0)
    if x.negative and not is_multiple(y, 0):
        return NAN
    size, sign = point(x._replace(negative=False)), whole(-1 if negative else 1)
    return lambda bits: sign * _power(size, point(y), bits)


_SEVERAL: dict[str, Callable[..., Value | Bounds]] = {
    "add": signed_sum,
    "subtract": difference,
    "multiply": multiply,
    "divide": quotient,
    "fma": lambda x, y, z: signed_sum(multiply(x, y), z),
    "pow": _pow,
}
FUNCTIONS = dict.fromkeys(_SEVERAL, 2) | {"fma": 3} | dict.fromkeys(_UNARY, 1)
"""How many operands each takes."""


def true_value(name: str, operands: Sequence[Value]) -> Value | Bounds:
    """Clause 15 [FN-VALUE]: the result before it is rounded."""
    return _unary(_UNARY[name], *operands) if name in _UNARY else _SEVERAL[name](*operands)


def function(name: str, operands: Sequence[Value], out: Format) -> int:
    """Clause 15 [FN-FORMATS, FN-VALUE, FN-ZERO]: the code of the true value, rounded once."""
    result = true_value(name, operands)
    return convert(result, out) if isinstance(result, Value) else rounded(result, out)
