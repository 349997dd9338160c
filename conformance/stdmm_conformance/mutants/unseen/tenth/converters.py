"""Faults of conversion, quantization and the causal product."""

from dataclasses import replace

import numpy as np

from stdmm.core.blocked import cut
from stdmm.core.causal import TILE
from stdmm.core.encoding import decode, encode, step_exponent
from stdmm.core.formats import BINARY32, E4M3, INT32, INTEGERS
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element, with_tensor_scales
from stdmm.core.quantization import block_scale, quantize_element
from stdmm.core.rounding import Rounding, Stochastic, project, round_unbounded
from stdmm.core.scaling import scaled_format_named
from stdmm.core.values import FINITE, ONE, Value, add, floor_log2, multiply
from stdmm_conformance.mutants.arithmetic import Values, flushed, is_ordinary, to_bits
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.mutant import BLOCKED, EXACT
from stdmm_conformance.mutants.unseen.conditions import is_nvfp4
from stdmm_conformance.mutants.unseen.places import (
    Place,
    in_causal,
    in_conversion,
    in_quantization,
    stochastic,
)
from stdmm_conformance.mutants.unseen.sixth.converters import _has_past, _TwoSteps
from stdmm_conformance.operations.question import Answer, Question

_MX = "mxfp8-e4m3 mxfp8-e5m2 mxfp4"
_CACHES = "mxfp8-e4m3 mxfp4 nvfp4"


def _carry_into_sign(job: Converter, x: Value, rounding: Rounding) -> int:
    carries = is_ordinary(x) and floor_log2(x) == 8 < floor_log2(round_unbounded(x, E4M3, rounding))
    return 0x80 if carries else Converter.code(job, x, rounding)


def _noise_added_in_binary32(job: Converter, x: Value, rounding: Rounding) -> int:
    if x.kind == FINITE and isinstance(rounding, Stochastic):
        unit = step_exponent(x, job.format) - rounding.bits
        noisy = to_bits(add(x, Value(FINITE, x.negative, rounding.random, unit)), 24)
        x = round_unbounded(noisy, job.format, "rtz")._replace(negative=x.negative)
    return Converter.code(job, x, "rne")


def _magic_number_unguarded(job: Converter, x: Value) -> Value:
    magic = Value(FINITE, x.negative, 1, 23)
    return add(to_bits(add(x, magic), 24), magic._replace(negative=not x.negative))


def _tail_noted(job: Converter, row: int, column: int) -> Rounding:
    width = job.source.codes.shape[1]
    job.kept = column >= width - width % 16
    return Converter.asked(job, row, column)


def _first_of_top_binade(job: Quantizer, values: Values) -> Values:
    if any(x.kind != FINITE for x in values) or not any(map(is_ordinary, values)):
        return values
    return [max(filter(is_ordinary, values), key=floor_log2)]


class _LastNibbleUnwritten(Quantizer):
    def answer(self) -> Answer | None:
        if found := super().answer():
            found["elements"][:, -1] = 0
        return found


def _past_reversed(job: Causal, name: str, index: int, stop: int) -> Operand:
    past = Causal.past(job, name, index, stop)
    if not stop:
        return past
    codes, scales = (
        np.reshape(x, (stop // TILE, -1))[::-1].ravel().tolist()
        for x in (past.codes, past.scale_codes)
    )
    return replace(past, codes=codes, scale_codes=scales)


def _rounded_before_tensor_scales(
    job: Causal, weights: Operand, values: Operand, attributes: Attributes
) -> int:
    a, b = (replace(x, tensor_scale_code=None) for x in (weights, values))
    x = decode(element(a, b, attributes), BINARY32)
    return project(multiply(x, with_tensor_scales(ONE, weights, values)), BINARY32)


def _completes_begun_tile(job: Causal) -> bool:
    begun = job.setting("offset", 0) % TILE
    return bool(begun and begun + job.question.length("M") > TILE)


def _scale_kept_from_cache(job: Causal, name: str, index: int, stop: int) -> Operand:
    past, scaled = Causal.past(job, name, index, stop), scaled_format_named(job.setting("scaled"))
    number, cached = divmod(job.setting("offset", 0), scaled.block)
    block = slice(number * scaled.block, (number + 1) * scaled.block)
    if name == "p" or not cached or block.stop > stop:
        return past
    values = [
        decode(code, job.inputs["v"].format) for code in job.lines["v"][index, block].tolist()
    ]
    if any(x.kind != FINITE for x in values):
        return past
    g, codes, scales = past.tensor_scale(), list(past.codes), list(past.scale_codes)
    scale = block_scale(values[:cached], scaled, job.setting("scale_rule", "floor"), g)
    codes[block] = [quantize_element(x, multiply(scale, g), scaled.element, "rne") for x in values]
    scales[number] = encode(scale, scaled.scale)
    return replace(past, codes=codes, scale_codes=scales)


def _chunk_across_tiles(at: Place) -> Question:
    question = at.attention({30: (1, 1), 31: (1, 96), 32: (1, 1)}, offset=31)
    return question.with_codes(p=question.inputs["p"].codes.repeat(2, axis=0))


in_conversion(
    "10-rounding-carries-into-sign",
    "after rounding, e4m3's overflow is a test for the code 7f, which a carry to 80 passes by",
    "RND-OVERFLOW",
    "e4m3",
    when=lambda job: job.format == E4M3,
    witness=lambda at: at.conversion(tensor(500)),
    code=_carry_into_sign,
)
in_conversion(
    "10-noise-added-in-binary32",
    "stochastic rounding adds its noise in binary32 before the cut, and that addition can round up",
    "RND-STOCHASTIC",
    "bfloat16 binary16 e4m3 e5m2",
    when=lambda job: (
        "random" in job.inputs and job.source.format.precision <= 24 and job.format.bits <= 16
    ),
    witness=lambda at: at.conversion(tensor(1), **stochastic(2**32 - 1, width=32)),
    code=_noise_added_in_binary32,
)
in_conversion(
    "10-magic-number-unguarded",
    "binary32 is made whole by adding and subtracting 2^23, even where it is too large to need it",
    "CVT-VALUE",
    "int32",
    when=lambda job: (
        (job.source.format, job.format) == (BINARY32, INT32) and job.setting("rounding") == "rne"
    ),
    witness=lambda at: at.conversion(tensor(2**23 + 1)),
    value=_magic_number_unguarded,
)
in_conversion(
    "10-integers-cast",
    "a conversion from one integer format to another is the language's cast, which wraps",
    "CVT-FINITE",
    "int8 uint8 int4 uint4",
    when=lambda job: job.format in INTEGERS and job.source.format in (*INTEGERS, INT32),
    witness=lambda at: at.conversion(tensor(300, "int32")),
    code=lambda job, x, rounding: cut(x, 0) % (1 << job.format.bits),
)
in_conversion(
    "10-scalar-tail-unsaturated",
    "values left over from vectors of 16 take a scalar cast, which is not told to saturate",
    "RND-SATURATE",
    "e4m3 e5m2",
    when=lambda job: job.setting("saturate") and job.source.codes.shape[1] % 16,
    witness=lambda at: at.conversion(tensor([2**16] * 17), saturate=True),
    asked=_tail_noted,
    saturates=lambda job, x: not job.kept,
)
in_quantization(
    "10-amax-by-exponents-alone",
    "the amax's comparators, built for floor, read only exponents and keep the first of a draw",
    "QNT-CEIL",
    _MX,
    when=lambda job: job.setting("scale_rule", "floor") != "floor",
    witness=lambda at: at.quantization([1, 1.5], scale_rule="ceil"),
    scanned=_first_of_top_binade,
)
in_quantization(
    "10-scaling-multiplier-flushes",
    "the amax is found on the codes, but the elements' multiplier reads subnormals as zero",
    "FMT-SUBNORMAL",
    _MX,
    when=lambda job: job.source.format.emin == -126 and not is_nvfp4(job),
    witness=lambda at: at.quantization([2**-126, 2**-127]),
    element=lambda job, x, divisor, rounding: Quantizer.element(
        job, flushed(x, BINARY32), divisor, rounding
    ),
)
in_quantization(
    "10-empty-tensor-scale-unwritten",
    "the quick return for an empty tensor leaves the tensor scale at zero, and not at 1",
    "QNT-TENSOR",
    "nvfp4",
    when=lambda job: is_nvfp4(job) and job.source.codes.size == 0,
    witness=lambda at: at.quantization([]),
    tensor_scale=lambda job, values: 0,
)
in_quantization(
    "10-last-nibble-unwritten",
    "a byte is stored when its second 4-bit element arrives, so the last of an odd line never is",
    "FMT-PACK",
    "mxfp4 nvfp4",
    model=_LastNibbleUnwritten,
    when=lambda job: job.format.bits == 4 and job.source.codes.shape[1] % 2,
    witness=lambda at: at.quantization([1, 2, 3]),
)
in_causal(
    "10-past-walked-backwards",
    "the past is walked from the diagonal back to the start, as fused attention kernels walk it",
    "CAU-STEPS",
    _CACHES,
    profiles=BLOCKED,
    when=lambda job: job.setting("offset", 0) + job.question.length("M") > 2 * TILE,
    witness=lambda at: at.attention(
        {0: (1536, 1536), 32: (0.375, 0.1875), 64: (0.375, 0.1875), 96: (0, 0)}
    ),
    past=_past_reversed,
)
in_causal(
    "10-past-rounded-before-tensor-scales",
    "the exact past is stored as binary32, and takes its tensor scales as the second step loads it",
    "CAU-STEPS",
    "nvfp4",
    model=_TwoSteps,
    profiles=EXACT,
    when=lambda job: "p_tensor_scale" in job.inputs and _has_past(job),
    witness=lambda at: at.attention(
        {0: (4608, 1536), 16: (1.125, 0.28125), 32: (0, 0)}, p_tensor_scale=3
    ),
    first=_rounded_before_tensor_scales,
)
in_causal(
    "10-begun-block-keeps-scale",
    "a block of V that the cache began before the offset keeps its scale as the chunk completes it",
    "CAU-TOKEN",
    _CACHES,
    when=_completes_begun_tile,
    witness=_chunk_across_tiles,
    past=_scale_kept_from_cache,
)
