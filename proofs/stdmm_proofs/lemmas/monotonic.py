"""A run's sum follows a change in one of its elements, even where that moves the window."""

from typing import Any

from stdmm_proofs.clauses.product import (
    WINDOW,
    Side,
    all_finite,
    all_zero,
    products,
    run_sum,
    units,
    window,
)
from stdmm_proofs.clauses.values import (
    Nums,
    add,
    are_finite,
    at_most,
    e,
    every,
    is_multiple,
    multiply,
    total,
    trunc,
    two_to,
)
from stdmm_proofs.lemmas import algebra, exact, runs, sums
from stdmm_proofs.lemmas import exponents as powers
from stdmm_proofs.logic.rules import Steps, given, induction, lemma, unfold
from stdmm_proofs.symbolic.definitions import row
from stdmm_proofs.symbolic.paths import all_of, implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Real, Truth, scaled, times

THEOREM = "blocked-runs"


@lemma(THEOREM)
def new_exponent_needs_a_gap(old: Real, new: Real, other: Real, t: Int) -> Steps:
    given(new != 0, other != 0, t <= 10)
    given((old == 0) | ((e(old) < e(new)) & is_multiple(abs(old), e(old) - t)))
    yield abs(times(new, other) - times(old, other)) >= two_to(e(new) + e(other) - 11)
    q = e(new) - 11
    powers.multiple_of_finer(abs(old), e(old) - t, q)
    for r, n in (new, 11), (old, 11), (old, 10):
        powers.exponent_of_scaled(abs(r), -q)
        powers.exponent_against(scaled(abs(r), -q), n)
    algebra.scaled_sum(abs(old), abs(new) - abs(old), -q)
    algebra.in_units(abs(new) - abs(old), 1, q)
    powers.exponent_against(abs(other), e(other))
    algebra.product_grows(two_to(q), two_to(e(other)), abs(new - old), abs(other))
    algebra.scaled_product(1, q, 1, e(other))
    algebra.product_size(new - old, other)
    algebra.product_of_sum(old, new - old, other)


@row
def differ_at(a: Nums, b: Nums, a2: Nums, b2: Nums, i: Int, k: Int) -> Truth:
    """The elements are the same, but for one of the two at index i."""
    return select(k == i, (a[k] == a2[k]) | (b[k] == b2[k]), (a[k] == a2[k]) & (b[k] == b2[k]))


def follows(x: Any, y: Any, other_x: Any, other_y: Any) -> Any:
    """The others are in order whichever way x and y are."""
    rises = implies(at_most(x, y), at_most(other_x, other_y))
    return rises & implies(at_most(y, x), at_most(other_y, other_x))


@lemma(THEOREM)
def one_differs(
    a: Nums, b: Nums, a2: Nums, b2: Nums, i: Int, length: Int, unit: Int, start: Int, stop: Int
) -> Steps:
    given(every(differ_at(a, b, a2, b2, i), 0, length), start >= 0, stop <= length)
    old, new, is_inside = products(a, b), products(a2, b2), (start <= i) & (i < stop)
    before, after = total(old, start, stop), total(new, start, stop)
    rise = select(is_inside, new[i].real - old[i].real, 0)
    counted = trunc(scaled(new[i].real, -unit)) - trunc(scaled(old[i].real, -unit))
    yield all_of(
        [
            select(is_inside, follows(old[i], new[i], before, after), before == after),
            implies(before.is_finite & after.is_finite, after.real - before.real == rise),
            units(new, unit, start, stop) - units(old, unit, start, stop)
            == select(is_inside, counted, 0),
        ]
    )
    induction()
    sums.each(differ_at(a, b, a2, b2, i), 0, length, stop - 1)
    unfold(total, units, add)


def one_change(a: Any, b: Any, a2: Any, b2: Any, i: Any, length: Any, start: Any, stop: Any) -> Any:
    rows = (
        *runs.narrow_run(a, b, length, start, stop),
        *runs.narrow_run(a2, b2, length, start, stop),
    )
    given(every(differ_at(*rows, i), 0, length), start <= i, i < stop)
    return rows


@lemma(THEOREM)
def wider_window_needs_a_gap(
    a: Side,
    b: Side,
    a2: Side,
    b2: Side,
    i: Int,
    length: Int,
    start: Int,
    stop: Int,
    is_second: Truth,
) -> Steps:
    x, y, x2, y2 = rows = one_change(a, b, a2, b2, i, length, start, stop)
    given(all_finite(x, y, start, stop), all_finite(x2, y2, start, stop))
    tops = window(x, y, start, stop), window(x2, y2, start, stop)
    zeros = all_zero(x, y, start, stop), all_zero(x2, y2, start, stop)
    (low, high), (no_low, no_high) = (select(is_second, z, z[::-1]) for z in (tops, zeros))
    given(no(no_high), no_low | (low < high))
    yield abs(products(x2, y2)[i].real - products(x, y)[i].real) >= two_to(high - 11)
    k = select(is_second, runs.leader(x2, y2, start, stop), runs.leader(x, y, start, stop))
    sums.each(differ_at(*rows, i), 0, length, k)
    for pair in (x, y), (x2, y2):
        runs.window_is_greatest(*pair, k, start, stop)
        sums.each(are_finite(products(*pair)), start, stop, k)
    for side in a, b, a2, b2:
        exact.measure(side, length, k)
    for first, second, other in (a, a2, y), (b, b2, x):
        both = [(z.elements[k].real, z.format.t) for z in (first, second)]
        (old, t), (new, _) = select(is_second, both, both[::-1])
        new_exponent_needs_a_gap(old, new, other[k].real, t)
    unfold(multiply)


@lemma(THEOREM)
def run_is_monotonic(
    a: Side, b: Side, a2: Side, b2: Side, i: Int, length: Int, start: Int, stop: Int
) -> Steps:
    x, y, x2, y2 = rows = one_change(a, b, a2, b2, i, length, start, stop)
    given(stop - start <= 32)
    old, new = products(x, y), products(x2, y2)
    yield follows(old[i], new[i], run_sum(x, y, start, stop), run_sum(x2, y2, start, stop))
    tops = window(x, y, start, stop), window(x2, y2, start, stop)
    unit = tops[0] - WINDOW
    one_differs(*rows, i, length, unit, start, stop)
    algebra.scaled_order(old[i].real, new[i].real, -unit)
    algebra.scaled_order(units(old, unit, start, stop), units(new, unit, start, stop), unit)
    for pair, each, top, other in ((a, b), old, *tops), ((a2, b2), new, *tops[::-1]):
        runs.run_error(*pair, length, start, stop)
        sums.each(are_finite(each), start, stop, i)
        sums.total_of_finite(each, start, stop)
        wider_window_needs_a_gap(a, b, a2, b2, i, length, start, stop, each is new)
        algebra.scaled_order(stop - start - 1, 32, top - WINDOW)
        algebra.scaled_twice(1, 5, top - WINDOW)
        algebra.scaling_grows(1, top - 29, top - 12)
        algebra.scaling_grows(1, other - 29, top - 12)
        algebra.scaling_grows(1, top - 12, top - 11)
    unfold(run_sum)
