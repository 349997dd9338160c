"""Laws of exponents, and of the multiples of a power of two."""

from typing import Any

from stdmm_proofs.clauses.values import is_multiple, is_whole, two_to
from stdmm_proofs.lemmas import algebra
from stdmm_proofs.lemmas.algebra import THEOREM, compare_alike, in_units, scaled_twice
from stdmm_proofs.logic.rules import Steps, by_cases, given, lemma, unfold
from stdmm_proofs.symbolic.unbounded import Int, Real, exponent, exponent_of, floor, scaled, times


@lemma(THEOREM)
def exponent_against(r: Real, n: Int) -> Steps:
    given(r > 0)
    yield (exponent(r) >= n) == (r >= two_to(n))
    algebra.scaling_grows(1, n, exponent(r))
    algebra.scaling_grows(1, exponent(r) + 1, n)
    unfold(exponent_of)


def exponent_between(r: Any, n: Any) -> None:
    """Use that e(r) is n just when r is from 2^n up to 2^(n + 1)."""
    exponent_against(r, n)
    exponent_against(r, n + 1)


@lemma(THEOREM)
def exponent_of_scaled(r: Real, n: Int) -> Steps:
    given(r > 0)
    yield exponent(scaled(r, n)) == exponent(r) + n
    for m in exponent(r), exponent(r) + 1:
        exponent_against(r, m)
        exponent_against(scaled(r, n), m + n)
        algebra.scaled_order(r, two_to(m), n)
        scaled_twice(1, m, n)


@lemma(THEOREM)
def exponent_order(x: Real, y: Real) -> Steps:
    given(x > 0, x <= y)
    yield exponent(x) <= exponent(y)
    exponent_against(x, exponent(x))
    exponent_against(y, exponent(x))


@lemma(THEOREM)
def units_are_a_multiple(m: Int, n: Int, finer: Int) -> Steps:
    given(finer <= n)
    yield is_multiple(scaled(m, n), finer)
    scaled_twice(m, n, -finer)
    algebra.doubling_keeps_whole(m, n - finer)


@lemma(THEOREM)
def multiple_of_finer(r: Real, n: Int, finer: Int) -> Steps:
    given(is_multiple(r, n), finer <= n)
    yield is_multiple(r, finer)
    in_units(r, floor(scaled(r, -n)), n)
    units_are_a_multiple(floor(scaled(r, -n)), n, finer)


@lemma(THEOREM)
def product_of_multiples(x: Real, m: Int, y: Real, n: Int, finer: Int) -> Steps:
    given(is_multiple(abs(x), m), is_multiple(abs(y), n), finer <= m + n)
    yield is_multiple(times(x, y), finer)
    algebra.scaled_product(abs(x), -m, abs(y), -n)
    algebra.whole_product_is_real(floor(scaled(abs(x), -m)), floor(scaled(abs(y), -n)))
    count = floor(scaled(abs(x), -m)) * floor(scaled(abs(y), -n))
    by_cases(floor(scaled(abs(times(x, y)), -m - n)) - count)
    by_cases(floor(scaled(times(x, y), -finer)) + floor(scaled(abs(times(x, y)), -finer)))
    algebra.product_size(x, y)
    multiple_of_finer(abs(times(x, y)), m + n, finer)
    algebra.scaled_opposite(times(x, y), -finer)


@lemma(THEOREM)
def product_range(x: Real, y: Real) -> Steps:
    given(x != 0, y != 0)
    m, n = exponent(abs(x)), exponent(abs(y))
    yield (two_to(m + n) <= abs(times(x, y))) & (abs(times(x, y)) < two_to(m + n + 2))
    algebra.product_size(x, y)
    exponent_between(abs(x), m)
    exponent_between(abs(y), n)
    algebra.product_grows(two_to(m), two_to(n), abs(x), abs(y))
    algebra.product_grows(abs(x), abs(y), two_to(m + 1), two_to(n + 1))
    algebra.scaled_product(1, m, 1, n)
    algebra.scaled_product(1, m + 1, 1, n + 1)


def are_alike(x: Any, y: Any, n: Any) -> Any:
    """They agree down to the bit 2^n, and in whether any later bit is set."""
    x, y = scaled(x, -n), scaled(y, -n)
    return (floor(x) == floor(y)) & (is_whole(x) == is_whole(y))


@lemma(THEOREM)
def alike_against_units(x: Real, y: Real, n: Int, m: Int, coarser: Int) -> Steps:
    given(are_alike(x, y, n), n <= coarser)
    bound = scaled(m, coarser)
    yield compare_alike(x, bound, y, bound)
    units_are_a_multiple(m, coarser, n)
    algebra.scaled_order(x, bound, -n)
    algebra.scaled_order(y, bound, -n)


@lemma(THEOREM)
def alike_when_coarser(x: Real, y: Real, n: Int, coarser: Int) -> Steps:
    given(are_alike(x, y, n), n <= coarser)
    yield are_alike(x, y, coarser)
    below = floor(scaled(x, -coarser))
    for m in below, below + 1:
        alike_against_units(x, y, n, m, coarser)
        in_units(x, m, coarser)
        in_units(y, m, coarser)
