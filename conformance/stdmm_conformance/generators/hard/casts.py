"""Every kind of hard value at once, in a small input to a conversion or a quantization."""

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.formats import Format
from stdmm.core.scaling import NVFP4, ScaledFormat
from stdmm_conformance.generators.hard.edges import near_edges
from stdmm_conformance.generators.hard.parts import dense, fitted, power, signs
from stdmm_conformance.generators.hard.thresholds import magnitudes, midpoints, nudged
from stdmm_conformance.operations.drawing import (
    Shape,
    edge_codes,
    negated,
    special_codes,
    top_exponent,
)
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.recipes import repeated

_WIDTH = 7


def to_convert(stream: Stream, source: Format, result: Format) -> Array:
    """One row: each edge of the result with its neighbours, and the source's own notable codes."""
    steps = np.array([0, 1, -1])
    near = np.unique(nudged(stream, near_edges(result, stream.between(-3, 9)), steps, source))
    levels = np.array([[result.least_exponent - 2, result.emin - 1, 3, top_exponent(result)] * 3])
    others = [*edge_codes(source), *special_codes(source)]
    parts = [
        np.union1d(near, negated(near, source)),
        fitted(dense(stream, source, levels.shape, levels, 2)[0], source),
        np.array(others, code_dtype(source)),
    ]
    codes = np.concatenate(parts)
    if result.nan_code is None:
        codes = codes[~np.isin(codes, special_codes(source)[2 * source.has_infinity :])]
    return codes[None, stream.shuffled(range(len(codes)))]


def to_quantize(
    stream: Stream, source: Format, scaled: ScaledFormat, unit: float, shape: Shape
) -> Array:
    """Each row has a level and a kind of greatest magnitude, beside ties of the element format.

    The last rows hold zeros, and what is not finite. `unit` is NVFP4's tensor scale.
    """
    element, top = scaled.element, top_exponent(scaled.element)
    ends = [source.least_exponent + 2, source.emin - 1, top - 128, top_exponent(source)]
    ends = [-9, -5, 10, 12] if scaled == NVFP4 else ends
    levels = np.array([*stream.matrix((7,), -5, 8), *ends, *ends[:2], 0, 1, 2, 3])[:, None]
    largest = magnitudes(element)[-2]
    turns = [2.0**top, largest, power(2 - power(1, -element.precision), top), power(1.3, top)]
    ties = np.append(midpoints(element)[:2].repeat(element.bits**2 // 8), midpoints(element)[:-1])
    values = ties[stream.matrix((len(levels), _WIDTH), 0, len(ties) - 1)]
    values[:, -2:] = np.abs(dense(stream, source, (len(levels), 2), 0, np.array([[2, 20]])))
    values[:, -2:] *= 2.0 ** (top - 1)
    values[:, 0] = np.resize(
        stream.shuffled(turns + [largest] * 3 * (scaled == NVFP4)), len(levels)
    )
    values = power(values * unit, levels - top) * signs(stream, values.shape)
    codes = fitted(values, source, "rne", saturate=True)
    # The neighbours of a code of either sign differ from it by one.
    steps = stream.matrix(codes.shape, -1, 1) * (1 << source.padding)
    moved = (codes.astype(np.int64) + steps).astype(codes.dtype)
    ranks = (codes & code_dtype(source).type(source.sign_mask - 1)) >> source.padding
    codes = np.where((ranks > 0) & (ranks < source.largest_rank), moved, codes)
    codes[-3] = fitted(0 * values[-3], source)
    rows = repeated(np.roll(codes, stream.between(0, _WIDTH), axis=1), (len(codes), shape[1]))
    for row, code in zip((-1, -2), stream.shuffled(special_codes(source)[:4]), strict=False):
        rows[row, stream.between(0, shape[1] - 1)] = code
    # A block that is unlike its neighbours shows a scale that is taken from the wrong one.
    for row in (0, 1, -4):
        rows[row, stream.between(0, shape[1] - 1)] = fitted(9 * values[row, :1], source, "rtz")[0]
    return repeated(rows, shape)


def to_attend(stream: Stream, format: Format, shape: Shape, places: list[int]) -> Array:
    """Lines of several levels, each with one outlier. Some have a special at one of the places."""
    tops = [0, 1, stream.choice([format.emin, -20, -9, 12, top_exponent(format) // 2]), 3, 0, 0, 2]
    spreads = np.array([[3, 9, 4, 25, 3, 3, 0]]).T
    motif = dense(stream, format, (len(tops), _WIDTH), np.array([tops]).T, spreads)
    values = repeated(motif, (min(len(tops), shape[0]), shape[1]))
    for line in values:
        line[stream.between(0, shape[1] - 1)] *= stream.choice(
            [5, 40, 2**13, 2.0 ** min(top_exponent(format) - 4, 27)]
        )
    for line in values[4:6] if format.nan_code is not None else ():
        line[stream.choice(places)] = stream.choice([np.inf, -np.inf, np.nan])
    values[6:, : shape[1] // 32 * 16] *= shape[1] > 100 or 0
    return repeated(fitted(values, format), shape)
