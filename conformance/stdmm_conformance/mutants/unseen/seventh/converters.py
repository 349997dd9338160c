"""Faults of conversion, quantization and the causal product."""

from dataclasses import replace
from math import inf

from stdmm.core.encoding import decode, encode, largest
from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, E4M3, E4M3FNUZ, INTEGERS, TF32
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element
from stdmm.core.quantization import block_scale, largest_magnitude, rounded_quotient
from stdmm.core.rounding import Rounding, convert
from stdmm.core.values import (
    FINITE,
    INFINITE,
    ZERO,
    Value,
    exceeds,
    finite,
    floor_log2,
    infinity,
    is_zero,
    multiply,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, is_subnormal, shifted
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.unseen.conditions import is_nvfp4
from stdmm_conformance.mutants.unseen.places import (
    in_causal,
    in_conversion,
    in_quantization,
    stochastic,
)
from stdmm_conformance.operations.question import Question

_MX = "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4 mxint8"
_JUST_OVER_ONE = finite(2**100 + 1, -100)


def _clamped_to_binary32(job: Converter, x: Value, rounding: Rounding) -> int:
    if x.kind == INFINITE or exceeds(x, largest(BINARY32)):
        x = largest(BINARY32, x.negative)
    return convert(x, job.format, rounding)


def _subnormal_by_addition(job: Converter, x: Value, rounding: Rounding) -> int:
    return Converter.code(job, x, "rne" if is_subnormal(x, job.format) else rounding)


def _low_bits_left(job: Converter, x: Value, rounding: Rounding) -> int:
    low = (encode(x, BINARY32) + 0x1000) & 0x1FFF if is_ordinary(x) else 0
    code = Converter.code(job, x, rounding)
    return code | low if decode(code, TF32).kind == FINITE else code


def _indefinite_integer(job: Converter, x: Value) -> Value:
    is_large = x.kind == INFINITE or (is_ordinary(x) and floor_log2(x) >= 31)
    return infinity(True) if is_large else x


def _scale_for_e4m3(job: Quantizer, values: Values) -> Value:
    rule = job.setting("scale_rule", "floor")
    return block_scale(values, replace(job.scaled, element=E4M3), rule, job.g)


def _multiplier_overflows(job: Quantizer, x: Value, divisor: Value, rounding: Rounding) -> int:
    return Quantizer.element(job, shifted(x, 64 * (floor_log2(divisor) <= -16)), divisor, rounding)


def _scale_left_at_zero(job: Quantizer, values: Values) -> Value:
    scale = Quantizer.scale(job, values)
    if scale.kind != FINITE:
        return scale
    divisor = multiply(finite(6, 0), job.g)
    return rounded_quotient(largest_magnitude(values), divisor, job.scaled.scale)


def _zero_under_zero_scale(job: Quantizer, x: Value, divisor: Value, rounding: Rounding) -> int:
    if is_zero(divisor):
        return encode(ZERO._replace(negative=x.negative), job.format)
    return Quantizer.element(job, x, divisor, rounding)


def _past_without_tensor_scale(job: Causal, name: str, index: int, stop: int) -> Operand:
    return replace(Causal.past(job, name, index, stop), tensor_scale_code=None)


def _scaled_at_the_end(
    job: Causal, weights: Operand, values: Operand, attributes: Attributes, c: Value
) -> int:
    scales = (decode(int(job.inputs[f"{x}_tensor_scale"].codes[0, 0]), BINARY32) for x in "pv")
    return element(weights, values, attributes, c, alpha=multiply(*scales))


def _aligned_bottom_right(job: Causal, question: Question) -> Question:
    offset = question.length("T") - question.length("M")
    job.kept = offset != question.attributes.get("offset", 0)
    return replace(question, attributes={**question.attributes, "offset": offset})


in_conversion(
    "7-clamped-to-binary32",
    "for formats with its exponents, saturation clamps to binary32's limit, which then rounds up",
    "RND-SATURATE",
    "bfloat16 tf32",
    when=lambda job: job.format in (BFLOAT16, TF32) and job.setting("saturate"),
    witness=lambda at: at.conversion(inf, saturate=True),
    code=_clamped_to_binary32,
)
in_conversion(
    "7-subnormal-by-addition",
    "a subnormal is made by adding a magic number, which rounds to nearest even in every mode",
    "RND-MODE",
    "binary16 e4m3 e5m2",
    when=lambda job: (
        job.format.nan_code
        and job.format.emin > -100
        and job.setting("rounding") not in ("rne", "stochastic")
    ),
    witness=lambda at: at.conversion(
        1.25 * 2.0 ** at.pair.formats[0].least_exponent, rounding="rup"
    ),
    code=_subnormal_by_addition,
)
in_conversion(
    "7-low-bits-left-in-tf32",
    "rna into tf32 adds half a step and leaves the low 13 bits, since the unit ignores them",
    "FMT-TF32",
    "tf32",
    when=lambda job: (
        (job.source.format, job.format) == (BINARY32, TF32) and job.setting("rounding") == "rna"
    ),
    witness=lambda at: at.conversion(tensor(1.1), rounding="rna"),
    code=_low_bits_left,
)
in_conversion(
    "7-mask-of-64-random-bits",
    "R is masked with (1 << N) - 1 in a 64-bit word, which at N = 64 leaves none of it",
    "RND-STOCHASTIC",
    "bfloat16 binary16 e4m3 e5m2 e2m1",
    when=lambda job: job.setting("random_width") == 64,
    witness=lambda at: at.conversion(1 + 2**-12, **stochastic(2**64 - 1, width=64)),
    stochastic=lambda job, given: given._replace(random=0),
)
in_conversion(
    "7-packed-from-indefinite",
    "a narrow integer is packed from an unclamped cast to int32, which is -2^31 for all overflows",
    "CVT-FINITE",
    "int8 uint8 int4 uint4",
    when=lambda job: job.format in INTEGERS,
    witness=lambda at: at.conversion(tensor(2.0**31)),
    value=_indefinite_integer,
)
in_quantization(
    "7-ceiling-by-frexp",
    "the rule ceil takes the exponent from frexp, which is one too many at a power of two",
    "QNT-CEIL",
    _MX,
    when=lambda job: job.setting("scale_rule") == "ceil",
    witness=lambda at: at.quantization([4, 1], scale_rule="ceil"),
    scanned=lambda job, values: [multiply(x, _JUST_OVER_ONE) for x in values],
)
in_quantization(
    "7-fnuz-scaled-as-e4m3",
    "the scale for e4m3fnuz is chosen from the range of e4m3, so the largest elements saturate",
    "QNT-FLOOR",
    "e4m3fnuz-e8m0-32",
    when=lambda job: job.format == E4M3FNUZ,
    witness=lambda at: at.quantization([1]),
    scale=_scale_for_e4m3,
)
in_quantization(
    "7-multiplier-in-binary16",
    "a binary16 source is multiplied by 2^-s in its own type, where that overflows from 2^16",
    "QNT-ELEMENT",
    _MX,
    when=lambda job: job.source.format == BINARY16 and not is_nvfp4(job),
    witness=lambda at: at.quantization(tensor([2**-20], "binary16")),
    element=_multiplier_overflows,
)
in_quantization(
    "7-scale-left-at-zero",
    "a ue4m3 scale that rounds to zero is stored so, and a guard on the division zeroes the block",
    "QNT-NVFP4",
    "nvfp4",
    when=is_nvfp4,
    witness=lambda at: at.quantization([2**-9], tensor_scale=1),
    scale=_scale_left_at_zero,
    element=_zero_under_zero_scale,
)
in_causal(
    "7-tensor-scales-reach-diagonal",
    "both steps share one epilogue, so the tensor scales multiply the unquantized diagonal too",
    "CAU-STEPS",
    "nvfp4",
    when=lambda job: "p_tensor_scale" in job.inputs,
    witness=lambda at: at.attention([(1, 1)], p_tensor_scale=2),
    past=_past_without_tensor_scale,
    diagonal=_scaled_at_the_end,
)
in_causal(
    "7-mask-aligned-bottom-right",
    "the mask is aligned to the last position, as for a full cache, so the offset is always T - M",
    "CAU-FUTURE",
    "mxfp8-e4m3 mxfp4 nvfp4",
    when=lambda job: job.kept,
    witness=lambda at: at.attention([(1, 1), (1, 1)], offset=0),
    read=_aligned_bottom_right,
)
