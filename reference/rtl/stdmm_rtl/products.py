"""Exact products, the special values among them, and their sum in a window."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth import Cat, Const, Mux, Value

from stdmm_rtl.binary32 import Specials
from stdmm_rtl.circuit import Circuit
from stdmm_rtl.operands import SCALE_BIAS, Operands
from stdmm_rtl.parts import greatest, signed_term

INTEGER_BITS = 2
"""A product of two significands is under 4."""


class Product(NamedTuple):
    """`exponent` is the sum of the operands' biased exponents, even where the product is zero."""

    magnitude: Value
    exponent: Value
    negative: Value
    zero: Value


def multiply(circuit: Circuit, operands: Operands, a: Any, b: Any) -> list[Product]:
    """Each lane's product. An infinity or a NaN gives a number that `specials` overrules."""
    products = []
    leading_one = Const(1, 1) if operands.by_value else Const(0, 0)
    for x, y in zip(a.elements, b.elements, strict=True):
        magnitude = Cat(x.significand, leading_one) * Cat(y.significand, leading_one)
        exponent, zero = circuit.wire("exponent_sum", x.exponent + y.exponent), x.zero | y.zero
        if exponent.shape().signed:
            # Under 2^-254, a product is either cut to nothing or in a sum that rounds to nothing.
            zero |= exponent[-1]
        products.append(
            Product(
                circuit.wire("product", magnitude),
                circuit.wire("exponent", exponent, operands.greatest_product_exponent.bit_length()),
                circuit.wire("negative", x.negative ^ y.negative),
                circuit.wire("zero", zero),
            )
        )
    return products


def specials(circuit: Circuit, a: Any, b: Any, overflows: Value = 0) -> Specials:
    """Clause 8, for a block's products. Lanes that are set in `overflows` count as infinite."""
    pairs = list(zip(a.elements, b.elements, strict=True))
    infinite = Cat((x.infinite | y.infinite).any() for x, y in pairs)
    infinite = circuit.wire("infinite_lanes", infinite | overflows)
    zero = Cat(x.zero | y.zero for x, y in pairs)
    negative = circuit.wire("negative_lanes", Cat(x.negative ^ y.negative for x, y in pairs))
    invalid = circuit.wire("zero_times_infinity", (infinite & zero).any())
    nan = a.nan | b.nan | invalid
    return Specials(
        circuit.wire("plus_infinity", nan | (infinite & ~negative).any()),
        circuit.wire("minus_infinity", nan | (infinite & negative).any()),
    )


def exponent_offset(circuit: Circuit, operands: Operands, a: Any, b: Any) -> Value:
    """What turns a product's biased exponent into a true one, with both scales counted in."""
    if not operands.scaled:
        return Const(-2 * operands.bias)
    return circuit.wire("offset", a.scale + b.scale - 2 * (operands.bias + SCALE_BIAS))


def top_exponent(circuit: Circuit, products: Sequence[Product]) -> Value:
    """The greatest exponent of a nonzero product, or 0 if there is none."""
    exponents = [circuit.wire("counted", Mux(x.zero, 0, x.exponent)) for x in products]
    return greatest(circuit, exponents)


def high_exponent(circuit: Circuit, products: Sequence[Product]) -> Value:
    """`top_exponent`, raised if need be to the least exponent that has the top bit.

    So a zero product need lose only that bit, and no lane subtracts it.
    """
    exponents = [Cat(x.exponent[:-1], x.exponent[-1] & ~x.zero) for x in products]
    top = greatest(circuit, [circuit.wire("counted", x) for x in exponents])
    return Cat(Mux(top[-1], top[:-1], 0), Const(1, 1))


def windowed_terms(
    circuit: Circuit, operands: Operands, products: Sequence[Product], top: Value, window: int
) -> list[Value]:
    """Each product as a `signed_term`, cut `window` bits below the exponent `top`."""
    terms = []
    for x in products:
        distance = circuit.wire("distance", top - x.exponent, len(top))
        # Only a normalised significand fails to show by itself that it is zero.
        blank = x.zero if operands.by_value else 0
        width = window + INTEGER_BITS
        terms.append(signed_term(circuit, x.magnitude, x.negative, distance, width, blank))
    return terms


def term_bound(operands: Operands, window: int) -> int:
    """The greatest magnitude of one of `windowed_terms`."""
    return ((1 << operands.precision) - 1) ** 2 << window >> 2 * (operands.precision - 1)
