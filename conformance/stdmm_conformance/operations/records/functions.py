"""The functions (clause 15), which share one form."""

import numpy as np

import stdmm.ops
from stdmm.core.formats import format_named
from stdmm.core.functions import FUNCTIONS
from stdmm_conformance.operations import hostile, parts
from stdmm_conformance.operations.drawing import negated
from stdmm_conformance.operations.question import Kind, Question, Tensor
from stdmm_conformance.operations.registry import Call, Input, Operation, Size, register
from stdmm_conformance.operations.splitmix import Stream

# Their numbers follow this order, so it never changes.
NAMES = (
    *("add", "subtract", "multiply", "divide", "fma", "sqrt", "rsqrt", "pow"),
    *("exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tanh", "erf"),
    *("sigmoid", "silu", "softplus", "gelu", "gelu_tanh"),
)
OF_POSITIVE_X = ("sqrt", "rsqrt", "log", "log2", "pow")
_OPERANDS = {
    "x": Input("The first operand.", ("M", "N"), operand=True),
    "y": Input("The second, in the same shape, if the function has one.", ("M", "N"), operand=True),
    "z": Input("The third, in the same shape, if the function has one.", ("M", "N"), operand=True),
}


def _call(question: Question) -> Call:
    names = question.record.inputs
    keywords = parts.result_keywords(question, *names)
    return [parts.array(question, name, keywords) for name in names], keywords


def _draw(stream: Stream, kind: Kind, size: Size, style: str) -> Question:
    shape, result = size[::2], format_named(kind.attributes["out_format"])
    codes = {}
    for name, format in kind.formats.items():
        if name != "z" and kind.operation in ("multiply", "fma"):
            codes[name] = hostile.elements(stream, format, shape, style, result)
        else:
            codes[name] = hostile.operands(stream, format, shape, style)
    x, format = codes["x"], kind.formats["x"]
    mostly = stream.matrix(shape, 0, 7) > 0
    if kind.operation in OF_POSITIVE_X:
        codes["x"] = np.where(mostly & (x >= format.sign_mask), negated(x, format), x)
    elif style == "cancel" and kind.formats.get("y") == format:
        # y takes the exponent and the leading bits of x.
        low = x.dtype.type(((1 << format.precision // 2) - 1) << format.padding)
        codes["y"] = np.where(mostly, (x & ~low) | (codes["y"] & low), negated(x, format))
    inputs = {name: Tensor(codes[name], format) for name, format in kind.formats.items()}
    return Question(kind.operation, kind.attributes, inputs)


for _number, _name in enumerate(NAMES, 16):
    register(
        Operation(
            _name,
            since="1.1",
            number=_number,
            inputs=dict(list(_OPERANDS.items())[: FUNCTIONS[_name]]),
            attributes={"out_format": parts.OUT_FORMAT},
            outputs=parts.result(),
            function=getattr(stdmm.ops, _name),
            call=_call,
            draw=_draw,
            requirements={None: "FN-VALUE"},
            soak_lines=4,
            family="functions",
        )
    )
