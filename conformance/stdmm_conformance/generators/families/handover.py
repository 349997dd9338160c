"""The causal product's past: long, and at each edge of the value in which it meets the present."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.arrays.codes import to_float
from stdmm.core.causal import TILE
from stdmm.core.encoding import largest
from stdmm.core.formats import BFLOAT16
from stdmm.core.operation import PROFILES
from stdmm.core.scaling import SCALED_FORMATS
from stdmm_conformance.generators.build import causal, transposed, values
from stdmm_conformance.generators.compact import PERIOD
from stdmm_conformance.generators.hard.parts import answered, dense, tensor
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import repeated

SINCE = "1.1"

_FAULT = "The past is rounded to binary32 in another mode, saturates, or is flushed."
# The past's large term is 2^12 times the square of this: 2^12, 2^128 or 2^-126.
_UNITS = {"ties": 1.0, "overflow": 2.0**58, "underflow": 2.0**-69}
# Rows, and the tokens before them. No order can show in `exact`, so it has fewer.
_LONG = {
    "blocked": ((1, 333), (1, 4200), (3, 590), (34, 300)),
    "exact": ((1, 1130),),
}
_HALF_STEPS = (1, -1, 0.5, -0.5, 1.5)


def _line(top: float, lane: int, large: float, small: float, present: float) -> np.ndarray:
    """One term in each of two tiles, and one now. `top` sets their scales, and meets a zero."""
    line = np.zeros(2 * TILE + 1)
    line[[lane, 2, 2 * TILE]] = np.array([top, large, present]) * 2.0**6
    line[[TILE + lane, TILE + 2]] = np.array([top, small]) * 2.0**-6
    return line


def _edges() -> Iterator[Case]:
    """The past is a power of two and some half steps. The present cancels that power, or is 0."""
    for (name, scaled), profile, edge in product(SCALED_FORMATS.items(), PROFILES, _UNITS):
        top, unit = to_float(largest(scaled.element)), _UNITS[edge]
        columns = [
            _line(top, 1, sign, sign * steps, sign * present)
            for sign, steps, present in product((1, -1), _HALF_STEPS, (0, -1))
        ]
        p, v = values(_line(top, 0, 1, 1, 1) * unit), transposed(values(np.array(columns) * unit))
        scales = (unit, unit) if name == "nvfp4" else (None, None)
        question = causal(p, v, name, profile, 2 * TILE, tensor_scales=scales)
        yield answered(f"{edge}/{name}/{profile}", "CAU-STEPS", _FAULT, question)


def _long(stream: Stream, name: str, profile: str, rows: int, offset: int) -> Question:
    """A large term comes early or halfway, and is cancelled late. Each tile between is rounded."""
    p, v = (
        repeated(dense(stream, BFLOAT16, (count, period), -3, 2), (lines, offset + rows))
        for count, period, lines in ((1, PERIOD, rows), (4, 11, 4))
    )
    places = [1, offset // 2, offset // TILE * TILE - 1]
    p[:, places] = 1024
    v[:, places] = [[1024, 0, -1024], [128, 0, -128], [0, 512, -512], [256, -256, 0]]
    scales = (1.0, 1.0) if name == "nvfp4" else (None, None)
    p_codes, v_codes = tensor(p, BFLOAT16), tensor(v.T, BFLOAT16)
    return causal(p_codes, v_codes, name, profile, offset, tensor_scales=scales)


def cases() -> Iterator[Case]:
    """Every scaled format has each."""
    yield from _edges()
    fault = "A long past is summed in parts, or in another order."
    for name, profile in product(SCALED_FORMATS, PROFILES):
        for rows, offset in _LONG[profile]:
            id = f"long/{rows}-after-{offset}/{name}/{profile}"
            question = _long(Stream(id), name, profile, rows, offset)
            yield answered(id, "CAU-STEPS CAU-TOKEN", fault, question)
