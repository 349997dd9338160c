"""A whole operation in one module: its record, and a family of vectors for it."""

import stdmm
from stdmm_conformance.generators.build import case, values
from stdmm_conformance.operations import hostile, parts
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.registry import Attribute, Input, Operation

SINCE = "9.0"


def weigh(x, weight, *, sign="keep", engine="auto"):
    """Each row of x times the row of weights, exactly, and perhaps negated."""
    return stdmm.matmul(x, weight.T, alpha=-1 if sign == "flip" else 1, engine=engine)


def _call(question):
    keywords = parts.changed(question, sign="keep")
    return [parts.array(question, name, keywords) for name in ("x", "weight")], keywords


def _draw(stream, kind, size, style):
    shapes = {"x": size[::2], "weight": (1, size[2])}
    inputs = {
        name: Tensor(hostile.elements(stream, format, shapes[name], style, format), format)
        for name, format in kind.formats.items()
    }
    return Question("weigh", kind.attributes, inputs)


OPERATION = Operation(
    "weigh",
    since=SINCE,
    number=200,
    inputs={
        "x": Input("The rows.", ("M", "K"), operand=True),
        "weight": Input("One for each column.", ("1", "K"), operand=True),
    },
    attributes={
        "out_format": parts.OUT_FORMAT,
        "sign": Attribute("Whether to negate.", {"enum": ["keep", "flip"]}),
    },
    outputs=parts.result(("M", "1")),
    function=weigh,
    call=_call,
    draw=_draw,
    requirements={None: "EXA-SUM"},
)


def cases():
    inputs = {"x": values([[1, 2, 3, 4], [5, 6, -7, 8]], "int8"), "weight": values([1, 1, 2, 1])}
    for sign in ("keep", "flip"):
        question = Question("weigh", {"out_format": "binary32", "sign": sign}, inputs)
        yield case(sign, "EXA-SUM", "A lost sign.", question)
