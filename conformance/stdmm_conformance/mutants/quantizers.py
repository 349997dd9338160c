"""Faults in block quantization."""

import math
from functools import partial

import numpy as np

from stdmm.arrays.codes import to_float
from stdmm.core.formats import BINARY64
from stdmm.core.quantization import largest_magnitude
from stdmm.core.rounding import Rounding, convert, round_to
from stdmm.core.values import (
    FINITE,
    INFINITE,
    ONE,
    Value,
    divide,
    finite,
    floor_log2,
    is_zero,
    multiply,
)
from stdmm_conformance.mutants import mutant as need
from stdmm_conformance.mutants.arithmetic import Values, to_bits
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.converter import Quantizer
from stdmm_conformance.mutants.mutant import ANY, QUANTIZED, Need

_MX = (Need("an e8m0 scale", lambda pair: pair.a != "nvfp4"),)
_NVFP4 = (Need("NVFP4", lambda pair: pair.a == "nvfp4"),)
wrong = Faults(Quantizer, profiles=(None,), formats=QUANTIZED, scope=ANY)
_element = wrong.where(requirement="QNT-ELEMENT")
_special = wrong.where(requirement="QNT-SPECIAL")
_tensor = wrong.where(requirement="QNT-TENSOR", needs=_NVFP4)


def _at_least(least: int, job: Quantizer, values: Values) -> Value:
    scale = Quantizer.scale(job, values)
    return finite(1, least) if scale.kind == FINITE and floor_log2(scale) < least else scale


for right, used in (
    ("floor", "rceil"),
    ("ceil", "rceil"),
    ("even", "floor"),
    ("rceil", "even"),
    ("rceil", "ceil"),
):
    wrong(
        f"quantize-{right}-as-{used}",
        f"the rule {right} is done as {used}",
        f"QNT-{right.upper()}",
        needs=_MX,
        rule=lambda job, asked, right=right, used=used: used if asked == right else asked,
    )


@wrong.step("scanned", "QNT-FLOOR", needs=_MX)
def _quantize_floating_log(job: Quantizer, values: Values) -> Values:
    """the logarithm is taken in binary32"""
    amax, is_floor = largest_magnitude(values), job.setting("scale_rule") == "floor"
    if is_floor and not is_zero(amax) and all(x.kind == FINITE for x in values):
        return [finite(1, math.floor(np.float32(math.log2(to_float(amax)))))]
    return values


wrong(
    "quantize-maximum-in-binary32",
    "the block's maximum is rounded to binary32",
    "QNT-FLOOR",
    scanned=lambda job, values: [to_bits(x, 24) for x in values],
)
_element(
    "quantize-signed-maximum",
    "the maximum is taken without the magnitudes",
    scanned=lambda job, values: [x for x in values if not x.negative or x.kind != FINITE],
)
_element(
    "quantize-last-lane-ignored",
    "the last lane is left out of the maximum",
    scanned=lambda job, values: values[: job.scaled.block - 1],
)
_special(
    "quantize-specials-ignored",
    "a NaN or an infinity does not make the scale NaN",
    scanned=lambda job, values: [x for x in values if x.kind == FINITE],
)
_special(
    "quantize-infinity-as-largest",
    "an infinity gives the largest scale",
    scanned=lambda job, values: [finite(1, 400) if x.kind == INFINITE else x for x in values],
)
wrong(
    "quantize-zero-block-scale-one",
    "an all-zero block gets the scale 1",
    "QNT-CLAMP",
    scale=lambda job, values: ONE if all(map(is_zero, values)) else Quantizer.scale(job, values),
)
wrong(
    "quantize-clamp-126",
    "the scale is clamped at 2^-126",
    "QNT-CLAMP",
    needs=_MX,
    scale=partial(_at_least, -126),
)
wrong(
    "quantize-clamp-normal",
    "the scale is clamped at 2^-6",
    "QNT-NVFP4",
    needs=_NVFP4,
    scale=partial(_at_least, -6),
)
_element(
    "quantize-ties-away",
    "an element's ties go away from zero",
    rounding=lambda job, asked: "rna" if asked == "rne" else asked,
)
_element(
    "quantize-quotient-in-binary32",
    "an element's quotient is rounded to binary32 first",
    element=lambda job, x, divisor, mode: Quantizer.element(
        job, to_bits(divide(x, divisor, 30), 24), ONE, mode
    ),
)
_element(
    "quantize-reciprocal",
    "an element is multiplied by a rounded reciprocal",
    needs=_NVFP4,
    element=lambda job, x, divisor, mode: Quantizer.element(
        job, multiply(x, to_bits(divide(ONE, divisor, 30), 24)), ONE, mode
    ),
)


@_element.step("element", needs=(need.NEGATIVE_ZERO,))
def _quantize_positive_zero(job: Quantizer, x: Value, divisor: Value, mode: Rounding) -> int:
    """a zero element loses its sign"""
    code = Quantizer.element(job, x, divisor, mode)
    return 0 if code == job.format.sign_mask else code


_element(
    "quantize-unsaturated",
    "elements are converted as they come, past the symmetric range",
    needs=(Need("a NaN or -128", lambda pair: pair.formats[0].bits == 8),),
    element=lambda job, x, divisor, mode: convert(divide(x, divisor, 50), job.format, mode),
)


@_tensor.step("tensor_scale")
def _quantize_tensor_scale_of_first_row(job: Quantizer, values: Values) -> int:
    """the tensor scale comes from the first row"""
    row = next(iter(job.values), [])
    return Quantizer.tensor_scale(job, row if all(x.kind == FINITE for x in row) else [])


_tensor(
    "quantize-tensor-scale-rounded-twice",
    "the tensor's maximum is rounded to binary32",
    tensor_scale=lambda job, values: Quantizer.tensor_scale(
        job, [round_to(to_bits(largest_magnitude(values), 24), BINARY64)]
    ),
)
