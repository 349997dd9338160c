"""Faults of conversion, quantization and the causal product."""

from functools import cache
from math import inf

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core import exact
from stdmm.core.causal import TILE
from stdmm.core.encoding import decode, encode, largest
from stdmm.core.formats import BINARY16, BINARY32, E4M3, E5M2, UE4M3
from stdmm.core.operands import Operand, pieces
from stdmm.core.operation import Attributes, element, with_tensor_scales
from stdmm.core.quantization import block_scale, largest_magnitude, quantize_element, rule_exponent
from stdmm.core.rounding import Rounding, round_to
from stdmm.core.scaling import scaled_format_named
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    ONE,
    ZERO,
    Value,
    divide,
    finite,
    floor_log2,
    is_zero,
    multiply,
)
from stdmm_conformance.mutants.arithmetic import Values, is_subnormal
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.mutant import EXACT
from stdmm_conformance.mutants.unseen.conditions import is_nvfp4
from stdmm_conformance.mutants.unseen.places import in_causal, in_conversion, in_quantization
from stdmm_conformance.operations.question import Answer

_MX = "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4"


def _rounder_bypassed(job: Converter, x: Value, rounding: Rounding) -> int:
    return Converter.code(job, x, "rtz" if is_subnormal(x, job.format) else rounding)


def _symmetric_clamp(job: Converter, x: Value, rounding: Rounding) -> int:
    code = Converter.code(job, x, rounding)
    return code + (code == job.format.sign_mask)


def _amax_rounded_to_infinity(job: Quantizer, values: Values) -> Value:
    amax = largest_magnitude(values)
    if not is_zero(amax):
        s = rule_exponent(amax, job.format, job.setting("scale_rule"))
        if s + floor_log2(largest(job.format)) == 128:
            return NAN
    return Quantizer.scale(job, values)


def _infinity_in_maximum(job: Quantizer, values: Values) -> int:
    if any(x.kind == INFINITE for x in values):
        return encode(largest(BINARY32), BINARY32)
    return Quantizer.tensor_scale(job, values)


def _scale_unsaturated(job: Quantizer, values: Values) -> Value:
    quotient = divide(largest_magnitude(values), multiply(finite(6, 0), job.g), 8)
    return Quantizer.scale(job, values) if round_to(quotient, UE4M3).kind == FINITE else NAN


class _OneMeansAbsent(Quantizer):
    def answer(self) -> Answer | None:
        self.inputs = {name: x for name, x in self.inputs.items() if name != "tensor_scale"}
        return super().answer()


class _SignsSurvive(Quantizer):
    def answer(self) -> Answer | None:
        found = super().answer()
        if found is not None:
            is_nan = found["scales"] == self.scaled.scale.nan_code
            for i, j in np.ndindex(self.source.codes.shape):
                if is_nan[i, j // self.scaled.block] and self.values[i][j].negative:
                    found["elements"][i, j] = self.format.sign_mask
        return found


def _weights_taken_as_positive(job: Causal, name: str, index: int, stop: int) -> Operand:
    right = Causal.past(job, name, index, stop)
    if name == "v":
        return right
    scaled, g = scaled_format_named(job.setting("scaled")), right.tensor_scale()
    line = [decode(code, job.inputs["p"].format) for code in job.lines["p"][index, :stop].tolist()]
    codes, scales = list(right.codes), list(right.scale_codes)
    for number, block in enumerate(pieces(range(stop), scaled.block)):
        if all(line[k].kind == FINITE for k in block):
            seen = [line[k] for k in block if not line[k].negative]
            scale = block_scale(seen, scaled, job.setting("scale_rule", "floor"), g)
            scales[number] = encode(scale, scaled.scale)
            for k in block:
                codes[k] = quantize_element(line[k], multiply(scale, g), scaled.element, "rne")
    return Operand(scaled.element, codes, scaled, scales, right.tensor_scale_code)


class _OneRegister(Causal):
    def answer(self) -> Answer | None:
        p, v, offset = self.inputs["p"], self.inputs["v"], self.setting("offset", 0)
        self.lines = {"p": p.codes, "v": v.codes.T}
        result, shape = self.outputs["d"]
        d, past = np.zeros(shape, code_dtype(result)), cache(self.past)
        for m, j in np.ndindex(shape):
            tile = slice(self.boundary(offset + m, m), self.stop(offset + m))
            a, b = past("p", m, tile.start), past("v", j, tile.start)
            c = multiply(with_tensor_scales(ONE, a, b), exact.dot(a, b, ZERO))
            weights = Operand(p.format, p.codes[m, tile].tolist())
            values = Operand(v.format, v.codes[tile, j].tolist())
            d[m, j] = element(weights, values, Attributes("exact", result), c)
        return {"d": d}


in_conversion(
    "8-byte-by-way-of-binary16",
    "the 8-bit converter takes only binary16, so a wider source is first rounded into that",
    "CVT-VALUE",
    "e4m3 e5m2",
    when=lambda job: (
        job.format in (E4M3, E5M2)
        and job.source.format.bits > 16
        and job.setting("rounding") == "rne"
    ),
    witness=lambda at: at.conversion(tensor(1 + 2.0 ** -at.pair.formats[0].precision + 2**-20)),
    value=lambda job, x: round_to(x, BINARY16),
)
in_conversion(
    "8-more-precision-skips-rounder",
    "a destination with no less precision bypasses the rounder, so its subnormals are cut",
    "CVT-VALUE",
    "binary16 e4m3",
    when=lambda job: (
        job.format.has_negative_zero
        and job.format.precision >= job.source.format.precision
        and job.format.least_exponent > job.source.format.least_exponent
    ),
    witness=lambda at: at.conversion(
        tensor(
            1.75 * 2.0 ** at.pair.formats[0].least_exponent,
            "bfloat16" if at.name == "binary16" else "e5m2",
        )
    ),
    code=_rounder_bypassed,
)
in_conversion(
    "8-clamp-shared-with-quantizer",
    "conversion shares the quantizer's symmetric clamp, and never gives the most negative code",
    "CVT-FINITE",
    "int8 int4 mxint8-element",
    when=lambda job: job.format.twos_complement and job.format.bits <= 8,
    witness=lambda at: at.conversion(-128),
    code=_symmetric_clamp,
)
in_quantization(
    "8-amax-rounds-to-infinity",
    "ceil and even round the amax in its own word, where the top binade carries into a NaN scale",
    "QNT-CLAMP",
    f"{_MX} mxint8",
    when=lambda job: (
        job.source.format.emin == -126 and job.setting("scale_rule") in ("ceil", "even")
    ),
    witness=lambda at: at.quantization([1.5 * 2.0**127], scale_rule="ceil"),
    scale=_amax_rounded_to_infinity,
)
in_quantization(
    "8-tensor-scale-of-one-is-default",
    "the tensor scale's argument defaults to 1, so a caller's 1 is replaced by a computed scale",
    "QNT-TENSOR",
    "nvfp4",
    model=_OneMeansAbsent,
    when=lambda job: (
        "tensor_scale" in job.inputs
        and job.inputs["tensor_scale"].codes[0, 0] == encode(ONE, BINARY32)
    ),
    witness=lambda at: at.quantization([6], tensor_scale=1),
)
in_quantization(
    "8-infinity-in-tensor-maximum",
    "the tensor's amax is reduced with fmax, which passes over a NaN but not an infinity",
    "QNT-TENSOR",
    "nvfp4",
    when=lambda job: is_nvfp4(job) and "tensor_scale" not in job.inputs,
    witness=lambda at: at.quantization([1, inf]),
    tensor_scale=_infinity_in_maximum,
)
in_quantization(
    "8-block-scale-unsaturated",
    "the ue4m3 scale is cast without saturation, so a block beyond a given tensor scale turns NaN",
    "QNT-NVFP4",
    "nvfp4",
    when=is_nvfp4,
    witness=lambda at: at.quantization([4096], tensor_scale=0.5),
    scale=_scale_unsaturated,
)
in_quantization(
    "8-signs-survive-special-block",
    "a block with a NaN or an infinity clears only its magnitudes, so negative elements become -0",
    "QNT-SPECIAL",
    f"{_MX} nvfp4",
    model=_SignsSurvive,
    when=lambda job: job.format.has_negative_zero,
    witness=lambda at: at.quantization([-1, inf]),
)
in_causal(
    "8-weights-assumed-positive",
    "P is assumed to come from a softmax, so its blocks' maxima are taken without magnitudes",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4 nvfp4",
    when=lambda job: job.question.length("T") > TILE,
    witness=lambda at: at.attention({0: (-4, 1), 1: (1, 1), 32: (1, 1)}),
    past=_weights_taken_as_positive,
)
in_causal(
    "8-steps-share-long-register",
    "in exact both steps add into one long register, so the first is never rounded to binary32",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4",
    model=_OneRegister,
    profiles=EXACT,
    when=lambda job: job.question.length("T") > TILE,
    witness=lambda at: at.attention({0: (4096, 4096), 32: (1, 1), 64: (1, 1)}),
)
