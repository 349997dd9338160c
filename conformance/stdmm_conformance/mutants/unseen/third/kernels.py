"""Faults of split K, of tiling, and of kernels chosen by shape."""

from math import inf

import numpy as np

from stdmm.core.formats import E4M3, E5M2
from stdmm.core.operands import pieces
from stdmm.core.values import FINITE, ZERO, Value, add, multiply, total
from stdmm_conformance.mutants.arithmetic import Values
from stdmm_conformance.mutants.models.base import decoded
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import LIBRARY
from stdmm_conformance.mutants.unseen.conditions import (
    has_scales,
    has_special,
    is_floating,
    is_split,
)
from stdmm_conformance.mutants.unseen.places import fault, in_blocked

_FORMATS = "bfloat16 binary16 e4m3 e5m2 binary32 mxfp4"
_INFINITE_FORMATS = "bfloat16 binary16 e5m2"
_TILE_COLUMNS, _TILE_DEPTH = 16, 64


def _split_in_whole_tiles(job: Product, split: int) -> list[range]:
    return Product.segments(job, split + -split % _TILE_DEPTH)


def _join_stops_early(job: Product, c: Value, sums: Values) -> Value:
    return next((x for x in sums if x.kind != FINITE), total(sums))


def _serpentine(job: Product, segment: range) -> list[range]:
    tiles = list(pieces(segment, _TILE_DEPTH))[:: -1 if job.column // _TILE_COLUMNS % 2 else 1]
    return [block for tile in tiles for block in Product.blocks(job, tile)]


def _is_gram_matrix(job: Product) -> bool:
    a, b = job.inputs["a"], job.inputs["b"]
    is_plain = a.format == b.format and not has_scales(job)
    return is_plain and job.rows > 1 and job.depth > 0 and np.array_equal(a.codes, b.codes.T)


def _formats_not_exchanged(job: Product, side: str) -> list[Line]:
    codes = job.inputs["a"].codes if side == "a" else job.inputs["b"].codes.T
    other = job.formats[side == "a"]
    values = decoded(codes, lambda code: job.operand(code, other))
    return [x._replace(values=v) for x, v in zip(Product.lines(job, side), values, strict=True)]


def _tail_loads_clamped(job: Product, a: Line, b: Line, c: Value) -> Value:
    return add(Product.inner(job, a, b, c), multiply(a.values[-1], ZERO))


in_blocked(
    "3-split-in-whole-tiles",
    "split is rounded up to a multiple of the kernel's 64 products",
    "BLK-SPLIT",
    f"{_FORMATS} e4m3+e5m2 e5m2+e4m3",
    when=lambda job: is_split(job) and job.setting("split") % _TILE_DEPTH,
    witness=lambda at: at.dot({32: (1, 1), 64: (1, 1)}, c=at.edge, split=32),
    segments=_split_in_whole_tiles,
    scope=LIBRARY,
)
in_blocked(
    "3-join-stops-early",
    "the sum of the segments returns at the first that is not finite, and misses a later one",
    "BLK-SPLIT",
    f"{_INFINITE_FORMATS} binary32",
    when=is_split,
    witness=lambda at: at.dot({0: (inf, 1), 32: (-inf, 1)}, split=32),
    join=_join_stops_early,
    scope=LIBRARY,
)
in_blocked(
    "3-serpentine",
    "every second tile of 16 columns takes its panels of 64 backwards, to reuse the cached one",
    "BLK-ORDER",
    f"{_FORMATS} e4m3+e5m2 e5m2+e4m3",
    when=lambda job: is_floating(job) and job.columns > _TILE_COLUMNS and job.depth > _TILE_DEPTH,
    witness=lambda at: at.dot({0: (1, 1), 64: (2, 1)}, (1, 17), c=at.edge),
    blocks=_serpentine,
)
fault(
    "3-triangle-mirrored",
    "a matrix times its own transpose is computed as one triangle and mirrored, along with its c",
    "OP-ELEMENT",
    "bfloat16 binary16 binary32 binary64",
    when=_is_gram_matrix,
    witness=lambda at: at.product([[1], [2]], [[1, 2]], c=[[0, 1], [2, 3]]),
    fetch=lambda job, name, row, column: Product.fetch(job, name, *sorted((row, column))),
)
fault(
    "3-formats-not-exchanged",
    "one row by many columns is computed transposed, without exchanging the two 8-bit formats",
    "FMT-MIXED",
    "e4m3+e5m2 e5m2+e4m3",
    when=lambda job: set(job.formats) == {E4M3, E5M2} and job.rows == 1 < job.columns,
    witness=lambda at: at.product([[1]], [[3, 1.5]]),
    lines=_formats_not_exchanged,
)
fault(
    "3-tail-loads-clamped",
    "past K, loads of A repeat its last element and only B is zeroed, so an infinity turns NaN",
    "BLK-ORDER",
    _INFINITE_FORMATS,
    when=lambda job: job.depth % job.length and has_special(job),
    witness=lambda at: at.dot([(1, 1), (inf, 1)]),
    inner=_tail_loads_clamped,
)
