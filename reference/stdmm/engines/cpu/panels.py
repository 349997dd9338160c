"""Running an arithmetic's steps over a whole product, tile by tile."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from stdmm.arrays.codes import Array
from stdmm.engines.cpu.compiler import helper, inlined, kernel
from stdmm.engines.cpu.epilogue import Tile, prepare_epilogue
from stdmm.engines.cpu.lanes import LANES
from stdmm.engines.cpu.memory import DOUBLES, Pointer, advanced, doubles_at, primitive, variable
from stdmm.engines.cpu.routines import ROUTINE
from stdmm.engines.cpu.settling import finish
from stdmm.engines.cpu.sources import (
    ABSENT,
    NOTHING,
    Operand,
    Source,
    address_of,
    aligned_empty,
    decode_block,
    locate,
    operand,
    optional_source,
    scale_at,
)
from stdmm.engines.cpu.steps import ROW_GROUP, Program, chunk_length, plane_size
from stdmm.engines.cpu.threads import run_all, shares, spans
from stdmm.engines.problem import Problem

_TILE_ROWS = 256
_TILE_SIZE = 1 << 16


@primitive(types.void, types.int64, types.UniTuple(DOUBLES, 3), types.UniTuple(types.int64, 3))
def _call(builder: Any, address: Any, buffers: Any, integers: Any) -> None:
    arguments = [builder.extract_value(group, i) for group in (buffers, integers) for i in range(3)]
    builder.call(builder.inttoptr(address, ir.PointerType(ROUTINE)), arguments)


class _Layout(NamedTuple):
    length: int
    segment: int
    span: int
    chunk: int
    plane: int
    prepare_a: int
    prepare_b: int
    step: int


@inlined
def _fill(out: Pointer, start: int, stop: int, value: float) -> None:
    for index in range(start, stop):
        out[index] = value


@helper
def _pack(
    side: Operand,
    matrix: int,
    first: int,
    lanes: int,
    k: tuple[int, int, int],
    panel: Pointer,
    plane: int,
) -> None:
    """Decode rows from `first` on. k holds the start, the count, and the count with padding."""
    start, count, padded = k
    used = count * LANES if lanes == LANES else 0
    _fill(panel, used, padded * LANES, 0.0)
    at = locate(side.elements, matrix, first, start)
    decode_block(side.elements, at, lanes, count, panel, variable(1), variable(LANES))
    if side.block == 0:
        return
    scales = advanced(panel, plane)
    _fill(scales, used, padded * LANES, 1.0)
    at, index = locate(side.scales, matrix, first, variable(0)), 0
    while index < count:
        block = (start + index) // side.block
        stop = min((block + 1) * side.block - start, count)
        for lane in range(lanes):
            scales[index * LANES + lane] = scale_at(
                side.scales, at + lane * side.scales.row_step, block
            )
        for later in range(index + 1, stop):
            for lane in range(LANES):
                scales[later * LANES + lane] = scales[index * LANES + lane]
        index = stop


@inlined
def _advance(
    a: Operand,
    b: Operand,
    matrix: int,
    tile: Tile,
    k: tuple[int, int, int],
    layout: _Layout,
    panels: Pointer,
    out: Pointer,
    stride: int,
) -> None:
    """One chunk of K, for one matrix of the tile. The first panel is b's, and the rest are a's."""
    size, padded = 3 * layout.plane, k[2]
    for row in range(0, tile.rows, LANES):
        panel = advanced(panels, (1 + row // LANES) * size)
        _pack(a, matrix, tile.row + row, min(tile.rows - row, LANES), k, panel, layout.plane)
        _call(layout.prepare_a, (panel, panel, panel), (padded, padded, padded))
    for column in range(0, tile.columns, LANES):
        lanes = min(tile.columns - column, LANES)
        _pack(b, matrix, tile.column + column, lanes, k, panels, layout.plane)
        _call(layout.prepare_b, (panels, panels, panels), (padded, padded, padded))
        for row in range(0, tile.rows, LANES):
            panel = advanced(panels, (1 + row // LANES) * size)
            buffers = panel, panels, advanced(out, row * stride + column)
            _call(layout.step, buffers, (padded, min(tile.rows - row, LANES), stride))


@kernel
def _run(
    a: Operand,
    b: Operand,
    c: Source,
    tile: Tile,
    layout: _Layout,
    panels: int,
    sums: int,
    height: int,
    stride: int,
) -> None:
    """Write the accumulators, indexed by segment, matrix, row and column."""
    out = doubles_at(sums)
    for start in range(0, max(layout.length, 1), layout.segment):
        stop = min(start + layout.segment, layout.length)
        for matrix in range(tile.matrix, tile.matrix + tile.matrices):
            _fill(out, variable(0), height * stride, 0.0)
            if start == 0 and c.kind != ABSENT:
                at = locate(c, matrix, tile.row, tile.column)
                decode_block(c, at, tile.rows, tile.columns, out, stride, variable(1))
            for first in range(start, stop, layout.chunk):
                count = min(stop - first, layout.chunk)
                k = first, count, (count + layout.span - 1) // layout.span * layout.span
                _advance(a, b, matrix, tile, k, layout, doubles_at(panels), out, stride)
            out = advanced(out, height * stride)


def _tiles(problem: Problem, segments: int) -> list[Tile]:
    """Tiles whose accumulators fit in the cache, and enough of them for the threads."""
    matrices, (m, n) = problem.matrices, problem.shape[-2:]
    work = matrices * (m + 4) * n * (problem.length + 32) / 8
    size = max(min(_TILE_SIZE // segments, -(-matrices * m * n // shares(work))), LANES)
    rows = spans(m, min(_TILE_ROWS, size // LANES))
    columns = spans(n, size // rows[0][1], LANES)
    room = _TILE_SIZE // (segments * (m + ROW_GROUP) * (n + LANES))
    stacks = spans(matrices, min(size // (m * n), room))
    return [Tile(*stack, *row, *column) for stack in stacks for row in rows for column in columns]


def matmul(problem: Problem, program: Program, codes: Array) -> None:
    """Write the codes of a product."""
    batch, length, span = problem.shape[:-2], problem.length, program.span
    segment = max(min(problem.attributes.split or length, length), 1)
    segments = max(-(-length // segment), 1)
    plane = plane_size(span)
    layout = _Layout(length, segment, span, chunk_length(span), plane, *program.code.addresses)
    sources = (
        operand(problem.a, batch),
        operand(problem.b, batch),
        optional_source(problem.c, batch),
    )
    epilogue = prepare_epilogue(problem, NOTHING, codes)

    def work(tile: Tile) -> None:
        height = -(-tile.rows // ROW_GROUP) * ROW_GROUP
        # An odd number of lanes' widths spreads the rows over the cache's sets.
        stride = (-(-tile.columns // LANES) | 1) * LANES
        size = segments * tile.matrices * height * stride
        room = aligned_empty(size + (1 + -(-tile.rows // LANES)) * 3 * plane)
        address = address_of(room)
        _run(*sources, tile, layout, address + 8 * size, address, height, stride)
        finish(epilogue, tile, room[:size].reshape(segments, tile.matrices, height, stride))

    run_all(work, _tiles(problem, segments))
