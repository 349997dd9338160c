"""Faults of decoders, multipliers and the accumulator."""

from math import inf

import numpy as np

from stdmm.core.blocked import product_exponent
from stdmm.core.encoding import decode, largest
from stdmm.core.formats import BINARY16, E4M3, E5M2, INTEGERS, TF32, Format
from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    Value,
    add,
    exceeds,
    floor_log2,
    infinity,
    multiply,
)
from stdmm_conformance.mutants.arithmetic import is_subnormal, shifted, to_bits, truncated
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import (
    has_epilogue,
    has_special,
    has_window,
    is_floating,
    is_split,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import fault, in_blocked
from stdmm_conformance.mutants.unseen.steps import kept_window

_BYTES = "e4m3 e5m2 e4m3+e5m2 e5m2+e4m3"


def _has_byte_minus_zero(job: Product) -> bool:
    operands = (job.inputs[side] for side in "ab")
    return any(x.format in (E4M3, E5M2) and np.any(x.codes == 0x80) for x in operands)


def _minus_zero_as_nan(job: Product, code: int, format: Format) -> Value:
    return NAN if code == 0x80 and format in (E4M3, E5M2) else decode(code, format)


def _lost_count(a: Value, b: Value) -> int:
    """What a 4-bit sum of the two counts of leading zeros leaves out."""
    return 16 & sum(BINARY16.emin - floor_log2(x) for x in (a, b) if is_subnormal(x, BINARY16))


def _two_passes(job: Product, a: Line, b: Line, segment: range, accumulator: Value) -> Value:
    high = [to_bits(x, 8, "rtz") for x in a.values]
    low = [add(x, y._replace(negative=not y.negative)) for x, y in zip(a.values, high, strict=True)]
    for block in job.blocks(segment):
        for part in (high, low):
            accumulator = job.accumulate(
                accumulator, job.run_sums(a._replace(values=part), b, block)
            )
    return accumulator


def _far_path_by_window(job: Product, accumulator: Value, s: Value) -> Value:
    x, top = add(accumulator, s), floor_log2(accumulator)
    cancels = top >= job.kept + 3 and floor_log2(x) < top - 1
    return truncated(x, top - 24) if cancels else x


def _overflow_before_rounding(job: Product, x: Value) -> Value:
    is_beyond = x.kind == FINITE and exceeds(x, largest(job.accumulator))
    return infinity(x.negative) if is_beyond else Product.round(job, x)


def _remembered_sum(job: Product, x: Value) -> Value:
    job.kept = x
    return Product.round(job, x)


def _last_sum_unrounded(job: Product, a: Line, b: Line, segment: range, start: Value) -> Value:
    job.kept = start
    x = Product.chain(job, a, b, segment, start)
    return job.kept if x.kind == FINITE else x


fault(
    "8-minus-zero-on-fnuz-unit",
    "8-bit codes go to an fnuz unit with their bias and top codes put right, but -0 is NaN there",
    "FMT-DECODE",
    f"{_BYTES} mxfp8-e4m3 mxfp8-e5m2",
    when=_has_byte_minus_zero,
    witness=lambda at: at.dot([(1, 1), (-0.0, 1)]),
    operand=_minus_zero_as_nan,
)
fault(
    "8-infinity-squared",
    "a special code has no hidden bit, so each of two infinite factors takes the other for zero",
    "SPC-INFINITY",
    "bfloat16 binary16 e5m2 tf32 binary32 binary64 mxfp8-e5m2",
    when=has_special,
    witness=lambda at: at.dot([(inf, inf)]),
    product=lambda job, a, b: NAN if a.kind == b.kind == INFINITE else multiply(a, b),
)
in_blocked(
    "8-byte-products-in-binary16",
    "8-bit operands are multiplied in binary16, which has the precision but not the range",
    "SPC-PRODUCT",
    f"{_BYTES} mxfp8-e4m3 mxfp8-e5m2",
    when=lambda job: all(x in (E4M3, E5M2) for x in job.formats),
    witness=lambda at: at.dot([(256, 256)]),
    product=lambda job, a, b: round_to(multiply(a, b), BINARY16),
)
in_blocked(
    "8-zero-counts-in-four-bits",
    "the counts of leading zeros of two binary16 subnormals are added in four bits, and wrap at 16",
    "FMT-SUBNORMAL",
    "binary16",
    when=lambda job: job.formats == (BINARY16, BINARY16),
    witness=lambda at: at.dot([(2**-22, 2**-22)]),
    product=lambda job, a, b: shifted(multiply(a, b), _lost_count(a, b)),
    exponent=lambda job, a, b: product_exponent(a, b) + _lost_count(a, b),
)
in_blocked(
    "8-rounded-after-each-pass",
    "11-bit significands of A take two passes of an 8-bit multiplier, and each pass is accumulated",
    "BLK-ACCUMULATE",
    "binary16 tf32",
    when=lambda job: job.length > 1 and job.formats[0] in (BINARY16, TF32) and not has_special(job),
    witness=lambda at: at.dot([(1 + 2**-10, 1)], c=at.edge),
    chain=_two_passes,
)
in_blocked(
    "8-widened-integer-sets-length",
    "an integer beside an 8-bit float is widened to 16 bits, and then takes their blocks of 16",
    "INT-MIXED",
    "e4m3+int8 e4m3+int4 e5m2+int8",
    when=lambda job: (
        is_unscaled(job) and job.length == 32 and any(x in INTEGERS for x in job.formats)
    ),
    witness=lambda at: at.dot({0: (1, 1), 16: (1, 1)}, c=at.edge),
    blocks=lambda job, segment: pieces(segment, 16),
    scope=ANY,
)
in_blocked(
    "8-far-path-chosen-by-window",
    "the far path, which normalizes by one place, is chosen from E, though carries let S cancel",
    "BLK-ACCUMULATE",
    f"bfloat16 binary16 tf32 {_BYTES}",
    when=lambda job: has_window(job) and is_unscaled(job),
    witness=lambda at: at.dot([(256, 1.5)] * 7 + [(2**-9, 2**-9)], c=-2688),
    window=kept_window,
    add=_far_path_by_window,
)
in_blocked(
    "8-accumulator-compared-unrounded",
    "the unrounded sum is compared with the limit, and overflows even where it would round down",
    "BLK-OVERFLOW",
    "bfloat16 binary16 e4m3 e5m2 tf32 binary32 binary64 mxfp8-e4m3 mxfp8-e5m2 mxfp4 nvfp4",
    when=is_floating,
    witness=lambda at: at.dot(
        [(1, 1)], c=(2 - 2 / at.edge) * 2.0 ** (1 - at.pair.accumulator.emin)
    ),
    round=_overflow_before_rounding,
)
in_blocked(
    "8-last-block-rounds-into-result",
    "with no epilogue, the last block rounds straight into a narrow result, and not into binary32",
    "BLK-ACCUMULATE",
    f"bfloat16 binary16 {_BYTES} binary32",
    when=lambda job: (
        is_unscaled(job) and job.result.bits < 32 and not has_epilogue(job) and not is_split(job)
    ),
    witness=lambda at: at.dot([(1, 0.5)], c=2**24 + 2**16, out_format="bfloat16"),
    round=_remembered_sum,
    chain=_last_sum_unrounded,
    scope=LIBRARY,
)
in_blocked(
    "8-half-accumulator",
    "binary16 operands with a binary16 result select the instruction that accumulates in binary16",
    "BLK-START",
    "binary16",
    when=lambda job: {*job.formats, job.result} == {BINARY16} and "c" not in job.inputs,
    witness=lambda at: at.dot({0: (2048, 1), 1: (1, 1), 16: (1, 1)}, out_format="binary16"),
    round=lambda job, x: round_to(x, BINARY16),
    scope=LIBRARY,
)
