"""The arithmetic of `Interval` keeps its number equal to both ends, or strictly between them."""

from itertools import combinations, product
from typing import Any

from stdmm_proofs.lemmas import algebra, exponents
from stdmm_proofs.lemmas.algebra import in_units, scaled_opposite, scaled_order, scaled_twice
from stdmm_proofs.lemmas.values import is_finite
from stdmm_proofs.logic.intervals import (
    INTERVAL,
    Interval,
    between,
    covers,
    ends,
    has_ends,
    is_held,
)
from stdmm_proofs.logic.objects import Value, of_core, signed
from stdmm_proofs.logic.patterns import Such
from stdmm_proofs.logic.rules import Steps, by_cases, contract, given, lemma, unfold
from stdmm_proofs.symbolic.definitions import defined
from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import all_of, implies
from stdmm_proofs.symbolic.unbounded import Int, Real, floor, over, quotient, scaled, times

THEOREM = "interval-operations"


@defined
def units_below(r: Real, scale: Int) -> Int:
    return floor(scaled(r, scale))


@defined
def units_above(r: Real, scale: Int) -> Int:
    return -floor(-scaled(r, scale))


def outward(low: Any, high: Any, scale: Any) -> tuple[Any, Any]:
    """The nearest whole units of 2^-scale that are not inside these ends."""
    return units_below(low, scale), units_above(high, scale)


def is_tight(x: Any, low: Any, high: Any) -> Any:
    """It covers these ends, as closely as its units allow."""
    below, above = outward(low, high, x.scale)
    return (x.low == below) & (x.high == above) & covers(x, low, high)


@lemma(THEOREM)
def outward_covers(low: Real, high: Real, scale: Int) -> Steps:
    given(low <= high)
    below, above = outward(low, high, scale)
    yield covers(of_core("intervals", "Interval")(below, above, scale), low, high)
    in_units(low, below, -scale)
    in_units(high, above, -scale)
    by_cases(below - above)
    unfold(units_below, units_above)


@contract(THEOREM, "intervals.point")
def point(x: Value) -> Steps:
    given(is_finite(x))
    yield between(signed(x), signed(x))
    scaled_opposite(x.significand, x.exponent)


@contract(THEOREM, "intervals.Interval.at_scale")
def at_scale(x: Interval, scale: Int) -> Steps:
    def is_so(z: Any) -> Any:
        is_same = implies(scale == x.scale, (z.low == x.low) & (z.high == x.high))
        is_exact = implies(scale >= x.scale, has_ends(z, *ends(x)))
        return (z.scale == scale) & is_tight(z, *ends(x)) & is_exact & is_same

    yield Such(INTERVAL, is_so)
    outward_covers(*ends(x), scale)
    scaled_opposite(x.high, scale - x.scale)
    for units in x.low, x.high:
        scaled_twice(units, -x.scale, scale)
        scaled_twice(units, scale - x.scale, -scale)
    unfold(units_below, units_above)


@contract(THEOREM, "intervals.Interval.__add__")
def interval_sum(x: Interval, y: Interval) -> Steps:
    yield between(*(a + b for a, b in zip(ends(x), ends(y), strict=True)))
    scale = maximum(x.scale, y.scale)
    for a, b in zip(outward(*ends(x), scale), outward(*ends(y), scale), strict=True):
        algebra.scaled_sum(a, b, -scale)


@contract(THEOREM, "intervals.Interval.__neg__")
def interval_opposite(x: Interval) -> Steps:
    low, high = ends(x)
    yield between(-high, -low)
    scaled_opposite(x.low, -x.scale)
    scaled_opposite(x.high, -x.scale)


@contract(THEOREM, "intervals.Interval.__sub__")
def interval_difference(x: Interval, y: Interval) -> Steps:
    (low, high), (below, above) = ends(x), ends(y)
    yield between(low - above, high - below)


def corners(x: tuple[Any, Any], y: tuple[Any, Any]) -> tuple[Any, Any]:
    """The least and the greatest product of an end of x and an end of y."""
    products = [times(a, b) for a, b in product(x, y)]
    return minimum(products), maximum(products)


@lemma(THEOREM)
def whole_units_multiply(i: Int, m: Int, j: Int, n: Int) -> Steps:
    yield scaled(i * j, -(m + n)) == times(scaled(i, -m), scaled(j, -n))
    algebra.whole_product_is_real(i, j)
    algebra.scaled_product(i, -m, j, -n)


@contract(THEOREM, "intervals.Interval.__mul__")
def interval_product(x: Interval, y: Interval) -> Steps:
    yield between(*corners(ends(x), ends(y)))
    pairs = list(product((x.low, x.high), (y.low, y.high)))
    for i, j in pairs:
        whole_units_multiply(i, x.scale, j, y.scale)
    for (i, j), (k, m) in combinations(pairs, 2):
        scaled_order(i * j, k * m, -(x.scale + y.scale))


@lemma(THEOREM)
def product_is_held(r: Real, low: Real, high: Real, s: Real, below: Real, above: Real) -> Steps:
    given(is_held(r, low, high), is_held(s, below, above))
    yield is_held(times(r, s), *corners((low, high), (below, above)))
    for end in low, high:
        algebra.product_order(end, r, s)
        algebra.product_order(below, s, end)
        algebra.product_order(s, above, end)


@lemma(THEOREM)
def ratio_order(x: Real, y: Real, larger_x: Real, smaller_y: Real) -> Steps:
    given(x >= 0, x <= larger_x, smaller_y > 0, smaller_y <= y)
    gain = over(larger_x, smaller_y) - over(x, y)
    yield (gain >= 0) & implies((x < larger_x) | ((x > 0) & (smaller_y < y)), gain > 0)
    algebra.ratio_against(larger_x, smaller_y, over(x, y))
    algebra.product_order(smaller_y, y, over(x, y))
    unfold(over)


@lemma(THEOREM)
def quotient_in_units(i: Int, m: Int, j: Int, n: Int, shift: Int) -> Steps:
    given(j > 0, shift >= 0)
    ratio, top = over(scaled(i, -m), scaled(j, -n)), floor(scaled(i, shift))
    yield quotient(top, j) == floor(scaled(ratio, m + shift - n))
    algebra.doubling_keeps_whole(i, shift)
    algebra.whole_ratio(top, j)
    algebra.scaled_ratio(i, shift, j, 0)
    algebra.scaled_ratio(i, -m, j, -n)
    scaled_twice(over(i, j), n - m, m + shift - n)


@contract(THEOREM, "intervals.Interval.over")
def interval_quotient(x: Interval, y: Interval, bits: Int) -> Steps:
    (low, high), (below, above) = ends(x), ends(y)
    given(low >= 0, below > 0, bits >= 0)
    least, most = over(low, above), over(high, below)
    yield Such(INTERVAL, lambda z: is_tight(z, least, most) & (z.low >= 0))
    shift = bits + y.high.bit_length()
    scale = x.scale + shift - y.scale
    exponents.exponent_against(abs(y.high), 0)
    quotient_in_units(x.low, x.scale, y.high, y.scale, shift)
    quotient_in_units(-x.high, x.scale, y.low, y.scale, shift)
    scaled_opposite(x.high, -x.scale)
    algebra.ratio_opposite(high, below)
    scaled_opposite(most, scale)
    ratio_order(low, above, high, below)
    outward_covers(least, most, scale)
    unfold(units_below, units_above)


@lemma(THEOREM)
def ratio_is_held(r: Real, low: Real, high: Real, s: Real, below: Real, above: Real) -> Steps:
    given(is_held(r, low, high), is_held(s, below, above), low >= 0, below > 0)
    yield is_held(over(r, s), over(low, above), over(high, below))
    ratio_order(low, above, r, s)
    ratio_order(r, s, high, below)


@lemma(THEOREM)
def linear_operations_hold(x: Interval, r: Real, y: Interval, s: Real, scale: Int) -> Steps:
    given(is_held(r, *ends(x)), is_held(s, *ends(y)))
    results = (r, at_scale(x, scale)), (-r, -x), (r + s, x + y), (r - s, x - y)
    yield all_of(is_held(number, *ends(z)) for number, z in results)


@lemma(THEOREM)
def product_holds(x: Interval, r: Real, y: Interval, s: Real) -> Steps:
    given(is_held(r, *ends(x)), is_held(s, *ends(y)))
    yield is_held(times(r, s), *ends(x * y))
    product_is_held(r, *ends(x), s, *ends(y))


@lemma(THEOREM)
def quotient_holds(x: Interval, r: Real, y: Interval, s: Real, bits: Int) -> Steps:
    given(is_held(r, *ends(x)), is_held(s, *ends(y)), x.low >= 0, y.low > 0, bits >= 0)
    yield is_held(over(r, s), *ends(x.over(y, bits)))
    ratio_is_held(r, *ends(x), s, *ends(y))
