"""`series.sqrt` encloses the square root, and gives it exactly where it is rational."""

from typing import Any

from stdmm_proofs.clauses.functions import HALF, square_root
from stdmm_proofs.clauses.values import every, is_whole, two_to
from stdmm_proofs.lemmas import algebra, exponents, sums
from stdmm_proofs.lemmas.algebra import by_polynomials, compare_alike, scaled_twice
from stdmm_proofs.lemmas.algebra import whole_product_is_real as is_real
from stdmm_proofs.lemmas.intervals import (
    is_tight,
    outward,
    outward_covers,
    units_above,
    units_below,
)
from stdmm_proofs.logic.intervals import INTERVAL, Interval, ends, is_held
from stdmm_proofs.logic.patterns import Such
from stdmm_proofs.logic.rules import (
    Steps,
    by_cases,
    contract,
    given,
    induction,
    lemma,
    repetition,
    unfold,
)
from stdmm_proofs.symbolic.definitions import row
from stdmm_proofs.symbolic.integer import maximum
from stdmm_proofs.symbolic.paths import implies, no, select
from stdmm_proofs.symbolic.unbounded import (
    INTEGERS,
    Int,
    Real,
    Truth,
    exponent,
    floor,
    scaled,
    times,
)

THEOREM = "interval-roots"


def square(r: Any) -> Any:
    return times(r, r)


@lemma(THEOREM, about=square_root)
def root_sign(r: Real) -> Steps:
    given(r >= 0)
    yield compare_alike(r, 0, square_root(r), 0)
    unfold(square_root)


@lemma(THEOREM)
def root_against(r: Real, y: Real) -> Steps:
    given(r >= 0, y >= 0)
    root = square_root(r)
    yield compare_alike(root, y, r, square(y))
    algebra.product_grows(root, root, y, y)
    algebra.product_grows(y, y, root, root)
    unfold(square_root)


@lemma(THEOREM)
def root_order(r: Real, s: Real) -> Steps:
    given(r >= 0, s >= 0)
    yield compare_alike(square_root(r), square_root(s), r, s)
    root_against(r, square_root(s))
    unfold(square_root)


@lemma(THEOREM)
def means_in_order(x: Real, y: Real) -> Steps:
    yield times(x, y) <= square((x + y) * HALF)
    by_polynomials()


@contract(THEOREM, "series.newton_step")
def newton_step(n: Int, root: Int) -> Steps:
    given(n >= 0, root > square_root(n))
    yield Such(INTEGERS, lambda z: (z < root) & (z + 1 > square_root(n)))
    q = n // root
    middle = (q + 1 + root) * HALF
    root_against(n, root)
    root_against(n, middle)
    means_in_order(q + 1, root)
    for factor in 0, root, q + 1:
        algebra.quotient_against(n, root, factor)
        is_real(factor, root)


@contract(THEOREM, "series.whole_root")
def whole_root(n: Int) -> Steps:
    given(n >= 0)
    yield floor(square_root(n))
    half = (n.bit_length() + 1) // 2
    exponents.exponent_against(abs(n), 0)
    exponents.exponent_against(abs(n), 2 * half)
    algebra.scaled_product(1, half, 1, half)
    root_against(n, two_to(half))

    def at_turn(root: Any) -> None:
        is_real(root, root)
        root_against(n, root)
        by_cases(root - floor(square_root(n)))

    is_high = Such(INTEGERS, lambda root: root + 1 > square_root(n))
    repetition("whole_root", is_high, at_turn=at_turn, falling=lambda root: root)


def radicand(units: Any, scale: Any, bits: Any) -> Any:
    """units · 2^-scale, in units of 4^-(scale + bits)."""
    return floor(scaled(units * floor(two_to(scale)), 2 * bits))


@lemma(THEOREM)
def radicand_in_units(units: Int, scale: Int, bits: Int) -> Steps:
    given(units >= 0, scale >= 0, bits >= 0)
    n, r = radicand(units, scale, bits), scaled(units, -scale)
    root = scaled(square_root(r), scale + bits)
    yield (n >= 0) & (square_root(n) == root) & implies(units > 0, root >= 1)
    algebra.doubling_keeps_whole(1, scale)
    algebra.doubling_keeps_whole(units * floor(two_to(scale)), 2 * bits)
    is_real(units, floor(two_to(scale)))
    algebra.scaled_is_a_product(units, scale)
    scaled_twice(units, scale, 2 * bits)
    scaled_twice(units, -scale, 2 * (scale + bits))
    algebra.scaled_product(square_root(r), scale + bits, square_root(r), scale + bits)
    root_against(n, root)
    root_against(n, 1)
    unfold(square_root)


@lemma(THEOREM)
def root_in_units(units: Int, scale: Int, bits: Int) -> Steps:
    given(units >= 0, scale >= 0, bits >= 0)
    n, root = radicand(units, scale, bits), square_root(scaled(units, -scale))
    whole, (below, above) = floor(square_root(n)), outward(root, root, scale + bits)
    is_next = above == select(whole * whole == n, whole, whole + 1)
    yield (n >= 0) & (below == whole) & is_next & (whole >= select(units > 0, 1, 0))
    radicand_in_units(units, scale, bits)
    is_real(whole, whole)
    root_against(n, whole)
    by_cases(above - below, above - below - 1)
    unfold(units_below, units_above)


@contract(THEOREM, "series.sqrt")
def sqrt(x: Interval, bits: Int) -> Steps:
    low, high = ends(x)
    given(low >= 0, bits >= 0)
    least, most, scale = square_root(low), square_root(high), maximum(x.scale, 0)

    def is_so(z: Any) -> Any:
        has_sign = (z.low >= 0) & implies(low > 0, z.low > 0)
        return (z.scale == scale + bits) & is_tight(z, least, most) & has_sign

    yield Such(INTERVAL, is_so)
    root_order(low, high)
    for pair in (least, least), (least, most), (most, most):
        outward_covers(*pair, scale + bits)
    exponents.exponent_of_scaled(1, scale)
    exponent(1)
    for units in outward(low, high, scale):
        root_in_units(units, scale, bits)


@row
def are_not_denominators(r: Real, j: Int) -> Truth:
    return no(is_whole(times(r, j)))


@lemma(THEOREM)
def descent(root: Real, whole: Real, j: Real) -> Steps:
    i = times(root, j)
    yield times(root, i - times(whole, j)) == times(square(root), j) - times(whole, i)
    by_polynomials()


@lemma(THEOREM)
def whole_or_irrational(n: Int, stop: Int) -> Steps:
    """If j · √n were whole, so would be √n times the smaller j · (√n - floor(√n))."""
    root = square_root(n)
    given(n >= 0, no(is_whole(root)))
    yield every(are_not_denominators(root), 1, stop)
    induction("stop", None)
    j, below = stop - 1, floor(root)
    i = floor(times(root, j))
    smaller = i - below * j
    sums.each(are_not_denominators(root), 1, j, smaller)
    descent(root, below, j)
    for pair in (below, j), (n, j), (below, i):
        is_real(*pair)
    algebra.product_order(below, root, j)
    algebra.product_order(root, below + 1, j)
    algebra.product_of_sum(below, 1, j)
    by_cases(floor(times(root, smaller)) - n * j + below * i, smaller, smaller - j)
    unfold(every, square_root)


@lemma(THEOREM)
def root_holds(x: Interval, r: Real, bits: Int) -> Steps:
    given(is_held(r, *ends(x)), x.low >= 0, bits >= 0)
    yield is_held(square_root(r), *ends(sqrt(x, bits)))
    for end in ends(x):
        root_order(end, r)


@lemma(THEOREM)
def rational_root_is_exact(x: Interval, bits: Int, i: Int, j: Int) -> Steps:
    low, high = ends(x)
    given(low == high, low >= 0, bits >= 0, j > 0, times(square_root(low), j) == i)
    z = sqrt(x, bits)
    yield z.low == z.high
    scale = maximum(x.scale, 0)
    units = floor(scaled(low, scale))
    n = radicand(units, scale, bits)
    exponents.units_are_a_multiple(x.low, -x.scale, -scale)
    scaled_twice(low, scale, -scale)
    radicand_in_units(units, scale, bits)
    algebra.scaled_product(square_root(low), scale + bits, j, 0)
    algebra.doubling_keeps_whole(i, scale + bits)
    whole_or_irrational(n, j + 1)
    sums.each(are_not_denominators(square_root(n)), 1, j + 1, j)
    by_cases(z.low - z.high)
    unfold(units_below, units_above)
