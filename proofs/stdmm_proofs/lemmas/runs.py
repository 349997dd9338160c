"""What follows from 7.2 for one run: its window, its width, and what its cuts lose."""

from typing import Any

from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.product import (
    WINDOW,
    Side,
    all_finite,
    all_zero,
    exponents,
    products,
    run_sum,
    units,
    window,
)
from stdmm_proofs.clauses.values import (
    Nums,
    add,
    are_finite,
    e,
    every,
    finite,
    is_multiple,
    multiply,
    total,
    two_to,
)
from stdmm_proofs.lemmas import algebra, blocked, exact, scales, sums
from stdmm_proofs.lemmas import exponents as powers
from stdmm_proofs.lemmas.blocked import are_narrow
from stdmm_proofs.lemmas.sums import mass
from stdmm_proofs.logic.objects import OperandFormat, Span, meaning
from stdmm_proofs.logic.operands import Operand, ValueList
from stdmm_proofs.logic.rules import Steps, by_cases, given, induction, lemma, unfold
from stdmm_proofs.symbolic.definitions import fold
from stdmm_proofs.symbolic.paths import implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, floor, scaled, times


@fold(lambda *_: 0)
def leader(before: Int, a: Nums, b: Nums, start: Int, k: Int) -> Int:
    """The index of a product that sets E."""
    is_new = all_zero(a, b, start, k) | (exponents(a, b, k) > window(a, b, start, k))
    return select(no(products(a, b)[k].is_zero) & is_new, k, before)


@lemma("blocked-window")
def window_is_greatest(a: Nums, b: Nums, k: Int, start: Int, stop: Int) -> Steps:
    top, i, is_zero = (
        window(a, b, start, stop),
        leader(a, b, start, stop),
        all_zero(a, b, start, stop),
    )
    is_met = (start <= i) & (i < stop) & no(products(a, b)[i].is_zero) & (exponents(a, b, i) == top)
    counts = (start <= k) & (k < stop) & no(products(a, b)[k].is_zero)
    yield (is_zero | is_met) & implies(counts, no(is_zero) & (exponents(a, b, k) <= top))
    induction()
    unfold(leader, window, every)


@lemma("blocked-error")
def cuts_add_up(terms: Nums, unit: Int, i: Int, start: Int, stop: Int) -> Steps:
    """In units, each cut loses at most one, and that of term i none if it is a multiple."""
    given(every(are_finite(terms), start, stop), start <= stop)
    count, whole = units(terms, unit, start, stop), total(terms, start, stop)
    is_whole = (start <= i) & (i < stop) & is_multiple(terms[i].real, unit)
    is_near = abs(count - scaled(whole.real, -unit)) <= stop - start - select(is_whole, 1, 0)
    yield whole.is_finite & is_near & (abs(count) <= scaled(mass(terms, start, stop), -unit))
    induction()
    last = terms[stop - 1]
    algebra.scaled_sum(total(terms, start, stop - 1).real, last.real, -unit)
    algebra.scaled_sum(mass(terms, start, stop - 1), last.size, -unit)
    algebra.scaled_opposite(last.real, -unit)
    split_sign(last.real, unit)
    unfold(every, units, total, mass, add)


def split_sign(r: Any, unit: Any) -> None:
    by_cases(floor(scaled(r, -unit)) + floor(abs(scaled(r, -unit))))


def narrow_run(a: Any, b: Any, length: Any, start: Any, stop: Any) -> tuple[Any, Any]:
    """The elements of two narrow operands, which are given to hold these indices."""
    given(are_narrow(a.format, b.format), start >= 0, start <= stop, stop <= length)
    given(exact.holds_its_format(a, length), exact.holds_its_format(b, length))
    return a.elements, b.elements


def measure_leader(a: Any, b: Any, length: Any, start: Any, stop: Any) -> Any:
    x, y = a.elements, b.elements
    i = leader(x, y, start, stop)
    window_is_greatest(x, y, i, start, stop)
    sums.each(are_finite(products(x, y)), start, stop, i)
    exact.measure(a, length, i)
    exact.measure(b, length, i)
    return i


@lemma("blocked-error")
def run_error(a: Side, b: Side, length: Int, start: Int, stop: Int) -> Steps:
    x, y = narrow_run(a, b, length, start, stop)
    found, true = run_sum(x, y, start, stop), total(products(x, y), start, stop)
    top, most = window(x, y, start, stop), mass(products(x, y), start, stop)
    error = abs(found.real - true.real)
    is_near = (error <= scaled(stop - start - 1, top - WINDOW)) & (two_to(top) <= most)
    is_near &= found.is_finite & true.is_finite & (found.size <= most)
    is_cut = all_finite(x, y, start, stop) & no(all_zero(x, y, start, stop))
    yield select(is_cut, is_near, (found == true) & (found.is_zero | no(found.is_finite)))
    i, unit, each = measure_leader(a, b, length, start, stop), top - WINDOW, products(x, y)
    lowest = e(x[i].real) - a.format.t, e(y[i].real) - b.format.t
    powers.product_of_multiples(x[i].real, lowest[0], y[i].real, lowest[1], unit)
    powers.product_range(x[i].real, y[i].real)
    sums.mass_holds_each(each, start, stop, i)
    sums.total_of_finite(each, start, stop)
    cuts_add_up(each, unit, i, start, stop)
    count = units(each, unit, start, stop)
    for sign in 1, -1:
        algebra.in_units(true.real, count + sign * (stop - start - 1), unit)
        algebra.scaled_sum(count, sign * (stop - start - 1), unit)
    algebra.scaled_opposite(stop - start - 1, unit)
    algebra.scaled_opposite(count, unit)
    algebra.in_units(most, abs(count), unit)
    unfold(run_sum, multiply)


@lemma("blocked-width")
def counts_fit(a: Nums, b: Nums, top: Int, start: Int, stop: Int) -> Steps:
    given(all_finite(a, b, start, stop), start <= stop)
    given(all_zero(a, b, start, stop) | (window(a, b, start, stop) <= top))
    yield abs(units(products(a, b), top - WINDOW, start, stop)) <= (stop - start) * (2**36 - 1)
    induction()
    x, y, k = a[stop - 1].real, b[stop - 1].real, stop - 1
    powers.product_range(x, y)
    algebra.scaling_grows(1, exponents(a, b, k) + 2, top + 2)
    algebra.scaled_twice(1, 36, top - WINDOW)
    algebra.in_units(abs(times(x, y)), 2**36, top - WINDOW)
    algebra.scaled_opposite(times(x, y), WINDOW - top)
    unfold(window, every, units, multiply)


@lemma("blocked-width")
def sum_fits(a: ValueList, b: ValueList) -> Steps:
    x, y, start, stop = exact.paired(a, b)
    given(
        are_narrow(a.pattern.format, b.pattern.format), start < stop, all_finite(x, y, start, stop)
    )
    found, top = meaning(blocked.run_sum(a, b)), window(x, y, start, stop)
    count = select(all_zero(x, y, start, stop), 0, units(products(x, y), top - WINDOW, start, stop))
    yield (found == finite(scaled(count, top - WINDOW))) & (abs(count) < a.length * 2**36)
    counts_fit(x, y, top, start, stop)
    unfold(run_sum)


@lemma("blocked-no-cut")
def whole_counts(a: Side, b: Side, length: Int, unit: Int, start: Int, stop: Int) -> Steps:
    x, y = narrow_run(a, b, length, start, stop)
    given(all_finite(x, y, start, stop), unit <= a.format.finest + b.format.finest)
    true = total(products(x, y), start, stop)
    yield true.is_finite & (units(products(x, y), unit, start, stop) == scaled(true.real, -unit))
    induction()
    k, before = stop - 1, total(products(x, y), start, stop - 1)
    exact.measure(a, length, k)
    exact.measure(b, length, k)
    powers.product_of_multiples(x[k].real, a.format.finest, y[k].real, b.format.finest, unit)
    algebra.scaled_sum(before.real, times(x[k].real, y[k].real), -unit)
    split_sign(times(x[k].real, y[k].real), unit)
    unfold(every, units, total, add, multiply)


@lemma("blocked-no-cut")
def named_pairs_are_within_the_window(a: OperandFormat, b: OperandFormat) -> Steps:
    names = "e4m3", "e4m3fnuz", "e3m2", "e2m3", "e2m1", "mxint8-element", *table.INTEGER
    given((a.among(*names) & b.among(*names)) | ((a == "e5m2") & b.among("e2m1", "int4", "uint4")))
    yield a.span + b.span <= WINDOW


@lemma("blocked-no-cut")
def nothing_is_cut(a: Operand, b: Operand, run: Span) -> Steps:
    start, stop, x, y = run.start, run.stop, a.side.elements, b.side.elements
    given(a.length == b.length, start < stop, stop <= a.length, are_narrow(a.format, b.format))
    given(a.format.span + b.format.span <= WINDOW)
    lists = scales.values(a, run), scales.values(b, run)
    yield meaning(blocked.run_sum(*lists)) == meaning(exact.sum_of_products(*lists))
    exact.elements_fit(a)
    exact.elements_fit(b)
    unit = window(x, y, start, stop) - WINDOW
    measure_leader(a.side, b.side, a.length, start, stop)
    whole_counts(a.side, b.side, a.length, unit, start, stop)
    algebra.scaled_twice(total(products(x, y), start, stop).real, -unit, unit)
    sums.total_of_finite(products(x, y), start, stop)
    unfold(run_sum, multiply)
