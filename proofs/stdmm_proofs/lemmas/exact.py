"""The core's `exact` profile is that of clause 6, for every K, and what follows from it."""

from typing import Any

from stdmm_proofs.clauses import product as text
from stdmm_proofs.clauses.formats import Fmt
from stdmm_proofs.clauses.product import Side, products, terms
from stdmm_proofs.clauses.rounding import fits
from stdmm_proofs.clauses.values import Nums, add, every, is_multiple, multiply, piece, total
from stdmm_proofs.lemmas import algebra, codes, exponents, scales, sums
from stdmm_proofs.logic.objects import Value, a_value, meaning
from stdmm_proofs.logic.operands import Operand, ValueList
from stdmm_proofs.logic.rules import (
    Steps,
    by_cases,
    contract,
    given,
    induction,
    invariant,
    lemma,
    unfold,
)
from stdmm_proofs.symbolic.definitions import row
from stdmm_proofs.symbolic.integer import minimum
from stdmm_proofs.symbolic.paths import implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Truth, floor, scaled, times


def paired(a: Any, b: Any) -> tuple[Any, Any, Any, Any]:
    """The rows of two lists of values, and the start and the stop that they are given to share."""
    given(a.pattern.start == b.pattern.start, a.length == b.length)
    return a.pattern.row, b.pattern.row, a.pattern.start, a.pattern.stop


@contract("exact-sum", "exact.sum_of_products")
def sum_of_products(a: ValueList, b: ValueList) -> Steps:
    x, y, start, stop = paired(a, b)
    yield a_value(total(products(x, y), start, stop))
    invariant("total", lambda k: a_value(total(products(x, y), start, start + k)))
    unfold(total)


@contract("exact-sum", "exact.dot")
def exact_dot(a: Operand, b: Operand, c: Value) -> Steps:
    given(a.length == b.length)
    x, y, length = a.side, b.side, a.length
    yield a_value(text.exact(x, y, length, meaning(c)))
    run = select(text.has_ue4m3(x, y), 16, 32)

    def at_step(j: Any) -> None:
        (start, stop), each = piece(0, length, run, j), terms(x, y)
        scales.scales_factor_out(x, y, start, stop)
        sums.total_in_parts(each, 0, start, stop)
        sums.sums_associate(meaning(c), total(each, 0, start), total(each, start, stop))

    def so_far(j: Any) -> Any:
        return a_value(text.exact(x, y, minimum(j * run, length), meaning(c)))

    invariant("dot", so_far, at_step)
    add(total(terms(x, y), 0, 0), meaning(c))
    unfold(total)


@lemma("exact-merge")
def exact_in_any_order(a: Operand, b: Operand, a2: Operand, b2: Operand, c: Value, i: Int) -> Steps:
    first, second, length = terms(a.side, b.side), terms(a2.side, b2.side), a.length
    given(b.length == length, a2.length == length, b2.length == length, i >= 0, i + 1 < length)
    given(every(sums.exchanged(first, second, i), 0, length))
    yield meaning(exact_dot(a, b, c)) == meaning(exact_dot(a2, b2, c))
    sums.total_in_any_order(first, second, i, 0, length)


@row
def are_in(values: Nums, format: Fmt, k: Int) -> Truth:
    return fits(values[k], format)


def holds_its_format(x: Any, length: Any) -> Any:
    """Every element of the clauses' operand is a value of its format."""
    return every(are_in(x.elements, x.format), 0, length)


def measure(x: Any, length: Any, k: Any) -> None:
    """Use lemmas on where the bits of element k can lie."""
    sums.each(are_in(x.elements, x.format), 0, length, k)
    codes.extent(x.elements[k], x.format)


@lemma(scales.THEOREM)
def elements_fit(x: Operand) -> Steps:
    yield holds_its_format(x.side, x.length)
    codes.codes_fit(
        x.codes.at(sums.any_index(are_in(x.side.elements, x.format), 0, x.length)), x.format
    )


@lemma("exact-width")
def partial_sums(a: Side, b: Side, length: Int, stop: Int) -> Steps:
    given(holds_its_format(a, length), holds_its_format(b, length), stop >= 0, stop <= length)
    given(no(a.is_scaled), no(b.is_scaled))
    whole, unit = total(terms(a, b), 0, stop), a.format.finest + b.format.finest
    most = times(a.format.most, b.format.most)
    is_held = is_multiple(whole.real, unit) & (whole.size <= times(stop, most))
    is_finite = implies(a.format.is_fixed & b.format.is_fixed, whole.is_finite)
    yield implies(whole.is_finite, is_held) & is_finite
    induction("stop", None)
    x, y, before = a.elements[stop - 1], b.elements[stop - 1], total(terms(a, b), 0, stop - 1)
    measure(a, length, stop - 1)
    measure(b, length, stop - 1)
    exponents.product_of_multiples(x.real, a.format.finest, y.real, b.format.finest, unit)
    algebra.scaled_sum(before.real, times(x.real, y.real), -unit)
    counts = [floor(scaled(r, -unit)) for r in (whole.real, before.real, times(x.real, y.real))]
    by_cases(counts[0] - counts[1] - counts[2])
    algebra.product_size(x.real, y.real)
    algebra.product_grows(x.size, y.size, a.format.most, b.format.most)
    algebra.product_of_sum(stop - 1, 1, most)
    unfold(total, add, text.scale, multiply, fits)


@lemma("exact-width")
def exact_width(a: Operand, b: Operand, c: Value) -> Steps:
    given(a.length == b.length, a.scaled.absent, b.scaled.absent, meaning(c).is_zero)
    x, most = meaning(exact_dot(a, b, c)), times(a.format.most, b.format.most)
    is_held = is_multiple(x.real, a.format.finest + b.format.finest)
    yield implies(x.is_finite, is_held & (x.size <= times(a.length, most)))
    elements_fit(a)
    elements_fit(b)
    partial_sums(a.side, b.side, a.length, a.length)
