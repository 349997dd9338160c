"""Faults of decoders, multipliers and the accumulator."""

from math import inf

import numpy as np

from stdmm.core.blocked import product_exponent
from stdmm.core.encoding import decode
from stdmm.core.formats import BFLOAT16, BINARY32, E5M2, INT8, UE4M3, WIDE, Format
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NOT_A_NUMBER,
    ZERO,
    Value,
    add,
    floor_log2,
    infinity,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, is_subnormal, jammed, shifted
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import (
    distinct_values,
    has_special,
    has_window,
    is_floating,
)
from stdmm_conformance.mutants.unseen.eighth.sums import _top
from stdmm_conformance.mutants.unseen.places import in_blocked
from stdmm_conformance.mutants.unseen.second.sums import _scale_formats
from stdmm_conformance.mutants.unseen.sixth.datapath import _has_subnormal

_EVERY = "bfloat16 binary16 e4m3 e5m2 binary32 mxfp8-e4m3 mxfp8-e5m2 mxfp4 nvfp4"


def _holds(job: Product, format: Format, *codes: int) -> bool:
    operands = (job.inputs[side] for side in "ab")
    return any(x.format == format and np.isin(x.codes, codes).any() for x in operands)


def _bid_from_product(job: Product, a: Value, b: Value) -> int:
    x = multiply(a, b)
    is_counted = is_ordinary(x) and any(map(is_subnormal, (a, b), job.formats))
    return floor_log2(x) if is_counted else product_exponent(a, b)


def _excess(a: Value, b: Value) -> int:
    """What a bid that stops at 128 leaves out."""
    return max(product_exponent(a, b) - 128, 0)


def _invalid_fed_back(job: Product, a: Line, b: Line, segment: range, x: Value) -> Value:
    for block in job.blocks(segment):
        before, x = x, job.accumulate(x, job.run_sums(a, b, block))
        if x.kind == NOT_A_NUMBER and block.stop < segment.stop:
            read = [y for k in block for y in (a.values[k], b.values[k], job.scales(a, b, k))]
            if all(y.kind != NOT_A_NUMBER for y in (before, *read)):
                x = infinity(False)
    return x


def _five_bits_tested(job: Product, code: int, format: Format) -> Value:
    x = decode(code, format)
    if format == BFLOAT16 and code & 0x7C00 == 0:
        return x._replace(significand=x.significand & 0x7F)
    return x


def _far_shift_stops(job: Product, accumulator: Value, s: Value) -> Value:
    distance = floor_log2(accumulator) - floor_log2(s)
    return add(accumulator, shifted(s, max(distance - job.accumulator.precision - 1, 0)))


def _hidden_bits_taken_twice(job: Product, a: Value, b: Value) -> Value:
    x = multiply(a, b)
    if not all(map(is_subnormal, (a, b), job.formats)):
        return x
    # One too few, in a product of two whole bits, is three too many.
    return add(x, Value(FINITE, x.negative, 3, sum(format.emin for format in job.formats)))


def _three_terms_aligned(job: Product, accumulator: Value, runs: Values) -> Value:
    terms = [accumulator, *runs]
    if len(runs) < 2 or any(x.kind != FINITE for x in terms):
        return Product.accumulate(job, accumulator, runs)
    unit = _top(terms) - 34
    return job.round(total(jammed(x, unit) for x in terms))


def _half_bit(format: Format) -> int:
    """The highest bit of a significand's lower half."""
    return 1 << (format.precision // 2 - 1)


def _skips_second_pass(job: Product) -> bool:
    b = job.inputs["b"]
    return b.format in WIDE and bool(np.any(b.codes % (2 * (bit := _half_bit(b.format))) == bit))


def _second_pass_skipped(job: Product, a: Value, b: Value) -> Value:
    bit = _half_bit(job.formats[1])
    if b.significand % (2 * bit) == bit:
        b = b._replace(significand=b.significand - bit)
    return multiply(a, b)


def _lowest_binade_raised(job: Product, code: int, format: Format) -> Value:
    return shifted(decode(code, format), int(format == E5M2 and code & 0x7F == 1))


def _top_bit_signs_infinity(job: Product, a: Value, b: Value) -> Value:
    x, sides = multiply(a, b), zip((a, b), job.formats, strict=True)
    if x.kind == INFINITE and any(not f.signed and y.significand >> f.bits - 1 for y, f in sides):
        return infinity(not x.negative)
    return x


def _has_negative_zero_field(job: Product) -> bool:
    c = job.inputs.get("c")
    if c is None or not is_floating(job) or not c.format == job.accumulator == BINARY32:
        return False
    return bool(np.any(c.codes >> 23 == 0x100))


def _sign_sets_hidden_bit(job: Product, c: Value) -> Value:
    if c.kind == FINITE and c.negative:
        return c._replace(significand=c.significand | 1 << 23)
    return c


in_blocked(
    "10-zero-gate-masks-sign",
    "the gate that idles a lane for a zero masks the sign as for floats, and so idles it for -128",
    "FMT-INTEGER",
    "int8 uint8+int8 int8+uint8",
    when=lambda job: _holds(job, INT8, 0x80),
    witness=lambda at: at.dot([(-128, 1) if at.name == "int8" else (1, -128)]),
    operand=lambda job, code, format: (
        ZERO if (format, code) == (INT8, 0x80) else decode(code, format)
    ),
)
in_blocked(
    "10-subnormal-lane-bids-product",
    "a subnormal is multiplied as it is, so its lane bids the product's leading bit, carry and all",
    "BLK-EXPONENT",
    "bfloat16 binary16",
    when=lambda job: has_window(job) and _has_subnormal(job),
    witness=lambda at: at.dot(
        [
            *((sign * 0.75 * 2.0 ** at.pair.formats[0].emin, 1.5 * 2**15) for sign in (1, -1)),
            (2.0 ** at.pair.formats[0].emin, 2**-20),
        ]
    ),
    exponent=_bid_from_product,
)
in_blocked(
    "10-exponent-sum-saturates",
    "a lane's exponent saturates where it would overflow anyway, so unequal huge products cancel",
    "BLK-EXPONENT",
    "bfloat16",
    when=lambda job: (
        has_window(job) and sum(_top(list(distinct_values(job, side))) for side in "ab") > 128
    ),
    witness=lambda at: at.dot([(2.0**100, 2.0**100), (-(2.0**100), 2.0**90)]),
    product=lambda job, a, b: shifted(multiply(a, b), -_excess(a, b)),
    exponent=lambda job, a, b: product_exponent(a, b) - _excess(a, b),
)
in_blocked(
    "10-invalid-fed-back-as-infinity",
    "an invalid operation gets its quiet bit at the output, so the next block reads an infinity",
    "SPC-NAN",
    "bfloat16 binary16 e5m2 binary32 mxfp8-e5m2",
    when=lambda job: job.depth > job.length and has_special(job),
    witness=lambda at: at.dot({0: (inf, 0), at.length: (1, 1)}),
    chain=_invalid_fed_back,
)
in_blocked(
    "10-hidden-bit-from-five-bits",
    "the hidden bit is the OR of binary16's five exponent bits, so bfloat16 under 2^-119 has none",
    "FMT-DECODE",
    "bfloat16",
    when=lambda job: (
        BFLOAT16 in job.formats
        and any(is_ordinary(x) and -126 <= floor_log2(x) < -119 for x in distinct_values(job))
    ),
    witness=lambda at: at.dot([(2**-122, 2.0**100)]),
    operand=_five_bits_tested,
)
in_blocked(
    "10-far-shift-stops-at-quarter",
    "the shift of a small S stops at a quarter ulp, which still counts against a power of two",
    "BLK-ACCUMULATE",
    _EVERY,
    when=lambda job: is_floating(job) and ("c" in job.inputs or job.depth > job.length),
    witness=lambda at: at.dot([(-1.5, 1)], c=256 * at.edge),
    add=_far_shift_stops,
)
in_blocked(
    "10-hidden-bits-taken-out-twice",
    "the array assumes hidden bits and subtracts a row for each subnormal, too much if both are",
    "FMT-SUBNORMAL",
    "binary16 e5m2",
    when=lambda job: is_floating(job) and _has_subnormal(job),
    witness=lambda at: at.dot([(2**-15, 2**-15)]),
    product=_hidden_bits_taken_twice,
)
in_blocked(
    "10-three-terms-one-alignment",
    "both runs and the accumulator align to the greatest with sticky bits, wrong if two cancel",
    "SCL-BLOCKED",
    "nvfp4",
    when=lambda job: job.length == 32 and job.depth > 16 and UE4M3 in _scale_formats(job),
    witness=lambda at: at.dot(
        {0: (4, 4), 16: (0.5, 0.5)}, scales=([256, 2**-9], [[256], [2**-9]]), c=-(2**20)
    ),
    accumulate=_three_terms_aligned,
)
in_blocked(
    "10-early-out-misses-top-bit",
    "a wide multiplier skips its second pass if B's lower half is zero, but misses its top bit",
    "BLK-WIDE",
    "binary32 binary64",
    when=_skips_second_pass,
    witness=lambda at: at.dot([(1, at.edge / 2 + _half_bit(at.pair.formats[1]))]),
    product=_second_pass_skipped,
    scope=LIBRARY,
)
in_blocked(
    "10-common-byte-format-too-short",
    "8-bit operands are normalized into one format of five exponent bits, which ends at 2^-15",
    "FMT-SUBNORMAL",
    "e5m2 e4m3+e5m2 e5m2+e4m3 mxfp8-e5m2",
    when=lambda job: _holds(job, E5M2, 0x01, 0x81),
    witness=lambda at: at.dot([(2**-16, 1) if at.pair.formats[0] == E5M2 else (1, 2**-16)]),
    operand=_lowest_binade_raised,
)
in_blocked(
    "10-unsigned-top-bit-signs-infinity",
    "an infinite product is signed by the top bits of both codes, even where one is unsigned",
    "INT-MIXED",
    "binary16+uint4 bfloat16+uint8",
    when=lambda job: not all(x.signed for x in job.formats) and has_special(job),
    witness=lambda at: at.dot([(inf, 2 ** (at.pair.formats[1].bits - 1))]),
    product=_top_bit_signs_infinity,
    scope=ANY,
)
in_blocked(
    "10-sign-sets-addend-hidden-bit",
    "the test for c's zero exponent field reads its sign too, so a negative c has a hidden bit",
    "BLK-START",
    _EVERY,
    when=_has_negative_zero_field,
    witness=lambda at: at.dot([(0, 1)], c=-0.0),
    addend=_sign_sets_hidden_bit,
)
