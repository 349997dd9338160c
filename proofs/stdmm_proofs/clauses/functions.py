"""The arithmetic and the roots of clause 15, and the sums and norms of clause 16."""

from fractions import Fraction
from typing import Any, NamedTuple

from stdmm_proofs.clauses import values
from stdmm_proofs.clauses.formats import is_code_of
from stdmm_proofs.clauses.rounding import RNE, rounded, step
from stdmm_proofs.clauses.table import FLOATING_RESULTS
from stdmm_proofs.clauses.values import ABOVE, NAN, ZERO, Nums, finite, infinity, total
from stdmm_proofs.symbolic.definitions import described, fold
from stdmm_proofs.symbolic.paths import implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Real, floor, over, scaled, times

RESULTS = tuple(name for name in FLOATING_RESULTS if name != "binary64")
HALF = Fraction(1, 2)


class Signed(NamedTuple):
    """15.3: a value, and whether its sign is negative. A zero has one too."""

    value: Any
    minus: Any


def real(r: Any) -> Signed:
    """FN-ZERO: a zero that no rule names is +0."""
    return Signed(finite(r), r < 0)


def is_result(code: Any, v: Signed, format: Any) -> Any:
    """FN-VALUE, FN-ZERO, FN-NAN: the code for this true value."""
    return is_code_of(code, rounded(v.value, format, RNE, False), format, v.minus)


def is_tie(r: Any, format: Any) -> Any:
    """4.1: f is a half."""
    steps = scaled(abs(r), -step(r, format))
    return steps - floor(steps) == HALF


def add(x: Signed, y: Signed) -> Signed:
    """FN-ARITHMETIC."""
    z = values.add(x.value, y.value)
    are_minus_zero = x.value.is_zero & x.minus & y.value.is_zero & y.minus
    return Signed(z, z.is_negative | are_minus_zero)


def subtract(x: Signed, y: Signed) -> Signed:
    """FN-ARITHMETIC."""
    return add(x, Signed(-y.value, no(y.minus)))


def multiply(x: Signed, y: Signed) -> Signed:
    """FN-ARITHMETIC."""
    return Signed(values.multiply(x.value, y.value), x.minus != y.minus)


def divide(x: Signed, y: Signed) -> Signed:
    """FN-ARITHMETIC, FN-NAN."""
    top, bottom, minus = x.value, y.value, x.minus != y.minus
    size = over(top.size, bottom.size)
    z = select(top.is_zero | bottom.is_infinite, ZERO, finite(select(minus, -size, size)))
    z = select(top.is_infinite | bottom.is_zero, infinity(minus), z)
    is_invalid = (top.is_zero & bottom.is_zero) | (top.is_infinite & bottom.is_infinite)
    return Signed(select(top.is_nan | bottom.is_nan | is_invalid, NAN, z), minus)


def fma(x: Signed, y: Signed, z: Signed) -> Signed:
    """FN-ARITHMETIC."""
    return add(multiply(x, y), z)


@described
def square_root(result: Real, r: Real) -> Any:
    """15.2: √r, for r >= 0."""
    return implies(r >= 0, (result >= 0) & (times(result, result) == r))


def _root(x: Signed, at_zeros: Any, at_infinity: Any, elsewhere: Any) -> Signed:
    v = select(x.value.is_zero, at_zeros, select(x.value == ABOVE, at_infinity, finite(elsewhere)))
    return Signed(select(x.value.is_nan | x.value.is_negative, NAN, v), x.minus)


def sqrt(x: Signed) -> Signed:
    """FN-SPECIAL, FN-NAN."""
    return _root(x, ZERO, ABOVE, square_root(x.value.real))


def rsqrt(x: Signed) -> Signed:
    """FN-SPECIAL, FN-NAN."""
    return _root(x, infinity(x.minus), ZERO, over(1, square_root(x.value.real)))


def of_row(v: Any) -> Signed:
    """ROW-VALUE, ROW-ZERO: a row's result that is zero is +0."""
    return Signed(v, False)


def mean(row_sum: Any, n: Any) -> Any:
    """ROW-SUM."""
    return select(n == 0, NAN, select(row_sum.is_finite, finite(over(row_sum.real, n)), row_sum))


@fold(lambda *_: 0)
def spread(before: Real, x: Nums, centre: Real, start: Int, k: Int) -> Real:
    """16.5: the sum of (x_j - μ)², for finite entries."""
    return before + times(x[k].real - centre, x[k].real - centre)


def mean_and_variance(is_centred: Any, x: Any, start: Any, stop: Any) -> tuple[Any, Any]:
    """16.5: μ, and what is under the root without ε."""
    centre = select(is_centred, over(total(x, start, stop).real, stop - start), 0)
    return centre, over(spread(x, centre, start, stop), stop - start)


def normalised(deviation: Any, root: Any, w: Any, b: Any) -> Any:
    """ROW-NORM, in a finite row."""
    return select(root == 0, NAN, values.add(values.multiply(w, finite(over(deviation, root))), b))
