"""Faults of conversion, of quantization and of the causal product."""

from math import inf

from stdmm.core import quantization
from stdmm.core.causal import TILE
from stdmm.core.encoding import decode, encode, largest
from stdmm.core.formats import BINARY32, BINARY64, E2M1, MXINT8_ELEMENT, UE4M3, Format
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element
from stdmm.core.rounding import Rounding, convert, round_unbounded
from stdmm.core.values import FINITE, ONE, Value, exceeds, finite, floor_log2, is_zero, whole_units
from stdmm_conformance.mutants.arithmetic import Values
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.mutant import EXACT
from stdmm_conformance.mutants.unseen.conditions import is_nvfp4
from stdmm_conformance.mutants.unseen.places import (
    Place,
    in_causal,
    in_conversion,
    in_quantization,
    stochastic,
)
from stdmm_conformance.operations.question import Answer, Question

_QUANTIZED = "mxfp8-e4m3 mxfp8-e5m2 mxfp4 nvfp4"


class _Copier(Converter):
    def answer(self) -> Answer | None:
        return {"d": self.source.codes.copy()}


def _range_tested_first(job: Converter, x: Value, rounding: Rounding) -> int:
    format = job.format
    if x.kind == FINITE and not x.negative:
        beyond = finite(format.largest_rank + 1, format.least_exponent)
        if exceeds(beyond, x) and exceeds(round_unbounded(x, format, rounding), largest(format)):
            return format.sign_mask
    return Converter.code(job, x, rounding)


def _just_below_wrapping(at: Place) -> Question:
    format = at.pair.formats[0]
    return at.conversion((format.largest_rank + 0.75) * 2.0**format.least_exponent)


def _even_with_sign_bit(job: Quantizer, values: Values) -> Value:
    amax = quantization.largest_magnitude(values)
    if is_zero(amax) or any(x.kind != FINITE for x in values):
        return Quantizer.scale(job, values)
    carries = whole_units(amax, floor_log2(amax) - 8) == 0x1FF
    return quantization.mx_scale(amax, job.format, "even" if carries else "floor")


def _scale_in_two_divisions(job: Quantizer, values: Values) -> Value:
    if any(x.kind != FINITE for x in values):
        return Quantizer.scale(job, values)
    quotient = quantization.largest_magnitude(values)
    for divisor, format in ((largest(E2M1), BINARY32), (job.g, UE4M3)):
        quotient = quantization.rounded_quotient(quotient, divisor, format)
    return decode(1, UE4M3) if is_zero(quotient) else quotient


def _tensor_scale_floored(job: Quantizer, values: Values) -> int:
    code, amax = Quantizer.tensor_scale(job, values), quantization.largest_magnitude(values)
    underflowed = code == encode(ONE, BINARY32) and not is_zero(amax) and exceeds(ONE, amax)
    return 1 if underflowed else code


def _note_zero_block(job: Quantizer, values: Values) -> Values:
    job.kept = all(map(is_zero, values))
    return values


def _stochastic_quantization(at: Place) -> Question:
    given = {"tensor_scale": 2.0**-4} if at.name == "nvfp4" else {}
    return at.quantization([1.015625] * 33, **stochastic(*[0] * 32, 255), **given)


def _weights_in_values_format(
    job: Causal, weights: Operand, values: Operand, attributes: Attributes, c: Value
) -> int:
    format = values.format
    exact = weights.values(range(len(weights.codes)))
    return element(Operand(format, [convert(x, format) for x in exact]), values, attributes, c)


def _note_cached(job: Causal, position: int, row: int) -> int:
    start = Causal.boundary(job, position, row)
    job.kept = max(position - row - start, 0)
    return start


def _cache_and_chunk_apart(
    job: Causal, weights: Operand, values: Operand, attributes: Attributes, c: Value
) -> int:
    def part(x: Operand, span: slice) -> Operand:
        return Operand(x.format, x.codes[span])

    wide = BINARY64 if BINARY64 in (weights.format, values.format) else BINARY32
    old, new = slice(job.kept), slice(job.kept, None)
    code = element(part(weights, old), part(values, old), Attributes(attributes.profile, wide), c)
    return element(part(weights, new), part(values, new), attributes, decode(code, wide))


def _is_narrower(a: Format, b: Format) -> bool:
    return a.precision < b.precision and a.nan_code is not None


in_conversion(
    "3-same-format-copied",
    "a conversion into the source's own format is a copy, which keeps payloads and infinities",
    "CVT-VALUE",
    "binary32 bfloat16 binary16 e5m2",
    model=_Copier,
    when=lambda job: job.source.format == job.format,
    witness=lambda at: at.conversion(tensor(inf, at.name), saturate=True),
)
in_conversion(
    "3-range-tested-before-rounding",
    "a fixed-point result's range is tested on the whole part, so the last increment can wrap",
    "CVT-FINITE",
    "int8 uint8 int4 mxint8-element",
    when=lambda job: job.format.nan_code is None and job.format.name[0] != "e",
    witness=_just_below_wrapping,
    code=_range_tested_first,
)
in_conversion(
    "3-stochastic-overflow-truncates",
    "stochastic rounding adds its noise and then uses rtz, so a finite value never overflows",
    "RND-OVERFLOW",
    "e4m3 e5m2 binary16 bfloat16",
    when=lambda job: "random" in job.inputs,
    witness=lambda at: at.conversion(2.0**130, **stochastic(0)),
    saturates=lambda job, x: x.kind == FINITE or Converter.saturates(job, x),
)
in_quantization(
    "3-even-counts-sign-bit",
    "the rule even rounds amax to eight bits for mxint8, counting the sign bit as precision",
    "QNT-EVEN",
    "mxint8",
    when=lambda job: job.format == MXINT8_ELEMENT and job.setting("scale_rule") == "even",
    witness=lambda at: at.quantization([2 - 2.0**-7], scale_rule="even"),
    scale=_even_with_sign_bit,
)
in_quantization(
    "3-scale-in-two-divisions",
    "amax / 6 is rounded to binary32 before it is divided by the tensor scale",
    "QNT-NVFP4",
    "nvfp4",
    when=is_nvfp4,
    witness=lambda at: at.quantization([float.fromhex("0x1.980004p+2")], tensor_scale=1 + 2.0**-23),
    scale=_scale_in_two_divisions,
)
in_quantization(
    "3-tensor-scale-floored",
    "only a zero tensor gets the tensor scale 1, and one that underflows gets the least subnormal",
    "QNT-TENSOR",
    "nvfp4",
    when=lambda job: is_nvfp4(job) and "tensor_scale" not in job.inputs,
    witness=lambda at: at.quantization([2.0**-140]),
    tensor_scale=_tensor_scale_floored,
)
in_quantization(
    "3-random-restarts-in-block",
    "random bits are indexed by the place in the block, so each block of a line reuses the first's",
    "QNT-ELEMENT",
    _QUANTIZED,
    when=lambda job: "random" in job.inputs,
    witness=_stochastic_quantization,
    asked=lambda job, row, column: Quantizer.asked(job, row, column % job.scaled.block),
)
in_quantization(
    "3-zero-block-cleared",
    "a block whose amax is zero is cleared to avoid the division, and loses its negative zeros",
    "QNT-ELEMENT",
    f"{_QUANTIZED} mxfp6-e3m2 mxfp6-e2m3",
    when=lambda job: job.format.has_negative_zero,
    witness=lambda at: at.quantization([0.0, -0.0]),
    scanned=_note_zero_block,
    element=lambda job, x, divisor, rounding: (
        0 if job.kept else Quantizer.element(job, x, divisor, rounding)
    ),
)
in_causal(
    "3-past-follows-result",
    "with a binary64 result, the first step's result is kept in binary64 too",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4",
    when=lambda job: job.outputs["d"][0] == BINARY64,
    witness=lambda at: at.attention(
        {0: (1, 1), 32: (2.0**-30, 1), 64: (0, 0)}, ("binary64",) * 2, out_format="binary64"
    ),
    between=lambda job: BINARY64,
    profiles=EXACT,
)
in_causal(
    "3-weights-in-values-format",
    "in the diagonal tile, P is first cast to V's narrower format, as attention kernels do",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4 nvfp4",
    when=lambda job: _is_narrower(job.inputs["v"].format, job.inputs["p"].format),
    witness=lambda at: at.attention({0: (1 + 2.0**-10, 1)}, ("binary32", "bfloat16")),
    diagonal=_weights_in_values_format,
)
in_causal(
    "3-cache-and-chunk-apart",
    "a diagonal tile that starts before the offset is two products: the cache's, and the chunk's",
    "CAU-TOKEN",
    "mxfp8-e4m3 mxfp4 nvfp4",
    when=lambda job: job.setting("offset", 0) % TILE,
    witness=lambda at: at.attention(
        {0: (at.edge, 1), 1: (1, 1), 2: (1, 1)}, ("bfloat16", "bfloat16")
    ),
    boundary=_note_cached,
    diagonal=_cache_and_chunk_apart,
)
