"""Random operands for the functions and the rows, in the manner of `medleys`."""

import numpy as np

import stdmm
from stdmm.arrays.codes import Array
from stdmm.core.formats import BINARY32, Format
from stdmm.core.rows import NORMS, SUMS
from stdmm_conformance.generators.hard.edges import near_edges
from stdmm_conformance.generators.hard.functions import question_of
from stdmm_conformance.generators.hard.medleys import (
    drawn_from,
    patterns,
    related,
    varied,
    with_notables,
)
from stdmm_conformance.generators.hard.parts import FAST, one_of, power, signs, tensor, with_inputs
from stdmm_conformance.generators.hard.row_kinds import row_question
from stdmm_conformance.operations.drawing import Shape, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream

_COUNT = 24, 32
ROW_REGIONS = ("middle", "wide", "low", "high", "anywhere", "special")


def _held(values: Array, format: Format) -> Array:
    """As the format holds them, with 1 for each that is not finite."""
    return (
        tensor(np.where(np.isfinite(values), values, 1), format, "rne")
        .binary64()
        .clip(-(most := tensor(np.finfo(float).max, format).binary64()), most)
    )


def _any(stream: Stream, format: Format, shape: Shape) -> Array:
    """Of about 1, near either end of the range, or anywhere."""
    least, top = format.least_exponent, top_exponent(format)
    bands = [(-3, 3), (-3, 3), (least, format.emin + 2), (top - 2, top), (least, top)]
    levels = [stream.matrix(shape, *band) for band in bands]
    level = one_of(stream, shape, levels)
    values = power(signs(stream, shape) * patterns(stream, format.precision, shape), level)
    return tensor(values, format).binary64()


def _addends(stream: Stream, values: Array, format: Format) -> Array:
    high = _held(values, format)
    return related(stream, high, np.where(np.isfinite(values), values - high, 0), format, format)


def _exponents(stream: Stream, x: Array, goal: Array) -> Array:
    """Those that take x to the goal, whole ones, halves and quarters, and huge and tiny ones."""
    logarithms = [stdmm.ops.log2(_held(np.abs(v), BINARY32).astype(np.float32)) for v in (goal, x)]
    aimed = np.divide(*logarithms, dtype=np.float64)
    whole = stream.matrix(x.shape, -40, 40)
    return one_of(
        stream,
        x.shape,
        [aimed, aimed, np.rint(aimed), whole, whole / 4, _any(stream, BINARY32, x.shape)],
    )


def of_several(stream: Stream, name: str, format: Format) -> Question:
    """The last operand is unrelated to the others, like them, or takes the result to an edge."""
    x, y = (_any(stream, format, _COUNT) for _ in "xy")
    goal = signs(stream, _COUNT) * drawn_from(stream, _COUNT, near_edges(format).tolist())
    with np.errstate(all="ignore"):
        like = power(x, stream.matrix(_COUNT, -1, 1)) * signs(stream, _COUNT)
        factor = _held(one_of(stream, _COUNT, [y, y, like, goal / x, goal / x, 1 / x]), format)
        last = {
            "add": lambda: [_addends(stream, x, format)],
            "subtract": lambda: [-_addends(stream, x, format)],
            "multiply": lambda: [factor],
            "divide": lambda: [one_of(stream, _COUNT, [y, like, x / goal, x / goal, x / y])],
            "fma": lambda: [factor, _addends(stream, x * factor, format)],
            "pow": lambda: [_exponents(stream, x, goal)],
        }[name]()
    operands = (tensor(_held(values, format), format) for values in (x, *last))
    return question_of(name, format, *(with_notables(stream, v, 25) for v in operands))


def _row_values(stream: Stream, format: Format, shape: Shape, region: str) -> Array:
    """Some rows lie close about their first entry, and in some the halves cancel but for one."""
    least, top = format.least_exponent, top_exponent(format)
    bands = {"wide": (3, 11), "low": (least + 2, format.emin + 3), "high": (top - 1, top)}
    x = varied(stream, format, shape, (bands | {"anywhere": (least, top)}).get(region, (-3, 4)))
    x, half, each = tensor(x, format).binary64(), shape[1] // 2, (shape[0], 1)
    close = x[:, :1] + power(x, -stream.matrix(each, 2, format.precision))
    mirrored, peaks = x.copy(), np.where(stream.matrix(shape, 0, 2) == 0, x.max(1)[:, None], x)
    mirrored[:, 1:half] = -x[:, :-half:-1]
    styles = [x, x, x, close, mirrored, peaks, np.sort(x), x * (stream.matrix(shape, 0, 3) == 0)]
    return one_of(stream, each, styles)


def of_rows(stream: Stream, name: str, format: Format, shape: Shape, region: str) -> Question:
    """A norm has any weights and eps, and biases that are related to the first row's results."""
    x = tensor(_row_values(stream, format, shape, region), format)
    if name in SUMS and shape[1] > 1:
        rest = Tensor(x.codes[:, :-1], format)
        sums = FAST.answer(row_question("sum", format, {"x": rest}, BINARY32))
        total = Tensor(next(iter(sums.values())), BINARY32).binary64()
        x.codes[::2, -1:] = tensor(_addends(stream, total, format), format).codes[::2]
    x = with_notables(stream, x, shape[1] + 1) if region == "special" else x
    if name not in NORMS:
        return row_question(name, format, {"x": x})
    size = np.abs(_held(x.binary64()[:1, :1], format))
    eps = one_of(
        stream, (1, 1), [np.abs(_any(stream, BINARY32, (1, 1))), size**2, 0 * size, 1e-5 + 0 * size]
    )
    question = row_question(name, format, {"x": x, "eps": tensor(eps, BINARY32)})
    if stream.between(0, 3):
        weight = tensor(_any(stream, format, (1, shape[1])), format)
        question = with_inputs(question, weight=with_notables(stream, weight, 15))
    if name == "layer_norm" and stream.between(0, 3):
        wide = FAST.answer(row_question(name, format, dict(question.inputs), BINARY32))
        first = Tensor(next(iter(wide.values()))[:1], BINARY32).binary64()
        bias = tensor(_addends(stream, first, format), format)
        question = with_inputs(question, bias=with_notables(stream, bias, 15))
    return question
