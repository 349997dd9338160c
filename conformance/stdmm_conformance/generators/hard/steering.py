"""Random products that further lanes steer onto a tie, so that every bit of every product counts.

In those lanes B has powers of two, and each row spells out what its sum still lacks.
"""

import math
from fractions import Fraction

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import Format
from stdmm_conformance.generators.hard.medleys import bands, finite_results, patterns, varied
from stdmm_conformance.generators.hard.parts import (
    Construction,
    Setting,
    Term,
    power,
    signs,
    spelled,
    tensor,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.splitmix import Stream

_ROWS, _COLUMNS, _MOST_RUNGS = 12, 5, 32
_REGIONS = ("middle", "low", "high", "middle", "opposed", "anywhere")
_TWO = Fraction(2)


def _exponent(x: Fraction) -> int:
    """Of the leading bit. The denominator is a power of two."""
    return x.numerator.bit_length() - x.denominator.bit_length()


def _goal(stream: Stream, total: Fraction, result: Format, lowest: int) -> Fraction:
    """A tie or a value of the result, near the total or far under it, and at times one far bit."""
    bits = result.precision
    drop = stream.choice([0, 0, 0, -1, 1, stream.between(2, 2 * bits), stream.between(2, 200)])
    level = _exponent(total) - drop if total else lowest + bits
    level = min(max(level, lowest + stream.choice([0, bits + 1])), top_exponent(result))
    step = max(level - bits + 1, result.least_exponent)
    top = _TWO ** (level - step)
    pattern = Fraction(patterns(stream, bits, (1, 1)).item()) * top
    near = (
        abs(total) / _TWO**step if drop == 0 and total and abs(total) < _TWO ** (level + 1) else top
    )
    whole = math.floor(stream.choice([near, near, pattern, 2 * top - 1, top]))
    room = max(step - lowest, 2)
    below = stream.choice([room, stream.between(2, room), stream.between(2, min(room, 70))])
    rest = Fraction(stream.choice([0, 1, 1, 1]), 2) + stream.choice([0, 1, -1]) * _TWO**-below
    sign = stream.choice([1, 1, 1, -1]) * (-1 if total < 0 else 1)
    return sign * (whole + rest) * _TWO**step


def _spell(row: Array, rest: Fraction, format: Format, rungs: dict[int, int]) -> None:
    """Write as much of the rest as the rungs hold. Each is a lane and its weight's exponent."""
    least, top = format.least_exponent, top_exponent(format) - (format.name == "e4m3")
    while rest:
        lead = _exponent(rest)
        fitting = [lane for lane, weight in rungs.items() if least <= lead - weight <= top]
        if not fitting:
            return
        lane = max(fitting, key=lambda x: min(lead - rungs[x], least + format.precision))
        weight = rungs.pop(lane)
        unit = max(lead - format.precision + 1, least + weight)
        digits = math.trunc(rest / _TWO**unit)
        row[lane] = math.ldexp(digits, unit - weight)
        rest -= digits * _TWO**unit


def _with_scales(
    stream: Stream, setting: Setting, region: str, question: Question
) -> tuple[Question, Array]:
    """Powers of two that all lines share, and the exponent that they add to each lane."""
    length = question.length("K")
    added, where = np.zeros(length, np.int64), bands(setting, region)
    for side, scaled in zip("ab", setting.pair.scaled, strict=True):
        if scaled:
            name, format = f"{side}_scales", scaled.scale
            levels = stream.between(*where[name]) - stream.matrix(
                (scaled.scale_count(length),), 0, 9
            )
            levels = np.clip(levels, format.least_exponent, top_exponent(format))
            added += levels.repeat(scaled.block)[:length]
            values = power(1, levels[None] if side == "a" else levels[:, None])
            values = np.broadcast_to(values, question.inputs[name].codes.shape)
            question = with_inputs(question, **{name: tensor(values, format)})
    return question, added


def _rungs(stream: Stream, setting: Setting) -> tuple[list[int], int]:
    """The lanes that steer, and K. In `blocked` they are the last block."""
    pair = setting.pair
    if setting.profile == "blocked":
        length = pair.length * stream.between(2, 3)
        return stream.shuffled(range(length - pair.length, length)), length
    # Narrow elements reach far only through the scales of several blocks.
    more = 32 * any(pair.scaled)
    count = min(_MOST_RUNGS, 4 + 160 // pair.formats[0].precision) + more
    length = count + more + stream.choice([2, 3, 7, 19])
    return stream.shuffled(range(length))[:count], length


def _columns(stream: Stream, format: Format, column: Array, lanes: list[int], moves: bool) -> Array:
    """The column with its rungs, and then its multiples, whose sums lie at other heights."""
    top = min(int(np.frexp(np.abs(column).max())[1]) + 3, top_exponent(format))
    reach = min(top - format.least_exponent, 40)
    column[0, lanes] = power(1, top - np.arange(len(lanes)) * reach // (len(lanes) - 1))
    room = min(top_exponent(format) - top, 63) * moves
    shifts = np.array([0, *stream.matrix((_COLUMNS - 1 if room else 1,), 0, room)])[:, None]
    return power(column * np.resize([1, -1 if format.signed else 1], shifts.shape), shifts)


def _steered(stream: Stream, setting: Setting, variant: int) -> Question:
    """In `blocked` the rungs meet the accumulator as the earlier blocks leave it."""
    pair, region = setting.pair, _REGIONS[variant]
    (own, other), where, (lanes, length) = (
        pair.formats,
        bands(setting, region),
        _rungs(stream, setting),
    )
    rows = tensor(varied(stream, own, (_ROWS, length), where["a"], (0, 3, 12, 30)), own).binary64()
    column = tensor(varied(stream, other, (1, length), where["b"], (3, 12, 30)), other).binary64()
    rows[:, lanes] = 0
    columns = _columns(stream, other, column, lanes, region not in ("low", "high"))
    question, added = _with_scales(stream, setting, region, setting.of_values(rows, columns))
    weights = [Fraction(x) * _TWO ** int(n) for x, n in zip(columns[0], added, strict=True)]
    rungs = {lane: _exponent(weights[lane]) for lane in lanes}
    lowest = own.least_exponent + min(rungs.values())
    chained = finite_results(with_attributes(question, out_format=pair.accumulator.name))
    for row, accumulator in zip(rows, chained[:, 0], strict=True):
        products = (Fraction(x) * y for x, y in zip(row, weights, strict=True) if x)
        total = sum(products, Fraction()) if setting.profile == "exact" else Fraction(accumulator)
        _spell(row, _goal(stream, total, setting.result, lowest) - total, own, dict(rungs))
    return with_inputs(question, a=tensor(rows, own))


def _swarms(stream: Stream, setting: Setting, variant: int) -> Question:
    """A tie lacks n small terms, at each depth. Then n - 1, n or n + 1 of them follow."""
    pair, bits, count = setting.pair, setting.result.precision, (8, 32, 256)[variant]
    lead = min(pair.highest, top_exponent(setting.result) - 1, 60)
    gain = count.bit_length() - 1
    depths = np.arange(1, max(min(lead - bits - pair.lowest, 2 * bits + 64), 1) + 1)
    small = lead - bits - depths[stream.between(0, variant) % len(depths) :: variant + 1, None]
    sign = signs(stream, small.shape)
    terms = [Term(1.5, lead), Term(stream.choice([1, -1]), lead - bits), Term(-sign, small + gain)]
    tile = spelled(setting, [*terms, Term(sign, small)], range(8), 8)
    rows, column = tile.inputs["a"].binary64(), tile.inputs["b"].binary64().T
    lanes = [*range(6), *[lane for lane in (6, 7) if rows[:, lane].any()] * (count + 1)]
    each = (len(lanes) - 6) // (count + 1)
    kept = np.arange(len(lanes)) < len(lanes) - each * np.arange(3)[:, None]
    return setting.of_values(rows[:, lanes], column[:, lanes] * kept)


STEERED = Construction(
    "steered",
    _steered,
    lambda pair: len(_REGIONS) * pair.formats[0].signed,
    "BLK-ACCUMULATE RND-MODE",
    "Any bit of any product is lost, or a tie is misjudged.",
)
SWARMS = Construction(
    "swarms",
    _swarms,
    lambda pair: 3 * (pair.highest - pair.lowest > 30 and pair.formats[0].signed),
    "BLK-ACCUMULATE",
    "Terms that are each too small to count are dropped, though together they count.",
)
KINDS = (STEERED, SWARMS)
