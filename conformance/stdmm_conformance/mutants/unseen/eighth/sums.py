"""Faults of exact sums, integer sums and block scales."""

from math import nan

import numpy as np

from stdmm.core.blocked import cut
from stdmm.core.formats import BINARY64, E2M1, E8M0, INT32, UE4M3, Format
from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to
from stdmm.core.values import (
    FINITE,
    INFINITE,
    ONE,
    ZERO,
    Value,
    add,
    finite,
    floor_log2,
    infinity,
    is_zero,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import (
    Values,
    is_ordinary,
    running_sum,
    shifted,
    to_bits,
    truncated,
)
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import (
    has_epilogue,
    has_scales,
    has_special,
    is_floating,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import fault, in_blocked, in_exact

_INTEGERS = "int8 uint8 int4 uint4 uint8+int8"
_MX = "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4 mxint8"
_MODULI = (256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193)


def _top(values: Values) -> int:
    return max(map(floor_log2, filter(is_ordinary, values)), default=0)


def _foot(values: Values) -> int:
    """The exponent of the lowest bit that is set."""
    bits = (x._replace(significand=x.significand & -x.significand) for x in values)
    return min(map(floor_log2, filter(is_ordinary, bits)), default=0)


def _is_finite_and_unscaled(job: Product) -> bool:
    return is_unscaled(job) and job.depth > 0 and not has_special(job)


def _norm_underflows(job: Product, a: Line, b: Line, c: Value) -> Value:
    if min(_top(a.values), _top(b.values)) >= -75:
        return Product.inner(job, a, b, c)
    terms = [ZERO, *map(multiply, a.values, b.values)]
    return add(c, running_sum(terms, lambda x: round_to(x, BINARY64)))


def _moduli_without_sign(job: Product, a: Line, b: Line, c: Value) -> Value:
    bound, unit, modulus = job.depth, 0, 1
    for line in (a, b):
        foot = _foot(line.values)
        bound, unit = bound * max(abs(cut(x, foot)) for x in line.values), unit + foot
    s = total(map(multiply, a.values, b.values))
    for factor in _MODULI:
        if (modulus := modulus * factor) > bound:
            return add(c, finite((cut(s, unit) + modulus // 2) % modulus - modulus // 2, unit))
    return add(c, s)


def _top_digit_wraps(job: Product, side: str) -> list[Line]:
    def sliced(values: Values) -> Values:
        unit = _top(values) - 7
        return [add(x, finite(-512, unit)) if cut(x, unit) == 255 else x for x in values]

    return [line._replace(values=sliced(line.values)) for line in Product.lines(job, side)]


def _slices_from_one_top(job: Product, side: str) -> list[Line]:
    lines = Product.lines(job, side)
    if side == "b":
        return lines
    slices = max((_top(x.values) - _foot(x.values)) // 8 + 2 for x in lines)
    unit = _top([x for line in lines for x in line.values]) + 1 - 8 * slices
    return [line._replace(values=[truncated(x, unit) for x in line.values]) for line in lines]


def _carry_taken_for_overflow(job: Product, c: Value, terms: Values) -> Value:
    x = total([c, *terms])
    return finite(1, 31) if cut(c, 0) < 0 <= cut(x, 0) else x


def _least_integer_cleared(job: Product, y: Value) -> int:
    code = Product.project(job, y)
    return 0 if code == 0x8000_0000 else code


def _addend_quieted(job: Product, c: Value) -> Value:
    word = cut(c, 0) & 0x7FFF_FFFF
    return add(c, finite(1, 22)) if 0x7F80_0000 < word < 0x7FC0_0000 else c


def _segments_clamped(job: Product, c: Value, terms: Values) -> Value:
    segments = pieces(range(job.depth), job.setting("split"))
    sums = (total([ZERO if x.start else c, *terms[x.start : x.stop]]) for x in segments)
    return total(round_to(x, INT32) for x in sums)


def _has_only_e8m0(job: Product) -> bool:
    scales = (job.inputs.get(f"{side}_scales") for side in "ab")
    return has_scales(job) and all(x.format == E8M0 for x in scales if x is not None)


def _has_nan_e8m0(job: Product) -> bool:
    return any(x.format == E8M0 and np.any(x.codes == 0xFF) for x in job.inputs.values())


def _nan_scale_infinite(job: Product, code: int, format: Format) -> Value:
    return infinity(False) if format == E8M0 and code == 0xFF else Product.scale(job, code, format)


def _scales_recoded(job: Product, side: str) -> list[Line]:
    lines = Product.lines(job, side)
    shift = 8 - _top([x for line in lines for x in line.scales])
    return [
        line._replace(
            scales=[shifted(round_to(shifted(x, shift), UE4M3), -shift) for x in line.scales]
        )
        for line in lines
    ]


def _special_scaled_down(job: Product, x: Value, scale: Value) -> Value:
    if x.kind != FINITE and scale.kind == FINITE and floor_log2(scale) < 0:
        x = Value(FINITE, x.negative, 2 if x.kind == INFINITE else 3, 127)
    return multiply(x, scale)


def _zero_scaled_up(job: Product, x: Value, scale: Value) -> Value:
    is_raised = is_zero(x) and scale.kind == FINITE and floor_log2(scale) > 0
    return shifted(scale, -127) if is_raised else multiply(x, scale)


in_exact(
    "8-odd-readout-meets-epilogue",
    "the exact sum is read out as binary64 rounded to odd, which is safe only with no epilogue",
    "OP-EPILOGUE",
    "bfloat16 binary16 e4m3 e5m2 tf32 binary32",
    when=lambda job: is_unscaled(job) and has_epilogue(job) and job.result != BINARY64,
    witness=lambda at: at.dot([(1, 1)], c=2.0**60, bias=-(2.0**60)),
    exact_sum=lambda job, c, terms: to_bits(Product.exact_sum(job, c, terms), 53, "rto"),
)
in_exact(
    "8-norm-in-bound-underflows",
    "the norm of a tiny line is zero in the binary32 error bound, so a binary64 estimate stands",
    "EXA-SUM",
    "bfloat16 tf32 binary32",
    when=lambda job: is_unscaled(job) and all(x.emin == -126 for x in job.formats),
    witness=lambda at: at.dot([(2**-80, 2.0**100), (2**-80, 1), (2**-80, -(2.0**100))]),
    inner=_norm_underflows,
)
in_exact(
    "8-moduli-leave-no-sign",
    "residues are taken in just enough moduli to exceed the sum's bound, with no room for its sign",
    "EXA-SUM",
    "bfloat16 binary16 e4m3 e5m2 tf32 binary32 binary64",
    when=_is_finite_and_unscaled,
    witness=lambda at: at.dot([(7, 7)] * 3),
    inner=_moduli_without_sign,
)
in_exact(
    "8-top-digit-wraps",
    "lines are sliced into signed bytes, and a carry from below takes a first of 127 to -128",
    "EXA-SUM",
    "bfloat16 binary16 tf32 binary32 binary64",
    when=lambda job: _is_finite_and_unscaled(job) and job.length < 32,
    witness=lambda at: at.dot([(255, 1)]),
    lines=_top_digit_wraps,
)
in_exact(
    "8-slices-from-one-maximum",
    "slices are counted from the widest row's span, but start at the maximum of the whole of A",
    "OP-ELEMENT",
    "bfloat16 binary16 e5m2 tf32 binary32 binary64",
    when=lambda job: job.rows > 1 and _is_finite_and_unscaled(job),
    witness=lambda at: at.product([[2**15], [2**-14]], [[1]]),
    lines=_slices_from_one_top,
)
fault(
    "8-unsigned-carry-saturates",
    "for unsigned operands a carry out counts as overflow, even where a negative c crosses zero",
    "INT-SATURATE",
    "uint8 uint4",
    when=lambda job: (
        job.result == INT32 and job.setting("saturate") and not any(x.signed for x in job.formats)
    ),
    witness=lambda at: at.dot([(2, 1)], c=-1, saturate=True),
    exact_sum=_carry_taken_for_overflow,
    scope=ANY,
)
fault(
    "8-least-integer-as-minus-zero",
    "the output stage that turns -0 into +0 stays on for int32, and clears a result of -2^31",
    "INT-WRAP",
    _INTEGERS,
    when=lambda job: job.result == INT32,
    witness=lambda at: at.dot([(1, 1)], c=2**31 - 1),
    project=_least_integer_cleared,
)
fault(
    "8-integer-addend-quieted",
    "an int32 c enters by the binary32 port, which sets the quiet bit of a seeming signalling NaN",
    "INT-SUM",
    _INTEGERS,
    when=lambda job: not is_floating(job) and "c" in job.inputs,
    witness=lambda at: at.dot([(1, 1)], c=-5_000_000),
    addend=_addend_quieted,
)
fault(
    "8-integer-segments-clamped",
    "with split, each worker runs the saturating kernel, so a segment is clamped before the join",
    "INT-SUM",
    "int8 int4 uint8+int8",
    when=lambda job: (
        job.result == INT32
        and job.setting("saturate")
        and job.depth > (job.setting("split") or job.depth)
    ),
    witness=lambda at: at.dot({0: (2, 1), 32: (2, -1)}, c=2**31 - 1, split=32, saturate=True),
    exact_sum=_segments_clamped,
    scope=ANY,
)
fault(
    "8-nan-scale-shifted-to-infinity",
    "e8m0 is widened by a shift into the exponent field, with a case for 00 but none for ff",
    "FMT-SCALE",
    _MX,
    when=_has_nan_e8m0,
    witness=lambda at: at.dot([(1, 1)], scales=(nan, 1)),
    scale=_nan_scale_infinite,
)
fault(
    "8-mxfp4-recoded-as-nvfp4",
    "mxfp4 runs on the nvfp4 path, with each tensor's scales recoded into the 18 binades of ue4m3",
    "SCL-LAYOUT",
    "mxfp4",
    when=lambda job: job.formats == (E2M1, E2M1) and _has_only_e8m0(job),
    witness=lambda at: at.dot({32: (1, 1)}, scales=([2**18, 1], 1)),
    lines=_scales_recoded,
)
in_blocked(
    "8-special-sum-scaled-down",
    "e8m0 scales are added to the sum's exponent field, so small ones make infinity or NaN finite",
    "SCL-BLOCKED",
    "mxfp8-e4m3 mxfp8-e5m2",
    when=lambda job: _has_only_e8m0(job) and has_special(job),
    witness=lambda at: at.dot([(nan, 1)], scales=(0.25, 1)),
    scaled=_special_scaled_down,
)
in_blocked(
    "8-zero-sum-scaled-up",
    "the exponent field of a zero sum takes the e8m0 scales too, and large ones make it a number",
    "SCL-BLOCKED",
    _MX,
    when=lambda job: job.length > 1 and _has_only_e8m0(job),
    witness=lambda at: at.dot([(0, 1)], scales=(2, 1)),
    scaled=_zero_scaled_up,
)
fault(
    "8-zero-tensor-scale-unset",
    "a descriptor holds zero for an absent tensor scale, so a true zero is taken for 1",
    "SCL-SPECIAL",
    "nvfp4",
    when=lambda job: any(is_zero(job.entry(f"{side}_tensor_scale", ONE)) for side in "ab"),
    witness=lambda at: at.dot([(1, 1)], a_tensor_scale=0),
    alpha=lambda job, alpha, scales: Product.alpha(
        job, alpha, [ONE if is_zero(x) else x for x in scales]
    ),
    scope=ANY,
)
