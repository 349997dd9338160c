"""Faults in block quantization."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import stdmm
from stdmm.arrays.codes import to_float
from stdmm.core import quantization, rounding
from stdmm.core.encoding import decode, encode
from stdmm.core.formats import BINARY32, BINARY64, Format
from stdmm.core.operands import pieces
from stdmm.core.rounding import Rounding
from stdmm.core.scaling import SCALED_FORMATS, ScaledFormat, scaled_format_named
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
from stdmm_conformance.mutants.conversion import rounding_at
from stdmm_conformance.mutants.mutant import ANY, Mutant, Need, pairs_of
from stdmm_conformance.mutants.steps import to_bits
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.reference import REFERENCE

QUANTIZED = pairs_of(SCALED_FORMATS)
_MX = (Need("an e8m0 scale", lambda pair: pair.a != "nvfp4"),)
_NVFP4 = (Need("NVFP4", lambda pair: pair.a == "nvfp4"),)
ScaleChooser = Callable[[list[Value], ScaledFormat, str, Value], Value]


def _quantize(
    question: Question,
    scale: ScaleChooser = quantization.block_scale,
    element: Callable[[Value, Value, Format, Rounding], int] = quantization.quantize_element,
    change: Callable[[Question], Question] = lambda question: question,
) -> Answer | None:
    if question.operation != "quantize":
        return None
    answer = REFERENCE.answer(change(question))
    x, scaled = question.inputs["x"], scaled_format_named(question.attributes["scaled"])
    g = decode(int(answer["tensor_scale"][0, 0]), BINARY32) if "tensor_scale" in answer else ONE
    for row, codes in enumerate(x.codes.tolist()):
        for number, block in enumerate(pieces(range(len(codes)), scaled.block)):
            values = [decode(codes[k], x.format) for k in block]
            chosen = scale(values, scaled, question.attributes["scale_rule"], g)
            answer["scales"][row, number] = encode(chosen, scaled.scale)
            for k, value in zip(block, values, strict=True):
                is_usable = chosen.kind == FINITE == value.kind
                mode = rounding_at(question, (row, k))
                answer["elements"][row, k] = is_usable and element(
                    value, multiply(chosen, g), scaled.element, mode
                )
    return answer


def _of_changed(change: Callable[[list[Value]], list[Value]]) -> ScaleChooser:
    return lambda values, scaled, rule, g: quantization.block_scale(change(values), scaled, rule, g)


def _floating_log(values: list[Value], scaled: ScaledFormat, rule: str, g: Value) -> Value:
    amax = quantization.largest_magnitude(values)
    if rule == "floor" and not is_zero(amax) and all(x.kind == FINITE for x in values):
        values = [finite(1, math.floor(np.float32(math.log2(to_float(amax)))))]
    return quantization.block_scale(values, scaled, rule, g)


def _at_least(least: int, values: list[Value], scaled: ScaledFormat, rule: str, g: Value) -> Value:
    scale = quantization.block_scale(values, scaled, rule, g)
    return finite(1, least) if scale.kind == FINITE and floor_log2(scale) < least else scale


def _tensor_scale_of(largest_of: Callable[[Any], float], question: Question) -> Question:
    if question.attributes["scaled"] != "nvfp4" or "tensor_scale" in question.inputs:
        return question
    x = question.inputs["x"]
    g = stdmm.quantize([largest_of(np.abs(x.binary64()))], "nvfp4").tensor_scale
    scale = replace(x, codes=np.array([[g]]).view(np.uint32), format=BINARY32)
    return replace(question, inputs={**question.inputs, "tensor_scale": scale})


def mutants() -> Iterator[Mutant]:
    """Each fault."""

    def wrong(
        name: str, fault: str, requirement: str, needs: tuple[Need, ...] = (), **steps: Any
    ) -> Mutant:
        answer = partial(_quantize, **steps)
        return Mutant(
            f"quantize-{name}",
            fault,
            requirement,
            answer,
            "quantize",
            (None,),
            QUANTIZED,
            needs,
            ANY,
        )

    for right, used in (
        ("floor", "rceil"),
        ("ceil", "rceil"),
        ("even", "floor"),
        ("rceil", "even"),
        ("rceil", "ceil"),
    ):
        yield wrong(
            f"{right}-as-{used}",
            f"the rule {right} is done as {used}",
            f"QNT-{right.upper()}",
            _MX,
            scale=lambda values, scaled, rule, g, right=right, used=used: quantization.block_scale(
                values, scaled, used if rule == right else rule, g
            ),
        )
    yield wrong(
        "floating-log", "the logarithm is taken in binary32", "QNT-FLOOR", _MX, scale=_floating_log
    )
    yield wrong(
        "maximum-in-binary32",
        "the block's maximum is rounded to binary32",
        "QNT-FLOOR",
        scale=_of_changed(lambda values: [to_bits(x, 24) for x in values]),
    )
    yield wrong(
        "signed-maximum",
        "the maximum is taken without the magnitudes",
        "QNT-ELEMENT",
        scale=_of_changed(lambda values: [x for x in values if not x.negative or x.kind != FINITE]),
    )
    yield wrong(
        "last-lane-ignored",
        "the last lane is left out of the maximum",
        "QNT-ELEMENT",
        scale=lambda values, scaled, rule, g: quantization.block_scale(
            values[: scaled.block - 1], scaled, rule, g
        ),
    )
    yield wrong(
        "specials-ignored",
        "a NaN or an infinity does not make the scale NaN",
        "QNT-SPECIAL",
        scale=_of_changed(lambda values: [x for x in values if x.kind == FINITE]),
    )
    yield wrong(
        "infinity-as-largest",
        "an infinity gives the largest scale",
        "QNT-SPECIAL",
        scale=_of_changed(
            lambda values: [finite(1, 400) if x.kind == INFINITE else x for x in values]
        ),
    )
    yield wrong(
        "zero-block-scale-one",
        "an all-zero block gets the scale 1",
        "QNT-CLAMP",
        scale=lambda values, *rest: (
            ONE if all(map(is_zero, values)) else quantization.block_scale(values, *rest)
        ),
    )
    yield wrong(
        "clamp-126",
        "the scale is clamped at 2^-126",
        "QNT-CLAMP",
        _MX,
        scale=partial(_at_least, -126),
    )
    yield wrong(
        "clamp-normal",
        "the scale is clamped at 2^-6",
        "QNT-NVFP4",
        _NVFP4,
        scale=partial(_at_least, -6),
    )
    yield wrong(
        "ties-away",
        "an element's ties go away from zero",
        "QNT-ELEMENT",
        element=lambda x, divisor, format, mode: quantization.quantize_element(
            x, divisor, format, "rna" if mode == "rne" else mode
        ),
    )
    yield wrong(
        "quotient-in-binary32",
        "an element's quotient is rounded to binary32 first",
        "QNT-ELEMENT",
        element=lambda x, divisor, format, mode: quantization.quantize_element(
            to_bits(divide(x, divisor, 30), 24), ONE, format, mode
        ),
    )
    yield wrong(
        "reciprocal",
        "an element is multiplied by a rounded reciprocal",
        "QNT-ELEMENT",
        _NVFP4,
        element=lambda x, divisor, format, mode: quantization.quantize_element(
            multiply(x, to_bits(divide(ONE, divisor, 30), 24)), ONE, format, mode
        ),
    )
    yield wrong(
        "positive-zero",
        "a zero element loses its sign",
        "QNT-ELEMENT",
        (Need("a negative zero", lambda pair: pair.formats[0].has_negative_zero),),
        element=lambda x, divisor, format, mode: (
            0
            if (code := quantization.quantize_element(x, divisor, format, mode)) == format.sign_mask
            else code
        ),
    )
    yield wrong(
        "unsaturated",
        "elements are converted as they come, past the symmetric range",
        "QNT-ELEMENT",
        (Need("a NaN or -128", lambda pair: pair.formats[0].bits == 8),),
        element=lambda x, divisor, format, mode: rounding.convert(
            divide(x, divisor, 50), format, mode
        ),
    )
    yield wrong(
        "tensor-scale-of-first-row",
        "the tensor scale comes from the first row",
        "QNT-TENSOR",
        _NVFP4,
        change=partial(_tensor_scale_of, lambda x: x[0].max()),
    )
    yield wrong(
        "tensor-scale-rounded-twice",
        "the tensor's maximum is rounded to binary32",
        "QNT-TENSOR",
        _NVFP4,
        change=partial(
            _tensor_scale_of,
            lambda x: to_float(
                to_bits(
                    decode(
                        int(np.float64(x[np.isfinite(x)].max(initial=0)).view(np.uint64)), BINARY64
                    ),
                    24,
                )
            ),
        ),
    )
