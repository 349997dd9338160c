"""The bins of the functions and of the row operations."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.formats import Format, format_named
from stdmm.core.functions import FUNCTIONS
from stdmm.core.rows import NORMS, ROWS, SOFTMAXES, SUMS
from stdmm_conformance.operations import formulas
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.bins.group import Group, distinct, exponents
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import Requests

_KINDS = (*(sign + x for sign in "+-" for x in ("0", "subnormal", "normal", "infinity")), "NaN")
_WITH_TIES = ("add", "subtract", "multiply", "divide", "fma", "pow")
_SHAPES: dict[str, Callable[[int, int], bool]] = {
    "empty rows": lambda rows, n: n == 0,
    "one entry": lambda rows, n: n == 1,
    "whole tiles": lambda rows, n: n > 0 and n % 64 == 0,
    "a tail": lambda rows, n: n > 256 and n % 2 == 1,
    "long row": lambda rows, n: n > 4096,
    "many rows": lambda rows, n: rows > 128,
}
_MASKS: dict[str, Callable[[Array], Any]] = {
    "all": lambda masked: masked.all(),
    "all but one": lambda masked: (~masked).sum() == 1,
    "the first 64": lambda masked: masked[:64].all() and not masked.all(),
    "the last 64": lambda masked: masked[-64:].all() and not masked.all(),
    "between others": lambda masked: (np.diff(np.flatnonzero(~masked)) > 1).any(),
}
_Filled = defaultdict[str, set[Hashable]]


def _kinds(x: Encoded) -> Array:
    values = x.binary64()
    sizes = np.abs(values)
    kind = (sizes > 0).astype(int) + (sizes >= 2.0**x.format.emin) + np.isinf(sizes)
    return np.array(_KINDS)[np.where(np.isnan(values), 8, kind + 4 * np.signbit(values))]


def _ties(name: str, values: Array, format: Format) -> set[Hashable]:
    """Where binary64 puts a result on a tie, whether the rank below it is odd."""
    with np.errstate(all="ignore"):
        steps = np.maximum(exponents(values) - format.precision + 1, format.least_exponent)
        halves = np.ldexp(np.abs(values), 1 - steps)
        is_tie = (halves % 2 == 1) & (exponents(values) <= top_exponent(format))
        return {*distinct(is_tie, name, halves % 4 == 3)}


def functions(requests: Requests, cases: Sequence[Case]) -> Iterator[Group]:
    """Each function with every mix of kinds of operand, over the whole format, and at ties."""
    format, filled = format_named(requests.results[0]), _Filled(set)
    # With 32 bits, a bin is a sign and an exponent field.
    shift, seen = 23 * (format.bits == 32), defaultdict(set)
    for question in (case.question for case in cases):
        name, operands = question.operation, [question.inputs[x] for x in question.record.inputs]
        if operands[0].codes.size <= 4096:
            everywhere = np.ones(operands[0].codes.shape, bool)
            filled["kinds"] |= distinct(everywhere, name, *map(_kinds, operands))
        seen[name].update(np.unique(operands[0].codes >> shift).tolist())
        if name in _WITH_TIES:
            values = formulas.function(name, *(x.binary64() for x in operands))
            filled["ties"] |= _ties(name, values, format)
    kinds = ((name, *x) for name, n in FUNCTIONS.items() for x in product(_KINDS, repeat=n))
    yield Group("kinds of operand", kinds, filled["kinds"])
    single = [name for name, count in FUNCTIONS.items() if count == 1]
    whole = (name for name in single if len(seen[name]) == 1 << format.bits - shift)
    yield Group("every sign and exponent" if shift else "every 16-bit code", single, whole)
    yield Group("ties of each parity", product(_WITH_TIES, (False, True)), filled["ties"])


def _fill_row(filled: _Filled, question: Question, row: Array) -> None:
    name, format = question.operation, question.inputs["x"].format
    special = np.flatnonzero(~np.isfinite(row))
    if special.size == 1 and row.size > 2:
        place = {0: "first", row.size - 1: "last"}.get(special[0], "within")
        filled["not finite by place"].add((name, str(row[special[0]]), place))
    if (masked := row == -np.inf).any():
        filled["masks"] |= {(name, x) for x, holds in _MASKS.items() if holds(masked)}
    if row.size > 1 and not special.size:
        sizes, spread = np.abs(row), np.ptp(row)
        holds = {
            "constant": spread == 0,
            "nearly constant": 0 < spread <= sizes.max() * 2.0 ** (4 - format.precision),
            "subnormal": 0 < sizes.max() < 2.0**format.emin,
            "greatest binade": sizes.max() >= 2.0 ** top_exponent(format),
            "cancelling": np.isin(-sizes.max(), row) and np.isin(sizes.max(), row) and spread > 0,
        }
        filled["kinds of row"] |= {(name, x) for x, is_so in holds.items() if is_so}


def rows(requests: Requests, cases: Sequence[Case]) -> Iterator[Group]:
    """Each row operation with each shape, special entry and kind of row, and at ties."""
    format, filled = format_named(requests.results[0]), _Filled(set)
    for question in (case.question for case in cases):
        name = question.operation
        given: dict[str, Any] = {key: x.binary64() for key, x in question.inputs.items()}
        filled["shapes"] |= {(name, x) for x, holds in _SHAPES.items() if holds(*given["x"].shape)}
        filled["options"].add((name, "weight" in given, "bias" in given))
        filled["ties of each parity"] |= _ties(name, formulas.row(name, **given), format)
        if "eps" in given:
            filled["eps"].add((name, _kinds(question.inputs["eps"]).item()))
        for row in given["x"]:
            _fill_row(filled, question, row)
    both = False, True
    wanted = {
        "shapes": product(ROWS, _SHAPES),
        "not finite by place": product(ROWS, ("nan", "inf", "-inf"), ("first", "within", "last")),
        "kinds of row": [
            *product(ROWS, ("constant", "subnormal", "greatest binade", "cancelling")),
            *product(NORMS, ["nearly constant"]),
        ],
        "masks": product(SOFTMAXES, _MASKS),
        "options": [*product(["rms_norm"], both, [False]), *product(["layer_norm"], both, both)],
        "eps": product(NORMS, ("+0", "+subnormal", "+normal")),
        "ties of each parity": product((*SUMS, "log_softmax", *NORMS), both),
    }
    yield from (Group(name, bins, filled[name]) for name, bins in wanted.items())
