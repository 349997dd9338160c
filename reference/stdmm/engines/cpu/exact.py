"""The `exact` profile, and sums of integers: a binary64 GEMM, whose roundings are then checked."""

from contextlib import nullcontext
from itertools import groupby
from math import isqrt
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array, Factor
from stdmm.engines.cpu import direct
from stdmm.engines.cpu.certifying import certify
from stdmm.engines.cpu.epilogue import Epilogue, Factors, Tile, prepare_epilogue
from stdmm.engines.cpu.lanes import LANES
from stdmm.engines.cpu.rows import Rows, decode_rows
from stdmm.engines.cpu.settling import finish, settle
from stdmm.engines.cpu.sources import Operand, address_of, aligned_empty, operand, optional_source
from stdmm.engines.cpu.threads import SERIAL_BLAS, run_all, shared_spans, shares, spans
from stdmm.engines.problem import Problem

_TILE_SIDE = 1024
# Products so small that a BLAS starts no threads for them.
_BLAS_STAYS_SERIAL = 1 << 13
# In binary64 values: what stays in the cache between decoding and multiplying, and the most
# that slices and their products may take.
_CACHED = 1 << 18
_SLICE_ROOM = 1 << 21
# The most that all threads' decoded operands may take together.
_ALL_ROOMS = 1 << 24
# A slice's norm is at most 2^26 of its last places, give or take, so products of slices are exact.
_SLICE_BITS = 26


class _Decoded(NamedTuple):
    """A stack of rows, (matrices, rows, stride), laid out as `Rows` describes."""

    array: Array
    width: int

    @property
    def values(self) -> Array:
        return self.array[..., : self.width]

    def part(self, start: int, count: int) -> "_Decoded":
        return _Decoded(self.array[:, start : start + count], self.width)

    def rows(self) -> Rows:
        matrix_step, row_step, _ = self.array.strides
        return Rows(address_of(self.array), self.width, row_step // 8, matrix_step // 8)


def _decode(
    side: Operand, stack: tuple[int, int], span: tuple[int, int], length: int, room: Array
) -> _Decoded:
    width = _width(length)
    shape = stack[1], span[1], width + 8
    decoded = _Decoded(room[: shape[0] * shape[1] * shape[2]].reshape(shape), width)

    def work(own: tuple[int, int]) -> None:
        decode_rows(side, *stack, span[0] + own[0], own[1], length, decoded.part(*own).rows())

    run_all(work, shared_spans(span[1], stack[1] * length / 2))
    return decoded


def _width(length: int) -> int:
    return max(-(-length // LANES), 1) * LANES


def _slices(values: Array) -> list[Array]:
    """Arrays that add up to the values, and of which any two have an exact binary64 product."""
    slices: list[Array] = []
    rest = values
    while not slices or rest.any():
        norms = np.sqrt(np.einsum("...k,...k", rest, rest))
        unit = np.ldexp(1.0, np.frexp(norms)[1] - _SLICE_BITS)[..., None]
        slices.append(np.trunc(rest / unit) * unit)
        rest = rest - slices[-1]
    return slices


def _slice_count(decoded: _Decoded) -> float:
    """An upper bound, which is infinite if some row is out of the safe range."""
    gain = _SLICE_BITS - 1 - np.log2(decoded.width) / 2
    return float(np.ceil((np.log2(decoded.array[..., decoded.width + 1].max() + 1) + 1) / gain))


def _slicing_side(a: _Decoded, b: _Decoded, unsettled: float, wide: bool) -> int:
    """The side of the tiles in which to multiply slices, or 0 if dot products are cheaper."""
    matrices, rows, columns, width = *a.array.shape[:2], b.array.shape[1], a.width
    if unsettled < 0.1:
        return 0
    counts = _slice_count(a), _slice_count(b)
    products = counts[0] * counts[1]
    if not products < np.inf:
        return 0
    room = _SLICE_ROOM // matrices
    side = min(isqrt(int(room / products)), int(room / (sum(counts) * width)))
    if side == 0:
        return 0
    # Nanoseconds for each result, as measured.
    cutting = 4 * width * (counts[0] / columns + counts[1] / min(rows, side))
    by_slices = products * (width / 16 + 10) + cutting + 1e5 / (matrices * rows * columns)
    by_dots = unsettled * width * (1 + wide) * (0.3 + sum(counts) / 10)
    return side if by_slices < by_dots else 0


def _by_slices(epilogue: Epilogue, tile: Tile, a: _Decoded, b: _Decoded, side: int) -> None:
    for row, rows in spans(tile.rows, side):
        left = _slices(a.part(row, rows).values)
        for column, columns in spans(tile.columns, side):
            right = _slices(b.part(column, columns).values)
            sums = np.empty((len(left) * len(right), tile.matrices, rows, columns))
            for out, (x, y) in zip(sums, ((x, y) for x in left for y in right), strict=True):
                np.matmul(x, y.mT, out=out)
            own = Tile(*tile[:2], tile.row + row, rows, tile.column + column, columns)
            finish(epilogue, own, sums)


def _multiply(epilogue: Epilogue, tile: Tile, a: _Decoded, b: _Decoded, wide: bool) -> None:
    sums = np.matmul(a.values, b.values.mT)[None]
    remaining = []

    def check(span: tuple[int, int]) -> None:
        own = Tile(*tile[:2], tile.row + span[0], span[1], *tile[4:])
        factors = Factors(a.part(*span).rows(), b.rows(), int(wide))
        own_sums = sums[:, :, span[0] :]
        pending, count = certify(epilogue, own, own_sums, factors)
        if count:
            remaining.append((count, (epilogue, own, own_sums, pending, factors)))

    run_all(check, shared_spans(tile.rows, tile.matrices * tile.columns * 3))
    if side := _slicing_side(a, b, sum(count for count, _ in remaining) / sums.size, wide):
        _by_slices(epilogue, tile, a, b, side)
    elif remaining:
        run_all(lambda piece: settle(*piece[1]), remaining)


def _precision(factor: Factor) -> int:
    return factor.format.precision + (0 if factor.scaled is None else factor.scaled.scale.precision)


def _by_tiles(problem: Problem, epilogue: Epilogue, sides: list[Operand], wide: bool) -> None:
    """Each thread takes tiles of its own. If that needs too much room, all share each tile."""
    (m, n), length, matrices = problem.shape[-2:], problem.length, problem.matrices
    stride, threads = _width(length) + 8, shares(matrices * m * n * (length / 25 + 4))
    # With few rows, decoding b is most of the work, and it pays to keep that in the cache.
    rows = spans(m, _TILE_SIDE)
    columns = spans(n, min(max(_CACHED // stride, 8 * m), _TILE_SIDE))
    if together := threads * (rows[0][1] + columns[0][1]) * stride > _ALL_ROOMS:
        threads = 1
    for _ in range(threads):
        if (count := matrices * len(rows) * len(columns)) % threads == 0 or count > 4 * threads:
            break
        if rows[0][1] > columns[0][1]:
            rows = spans(m, -(-m // (len(rows) + 1)))
        else:
            columns = spans(n, -(-n // (len(columns) + 1)))
    height, breadth = rows[0][1], columns[0][1]
    depth = _CACHED // ((height + breadth) * stride + height * breadth)
    stacks = spans(matrices, min(depth, -(-matrices // threads)))
    tiles = [(stack, row, column) for stack in stacks for row in rows for column in columns]

    def work(share: tuple[int, int]) -> None:
        rooms = [aligned_empty(stacks[0][1] * side[0][1] * stride) for side in (rows, columns)]
        own = tiles[share[0] : share[0] + share[1]]
        with np.errstate(all="ignore"):
            for (stack, row), along in groupby(own, key=itemgetter(0, 1)):
                a = _decode(sides[0], stack, row, length, rooms[0])
                for _, _, column in along:
                    b = _decode(sides[1], stack, column, length, rooms[1])
                    _multiply(epilogue, Tile(*(stack + row + column)), a, b, wide)

    with nullcontext() if together or m * n * length <= _BLAS_STAYS_SERIAL else SERIAL_BLAS:
        run_all(work, spans(len(tiles), -(-len(tiles) // threads)))


def matmul(problem: Problem, codes: Array) -> None:
    """Write the codes of a product."""
    if not problem.was_left_open and direct.matmul(problem, codes):
        return
    batch = problem.shape[:-2]
    sides = [operand(problem.a, batch), operand(problem.b, batch)]
    epilogue = prepare_epilogue(problem, optional_source(problem.c, batch), codes)
    wide = _precision(problem.a) + _precision(problem.b) > 53
    _by_tiles(problem, epilogue, sides, wide)
