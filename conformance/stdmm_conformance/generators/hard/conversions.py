"""Inputs to a conversion between any two formats, and the random bits that go with them."""

from functools import cache

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.formats import BINARY64, INT32, Format
from stdmm.core.rounding import MODES
from stdmm_conformance.generators.build import amended
from stdmm_conformance.generators.hard.lanes import not_finite
from stdmm_conformance.generators.hard.parts import dense, fitted, power, with_inputs
from stdmm_conformance.generators.hard.thresholds import midpoints, ranks_near, signed
from stdmm_conformance.operations.drawing import (
    Shape,
    edge_codes,
    from_ranks,
    random_words,
    special_codes,
    top_exponent,
)
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.recipes import ramp, repeated, seeded

EVERY_MODE = (*MODES, "stochastic")
BESIDE = np.array([0, 1, -1])
_WORD_ENDS = power(1, [8, 15, 16, 22, 31, 32, 63, 64])
"""Where an integer that is packed, or that is rounded by adding a constant, goes wrong."""


def is_fixed(format: Format) -> bool:
    """Whether the format's values are evenly spaced."""
    return format.emin == top_exponent(format)


def at_ranks(ranks: object, format: Format) -> Array:
    """The magnitudes of these ranks, which may pass the largest. Half a rank gives a tie."""
    places, count = np.asarray(ranks, np.float64), 1 << (format.precision - 1)
    binade = 0 if is_fixed(format) else np.maximum(places // count - 1, 0)
    return power(places - binade * count, format.least_exponent + binade)


def rank_in(stream: Stream, format: Format, level: int) -> int:
    """An even rank in the binade of 2^level, or as near to it as the format goes."""
    above, bits = min(level, top_exponent(format)) - format.emin, format.precision - 1
    fraction = stream.between(0, (1 << bits) - 1)
    return ((max(above, 0) << bits) + ((1 << bits) + fraction >> max(-above, 0))) & ~1


def landmarks(stream: Stream, format: Format, level: int) -> Array:
    """Values and ties of each parity: about zero, the least normal, 2^level and the largest."""
    if format.bits <= 4:
        return at_ranks(np.arange(1, 2 * format.largest_rank + 4) / 2, format)
    normal, top = 1 << (format.precision - 1), format.largest_rank
    even = rank_in(stream, format, level)
    carry = (even | normal - 1) + 1
    ranks = [0.5, 1, 1.5, normal - 1.5, normal - 0.5, normal, normal + 0.5]
    ranks += [even, even + 0.5, even + 1, even + 1.5, carry - 0.5, carry]
    return at_ranks([*ranks, top - 0.5, top, top + 0.5, top + 1, top + 1.5], format)


def both_signs(ranks: Array, format: Format) -> Array:
    """The codes of these magnitudes and of their negatives, each once."""
    twice = np.unique(ranks).repeat(2)
    return np.unique(from_ranks(twice, np.arange(twice.size) % 2 == 1, format))


def sticky_bits(source: Format, result: Format, rank: int, mode: str, unit: float = 1) -> Array:
    """Codes of which one low bit alone decides the rounding, by an even rank of the result."""
    start = at_ranks([rank + 0.5 * (mode in ("rne", "rna")), rank + 1], result) * unit
    low, high = ranks_near(start, 0, source).ravel().tolist()
    bits = 1 << np.arange(max(high - low - 1, 0).bit_length())
    ranks = np.maximum(low + (-bits if mode in ("rna", "rtz") else bits), 0)
    is_negative = np.full(bits.shape, mode == "rdn") | (bits % 3 == 1) & (mode != "rup")
    return from_ranks(ranks, is_negative & (result.signed or mode == "rdn"), source)


def convertible(codes: Array, source: Format, result: Format) -> Array:
    """Those that may be converted: a NaN needs a result that has one."""
    if result.nan_code is not None:
        return codes
    return codes[~np.isnan(Tensor(codes[None], source).binary64()[0])]


def is_exact(source: Format, result: Format) -> bool:
    """Whether the result holds every finite value of the source."""
    edges = Tensor(np.array([edge_codes(source)], code_dtype(source)), source).binary64()
    return np.array_equal(Tensor(fitted(edges, result), result).binary64(), edges)


def _level(stream: Stream, source: Format, result: Format) -> int:
    """A binade in which both formats have all their bits, if there is one."""
    high = min(top_exponent(source), top_exponent(result)) - 1
    return stream.between(min(max(source.emin, result.emin), high), high)


def at_edges(stream: Stream, source: Format, result: Format) -> Array:
    """The result's landmarks with their neighbours, and the source's own notable codes."""
    parts = [np.array([*edge_codes(source), *special_codes(source)], code_dtype(source))]
    if not is_exact(source, result):
        marks = landmarks(stream, result, _level(stream, source, result))
        parts.append(both_signs(ranks_near(marks, BESIDE, source), source))
    if is_fixed(result):
        parts.append(both_signs(ranks_near(_WORD_ENDS, 0, source), source))
    return convertible(np.unique(np.concatenate(parts)), source, result)


def in_detail(stream: Stream, source: Format, result: Format, mode: str) -> Array:
    """Each sticky bit. Under `rne` also every tie of a short result, payload and leading bit."""
    parts = [np.zeros(1, code_dtype(source))]
    if not is_exact(source, result):
        levels = [_level(stream, source, result), result.least_exponent + 1]
        ranks = [rank_in(stream, result, level) for level in levels]
        parts += [sticky_bits(source, result, rank, mode) for rank in ranks]
        # An integer's last place lies elsewhere in each binade.
        binades = range(1, 31) if INT32 in (source, result) else [source.emin - 1]
        ties = at_ranks([rank_in(stream, result, level) + 0.5 for level in binades], result)
        parts.append(signed(stream, ranks_near(ties, BESIDE[:2], source).ravel(), source))
    if mode == "rne":
        leads = 1 << np.arange(source.precision)
        ranks_below = stream.matrix(leads.shape, 0, 1 << 60) % leads
        parts.append(signed(stream, leads + ranks_below, source))
        parts.append(np.array(not_finite(source), code_dtype(source)))
        if result.bits <= 8:
            parts.append(signed(stream, ranks_near(midpoints(result), 0, source).ravel(), source))
    return convertible(np.unique(np.concatenate(parts)), source, result)


def one_of_each(stream: Stream, source: Format, result: Format) -> Array:
    """Thirteen codes, of which any second path through a converter is likely to get one wrong."""
    even, top = rank_in(stream, result, _level(stream, source, result)), result.largest_rank
    ranks = [even + 0.5, even + 1.5, even + 0.5, even + 0.75, 1.5, 0.5, 0.25, 0, top + 2, top + 2]
    steps = np.array([[0, 0, 1, 0, 0, 1, 0, 0, 0, 0]]).T
    is_negative = np.array([0, result.signed, 0, result.signed, 0, 0, 1, 1, 0, 1]) == 1
    codes = from_ranks(ranks_near(at_ranks(ranks, result), steps, source).T[0], is_negative, source)
    others = np.array([*special_codes(source)[:2], special_codes(source)[-2]], codes.dtype)
    return np.resize(convertible(np.append(codes, others), source, result), 13)


def for_thresholds(stream: Stream, source: Format, result: Format, width: int) -> Array:
    """Values whose discarded fraction begins at several depths, down to R's last bit and past."""
    least, level = result.least_exponent, _level(stream, source, result)
    depths = [0, 1, 2, width // 2, width - 1, width, width + 1]
    tops = np.array([[*[level] * 4, top_exponent(result), result.emin - 1]])
    tops = np.append(tops, least - np.array([depths]), axis=1)
    values = dense(stream, source, tops.shape, tops, 0)
    return fitted(values if result.signed else np.abs(values), source)


@cache
def every_code(source: Format, has_nan: bool) -> Tensor:
    """All the codes of a short format, with unlike ones side by side."""
    every = ramp(source, (1 << source.bits - 3, 8), 0, 0x9D % (1 << source.bits))
    if has_nan or source.nan_code is None:
        return every
    return Tensor(convertible(every.codes.ravel(), source, INT32)[None], source)


def every_exponent(stream: Stream, source: Format, shape: Shape) -> Tensor:
    """Finite codes that rise evenly from the least to the largest, with the signs in turn."""
    step = (source.largest_rank // (shape[0] * shape[1]) - 1) | 1
    # A step that is near to a power of two would leave the leading fraction bits alone.
    step -= 2 * stream.between(0, step >> 11)
    first = stream.between(0, step) << source.padding | source.sign_mask * stream.between(0, 1)
    return ramp(source, shape, first, step << source.padding | source.sign_mask)


def with_random(question: Question, random: Tensor, width: int) -> Question:
    """The question under stochastic rounding, with these bits."""
    return amended(question, {"random": random}, rounding="stochastic", random_width=width)


def with_drawn_bits(stream: Stream, question: Question, width: int) -> Question:
    """Each value has an R of its own, from a recipe."""
    shape, format = question.inputs["x"].codes.shape, INT32 if width <= 32 else BINARY64
    if width == 64:
        return with_random(question, ramp(format, shape, stream.word(), stream.word() | 1), width)
    return with_random(
        question, seeded(format, shape, stream.word(), 0, 2**width - 1, False), width
    )


def with_notable_bits(question: Question, width: int) -> Question:
    """All of x once for each R at which a value, a tie or a neighbour of theirs changes sides."""
    x, half = question.inputs["x"], 1 << width - 1
    words = [[word % (2 * half)] for word in (0, 1, half - 1, half, -1)]
    rows, columns = x.codes.shape
    # With no common factor, every row of x meets every word.
    words += words[-1:] * next(n for n in range(9) if np.gcd(len(words) + n, rows) == 1)
    shape, random = (rows * len(words), columns), random_words(words, width)
    question = with_inputs(question, x=Tensor(repeated(x.codes, shape), x.format))
    return with_random(question, Tensor(repeated(random.codes, shape), random.format), width)
