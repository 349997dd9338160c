"""The causal product (clause 12)."""

from dataclasses import replace

import stdmm
from stdmm.core.formats import BINARY32
from stdmm_conformance.operations import hostile, parts
from stdmm_conformance.operations.question import Kind, Question, Tensor
from stdmm_conformance.operations.registry import (
    SCALAR,
    Attribute,
    Call,
    Input,
    Operation,
    Size,
    register,
)
from stdmm_conformance.operations.splitmix import Stream


def _call(question: Question) -> Call:
    inputs = question.inputs
    result = parts.default_result(inputs["p"].format, inputs["v"].format).name
    keywords = parts.changed(
        question, profile="exact", offset=0, scale_rule="floor", out_format=result
    )
    if question.destination != "mxfp4":
        keywords["format"] = question.destination
    if "p_tensor_scale" in inputs:
        keywords["tensor_scales"] = tuple(parts.scalar(question, f"{x}_tensor_scale") for x in "pv")
    return [parts.array(question, name, keywords) for name in "pv"], keywords


def _draw(stream: Stream, kind: Kind, size: Size, style: str) -> Question:
    rows, columns, length = size
    tokens = max(length, rows)
    attributes = {**kind.attributes, "offset": stream.between(0, tokens - rows)}
    p = hostile.elements(stream, kind.formats["p"], (rows, tokens), style, BINARY32)
    v = hostile.elements(stream, kind.formats["v"], (columns, tokens), style, BINARY32)
    inputs = {"p": Tensor(p, kind.formats["p"]), "v": Tensor(v.T.copy(), kind.formats["v"])}
    return Question(kind.operation, attributes, inputs | hostile.tensor_scales(stream, kind))


_TENSOR_SCALE = Input("A binary32 scalar, for NVFP4.", SCALAR, option="tensor_scale")

register(
    Operation(
        "causal_matmul",
        since="1.0",
        number=4,
        inputs={
            "p": Input("Rows by tokens.", ("M", "T"), operand=True),
            "p_tensor_scale": _TENSOR_SCALE,
            "v": Input("Tokens by N.", ("T", "N"), operand=True),
            "v_tensor_scale": replace(_TENSOR_SCALE, needed_with="p_tensor_scale"),
        },
        attributes={
            "profile": parts.PROFILE,
            "out_format": parts.OUT_FORMAT,
            **parts.QUANTIZATION,
            "offset": Attribute(
                "The position of P's first row.", {"type": "integer", "minimum": 0}
            ),
        },
        outputs=parts.result(),
        function=stdmm.causal_matmul,
        call=_call,
        draw=_draw,
        requirements={"exact": "CAU-STEPS", "blocked": "CAU-STEPS"},
        restrict=lambda x, rows, _: {"offset": x.attributes["offset"] + (rows.start or 0)},
    )
)
