"""Faults in step 3: aligning, adding, normalizing and rounding the accumulator."""

import math

import numpy as np

from stdmm.core.formats import BINARY32
from stdmm.core.rounding import round_unbounded
from stdmm.core.values import INFINITE, ZERO, Value, add, finite, floor_log2, is_zero, total
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, to_bits
from stdmm_conformance.mutants.blind.witnesses import dot
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.operations.question import Tensor

wrong = Faults(Product)
_adder = wrong.in_blocked.where(requirement="BLK-ACCUMULATE")
_overflow = wrong.in_blocked.where(requirement="BLK-OVERFLOW")


def _kept_window(job: Product, exponents: list[int]) -> int:
    job.kept = max(exponents)
    return job.kept


@_adder.step(
    "add", formats=named("bfloat16 e4m3 binary32 mxfp4 nvfp4"), witness=dot([(-(2**-24), 1)], c=1)
)
def _far_path_not_normalized(job: Product, accumulator: Value, s: Value) -> Value:
    """a far subtraction that drops a binade is rounded at the old position"""
    x, top = add(accumulator, s), floor_log2(accumulator)
    if top - floor_log2(s) >= 2 and floor_log2(x) < top:
        return to_bits(x, job.accumulator.precision - 1)
    return x


@_adder.step(
    "add",
    formats=named("bfloat16 binary16 e4m3 e5m2 binary32"),
    witness=dot([(1, 1), (2**-34, 1)], c=-1),
)
def _short_anticipator(job: Product, accumulator: Value, s: Value) -> Value:
    """the leading-zero anticipator covers 32 bits, and deeper cancellation gives zero"""
    x = add(accumulator, s)
    return ZERO if floor_log2(x) < floor_log2(accumulator) - 32 else x


@_adder.step(
    "accumulate",
    formats=named("bfloat16 binary16 e4m3 e5m2"),
    witness=dot([(1, 1), (-1, 1)], c=2**-80),
    window=_kept_window,
)
def _cancelled_sum_aligns(job: Product, accumulator: Value, runs: Values) -> Value:
    """products that cancel still push the accumulator's bits off the adder, 72 places below E"""
    if is_zero(total(runs)) and is_ordinary(accumulator) and job.length > 1:
        return finite(job.cut(accumulator, job.kept - 72), job.kept - 72)
    return Product.accumulate(job, accumulator, runs)


@_adder.step(
    "add",
    formats=named("bfloat16 e4m3 binary32 binary64 nvfp4"),
    witness=dot([(1, 1), (2**-24, 1)], c=-(2**-100)),
)
def _sticky_never_borrows(job: Product, accumulator: Value, s: Value) -> Value:
    """an accumulator that is shifted out whole sets the sticky bit, but never borrows"""
    if floor_log2(accumulator) < floor_log2(s) - 3 * job.accumulator.precision:
        accumulator = accumulator._replace(negative=s.negative)
    return add(accumulator, s)


@_adder.step(
    "add",
    formats=named("bfloat16 e4m3 binary32 binary64 mxfp4"),
    witness=dot([(-1.5, 2**-25)], c=1),
)
def _small_sum_bypassed(job: Product, accumulator: Value, s: Value) -> Value:
    """a sum under half an ulp is bypassed, even where it is taken from a power of two"""
    is_small = floor_log2(s) < floor_log2(accumulator) - job.accumulator.precision
    return accumulator if is_small else add(accumulator, s)


@wrong.in_blocked.step(
    "round",
    "FMT-SUBNORMAL",
    formats=named("bfloat16 binary32 binary64 mxfp8-e4m3 mxfp4"),
    witness=dot([(-(2**-75), 2**-76)], c=2**-126),
)
def _subnormal_carry_lost(job: Product, x: Value) -> Value:
    """a subnormal accumulator that rounds up to the least normal keeps its zero exponent field"""
    rounded = Product.round(job, x)
    if is_ordinary(rounded) and floor_log2(x) < job.accumulator.emin == floor_log2(rounded):
        return ZERO
    return rounded


@_overflow.step(
    "round",
    formats=named("bfloat16 tf32 mxfp8-e5m2 mxfp4"),
    witness=dot([(2.0**127, 2.0**127)] * 8),
)
def _huge_sum_underflows(job: Product, x: Value) -> Value:
    """the sum's exponent has 9 bits, and from 2^257 up it is read as an underflow"""
    is_huge = job.accumulator == BINARY32 and is_ordinary(x) and floor_log2(x) > 256
    return ZERO if is_huge else Product.round(job, x)


@_overflow.step(
    "round",
    formats=named("bfloat16 binary32 binary64 mxfp8-e4m3 mxfp4"),
    witness=dot({0: (2.0**103, 1), 16: (-(2.0**127), 1)}, c=2.0**128 - 2.0**104),
    chain=lambda job, a, b, segment, accumulator: Product.round(
        job, Product.chain(job, a, b, segment, accumulator)
    ),
)
def _rounding_overflow_unflagged(job: Product, x: Value) -> Value:
    """an overflow by the rounding carry sets no flag, so the next block can undo it"""
    if is_ordinary(x) and floor_log2(x) == 1 - job.accumulator.emin:
        return round_unbounded(x, job.accumulator, "rne")
    return Product.round(job, x)


_overflow(
    "huge-sum-meets-infinity",
    "beside an infinite accumulator, a finite sum beyond the range counts as an infinity",
    formats=named("bfloat16 binary32 binary64 mxfp8-e4m3 mxfp4"),
    witness=dot([(-(2.0**100), 2.0**100)], c=math.inf),
    accumulate=lambda job, accumulator, runs: Product.accumulate(
        job, accumulator, [job.round(total(runs))] if accumulator.kind == INFINITE else runs
    ),
)


@wrong.step(
    "fetch",
    "SPC-NAN",
    formats=named("bfloat16 e4m3 binary32 mxfp4"),
    witness=dot([(1, 1)], c=Tensor(np.array([[0x7F80_0001]], np.uint32), BINARY32)),
)
def _addend_payload_unread(job: Product, name: str, row: int, column: int) -> int:
    """the addend is classified by its upper 16 bits, so some NaNs are infinities"""
    code = Product.fetch(job, name, row, column)
    if name == "c" and job.inputs[name].format == BINARY32 and code >> 16 & 0x7FFF == 0x7F80:
        return code & 0xFFFF_0000
    return code
