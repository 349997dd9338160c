"""`stdmm.devices.block`, on lanes: aligning, cutting and adding, with one model's parameters.

Exponents are held as powers of two, and 0 stands for none. A lane that is not all finite gives
some result that is not finite either, which the caller replaces.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

from llvmlite import ir

from stdmm.devices import Instruction
from stdmm.engines.cpu.device_cuts import (
    LEAST_POWER,
    cut,
    encoded_power,
    keep_bits,
    signed_zero,
    to_integer,
)
from stdmm.engines.cpu.lanes import (
    INT32,
    Lanes,
    binade,
    from_singles,
    has_sign,
    maximum,
    reciprocal,
    to_singles,
    where,
)
from stdmm.engines.cpu.sums import Lazy, carry_bits, odd_sum, plain_sum

EXACT_BITS = 53
# A cut of a sum that was rounded to odd is right if it keeps no more than this.
_ODD_BITS = 50
# Below every power in a tame chunk, and high enough that binary32 holds 2^29 times its reciprocal.
_LEAST_TAME_POWER = 2.0**-98


class TooWideError(Exception):
    """binary64 cannot hold what this model keeps."""


class Term(NamedTuple):
    """Products, added up: the exact sum of `parts`, below 2^headroom times their largest power."""

    parts: Sequence[Lazy]
    indices: Sequence[int]
    headroom: int
    single: Lazy | None = None
    """The same in binary32, where that is known to hold it."""
    power: Lanes | None = None
    """The largest power, if it has been computed."""


def held(x: Lanes) -> Lazy:
    """A value that is computed already."""
    return lambda: x


def _headroom(terms: Sequence[Term]) -> int:
    """That of the terms' sum. A cut away from zero may take one bit more."""
    return max(term.headroom for term in terms) + 1 + carry_bits(len(terms))


def _value(term: Term, bits: int) -> Lanes:
    """The term, good enough for a cut at this many bits below its power."""
    if len(term.parts) > 1 and term.headroom + bits > _ODD_BITS:
        raise TooWideError
    return odd_sum(term.parts)


def _single_counts(singles: Sequence[Lazy], scale: Lanes, mode: str) -> Lanes:
    """The sum of the cut products, twice as many at a time, for one that fits in 32 bits."""
    builder, integers = scale.builder, ir.VectorType(INT32, 8)

    def count(single: Lazy) -> Lanes:
        x = single() * scale
        return (x if mode == "rtz" else x.call("floor")).each(lambda y: builder.fptosi(y, integers))

    return from_singles(reduce(lambda x, y: x.each(builder.add, y), map(count, singles)))


def _cut_parts(terms: Sequence[Term], unit: Lanes, bits: int, mode: str) -> list[Lazy]:
    """The terms, each cut to a multiple of the unit. Where their sum is exact, it is one part."""
    if _headroom(terms) + bits > EXACT_BITS:
        return [partial(lambda term: cut(_value(term, bits), unit, mode), term) for term in terms]
    scale = reciprocal(unit)
    singles = [term.single for term in terms if term.single is not None]
    most = 1 << max(31 - terms[0].headroom - bits, 0)
    if min(len(singles), most) >= 4 and mode in ("rtz", "rdn"):
        narrow, starts = to_singles(scale), range(0, len(singles), most)
        counts = (_single_counts(singles[i : i + most], narrow, mode) for i in starts)
    else:
        counts = (to_integer(_value(term, bits) * scale, mode) for term in terms)
    return [held(plain_sum(counts) * unit)]


@dataclass(frozen=True)
class Aligner:
    """Adds one block. `largest_power` gives that of the products with some indices."""

    rule: Instruction
    tame: bool
    largest_power: Callable[[Sequence[int]], Lanes]

    @property
    def _least(self) -> float:
        return _LEAST_TAME_POWER if self.tame else LEAST_POWER

    def _power(self, terms: Sequence[Term]) -> Lanes:
        known = [term.power for term in terms if term.power is not None]
        if len(known) == len(terms):
            return reduce(maximum, known)
        return self.largest_power([k for term in terms for k in term.indices])

    def _complement_parts(
        self, terms: Sequence[Term], unit: Lanes, bits: int, c: Lanes, found: Lanes
    ) -> list[Lazy]:
        """As `_cut_parts`, for an adder that negates by inverting bits."""
        if _headroom(terms) + bits > EXACT_BITS:
            raise TooWideError
        scale = reciprocal(unit)

        def count(term: Term) -> Lanes:
            x = _value(term, bits)
            if self.rule.group is None:
                inverted = has_sign(x ^ c)
            else:
                # A group that cancels gives +0, and a group of zeros is left out.
                x = x + 0.0
                inverted = has_sign(x ^ c) & (self._power([term]) > 0.0)
            return (x * scale).call("trunc") + where(inverted, signed_zero(x) | 1.0, 0.0)

        return [held(plain_sum(map(count, terms)) * where(found.equals(0.0), 0.0, unit))]

    def _aligned_sum(self, terms: Sequence[Term], bits: int | None, mode: str) -> Term:
        indices, power = [k for term in terms for k in term.indices], None
        parts = [part for term in terms for part in term.parts]
        if bits is not None:
            power = self._power(terms)
            parts = _cut_parts(terms, maximum(power, self._least) * 2.0**-bits, bits, mode)
        return Term(parts, indices, _headroom(terms), power=power)

    def _grouped(self, terms: Sequence[Term]) -> Sequence[Term]:
        rule = self.rule
        if rule.group is None:
            return terms
        size = len(terms) * rule.group // rule.block
        groups = [terms[start : start + size] for start in range(0, len(terms), size)]
        sums = [self._aligned_sum(group, rule.group_bits, rule.group_cut) for group in groups]
        if rule.merge_bits is None:
            return sums
        return [self._aligned_sum(sums, rule.merge_bits, rule.merge_cut)]

    def _aligned_parts(self, terms: Sequence[Term], c: Lanes) -> tuple[list[Lazy], bool]:
        """The terms and c after their cuts, and whether every sum of them is exact."""
        rule, parts = self.rule, [part for term in terms for part in term.parts]
        if (rule.alignment_bits, rule.addend_bits, rule.addend_reach) == (None, None, None):
            return [*parts, held(c)], False
        c_power = binade(c)
        if not self.tame:
            c_power = where(c.equals(0.0), 0.0, encoded_power(c, rule.format.emin))
        shifted = c_power * 2.0**rule.addend_offset if rule.addend_offset else c_power
        found = maximum(self._power(terms), shifted)
        floor = 0.0 if rule.exponent_floor is None else 2.0**rule.exponent_floor
        power = maximum(found, max(floor, self._least))
        if (bits := rule.alignment_bits) is not None:
            if rule.cut == "ones-complement":
                parts = self._complement_parts(terms, power * 2.0**-bits, bits, c, found)
            else:
                parts = _cut_parts(terms, power * 2.0**-bits, bits, rule.cut)
        if rule.addend_reach is not None:
            c = where(c_power < power * 2.0**-rule.addend_reach, 0.0, c)
        if rule.addend_bits is not None:
            c = cut(c, power * 2.0**-rule.addend_bits, rule.addend_cut)
        if bits is None or rule.addend_bits is None:
            return [*parts, held(c)], False
        headroom = max(_headroom(terms), 2 - rule.addend_offset) + 1
        return [*parts, held(c)], headroom + max(bits, rule.addend_bits) <= EXACT_BITS

    def block_sum(self, terms: Sequence[Term], c: Lanes) -> Lanes:
        """The value that a block rounds. Each term is a product, or a whole group's exact sum."""
        rule = self.rule
        parts, exact = self._aligned_parts(self._grouped(terms), c)
        total = plain_sum(part() for part in parts) if exact else odd_sum(parts)
        if rule.sum_bits is None:
            return total
        if not exact and rule.sum_bits >= _ODD_BITS:
            raise TooWideError
        if self.tame:
            return keep_bits(total, rule.sum_bits, rule.sum_cut)
        return cut(
            total, encoded_power(total, rule.format.emin) * 2.0**-rule.sum_bits, rule.sum_cut
        )
