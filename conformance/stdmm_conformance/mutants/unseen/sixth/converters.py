"""Faults of conversion, quantization and the causal product."""

from dataclasses import replace
from functools import cache

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core.encoding import decode
from stdmm.core.formats import (
    BFLOAT16,
    BINARY32,
    E4M3,
    E8M0,
    INT4,
    INT8,
    INT32,
    UE4M3,
    UINT4,
    UINT8,
)
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element
from stdmm.core.quantization import largest_magnitude, rule_exponent
from stdmm.core.rounding import Rounding, convert, round_to
from stdmm.core.values import (
    FINITE,
    NAN,
    ONE,
    Value,
    add,
    exceeds,
    finite,
    floor_log2,
    is_zero,
    multiply,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.mutant import BLOCKED, EXACT
from stdmm_conformance.mutants.unseen.places import Place, in_causal, in_conversion, in_quantization
from stdmm_conformance.operations.question import Answer, Question

_MX = "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4 mxint8"
_GUARD = decode(int(np.float32(1e-12).view(np.uint32)), BINARY32)


def _squares(at: Place, entries: dict[int, float]) -> Question:
    return at.attention({k: (x, x) for k, x in entries.items()}, ("bfloat16", "bfloat16"))


def _half_added_in_binary32(job: Converter, x: Value) -> Value:
    return round_to(add(x, finite(-1 if x.negative else 1, -1)), BINARY32)


def _is_mx(job: Quantizer) -> bool:
    return job.outputs["scales"][0] == E8M0


def _clamped_to_a_byte(job: Quantizer, values: Values) -> Value:
    amax, rule = largest_magnitude(values), job.setting("scale_rule", "floor")
    is_beyond = not is_zero(amax) and rule_exponent(amax, job.format, rule) > 127
    return NAN if is_beyond else Quantizer.scale(job, values)


def _least_scale_not_applied(job: Quantizer, x: Value, divisor: Value, rounding: Rounding) -> int:
    return Quantizer.element(job, x, ONE if floor_log2(divisor) == -127 else divisor, rounding)


def _maximum_noted(job: Quantizer, values: Values) -> Value:
    scale = Quantizer.scale(job, values)
    is_inside = (
        scale.kind == FINITE and exceeds(scale, finite(1, -9)) and exceeds(finite(448, 0), scale)
    )
    job.kept = largest_magnitude(values) if is_inside else None
    return scale


def _by_unrounded_scale(job: Quantizer, x: Value, divisor: Value, rounding: Rounding) -> int:
    if job.kept is not None:
        x, divisor = multiply(x, finite(6, 0)), job.kept
    return Quantizer.element(job, x, divisor, rounding)


class _TwoSteps(Causal):
    """The causal product, with a first step that a fault can replace."""

    def answer(self) -> Answer | None:
        p, v, offset = self.inputs["p"], self.inputs["v"], self.setting("offset", 0)
        self.lines = {"p": p.codes, "v": v.codes.T}
        result, shape = self.outputs["d"]
        d, past = np.zeros(shape, code_dtype(result)), cache(self.past)
        second = Attributes(self.setting("profile"), result)
        for m, j in np.ndindex(shape):
            start = self.boundary(offset + m, m)
            c = self.first(
                past("p", m, start), past("v", j, start), replace(second, result=BINARY32)
            )
            tile = slice(start, offset + m + 1)
            weights = Operand(p.format, p.codes[m, tile].tolist())
            values = Operand(v.format, v.codes[tile, j].tolist())
            d[m, j] = element(weights, values, second, decode(c, BINARY32))
        return {"d": d}

    def first(self, weights: Operand, values: Operand, attributes: Attributes) -> int:
        """The code of the first step's result."""
        return element(weights, values, attributes)


def _has_past(job: Causal) -> bool:
    return bool(job.setting("offset", 0) + job.question.length("M") > 32)


def _past_in_bfloat16(job: Causal, name: str, index: int, stop: int) -> Operand:
    past = Causal.past(job, name, index, stop)
    values = (multiply(x, past.scale(k)) for k, x in enumerate(past.values(range(stop))))
    codes = [convert(x, BFLOAT16) for x in values]
    return Operand(BFLOAT16, codes, tensor_scale_code=past.tensor_scale_code)


in_conversion(
    "6-last-tie-overflows",
    "overflow starts at half a step past the greatest value, as in IEEE formats, so 464 is NaN",
    "RND-OVERFLOW",
    "e4m3",
    when=lambda job: job.format == E4M3 and job.setting("rounding") == "rne",
    witness=lambda at: at.conversion(464),
    value=lambda job, x: (
        round_to(x, E4M3, "rna", job.saturates(x))
        if is_ordinary(x) and not exceeds(finite(464, 0), x)
        else x
    ),
)
in_conversion(
    "6-unsigned-by-masking",
    "ue4m3 is reached by converting into e4m3 and masking the sign, so negatives turn positive",
    "RND-OVERFLOW",
    "ue4m3",
    when=lambda job: job.format == UE4M3,
    witness=lambda at: at.conversion(-1),
    code=lambda job, x, rounding: convert(x, E4M3, rounding, job.saturates(x)) & 0x7F,
)
in_conversion(
    "6-half-added-in-binary32",
    "rna into an integer adds a signed half in binary32 and cuts, and that addition can round up",
    "RND-MODE",
    "int8 uint8 int4 uint4 int32",
    when=lambda job: (
        job.format in (INT8, UINT8, INT4, UINT4, INT32)
        and job.source.format == BINARY32
        and job.setting("rounding") == "rna"
    ),
    witness=lambda at: at.conversion(tensor(0.5 - 2**-25), rounding="rna"),
    value=_half_added_in_binary32,
    rounding=lambda job, asked: "rtz",
)
in_quantization(
    "6-scale-clamped-to-a-byte",
    "the biased scale is clamped to 255 and not 254, so the largest blocks are taken for NaN",
    "QNT-CLAMP",
    _MX,
    when=_is_mx,
    witness=lambda at: at.quantization(tensor([2.0**200], "binary64")),
    scale=_clamped_to_a_byte,
)
in_quantization(
    "6-least-scale-not-applied",
    "the scale code 00 is taken to mean an all-zero block, and its reciprocal is replaced by 1",
    "QNT-ELEMENT",
    _MX,
    when=_is_mx,
    witness=lambda at: at.quantization([2**-127]),
    element=_least_scale_not_applied,
)
in_quantization(
    "6-divided-by-unrounded-scale",
    "elements are divided by the block's scale as it is after clamping, but before rounding",
    "QNT-ELEMENT",
    "nvfp4",
    when=lambda job: not _is_mx(job),
    witness=lambda at: at.quantization([6.3, 2.6], tensor_scale=1),
    scale=_maximum_noted,
    element=_by_unrounded_scale,
)
in_quantization(
    "6-tensor-maximum-guarded",
    "against division by zero, a nonzero tensor's amax is raised to at least 1e-12",
    "QNT-TENSOR",
    "nvfp4",
    when=lambda job: (
        not _is_mx(job)
        and "tensor_scale" not in job.inputs
        and any(is_ordinary(x) for row in job.values for x in row)
    ),
    witness=lambda at: at.quantization([2**-50]),
    tensor_scale=lambda job, values: Quantizer.tensor_scale(job, [*values, _GUARD]),
)
in_causal(
    "6-past-always-blocked",
    "the quantized past always goes to the matrix unit, and the profile reaches only the diagonal",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4",
    model=_TwoSteps,
    profiles=EXACT,
    when=_has_past,
    witness=lambda at: _squares(at, {0: 4096, 32: 1, 64: 1, 96: 0}),
    first=lambda job, p, v, attributes: element(p, v, replace(attributes, profile="blocked")),
)
in_causal(
    "6-past-on-16-bit-unit",
    "the quantized past is expanded into bfloat16 for an older unit, and added in blocks of 16",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4",
    profiles=BLOCKED,
    when=_has_past,
    witness=lambda at: _squares(at, {0: 4096, 32: 1, 48: 1, 64: 0}),
    past=_past_in_bfloat16,
)
