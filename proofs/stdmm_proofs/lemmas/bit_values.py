"""Comparing values whose fields are bit-vectors. Nothing here calls the core."""

from typing import Any

from stdmm.core.values import FINITE, NOT_A_NUMBER, Value
from stdmm_proofs.symbolic.bounded import Bounded
from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import implies, no


def number(significand: Any, exponent: Any, negative: Any = False) -> Value:
    return Value(FINITE, negative, significand, exponent)


def negated(x: Any) -> Any:
    return x._replace(negative=no(x.negative))


def scaled(x: Any, exponent: Any) -> Any:
    """x · 2^exponent."""
    return x._replace(exponent=x.exponent + exponent)


def _aligned(x: Any, y: Any) -> Any:
    """The significand of x, beside that of y. A shift past all of y's bits is as good as more."""
    enough = Bounded.of(y.significand).high.bit_length()
    return x.significand << minimum(maximum(x.exponent - y.exponent, 0), enough)


def smaller(x: Any, y: Any) -> Any:
    """|x| < |y|, for bounded finite values."""
    return _aligned(x, y) < _aligned(y, x)


def same_size(x: Any, y: Any) -> Any:
    """|x| = |y|, for bounded finite values."""
    return _aligned(x, y) == _aligned(y, x)


def is_zero(x: Any) -> Any:
    return (x.kind == FINITE) & (x.significand == 0)


def is_number(x: Any) -> Any:
    return x.kind != NOT_A_NUMBER


def same_value(x: Any, y: Any) -> Any:
    """Both NaN, or equal in the extended reals."""
    signs_agree = (x.negative == y.negative) | is_zero(x)
    sizes_agree = implies(x.kind == FINITE, same_size(x, y))
    return (x.kind == y.kind) & implies(is_number(x), signs_agree & sizes_agree)
