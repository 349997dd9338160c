"""The forward and backward error of `blocked`, for every K and split."""

from typing import Any

from stdmm_proofs.clauses import product as text
from stdmm_proofs.clauses.product import (
    Side,
    chain,
    terms,
)
from stdmm_proofs.clauses.values import ZERO, Num, Nums, add, piece, piece_count, total
from stdmm_proofs.lemmas import algebra, exact, sums
from stdmm_proofs.lemmas.algebra import product_of_product, product_of_sum, product_order
from stdmm_proofs.lemmas.block_errors import (
    THEOREM,
    Each,
    block_is_close,
    in_parts,
    in_use,
    step_is_close,
)
from stdmm_proofs.lemmas.blocked import blocked_dot, place_segment
from stdmm_proofs.lemmas.rounding_laws import absolute, relative
from stdmm_proofs.lemmas.sums import mass
from stdmm_proofs.logic.objects import Split, Value, meaning
from stdmm_proofs.logic.operands import Operand
from stdmm_proofs.logic.rules import Steps, given, induction, lemma, unfold
from stdmm_proofs.symbolic.definitions import fold
from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import implies, select
from stdmm_proofs.symbolic.unbounded import Int, Real, over, times


@fold(lambda *_: 1)
def growth(before: Real, way: Each, start: Int, k: Int) -> Real:
    """(1 + u)^n."""
    return before * (1 + relative(way.format))


def underflow(way: Any) -> Any:
    """η / u."""
    return absolute(way.format) / relative(way.format)


def error_bound(way: Any, count: Any, c: Any, most: Any, segments: Any = 1) -> Any:
    """For segments of up to `count` blocks, where the terms' magnitudes add up to `most`."""
    reach = c.size + most + segments * underflow(way)
    return times(growth(way, 0, count), reach) - reach + most * way.cut


def is_near(x: Any, c: Any, true: Any, bound: Any) -> Any:
    is_within = c.is_finite & true.is_finite & (abs(x.real - c.real - true.real) <= bound)
    return implies(x.is_finite, is_within)


@lemma(THEOREM)
def no_terms(each: Nums, start: Int) -> Steps:
    yield total(each, start, start).is_zero & (mass(each, start, start) == 0)
    unfold(total, mass)


@lemma(THEOREM)
def one_more(each: Nums, stop: Int) -> Steps:
    given(stop > 0)
    yield total(each, 0, stop) == add(total(each, 0, stop - 1), each[stop - 1])
    unfold(total)


@lemma(THEOREM, each="way")
def growth_grows(way: Each, n: Int, stop: Int) -> Steps:
    g = growth(way, 0, stop)
    yield (g >= 1) & implies((n >= 0) & (n <= stop), growth(way, 0, n) <= g)
    induction("stop", None)
    unfold(growth)


@lemma(THEOREM, each="way")
def chain_is_close(
    way: Each, a: Side, b: Side, length: Int, c: Num, first: Int, last: Int, stop: Int
) -> Steps:
    in_use(way, a, b, length)
    given(first >= 0, first % way.length == 0, first <= last, last <= length)
    middle = first + (stop - 1) * way.length
    given(stop >= 0, middle < last)
    each, added, end = (
        terms(a, b),
        text.blocks(a, b, first, last),
        minimum(middle + way.length, last),
    )
    x, most = chain(added, c, way.format, 0, stop), mass(each, first, end)
    reach, before = c.size + most + underflow(way), growth(way, 0, stop - 1)
    is_small = implies(x.is_finite, x.size + underflow(way) <= times(growth(way, 0, stop), reach))
    yield is_small & is_near(x, c, total(each, first, end), error_bound(way, stop, c, most))
    induction("stop", None)
    growth_grows(way, 0, stop - 1)
    block_is_close(way, a, b, length, middle, end)
    in_parts(each, first, middle, end)
    step_is_close(way, add(chain(added, c, way.format, 0, stop - 1), added[stop - 1]))
    product_of_sum(
        c.size + mass(each, first, middle) + underflow(way), mass(each, middle, end), before
    )
    product_order(1, before, mass(each, middle, end))
    product_of_product(1 + relative(way.format), before, reach)
    no_terms(each, first)
    unfold(chain, growth, add)


@lemma(THEOREM, each="way")
def segment_is_close(
    way: Each, a: Side, b: Side, length: Int, c: Num, first: Int, last: Int, count: Int
) -> Steps:
    in_use(way, a, b, length)
    own, most = piece_count(first, last, way.length), mass(terms(a, b), first, last)
    given(first >= 0, first % 32 == 0, first <= last, last <= length, own <= count)
    x, true = text.segment(a, b, first, last, c), total(terms(a, b), first, last)
    yield is_near(x, c, true, error_bound(way, count, c, most))
    chain_is_close(way, a, b, length, c, first, last, own)
    growth_grows(way, own, count)
    sums.total_of_finite(terms(a, b), first, last)
    product_order(growth(way, 0, own), growth(way, 0, count), c.size + most + underflow(way))
    unfold(text.segment)


@lemma(THEOREM, each="way")
def segments_are_close(
    way: Each, a: Side, b: Side, length: Int, c: Num, split: Split, count: Int, stop: Int
) -> Steps:
    in_use(way, a, b, length)
    given(split > 0, length > 0, minimum(split, length) <= count * way.length)
    given(stop >= 0, stop <= text.segment_count(length, split))
    each, end, added = terms(a, b), minimum(stop * split, length), select(stop > 0, c, ZERO)
    x = total(text.segments(a, b, length, c, split), 0, stop)
    yield is_near(
        x, added, total(each, 0, end), error_bound(way, count, added, mass(each, 0, end), stop)
    )
    induction("stop", None)
    j = stop - 1
    (first, last), own = piece(0, length, split, j), select(j == 0, c, ZERO)
    place_segment(length, split, j)
    algebra.next_multiple(j, split)
    segment_is_close(way, a, b, length, own, first, last, count)
    in_parts(each, 0, first, last)
    so_far = select(j > 0, c, ZERO).size + mass(each, 0, first) + j * underflow(way)
    product_of_sum(
        so_far, own.size + mass(each, first, last) + underflow(way), growth(way, 0, count)
    )
    no_terms(each, 0)
    no_terms(text.segments(a, b, length, c, split), 0)
    one_more(text.segments(a, b, length, c, split), stop)
    unfold(add)


def measured(way: Any, a: Any, b: Any, c: Any, split: Any) -> tuple[Any, ...]:
    """The core's x, the true value, P, the most blocks in a segment, and the count of segments."""
    given(a.length == b.length, text.block_length(a.format, b.format) == way.length)
    given(text.accumulator_format(a.format, b.format) == way.format)
    x, true = meaning(blocked_dot(a, b, c, split)), text.exact(a.side, b.side, a.length, meaning(c))
    is_split, most = (split > 0) & (a.length > 0), mass(terms(a.side, b.side), 0, a.length)
    count = piece_count(0, select(is_split, minimum(split, a.length), a.length), way.length)
    return x, true, most, count, select(is_split, text.segment_count(a.length, split), 1)


@lemma(THEOREM, each="way")
def forward_error(way: Each, a: Operand, b: Operand, c: Value, split: Split) -> Steps:
    x, true, most, count, segments = measured(way, a, b, c, split)
    yield is_near(x, ZERO, true, error_bound(way, count, meaning(c), most, segments))
    exact.elements_fit(a)
    exact.elements_fit(b)
    segment_is_close(way, a.side, b.side, a.length, meaning(c), 0, a.length, count)
    segments_are_close(way, a.side, b.side, a.length, meaning(c), split, count, segments)
    for j in 0, segments:
        place_segment(a.length, split, j)
    unfold(text.blocked, add)


def perturb(r: Any, theta: Any) -> Any:
    """r · (1 + δ), where δ is θ with the sign of r."""
    return r + times(abs(r), theta)


@fold(lambda *_: 0)
def perturbed(before: Real, terms: Nums, theta: Real, start: Int, k: Int) -> Real:
    return before + perturb(terms[k].real, theta)


@lemma("blocked-backward-error")
def perturbations_add_up(terms: Nums, theta: Real, start: Int, stop: Int) -> Steps:
    true = total(terms, start, stop)
    given(true.is_finite)
    yield perturbed(terms, theta, start, stop) == true.real + times(mass(terms, start, stop), theta)
    induction()
    product_of_sum(mass(terms, start, stop - 1), terms[stop - 1].size, theta)
    unfold(perturbed, total, mass, add)


@lemma("blocked-backward-error")
def share_out(error: Real, size: Real, gamma: Real, rest: Real) -> Steps:
    given(size >= 0, gamma >= 0, rest >= 0, abs(error) <= times(gamma, size) + rest)
    theta = shared(error, size, gamma)
    yield (abs(theta) <= gamma) & (abs(error - times(size, theta)) <= rest)
    product_of_sum(gamma, -gamma, size)
    for bound in gamma, -gamma, theta:
        algebra.ratio_against(error, size, bound)


def shared(error: Any, size: Any, gamma: Any) -> Any:
    """θ: the error's share of the size, up to γ."""
    return select(size > 0, maximum(minimum(over(error, size), gamma), -gamma), 0)


@lemma("blocked-backward-error", each="way")
def backward_error(way: Each, a: Operand, b: Operand, c: Value, split: Split) -> Steps:
    x, true, most, count, segments = measured(way, a, b, c, split)
    g, each, size = growth(way, 0, count), terms(a.side, b.side), meaning(c).size + most
    gamma, error, tiny = g - 1 + way.cut, x.real - true.real, segments * underflow(way)
    theta, allowed = shared(error, size, gamma), times(g, tiny) - tiny
    rest = x.real - perturb(meaning(c).real, theta) - perturbed(each, theta, 0, a.length)
    yield implies(x.is_finite, (abs(theta) <= gamma) & (abs(rest) <= allowed))
    forward_error(way, a, b, c, split)
    growth_grows(way, 0, count)
    share_out(error, size, gamma, allowed)
    perturbations_add_up(each, theta, 0, a.length)
    sums.total_of_finite(each, 0, a.length)
    product_of_sum(meaning(c).size, most, theta)
    product_of_sum(size, tiny, g)
    product_of_sum(g, way.cut - 1, size)
    product_order(1, g, tiny)
    unfold(add)
