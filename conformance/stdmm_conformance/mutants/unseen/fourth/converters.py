"""Faults of conversion, quantization and the causal product."""

from typing import Any

import numpy as np

from stdmm.core.encoding import decode, largest
from stdmm.core.formats import BINARY16, BINARY32, E2M1, E4M3, E5M2, INT32, UE4M3
from stdmm.core.quantization import largest_magnitude, rounded_quotient
from stdmm.core.rounding import Rounding, convert, round_to
from stdmm.core.values import FINITE, NAN, ONE, Value, floor_log2, is_zero, multiply
from stdmm_conformance.mutants.arithmetic import Values
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.base import with_codes
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.unseen.conditions import is_nvfp4
from stdmm_conformance.mutants.unseen.places import in_conversion, in_quantization
from stdmm_conformance.operations.question import Question, Tensor

_SIX = largest(E2M1)


def _signed_overflow_nan(job: Converter, x: Value, rounding: Rounding) -> int:
    code = Converter.code(job, x, rounding)
    return code | E4M3.sign_mask if x.negative and x.kind == FINITE else code


def _nan_by_upper_byte(job: Converter, question: Question) -> Question:
    def upper_byte(codes: Any) -> Any:
        return np.where(codes & 0x7F00 == 0x7C00, codes & 0xFF00, codes)

    is_half = question.inputs["x"].format == BINARY16
    return with_codes(question, "x", upper_byte) if is_half else question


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


in_conversion(
    "4-overflow-nan-signed",
    "the sign is attached after overflow is handled, so a negative value gives the NaN ff",
    "SPC-CANONICAL",
    "e4m3",
    when=lambda job: job.format == E4M3,
    witness=lambda at: at.conversion(tensor(-1000)),
    code=_signed_overflow_nan,
)
in_conversion(
    "4-nan-by-upper-byte",
    "binary16 is classified by its upper byte, so a NaN with a low payload is an infinity in e5m2",
    "CVT-VALUE",
    "e5m2",
    when=lambda job: (job.source.format, job.format) == (BINARY16, E5M2),
    witness=lambda at: at.conversion(Tensor(np.array([[0x7C01]], np.uint16), BINARY16)),
    read=_nan_by_upper_byte,
)
in_conversion(
    "4-integer-through-binary32",
    "int32 is converted to binary32 on its way to a narrower floating format",
    "CVT-VALUE",
    "bfloat16 tf32",
    when=lambda job: job.source.format == INT32 and job.format.precision < BINARY32.precision,
    witness=lambda at: at.conversion(
        tensor(2**24 + 2 ** (24 - at.pair.formats[0].precision) + 1, "int32")
    ),
    value=lambda job, x: round_to(x, BINARY32),
)
in_quantization(
    "4-divisor-in-binary32",
    "the block's scale and the tensor scale are multiplied in binary32 before the division",
    "QNT-ELEMENT",
    "nvfp4",
    when=is_nvfp4,
    witness=lambda at: at.quantization([18, 0.75 + 2**-23], tensor_scale=1 + 2**-23),
    element=_divisor_in_binary32,
)
in_quantization(
    "4-tensor-scale-flushed",
    "a subnormal tensor scale is flushed as it is computed, and then replaced by 1",
    "QNT-TENSOR",
    "nvfp4",
    when=lambda job: is_nvfp4(job) and "tensor_scale" not in job.inputs,
    witness=lambda at: at.quantization([2**-120]),
    tensor_scale=_tensor_scale_flushed,
)
in_quantization(
    "4-scale-follows-mode",
    "one mode register serves both rounders, so the elements' mode also rounds the ue4m3 scale",
    "QNT-NVFP4",
    "nvfp4",
    when=lambda job: is_nvfp4(job) and job.setting("rounding") not in ("rne", "stochastic"),
    witness=lambda at: at.quantization([6.125], tensor_scale=1, rounding="rup"),
    scale=_scale_follows_mode,
)
