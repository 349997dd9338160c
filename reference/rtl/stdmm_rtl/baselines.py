"""Units that give the bits of two device models. They are not those vendors' own designs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Mux, Value, signed

from stdmm.core.formats import Format
from stdmm_rtl import products
from stdmm_rtl.binary32 import BIAS, PRECISION, Addend, Rounding, pack, unpack
from stdmm_rtl.circuit import Circuit
from stdmm_rtl.operands import Operands
from stdmm_rtl.parts import add_terms, any_below, place, signed_term
from stdmm_rtl.products import INTEGER_BITS, Product


@dataclass(frozen=True)
class Hopper:
    """`nvidia-hopper` and `nvidia-blackwell`: c is one more term, and the sum is truncated."""

    formats: tuple[Format, ...]
    length: int
    scaled: bool = False
    window: int = 25

    _FLOOR = -133

    @property
    def operands(self) -> Operands:
        return Operands(self.formats, self.length, self.scaled)

    def build(self, circuit: Circuit, a: Any, b: Any) -> Value:
        operands, width = self.operands, self.window + INTEGER_BITS
        lanes = products.multiply(circuit, operands, a, b)
        addend = unpack(circuit, products.specials(circuit, a, b))
        top = products.top_exponent(circuit, lanes)
        offset = products.exponent_offset(circuit, operands, a, b)

        # Where no product can be under 2^-126, a zero c may as well count at that exponent.
        reaches_floor = self.scaled or 2 * operands.exponents[0] < 1 - BIAS
        least = self._FLOOR + BIAS if reaches_floor else 1
        own = addend.exponent
        if reaches_floor:
            own = circuit.wire("own", Mux(addend.significand.any(), own, least))
        exponent, addend_distance, _ = _meet(circuit, top, offset, own)

        # The lanes' subtractors stay as narrow as they can: further off, every product is gone.
        limit = operands.greatest_product_exponent + width
        local = circuit.wire("local", exponent - (offset + BIAS))
        bits = limit.bit_length()
        local = circuit.wire("lane_top", Mux(local[bits:].any(), -1, local), bits)
        terms = products.windowed_terms(circuit, operands, lanes, local, self.window)
        own_term = Cat(addend.significand, Const(0, 1))
        terms.append(signed_term(circuit, own_term, addend.negative, addend_distance, width))
        bound = self.length * products.term_bound(operands, self.window) + (2 << self.window)
        total = add_terms(circuit, terms, [*(x.negative for x in lanes), addend.negative], bound)

        above = max(len(total) - 2 - self.window, 1 - least)
        total = circuit.wire("wide_total", total, signed(self.window + above + 2))
        top = circuit.wire("frame_exponent", exponent + above, len(exponent))
        rounding = Rounding(False, min(self.window + 1, PRECISION), nan=0x7FFFFFFF)
        return pack(circuit, total, top, addend.specials, rounding)


def _meet(circuit: Circuit, top: Value, offset: Value, own: Value) -> tuple[Value, Value, Value]:
    """The greater of the products' exponent and c's, in c's bias, and each one's way up to it."""
    theirs = circuit.wire("theirs", top + (offset + BIAS))
    gap = circuit.wire("gap", theirs - own)
    products_lead = circuit.wire("products_lead", top.any() & (gap >= 0))
    return (
        circuit.wire("block_exponent", Mux(products_lead, theirs, own)),
        circuit.wire("addend_distance", Mux(products_lead, gap, 0), len(gap) - 1),
        circuit.wire("sum_distance", Mux(products_lead, 0, own - theirs), len(gap) - 1),
    )


def _floored(circuit: Circuit, value: Value, distance: Value, extra: int = 0) -> Value:
    """A signed value with `extra` more fraction bits, shifted right and so floored."""
    body = Cat(Const(0, extra), value[:-1])
    moved = place(circuit, body, distance, len(body), value[-1])
    return circuit.wire("floored", Cat(moved, value[-1]).as_signed())


@dataclass(frozen=True)
class Cdna3:
    """`amd-cdna3`: the products are summed apart from c, and the total is rounded to nearest."""

    formats: tuple[Format, ...]

    _WINDOW, _SUM_WINDOW, _ADDEND_REACH = 24, 32, 25

    @property
    def operands(self) -> Operands:
        return Operands(self.formats, 128 // self.formats[0].bits)

    def build(self, circuit: Circuit, a: Any, b: Any) -> Value:
        operands = self.operands
        lanes = products.multiply(circuit, operands, a, b)
        addend = unpack(circuit, products.specials(circuit, a, b, self._overflows(lanes)))
        block_sum, top = self._block_sum(circuit, lanes)
        offset = products.exponent_offset(circuit, operands, a, b)
        exponent, addend_distance, sum_distance = _meet(circuit, top, offset, addend.exponent)

        extra = self._SUM_WINDOW - self._WINDOW
        aligned = _floored(circuit, block_sum, sum_distance, extra)
        own, carry = self._addend_term(circuit, addend, addend_distance)
        bound = operands.length * products.term_bound(operands, self._WINDOW) + (2 << self._WINDOW)
        high = aligned[extra:].as_signed() + own + carry
        high = circuit.wire("high_total", high, bound.bit_length() + 1)
        total = circuit.wire("cut_total", Cat(aligned[:extra], high))
        above = len(high) - 2 - self._WINDOW
        top = circuit.wire("frame_exponent", exponent + above, len(exponent))
        rounding = Rounding(seen_bits=32, nan=0xFFC00000, signed_underflow=True)
        return pack(circuit, total, top, addend.specials, rounding)

    def _overflows(self, lanes: Sequence[Product]) -> Value:
        """The products of 2^128 or more."""
        last = BIAS + 2 * self.operands.bias
        if self.operands.greatest_product_exponent < last:
            return Const(0)
        return Cat((x.exponent > last) | (x.exponent == last) & x.magnitude[-1] for x in lanes)

    def _group(self, circuit: Circuit, lanes: Sequence[Product]) -> tuple[Value, Value]:
        top = products.top_exponent(circuit, lanes)
        terms = products.windowed_terms(circuit, self.operands, lanes, top, self._WINDOW)
        bound = len(lanes) * products.term_bound(self.operands, self._WINDOW)
        return add_terms(circuit, terms, [x.negative for x in lanes], bound), top

    def _block_sum(self, circuit: Circuit, lanes: Sequence[Product]) -> tuple[Value, Value]:
        """The sum and its exponent. Even and odd 8-bit lanes are summed apart, then merged."""
        if self.operands.lane_bits == 16:
            return self._group(circuit, lanes)
        (even, even_top), (odd, odd_top) = (self._group(circuit, lanes[k::2]) for k in (0, 1))
        odd_leads = circuit.wire("odd_leads", odd_top > even_top)
        top = circuit.wire("merged_top", Mux(odd_leads, odd_top, even_top))
        distance = circuit.wire("merge_distance", top - Mux(odd_leads, even_top, odd_top), len(top))
        lesser = _floored(circuit, circuit.wire("lesser", Mux(odd_leads, even, odd)), distance)
        return circuit.wire("merged", Mux(odd_leads, odd, even) + lesser), top

    def _addend_term(self, circuit: Circuit, c: Addend, distance: Value) -> tuple[Value, Value]:
        """c floored, as a ones' complement term and the carry that completes it."""
        term = signed_term(circuit, c.significand, c.negative, distance, self._WINDOW + 1)
        lost = any_below(circuit, Cat(Const(0, 1), c.significand), distance)
        if self.operands.lane_bits == 8:
            lost &= distance <= self._ADDEND_REACH
        return Cat(term, c.negative).as_signed(), c.negative & ~lost
