"""The functions of clause 15 from MPFR, rounded by gfloat. It shares no code with stdmm.

MPFR has most of them, with IEEE 754's special cases. Each is evaluated twice, rounding down and
up, with ever more bits until both give one result.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import gfloat
import gmpy2
import numpy as np
from gfloat import formats
from numpy.typing import NDArray

Floats = NDArray[np.float64]
RESULTS = {
    "binary32": formats.format_info_binary32,
    "binary16": formats.format_info_binary16,
    "bfloat16": formats.format_info_bfloat16,
    "e5m2": formats.format_info_ocp_e5m2,
    "e4m3": formats.format_info_ocp_e4m3,
}
_OWN_NAMES = {"subtract": "sub", "multiply": "mul", "divide": "div", "rsqrt": "rec_sqrt"}
_LIMITS = {"sigmoid": (0.0, 1.0), "softplus": (0.0, math.inf)}
_LIMITS |= dict.fromkeys(("silu", "gelu", "gelu_tanh"), (-0.0, math.inf))


# In each of these, `way` rounds in the direction wanted, and `against` in the other.
def _sigmoid(way: Any, against: Any, x: Any) -> Any:
    return way.div(1, against.add(1, against.exp(against.minus(x))))


def _softplus(way: Any, against: Any, x: Any) -> Any:
    return way.add(max(x, 0), way.log1p(way.exp(way.minus(abs(x)))))


def _normal(way: Any, against: Any, x: Any) -> Any:
    root = (way if x > 0 else against).sqrt(0.5)
    return way.div(way.erfc(way.minus(way.mul(x, root))), 2)


def _cubic_sigmoid(way: Any, against: Any, x: Any) -> Any:
    size, other = (way, against) if x > 0 else (against, way)
    factor = size.add(1, size.mul(size.div(44_715, 1_000_000), size.square(x)))
    factor = size.mul(factor, size.sqrt(size.div(8, other.const_pi())))
    return _sigmoid(way, against, way.mul(x, factor))


def _times_x(factor: Callable[..., Any]) -> Callable[..., Any]:
    return lambda way, against, x: way.mul(
        x, factor(way, against, x) if x > 0 else factor(against, way, x)
    )


_COMPOSED = {
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "silu": _times_x(_sigmoid),
    "gelu": _times_x(_normal),
    "gelu_tanh": _times_x(_cubic_sigmoid),
}


@cache
def _contexts(bits: int) -> tuple[Any, Any, Any]:
    modes = gmpy2.RoundDown, gmpy2.RoundUp, gmpy2.RoundToNearest
    down, up, nearest = (gmpy2.context(precision=bits, round=mode) for mode in modes)
    return down, up, nearest


def bounds(name: str, operands: Sequence[float], bits: int) -> tuple[Any, Any]:
    """Two MPFR numbers. The true value is both, or lies strictly between them."""
    down, up, nearest = _contexts(bits)
    given = [gmpy2.mpfr(x) for x in operands]
    if name in _COMPOSED:
        if math.isinf(operands[0]):
            return (gmpy2.mpfr(_LIMITS[name][operands[0] > 0]),) * 2
        return _COMPOSED[name](down, up, *given), _COMPOSED[name](up, down, *given)
    if name == "rsqrt" and operands[0] == 0:  # MPFR documents that it departs from IEEE 754 here.
        return (gmpy2.mpfr(math.copysign(math.inf, operands[0])),) * 2
    low, high = (getattr(way, _OWN_NAMES.get(name, name))(*given) for way in (down, up))
    # An exact zero sum takes its sign from the direction.
    return (
        (getattr(nearest, _OWN_NAMES.get(name, name))(*given),) * 2 if low == high else (low, high)
    )


def _just_inside(pairs: Sequence[tuple[Any, Any]], side: int) -> Floats:
    """One end of each, as a binary64 value that rounds as the numbers just inside that end do."""
    with gmpy2.context(round=(gmpy2.RoundDown, gmpy2.RoundUp)[side]):
        ends = np.array([float(pair[side]) for pair in pairs])
    beyond = [x[0] < x[1] or abs(x[side] - end) > 0 for x, end in zip(pairs, ends, strict=True)]
    # An odd significand is never a tie.
    moves = np.array(beyond, bool) & (ends.view(np.uint64) % 2 == 0)
    return np.where(moves, np.nextafter(ends, (math.inf, -math.inf)[side]), ends)


def same(a: Floats, b: Floats) -> NDArray[np.bool_]:
    """Where two arrays agree, the sign of zero included."""
    return ((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))


def results(name: str, operands: Sequence[Floats], outs: Sequence[str], bits: int = 64) -> Floats:
    """The results in each of these formats, one row a format."""
    pairs = [bounds(name, x, bits) for x in zip(*(x.tolist() for x in operands), strict=True)]
    with np.errstate(all="ignore"):
        low, high = (
            np.array([gfloat.round_ndarray(RESULTS[out], ends) for out in outs])
            for ends in (np.clip(_just_inside(pairs, side), -1e300, 1e300) for side in (0, 1))
        )
    if (undecided := ~same(low, high).all(0)).any():
        low[:, undecided] = results(name, [x[undecided] for x in operands], outs, 2 * bits)
    return low


def distance_from_tie(name: str, x: float) -> float:
    """How far the true value is from the nearest binary32 tie, in steps of binary32."""
    value = abs(gmpy2.mpq(bounds(name, [x], 512)[0]))
    step = gmpy2.mpq(2) ** max(math.frexp(float(value))[1] - 24, -149)
    return float(abs(value / step % 1 - gmpy2.mpq(1, 2)))
