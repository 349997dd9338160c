"""Hard data for an integer unit: every pair of codes, extremes in every two lanes, and carries."""

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import INT32, Format
from stdmm_conformance.generators.build import matmul
from stdmm_conformance.generators.compact import PERIOD
from stdmm_conformance.generators.hard.parts import Construction, Setting, one_of, with_inputs
from stdmm_conformance.generators.hard.sizes import tiled
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.registry import Size
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.recipes import repeated

_LANES, _TAILED = 32, 111


def _ends(format: Format) -> tuple[int, int]:
    return -format.sign_mask, format.largest_rank


def _product(setting: Setting, rows: Array, columns: Array, c: Array | None = None) -> Question:
    a, b = (
        Tensor((values % (1 << format.bits)).astype(np.uint8, order="C"), format)
        for values, format in zip((rows, columns.T), setting.pair.formats, strict=True)
    )
    question = matmul(a, b, setting.profile)
    if c is None:
        return question
    return with_inputs(question, c=Tensor((c % (1 << 32)).astype(np.uint32), INT32))


def _pairs(stream: Stream, setting: Setting, variant: int) -> Question:
    """Each lane takes a quarter of A's codes and an eighth of B's, so that all pairs meet."""
    lane, lines = np.arange(_LANES), []
    for part, count in ((lane % 4, 64), (lane // 4, 32)):
        order = np.argsort(stream.matrix((count, _LANES), 0, 1 << 60), axis=0, kind="stable")
        lines.append(part * count + order)
    return _product(setting, *lines)


def _codes(stream: Stream, setting: Setting, variant: int) -> Question:
    rows = np.resize(np.arange(257), (257, _LANES))
    return _product(setting, rows, stream.matrix((2, _LANES), 0, 127) * 2 + 1)


def _extremes(stream: Stream, setting: Setting, variant: int) -> Question:
    """Every lane is at an end of its range, but lane p of row p and lane q of column q."""
    ends = (_ends(x)[variant >> side & 1] or 1 for side, x in enumerate(setting.pair.formats))
    return _product(setting, *(end * (1 - np.eye(_LANES + 1, _LANES, dtype=int)) for end in ends))


def _carries(stream: Stream, setting: Setting, variant: int) -> Question:
    """A sum of one bit starts a carry or a borrow in c, at each bit, and it runs to each bit."""
    starts, ends = np.arange(18)[:, None], np.arange(1, 33)[None, :]
    sign = -1 if variant % 2 and setting.pair.formats[0].signed else 1
    rows, columns = np.zeros((len(starts), _LANES + 1), int), np.full((ends.size, _LANES + 1), 64)
    for start, row in enumerate(rows):
        if start < 6:
            row[0] = sign << start
        else:
            row[1 : 1 + (1 << max(start - 12, 0))] = sign << min(start - 6, 6)
    columns[:, 0] = 1
    run = np.maximum((1 << ends) - (1 << starts), 0)
    drawn = stream.matrix(run.shape, 0, (1 << 32) - 1)
    c = (drawn | run) & ~(1 << ends) if sign > 0 else drawn & ~run | 1 << ends
    return _product(setting, rows, columns, c)


def mixed(stream: Stream, setting: Setting, size: Size, has_c: bool) -> Question:
    """Lines at each end of the range, and random ones. c is near each end of int32, or anywhere."""
    lines = []
    for format, count, most in zip(setting.pair.formats, size[:2], (7, 5), strict=True):
        low, high = _ends(format)
        motif = stream.matrix((most, PERIOD), low, high)
        motif[0], motif[2] = np.maximum(motif[0], high - 2), np.minimum(motif[2], low + 2)
        lines.append(repeated(motif[:count], (min(count, most), size[2])))
    shape = len(lines[0]), len(lines[1])
    near = (1 << 31) + (stream.matrix(shape, -(1 << 30), 1 << 30) >> stream.matrix(shape, 0, 24))
    return tiled(_product(setting, lines[0], lines[1], near if has_c else None), *size[:2])


def _lines(stream: Stream, format: Format, shape: tuple[int, int]) -> Array:
    """Each is random, small, sparse, at one end of the range, or at both in runs or at random."""
    (low, high), each = _ends(format), (shape[0], 1)
    drawn, coins = stream.matrix(shape, low, high), stream.matrix(shape, 0, 3)
    runs = np.arange(shape[1]) >> stream.matrix(each, 0, 5) & 1
    styles = [drawn, drawn, drawn >> 3, drawn * (coins == 0), low + (coins == 0), high + 0 * coins]
    styles += [low + 0 * coins, np.where(runs, low, high), np.where(coins < 2, low, high)]
    return np.choose(np.resize(stream.shuffled(range(len(styles))), each), styles)


def medley(stream: Stream, setting: Setting, count: int, length: int, has_c: bool) -> Question:
    """Lines of every style. c takes each sum beside zero, an end of int32, a power or a tie."""
    rows, columns = (_lines(stream, format, (count, length)) for format in setting.pair.formats)
    sums, shape = rows @ columns.T, (count, count)
    sign, lead = 2 * stream.matrix(shape, 0, 1) - 1, 1 << stream.matrix(shape, 8, 31)
    half = lead >> np.array([8, 11, 24])[stream.matrix(shape, 0, 2)]
    goals = [0 * lead, 0 * lead + (1 << 31), lead, lead + half, lead + 3 * half, 2 * lead - half]
    goal = sign * one_of(stream, shape, goals)
    steps = stream.matrix(shape, -1, 1)
    options = [goal - sums + steps] * 3 + [goal - sums + (steps << stream.matrix(shape, 1, 6))] * 2
    options += [(1 << 31) - stream.matrix(shape, 0, 1), stream.matrix(shape, 0, (1 << 32) - 1)]
    c = one_of(stream, shape, options)
    return _product(setting, rows, columns, c if has_c else None)


def landing(setting: Setting) -> Question:
    """Lines at each end of their range, and a zero row. c takes each sum to an end of int32.

    In the last two columns the sum passes that end by one.
    """
    (a_low, a_high), (b_low, b_high) = map(_ends, setting.pair.formats)
    a, b = np.array([[a_high], [0], [a_low]]), np.array([[b_high], [b_low]] * 2)
    rows, columns = a.repeat(_TAILED, axis=1), b.repeat(_TAILED, axis=1)
    sums, beyond = rows @ columns.T, np.array([0, 0, 1, 1])
    ends = np.where(sums > 0, (1 << 31) - 1 + beyond, -(1 << 31) - beyond)
    return _product(setting, rows, columns, ends - sums)


KINDS = (
    Construction("pairs", _pairs, lambda _: 1, "INT-SUM", "One pair of codes multiplies wrongly."),
    Construction("codes", _codes, lambda _: 1, "FMT-INTEGER", "One lane misreads a code.", True),
    Construction(
        "extremes", _extremes, lambda _: 4, "INT-SUM", "The sum of some lanes saturates or wraps."
    ),
    Construction(
        "carries",
        _carries,
        lambda _: 2,
        "INT-WRAP",
        "A carry of one start and length is lost.",
        True,
    ),
)
