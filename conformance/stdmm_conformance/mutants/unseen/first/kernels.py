"""Faults of tiled kernels: the order of K, the workspace of split K, and the epilogue."""

from functools import partial
from math import inf

from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to
from stdmm.core.values import INFINITE, NAN, ONE, ZERO, Value, add, finite, is_zero, total
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import LIBRARY
from stdmm_conformance.mutants.unseen.conditions import is_floating, is_split
from stdmm_conformance.mutants.unseen.places import fault, in_blocked

_FORMATS = "bfloat16 binary16 e4m3 binary32"
_split = partial(in_blocked, scope=LIBRARY)


def _blocks_of(job: Product, tiles: list[range]) -> list[range]:
    return [block for tile in tiles for block in Product.blocks(job, tile)]


def _ring_drained_by_slot(job: Product, segment: range) -> list[range]:
    tiles = list(pieces(segment, 64))
    if len(tiles) % 3 == 1:
        tiles[-2:] = reversed(tiles[-2:])
    return _blocks_of(job, tiles)


def _staggered(job: Product, segment: range) -> list[range]:
    tiles = list(pieces(segment, 128))
    first = job.column // 64 % len(tiles)
    return _blocks_of(job, tiles[first:] + tiles[:first])


def _two_warps(job: Product, a: Line, b: Line, segment: range, accumulator: Value) -> Value:
    sums = [accumulator, ZERO]
    for number, part in enumerate(pieces(segment, 32)):
        sums[number % 2] = Product.chain(job, a, b, part, sums[number % 2])
    return job.round(total(sums))


def _sliver_merged(job: Product, split: int) -> list[range]:
    *whole, before, _ = Product.segments(job, split)
    return [*whole, range(before.start, job.depth)]


def _first_alpha_is_one(job: Product) -> bool:
    is_vector = "alpha" in job.inputs and job.inputs["alpha"].codes.size > 1
    return is_vector and is_zero(add(job.entry("alpha", ONE), finite(-1, 0)))


def _tail_load_moved_back(job: Product, name: str, row: int, column: int) -> int:
    if name == "bias" and column >= job.columns // 8 * 8:
        column -= -job.columns % 8
    return Product.fetch(job, name, row, column)


in_blocked(
    "1-ring-drained-by-slot",
    "a ring of three stages of 64 products drains its last two in the order of their slots",
    "BLK-ORDER",
    f"{_FORMATS} mxfp4",
    when=lambda job: is_floating(job) and job.depth > 192,
    witness=lambda at: at.dot({128: (1, 1), 192: (-1, 1)}, c=at.edge),
    blocks=_ring_drained_by_slot,
)
in_blocked(
    "1-staggered-start",
    "to spread its loads, each tile of 64 columns starts 128 further along K, and wraps round",
    "OP-ELEMENT",
    _FORMATS,
    when=lambda job: is_floating(job) and job.columns > 64 and job.depth > 128,
    witness=lambda at: at.dot({0: (1, 1), 128: (-1, 1)}, (1, 65), c=at.edge),
    blocks=_staggered,
)
in_blocked(
    "1-two-warps-share-k",
    "for 2 to 8 rows, with N from 16 and K from 128, two warps take 32 products each in turn",
    "BLK-SPLIT",
    "bfloat16 e4m3 binary32",
    when=lambda job: (
        is_floating(job) and 2 <= job.rows <= 8 and job.columns >= 16 and job.depth >= 128
    ),
    witness=lambda at: at.dot({32: (1, 1), 127: (1, 1)}, (2, 16), c=at.edge),
    chain=_two_warps,
)
_split(
    "1-workspace-in-result-format",
    "for a 16-bit result, the workspace of split K holds its segments in that format",
    "BLK-SPLIT",
    _FORMATS,
    when=lambda job: is_split(job) and job.result.bits == 16,
    witness=lambda at: at.dot(
        {0: (1, 1), 1: (2**-6, 2**-6), 32: (-1, 1)}, split=32, out_format="bfloat16"
    ),
    join=lambda job, c, sums: total(round_to(x, job.result) for x in sums),
)
_split(
    "1-sliver-merged",
    "a last segment of under 32 products is given to the segment before",
    "BLK-SPLIT",
    _FORMATS,
    when=lambda job: is_split(job) and 0 < job.depth % job.setting("split") < 32,
    witness=lambda at: at.dot({32: (1, 1)}, split=32, c=at.edge, bias=-at.edge),
    segments=_sliver_merged,
)
_split(
    "1-two-sum-meets-infinity",
    "segments are joined by error-free additions, whose error term is NaN beside an infinity",
    "BLK-SPLIT",
    "bfloat16 binary16 e5m2 binary32",
    when=is_split,
    witness=lambda at: at.dot({32: (inf, 1)}, split=32),
    join=lambda job, c, sums: NAN if total(sums).kind == INFINITE else total(sums),
)
fault(
    "1-first-alpha-picks-epilogue",
    "the epilogue with no scaling is chosen where the first alpha is 1, whatever the others",
    "OP-EPILOGUE",
    _FORMATS,
    scope=LIBRARY,
    when=_first_alpha_is_one,
    witness=lambda at: at.dot([(1, 1)], (1, 2), alpha=[1, 2]),
    alpha=lambda job, alpha, scales: Product.alpha(job, ONE, scales),
)
fault(
    "1-bias-tail-moved-back",
    "the last load of 8 biases is moved back to stay in bounds, and its lanes are not shifted",
    "OP-ELEMENT",
    _FORMATS,
    scope=LIBRARY,
    when=lambda job: "bias" in job.inputs and job.columns > 8 and job.columns % 8,
    witness=lambda at: at.dot([(1, 1)], (1, 9), bias=list(range(9))),
    fetch=_tail_load_moved_back,
)
