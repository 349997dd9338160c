"""The standard's `blocked` arithmetic (7.2 and SCL-BLOCKED), for any window and block length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth import Const, Value

from stdmm.core.formats import BFLOAT16, BINARY16, E2M1, E4M3, E5M2, Format
from stdmm_rtl import products
from stdmm_rtl.accumulator import UNIT_BIAS, accumulate
from stdmm_rtl.circuit import Circuit
from stdmm_rtl.operands import Operands
from stdmm_rtl.parts import add_terms, signed_term

WINDOW = 34


@dataclass(frozen=True)
class Blocked:
    """A conforming unit, if `length` is that of BLK-LENGTH and `window` is left as it is."""

    formats: tuple[Format, ...]
    length: int
    scaled: bool = False
    window: int | None = WINDOW
    """The bits kept below E. With None, the block sum is exact."""

    @property
    def cuts(self) -> bool:
        """Whether any product can reach below the window. If none can, the sum is fixed-point."""
        exponents = Operands(self.formats, self.length, by_value=True).exponents
        return self.window is not None and 2 * (exponents[-1] - exponents[0]) > self.window

    @property
    def cuts_only_high(self) -> bool:
        """Whether nothing is cut while E, with its bias, is at most its top bit alone."""
        operands = self.operands
        least = 2 * (operands.exponents[0] + operands.bias)
        top_bit = 1 << (operands.greatest_product_exponent.bit_length() - 1)
        return self.window is not None and top_bit - self.window <= least

    @property
    def operands(self) -> Operands:
        return Operands(self.formats, self.length, self.scaled, by_value=self.cuts)

    def build(self, circuit: Circuit, a: Any, b: Any) -> Value:
        operands = self.operands
        a, b = circuit.stage((a, b))
        lanes = products.multiply(circuit, operands, a, b)
        specials = products.specials(circuit, a, b)
        offset = products.exponent_offset(circuit, operands, a, b)
        top = Const(operands.greatest_product_exponent)
        if self.cuts:
            find = products.high_exponent if self.cuts_only_high else products.top_exponent
            top = circuit.wire("window_exponent", find(circuit, lanes))

        lanes, specials, offset, top = circuit.stage((lanes, specials, offset, top))
        if self.cuts and self.window is not None:
            window = self.window
            terms = products.windowed_terms(circuit, operands, lanes, top, window)
        else:
            window = 2 * (len(operands.exponents) - 1 + operands.precision - 1)
            terms = _fixed_point_terms(circuit, operands, lanes, window)
        bound = self.length * products.term_bound(operands, window)
        block_sum = add_terms(circuit, terms, [lane.negative for lane in lanes], bound)
        unit = circuit.wire("unit", top + (offset + (UNIT_BIAS - window)))

        block_sum, unit, specials = circuit.stage((block_sum, unit, specials))
        return accumulate(circuit, block_sum, bound, unit, specials)


def _fixed_point_terms(
    circuit: Circuit, operands: Operands, lanes: Sequence[products.Product], window: int
) -> list[Value]:
    """Each product at its own place. An inverted exponent is a distance from a fixed top."""
    width = window + products.INTEGER_BITS
    unused = (1 << len(lanes[0].exponent)) - 1 - operands.greatest_product_exponent
    return [
        signed_term(circuit, x.magnitude, x.negative, ~x.exponent, width + unused)[:width]
        for x in lanes
    ]


UNITS = {
    "unit-16": Blocked((BFLOAT16, BINARY16), 16),
    "unit-8": Blocked((E4M3, E5M2), 32),
    "unit-mx": Blocked((E4M3, E5M2, E2M1), 32, scaled=True),
}
"""The unit of each class of 13.1. The order of its formats is that of its format ports."""
