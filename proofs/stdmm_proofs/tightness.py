"""How near the reference comes to the proved error bounds, in exact fractions."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from stdmm.core import blocked
from stdmm.core.encoding import decode, encode
from stdmm.core.formats import BFLOAT16, BINARY32, TF32, Format
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element
from stdmm.core.values import ONE, Value, finite
from stdmm_proofs.clauses.table import TWO

_U, _ETA = TWO**-24, TWO**-150


class Tightness(NamedTuple):
    bound: str
    format: Format
    length: int
    inputs: str
    error_over_bound: float


def _real(x: Value) -> Fraction:
    return (-x.significand if x.negative else x.significand) * TWO**x.exponent


def error_over_bound(
    profile: str, format: Format, a: list[Value], b: list[Value], c: Value
) -> float:
    """The error of a binary32 result, as a fraction of the profile's bound."""
    left, right = (Operand(format, [encode(x, format) for x in side]) for side in (a, b))
    got = decode(element(left, right, Attributes(profile), c), BINARY32)
    products = [_real(x) * _real(y) for x, y in zip(a, b, strict=True)]
    true, most = _real(c) + sum(products), sum(map(abs, products))
    if profile == "exact":
        return float(abs(_real(got) - true) / max(_U * abs(true), _ETA))
    length = blocked.block_length(format, format)
    rounded = ((1 + _U) ** -(-len(a) // length) - 1) * (abs(_real(c)) + most + _ETA / _U)
    return float(abs(_real(got) - true) / (rounded + (length - 1) * TWO**-34 * most))


def _cuts(format: Format) -> Tightness:
    length, places = blocked.block_length(format, format), format.precision
    a = [ONE] + [finite((1 << places) - 1, -34 - places)] * (length - 1)
    error = sum(map(_real, a)) - _real(blocked.run_sum(a, [ONE] * length))
    ratio = float(error / ((length - 1) * TWO**-34))
    return Tightness("the cuts alone", format, length, "1, then just under 2^-34", ratio)


def _ties(profile: str, format: Format, length: int) -> Tightness:
    """Each rounding meets a tie above c = 1, and loses all of it."""
    together = length if profile == "exact" else blocked.block_length(format, format)
    a = [finite(1, -BINARY32.precision - (together.bit_length() - 1))] * length
    ratio = error_over_bound(profile, format, a, [ONE] * length, ONE)
    return Tightness(profile, format, length, "c = 1, and a tie at each rounding", ratio)


def near_worst_cases() -> Iterator[Tightness]:
    yield from (_ties("exact", BFLOAT16, length) for length in (16, 4096))
    yield from (_ties("blocked", BFLOAT16, length) for length in (16, 4096))
    yield from (_ties("blocked", format, 4096) for format in (TF32, BINARY32))
    yield from (_cuts(format) for format in (BFLOAT16, TF32))
