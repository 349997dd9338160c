"""Inputs to a quantization into any format that has one, under any rule."""

from dataclasses import dataclass

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.formats import BINARY32, E8M0, SCALABLE, UE4M3, Format
from stdmm.core.scaling import NVFP4, ScaledFormat
from stdmm_conformance.generators.hard.conversions import (
    BESIDE,
    at_ranks,
    both_signs,
    landmarks,
    rank_in,
    sticky_bits,
)
from stdmm_conformance.generators.hard.parts import dense, fitted, power
from stdmm_conformance.generators.hard.thresholds import midpoints, nudged, ranks_near, signed
from stdmm_conformance.operations.drawing import (
    Shape,
    from_ranks,
    negated,
    special_codes,
    top_exponent,
)
from stdmm_conformance.operations.question import Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.recipes import ramp, seeded

DESTINATIONS = (*(ScaledFormat(element, E8M0, 32) for element in SCALABLE), NVFP4)


@dataclass(frozen=True)
class Quantizer:
    """From `source` into `scaled`. NVFP4 has the tensor scale `g` in place of a rule."""

    source: Format
    scaled: ScaledFormat
    rule: str = "floor"
    g: float = 1

    @property
    def largest(self) -> float:
        """The greatest element."""
        return float(at_ranks(self.scaled.element.largest_rank, self.scaled.element))

    @property
    def turn(self) -> float:
        """The significand of a block's greatest magnitude at which the rule changes its scale."""
        even = 2 - 2.0**-self.scaled.element.precision
        return {"even": even, "rceil": 2 * np.frexp(self.largest)[0]}.get(self.rule, 1)

    def units(self, stream: Stream) -> list[float]:
        """What an element of 1 is worth in a usual block, in the least and in the greatest."""
        if self.scaled == NVFP4:
            ranks = [stream.between(40, 100), stream.between(1, 7), UE4M3.largest_rank]
            return list(at_ranks(ranks, UE4M3) * self.g)
        top = top_exponent(self.scaled.element)
        least = max(self.source.emin - top - 2, -127)
        most = min(top_exponent(self.source) - top, 127)
        usual = stream.between(max(most - 9, least) if most < 20 else -20, min(most, 20))
        return list(power(1, [usual, least, most]))


def _under(stream: Stream, job: Quantizer, unit: float, codes: Array, length: int) -> Array:
    """Blocks of those codes that leave the scale at `unit`. One lane of each sets that scale."""
    limit = 2.0 ** top_exponent(job.scaled.element) if job.rule == "ceil" else job.largest
    head = ranks_near(np.array([limit * unit]), 0, job.source).ravel()
    sizes = np.abs(
        Tensor(np.append(codes, signed(stream, head, job.source))[None], job.source).binary64()
    )[0]
    codes = codes[sizes[:-1] <= sizes[-1]]
    count = -(-len(codes) // (length - 1))
    rest = np.resize(codes[stream.shuffled(range(len(codes)))], (count, length - 1))
    heads = signed(stream, head.repeat(count), job.source)
    return np.insert(rest, stream.between(0, length - 1), heads, axis=1)


def elements(stream: Stream, job: Quantizer, mode: str, length: int) -> Array:
    """Blocks of this length: quotients at the element's landmarks, beyond it, and far under it."""
    source, element = job.source, job.scaled.element
    usual, *ends = job.units(stream)
    marks = landmarks(stream, element, top_exponent(element) - 1)
    near = both_signs(ranks_near(marks * usual, BESIDE, source), source)
    even = rank_in(stream, element, top_exponent(element) - 1)
    own = [near, sticky_bits(source, element, even, mode, usual), both_signs(np.arange(2), source)]
    if mode == "rne" and element.bits > 4:
        own.append(nudged(stream, midpoints(element) * usual, BESIDE[:1], source))
    parts = [_under(stream, job, usual, np.unique(np.concatenate(own)), length)]
    for unit in ends:
        picked = marks[stream.matrix((length - 4,), 0, len(marks) - 1)] * unit
        ranks = ranks_near(picked, stream.matrix((len(picked), 1), -2, 2) // 2, source).ravel()
        least = np.array([1, 1, 1 << source.precision - 1])
        parts.append(
            _under(stream, job, unit, signed(stream, np.append(ranks, least), source), length)
        )
    # NVFP4's greatest scale is clamped, so that these overflow there too.
    beyond = at_ranks(element.largest_rank + np.array([0, 0.5, 1]), element)
    ranks = ranks_near(beyond * (ends[1] if job.scaled == NVFP4 else usual), BESIDE, source)
    over = both_signs(ranks.ravel()[[0, 1, 3, 4, 5, 8]], source)
    return np.vstack([*parts, np.resize(over, length)])


def turns(stream: Stream, job: Quantizer) -> Array:
    """Blocks of one value: where each rule turns, at each end of the source and of the scale."""
    source, top = job.source, top_exponent(job.scaled.element)
    levels = np.array([stream.between(-9, 9), source.emin, source.emin - 1, top_exponent(source)])
    clamps = top + np.array([-129, -128, -127, -126, 126, 127, 128, 129])
    levels = np.union1d(levels, clamps[(source.least_exponent < clamps) & (clamps <= levels[3])])
    own = power(job.turn, np.append(levels, source.least_exponent + np.arange(10)))
    others = [Quantizer(source, job.scaled, rule).turn for rule in ("floor", "even", "rceil")]
    others += [1.5, 2 - 2.0 ** -(job.scaled.element.precision + 1), 2]
    bits = 1 << np.arange(source.precision - 1)
    parts = [
        nudged(stream, np.append(own, power(others, 3)), BESIDE, source),
        nudged(stream, power([job.turn], -3), bits if "ceil" in job.rule else -bits, source),
        signed(stream, np.array([0, *bits[10:], source.largest_rank]), source),
    ]
    return np.concatenate(parts)[:, None]


def every_turn(job: Quantizer, is_above: bool) -> Tensor:
    """Blocks of one value, just under or over the rule's turn, in each binade of a scale."""
    source = job.source
    low, high = max(source.emin + 1, -135), min(top_exponent(source), 145)
    step = int(is_above) - ("ceil" not in job.rule)
    first = ranks_near(power([job.turn], low), step, source).item()
    binade = 1 << source.precision - 1
    return ramp(source, (high - low + 1, 1), first, binade | source.sign_mask)


def rivals(stream: Stream, job: Quantizer, length: int) -> Array:
    """Rows of one magnitude just under a turn, but for one lane that is a last place greater.

    Further rows are all alike, or have what is not finite in one block and not in the next.
    """
    source, unit = job.source, job.units(stream)[0]
    turn = job.turn * 2.0 ** top_exponent(job.scaled.element) * unit
    if job.scaled == NVFP4:
        turn = 6 * job.g * float(at_ranks(stream.between(20, 50) * 2 + 0.5, UE4M3))
    is_strict = "ceil" in job.rule or job.scaled == NVFP4
    under = ranks_near(np.array([turn]), int(is_strict) - 1, source).item()
    rows = np.tile(signed(stream, np.full((length, 1), under), source), length)
    np.fill_diagonal(rows, signed(stream, np.full(length, under + 1), source))
    top, (infinity, negative, *nans) = source.largest_rank, special_codes(source)
    fills = [*both_signs(np.array([0, 1, top]), source), infinity, nans[0]]
    fills += [rows[0, 1]] * 4 + [source.sign_mask, top]
    others = np.tile(np.array(fills, code_dtype(source))[:, None], length)
    lane = stream.between(1, job.scaled.block - 1)
    others[-6, [0, lane]] = infinity, negative
    others[[-5, -4, -3, -2, -1], [-1, 0, lane, lane, -1]] = (
        nans[1],
        nans[-1],
        negative,
        nans[3],
        infinity,
    )
    return np.vstack([rows, others])


def scale_ties(stream: Stream, job: Quantizer) -> Array:
    """NVFP4's blocks of two: the greater at each landmark of the scale, and an element's tie."""
    marks = np.append(landmarks(stream, UE4M3, stream.between(-3, 7)), [2.0**-11, 2.5 * 2**-9, 2e4])
    heads = nudged(stream, 6 * job.g * marks, BESIDE, job.source)
    scales = Tensor(fitted([np.clip(marks, 2.0**-9, 448)], UE4M3, "rne"), UE4M3).binary64()[0]
    ties = midpoints(NVFP4.element)[stream.matrix(marks.shape, 0, 6)] * scales * job.g
    return np.stack([heads, nudged(stream, ties, BESIDE, job.source)], axis=1)


def tensor_maxima(stream: Stream, source: Format) -> Array:
    """Codes from which NVFP4's computed tensor scale is a tie, a limit, zero, or hard to round."""
    usual = rank_in(stream, BINARY32, stream.between(-9, 3))
    ranks = [0.5, 1.5, 2.5, 2**22 + 0.5, 2**23 - 0.5, usual + 0.5, usual + 1.5]
    ranks += [BINARY32.largest_rank + 0.5]
    near = ranks_near(2688 * at_ranks(ranks, BINARY32), BESIDE, source).ravel()
    tops = stream.matrix((1, 5), max(source.emin, -126), min(top_exponent(source), 127))
    drawn = fitted(np.abs(dense(stream, source, tops.shape, tops, 0)), source)[0]
    ends = [0, 1, source.largest_rank, *fitted([2688, 1], source)]
    return np.unique(np.concatenate([near, drawn.astype(np.int64), np.array(ends, np.int64)]))


def around_maximum(stream: Stream, source: Format, rank: int, shape: Shape, place: int) -> Array:
    """Lesser values, and this greatest one at that index. Often a neighbour is not finite."""
    lesser = from_ranks(np.array([max(rank - (1 << source.precision), 0)]), np.array(False), source)
    codes = np.resize(np.append(lesser, negated(lesser, source))[[0, 1, 1, 0, 1, 0, 0]], shape)
    codes.flat[place] = signed(stream, np.array([rank]), source)[0]
    if stream.between(0, 1):
        codes.flat[place - 1] = stream.choice(special_codes(source))
    return codes


def in_bulk(stream: Stream, job: Quantizer, style: str, shape: Shape) -> Tensor:
    """Values from a recipe: `near` in size to each other, `far` apart, or in a slow `drift`."""
    source = job.source
    binade = 1 << source.precision - 1
    if style == "drift":
        step = stream.between(binade // 40, binade // 16) | 1
        first = int(fitted([2.0**-14 if source.emin < -14 else 0], source)[0])
        return ramp(source, shape, first, step << source.padding | source.sign_mask)
    level = stream.between(-5, 7)
    ends = power(1.1, [level - 7, level] if style == "near" else [-190, 145])
    low, high = fitted(ends, source).tolist()
    return seeded(source, shape, stream.word(), low, high)
