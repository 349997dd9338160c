"""Attributes and formats that other families try one at a time, crossed with each other."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.core.formats import BINARY32, INT32, format_named
from stdmm.core.operation import PROFILES
from stdmm.core.rounding import MODES
from stdmm_conformance.generators.build import convert, values
from stdmm_conformance.generators.hard import integers, sizes, sums
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    cases_of,
    dense,
    power,
    tensor,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.generators.hard.thresholds import at_stochastic_edges
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case

SINCE = "1.1"

_OPERANDS = ("bfloat16", "binary16", "e4m3", "e5m2", "tf32", "binary32", "binary64", "mxfp8-e5m2")
_RESULTS = ("binary16", "e5m2", "e4m3", "e4m3fnuz")


def _overflows() -> Iterator[Case]:
    fault = "One mode overflows wrongly into one narrow result."
    crossed = product(MODES[1:], _RESULTS, _OPERANDS[:3], PROFILES)
    for number, (mode, out, name, profile) in enumerate(crossed):
        setting, top = Setting.of(name, profile, out), top_exponent(format_named(out))
        rows = power([[1], [1.5], [1.75], [1.875], [-1.75], [-1.875]], top // 2 + 1)
        columns = power([[0.5], [0.5625], [1]], top - top // 2)
        attributes = {"rounding": mode, "saturate": number % 5 == 0}
        question = with_attributes(setting.of_values(rows, columns), **attributes)
        yield answered(f"overflow/{mode}/{setting.name}", "RND-OVERFLOW", fault, question)


def _segments() -> Iterator[Case]:
    fault = "The result's mode or saturation reaches the segments or the accumulator."
    for name, mode in product(_OPERANDS, ("rne", "rtz")):
        id = f"segments/{mode}/{name}"
        question = sizes.mixed(Stream(id), Setting.of(name), (11, 2, 140), ["split"])
        question = with_attributes(question, rounding=mode, saturate=mode == "rne")
        yield answered(id, "BLK-SPLIT OP-EPILOGUE", fault, question)


def _stochastic() -> Iterator[Case]:
    fault = "R meets the wrong bits of the fraction, in one format or at one width."
    for out, width in product((*_RESULTS, "e5m2fnuz", "e3m2", "e2m3", "tf32"), (5, 16, 32, 64)):
        id = f"stochastic/{width}/{out}"
        x = tensor(dense(Stream(id), BINARY32, (1, 12), 1, 8).repeat(2, axis=0), BINARY32)
        question = convert(x, out, "stochastic", False, 0 * x.codes, width)
        question = at_stochastic_edges(question, np.indices(x.codes.shape)[0])
        yield answered(id, "RND-STOCHASTIC", fault, question)


def _integers() -> Iterator[Case]:
    longest = {"uint8": 40_000, "uint8+int8": 70_000, "int8": 140_000}
    for (name, length), profile in product(longest.items(), PROFILES):
        setting = Setting.of(name, profile)
        for size in ((35, 71, 9), (71, 35, 9), (100, 100, 5)):
            id = f"{'x'.join(map(str, size))}/{setting.name}"
            question = integers.mixed(Stream(id), setting, size, False)
            yield answered(id, "INT-SUM OP-ELEMENT", "A tile at the edge is left out.", question)
        id = f"brought-back/{setting.name}"
        question = integers.mixed(Stream(id), setting, (1, 1, length), False)
        question = with_inputs(with_attributes(question, saturate=True), c=values(-(2**30), INT32))
        yield answered(id, "INT-SATURATE", "The products saturate before c is added.", question)


def cases() -> Iterator[Case]:
    """Each is small, as the other families have the hard data."""
    yield from cases_of([sums.RESTARTS], [Setting.of(name) for name in _OPERANDS])
    for part in (_overflows, _segments, _stochastic, _integers):
        yield from part()
