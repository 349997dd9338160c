"""Faults in block quantization."""

import math
from collections.abc import Iterator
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
from stdmm_conformance.mutants.models.converter import Quantizer
from stdmm_conformance.mutants.mutant import ANY, QUANTIZED, Mutant, Need

_MX = (Need("an e8m0 scale", lambda pair: pair.a != "nvfp4"),)
_NVFP4 = (Need("NVFP4", lambda pair: pair.a == "nvfp4"),)


def _floating_log(job: Quantizer, values: Values) -> Values:
    amax, is_floor = largest_magnitude(values), job.setting("scale_rule") == "floor"
    if is_floor and not is_zero(amax) and all(x.kind == FINITE for x in values):
        return [finite(1, math.floor(np.float32(math.log2(to_float(amax)))))]
    return values


def _at_least(least: int, job: Quantizer, values: Values) -> Value:
    scale = Quantizer.scale(job, values)
    return finite(1, least) if scale.kind == FINITE and floor_log2(scale) < least else scale


def _positive_zero(job: Quantizer, x: Value, divisor: Value, mode: Rounding) -> int:
    code = Quantizer.element(job, x, divisor, mode)
    return 0 if code == job.format.sign_mask else code


def _of_first_row(job: Quantizer, values: Values) -> int:
    row = job.values[0]
    return Quantizer.tensor_scale(job, row if all(x.kind == FINITE for x in row) else [])


def mutants() -> Iterator[Mutant]:
    """Each fault."""
    wrong = partial(Quantizer.wrong, profiles=(None,), formats=QUANTIZED, scope=ANY)
    element = partial(wrong, requirement="QNT-ELEMENT")
    special = partial(wrong, requirement="QNT-SPECIAL")
    tensor = partial(wrong, requirement="QNT-TENSOR", needs=_NVFP4)
    for right, used in (
        ("floor", "rceil"),
        ("ceil", "rceil"),
        ("even", "floor"),
        ("rceil", "even"),
        ("rceil", "ceil"),
    ):
        yield wrong(
            f"quantize-{right}-as-{used}",
            f"the rule {right} is done as {used}",
            f"QNT-{right.upper()}",
            needs=_MX,
            rule=lambda job, asked, right=right, used=used: used if asked == right else asked,
        )
    yield wrong(
        "quantize-floating-log",
        "the logarithm is taken in binary32",
        "QNT-FLOOR",
        needs=_MX,
        scanned=_floating_log,
    )
    yield wrong(
        "quantize-maximum-in-binary32",
        "the block's maximum is rounded to binary32",
        "QNT-FLOOR",
        scanned=lambda job, values: [to_bits(x, 24) for x in values],
    )
    yield element(
        "quantize-signed-maximum",
        "the maximum is taken without the magnitudes",
        scanned=lambda job, values: [x for x in values if not x.negative or x.kind != FINITE],
    )
    yield element(
        "quantize-last-lane-ignored",
        "the last lane is left out of the maximum",
        scanned=lambda job, values: values[: job.scaled.block - 1],
    )
    yield special(
        "quantize-specials-ignored",
        "a NaN or an infinity does not make the scale NaN",
        scanned=lambda job, values: [x for x in values if x.kind == FINITE],
    )
    yield special(
        "quantize-infinity-as-largest",
        "an infinity gives the largest scale",
        scanned=lambda job, values: [finite(1, 400) if x.kind == INFINITE else x for x in values],
    )
    yield wrong(
        "quantize-zero-block-scale-one",
        "an all-zero block gets the scale 1",
        "QNT-CLAMP",
        scale=lambda job, values: (
            ONE if all(map(is_zero, values)) else Quantizer.scale(job, values)
        ),
    )
    yield wrong(
        "quantize-clamp-126",
        "the scale is clamped at 2^-126",
        "QNT-CLAMP",
        needs=_MX,
        scale=partial(_at_least, -126),
    )
    yield wrong(
        "quantize-clamp-normal",
        "the scale is clamped at 2^-6",
        "QNT-NVFP4",
        needs=_NVFP4,
        scale=partial(_at_least, -6),
    )
    yield element(
        "quantize-ties-away",
        "an element's ties go away from zero",
        rounding=lambda job, asked: "rna" if asked == "rne" else asked,
    )
    yield element(
        "quantize-quotient-in-binary32",
        "an element's quotient is rounded to binary32 first",
        element=lambda job, x, divisor, mode: Quantizer.element(
            job, to_bits(divide(x, divisor, 30), 24), ONE, mode
        ),
    )
    yield element(
        "quantize-reciprocal",
        "an element is multiplied by a rounded reciprocal",
        needs=_NVFP4,
        element=lambda job, x, divisor, mode: Quantizer.element(
            job, multiply(x, to_bits(divide(ONE, divisor, 30), 24)), ONE, mode
        ),
    )
    yield element(
        "quantize-positive-zero",
        "a zero element loses its sign",
        needs=(need.NEGATIVE_ZERO,),
        element=_positive_zero,
    )
    yield element(
        "quantize-unsaturated",
        "elements are converted as they come, past the symmetric range",
        needs=(Need("a NaN or -128", lambda pair: pair.formats[0].bits == 8),),
        element=lambda job, x, divisor, mode: convert(divide(x, divisor, 50), job.format, mode),
    )
    yield tensor(
        "quantize-tensor-scale-of-first-row",
        "the tensor scale comes from the first row",
        tensor_scale=_of_first_row,
    )
    yield tensor(
        "quantize-tensor-scale-rounded-twice",
        "the tensor's maximum is rounded to binary32",
        tensor_scale=lambda job, values: Quantizer.tensor_scale(
            job, [round_to(to_bits(largest_magnitude(values), 24), BINARY64)]
        ),
    )
