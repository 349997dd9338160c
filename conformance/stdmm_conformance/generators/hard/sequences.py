"""What one step leaves to the next: sequences of sums, of fused products and of block scales."""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.blocked import block_length
from stdmm.core.encoding import encode
from stdmm.core.rounding import MODES
from stdmm.core.values import finite
from stdmm_conformance.generators.covering import covering
from stdmm_conformance.generators.hard.parts import (
    Construction,
    Setting,
    Term,
    dense,
    power,
    significands,
    signs,
    spell,
    tensor,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.operations.drawing import edge_codes, special_codes, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream

_STEPS = 4


def _sizes(pair: Pair) -> list[tuple[float, int]]:
    """The magnitudes of a step, as a significand and an exponent. Two of the last overflow."""
    lead, acc = min(pair.highest, 60), pair.accumulator
    half, least = lead - acc.precision, max(pair.lowest, acc.least_exponent - 1)
    found = [(1, lead), (1.5, lead), (1, half), (1.5, half + 1), (1.5, max(half - 40, least))]
    return [*found, (1.5, least + 1), (1.5, min(pair.highest, top_exponent(acc)))]


@cache
def _orders(count: int) -> Array:
    """Rows of numbers under `count`, in which any two steps have every pair."""
    rows = covering("steps", {str(step): range(count) for step in range(_STEPS)})
    return np.array([list(row.values()) for row in rows])


def _steps(stream: Stream, setting: Setting, variant: int) -> Question:
    """The rows choose each step's magnitude, and the columns whether it is added or taken away.

    The steps are four blocks; or c and three blocks; or four segments, which in the last variant
    saturation and a directed mode must not reach.
    """
    pair, has_c, is_split = setting.pair, variant == 1, variant >= 2
    sizes = [*_sizes(pair), (np.inf, pair.unit)]
    table = np.array(stream.shuffled(sizes))[_orders(len(sizes))]
    table[:, :, 0] *= signs(stream, (len(table), 1))
    terms = [Term(x[:, :1], x[:, 1:].astype(np.int64)) for x in table.swapaxes(0, 1)]
    step = max(block_length(*pair.formats), 2) if setting.profile == "blocked" else 2
    starts = np.arange(_STEPS - has_c) * (32 if is_split else step)
    turns = np.array([(1, *rest) for rest in product((1, -1, 0), repeat=_STEPS - 1)])
    lines = [np.zeros((count, starts[-1] + 2)) for count in (len(table), len(turns))]
    if pair.formats[0].nan_code is None:
        terms = [Term(np.nan_to_num(x, posinf=1, neginf=-1), e) for x, e in terms]
    spell(pair, terms[has_c:], [(start, start + 1) for start in starts.tolist()], lines)
    for lane in (starts, starts + 1):
        lines[1][:, lane] *= turns[:, has_c:]
    question = setting.of_values(*lines)
    if has_c:
        c = power(*terms[0]).repeat(len(turns), axis=1)
        return with_inputs(question, c=tensor(c, pair.accumulator))
    if variant == 3:
        question = with_attributes(question, saturate=True, rounding=stream.choice(MODES[2:]))
    return with_attributes(question, split=32) if is_split else question


def _fused_steps(stream: Stream, setting: Setting, variant: int) -> Question:
    """A hard significand fills the accumulator, and one product meets it.

    The product lies at any distance, or about half a last place below, or cancels it to any depth.
    This is done in the middle of the range, twice, and at each end.
    """
    pair, shape = setting.pair, (56, 1)
    acc, bits, way = pair.accumulator, pair.accumulator.precision, variant % 4
    level = (0, 0, acc.emin + stream.between(0, 3), top_exponent(acc))[variant // 4]
    first, second, other = (significands(stream, bits, shape) for _ in range(3))
    plain = stream.matrix(shape, 0, 1) == 0
    if way == 3:
        first = np.where(plain, first, 1 + power(first - 1, -stream.matrix(shape, 0, bits)))
        near = (power(x * signs(stream, shape), -stream.matrix(shape, 0, bits)) for x in (1, other))
        lines = [np.hstack([first, -first - next(near)]), np.hstack([second, second + next(near)])]
        lines[1] = np.where(plain, lines[1] / second, lines[1])
    else:
        low, high = ((-2 * bits - 4, bits + 4), (-bits - 2, -bits + 1), (-bits, 1))[way]
        far = power(other * signs(stream, shape), stream.matrix(shape, low, high))
        factors = power(np.where(plain, 1, second), stream.matrix(shape, 0, way != 1))
        lines = [np.hstack([first, factors]), np.hstack([np.ones(shape), far])]
    rows, columns = power(lines[0], level // 2), power(lines[1], level - level // 2)
    return setting.of_values(rows * signs(stream, shape), columns)


def _multiples(stream: Stream, setting: Setting, variant: int) -> Question:
    """Significands just off thirds, fifths and sevenths, whose small multiples carry far."""
    bits = setting.pair.accumulator.precision - 1
    parts = ((1, 3), (2, 3), (1, 5), (3, 5), (2, 7), (5, 7))
    fractions = [(n << bits) // d + (1 << start) for n, d in parts for start in (0, bits // 3)]
    rows = 1 + power(np.array(fractions)[:, None], -bits)
    return setting.of_values(rows, significands(stream, bits + 1, (6, 1)))


def _lifted(stream: Stream, setting: Setting, variant: int) -> Question:
    """A huge factor lifts a subnormal, and the sum before it lies at each distance below that."""
    acc = setting.pair.accumulator
    least, level, bits = acc.least_exponent, top_exponent(acc) - 4, acc.precision
    tiny = dense(stream, acc, (4, 1), least + np.array([[0], [1], [bits // 2], [bits - 2]]), 0)
    gaps = np.array([1, 2, 3, bits // 2, *range(bits - 2, bits + 3)])[:, None]
    before = dense(stream, acc, gaps.shape, least + level - gaps, 0)
    rows = np.hstack([np.ones(tiny.shape), tiny])
    return setting.of_values(rows, np.hstack([before, dense(stream, acc, gaps.shape, level, 0)]))


def _scale_steps(stream: Stream, setting: Setting, variant: int) -> Question:
    """Each notable scale of A meets each of B, in the first block, the second, or a short last.

    That block is like the others, or is zero, or is alone, or is not finite.
    """
    pair, lines, scales = setting.pair, [], {}
    step = max(x.block for x in pair.scaled if x)
    length, place = 2 * step + 3, variant * step
    lanes = np.array([1, step + 1, 2 * step + 1])
    for side, format, scaled in zip("ab", pair.formats, pair.scaled, strict=True):
        motif = np.zeros((4, length))
        motif[:, lanes] = dense(stream, format, (1, 3), 1, 1)
        motif[1, lanes[variant]], motif[2, np.delete(lanes, variant)] = 0, 0
        motif[3, lanes[variant]] = 1 if format.nan_code is None else np.inf
        if scaled is None:
            lines.append(motif)
            continue
        notable = [encode(finite(n, 0), scaled.scale) for n in (1, 2)]
        notable += special_codes(scaled.scale)[:3]
        notable += edge_codes(scaled.scale)[:: 1 + scaled.scale.signed][:3]
        notable += edge_codes(scaled.scale)[-1:]
        shape = len(notable) * len(motif), scaled.scale_count(length)
        codes = np.full(shape, notable[0], code_dtype(scaled.scale))
        codes[:, place // scaled.block] = np.repeat(np.array(notable, codes.dtype), len(motif))
        scales[f"{side}_scales"] = Tensor(codes if side == "a" else codes.T.copy(), scaled.scale)
        lines.append(np.tile(motif, (len(notable), 1)))
    return with_inputs(setting.of_values(*lines), **scales)


STEPS = Construction(
    "steps", _steps, lambda _: 4, "BLK-ACCUMULATE BLK-ORDER", "One step spoils a later one."
)


def _if_wide(count: int) -> Callable[[Pair], int]:
    return lambda pair: count * (pair.formats == (pair.accumulator,) * 2)


MULTIPLIERS = (
    Construction(
        "multiples",
        _multiples,
        _if_wide(1),
        "SPC-PRODUCT",
        "A multiplier loses a long carry.",
        True,
    ),
    Construction(
        "lifted",
        _lifted,
        _if_wide(1),
        "FMT-SUBNORMAL",
        "A subnormal's product leaves no guard bits.",
        True,
    ),
)
FUSED_STEPS = Construction(
    "fused-steps",
    _fused_steps,
    _if_wide(16),
    "BLK-ACCUMULATE BLK-OVERFLOW",
    "A fused multiply-add fails at one distance, carry or depth.",
)
SCALE_STEPS = Construction(
    "scale-steps",
    _scale_steps,
    lambda pair: 3 * any(pair.scaled),
    "FMT-SCALE SCL-SPECIAL",
    "One kind of scale is mishandled in one place, or beside one kind of block.",
)
KINDS = (STEPS, FUSED_STEPS, *MULTIPLIERS, SCALE_STEPS)
