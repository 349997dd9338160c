"""Operands of a causal product, whose lines are hard in the past, the diagonal or the future."""

from itertools import product
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.causal import TILE
from stdmm.core.formats import Format
from stdmm.core.scaling import ScaledFormat
from stdmm_conformance.generators.hard.blocks import Quantizer
from stdmm_conformance.generators.hard.conversions import at_ranks, landmarks, rank_in
from stdmm_conformance.generators.hard.parts import dense, fitted, power, signs
from stdmm_conformance.generators.hard.thresholds import midpoints, nudged
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.recipes import repeated

_PERIOD = 7
COLUMNS = 11
"""How many columns it takes for V to have each kind."""


class Span(NamedTuple):
    """The position of the first row, the rows, and the positions that follow the last."""

    offset: int
    rows: int
    future: int = 0

    @property
    def last(self) -> int:
        """The last row's position."""
        return self.offset + self.rows - 1

    @property
    def tokens(self) -> int:
        return self.last + 1 + self.future

    @property
    def start(self) -> int:
        """Where the last row's diagonal tile starts."""
        return self.last // TILE * TILE


def _lines(
    stream: Stream, format: Format, span: Span, tops: list[int], spreads: list[int]
) -> Array:
    motif = dense(stream, format, (len(tops), _PERIOD), np.c_[tops], np.c_[spreads])
    return repeated(motif, (len(tops), span.tokens))


def _vary_scales(stream: Stream, line: Array) -> None:
    """One outlier in each of the last tiles gives it a scale of its own."""
    for start in range(0, len(line), TILE)[-6:]:
        line[min(start + stream.between(0, TILE - 1), len(line) - 1)] = stream.between(-99, 99) / 4


def _pairs(span: Span) -> list[list[int]]:
    """Positions that have equal weights: two in the past, two in the diagonal, one in each."""
    return [[1, span.start - 2], [span.start + 1, span.last - 1], [2, span.start + 2]]


def _put(line: Array, span: Span, places: list[int], values: object) -> None:
    """Those that would lie outside the sequence are left out."""
    for place, value in zip(places, np.broadcast_to(np.array(values), len(places)), strict=True):
        if 0 <= place < span.tokens:
            line[place] = value


def weights(stream: Stream, format: Format, span: Span) -> Array:
    """P. Its rows are of several sizes; one is sparse, and one has a NaN that is only just read."""
    count = min(span.rows, _PERIOD)
    lines = _lines(
        stream, format, span, [0, -4, 1, -9, 0, 3, -1][:count], [3, 9, 1, 4, 0, 20, 3][:count]
    )
    lines[2:3] = np.abs(lines[2:3])
    lines[4:5] = 0
    _vary_scales(stream, lines[0])
    for line in lines[:3]:
        _put(line, span, [x for pair in _pairs(span) for x in pair], 32)
    lines[0, span.offset // TILE * TILE] *= span.offset % TILE < 2
    if format.nan_code is not None:
        _put(lines[-1], span, [span.last + 1], np.nan)
        if span.rows <= _PERIOD:
            _put(lines[0], span, [span.offset + 1], np.inf)
        if count > 5:
            _put(lines[5], span, [stream.choice([0, span.offset + 5])], -np.inf)
    return repeated(fitted(lines, format), (span.rows, span.tokens))


def values(stream: Stream, format: Format, span: Span, columns: int) -> Array:
    """V. Its columns cancel, are sparse or extreme, or are not finite at a telling position."""
    huge, top = 2.0 ** min(top_exponent(format), 29), min(top_exponent(format), 120)
    tops = [0, 1, 2, 0, 0, 0, 0, 0, 0, max(format.emin, -126), top]
    lines = _lines(stream, format, span, tops, [3, 3, 2, 9, 0, 0, 0, 0, 0, 4, 3])
    lines[4:9] = np.c_[[1, -0.0, 0.75, 0, -1.25]]
    _vary_scales(stream, lines[0])
    for line, pair in zip(lines[1:4], _pairs(span), strict=True):
        _put(line, span, pair, [huge, -huge])
    _put(lines[0], span, [span.last + 1], 2.0 ** top_exponent(format))
    _put(lines[7], span, [span.start - 1], 1.375)
    if format.nan_code is not None:
        _put(lines[2], span, [span.last + 1, span.tokens - 1][: span.future], np.nan)
        _put(lines[4], span, [span.offset + 1], -np.inf)
        _put(lines[6], span, [span.offset // TILE * TILE, span.offset + 3], [np.inf, -np.inf])
        _put(lines[8], span, [stream.between(0, max(span.start - 1, 0))], np.inf)
    return repeated(fitted(lines[:columns], format), (columns, span.tokens)).T.copy()


def quantizer_probes(stream: Stream, job: Quantizer) -> Array:
    """Lines of one tile, each with ties of the element, and its greatest beside a rule's turn.

    Their sizes are usual, or at each end of the scale. The last is not finite.
    """
    source, element = job.source, job.scaled.element
    usual, least, most = job.units(stream)
    units = np.array([usual] * 5 + [least, least / 8, most, 4 * most, usual])
    marks = landmarks(stream, element, top_exponent(element) - 1)
    marks = np.append(marks, midpoints(element)[-4:-1])
    marks = marks[marks < 2.0 ** top_exponent(element) * 1.4]
    picked = marks[stream.matrix((len(units), _PERIOD), 0, len(marks) - 1)] * units[:, None]
    steps = stream.matrix((*picked.shape, 1), -1, 1) * (np.arange(len(units)) % 2)[:, None, None]
    lines = repeated(nudged(stream, picked, steps, source), (len(units), TILE))
    turn = job.turn * 2.0 ** top_exponent(element) * (1 + (job.turn == 1))
    heads = units * np.array([job.largest, job.largest, turn, turn, turn] + [job.largest] * 5)
    steps = np.array([[0, 0, -1, 0, 1, 0, 0, 0, 0, 0]]).T
    lane = stream.between(0, 15)
    lines[:, lane] = lines[:, lane + 16] = nudged(stream, heads, steps, source)
    lines[-1, stream.between(0, TILE - 1)] = fitted([np.inf], source)[0]
    return lines


def _term(lines: Array, lane: int, terms: Array) -> None:
    """Each column's term, in whichever of three lanes has the weight that brings it into range."""
    shift = np.clip(np.rint(np.frexp(terms)[1] / 100), -1, 1).astype(int)
    lines[np.arange(len(terms)), lane + shift + 1] = power(terms, -64 * shift)


def at_result_edges(stream: Stream, scaled: ScaledFormat, result: Format) -> tuple[Array, Array]:
    """A row of P and the columns of V, as values. Each sum is a tie of the result, or just off it.

    The past has the leading bit where every scale reaches it, and the diagonal has the rest.
    """
    top, normal = Quantizer(result, scaled).largest, 1 << result.precision - 1
    even = rank_in(stream, result, 2) // normal * normal
    ranks = np.array(
        [even, even + 1, 0, 1, normal - 1, result.largest_rank][: 2 if result.bits > 32 else 6]
    )
    halves = (at_ranks(ranks + 1, result) - at_ranks(ranks, result)) / 2
    leads = at_ranks(np.where(ranks > even + 1, ranks + 1, (ranks + 1) // normal * normal), result)
    rests = at_ranks(ranks, result) - leads + halves
    table = [
        (lead, rest, half * side / 2**30)
        for (lead, rest, half), side in product(zip(leads, rests, halves, strict=True), (0, 1, -1))
    ]
    lead, rest, nudge = (np.array(table) * signs(stream, (len(table), 1))).T
    is_past = (
        (np.abs(lead) >= 2.0**-8) & (np.abs(lead) <= 2.0**8) & (np.abs(np.frexp(lead)[0]) == 0.5)
    )
    p, v = np.zeros(TILE + 9), np.zeros((len(table), TILE + 9))
    p[[1, 2]], p[TILE:] = (top, 1), np.resize(power(1, [-64, 0, 64]), 9)
    v[:, 0], v[:, 2] = lead * is_past * top, lead * is_past
    for lane, terms in zip(range(TILE, TILE + 9, 3), (lead * ~is_past, rest, nudge), strict=True):
        _term(v, lane, terms)
    return p, v
