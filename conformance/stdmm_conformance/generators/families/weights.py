"""Floating activations against integer, narrow or scaled weights, on either side."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    dense,
    exchanged,
    fitted,
    rescaled,
)
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case

SINCE = "1.1"

_ACTIVATIONS = ("bfloat16", "binary16")
_WEIGHTS = ("int8", "uint8", "int4", "uint4", "e4m3", "e5m2", "mxfp8-e4m3", "mxfp4", "nvfp4")
_FURTHER = (
    *("bfloat16+mxint8", "bfloat16+mxfp6-e3m2", "bfloat16+e4m3-binary32-128", "bfloat16+e2m1"),
    *("binary32+int8", "binary32+nvfp4", "tf32+int8", "e4m3+int4", "e5m2+int8", "e5m2+mxfp4"),
)
_DEPTHS, _PERIOD, _COPIES = (8, 18, 23, 27, 30, 33, 36, 39), 8, 9


def _outliers(stream: Stream, setting: Setting) -> Question:
    """Two large activations cancel, and in every other row a third meets a zero weight.

    The rest lie at each depth about the cut. The weights of a column are small, or large, or any.
    """
    own, other = setting.pair.formats
    top, depths = min(top_exponent(own), 15), np.array(_DEPTHS)[:, None]
    rows = dense(stream, own, (len(depths), _PERIOD), top - depths + 3, 3)
    rows[:, :1] = dense(stream, own, depths.shape, top, 1)
    rows[:, 5], rows[::2, 2] = -rows[:, 0], rows[::2, 0]
    tops = np.array([[other.least_exponent + 1, *[top_exponent(other)] * 3]]).T
    columns = dense(stream, other, (len(tops), _PERIOD), tops, np.array([[1, 1, 4, 40]]).T)
    columns = columns if other.signed else np.abs(columns)
    columns[:, 5], columns[:, 2] = columns[:, 0], 0
    lines = (np.tile(fitted(x, y), _COPIES) for x, y in ((rows, own), (columns, other)))
    return rescaled(stream, setting.of_codes(*lines), -1, 2)


def _case(name: str, profile: str, is_exchanged: bool) -> Case:
    setting = Setting.of(name, profile)
    question = _outliers(Stream(f"weights/{setting.name}/{is_exchanged}"), setting)
    if is_exchanged:
        setting, question = setting.exchanged, exchanged(question)
    tested = requirements_for("BLK-EXPONENT BLK-CUT", setting.pair, profile)
    return answered(
        setting.name, tested, "Weights are offset, widened or scaled too soon.", question
    )


def cases() -> Iterator[Case]:
    """`exact` has no window, and the further pairs are rare: they have the weights in B alone."""
    for name in map("+".join, product(_ACTIVATIONS, _WEIGHTS)):
        for profile, is_exchanged in (("blocked", False), ("blocked", True), ("exact", False)):
            yield _case(name, profile, is_exchanged)
    yield from (_case(name, "blocked", False) for name in _FURTHER)
