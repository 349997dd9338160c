"""Laws of products and of powers of two. Only these queries are not linear."""

from typing import Any

from stdmm_proofs.clauses.values import is_whole, two_to
from stdmm_proofs.logic.rules import Steps, alone, by_cases, given, induction, lemma, unfold
from stdmm_proofs.symbolic.paths import all_of, implies
from stdmm_proofs.symbolic.unbounded import (
    Int,
    Real,
    floor,
    over,
    power,
    powers_multiply,
    quotient,
    real_product,
    scaled,
    scaled_by,
    times,
    whole_product,
)

THEOREM = "arithmetic"
LENGTHS = 1, 8, 16, 32


def compare_alike(x: Any, y: Any, other_x: Any, other_y: Any) -> Any:
    """x is to y, in order, as the other x is to the other y."""
    return ((x < y) == (other_x < other_y)) & ((x > y) == (other_x > other_y))


def by_polynomials() -> None:
    alone()
    unfold(over, scaled_by, real_product, power)


@lemma(THEOREM, about=scaled_by)
def scaling_keeps_sign(r: Real, n: Int) -> Steps:
    yield compare_alike(r, 0, scaled_by(r, n), 0) & implies(n == 0, scaled_by(r, n) == r)
    by_polynomials()


@lemma(THEOREM, about=real_product)
def product_signs(x: Real, y: Real) -> Steps:
    product = real_product(x, y)
    yield all_of(
        [
            (product == 0) == ((x == 0) | (y == 0)),
            implies(product != 0, (product < 0) == ((x < 0) != (y < 0))),
            implies(y == 1, product == x) & implies(x == 1, product == y),
            product == real_product(y, x),
        ]
    )
    by_polynomials()


@lemma(THEOREM, about=over)
def ratio_sign(x: Real, y: Real) -> Steps:
    given(y > 0)
    yield compare_alike(x, 0, over(x, y), 0)
    by_polynomials()


@lemma(THEOREM, about=whole_product)
def small_products(i: Int, j: Int) -> Steps:
    product = whole_product(i, j)
    signs = implies(j > 0, compare_alike(i, 0, product, 0))
    yield signs & all_of(implies(j == n, product == i * n) for n in LENGTHS)
    unfold(whole_product)


@lemma(THEOREM, about=quotient)
def small_quotients(i: Int, j: Int) -> Steps:
    q = quotient(i, j)
    yield all_of(implies(j == n, (q * n <= i) & (i < q * n + n)) for n in LENGTHS)
    unfold(quotient)


@lemma(THEOREM)
def scaled_twice(r: Real, m: Int, n: Int) -> Steps:
    yield scaled(scaled(r, m), n) == scaled(r, m + n)
    powers_multiply(m, n)
    by_polynomials()


@lemma(THEOREM)
def scaled_order(x: Real, y: Real, n: Int) -> Steps:
    yield compare_alike(x, y, scaled(x, n), scaled(y, n))
    by_polynomials()


@lemma(THEOREM)
def scaled_sum(x: Real, y: Real, n: Int) -> Steps:
    yield scaled(x + y, n) == scaled(x, n) + scaled(y, n)
    by_polynomials()


@lemma(THEOREM)
def scaled_opposite(x: Real, n: Int) -> Steps:
    yield scaled(-x, n) == -scaled(x, n)
    by_polynomials()


@lemma(THEOREM)
def scaled_is_a_product(x: Real, n: Int) -> Steps:
    yield scaled(x, n) == times(x, two_to(n))
    by_polynomials()


@lemma(THEOREM)
def in_units(x: Real, m: Real, n: Int) -> Steps:
    """x compares with m · 2^n as x / 2^n does with m."""
    yield compare_alike(x, scaled(m, n), scaled(x, -n), m)
    scaled_twice(m, n, -n)
    scaled_order(x, scaled(m, n), -n)


@lemma(THEOREM)
def doubling_keeps_whole(m: Int, n: Int) -> Steps:
    given(n >= 0)
    yield is_whole(scaled(m, n))
    induction("n", None)
    scaled_twice(m, n - 1, 1)
    by_cases(floor(scaled(m, n)) - 2 * floor(scaled(m, n - 1)), floor(scaled(m, n)) - m)


@lemma(THEOREM)
def scaling_grows(r: Real, m: Int, n: Int) -> Steps:
    given(r >= 0, m < n)
    yield 2 * scaled(r, m) <= scaled(r, n)
    induction("n", "m")
    scaled_twice(r, n - 1, 1)


@lemma(THEOREM)
def product_of_sum(x: Real, y: Real, z: Real) -> Steps:
    yield times(x + y, z) == times(x, z) + times(y, z)
    by_polynomials()


@lemma(THEOREM)
def product_of_product(x: Real, y: Real, z: Real) -> Steps:
    yield times(times(x, y), z) == times(x, times(y, z))
    by_polynomials()


@lemma(THEOREM)
def scaled_product(x: Real, m: Int, y: Real, n: Int) -> Steps:
    yield times(scaled(x, m), scaled(y, n)) == scaled(times(x, y), m + n)
    for factor, shift, other in (x, m, scaled(y, n)), (y, n, x):
        scaled_is_a_product(factor, shift)
        scaled_is_a_product(times(factor, other), shift)
        product_of_product(two_to(shift), factor, other)
    scaled_twice(times(x, y), n, m)


@lemma(THEOREM)
def product_size(x: Real, y: Real) -> Steps:
    yield abs(times(x, y)) == times(abs(x), abs(y))
    by_polynomials()


@lemma(THEOREM)
def product_order(x: Real, y: Real, z: Real) -> Steps:
    ordered = compare_alike(x, y, times(x, z), times(y, z))
    yield implies(z > 0, ordered) & implies(z < 0, compare_alike(y, x, times(x, z), times(y, z)))
    by_polynomials()


@lemma(THEOREM)
def product_grows(x: Real, y: Real, larger_x: Real, larger_y: Real) -> Steps:
    given(x >= 0, y >= 0, x <= larger_x, y <= larger_y)
    is_strict = (x < larger_x) & (y < larger_y)
    gain = times(larger_x, larger_y) - times(x, y)
    yield (gain >= 0) & implies(is_strict, gain > 0)
    product_order(x, larger_x, y)
    product_order(y, larger_y, larger_x)


@lemma(THEOREM)
def whole_product_is_real(i: Int, j: Int) -> Steps:
    yield i * j == times(i, j)
    unfold(whole_product, real_product)


@lemma(THEOREM)
def ratio_against(x: Real, y: Real, r: Real) -> Steps:
    given(y > 0)
    yield compare_alike(over(x, y), r, x, times(r, y))
    product_order(over(x, y), r, y)
    unfold(over)


@lemma(THEOREM)
def ratio_opposite(x: Real, y: Real) -> Steps:
    given(y > 0)
    yield over(-x, y) == -over(x, y)
    ratio_against(-x, y, -over(x, y))
    product_of_sum(over(x, y), -over(x, y), y)
    unfold(over)


@lemma(THEOREM)
def scaled_ratio(x: Real, m: Int, y: Real, n: Int) -> Steps:
    given(y > 0)
    yield over(scaled(x, m), scaled(y, n)) == scaled(over(x, y), m - n)
    ratio_against(scaled(x, m), scaled(y, n), scaled(over(x, y), m - n))
    scaled_product(over(x, y), m - n, y, n)
    unfold(over)


@lemma(THEOREM)
def whole_ratio(i: Int, j: Int) -> Steps:
    given(j > 0)
    q = quotient(i, j)
    yield (floor(over(i, j)) == q) & (is_whole(over(i, j)) == (q * j == i))
    whole_product_is_real(q, j)
    product_of_sum(q, 1, j)
    ratio_against(i, j, q)
    ratio_against(i, j, q + 1)
    by_cases(floor(over(i, j)) - q)
    unfold(quotient)


@lemma(THEOREM)
def next_multiple(i: Int, j: Int) -> Steps:
    yield (i + 1) * j == i * j + j
    unfold(whole_product)


@lemma(THEOREM)
def quotient_against(i: Int, j: Int, n: Int) -> Steps:
    given(j > 0)
    q = quotient(i, j)
    yield (n <= q) == (n * j <= i)
    next_multiple(q, j)
    for factor in n, q, q + 1:
        whole_product_is_real(factor, j)
    product_order(n, q, j)
    product_order(n, q + 1, j)
    unfold(quotient)


@lemma(THEOREM)
def ceiling_against(i: Int, j: Int, n: Int) -> Steps:
    """n is less than ceil(i / j) just when n · j is less than i."""
    given(j > 0)
    yield (n < -quotient(-i, j)) == (n * j < i)
    quotient_against(-i, j, -n)
    whole_product_is_real(n, j)
    whole_product_is_real(-n, j)
    product_of_sum(n, -n, j)


@lemma(THEOREM)
def multiples_of_32(i: Int, j: Int) -> Steps:
    given(j % 32 == 0)
    yield (i * j) % 32 == 0
    whole_product_is_real(i, j)
    whole_product_is_real(i, j // 32)
    product_of_product(32, j // 32, i)
