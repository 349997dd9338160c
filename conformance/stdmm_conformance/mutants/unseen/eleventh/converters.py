"""Faults in converters, in quantizers and in the causal product."""

from dataclasses import replace
from math import floor, ldexp, log2, nan

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.causal import TILE
from stdmm.core.encoding import encode
from stdmm.core.formats import BINARY32, E4M3, INT32
from stdmm.core.operands import Operand, pieces
from stdmm.core.quantization import block_scale, largest_magnitude, quantize_element
from stdmm.core.rounding import Rounding, Stochastic, convert, round_to
from stdmm.core.scaling import scaled_format_named
from stdmm.core.values import FINITE, NAN, Value, exceeds, finite, floor_log2, multiply
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, running_sum, to_bits
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.base import changing, with_codes
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.unseen.conditions import is_nvfp4
from stdmm_conformance.mutants.unseen.places import (
    in_causal,
    in_conversion,
    in_quantization,
    stochastic,
)
from stdmm_conformance.operations.question import Question, Tensor

_MX = "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4 mxint8"
_ATTENDED = "mxfp4 mxfp8-e4m3 nvfp4"
_LEAST_INVERTIBLE = finite(1, -128)


def _classified_by_upper_half(codes: Array) -> Array:
    words = codes.astype(np.uint64)
    is_infinite = words & 0x7FFF_0000 == 0x7F80_0000
    return np.where(is_infinite, words & 0xFFFF_0000, words).astype(codes.dtype)


in_conversion(
    "11-nan-classified-by-upper-half",
    "a binary32 source shares the bfloat16 classifier and its lower half feeds only the rounding, "
    "so a NaN whose payload lies there is taken for an infinity",
    "CVT-VALUE",
    "bfloat16 e5m2 e4m3",
    when=lambda job: job.source.format == BINARY32 and job.format.precision <= 8,
    witness=lambda at: at.conversion(
        Tensor(np.array([[0x7F80_0001]], np.uint32), BINARY32), saturate=True
    ),
    read=changing("x", _classified_by_upper_half),
)


def _shifted_out(job: Converter, x: Value) -> Value:
    is_gone = is_ordinary(x) and floor_log2(x) < job.format.least_exponent - 32
    return x._replace(significand=0) if is_gone else x


in_conversion(
    "11-shift-past-word-loses-sticky",
    "a denormalising shift longer than the 32-bit word clears the sticky bit with the rest, so a "
    "very small value is exact zero to the directed modes",
    "RND-MODE",
    "binary16 e4m3 e5m2 e2m1 int8",
    when=lambda job: job.setting("rounding") in ("rup", "rdn", "rto"),
    witness=lambda at: at.conversion(tensor(2**-70), rounding="rup"),
    value=_shifted_out,
)

in_conversion(
    "11-random-adder-of-one-word",
    "stochastic rounding adds only the leading 32 bits of a wider random number and of the "
    "fraction, and loses the carry from the rest",
    "RND-STOCHASTIC",
    "bfloat16 binary16 e4m3 e5m2",
    when=lambda job: "random" in job.inputs and job.setting("random_width") > 32,
    witness=lambda at: at.conversion(1 + 2**-45, **stochastic(2**64 - 1, width=64)),
    stochastic=lambda job, given: Stochastic(given.random >> (given.bits - 32), 32),
)

in_conversion(
    "11-increment-reaches-nan-after-clamp",
    "saturation looks at the truncated code and at the carry out of the exponent, so an increment "
    "from 448 into the NaN code is not clamped",
    "RND-SATURATE",
    "e4m3",
    when=lambda job: job.format == E4M3 and job.setting("saturate"),
    witness=lambda at: at.conversion(tensor(470), saturate=True),
    saturates=lambda job, x: x.kind != FINITE or not exceeds(finite(480, 0), x),
)


def _clamped_in_binary32(job: Converter, x: Value, rounding: Rounding) -> int:
    is_limit = x.significand.bit_count() == 1 and floor_log2(x) == 31
    return INT32.sign_mask if is_limit else convert(x, INT32, rounding)


in_conversion(
    "11-int32-limit-compared-as-binary32",
    "the test for exceeding the greatest int32 is made in binary32, where that limit becomes 2^31, "
    "so 2^31 itself passes and wraps",
    "CVT-FINITE",
    "int32",
    when=lambda job: job.format == INT32 and job.source.format.bits <= 32,
    witness=lambda at: at.conversion(tensor(2**31)),
    code=_clamped_in_binary32,
)


def _by_rounded_logarithm(job: Quantizer, values: Values) -> Values:
    amax = largest_magnitude(values)
    if not is_ordinary(amax):
        return values
    logarithm = np.float32(log2(ldexp(amax.significand, amax.exponent)))
    return [*values, finite(1, floor(logarithm))]


in_quantization(
    "11-floor-of-rounded-log2",
    "the scale is the floor of a binary32 logarithm, which rounds up to a whole number when amax "
    "is a few steps under a power of two",
    "QNT-FLOOR",
    _MX,
    when=lambda job: (
        job.source.format == BINARY32
        and not is_nvfp4(job)
        and job.setting("scale_rule", "floor") == "floor"
    ),
    witness=lambda at: at.quantization([1024 - 2**-14]),
    scanned=_by_rounded_logarithm,
)


def _special_by_sum(job: Quantizer, values: Values) -> Value:
    can_overflow = exceeds(largest_magnitude(values), finite(1, 122))
    if can_overflow and running_sum(values, lambda x: round_to(x, BINARY32)).kind != FINITE:
        return NAN
    return Quantizer.scale(job, values)


in_quantization(
    "11-specials-found-by-summing",
    "a block is tested for NaN and infinity by whether its binary32 sum is finite, which large "
    "finite values also fail",
    "QNT-SPECIAL",
    "mxfp8-e4m3 mxfp8-e5m2 mxfp4 nvfp4",
    when=lambda job: job.source.format.emin == BINARY32.emin,
    witness=lambda at: at.quantization([2.0**127, 2.0**127]),
    scale=_special_by_sum,
)

in_quantization(
    "11-divisor-rounded-to-binary32",
    "the block scale and the tensor scale are multiplied in binary32 before an exact division, "
    "which moves quotients on to or across a tie",
    "QNT-ELEMENT",
    "nvfp4",
    when=is_nvfp4,
    witness=lambda at: at.quantization(
        [6.75, (1.125 + 6 * 2**-23) / 4], tensor_scale=1 + 5 * 2**-23
    ),
    element=lambda job, x, divisor, rounding: Quantizer.element(
        job, x, to_bits(divisor, 24), rounding
    ),
)


def _reciprocal_clamped(job: Quantizer, values: Values) -> Value:
    if exceeds(_LEAST_INVERTIBLE, job.g):
        job.g = _LEAST_INVERTIBLE
    return Quantizer.scale(job, values)


in_quantization(
    "11-tensor-scale-reciprocal-clamped",
    "the reciprocal of the tensor scale is clamped to binary32's range, so blocks are quantized "
    "for 2^-128 when a smaller tensor scale is reported",
    "QNT-NVFP4",
    "nvfp4",
    when=is_nvfp4,
    witness=lambda at: at.quantization([2**-125]),
    scale=_reciprocal_clamped,
)


def _has_special_value(job: Causal) -> bool:
    return not np.isfinite(job.inputs["v"].binary64()).all()


in_causal(
    "11-values-masked-in-packed-pairs",
    "16-bit values are loaded and masked as packed pairs of positions, so a row at an even "
    "position multiplies the next token's value by zero",
    "CAU-FUTURE",
    _ATTENDED,
    when=lambda job: job.inputs["v"].format.bits == 16 and _has_special_value(job),
    witness=lambda at: at.attention([(1, 1), (1, nan)], ("bfloat16", "bfloat16"), offset=0),
    stop=lambda job, position: (position | 1) + 1,
)


def _scaled_by_greatest_weight(job: Causal, name: str, index: int, stop: int) -> Operand:
    right = Causal.past(job, name, index, stop)
    if name == "v":
        return right
    scaled, g = scaled_format_named(job.setting("scaled")), right.tensor_scale()
    line = Operand(job.inputs["p"].format, job.lines["p"][index].tolist())
    codes, scales = list(right.codes), list(right.scale_codes)
    for number, block in enumerate(pieces(range(stop), scaled.block)):
        values = line.values(block)
        if all(x.kind == FINITE for x in values):
            positive = [x for x in values if not x.negative]
            scale = block_scale(positive, scaled, job.setting("scale_rule", "floor"), g)
            scales[number], divisor = encode(scale, scaled.scale), multiply(scale, g)
            codes[block.start : block.stop] = [
                quantize_element(x, divisor, scaled.element, "rne") for x in values
            ]
    return replace(right, codes=codes, scale_codes=scales)


in_causal(
    "11-weights-assumed-not-negative",
    "the scale of a block of P comes from its greatest weight and not its greatest magnitude, as "
    "a softmax gives no negative weight",
    "CAU-STEPS",
    _ATTENDED,
    when=lambda job: (
        job.setting("offset", 0) + len(job.inputs["p"].codes) > TILE
        and (job.inputs["p"].binary64() < 0).any()
    ),
    witness=lambda at: at.attention({0: (-4, 1), 1: (0.25, 1), 32: (0, 0)}),
    past=_scaled_by_greatest_weight,
)


def _empty_tiles_skipped(job: Causal, question: Question) -> Question:
    p, offset = question.inputs["p"].binary64(), question.attributes.get("offset", 0)

    def cleared(v: Array) -> Array:
        for start in range(0, offset - TILE + 1, TILE):
            if (p[:, start : start + TILE] == 0).all():
                v[start : start + TILE] = 0
        return v

    return with_codes(question, "v", cleared)


in_causal(
    "11-past-tile-of-zero-weights-skipped",
    "a past tile in which every row's weights are zero is skipped without loading V, so a NaN "
    "scale there is never seen",
    "CAU-STEPS",
    _ATTENDED,
    # `read` has already cleared V, so only the weights can say whether the path is taken.
    when=lambda job: job.setting("offset", 0) >= TILE and (job.inputs["p"].binary64() == 0).any(),
    witness=lambda at: at.attention({0: (0, nan), 32: (1, 1)}),
    read=_empty_tiles_skipped,
)
