"""Quantization (clause 11)."""

import stdmm
from stdmm.core.formats import BINARY32, BINARY64
from stdmm.core.scaling import NVFP4, ScaledFormat, scaled_format_named
from stdmm_conformance.operations import hostile, parts
from stdmm_conformance.operations.question import Kind, Question
from stdmm_conformance.operations.registry import (
    SCALAR,
    Call,
    Input,
    Operation,
    Output,
    Size,
    register,
)
from stdmm_conformance.operations.splitmix import Stream


def _scaled(question: Question) -> ScaledFormat:
    return scaled_format_named(question.destination)


def _call(question: Question) -> Call:
    keywords = parts.rounding_keywords(question) | parts.changed(question, scale_rule="floor")
    if "tensor_scale" in question.inputs:
        keywords["tensor_scale"] = parts.scalar(question, "tensor_scale")
    return [parts.array(question, "x", keywords), question.destination], keywords


def _draw(stream: Stream, kind: Kind, size: Size, style: str) -> Question:
    codes = hostile.elements(stream, kind.formats["x"], size[::2], style, BINARY64)
    return hostile.to_round(stream, kind, codes)


register(
    Operation(
        "quantize",
        since="1.0",
        number=3,
        inputs={
            "x": Input("The values. Blocks run along each row.", ("M", "K"), operand=True),
            "tensor_scale": Input("The caller's g, for NVFP4.", SCALAR, option="tensor_scale"),
            "random": parts.random_input(("M", "K")),
        },
        attributes=parts.QUANTIZATION | parts.ROUNDING,
        outputs={
            "elements": Output(
                "One code for each value, unpacked.", ("M", "K"), lambda x: _scaled(x).element
            ),
            "scales": Output("Rows by blocks.", ("M", "K/scaled"), lambda x: _scaled(x).scale),
            "tensor_scale": Output(
                "g. It is present for NVFP4, and only then.",
                SCALAR,
                lambda x: BINARY32 if _scaled(x) == NVFP4 else None,
                required=False,
            ),
        },
        function=stdmm.quantize,
        call=_call,
        draw=_draw,
        requirements={None: "QNT-ELEMENT"},
    )
)
