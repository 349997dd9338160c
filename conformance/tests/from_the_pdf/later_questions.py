"""From a question to a function or a row operation, checked by 15.1 and 16.1."""

import math
from functools import cache, partial

from errors import require
from formats import BINARY32, BINARY64, FLOATING_RESULTS, NARROW, named
from functions import FUNCTIONS
from rows import ROW_OPERATIONS
from true_values import code_of
from values import is_finite

OPERANDS = NARROW - {named("mxint8-element")} | {BINARY32}
RESULTS = FLOATING_RESULTS - {BINARY64}


def result_format(attributes, tensors):
    """The named format, or the default that these tensors give."""
    if "out_format" in attributes:
        fmt = named(attributes["out_format"])
        require(fmt in RESULTS, "not a result format")
        return fmt
    formats = {tensor.format for tensor in tensors}
    return formats.pop() if len(formats) == 1 and formats <= RESULTS else BINARY32


def as_float(fmt, code):
    v = fmt.decode(code)
    return -0.0 if code == fmt.negative_zero else math.ldexp(*v) if is_finite(v) else v


def answer_function(function, names, attributes, inputs):
    operands = [inputs[name] for name in names.split()]
    require(all(x.format in OPERANDS for x in operands), "not an operand format")
    require(len({x.shape for x in operands}) == 1, "shapes do not agree")
    fmt, formats = result_format(attributes, operands), [x.format for x in operands]

    @cache
    def element(*codes):
        return code_of(function(*map(as_float, formats, codes)), fmt, signed_zero=True)

    return {"d": list(map(element, *(x.codes for x in operands)))}


def answer_rows(operation, names, attributes, inputs):
    x, further = inputs["x"], {}
    require(x.format in OPERANDS, "not an operand format")
    if "eps" in names.split():
        require(inputs["eps"].shape == (1, 1), "eps is not a scalar")
        further["eps"] = eps = inputs["eps"].at(0, 0)
        require(is_finite(eps) and eps[0] >= 0, "eps is negative, infinite or NaN")
    for name in inputs.keys() & {"weight", "bias"}:
        require(inputs[name].format in OPERANDS, f"{name} is not in an operand format")
        require(inputs[name].shape == (1, x.columns), f"{name} has the wrong shape")
        further[name] = list(inputs[name].values())
    fmt, d = result_format(attributes, [x]), []
    for i in range(x.rows):
        row = list(map(x.format.decode, x.row(i)))
        d += [code_of(true, fmt, signed_zero=False) for true in operation(row, **further)]
    return {"d": d}


LATER_OPERATIONS = {
    name: (partial(answer, operation, names), "out_format", names)
    for answer, table in ((answer_function, FUNCTIONS), (answer_rows, ROW_OPERATIONS))
    for name, (operation, names) in table.items()
}
