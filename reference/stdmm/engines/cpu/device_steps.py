"""`stdmm.devices.chain` and `stdmm.devices.products`, on lanes.

A prepared panel holds the scaled elements, their shares of a product's power, and, where the
instruction has a tame form, the scaled elements in binary32.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from math import inf
from typing import NamedTuple

from stdmm.core.formats import Format
from stdmm.core.scaling import ScaledFormat
from stdmm.devices import Instruction
from stdmm.engines.cpu.device_blocks import EXACT_BITS, Aligner, Term, held
from stdmm.engines.cpu.device_cuts import (
    flush,
    keep_bits,
    operand_nan,
    overflowed,
    round_in_range,
    rounds_natively,
    signed_zero,
    special_block,
    special_sum,
    zero_sum,
)
from stdmm.engines.cpu.epilogue import keeps_nan_bits
from stdmm.engines.cpu.exponents import largest_product
from stdmm.engines.cpu.lanes import (
    LANES,
    Lanes,
    binade,
    is_finite,
    is_nan,
    maximum,
    nearest_binary32,
    where,
)
from stdmm.engines.cpu.routines import Buffer, if_any
from stdmm.engines.cpu.steps import plane_size
from stdmm.engines.cpu.sums import Lazy, carry_bits, odd_sum, plain_dot, range_bits


class Side(NamedTuple):
    """An operand's formats."""

    format: Format
    scaled: ScaledFormat | None

    @property
    def scale_bits(self) -> int:
        """The bits that a scale adds to a significand."""
        return 0 if self.scaled is None else self.scaled.scale.precision


def widths(rule: Instruction) -> list[int]:
    """The bits that each of its cuts keeps."""
    cuts = rule.group_bits, rule.merge_bits, rule.alignment_bits, rule.addend_bits
    return [bits for bits in (*cuts, rule.sum_bits, rule.addend_reach) if bits is not None]


@dataclass(frozen=True)
class Emitter:
    """Emits one instruction, for a row of a and sixteen columns of b."""

    rule: Instruction
    sides: tuple[Side, Side]
    tame: bool
    """Whether it is known that nothing overflows, underflows or is special."""
    a: Buffer
    b: Buffer
    singles: tuple[Buffer, Buffer] | None = None

    @cached_property
    def fixed_nan(self) -> bool:
        """Whether every NaN is the same one, which the epilogue writes."""
        return not keeps_nan_bits(self.rule)

    @cached_property
    def cuts(self) -> bool:
        return bool(widths(self.rule))

    @cached_property
    def chain_start(self) -> float:
        return -0.0 if self.rule.chain_start == "-0" else 0.0

    @cached_property
    def headroom(self) -> int:
        """A product is below 2 to this power times the power that aligns it."""
        if self.rule.exponent != "scales":
            return 2 + sum(side.scale_bits > 1 for side in self.sides)
        tops = [range_bits(side.format) + side.format.least_exponent for side in self.sides]
        return 2 + sum(tops)

    def factors(self, k: int) -> tuple[Lanes, Lanes]:
        return self.a.spread(k * LANES), self.b.load(k * LANES)

    def product(self, k: int) -> Lanes:
        return Lanes.__mul__(*self.factors(k))

    def power(self, ks: Sequence[int]) -> Lanes:
        """The largest among these products."""
        if self.rule.exponent == "product":
            return reduce(maximum, (binade(self.product(k)) for k in ks))
        offsets = [k * LANES + plane_size(self.rule.span) for k in ks]
        return largest_product([(self.a.at(i), self.b.at(i)) for i in offsets])

    def term(self, k: int) -> Term:
        term = Term([partial(self.product, k)], [k], self.headroom)
        if self.singles is None:
            return term
        a, b = self.singles
        return term._replace(single=lambda: a.spread(k * LANES) * b.load(k * LANES))

    def adds_exactly(self, count: int) -> bool:
        """Whether the formats prove that any `count` products in a row have an exact sum."""
        blocks = [side.scaled.block for side in self.sides if side.scaled is not None]
        if blocks and (self.rule.order is not None or any(block % count for block in blocks)):
            return False
        bits = sum(range_bits(side.format) + side.scale_bits for side in self.sides)
        return bits + carry_bits(count) <= EXACT_BITS

    def terms(self, ks: Sequence[int]) -> list[Term]:
        """The products. Those of a group that is not cut come added up, if that is exact."""
        rule = self.rule
        size = rule.group or (1 if self.cuts else rule.block)
        if size == 1 or rule.group_bits is not None or not self.adds_exactly(size):
            return [self.term(k) for k in ks]
        groups = [ks[start : start + size] for start in range(0, len(ks), size)]
        sums = [held(plain_dot(map(self.factors, group), chains=2)) for group in groups]
        headroom = self.headroom + carry_bits(size)
        return [Term([x], group, headroom) for x, group in zip(sums, groups, strict=True)]

    def addend(self, c: Lanes) -> Lanes:
        return c if self.tame else flush(c, self.rule.format, self.rule.addend_subnormals)

    def rounded(self, total: Lanes, mode: str, precision: int) -> Lanes:
        if not self.tame:
            return round_in_range(total, self.rule, mode, precision)
        if (mode, precision) == ("rne", 24):
            return nearest_binary32(total)
        return keep_bits(total, precision - 1, mode)

    def finish(
        self,
        total: Lanes,
        terms: Sequence[Lazy],
        rounding: tuple[str, int],
        special: Callable[[], tuple[Lanes, Lanes]],
        suspect: Lanes | None = None,
    ) -> Lanes:
        """Round a sum into the accumulator. Overflow and special values take a rare branch."""
        rule, mode = self.rule, rounding[0]
        rounded = self.rounded(total + 0.0 if rule.zero == "positive-sum" else total, *rounding)
        if rule.zero == "positive":
            rounded = rounded + 0.0
        elif rule.zero == "ieee" and (self.cuts or mode == "rdn"):
            rounded = where(total.equals(0.0), zero_sum(terms, mode), rounded)
        plain = not self.cuts and suspect is None
        if self.tame or (plain and self.fixed_nan and rounds_natively(rule, *rounding)):
            return rounded

        def carefully() -> Lanes:
            judge, result = special()
            return where(is_finite(judge), overflowed(rounded, rule, *rounding), result)

        unusual = abs(rounded).not_below(2.0 ** (rule.top_exponent + 1))
        return if_any(unusual if suspect is None else unusual | suspect, carefully, held(rounded))

    def limited_product(self, k: int) -> Lanes:
        product = self.product(k)
        if not self.rule.product_overflow:
            return product
        huge = (binade(product) > 2.0**self.rule.top_exponent) & is_finite(product)
        return where(huge, signed_zero(product) | inf, product)

    def mark_operand_nans(self, ks: Sequence[int], result: Lanes) -> Lanes:
        if not self.fixed_nan:
            for k in reversed(ks):
                for x, side in reversed(list(zip(self.factors(k), self.sides, strict=True))):
                    result = where(is_nan(x), operand_nan(x, side.format, self.rule), result)
        return result

    def block(self, ks: Sequence[int], c: Lanes | None) -> Lanes:
        """The accumulator after these products. None is the zero that starts a chain."""
        rule, products = self.rule, [partial(self.product, k) for k in ks]
        addend = self.a.spread().like(self.chain_start) if c is None else self.addend(c)
        if c is None and len(ks) == 1 and not self.cuts:
            total = products[0]() + addend
        else:
            total = Aligner(rule, self.tame, self.power).block_sum(self.terms(ks), addend)
        suspect = None
        if rule.product_overflow and not self.tame:
            suspect = self.power(ks) > 2.0 ** (rule.top_exponent - self.headroom)
        limited = [partial(self.limited_product, k) for k in ks]
        special = partial(special_block, limited, addend, rule, partial(self.mark_operand_nans, ks))
        rounding = rule.rounding, rule.result_precision
        return self.finish(total, [*products, held(addend)], rounding, special, suspect)

    def add(self, x: Lanes, y: Lanes) -> Lanes:
        rule, terms = self.rule, [held(x), held(y)]
        # To nearest, binary64 is wide enough that rounding twice does no harm.
        total = x + y if rule.add_rounding == "rne" else odd_sum(terms)
        rounding = rule.add_rounding, rule.format.precision
        return self.finish(total, terms, rounding, partial(special_sum, x, y, rule))

    def chains(self, first: int, count: int, c: Lanes) -> Lanes:
        """The pairwise sum of these chains of blocks."""
        rule = self.rule
        if count > 1:
            half = (count + 1) // 2
            return self.add(self.chains(first, half, c), self.chains(first + half, count - half, c))
        length = rule.span // rule.chains
        ks = rule.permutation[first * length : (first + 1) * length]
        partial_sum = self.block(
            ks[: rule.block], c if (first, rule.addend) == (0, "first") else None
        )
        for start in range(rule.block, length, rule.block):
            partial_sum = self.block(ks[start : start + rule.block], partial_sum)
        return partial_sum

    def advance(self, c: Lanes) -> Lanes:
        """The accumulator after the instruction."""
        result = self.chains(0, self.rule.chains, c)
        return result if self.rule.addend == "first" else self.add(self.addend(c), result)


class SingleEmitter(Emitter):
    """The tame form of an instruction made of binary32 operations. Its lanes are binary32."""

    def _zeroed(self, x: Lanes) -> Lanes:
        return x if self.rule.zero == "ieee" else x + 0.0

    def block(self, ks: Sequence[int], c: Lanes | None) -> Lanes:
        x, y = self.a.spread(ks[0] * LANES), self.b.load(ks[0] * LANES)
        return self._zeroed(x * y + self.chain_start if c is None else x.call("fma", y, c))

    def add(self, x: Lanes, y: Lanes) -> Lanes:
        return self._zeroed(x + y)
