"""Pairs of unlike formats that no class has, each with every kind of hard data in one product."""

from collections.abc import Iterator
from itertools import chain, permutations, product

import numpy as np

from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    dense,
    exchanged,
    fitted,
    rescaled,
    with_inputs,
)
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import ramp

SINCE = "1.1"

_HALVES = ("bfloat16", "binary16")
_LAYOUTS = ("nvfp4", "mxfp8-e4m3", "e4m3-binary32-128")
"""One format for each length of scale block."""
_WIDTHS = ("binary64", "binary32", "tf32", "bfloat16", "e4m3", "int8")
_WEIGHTS = ("int8", "uint8", "int4", "uint4", "e4m3", "e5m2", "mxfp4", *_LAYOUTS)
_FURTHER = (
    *("bfloat16+mxint8", "bfloat16+mxfp6-e3m2", "bfloat16+e2m1", "binary32+int8", "tf32+int8"),
    *("binary32+mxfp4", "tf32+mxfp4", "e4m3+mxfp4", "e5m2+mxfp4", "e4m3+int4", "e5m2+int8"),
)
_MX = ("mxfp8-e4m3", "mxfp8-e5m2", "mxfp4", "mxfp6-e3m2", "mxfp6-e2m3", "mxint8")
_AKIN = (("e3m2", "e2m3"), ("e4m3fnuz", "e5m2fnuz"), ("e4m3", "e4m3fnuz"), ("e5m2", "e5m2fnuz"))
_DEPTHS, _PERIOD, _COPIES = (3, 12, 23, 29, 33, 37, 3), 8, 17


def _outliers(stream: Stream, setting: Setting) -> Question:
    """Two large entries of a row cancel, and in every other row a third meets a zero.

    The rest lie at each depth about the cut, and the last row is not finite. A column is small,
    large or widely spread. Every scale is drawn, but the last column's are the least.
    """
    own, other = setting.pair.formats
    top, depths = min(top_exponent(own), 15), np.array(_DEPTHS)[:, None]
    rows = dense(stream, own, (len(depths), _PERIOD), top - depths + 3, 3)
    rows[:, :1] = dense(stream, own, depths.shape, top, 1)
    rows[:, 5], rows[::2, 2] = -rows[:, 0], rows[::2, 0]
    rows[-1, 3] = 1 if own.nan_code is None else stream.choice([np.inf, np.nan])
    tops = np.array([[other.least_exponent + 1, *[top_exponent(other)] * 3]]).T
    columns = dense(stream, other, (len(tops), _PERIOD), tops, np.array([[1, 4, 40, 1]]).T)
    columns = columns if other.signed else np.abs(columns)
    columns[:, 5], columns[:, 2] = columns[:, 0], 0
    lines = (np.tile(fitted(x, y), _COPIES) for x, y in ((rows, own), (columns, other)))
    question = rescaled(stream, setting.of_codes(*lines), -1, 2)
    if scales := question.inputs.get("b_scales"):
        codes = np.where(np.arange(len(tops)) == len(tops) - 1, 0, scales.codes)
        question = with_inputs(question, b_scales=Tensor(codes, scales.format))
    return question


def _hard(name: str, profile: str, is_exchanged: bool) -> Case:
    setting = Setting.of(name, profile)
    question = _outliers(Stream(f"mixed/{setting.name}/{is_exchanged}"), setting)
    if is_exchanged:
        setting, question = setting.exchanged, exchanged(question)
    tested = "BLK-EXPONENT BLK-CUT" + " SCL-LAYOUT" * any(setting.pair.scaled)
    tested = requirements_for(tested, setting.pair, profile)
    return answered(setting.name, tested, "One side is widened or scaled wrongly.", question)


def _codes(setting: Setting) -> Case:
    """Every code of A meets some of B, in one product each."""
    own, other = setting.pair.formats
    a, b = ramp(own, (1 << own.bits, 1), 0, 1), ramp(other, (1, 16), 1, 37)
    question = with_inputs(setting.of_codes(a.codes, b.codes.T), a=a, b=b)
    tested = requirements_for("FMT-DECODE", setting.pair, setting.profile)
    return answered(f"codes/{setting.name}", tested, "A and B share a format.", question)


def cases() -> Iterator[Case]:
    """Weights are usually in B. In A they have `blocked` alone, unless their layout is at stake."""
    weights, layouts = [*product(_HALVES, _WEIGHTS)], [*product(_WIDTHS, _LAYOUTS)]
    pairs = chain(weights, layouts, permutations(_LAYOUTS, 2), (x.split("+") for x in _FURTHER))
    plans = chain(
        product(map("+".join, pairs), PROFILES, [False]),
        product(map("+".join, layouts), PROFILES, [True]),
        product(map("+".join, weights), ["blocked"], [True]),
    )
    yield from (_hard(*plan) for plan in dict.fromkeys(plans))
    # The first three of `_MX` make the pairs of `unit-mx`, which have cases of their own.
    narrow = [x for x in permutations(_MX, 2) if set(x) - set(_MX[:3])]
    for pair, profile in product([*narrow, *_AKIN, *(x[::-1] for x in _AKIN)], PROFILES):
        yield _codes(Setting.of("+".join(pair), profile))
