"""Real numbers held between two bounds, and how their rounding is decided (clause 15)."""

from collections.abc import Callable
from dataclasses import dataclass

from stdmm.core.formats import Format
from stdmm.core.rounding import convert
from stdmm.core.values import Value, finite

FIRST_BITS = 64


@dataclass(frozen=True, slots=True)
class Interval:
    """Clause 15: a real number, in units of 2^-scale. It equals both ends, or is strictly between.

    That the ends are excluded is what settles a near tie: 257 + log(1 + e^-257) is known to be
    above 257, however few bits are carried. Sums and products lose nothing.
    """

    low: int
    high: int
    scale: int = 0

    def at_scale(self, scale: int) -> "Interval":
        """Clause 15: the same number in other units. The ends move outward, if at all."""
        if scale >= self.scale:
            return Interval(self.low << scale - self.scale, self.high << scale - self.scale, scale)
        return Interval(self.low >> self.scale - scale, -(-self.high >> self.scale - scale), scale)

    def __add__(self, other: "Interval") -> "Interval":
        scale = max(self.scale, other.scale)
        x, y = self.at_scale(scale), other.at_scale(scale)
        return Interval(x.low + y.low, x.high + y.high, scale)

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low, self.scale)

    def __sub__(self, other: "Interval") -> "Interval":
        return self + -other

    def __mul__(self, other: "Interval") -> "Interval":
        corners = [x * y for x in (self.low, self.high) for y in (other.low, other.high)]
        return Interval(min(corners), max(corners), self.scale + other.scale)

    def over(self, divisor: "Interval", bits: int) -> "Interval":
        """Clause 15: a quotient, exact if that many bits hold it. No end may be negative."""
        shift = bits + divisor.high.bit_length()
        low, high = (self.low << shift) // divisor.high, -((-self.high << shift) // divisor.low)
        return Interval(low, high, self.scale + shift - divisor.scale)


Bounds = Callable[[int], Interval]
"""Encloses one real number, ever more closely as it is given more bits."""


def whole(n: int) -> Interval:
    """Clause 15: an integer."""
    return Interval(n, n)


def point(x: Value) -> Interval:
    """Clause 15: a finite value."""
    units = -x.significand if x.negative else x.significand
    return Interval(units, units, -x.exponent)


def decide(x: Interval, out: Format) -> int | None:
    """Clause 15 [FN-VALUE, FN-ZERO]: the code of a real number, or None if that is still open.

    In units of half the format's least step, zero and every tie are integers. So all that lies
    between two neighbouring integers rounds as their midpoint does.
    """
    ends = x.at_scale(1 - out.least_exponent)
    if ends.low < 0 < ends.high:
        # Equal codes would show nothing here: without infinities, both ends can overflow to NaN.
        return None
    inside = 0 if ends.low == ends.high else 1
    lowest = convert(finite(2 * ends.low + inside, -ends.scale - 1), out)
    highest = convert(finite(2 * ends.high - inside, -ends.scale - 1), out)
    return lowest if lowest == highest else None


def rounded(bounds: Bounds, out: Format) -> int:
    """Clause 15 [FN-VALUE]: the code of a real number.

    This ends unless the number is zero or a tie, and the bounds never give it exactly. Each
    function says why that cannot happen to it.
    """
    bits = FIRST_BITS
    while (code := decide(bounds(bits), out)) is None:
        bits *= 2
    return code
