"""Faults of conversion, quantization and the causal product."""

from dataclasses import replace
from math import inf, nan

import numpy as np

from stdmm.core.blocked import accumulate, run_sum
from stdmm.core.causal import TILE
from stdmm.core.encoding import decode, largest
from stdmm.core.formats import (
    BINARY32,
    E2M1,
    E2M3,
    E3M2,
    E4M3,
    E5M2,
    E8M0,
    MXINT8_ELEMENT,
    UE4M3,
)
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes
from stdmm.core.quantization import largest_magnitude, rounded_quotient, rule_exponent
from stdmm.core.rounding import Rounding, project
from stdmm.core.scaling import scaled_format_named
from stdmm.core.values import FINITE, INFINITE, ONE, Value, finite, floor_log2, infinity, is_zero
from stdmm_conformance.mutants.arithmetic import Values, flushed, is_ordinary, is_subnormal, shifted
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.mutant import BLOCKED
from stdmm_conformance.mutants.unseen.conditions import is_nvfp4
from stdmm_conformance.mutants.unseen.places import (
    in_causal,
    in_conversion,
    in_quantization,
    stochastic,
)
from stdmm_conformance.operations.question import Answer

_MX = "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4 mxint8"
_CACHES = "mxfp8-e4m3 mxfp4 nvfp4"


def _shift_stops_at_round_bit(job: Converter, x: Value) -> Value:
    if not is_ordinary(x):
        return x
    return shifted(x, max(job.format.least_exponent - 2 - floor_log2(x), 0))


def _inverse_field_is_zero(job: Quantizer, x: Value, divisor: Value, rounding: Rounding) -> int:
    lost = floor_log2(divisor) == 127
    return Quantizer.element(job, x._replace(significand=0) if lost else x, divisor, rounding)


def _code_wraps_below_zero(job: Quantizer, values: Values) -> Value:
    scale, amax = Quantizer.scale(job, values), largest_magnitude(values)
    if scale.kind != FINITE or is_zero(amax):
        return scale
    code = rule_exponent(amax, job.format, job.setting("scale_rule", "floor")) + 127
    return decode(code % 256, E8M0) if code < 0 else scale


def _quotient_raised_by_fields(job: Quantizer, values: Values) -> Value:
    scale = Quantizer.scale(job, values)
    quotient = rounded_quotient(largest_magnitude(values), largest(job.format), BINARY32)
    return finite(1, -126) if scale.kind == FINITE and is_subnormal(quotient, BINARY32) else scale


class _VoteOfThirtyTwo(Quantizer):
    def answer(self) -> Answer | None:
        found = super().answer()
        if found is not None:
            for i, number in np.argwhere(found["scales"] == UE4M3.nan_code) // (1, 2):
                found["scales"][i, 2 * number : 2 * number + 2] = UE4M3.nan_code
                found["elements"][i, 32 * number : 32 * number + 32] = 0
        return found


def _whole_tile_unmasked(job: Causal, position: int) -> int:
    job.lines["p"] = job.inputs["p"].codes
    return position - position % TILE + TILE


def _tile_as_one_block(
    job: Causal, weights: Operand, values: Operand, attributes: Attributes, c: Value
) -> int:
    tile = range(len(weights.codes))
    s = run_sum(weights.values(tile), values.values(tile))
    return project(accumulate(c, s, BINARY32), attributes.result)


def _filled_from_next_tile(job: Causal, name: str, index: int, stop: int) -> Operand:
    past = Causal.past(job, name, index, stop)
    if name == "p" or stop % (2 * TILE) == 0:
        return past
    filling = job.lines["v"][index, stop : stop + TILE].tolist()
    if all(decode(code, job.inputs["v"].format).kind == FINITE for code in filling):
        return past
    nan_code = scaled_format_named(job.setting("scaled")).scale.nan_code or 0
    return replace(past, scale_codes=[*past.scale_codes[:-1], nan_code])


in_conversion(
    "9-shift-stops-at-round-bit",
    "the shift to a subnormal stops at the round bit, which only stochastic rounding can tell",
    "RND-STOCHASTIC",
    "e4m3 e5m2 binary16 bfloat16 e2m1",
    when=lambda job: "random" in job.inputs and job.format.has_negative_zero,
    witness=lambda at: at.conversion(
        2.0 ** (at.pair.formats[0].least_exponent - 6), **stochastic(200)
    ),
    value=_shift_stops_at_round_bit,
)
in_conversion(
    "9-sign-bit-out-of-range",
    "into ue4m3 the sign bit alone means out of range, even for -0 and what would round to zero",
    "RND-OVERFLOW",
    "ue4m3",
    when=lambda job: job.format == UE4M3,
    witness=lambda at: at.conversion(-0.0),
    value=lambda job, x: finite(-1, 0) if x.negative and x.kind == FINITE else x,
)
in_conversion(
    "9-infinity-on-nan-path",
    "into a finite format, infinity shares NaN's path to the greatest value, and loses its sign",
    "CVT-FINITE",
    "e3m2 e2m3 e2m1",
    when=lambda job: job.format in (E3M2, E2M3, E2M1),
    witness=lambda at: at.conversion(-inf),
    value=lambda job, x: infinity(False) if x.kind == INFINITE else x,
)
in_conversion(
    "9-subnormal-source-cannot-matter",
    "the 8-bit converter takes a source with a zero exponent field for one that must round to zero",
    "FMT-SUBNORMAL",
    "e4m3 e5m2",
    when=lambda job: (
        job.format in (E4M3, E5M2)
        and job.source.format.has_infinity
        and job.source.format.bits >= 16
    ),
    witness=lambda at: at.conversion(tensor(2**-15, "binary16"), rounding="rup"),
    value=lambda job, x: flushed(x, job.source.format),
)
in_quantization(
    "9-inverse-of-greatest-scale",
    "1 / scale is built with the exponent field 254 less the code, which for the code fe is zero",
    "QNT-ELEMENT",
    "mxint8",
    when=lambda job: job.format == MXINT8_ELEMENT,
    witness=lambda at: at.quantization([2.0**127]),
    element=_inverse_field_is_zero,
)
in_quantization(
    "9-scale-code-wraps-below",
    "emax is subtracted in an unsigned byte before the clamp, so a tiny block gets a huge scale",
    "QNT-CLAMP",
    _MX,
    when=lambda job: not is_nvfp4(job) and job.source.format.emin <= -126,
    witness=lambda at: at.quantization([2**-130]),
    scale=_code_wraps_below_zero,
)
in_quantization(
    "9-rceil-by-fields",
    "rceil adds 1 to the quotient's exponent field if it has a fraction, as all subnormals do",
    "QNT-RCEIL",
    _MX,
    when=lambda job: job.setting("scale_rule") == "rceil" and job.source.format.emin <= -126,
    witness=lambda at: at.quantization([2**-128], scale_rule="rceil"),
    scale=_quotient_raised_by_fields,
)
in_quantization(
    "9-special-vote-spans-two-blocks",
    "the vote on NaN and infinity spans a warp of 32 values, and spoils both of its blocks of 16",
    "QNT-SPECIAL",
    "nvfp4",
    model=_VoteOfThirtyTwo,
    when=lambda job: is_nvfp4(job) and not np.isfinite(job.source.binary64()).all(),
    witness=lambda at: at.quantization([*[1] * 16, nan]),
)
in_quantization(
    "9-elements-need-no-scaling",
    "a source that is already in the element format is copied without loss, under a scale of 1",
    "QNT-FLOOR",
    _MX,
    when=lambda job: not is_nvfp4(job) and job.source.format == job.format,
    witness=lambda at: at.quantization(tensor(0.5, at.pair.formats[0].name)),
    scale=lambda job, values: ONE if (x := Quantizer.scale(job, values)).kind == FINITE else x,
)
in_causal(
    "9-weights-trusted-to-be-masked",
    "the diagonal tile is multiplied whole, on trust that the softmax left zeros in P's future",
    "CAU-FUTURE",
    _CACHES,
    when=lambda job: job.question.length("T") > job.setting("offset", 0) + 1,
    witness=lambda at: at.attention([(1, 1), (1, 1)], offset=0),
    stop=_whole_tile_unmasked,
)
in_causal(
    "9-diagonal-keeps-block-of-32",
    "the unit keeps the first step's L of 32 for a 16-bit diagonal tile, and so rounds it once",
    "CAU-STEPS",
    _CACHES,
    profiles=BLOCKED,
    when=lambda job: (
        job.question.length("T") > 16 and max(job.inputs[x].format.bits for x in "pv") == 16
    ),
    witness=lambda at: at.attention({0: (4096, 4096), 1: (1, 1), 16: (1, 1)}, ("bfloat16",) * 2),
    diagonal=_tile_as_one_block,
)
in_causal(
    "9-odd-past-filled-from-diagonal",
    "an odd past fills an instruction of 64 with V's next tile, whose NaN scale meets zero weights",
    "CAU-FUTURE",
    "mxfp4 nvfp4",
    when=lambda job: (
        job.setting("scaled") in ("mxfp4", "nvfp4")
        and not np.isfinite(job.inputs["v"].binary64()[TILE:]).all()
    ),
    witness=lambda at: at.attention({32: (1, 1), 33: (0, nan)}, offset=32),
    past=_filled_from_next_tile,
)
