"""Every pair of unlike formats that no class has."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from stdmm.core.formats import OPERANDS
from stdmm.core.operation import is_integer_pair
from stdmm.core.scaling import SCALED_FORMATS
from stdmm_conformance.generators.hard import medleys
from stdmm_conformance.generators.hard.parts import (
    Construction,
    Setting,
    cases_of,
    dense,
    fitted,
    in_both_profiles,
    rescaled,
    with_inputs,
)
from stdmm_conformance.generators.pairs import IN_CLASSES, MIXED, MIXED_MX, Pair, named
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import ramp

SINCE = "1.1"

_SCALED = (*SCALED_FORMATS, "e4m3-binary32-128")
_FORMATS = (*(x.name for x in OPERANDS), *_SCALED)
_ACTIVATIONS = ("binary64", "binary32", "tf32", "bfloat16", "binary16", "e4m3", "e5m2")
_RARE = ("e3m2", "e2m3", "mxint8-element", "e4m3fnuz", "e5m2fnuz")
_AKIN = named("e3m2+e2m3 e4m3fnuz+e5m2fnuz e4m3+e4m3fnuz e5m2+e5m2fnuz")
_LAYOUTS = named("e5m2-binary32-128 e4m3-binary32-32 e2m1-binary32-64 e4m3-ue4m3-16")
_UNNESTED = named(
    "e4m3-binary32-96+e4m3-binary32-128 e4m3-binary32-128+e5m2-binary32-96 "
    "e2m1-binary32-64+e4m3-binary32-96"
)
_DEPTHS, _PERIOD, _COPIES = (3, 12, 23, 29, 33, 37, 3), 8, 17


def _outliers(stream: Stream, setting: Setting, variant: int) -> Question:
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


def _codes(stream: Stream, setting: Setting, variant: int) -> Question:
    """Every code of A meets some of B, in one product each."""
    own, other = setting.pair.formats
    a, b = ramp(own, (1 << own.bits, 1), 0, 1), ramp(other, (1, 16), 1, 37)
    return with_inputs(setting.of_codes(a.codes, b.codes.T), a=a, b=b)


_OUTLIERS = Construction(
    "outliers",
    _outliers,
    lambda pair: int(pair.formats[0].precision > 2 and not pair.formats[0].twos_complement),
    "BLK-EXPONENT BLK-CUT",
    "One side is widened or scaled wrongly.",
    True,
)
_CODES = Construction(
    "codes",
    _codes,
    lambda pair: int(all(x.bits <= 8 for x in pair.formats)),
    "FMT-DECODE",
    "A and B share a format.",
)


def _is_likely(pair: Pair) -> bool:
    """Whether some product has it: activations with any weights, or two formats of one family."""
    return (
        (pair.a in _ACTIVATIONS and pair.b not in _RARE)
        or {pair.a, pair.b} <= set(_SCALED)
        or any({pair.a, pair.b} == {x.a, x.b} for x in _AKIN)
    )


def cases() -> Iterator[Case]:
    """The likely pairs get each length of K, and the others the longest."""
    pairs = [Pair(*names) for names in permutations(_FORMATS, 2)]
    pairs = [x for x in pairs if x not in IN_CLASSES + MIXED_MX and not is_integer_pair(*x.formats)]
    chosen = dict.fromkeys([*filter(_is_likely, pairs), *MIXED, *_LAYOUTS])
    likely, others = in_both_profiles(chosen), in_both_profiles(x for x in pairs if x not in chosen)
    short, block, blocks = medleys.of_size(short=6, block=4, blocks=3)
    yield from cases_of([medleys.NOTABLES, _CODES, _OUTLIERS, block], likely, most=1)
    yield from cases_of([short, blocks], likely, most=2)
    yield from cases_of([medleys.NOTABLES], [x for x in others if any(x.pair.scaled)])
    yield from cases_of([blocks], others, most=1)
    yield from cases_of([_OUTLIERS], [x for x in others if x.pair.b in _ACTIVATIONS], most=1)
    yield from cases_of(medleys.of_size(long=3), in_both_profiles(_UNNESTED), most=3)
