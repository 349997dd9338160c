"""The row operations (clause 16), which share one form."""

import numpy as np

import stdmm.ops
from stdmm.core.formats import Format
from stdmm.core.rows import NORMS, REDUCTIONS, SOFTMAXES, SUMS
from stdmm_conformance.operations import hostile, parts
from stdmm_conformance.operations.drawing import band, negated, special_codes
from stdmm_conformance.operations.question import Kind, Question, Tensor
from stdmm_conformance.operations.registry import SCALAR, Call, Input, Operation, Size, register
from stdmm_conformance.operations.splitmix import Stream

# Their numbers follow this order, so it never changes.
NAMES = ("sum", "mean", "cumsum", "softmax", "log_softmax", "logsumexp", "rms_norm", "layer_norm")
REQUIREMENT = {
    **dict.fromkeys(SUMS, "ROW-SUM"),
    **dict.fromkeys(SOFTMAXES, "ROW-SOFTMAX"),
    **dict.fromkeys(NORMS, "ROW-NORM"),
}
_INPUTS = {
    "x": Input("The rows: M by n.", ("M", "K"), operand=True),
    "eps": Input("A scalar. Only the two norms have it.", SCALAR, needed_with="x"),
    "weight": Input("1 by n, for every row of a norm.", ("1", "K"), option="weight"),
    "bias": Input("1 by n, for every row of `layer_norm`.", ("1", "K"), option="bias"),
}


def _call(question: Question) -> Call:
    keywords = parts.result_keywords(question, "x")
    for name in question.inputs.keys() & {"weight", "bias"}:
        keywords[name] = parts.array(question, name, keywords)[0]
    if "eps" in question.inputs:
        keywords["eps"] = parts.scalar(question, "eps")
    return [parts.array(question, "x", keywords)], keywords


def _eps(stream: Stream, format: Format) -> Tensor:
    least = stream.choice([-20, -20, format.least_exponent])
    magnitude = band(stream, format, (1, 1), least, -10) & (format.sign_mask - 1)
    return Tensor(magnitude * (stream.between(0, 3) > 0), format)


def _draw(stream: Stream, kind: Kind, size: Size, style: str) -> Question:
    shape, format = size[::2], kind.formats["x"]
    x = hostile.operands(stream, format, shape, style)
    if style == "sparse" and kind.operation in SOFTMAXES and format.has_infinity:
        x[x == 0] = special_codes(format)[1]
    elif style == "cancel" and kind.operation in SUMS:
        x, pairs = hostile.operands(stream, format, shape, "range"), (shape[1] - 1) // 2
        x[:, pairs : 2 * pairs] = negated(x[:, :pairs], format)
        x = x[:, np.array(stream.shuffled(range(shape[1])), int)]
    elif style == "cancel":
        # The entries of a row differ only in their last two bits.
        low = x.dtype.type(min(3, (1 << format.precision - 1) - 1) << format.padding)
        x = (x[:, :1] & ~low) | (x & low)
    inputs = {"x": Tensor(x, format)}
    for name, own in kind.formats.items():
        if name == "eps":
            inputs[name] = _eps(stream, own)
        elif name != "x":
            inputs[name] = Tensor(hostile.operands(stream, own, (1, shape[1]), style), own)
    return Question(kind.operation, kind.attributes, inputs)


for _number, _name in enumerate(NAMES, 64):
    register(
        Operation(
            _name,
            since="1.1",
            number=_number,
            inputs=dict(list(_INPUTS.items())[: {"rms_norm": 3, "layer_norm": 4}.get(_name, 1)]),
            attributes={"out_format": parts.OUT_FORMAT},
            outputs=parts.result(("M", "1" if _name in REDUCTIONS else "K")),
            function=getattr(stdmm.ops, _name),
            call=_call,
            draw=_draw,
            requirements={None: REQUIREMENT[_name]},
            soak_lines=4,
            family="rows",
        )
    )
