"""Faults in step 3: aligning, adding, normalizing and rounding the accumulator."""

import math

import numpy as np

from stdmm.core.blocked import NO_EXPONENT
from stdmm.core.formats import BINARY32
from stdmm.core.rounding import round_unbounded
from stdmm.core.values import INFINITE, ZERO, Value, add, finite, floor_log2, is_zero
from stdmm_conformance.mutants.blind.kernel import Kernel, Line, is_ordinary, round_at
from stdmm_conformance.mutants.blind.witnesses import dot
from stdmm_conformance.mutants.mutant import BOTH
from stdmm_conformance.operations.question import Tensor


class FarPathNotNormalized(Kernel):
    """A far subtraction that drops a binade is rounded at the old position."""

    requirement = "BLK-ACCUMULATE"
    shows = "bfloat16 e4m3 binary32 mxfp4 nvfp4"
    witness = dot([(-(2**-24), 1)], c=1)

    def add(self, accumulator: Value, s: Value) -> Value:
        x, top = add(accumulator, s), floor_log2(accumulator)
        if top - floor_log2(s) >= 2 and floor_log2(x) < top:
            return round_at(x, top - self.format.precision + 1)
        return x


class ShortAnticipator(Kernel):
    """The leading-zero anticipator covers 32 bits, and deeper cancellation gives zero."""

    requirement = "BLK-ACCUMULATE"
    shows = "bfloat16 binary16 e4m3 e5m2 binary32"
    witness = dot([(1, 1), (2**-34, 1)], c=-1)

    def add(self, accumulator: Value, s: Value) -> Value:
        x = add(accumulator, s)
        return ZERO if floor_log2(x) < floor_log2(accumulator) - 32 else x


class CancelledSumAligns(Kernel):
    """Products that cancel still push the accumulator's bits off the adder, 72 places below E."""

    requirement = "BLK-ACCUMULATE"
    shows = "bfloat16 binary16 e4m3 e5m2"
    witness = dot([(1, 1), (-1, 1)], c=2**-80)
    top = NO_EXPONENT

    def window(self, exponents: list[int]) -> int:
        self.top = max(exponents)
        return self.top

    def accumulate(self, accumulator: Value, s: Value) -> Value:
        if is_zero(s) and is_ordinary(accumulator) and self.length > 1:
            return finite(self.cut(accumulator, self.top - 72), self.top - 72)
        return super().accumulate(accumulator, s)


class StickyNeverBorrows(Kernel):
    """An accumulator that is shifted out whole sets the sticky bit, but never borrows."""

    requirement = "BLK-ACCUMULATE"
    shows = "bfloat16 e4m3 binary32 binary64 nvfp4"
    witness = dot([(1, 1), (2**-24, 1)], c=-(2**-100))

    def add(self, accumulator: Value, s: Value) -> Value:
        if floor_log2(accumulator) < floor_log2(s) - 3 * self.format.precision:
            accumulator = accumulator._replace(negative=s.negative)
        return add(accumulator, s)


class SmallSumBypassed(Kernel):
    """A sum under half an ulp is bypassed, even where it is taken from a power of two."""

    requirement = "BLK-ACCUMULATE"
    shows = "bfloat16 e4m3 binary32 binary64 mxfp4"
    witness = dot([(-1.5, 2**-25)], c=1)

    def add(self, accumulator: Value, s: Value) -> Value:
        is_small = floor_log2(s) < floor_log2(accumulator) - self.format.precision
        return accumulator if is_small else add(accumulator, s)


class SubnormalCarryLost(Kernel):
    """A subnormal accumulator that rounds up to the least normal keeps its zero exponent field."""

    requirement = "FMT-SUBNORMAL"
    shows = "bfloat16 binary32 binary64 mxfp8-e4m3 mxfp4"
    witness = dot([(-(2**-75), 2**-76)], c=2**-126)

    def round(self, x: Value) -> Value:
        rounded = super().round(x)
        if is_ordinary(rounded) and floor_log2(x) < self.format.emin == floor_log2(rounded):
            return ZERO
        return rounded


class HugeSumUnderflows(Kernel):
    """The sum's exponent has 9 bits, and from 2^257 up it is read as an underflow."""

    requirement = "BLK-OVERFLOW"
    shows = "bfloat16 tf32 mxfp8-e5m2 mxfp4"
    witness = dot([(2.0**127, 2.0**127)] * 8)

    def round(self, x: Value) -> Value:
        is_huge = self.format == BINARY32 and is_ordinary(x) and floor_log2(x) > 256
        return ZERO if is_huge else super().round(x)


class RoundingOverflowUnflagged(Kernel):
    """An overflow by the rounding carry sets no flag, so the next block can undo it."""

    requirement = "BLK-OVERFLOW"
    shows = "bfloat16 binary32 binary64 mxfp8-e4m3 mxfp4"
    witness = dot({0: (2.0**103, 1), 16: (-(2.0**127), 1)}, c=2.0**128 - 2.0**104)

    def round(self, x: Value) -> Value:
        if is_ordinary(x) and floor_log2(x) == 1 - self.format.emin:
            return round_unbounded(x, self.format, "rne")
        return super().round(x)

    def chain(self, a: Line, b: Line, segment: range, accumulator: Value) -> Value:
        return super().round(super().chain(a, b, segment, accumulator))


class HugeSumMeetsInfinity(Kernel):
    """Beside an infinite accumulator, a finite sum beyond the range counts as an infinity."""

    requirement = "BLK-OVERFLOW"
    shows = "bfloat16 binary32 binary64 mxfp8-e4m3 mxfp4"
    witness = dot([(-(2.0**100), 2.0**100)], c=math.inf)

    def accumulate(self, accumulator: Value, s: Value) -> Value:
        return super().accumulate(accumulator, self.round(s) if accumulator.kind == INFINITE else s)


class AddendPayloadUnread(Kernel):
    """The addend is classified by its upper 16 bits, so some NaNs are infinities."""

    requirement = "SPC-NAN"
    shows = "bfloat16 e4m3 binary32 mxfp4"
    profiles = BOTH
    witness = dot([(1, 1)], c=Tensor(np.array([[0x7F80_0001]], np.uint32), BINARY32))

    def fetch(self, name: str, row: int, column: int) -> int:
        code = super().fetch(name, row, column)
        if name == "c" and self.inputs[name].format == BINARY32 and code >> 16 & 0x7FFF == 0x7F80:
            return code & 0xFFFF_0000
        return code
