"""Vector code that reads values and writes certified codes, for the formulas."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

from llvmlite import ir
from numba.core import cgutils, registry

from stdmm.arrays.codes import code_dtype, to_float
from stdmm.core.encoding import encode, largest
from stdmm.core.formats import BINARY32, Format
from stdmm.core.rounding import fit_infinity
from stdmm.engines.cpu.lanes import (
    DOUBLE_PART,
    INT32,
    INT64,
    Lanes,
    Operand,
    binade,
    has_sign,
    is_nan,
    maximum,
    minimum,
    shuffled,
    where,
)
from stdmm.engines.cpu.routines import prefetch, spread
from stdmm.engines.formulas.vectors import BIAS, Ends

_FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()[2]
PART = ir.VectorType(ir.DoubleType(), 8) if "+avx512f" in _FEATURES else DOUBLE_PART
GROUP = 16 if PART == DOUBLE_PART else 64
"""Values at a time. A formula is one long chain, so several vectors have to be under way."""
_AHEAD = 2048


@dataclass(frozen=True)
class LaneVectors:
    """The formulas' `Vectors`."""

    builder: Any
    group: int = GROUP

    def lanes(self, x: Any) -> Lanes:
        """A float or an LLVM scalar in every lane. Lanes stay as they are."""
        return x if isinstance(x, Lanes) else spread(self.builder, x, PART, self.group)

    def fma(self, a: Lanes, b: Operand, c: Operand) -> Lanes:
        return a.call("fmuladd", b, c)

    def sqrt(self, x: Lanes) -> Lanes:
        return x.call("sqrt")

    def where(self, mask: Lanes, chosen: Operand, other: Operand) -> Lanes:
        return where(mask, self.lanes(chosen), other)

    def equal(self, a: Lanes, b: Operand) -> Lanes:
        return a.equals(b)

    def at_least(self, x: Lanes, limit: Operand) -> Lanes:
        return maximum(self.lanes(limit), x)

    def at_most(self, x: Lanes, limit: Operand) -> Lanes:
        return minimum(self.lanes(limit), x)

    def copysign(self, size: Operand, sign: Lanes) -> Lanes:
        return self.lanes(size).call("copysign", sign)

    def rint(self, x: Lanes) -> Lanes:
        return x.call("rint")

    def exponent(self, x: Lanes) -> Lanes:
        return (x.on_encodings(self.builder.lshr, 52) | 2.0**52) - BIAS

    def power_of_two(self, biased: Lanes) -> Lanes:
        return biased.on_encodings(self.builder.shl, 52)


def _vector(element: Any) -> Any:
    return ir.VectorType(element, PART.count)


def _constant(kind: Any, value: int) -> Any:
    return kind([value] * kind.count)


def _binary32_codes(x: Lanes, signed_zero: bool) -> Lanes:
    builder, count = x.builder, 2 * PART.count
    halves = [builder.fptrunc(part, _vector(ir.FloatType())) for part in x.parts]
    words = ir.VectorType(INT32, count)

    def codes(first: Any, second: Any) -> Any:
        singles = shuffled(builder, first, second, range(count))
        if not signed_zero:
            singles = builder.fadd(singles, singles.type(None))
        is_number, nan = builder.fcmp_ordered("ord", singles, singles), BINARY32.nan_code or 0
        return builder.select(is_number, builder.bitcast(singles, words), _constant(words, nan))

    return Lanes(builder, list(map(codes, halves[::2], halves[1::2])))


def _narrow_codes(x: Lanes, out: Format, signed_zero: bool) -> Lanes:
    builder, bits, least = x.builder, out.precision - 1, 2.0**out.emin
    size = minimum(x.like(2.0**130), abs(x))
    power = maximum(binade(size), least)
    # The anchor's last place is the format's step, so adding it rounds and counts the steps.
    anchor = power * 2.0 ** (52 - bits)
    moved = size + anchor
    binades = power.on_encodings(builder.sub, least).on_encodings(builder.lshr, 52 - bits)
    rank = moved.on_encodings(builder.sub, anchor).on_encodings(builder.add, binades)
    zero_sign = out.sign_mask if signed_zero and out.has_negative_zero else 0
    sign = where(moved.equals(anchor), x.like(zero_sign), out.sign_mask)
    beyond = [x.like(encode(fit_infinity(negative, out, False), out)) for negative in (True, False)]
    code = where(has_sign(x), rank | sign, rank)
    code = where(moved - anchor > to_float(largest(out)), where(has_sign(x), *beyond), code)
    stored = _vector(ir.IntType(8 * code_dtype(out).itemsize))
    return where(is_nan(x), out.nan_code or 0, code).each(
        lambda part: builder.trunc(builder.bitcast(part, _vector(INT64)), stored)
    )


def certified(ends: Ends, out: Format, signed_zero: bool) -> tuple[Lanes, Any]:
    """The codes of the first ends, and bits that say where the second ones differ."""
    builder = ends[0].builder
    low, high = (
        _binary32_codes(x, signed_zero) if out == BINARY32 else _narrow_codes(x, out, signed_zero)
        for x in ends
    )
    flags = ir.IntType(len(ends[0].parts) * PART.count)
    differing = low.each(lambda a, b: builder.icmp_unsigned("!=", a, b), high)
    if not out.has_infinity:  # Overflow on both sides gives the same NaN.
        differing |= ends[0] * ends[1] < 0.0
    masks = differing.parts
    size = masks[0].type.count
    words = [builder.zext(builder.bitcast(mask, ir.IntType(size)), flags) for mask in masks]
    shifted = [builder.shl(word, flags(at * size)) for at, word in enumerate(words)]
    return low, reduce(builder.or_, shifted)


def widened(builder: Any, codes: Any) -> Any:
    """The values of a vector of bfloat16 or binary32 codes."""
    words = _vector(INT32)
    if codes.type != words:
        codes = builder.shl(builder.zext(codes, words), _constant(words, 16))
    return builder.fpext(builder.bitcast(codes, _vector(ir.FloatType())), PART)


@dataclass(frozen=True)
class Stream:
    """`count` codes at an address. The last, short group passes through room on the stack."""

    builder: Any
    address: Any
    count: Any
    width: int
    """Bytes a code. Those that are read are bfloat16 or binary32."""
    lanes: int = GROUP

    def _group(self, index: Any) -> tuple[Any, Any, Any, Any]:
        builder, code = self.builder, ir.IntType(8 * self.width)
        place = builder.gep(builder.inttoptr(self.address, code.as_pointer()), [index])
        prefetch(builder, builder.ptrtoint(place, INT64), _AHEAD, self.lanes * self.width)
        room, left = cgutils.alloca_once(builder, code, self.lanes), builder.sub(self.count, index)
        return place, room, left, builder.icmp_signed("<", left, INT64(self.lanes))

    def _copy(self, is_short: Any, left: Any, source: Any, target: Any) -> None:
        builder = self.builder
        with builder.if_then(is_short, likely=False), cgutils.for_range(builder, left) as each:
            code = builder.load(builder.gep(source, [each.index]), align=1)
            builder.store(code, builder.gep(target, [each.index]), align=1)

    def _slots(self, pointer: Any, size: int) -> list[Any]:
        builder, kind = self.builder, ir.VectorType(ir.IntType(8 * self.width), size).as_pointer()
        starts = range(0, self.lanes, size)
        return [builder.bitcast(builder.gep(pointer, [INT64(at)]), kind) for at in starts]

    def load(self, index: Any) -> Lanes:
        """A group of values. Those past the end are arbitrary."""
        builder = self.builder
        place, room, left, is_short = self._group(index)
        self._copy(is_short, left, place, room)
        slots = self._slots(builder.select(is_short, room, place), PART.count)
        return Lanes(builder, [widened(builder, builder.load(slot, align=1)) for slot in slots])

    def store(self, index: Any, codes: Lanes) -> None:
        """A group of codes, or as many as are left."""
        builder = self.builder
        place, room, left, is_short = self._group(index)
        slots = self._slots(builder.select(is_short, room, place), codes.parts[0].type.count)
        for slot, part in zip(slots, codes.parts, strict=True):
            builder.store(part, slot, align=1)
        self._copy(is_short, left, room, place)


def write_flags(builder: Any, address: Any, index: Any, flags: Any) -> None:
    """Store the flags of the group that starts at this index."""
    first = builder.inttoptr(address, flags.type.as_pointer())
    builder.store(flags, builder.gep(first, [builder.udiv(index, INT64(flags.type.width))]))
