"""One block meets the accumulator: ties, sticky bits, carries and cancellation at every distance.

Most sums here are two powers of two, one chosen by the row and one by the column. Two further
products cancel, and hold the window at its top.
"""

from dataclasses import replace

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.blocked import WINDOW_BITS
from stdmm_conformance.generators.hard.lanes import scattered
from stdmm_conformance.generators.hard.parts import (
    Construction,
    Setting,
    Term,
    dense,
    inner_products,
    power,
    rescaled,
    significands,
    signs,
    spelled,
    with_addend,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream

_BITS = 24
_LEAST, _MOST = -149, 127


def _places(pair: Pair, top: int) -> Array:
    """The exponents that a window with this top keeps, as a column."""
    return np.arange(top, max(top - WINDOW_BITS, pair.lowest) - 1, -1)[:, None]


def _anchored(stream: Stream, setting: Setting, top: int, terms: list[Term]) -> Question:
    length = max(setting.pair.length, 2 * len(terms) + 4)
    lanes = stream.shuffled(range(length))
    return spelled(setting, [Term(1, top), Term(-1, top), *terms], lanes, length)


def _top(stream: Stream, pair: Pair) -> int:
    return stream.between(min(max(pair.lowest + WINDOW_BITS, -50), pair.highest), pair.top)


def _leading(
    stream: Stream, setting: Setting, top: int, t: Array, columns: int
) -> tuple[Array, Question]:
    """S is ±1.5 * 2^t, with a row for each t. The signs are returned too."""
    lead = signs(stream, t.shape)
    terms = [Term(1.5 * lead, t), Term(np.zeros((1, columns)), top)]
    return lead, _anchored(stream, setting, top, terms)


def _integers(stream: Stream, shape: tuple[int, int]) -> Array:
    """Whole significands of the accumulator."""
    return power(significands(stream, _BITS, shape), _BITS - 1).astype(np.int64)


def _two_bits(stream: Stream, setting: Setting, variant: int) -> Question:
    """S is ±2^h ± 2^s for every h and s. The variant says what c does with it."""
    top = _top(stream, setting.pair)
    h = _places(setting.pair, top)
    s = np.repeat(h.T, 2, axis=1)
    lead, tail, shape = signs(stream, h.shape), np.resize([1, -1], s.shape), (h.size, s.size)
    question = _anchored(stream, setting, top, [Term(lead, h), Term(tail, s)])
    whole, start = _integers(stream, shape), stream.matrix(shape, 0, _BITS - 1)
    run = 1 << stream.matrix(shape, 0, _BITS)
    if variant < 2:
        # 2^h is half a last place, and without 2^s the tie would go the other way.
        odd = np.where(s < h, lead != tail, whole & 1)
        c = power((whole & ~1 | odd) * lead * (-1) ** variant, h + 1)
    elif variant == 2:
        # Rounding up carries through a run of ones; or the sum falls under a power of two.
        falls = stream.matrix(shape, 0, 3) == 0
        c = power(lead * np.where(falls, -(1 << _BITS), whole & ~run | (run - 1) | 1 << 23), h + 1)
    elif variant == 3:
        # 2^h cancels, and at times 2^s too, but for a last bit of c.
        c = power(-lead * ((1 << _BITS - 1) + signs(stream, shape) * (run >> 2)), h - _BITS + 1)
        c -= power(tail * (s < h) * stream.matrix(shape, 0, 1), s)
    else:
        # The lower of the two bits is half a last place.
        c = power(signs(stream, shape) * (whole | (1 << start) - 1), np.minimum(h, s) + 1)
    return with_addend(setting, question, c)


def _carries(stream: Stream, setting: Setting, variant: int) -> Question:
    """One bit of S starts a carry, or a borrow, at each bit of c, that runs for each length."""
    top = _top(stream, setting.pair)
    places = _places(setting.pair, top)
    h = places[np.arange(variant % 3, max(len(places), 3), 3) % len(places)]
    start, end = (x[None, :] for x in np.triu_indices(_BITS + 1, 1))
    lead, shape = signs(stream, h.shape), (h.size, start.size)
    question = _anchored(stream, setting, top, [Term(lead, h), Term(0 * start, top)])
    run, whole = (1 << end) - (1 << start), _integers(stream, shape)
    carry, borrow = (whole | run) & ~(1 << end) | 1 << _BITS - 1, whole & ~run | 1 << end
    c = lead * np.where((np.arange(h.size)[:, None] + variant) % 2, carry, -borrow)
    return with_addend(setting, question, power(c, h - start))


def _addend_sticky(stream: Stream, setting: Setting, variant: int) -> Question:
    """S leads, at each place. c brings half a last place, and each single bit below that."""
    top = _top(stream, setting.pair)
    t, below = _places(setting.pair, top), np.repeat(np.arange(1, _BITS), 2)[None, :]
    lead, question = _leading(stream, setting, top, t, below.size)
    side = np.resize([1, -1], below.shape)
    c = side * (1 + power(1, -below)) if variant == 0 else side * (3 - power(1, 1 - below))
    return with_addend(setting, question, power(lead * c, t - _BITS))


def _addend_ties(stream: Stream, setting: Setting, variant: int) -> Question:
    """S leads, at each place. The lowest bit of c is half a last place, and more lie above."""
    top = _top(stream, setting.pair)
    t, above = _places(setting.pair, top), np.arange(1, _BITS, 2)[None, :]
    (_, question), shape = _leading(stream, setting, top, t, above.size), (t.size, above.size)
    c = power(1, above - stream.matrix(shape, 0, 1)) + signs(stream, shape)
    c[:, :4] = 1, -1, 3, -3
    return with_addend(setting, question, power(c * signs(stream, t.shape), t - _BITS))


def _heaps(stream: Stream, setting: Setting, variant: int) -> Question:
    """Half the lanes or more have one large product. c is zero, or at each gap from their sum."""
    length = setting.pair.length
    gaps = np.arange(-_BITS - 4, _BITS + 8, 64 // length)[None, :]
    used = np.array(stream.shuffled(range(length))) <= np.arange(length // 2, length)[:, None]
    question = setting.of_values(3.5 * used, signs(stream, (gaps.size, 1)) * np.full(length, 3.5))
    c = power(signs(stream, gaps.shape), gaps + 8) * (stream.matrix(gaps.shape, 0, 3) > 0)
    return with_addend(setting, question, c)


def _depths(stream: Stream, setting: Setting, variant: int) -> Question:
    """c cancels S, but for one of its own bits."""
    top = _top(stream, setting.pair)
    t, below = _places(setting.pair, top)[::3], np.arange(1, _BITS)[None, :]
    lead, question = _leading(stream, setting, top, t, below.size)
    left = power(signs(stream, (t.size, below.size)), -below)
    return with_addend(setting, question, power(-lead * (1.5 + left), t))


def _far_addend(stream: Stream, setting: Setting, variant: int) -> Question:
    """S is a tie. c breaks it from far below, or with what is left when its leading bit cancels."""
    top = _top(stream, setting.pair)
    t = _places(setting.pair, top)[: WINDOW_BITS - _BITS + 1]
    lead = signs(stream, t.shape)
    tie = [Term(1.5 * lead, t), Term(lead * signs(stream, t.shape), t - _BITS)]
    if variant == 0:
        gap = np.repeat([*range(1, 72), *range(72, 280, 13)], 2)[None, :]
        question = _anchored(stream, setting, top, [*tie, Term(0 * gap, top)])
        exponents = np.maximum(t - _BITS - gap, _LEAST + stream.matrix(gap.shape, 0, _BITS - 2))
        c = power(np.resize([1, -1], gap.shape), exponents)
    else:
        x = np.repeat(_places(setting.pair, top).T, 6, axis=1)
        side = signs(stream, x.shape)
        question = _anchored(stream, setting, top, [*tie, Term(side, x)])
        first = np.clip(x - (t - _BITS) + 1, 1, _BITS - 1)
        below = first + stream.matrix(first.shape, 0, 1 << 30) % (_BITS - first)
        c = power(-side * (1 + power(signs(stream, below.shape), -below)), x)
    return with_addend(setting, question, c)


def _gaps(stream: Stream, setting: Setting, variant: int) -> Question:
    """Random sums, with c at every distance; or cancelling them to every depth."""
    question = scattered(stream, setting, (2, 12, 30)[variant % 3], (20, 20))
    sums = inner_products(question)
    exponents, shape = np.frexp(sums)[1] - 1, sums.shape
    other = signs(stream, shape) * significands(stream, _BITS, shape)
    if variant < 3:
        gaps = np.resize([*range(-50, 50), *range(-270, 270, 23)], shape)
        return with_addend(
            setting, question, power(other, np.clip(exponents + gaps, _LEAST, _MOST))
        )
    depths = np.resize(np.arange(_BITS + 3), shape)
    return with_addend(setting, question, power(other, exponents - depths) - sums)


def _landings(stream: Stream, setting: Setting, variant: int) -> Question:
    """c cancels the low bits of S, or carries them away, and the sum lands on a tie or a value."""
    question = scattered(stream, setting, (7, 13, 20)[variant], (12, 12))
    sums = inner_products(with_attributes(question, profile="exact"))
    half = np.frexp(sums)[1] - 1 - _BITS
    landing = np.floor(power(sums, -half)) + stream.matrix(sums.shape, -2, 3)
    return with_addend(setting, question, power(landing, half) - sums)


def _reaches_ends(pair: Pair) -> bool:
    return pair.lowest < _LEAST or any(x and x.scale.name == "e8m0" for x in pair.scaled)


def _at_level(setting: Setting, top: int) -> Setting:
    """Scaled operands reach this exponent through their scales."""
    pair, scales = setting.pair, [x.scale for x in setting.pair.scaled if x]
    reach = 124 * len(scales) * all(x.emin < -124 for x in scales)
    shift = int(np.clip(top - pair.highest + pair.shift, -reach, reach))
    return replace(setting, pair=replace(pair, shift=shift))


def _ends(stream: Stream, setting: Setting, variant: int) -> Question:
    """Sums of two bits under windows that sweep each end of the accumulator's range."""
    is_low = variant < 14
    top = _LEAST - 5 + 5 * variant if is_low else _MOST - 30 + 9 * (variant - 14)
    setting = _at_level(setting, top)
    h = _places(setting.pair, top)[stream.between(0, 1) :: 2]
    s = _places(setting.pair, top)[stream.between(0, 2) :: 3].T
    lead, shape = signs(stream, h.shape), (h.size, s.size)
    if is_low:
        ends = Term(1, _LEAST - 1) if variant % 2 and top >= _LEAST else Term(0, top)
        near = power(_integers(stream, shape) >> stream.matrix(shape, 0, _BITS), _LEAST)
    else:
        ends = Term(1, _MOST - _BITS) if variant % 2 and top >= _MOST - _BITS else Term(0, top)
        near = power((1 << _BITS) - (1 << stream.matrix(shape, 0, 5) ** 2 % _BITS), _MOST - 23)
    terms = [Term(lead, h), Term(signs(stream, s.shape), s), ends]
    choices = [signs(stream, shape) * near] * 2 + [np.zeros(shape), power(-lead, h + 0 * s)]
    c = np.choose(stream.matrix(shape, 0, 3), choices)
    return with_addend(setting, _anchored(stream, setting, top, terms), c)


def _subnormal_ties(stream: Stream, setting: Setting, variant: int) -> Question:
    """S is half the least subnormal, and one bit at each distance. c is in each binade."""
    setting = _at_level(setting, _LEAST - 1)
    s = np.repeat(_places(setting.pair, _LEAST - 1)[1:], 2, axis=0)
    terms = [Term(np.ones((1, 2 * _BITS + 2)), _LEAST - 1), Term(np.resize([1, -1], s.shape), s)]
    shifts = np.arange(2 * _BITS + 2)[None] // 2
    whole = _integers(stream, shifts.shape) >> shifts & ~1 | np.resize([0, 1], shifts.shape)
    c = signs(stream, shifts.shape) * power(whole, _LEAST)
    return with_addend(setting, _anchored(stream, setting, _LEAST - 1, terms), c)


def _levels(stream: Stream, setting: Setting, variant: int) -> Question:
    """Every line has a level of its own, anywhere in its range, and so has c."""
    pair, count, lines = setting.pair, 20, []
    low, high = ((-300, 300), (-95, -50), (45, 85), (-134, -116))[variant % 4]
    for format in pair.formats:
        whole = format.least_exponent, top_exponent(format)
        ends = max(low, whole[0]), min(high, whole[1])
        tops = stream.matrix((count, 1), *(ends if ends[0] < ends[1] else whole))
        values = dense(stream, format, (count, pair.length), tops, stream.matrix((count, 1), 0, 9))
        lines.append(
            values * (stream.matrix(values.shape, 0, 15) <= stream.matrix((count, 1), 0, 20))
        )
    question = rescaled(stream, setting.of_values(*lines), low, high)
    shape = count, count
    anywhere = dense(stream, pair.accumulator, shape, (_MOST, _LEAST + 40)[variant % 2], 0)
    anywhere = power(anywhere, -stream.matrix(shape, 0, (276, 40, 12, 40)[variant % 4]))
    choices = [anywhere, anywhere, np.zeros(shape), -inner_products(question)]
    return with_addend(setting, question, np.choose(stream.matrix(shape, 0, 3), choices))


def _special_addends(stream: Stream, setting: Setting, variant: int) -> Question:
    """c is each single bit and each NaN payload bit, against sums of zero and of each sign."""
    ranks = [0, *(1 << bit for bit in range(31)), *(0x7F800000 ^ 1 << bit for bit in range(31))]
    codes = np.array([*ranks, 0x7F800000, 0x7F7FFFFF], np.uint32)
    codes = np.append(codes, codes | 1 << 31)[None, :]
    pair = setting.pair
    sums = np.array([[0, 1, -1, *([np.inf, -np.inf] if pair.formats[0].has_infinity else [])]]).T
    question = setting.of_values(sums, np.ones((codes.size, 1)))
    return with_inputs(question, c=Tensor(codes.repeat(len(sums), 0), pair.accumulator))


_ROUNDING = "BLK-ACCUMULATE BLK-START"
KINDS = (
    Construction(
        "two-bits", _two_bits, lambda _: 5, _ROUNDING, "A bit of S is lost at one alignment."
    ),
    Construction(
        "carries", _carries, lambda _: 2, _ROUNDING, "A carry of one start and length is lost."
    ),
    Construction(
        "addend-sticky", _addend_sticky, lambda _: 2, _ROUNDING, "A low bit of c is not sticky."
    ),
    Construction(
        "addend-ties", _addend_ties, lambda _: 1, _ROUNDING, "A bit of c is sticky too soon."
    ),
    Construction(
        "heaps", _heaps, lambda _: 1, _ROUNDING, "A large S outgrows the adder at one gap."
    ),
    Construction("depths", _depths, lambda _: 1, _ROUNDING, "Normalising fails at one depth."),
    Construction("far-addend", _far_addend, lambda _: 2, _ROUNDING, "A small c breaks no tie."),
    Construction(
        "gaps", _gaps, lambda _: 6, _ROUNDING, "Aligning or normalising fails at one distance."
    ),
    Construction("landings", _landings, lambda _: 3, _ROUNDING, "Bits that cancel stay sticky."),
    Construction(
        "ends",
        _ends,
        lambda pair: 24 if _reaches_ends(pair) else 0,
        "BLK-OVERFLOW FMT-SUBNORMAL",
        "The accumulator underflows or overflows wrongly under one window.",
    ),
    Construction(
        "subnormal-ties",
        _subnormal_ties,
        lambda pair: int(_reaches_ends(pair)),
        "BLK-ACCUMULATE FMT-SUBNORMAL",
        "The shift to a subnormal loses the sticky bit.",
    ),
    Construction(
        "levels",
        _levels,
        lambda pair: 8 if _reaches_ends(pair) else 2,
        "BLK-OVERFLOW SPC-PRODUCT",
        "An exponent has too few bits.",
    ),
    Construction(
        "special-addends",
        _special_addends,
        lambda _: 1,
        "BLK-START SPC-NAN SPC-ZERO",
        "One bit of c is overlooked in telling what kind of value it is.",
    ),
)
