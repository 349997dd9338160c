"""One block at every height: each lane leads all the others, and each sum meets each binade of c.

Exponents are compared, subtracted and incremented bit by bit, so a fault there may show at only a
few of their values.
"""

from collections.abc import Callable

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.blocked import WINDOW_BITS
from stdmm.core.formats import BINARY32
from stdmm_conformance.generators.hard.parts import (
    Construction,
    Setting,
    Term,
    dense,
    fitted,
    power,
    signs,
    spelled,
    with_addend,
)
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.splitmix import Stream

_BITS, _LEAST, _MOST = BINARY32.precision, BINARY32.least_exponent, top_exponent(BINARY32)
_BANDS = 4
# At the last of these the other lanes are zero, in every narrow format.
_LEADS = (2, 4, 8, 16, 32, WINDOW_BITS - 1, WINDOW_BITS, WINDOW_BITS + 1, 64, 128, 512)


def _heights(pair: Pair) -> Array:
    """The exponents that both a product and binary32 can have."""
    return np.arange(max(pair.lowest, _LEAST), min(pair.highest, _MOST) + 1)


def _some(stream: Stream, values: Array, most: int) -> Array:
    """Evenly spaced ones, from a random start."""
    step = -(-len(values) // most)
    return values[stream.between(0, step - 1) :: step]


def _led(stream: Stream, setting: Setting, top: int, others: Array, levels: Array) -> Question:
    """In row p, lane p is ±2^top, and the others are alike. c takes the leading product away."""
    length, (own, other) = setting.pair.length, setting.pair.formats
    crowd = power(dense(stream, own, (len(others), 1), 0, 0), others[:, None])
    leads = np.tile(np.eye(length, dtype=bool), (len(others) // length, 1))
    columns = fitted(dense(stream, other, (len(levels), 1), levels[:, None], 0), other)
    rows = fitted(np.where(leads, power(1, top), crowd), own)
    question = setting.of_codes(rows, columns.repeat(length, axis=1))
    return with_addend(setting, question, -power(question.inputs["b"].binary64()[:1], top))


def _leading_by(stream: Stream, setting: Setting, leads: Array, heights: Array) -> Question:
    own, other = setting.pair.formats
    top = min(top_exponent(own), heights[0] - other.least_exponent)
    return _led(stream, setting, top, top - leads.repeat(setting.pair.length), heights - top)


def _steps(stream: Stream, setting: Setting, band: int) -> Question:
    """Each lane leads by one, at every height."""
    heights = np.array_split(_heights(setting.pair)[1:], _BANDS)[band]
    return _leading_by(stream, setting, np.array([1]), heights)


def _leaps(stream: Stream, setting: Setting, band: int) -> Question:
    """Each lane leads by each power of two, and by about the window, at some heights."""
    heights = np.array_split(_heights(setting.pair)[1:], _BANDS)[band]
    reach = top_exponent(setting.pair.formats[0]) - setting.pair.formats[0].least_exponent
    leads = np.array([*(x for x in _LEADS[:-1] if x <= reach), _LEADS[-1]])
    return _leading_by(stream, setting, leads, _some(stream, heights, 3))


def _vanishing(stream: Stream, setting: Setting, variant: int) -> Question:
    """The other lanes have the very least products, whose exponents may wrap round."""
    own, other = setting.pair.formats
    others = own.least_exponent + stream.matrix((setting.pair.length,), 0, 7)
    top = min(_LEAST + 8 - other.least_exponent, top_exponent(own))
    return _led(stream, setting, top, others, other.least_exponent + np.arange(10))


def _binades(stream: Stream, setting: Setting, variant: int) -> Question:
    """c is each power of two. Against a far smaller S it falls a binade, and rounds back up."""
    heights = _some(stream, _heights(setting.pair)[::-1], 2)[:, None]
    c = power(1, np.arange(BINARY32.emin, _MOST + 1))[None, :]
    terms = [Term(np.full(heights.shape, (-1) ** variant), heights), Term(0 * c, 0)]
    return with_addend(setting, spelled(setting, terms, range(4), 4), c * (-1) ** (variant + 1))


def _bare_ties(stream: Stream, setting: Setting, variant: int) -> Question:
    """S alone is a tie, under windows of every height. c is a zero, or the least value."""
    top = _some(stream, _heights(setting.pair)[_BITS:], 40).repeat(3)[:, None]
    room = np.minimum(top - _BITS - setting.pair.lowest, WINDOW_BITS - _BITS)
    lead = top - stream.matrix(top.shape, 0, 1 << 30) % (room + 1)
    c = power([[0.0, -0.0, 1, -1]], _LEAST)
    terms = [Term(1, top), Term(-1, top), Term(1.5 * signs(stream, top.shape), lead)]
    terms += [Term(signs(stream, top.shape), lead - _BITS), Term(0 * c, 0)]
    length = setting.pair.length
    return with_addend(setting, spelled(setting, terms, stream.shuffled(range(length)), length), c)


def _wide(count: int) -> Callable[[Pair], int]:
    return lambda pair: count * (pair.highest - pair.lowest > _BITS + 1)


STEPS = Construction(
    "steps",
    _steps,
    _wide(_BANDS),
    "BLK-EXPONENT",
    "At one height, a lane that leads by one is passed over.",
)
KINDS = (
    STEPS,
    Construction(
        "leaps",
        _leaps,
        _wide(_BANDS),
        "BLK-EXPONENT BLK-CUT",
        "One bit of an exponent is compared or subtracted wrongly.",
    ),
    Construction(
        "vanishing",
        _vanishing,
        lambda pair: int(pair.lowest < _LEAST),
        "BLK-EXPONENT",
        "In one lane, one of the least products sets the window.",
        True,
    ),
    Construction(
        "binades",
        _binades,
        _wide(2),
        "BLK-ACCUMULATE",
        "A carry into one exponent of the accumulator is wrong.",
    ),
    Construction(
        "bare-ties",
        _bare_ties,
        _wide(1),
        "BLK-ACCUMULATE BLK-START",
        "At one height, a zero c breaks a tie, or the least c does not.",
    ),
)
