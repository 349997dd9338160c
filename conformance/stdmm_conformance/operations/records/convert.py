"""Conversion (clause 4)."""

import stdmm
from stdmm.core.formats import format_named
from stdmm_conformance.operations import hostile, parts
from stdmm_conformance.operations.drawing import (
    band,
    edge_codes,
    special_codes,
    sprinkled,
    top_exponent,
)
from stdmm_conformance.operations.question import Kind, Question
from stdmm_conformance.operations.registry import Call, Input, Operation, Size, register
from stdmm_conformance.operations.splitmix import Stream


def _call(question: Question) -> Call:
    keywords = parts.rounding_keywords(question) | parts.changed(question, saturate=False)
    return [parts.array(question, "x", keywords), question.destination], keywords


def _draw(stream: Stream, kind: Kind, size: Size, style: str) -> Question:
    format, result = kind.formats["x"], format_named(kind.attributes["out_format"])
    codes = band(stream, format, size[::2], result.least_exponent - 2, top_exponent(result) + 1)
    specials = special_codes(format)[: None if result.nan_code else 2 * format.has_infinity]
    return hostile.to_round(
        stream, kind, sprinkled(stream, codes, edge_codes(format) + specials, 12)
    )


register(
    Operation(
        "convert",
        since="1.0",
        number=2,
        inputs={
            "x": Input("The values.", ("M", "N"), operand=True),
            "random": parts.random_input(("M", "N")),
        },
        attributes={"out_format": parts.OUT_FORMAT, **parts.ROUNDING, "saturate": parts.SATURATE},
        outputs=parts.result(),
        function=stdmm.convert,
        call=_call,
        draw=_draw,
        requirements={None: "CVT-VALUE"},
    )
)
