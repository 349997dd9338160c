"""Wide but finite sums, and roundings that show through a narrow result with no c."""

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import Format
from stdmm_conformance.generators.hard.parts import (
    Construction,
    Setting,
    Term,
    fitted,
    power,
    significands,
    signs,
    spelled,
    tensor,
    with_addend,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.splitmix import Stream

_EVERY_DISTANCE = 140
_FLOODS = (4, 16, 32, 64, 256, 512, 1 << 16)


def _distances(most: int) -> Array:
    """Each one up to 140, and then some forty more up to `most`. Each comes twice, as a column."""
    far = range(most, _EVERY_DISTANCE, -max(most // 40, 1))
    return np.repeat(sorted({*range(1, min(max(most, 1), _EVERY_DISTANCE) + 1), *far}), 2)[:, None]


def _alternating(like: Array) -> Array:
    return np.resize([1, -1], like.shape)


def _apart(stream: Stream, count: int, length: int) -> list[int]:
    """Two lanes for each of so many terms, in ascending order, spread over the length."""
    step = length // count
    starts = (n * step + stream.between(0, step - 2) for n in range(count))
    return [lane for start in starts for lane in (start, start + 1)]


def _bias_format(setting: Setting) -> Format:
    return setting.result if setting.out else setting.pair.accumulator


def _with_bias(setting: Setting, question: Question, signs: Array, exponents: Array) -> Question:
    """Beta brings the bias to wherever these powers of two are, as far as the two can reach."""
    format, factor = _bias_format(setting), setting.pair.accumulator
    over = max(int(exponents.max()) - top_exponent(format), 0)
    under = min(int(exponents.min()) - format.least_exponent, 0)
    level = max(
        over or max(under, int(exponents.max()) - top_exponent(format)), factor.least_exponent
    )
    level = min(level, top_exponent(factor))
    inputs = {"bias": tensor(power(signs, np.minimum(exponents - level, 1023)), format)}
    return with_inputs(
        question, **inputs, **({"beta": tensor(power(1, level), factor)} if level else {})
    )


def _ties(stream: Stream, setting: Setting, variant: int) -> Question:
    """A tie of the result, broken by one bit at each distance: in a product, or in the bias.

    The tie is an ordinary one, one among the subnormals, or the one at which it overflows.
    """
    pair, result = setting.pair, setting.result
    top, odd = top_exponent(result), np.array([[0, 1]])
    place, in_bias = variant % 3, variant >= 3
    if place == 0:
        lead = min(pair.highest, top - 1)
        half = lead - result.precision
        # The last column is no tie, which matters to the directed modes.
        ends = np.array([[0, 1, 0]]), np.array([[1, 1, 0]])
        terms = [Term(1.5, lead), Term(ends[0], half + 1), Term(ends[1], half)]
    elif place == 1:
        half = result.least_exponent - 1
        terms = [
            Term(np.array([[0, 1, 1]]), half + np.array([[1, 1, result.precision]])),
            Term(1, half),
        ]
    else:
        half = top - result.precision
        terms = [Term(-1, half), Term(-odd, half + 1), Term(1, top), Term(1, top)]
    sign = stream.choice([1, -1])
    terms = [Term(sign * term.significand, term.exponent) for term in terms]
    floor = half - 70 if in_bias else pair.lowest
    distances = _distances(half - floor if place == 0 else min(half - floor, 60))
    sticky = Term(_alternating(distances), half - distances)
    terms.append(Term(0 * distances, 0) if in_bias else sticky)
    question = spelled(setting, terms, range(2 * len(terms)), 2 * len(terms))
    return _with_bias(setting, question, *sticky) if in_bias else question


def swamped(stream: Stream, setting: Setting, addend: str) -> Question:
    """The addend, c or the bias, is a tie or a value of the result, at heights up to its greatest.

    The products add nothing, or are the least or the largest of either sign.
    """
    pair, result = setting.pair, setting.result
    top = min(top_exponent(result), top_exponent(pair.accumulator))
    levels = top - np.arange(9) * (top - max(pair.lowest + result.precision, result.emin)) // 8
    halves = np.resize([1, 3, 0], (3 * len(levels), 1)) * (result != pair.accumulator)
    values = power(1.5 + power(halves, -result.precision), levels.repeat(3)[:, None])
    sums = Term(np.array([[0, 1, -1, 1, -1]]), np.repeat([[pair.lowest, pair.top]], [3, 2], axis=1))
    question = spelled(setting, [sums, Term(0 * values, 0)], range(4), 2)
    values = np.repeat(values * signs(stream, values.shape), 5, axis=1)
    return with_inputs(question, **{addend: tensor(values, pair.accumulator)})


def _layers(stream: Stream, setting: Setting, variant: int) -> Question:
    """Three to six magnitudes far apart, which cancel late and leave the least of them."""
    pair, count, rows = setting.pair, 2 + variant % 4, 16
    least = max(pair.lowest, setting.result.emin + 4)
    floor = min(least + (0, 30)[variant % 2], 0)
    in_bias = variant >= 6
    top = min(pair.highest, top_exponent(pair.accumulator)) if in_bias else pair.highest
    widest = max((top - floor) // count, 1)
    gaps = stream.matrix((rows, count), max(widest // 4, 1), widest)
    gaps = np.minimum(gaps, np.array([[30, 60, 120, 5000] * (rows // 4)]).T)
    levels = floor + np.cumsum(gaps, axis=1)
    layers = [
        Term(signs(stream, (rows, 1)) * significands(stream, 24, (rows, 1)), levels[:, [n]])
        for n in range(count)
    ]
    undone = [Term(-x.significand, x.exponent) for x in layers]
    kept = Term(significands(stream, 24, (1, 2)), floor)
    first = stream.shuffled([*layers, kept]) if variant % 3 else [*layers[::-1], kept]
    terms = [*first, *stream.shuffled(undone)]
    if in_bias:
        terms.insert(0, Term(np.ones((rows, 1)), top))
    length = (2 * len(terms), 330, 1100)[variant % 3]
    question = spelled(setting, terms, _apart(stream, len(terms), length), length)
    return _with_bias(setting, question, np.array(-1), np.array(top)) if in_bias else question


def _parked(stream: Stream, setting: Setting, variant: int) -> Question:
    """The first block fills the accumulator, the second brings a tie, and the third empties it."""
    pair, bits = setting.pair, setting.pair.accumulator.precision
    lead = min(pair.highest, bits + 2)
    half, distances = lead - bits, _distances(min(lead - bits - pair.lowest, 40))
    sign = np.array([[1, 1, -1, -1]])
    terms = [
        *(Term(1.5 * sign, lead), Term(np.array([[0, 1, 0, 1]]), half + 1)),
        *(Term(1, half), Term(_alternating(distances), half - distances)),
        Term(-1.5 * sign, lead),
    ]
    lanes = [n * pair.length + k for n in range(3) for k in stream.shuffled(range(pair.length))[:4]]
    lanes = sorted(lanes) if pair.length < 8 else lanes
    return spelled(setting, terms, lanes, 3 * pair.length)


def _fused(stream: Stream, setting: Setting, variant: int) -> Question:
    """One product, (1 ± 2^-i)(1 ± 2^-j), is about half a last place of the sum before it."""
    pair, lines = setting.pair, []
    bits, half = pair.accumulator.precision, min(pair.highest - pair.accumulator.precision, 0)
    for side, format in enumerate(pair.formats):
        places = np.arange(1, format.precision)[:: -1 - format.precision // 30]
        near = np.append(1 + power(1, -places), 1 - power(1, -places))
        level, own = (half + bits + side) // 2, (half + side) // 2
        values = np.zeros((len(near), 2 * pair.length + 1))
        values[:, 0] = power(1.5 if side else 1, level)
        values[:, -1] = values[:, 0] * (-1) ** side
        values[:, 1] = power(variant, own + side)
        values[:, pair.length] = power(near, own)
        lines.append(values)
    return setting.of_values(*lines)


def _ripples(stream: Stream, setting: Setting, variant: int) -> Question:
    """Products of one sign build a run of ones, of each length, and the last carries through it."""
    pair, bits = setting.pair, setting.pair.formats[0].precision
    count = max(min(-(-200 // bits), (12 - pair.lowest) // bits - 1), 1)
    pieces = np.resize(np.arange(1, count + 1), (max(count, 12), 1))
    top, sign = min(pair.highest, 12) - stream.matrix(pieces.shape, 0, bits), (-1) ** variant
    ones = sign * (2 - power(1, 1 - bits))
    terms = [Term(ones * (n < pieces), top - 1 - n * bits) for n in range(count)]
    terms = [*stream.shuffled(terms), Term(sign, top - pieces * bits)]
    return spelled(setting, terms, range(2 * len(terms)), 2 * len(terms))


def _restarts(stream: Stream, setting: Setting, variant: int) -> Question:
    """Two blocks cancel to zero, and the third brings a sum at each distance below them."""
    pair = setting.pair
    below = np.arange(1, max(min(pair.top - pair.lowest, 130), 1) + 1)[:, None]
    small = Term(
        signs(stream, below.shape) * significands(stream, 11, below.shape), pair.top - below
    )
    lanes = [block * pair.length + lane for block in range(3) for lane in (0, 1)]
    terms = [Term(1.5, pair.top), Term(-1.5, pair.top), small]
    return spelled(setting, terms, lanes, lanes[-1] + 1)


def _tails(stream: Stream, setting: Setting, variant: int) -> Question:
    """A tie, and five random terms near to each other, at any depth below it, which often cancel.

    In the odd variants the addend has the leading bit, so that narrow products lie deeper.
    """
    pair, bits, each = setting.pair, setting.result.precision, (30, 1)
    top = min(pair.highest + bits * (variant % 2), top_exponent(setting.result) - 1, 90)
    lead = top - (stream.matrix(each, 0, 31) >> stream.matrix(each, 0, 5))
    room = np.clip(lead - bits - pair.lowest - 4, 0, 200)
    depth = np.where(stream.matrix(each, 0, 1), room, stream.matrix(each, 0, 1 << 20) % (room + 1))
    tail = [
        Term(
            signs(stream, each) * significands(stream, 2 + variant // 2 * 9, each),
            np.maximum(lead - bits - depth - stream.matrix(each, 2, 4), pair.lowest),
        )
        for _ in range(5)
    ]
    kept, cancels = stream.matrix(each, 0, 4), stream.matrix(each, 0, 1) == 0
    for n in (1, 3):
        tail[n] = Term(*np.where(cancels, (-tail[n - 1][0], tail[n - 1][1]), tail[n]))
    tail[4] = Term(tail[4].significand * (kept < 3), tail[4].exponent)
    head = Term(signs(stream, each) * np.array([1, 1.5])[stream.matrix(each, 0, 1)], lead)
    tie = Term(
        signs(stream, each) * np.array([1, 1.5])[odd := stream.matrix(each, 0, 1)],
        lead - bits + odd,
    )
    terms = stream.shuffled([tie, *tail, *[head][variant % 2 :]])
    question = spelled(setting, terms, range(2 * len(terms)), 2 * len(terms))
    return with_addend(setting, question, power(*head)) if variant % 2 else question


def _floods(stream: Stream, setting: Setting, variant: int) -> Question:
    """No product is finite, and their count is a power of two, at which a counter may wrap."""
    length, own = _FLOODS[variant], setting.pair.formats[0]
    rows = np.array([[np.inf] * 2, [np.nan] * 2, [-np.inf] * 2, [np.inf, -np.inf]])
    rows, columns = (rows, [[1, 1], [0, 0]]) if length < 1000 else (rows[:1], [[1, 1]])
    lines = fitted(rows, own), fitted(columns, setting.pair.formats[1])
    return setting.of_codes(*(np.tile(x, length // 2) for x in lines))


def _segments(stream: Stream, setting: Setting, variant: int) -> Question:
    """Four segments each lie near one end of the accumulator. Alpha may bring their sum back."""
    format, each = setting.pair.accumulator, (16, 1)
    end, back = (top_exponent(format), -3) if variant < 2 else (format.least_exponent + 1, 20)
    terms = [
        Term(signs(stream, each) * significands(stream, 4, each), end - stream.matrix(each, 0, 1))
        for _ in range(4)
    ]
    question = spelled(setting, terms, _apart(stream, 4, 128), 128)
    alpha = {"alpha": tensor(power(1, back), format)} if variant % 2 else {}
    return with_inputs(with_attributes(question, split=32), **alpha)


def _powers(stream: Stream, setting: Setting, variant: int) -> Question:
    """The sum is one power of two, of each sign, at every exponent that A has."""
    own = setting.pair.formats[0]
    step = (top_exponent(own) - own.least_exponent) // 40 + 1
    levels = np.arange(own.least_exponent, top_exponent(own) + 1, step).repeat(2)[:, None]
    return setting.of_values(power(_alternating(levels), levels), power(1, np.c_[range(step)]))


POWERS = Construction(
    "powers",
    _powers,
    lambda _: 1,
    "OP-ELEMENT",
    "A long register is misread at the edge of a word.",
)
FLOODS = Construction(
    "floods",
    _floods,
    lambda pair: len(_FLOODS) * (pair.formats[0].nan_code is not None),
    "SPC-NAN SPC-INFINITY",
    "A count of the products that are not finite wraps to none.",
)
SEGMENTS = Construction(
    "segments",
    _segments,
    lambda pair: 4 * (pair.highest > top_exponent(pair.accumulator)),
    "BLK-SPLIT",
    "The sum of the segments has only the accumulator's range.",
)
TAILS = Construction(
    "tails", _tails, lambda _: 4, "RND-MODE", "What lies far below a tie is judged by a part of it."
)
RESTARTS = Construction(
    "restarts", _restarts, lambda _: 1, "BLK-ACCUMULATE", "A zero keeps an exponent.", True
)
RIPPLES = Construction(
    "ripples", _ripples, lambda _: 2, "EXA-SUM", "A long accumulator's carry goes only so far."
)
KINDS = (
    Construction(
        "ties",
        _ties,
        lambda _: 6,
        "OP-EPILOGUE RND-MODE",
        "The result is rounded twice, or without a bit that lies far below its last.",
    ),
    Construction(
        "layers",
        _layers,
        lambda _: 9,
        "SPC-PRODUCT BLK-ORDER",
        "A sum keeps only a few magnitudes, or is rounded between panels or before the bias.",
    ),
    Construction(
        "parked", _parked, lambda _: 2, "BLK-ACCUMULATE", "A block is not added with one rounding."
    ),
    Construction(
        "fused", _fused, lambda _: 2, "BLK-ACCUMULATE", "A product is rounded before it is added."
    ),
)
