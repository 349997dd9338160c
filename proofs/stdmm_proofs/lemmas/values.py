"""The functions of `stdmm.core.values` are those of clauses 2 and 8, on integers of any size."""

from typing import Any

from stdmm_proofs.clauses import values as text
from stdmm_proofs.clauses.values import Num, finite, two_to
from stdmm_proofs.lemmas import algebra, exponents
from stdmm_proofs.lemmas.algebra import scaled_opposite, scaled_twice
from stdmm_proofs.logic.objects import VALUE, Value, a_value, is_tagged, meaning, size
from stdmm_proofs.logic.patterns import Such
from stdmm_proofs.logic.rules import Steps, after_call, by_cases, contract, given, lemma, unfold
from stdmm_proofs.symbolic.integer import minimum
from stdmm_proofs.symbolic.paths import all_of, implies, select
from stdmm_proofs.symbolic.unbounded import Int, exponent, floor, over, scaled

PRIMITIVES = "value-primitives"


def is_finite(x: Any) -> Any:
    return is_tagged(x, "FINITE")


@lemma("exact-addition", about=text.add)
def sums_commute(x: Num, y: Num) -> Steps:
    yield (text.add(x, y) == text.add(y, x)) & implies(x.is_zero, text.add(x, y) == y)
    unfold(text.add)


@lemma("exact-product", about=text.multiply)
def products_commute(x: Num, y: Num) -> Steps:
    product = text.multiply(x, y)
    by_one = implies(y == text.ONE, product == x) & implies(x == text.ONE, product == y)
    yield (product == text.multiply(y, x)) & by_one
    unfold(text.multiply)


@contract(PRIMITIVES, "values.finite")
def from_units(units: Int, n: Int) -> Steps:
    yield a_value(finite(scaled(units, n)))
    scaled_opposite(units, n)


@contract(PRIMITIVES, "values.is_zero")
def is_zero(x: Value) -> Steps:
    yield meaning(x).is_zero


@contract(PRIMITIVES, "values.floor_log2")
def floor_log2(x: Value) -> Steps:
    given(is_finite(x), x.significand != 0)
    yield exponent(size(x))
    exponents.exponent_of_scaled(x.significand, x.exponent)


@contract(PRIMITIVES, "values.whole_units")
def whole_units(x: Value, n: Int) -> Steps:
    given(is_finite(x))
    yield floor(scaled(size(x), -n))
    scaled_twice(x.significand, x.exponent, -n)


@contract(PRIMITIVES, "values.is_multiple")
def is_multiple(x: Value, n: Int) -> Steps:
    given(is_finite(x))
    yield text.is_multiple(size(x), n)
    scaled_twice(x.significand, x.exponent, -n)
    algebra.doubling_keeps_whole(x.significand, x.exponent - n)
    algebra.in_units(x.significand, floor(scaled(size(x), -n)), n - x.exponent)
    by_cases(floor(scaled(floor(scaled(size(x), -n)), n - x.exponent)) - x.significand)
    by_cases(floor(scaled(size(x), -n)) - x.significand, floor(x.significand) - x.significand)


@contract(PRIMITIVES, "values.exceeds")
def exceeds(x: Value, y: Value) -> Steps:
    given(is_finite(x), is_finite(y))
    yield size(x) > size(y)
    n = minimum(x.exponent, y.exponent)
    algebra.scaled_order(size(x), size(y), -n)
    for z in x, y:
        exponents.units_are_a_multiple(z.significand, z.exponent, n)


def multiply_fields(x: Any, y: Any) -> None:
    """Use that significands multiply and exponents add."""
    algebra.whole_product_is_real(x.significand, y.significand)
    algebra.scaled_product(x.significand, x.exponent, y.significand, y.exponent)
    algebra.product_size(meaning(x).real, meaning(y).real)
    unfold(text.multiply)


@contract("exact-product", "values.multiply")
def multiply(x: Value, y: Value) -> Steps:
    yield a_value(text.multiply(meaning(x), meaning(y)))
    multiply_fields(x, y)


@contract("exact-addition", "values.add")
def add(x: Value, y: Value) -> Steps:
    yield a_value(text.add(meaning(x), meaning(y)))
    n, counts = minimum(x.exponent, y.exponent), []
    for z in x, y:
        count = scaled(z.significand, z.exponent - n)
        scaled_twice(z.significand, z.exponent - n, n)
        scaled_opposite(count, n)
        counts.append(select(z.negative, -count, count))
    algebra.scaled_sum(*counts, n)
    scaled_opposite(counts[0] + counts[1], n)
    unfold(text.add)


@contract("quantization-quotient", "values.divide")
def divide(x: Value, y: Value, bits: Int) -> Steps:
    given(is_finite(x), is_finite(y), y.significand != 0, bits >= 0)
    ratio = over(size(x), size(y))

    def stands_in(z: Any) -> Any:
        return all_of(
            [
                is_finite(z) & (z.negative == (x.negative != y.negative)),
                exponents.are_alike(ratio, size(z), z.exponent + 1),
                implies(ratio > 0, exponent(ratio) - bits >= z.exponent + 1),
            ]
        )

    yield Such(VALUE, stands_in)

    def use_lemmas(z: Any) -> None:
        top, bottom, unit = x.significand, y.significand, z.exponent + 1
        shift, length = x.exponent - y.exponent - unit, bottom.bit_length()
        algebra.scaled_ratio(top, x.exponent, bottom, y.exponent)
        algebra.scaled_ratio(top, shift, bottom, 0)
        scaled_twice(over(top, bottom), x.exponent - y.exponent, -unit)
        scaled_twice(z.significand, z.exponent, -unit)
        scaled(z.significand, -1)
        algebra.whole_ratio(floor(scaled(top, shift)), bottom)
        # The ratio of the significands is at least 2^-length.
        algebra.ratio_against(top, bottom, two_to(-length))
        algebra.scaled_is_a_product(bottom, -length)
        algebra.in_units(bottom, 1, length)
        exponents.exponent_against(bottom, length)
        exponents.exponent_against(bottom, 0)
        by_cases(2 * floor(scaled(size(z), -unit)) - z.significand + 1)
        exponents.exponent_against(over(top, bottom), -length)
        exponents.exponent_of_scaled(over(top, bottom), x.exponent - y.exponent)

    after_call("values.divide", use_lemmas)
