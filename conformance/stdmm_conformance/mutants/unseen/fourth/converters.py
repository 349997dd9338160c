"""Faults of conversion, quantization and the causal product."""

from functools import partial
from math import inf
from typing import Any

import numpy as np

from stdmm.core.encoding import decode, largest
from stdmm.core.formats import BINARY16, BINARY32, BINARY64, E2M1, E4M3, E5M2, INT32, UE4M3
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element
from stdmm.core.quantization import largest_magnitude, nvfp4_scale, rounded_quotient
from stdmm.core.rounding import Rounding, convert, round_to
from stdmm.core.scaling import NVFP4, scaled_format_named
from stdmm.core.values import FINITE, NAN, ONE, Value, floor_log2, is_zero, multiply
from stdmm_conformance.mutants.arithmetic import Values
from stdmm_conformance.mutants.blind.witnesses import quantization, tensor
from stdmm_conformance.mutants.models.base import with_codes
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.mutant import ANY, EXACT, LIBRARY
from stdmm_conformance.mutants.unseen.places import Place, fault
from stdmm_conformance.operations.question import Question, Tensor

_converting = partial(fault, model=Converter, profiles=(None,))
_quantizing = partial(fault, model=Quantizer, profiles=(None,))
_SIX = largest(E2M1)


def _conversion(at: Place, x: Tensor, saturate: bool = False) -> Question:
    attributes = {"out_format": at.name, "rounding": "rne", "saturate": saturate}
    return Question("convert", attributes, {"x": x})


def _attention(at: Place, p: Tensor, v: Tensor, result: str) -> Question:
    """The last row of a sequence."""
    attributes = {"scaled": at.name, "scale_rule": "floor", "profile": at.profile}
    last = {"offset": len(v.codes) - 1, "out_format": result}
    return Question("causal_matmul", attributes | last, {"p": p, "v": v})


def _is_nvfp4(job: Quantizer) -> bool:
    return scaled_format_named(job.setting("scaled")) == NVFP4


def _signed_overflow_nan(job: Converter, x: Value, rounding: Rounding) -> int:
    code = Converter.code(job, x, rounding)
    return code | E4M3.sign_mask if x.negative and x.kind == FINITE else code


def _nan_by_upper_byte(job: Converter, question: Question) -> Question:
    def upper_byte(codes: Any) -> Any:
        return np.where(codes & 0x7F00 == 0x7C00, codes & 0xFF00, codes)

    is_half = question.inputs["x"].format == BINARY16
    return with_codes(question, "x", upper_byte) if is_half else question


def _scale_in_two_divisions(job: Quantizer, values: Values) -> Value:
    if any(x.kind != FINITE for x in values):
        return NAN
    sixth = rounded_quotient(largest_magnitude(values), _SIX, BINARY32)
    return nvfp4_scale(multiply(sixth, _SIX), job.g)


def _tensor_scale_flushed(job: Quantizer, values: Values) -> int:
    code = Quantizer.tensor_scale(job, values)
    return convert(ONE, BINARY32) if floor_log2(decode(code, BINARY32)) < BINARY32.emin else code


def _scale_follows_mode(job: Quantizer, values: Values) -> Value:
    if any(x.kind != FINITE for x in values):
        return NAN
    divisor, mode = multiply(_SIX, job.g), job.setting("rounding")
    scale = rounded_quotient(largest_magnitude(values), divisor, UE4M3, mode)
    return decode(1, UE4M3) if is_zero(scale) else scale


def _divisor_in_binary32(job: Quantizer, x: Value, divisor: Value, rounding: Rounding) -> int:
    rounded = round_to(divisor, BINARY32, saturate=True)
    return Quantizer.element(job, x, divisor if is_zero(rounded) else rounded, rounding)


def _noting_zero_block(job: Quantizer, values: Values) -> Values:
    job.kept = all(map(is_zero, values))
    return values


def _weights_cast_to_values(
    job: Causal, weights: Operand, values: Operand, attributes: Attributes, c: Value
) -> int:
    codes = [convert(decode(code, weights.format), values.format) for code in weights.codes]
    return element(Operand(values.format, codes), values, attributes, c)


_converting(
    "4-overflow-nan-signed",
    "the sign is attached after overflow is handled, so a negative value gives the NaN ff",
    "SPC-CANONICAL",
    "e4m3",
    when=lambda job: job.format == E4M3,
    witness=lambda at: _conversion(at, tensor(-1000)),
    code=_signed_overflow_nan,
    scope=LIBRARY,
)
_converting(
    "4-nan-by-upper-byte",
    "binary16 is classified by its upper byte, so a NaN with a low payload is an infinity in e5m2",
    "CVT-VALUE",
    "e5m2",
    when=lambda job: (job.source.format, job.format) == (BINARY16, E5M2),
    witness=lambda at: _conversion(at, Tensor(np.array([[0x7C01]], np.uint16), BINARY16)),
    read=_nan_by_upper_byte,
    scope=LIBRARY,
)
_converting(
    "4-own-format-unsaturated",
    "a conversion into the source's own format skips the rounder, and saturation with it",
    "RND-SATURATE",
    "e5m2 bfloat16 binary16 binary32",
    when=lambda job: job.source.format == job.format,
    witness=lambda at: _conversion(at, tensor(inf, at.name), saturate=True),
    saturates=lambda job, x: False,
    scope=ANY,
)
_converting(
    "4-integer-through-binary32",
    "int32 is converted to binary32 on its way to a narrower floating format",
    "CVT-VALUE",
    "bfloat16 tf32",
    when=lambda job: job.source.format == INT32 and job.format.precision < BINARY32.precision,
    witness=lambda at: _conversion(
        at, tensor(2**24 + 2 ** (24 - at.pair.formats[0].precision) + 1, "int32")
    ),
    value=lambda job, x: round_to(x, BINARY32),
    scope=ANY,
)
_quantizing(
    "4-divisor-in-binary32",
    "the block's scale and the tensor scale are multiplied in binary32 before the division",
    "QNT-ELEMENT",
    "nvfp4",
    when=_is_nvfp4,
    witness=lambda at: quantization([18, 0.75 + 2**-23], at.name, tensor_scale=1 + 2**-23)(),
    element=_divisor_in_binary32,
    scope=LIBRARY,
)
_quantizing(
    "4-scale-in-two-divisions",
    "amax is divided by 6 in binary32, and only then by the tensor scale",
    "QNT-NVFP4",
    "nvfp4",
    when=_is_nvfp4,
    witness=lambda at: quantization([6.375 + 13 * 2**-20], at.name, tensor_scale=1 + 2**-19)(),
    scale=_scale_in_two_divisions,
    scope=LIBRARY,
)
_quantizing(
    "4-tensor-scale-flushed",
    "a subnormal tensor scale is flushed as it is computed, and then replaced by 1",
    "QNT-TENSOR",
    "nvfp4",
    when=lambda job: _is_nvfp4(job) and "tensor_scale" not in job.inputs,
    witness=lambda at: quantization([2**-120], at.name)(),
    tensor_scale=_tensor_scale_flushed,
    scope=LIBRARY,
)
_quantizing(
    "4-scale-follows-mode",
    "one mode register serves both rounders, so the elements' mode also rounds the ue4m3 scale",
    "QNT-NVFP4",
    "nvfp4",
    when=lambda job: _is_nvfp4(job) and job.setting("rounding") not in ("rne", "stochastic"),
    witness=lambda at: quantization([6.125], at.name, tensor_scale=1, rounding="rup")(),
    scale=_scale_follows_mode,
    scope=ANY,
)
_quantizing(
    "4-zero-block-cleared",
    "a block whose amax is zero is cleared without a division, and loses the signs of its zeros",
    "QNT-ELEMENT",
    "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4 nvfp4",
    when=lambda job: job.format.has_negative_zero,
    witness=lambda at: quantization([-0.0], at.name)(),
    scanned=_noting_zero_block,
    element=lambda job, *given: 0 if job.kept else Quantizer.element(job, *given),
    scope=LIBRARY,
)
fault(
    "4-past-kept-in-binary64",
    "for a binary64 result, the first step's result is left in binary64 too",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4",
    model=Causal,
    profiles=EXACT,
    when=lambda job: job.outputs["d"][0] == BINARY64,
    witness=lambda at: _attention(
        at, tensor([1] * 32 + [2**-30] * 33), tensor([[1]] * 65), "binary64"
    ),
    between=lambda job: BINARY64,
    scope=ANY,
)
fault(
    "4-weights-cast-to-values",
    "in the diagonal tile, P is cast to the format of V before it is multiplied",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4",
    model=Causal,
    when=lambda job: (
        job.inputs["p"].format != job.inputs["v"].format
        and job.inputs["v"].format.nan_code is not None
    ),
    witness=lambda at: _attention(at, tensor(1 + 2**-10), tensor(1, "bfloat16"), "binary32"),
    diagonal=_weights_cast_to_values,
    scope=ANY,
)
