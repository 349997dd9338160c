"""Faults of conversion, quantization and the causal product."""

from dataclasses import replace
from math import inf

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.causal import TILE
from stdmm.core.encoding import decode, encode
from stdmm.core.formats import BFLOAT16, BINARY32, BINARY64, E2M1, E4M3, E4M3FNUZ, INT32, TF32, WIDE
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element
from stdmm.core.quantization import largest_magnitude, rounded_quotient
from stdmm.core.rounding import Rounding, convert, round_to
from stdmm.core.values import INFINITE, ONE, Value, finite, floor_log2, is_zero, multiply
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, shifted
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.base import with_codes
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.mutant import BLOCKED
from stdmm_conformance.mutants.unseen.conditions import is_nvfp4
from stdmm_conformance.mutants.unseen.places import in_causal, in_conversion, in_quantization
from stdmm_conformance.operations.question import Answer, Question, Tensor

_JUST_UNDER_ONE = finite(2**200 - 1, -200)


def _nan_rounded_as_integer(job: Converter, question: Question) -> Question:
    def rounded(codes: Array) -> Array:
        step = np.uint32(1 << (16 if question.destination == "bfloat16" else 13))
        raised = (codes + (step // 2 - 1) + (codes & step > 0)) & ~(step - 1)
        return np.where(codes & 0x7FFF_FFFF > 0x7F80_0000, raised, codes)

    is_single = question.inputs["x"].format == BINARY32
    return with_codes(question, "x", rounded) if is_single else question


def _limit_in_binary32(job: Converter, x: Value, rounding: Rounding) -> int:
    is_large = x.kind == INFINITE or (is_ordinary(x) and floor_log2(x) >= 31)
    return 0x8000_0000 if is_large else Converter.code(job, x, rounding)


def _doubled_into_e4m3(job: Converter, x: Value, rounding: Rounding) -> int:
    return encode(shifted(round_to(shifted(x, 1), E4M3, rounding, job.saturates(x)), -1), E4M3FNUZ)


def _exponent_field_wraps(job: Quantizer, x: Value, divisor: Value, rounding: Rounding) -> int:
    wraps = is_ordinary(x) and max(floor_log2(x) + 127, 0) < floor_log2(divisor)
    return Quantizer.element(job, shifted(x, 256 * wraps), divisor, rounding)


class _DividedByNan(Quantizer):
    def answer(self) -> Answer | None:
        found = super().answer()
        if found is not None:
            is_nan = np.repeat(found["scales"] == 0xFF, self.scaled.block, axis=1)
            found["elements"][is_nan[:, : found["elements"].shape[1]]] = self.format.nan_code
        return found


def _inverse_of_multiplier(job: Quantizer, values: Values) -> int:
    m = largest_magnitude(values)
    if is_zero(m) or is_zero(multiplier := rounded_quotient(finite(2688, 0), m, BINARY32)):
        return Quantizer.tensor_scale(job, values)
    return encode(rounded_quotient(ONE, multiplier, BINARY32), BINARY32)


def _remembered_past(job: Causal, name: str, index: int, stop: int) -> Operand:
    job.kept = (job.kept or {}) | {name: Causal.past(job, name, index, stop)}
    return job.kept[name]


def _past_in_segments(
    job: Causal, weights: Operand, values: Operand, attributes: Attributes, c: Value
) -> int:
    past = element(job.kept["p"], job.kept["v"], replace(attributes, result=BINARY32, split=256))
    return element(weights, values, attributes, decode(past, BINARY32))


def _diagonal_by_scalars(
    job: Causal, weights: Operand, values: Operand, attributes: Attributes, c: Value
) -> int:
    codes = [convert(decode(code, weights.format), BINARY32) for code in weights.codes]
    return element(Operand(BINARY32, codes), values, attributes, c)


in_conversion(
    "5-nan-rounded-as-integer",
    "binary32 is rounded by an integer addition before the test for NaN, and a payload can carry",
    "CVT-VALUE",
    "bfloat16 tf32",
    when=lambda job: (
        job.source.format == BINARY32
        and job.format in (BFLOAT16, TF32)
        and job.setting("rounding") == "rne"
    ),
    witness=lambda at: at.conversion(Tensor(np.array([[0x7FFF_FFFF]], np.uint32), BINARY32)),
    read=_nan_rounded_as_integer,
)
in_conversion(
    "5-limit-in-binary32",
    "the clamp's limit of 2^31 - 1 is 2^31 in binary32, which the cast to int32 makes negative",
    "CVT-FINITE",
    "int32",
    when=lambda job: job.format == INT32 and job.source.format not in (BINARY64, INT32),
    witness=lambda at: at.conversion(tensor(2.0**31)),
    code=_limit_in_binary32,
)
in_conversion(
    "5-fnuz-by-doubling",
    "e4m3fnuz is reached by converting twice the value into e4m3, so its range ends at 224",
    "CVT-VALUE",
    "e4m3fnuz",
    when=lambda job: job.format == E4M3FNUZ,
    witness=lambda at: at.conversion(240),
    code=_doubled_into_e4m3,
)
in_quantization(
    "5-midpoints-counted",
    "an e2m1 code is the count of midpoints that the magnitude exceeds, so all ties go down",
    "QNT-ELEMENT",
    "mxfp4 nvfp4",
    when=lambda job: job.format == E2M1 and job.setting("rounding") == "rne",
    witness=lambda at: at.quantization([2688, 1792 if at.name == "mxfp4" else 1568]),
    element=lambda job, x, *rest: Quantizer.element(job, multiply(x, _JUST_UNDER_ONE), *rest),
)
in_quantization(
    "5-exponent-field-wraps",
    "the scale is subtracted from a nonzero element's 8-bit exponent field, which wraps below zero",
    "QNT-ELEMENT",
    "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4 mxint8",
    when=lambda job: job.source.format.emin == -126 and not is_nvfp4(job),
    witness=lambda at: at.quantization([2.0**40, 2**-120]),
    element=_exponent_field_wraps,
)
in_quantization(
    "5-divided-by-nan",
    "elements under a NaN scale are divided by it like any others, and are stored as NaN",
    "QNT-SPECIAL",
    "mxfp8-e4m3 mxfp8-e5m2",
    model=_DividedByNan,
    when=lambda job: job.format.nan_code is not None,
    witness=lambda at: at.quantization([1, inf]),
)
in_quantization(
    "5-tensor-scale-from-multiplier",
    "the multiplier 2688 / m is formed in binary32, and the tensor scale is its reciprocal",
    "QNT-TENSOR",
    "nvfp4",
    when=lambda job: is_nvfp4(job) and "tensor_scale" not in job.inputs,
    witness=lambda at: at.quantization([5]),
    tensor_scale=_inverse_of_multiplier,
)
in_causal(
    "5-one-token-splits-past",
    "the kernel for one token shares the past among workers, 256 positions each",
    "CAU-TOKEN",
    "mxfp8-e4m3 mxfp4",
    profiles=BLOCKED,
    when=lambda job: job.question.length("M") == 1 and job.setting("offset", 0) >= 256 + TILE,
    witness=lambda at: at.attention({0: (4096, 4096), 256: (1, 1), 288: (1, 1), 320: (0, 0)}),
    past=_remembered_past,
    diagonal=_past_in_segments,
)
in_causal(
    "5-diagonal-by-scalars",
    "the ragged diagonal tile runs on the vector unit, as a chain of binary32 multiply-adds",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4",
    profiles=BLOCKED,
    when=lambda job: all(job.inputs[name].format not in WIDE for name in "pv"),
    witness=lambda at: at.attention([(4096, 4096), (1, 1), (1, 1)], ("bfloat16", "bfloat16")),
    diagonal=_diagonal_by_scalars,
)
in_causal(
    "5-past-saturates",
    "saturation is switched on for the quantizer, and is still on for the first step's result",
    "CAU-STEPS",
    "mxfp8-e4m3 mxfp4",
    when=lambda job: job.question.length("T") > TILE,
    witness=lambda at: at.attention({0: (2.0**100, 2.0**100), 32: (1, 1)}),
    diagonal=lambda job, weights, values, attributes, c: element(
        weights, values, attributes, round_to(c, BINARY32, saturate=True)
    ),
)
