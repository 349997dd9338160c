"""What the formulas ask of whatever computes them."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

Vector = Any
"""Binary64 values with + - * / < > and abs, or a mask with & | and ~. A float may stand for one."""
Ends = tuple[Vector, Vector]
"""Both are NaN where the result is."""

U = 2.0**-53
BIAS = 2.0**52 + 1023
"""Adding this rounds to an integer k, and leaves the exponent field of 2^k in the last bits."""


class Vectors(Protocol):
    """The other operations. All are exact but the first two."""

    def fma(self, a: Vector, b: Vector, c: Vector) -> Vector:
        """a · b + c, with one rounding or two."""

    def sqrt(self, x: Vector) -> Vector:
        """Within 2u."""

    def where(self, mask: Vector, chosen: Vector, other: Vector) -> Vector:
        """The first where the mask holds, and the second elsewhere."""

    def equal(self, a: Vector, b: Vector) -> Vector:
        """A mask, which is false at a NaN."""

    def at_least(self, x: Vector, limit: Vector) -> Vector:
        """The larger. A NaN in x stays."""

    def at_most(self, x: Vector, limit: Vector) -> Vector:
        """The smaller. A NaN in x stays."""

    def copysign(self, size: Vector, sign: Vector) -> Vector:
        """The first's magnitude, with the second's sign bit."""

    def rint(self, x: Vector) -> Vector:
        """The nearest integer."""

    def exponent(self, x: Vector) -> Vector:
        """e(x) of a positive, finite x."""

    def power_of_two(self, biased: Vector) -> Vector:
        """2^k from k + BIAS, for k from -1022 to 1023."""


class Row(Protocol):
    """The values of a row, or of many rows side by side. Sums may be taken in any order."""

    @property
    def length(self) -> Vector:
        """n."""

    def map(self, term: Callable[[Vector], Vector]) -> "Row":
        """Another row."""

    def largest(self, term: Callable[[Vector], Vector]) -> Vector:
        """The largest term. It may or may not pass over a NaN."""

    def sums(
        self, term: Callable[[Vector], Vector], parts: Callable[[Vector], Sequence[Vector]]
    ) -> Sequence[Vector]:
        """The sum of each part of the terms. The parts of zero must be zero."""

    def running(self, term: Vector) -> Vector:
        """Inside `results`: the sum of the terms up to each place."""

    def result(self, ends: Ends) -> None:
        """Give the row's one result."""

    def results(self, ends: Callable[[Vector, Vector, Vector], Ends]) -> None:
        """Give a result for each value, from it, its weight and its bias."""


def around(value: Vector, units: Vector) -> Ends:
    """The ends for an error below units - 2. They keep a zero's sign, and an infinity."""
    slack = units * U
    return value * (1.0 - slack), value * (1.0 + slack)


def sum_error(x: Vector, y: Vector, total: Vector) -> Vector:
    """What rounding x + y to `total` lost, exactly (Knuth's two-sum)."""
    part = total - x
    return (x - (total - part)) + (y - part)
