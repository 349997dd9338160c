"""Values at, and one bit away from, every point at which a conversion or quantization changes."""

from fractions import Fraction
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.formats import BINARY32, UE4M3, Format
from stdmm.core.scaling import NVFP4, ScaledFormat, scaled_format_named
from stdmm_conformance.generators.hard.lanes import not_finite
from stdmm_conformance.generators.hard.parts import (
    FAST,
    dense,
    fitted,
    power,
    significands,
    signs,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.operations.drawing import from_ranks, random_words, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream


def magnitudes(format: Format) -> Array:
    """The format's values from zero up, and the one that would follow its largest."""
    ranks = np.arange(format.largest_rank + 1)
    values = Encoded(from_ranks(ranks, ranks < 0, format), format).binary64()
    return np.append(values, 2 * values[-1] - values[-2])


def midpoints(format: Format) -> Array:
    """The ties between them."""
    values = magnitudes(format)
    return (values[1:] + values[:-1]) / 2


def ranks_near(values: Array, steps: Any, source: Format) -> Array:
    """The rank nearest to each magnitude, moved by each number of steps along a new last axis."""
    ranks = (fitted(values, source, "rne") >> source.padding).astype(np.int64)
    return np.clip(ranks[..., None] + steps, 0, source.largest_rank)


def signed(stream: Stream, ranks: Array, source: Format) -> Array:
    """The codes of these ranks, each with a random sign."""
    return from_ranks(ranks, stream.matrix(ranks.shape, 0, 1) == 1, source)


def nudged(stream: Stream, values: Array, steps: Array, source: Format) -> Array:
    """The code nearest to each value, moved by each number of steps, with a random sign."""
    return signed(stream, ranks_near(values, steps, source).reshape(*values.shape[:-1], -1), source)


def single_bits(source: Format, kept: int) -> Array:
    """No step, and each power of two under the `kept` leading bits, both ways."""
    bits = 1 << np.arange(source.precision - kept)
    return np.array([0, *bits, *-bits])


def conversion(stream: Stream, source: Format, result: Format) -> Array:
    """Every tie with each single bit, every value, every exponent, and all that is not finite."""
    exponents = np.arange(source.least_exponent, top_exponent(source) + 1)
    near = np.array([0, 1, -1])
    parts = [
        nudged(stream, midpoints(result), single_bits(source, result.precision + 1), source),
        nudged(stream, magnitudes(result), near, source),
        nudged(stream, power(1, exponents), near, source),
        np.array(not_finite(source), code_dtype(source)),
    ]
    return np.concatenate(parts)[None, :]


def _neighbours(size: Fraction, format: Format) -> tuple[Fraction, Fraction]:
    """The magnitude at or under this one, and the step to the next."""
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, format.emin) - format.precision + 1)
    return size // step * step, step


def at_stochastic_edges(question: Question, above: Array) -> Question:
    """Each R is the greatest that rounds its value down; or where `above` is 1, one more."""
    values, width = question.inputs["x"].binary64(), question.attributes["random_width"]
    format, _ = next(iter(question.outputs().values()))
    scales, whole = np.ones(values.shape), Fraction(1)
    if question.operation == "quantize":
        scaled, answer = scaled_format_named(question.destination), FAST.answer(question)
        scales = Encoded(answer["scales"], scaled.scale).binary64().repeat(scaled.block, axis=1)
        if "tensor_scale" in answer:
            whole = Fraction(Encoded(answer["tensor_scale"], BINARY32).binary64().item())
    most, words = (1 << width) - 1, np.zeros(values.shape, np.uint64)
    is_finite = np.isfinite(values) & np.isfinite(scales[:, : values.shape[1]])
    for at in zip(*np.nonzero(is_finite), strict=True):
        size = abs(Fraction(values[at])) / (Fraction(scales[at]) * whole)
        below, step = _neighbours(size, format)
        words[at] = min(most - int((size - below) / step * (most + 1)) + int(above[at]), most)
    return with_inputs(question, random=random_words(words, width))


def on_both_sides(question: Question, width: int) -> Question:
    """Stochastic rounding of x twice: with the greatest R that rounds down, and with one more."""
    x = question.inputs["x"]
    twice = Tensor(np.tile(x.codes, (2, 1)), x.format)
    question = with_attributes(question, rounding="stochastic", random_width=width)
    question = with_inputs(question, x=twice, random=random_words(0 * twice.codes, width))
    return at_stochastic_edges(question, np.indices(twice.codes.shape)[0] // len(x.codes))


def _blocks(values: Array, first: Array, length: int) -> Array:
    """Rows of whole blocks that hold each row's values. Every block begins with its row's first."""
    count = -(-values.shape[1] // (length - 1))
    rest = values[:, np.arange(count * (length - 1)) % values.shape[1]]
    rest = rest.reshape(len(values), count, length - 1)
    heads = np.broadcast_to(first.reshape(-1, 1, 1), (len(values), count, 1))
    return np.concatenate([heads, rest], axis=2).reshape(len(values), -1)


def _element_ties(stream: Stream, source: Format, scaled: ScaledFormat, unit: float) -> Array:
    """Every tie of an element, under several scales. `unit` is NVFP4's tensor scale."""
    element = scaled.element
    if scaled == NVFP4:
        scales, steps = magnitudes(UE4M3)[1:-1:3, None] * unit, np.array([0, 1, -1])
    else:
        exponents = [-127, stream.between(-100, 100), 127 - top_exponent(element)]
        scales, steps = power(1, exponents)[:, None], np.array([0, 1, -1])
        if element.bits < 8:
            steps = single_bits(source, element.precision + 1)
    ties = midpoints(element)[: -1 if scaled == NVFP4 else None]
    codes = nudged(stream, ties * scales, steps, source)
    return _blocks(codes, fitted(magnitudes(element)[-2] * scales, source, "rne"), scaled.block)


def _scale_edges(stream: Stream, source: Format, scaled: ScaledFormat, unit: float) -> Array:
    """The greatest magnitude of a short block, at each point at which a rule changes its scale."""
    if scaled == NVFP4:
        edges = 6 * unit * np.append(midpoints(UE4M3), 448)
    else:
        exponents = np.arange(source.least_exponent, top_exponent(source) + 1)
        largest, bits = magnitudes(scaled.element)[-2], scaled.element.precision
        turns = np.array([1, 1, 1, 2 * np.frexp(largest)[0], 2 - power(1, -bits)])
        edges = power(turns[stream.matrix(exponents.shape, 0, 4)], exponents)
    return nudged(stream, edges, np.array([0, 1, -1]), source)[:, None]


def _lanes(stream: Stream, source: Format, scaled: ScaledFormat, unit: float) -> Array:
    """The greatest magnitude, of each sign, and each code that is not finite, in every lane."""
    length, level = scaled.block, np.frexp(unit)[1] + 5
    others = fitted(dense(stream, source, (1, length), level, 4), source)
    greatest = fitted(power([1, -1, 1.75], level + 1), source).tolist()
    codes = np.array([*greatest, *not_finite(source)[:3]], others.dtype)
    rows = np.tile(others, (len(codes) * length, 1))
    rows[np.arange(len(rows)), np.arange(len(rows)) % length] = np.repeat(codes, length)
    payloads = np.tile(others, (len(not_finite(source)), 1))
    payloads[:, stream.between(0, length - 1)] = not_finite(source)
    return np.vstack([rows, payloads])


def _ranges(stream: Stream, source: Format, scaled: ScaledFormat, unit: float) -> Array:
    """Blocks of zeros, of subnormals and of the largest values; each distance and element."""
    shape, top = (1, scaled.block), top_exponent(source)
    below = np.arange(top - source.least_exponent + 1)[None, :]
    falling = power(signs(stream, below.shape) * significands(stream, 24, below.shape), top - below)
    rows = [
        dense(stream, source, shape, level, 30) for level in (source.emin - 1, source.emin + 9, top)
    ]
    rows += [
        0 * rows[0],
        _blocks(falling, power([1.5], top), scaled.block).reshape(-1, scaled.block),
    ]
    every = magnitudes(scaled.element)[None, :-1] * 8
    rows += [
        _blocks(x, every[:, -1], scaled.block).reshape(-1, scaled.block) for x in (every, -every)
    ]
    return fitted(np.vstack(rows), source)


def _spans(stream: Stream, source: Format, scaled: ScaledFormat, unit: float) -> Array:
    """Short blocks with their greatest at any height, and the rest anywhere down to the least."""
    least, top = source.least_exponent, top_exponent(source)
    heights = np.arange(11) * (min(top, 127) - max(least, -127)) // 11
    tops = np.append(top, min(top, 127) - heights)[:, None]
    lower = dense(stream, source, (len(tops), 2), tops, top - least)
    ends = [dense(stream, source, tops.shape, x, 0) for x in (tops, least + 1)]
    return fitted(np.hstack([lower, *ends]), source)


QUANTIZATION = {
    "element-ties": (_element_ties, "QNT-ELEMENT", "A quotient is rounded twice, or inexactly."),
    "scale-edges": (_scale_edges, "QNT-CLAMP", "The scale changes at the wrong magnitude."),
    "lanes": (_lanes, "QNT-SPECIAL", "One lane is left out of a block's greatest magnitude."),
    "ranges": (_ranges, "QNT-CLAMP QNT-ELEMENT", "A quotient overflows, or loses its sign."),
    "spans": (_spans, "QNT-ELEMENT", "The exponent of a tiny quotient wraps round."),
}
"""For each kind: what makes its codes, the requirements, and the fault."""
