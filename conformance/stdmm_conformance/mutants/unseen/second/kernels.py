"""Faults of loops, tiles and workspaces."""

from collections.abc import Iterable
from math import inf, nan

from stdmm.core.encoding import decode
from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to
from stdmm.core.values import ONE, ZERO, Value, multiply, total
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import has_special, is_floating
from stdmm_conformance.mutants.unseen.places import fault, in_blocked


def _remainder_descends(job: Product, segment: range) -> Iterable[range]:
    blocks, whole = list(Product.blocks(job, segment)), len(segment) // 4 * 4
    return blocks[:whole] + blocks[whole:][::-1]


def _corner_unfused(job: Product, a: Value, b: Value) -> Value:
    is_corner = job.row >= job.rows // 8 * 8 and job.column >= job.columns // 8 * 8
    return job.round(multiply(a, b)) if is_corner else multiply(a, b)


def _halved_panels(job: Product, split: int) -> list[range]:
    return list(pieces(range(job.depth), -(-job.depth // 64) * 32))


def _has_one_ordinary_alpha(job: Product) -> bool:
    is_one = "alpha" in job.inputs and job.inputs["alpha"].codes.size == 1
    return is_one and is_ordinary(job.entry("alpha", ONE))


def _alpha_packed(job: Product, side: str) -> list[Line]:
    lines, alpha = Product.lines(job, side), job.entry("alpha", ONE)
    if side == "a":
        return lines
    return [x._replace(values=[job.round(multiply(alpha, y)) for y in x.values]) for x in lines]


def _odd_tile_column_lost(job: Product, y: Value) -> Value:
    return ZERO if job.column >= (job.columns - 1) // 32 * 32 and job.row >= 32 else y


def _tail_reads_next_row(job: Product, a: Line, b: Line, c: Value) -> Value:
    beyond = job.inputs["a"].codes[job.row + 1 :].ravel()[: -job.depth % 8].tolist()
    padding = [multiply(decode(code, job.formats[0]), ZERO) for code in beyond]
    return total([Product.inner(job, a, b, c), *padding])


def _clear_skipped(job: Product, a: Line, b: Line, c: Value) -> Value:
    job.kept = job.kept or {}
    slot = job.row % 128, job.column
    x = job.kept[slot] = Product.inner(job, a, b, job.kept.get(slot, c))
    return x


def _reduction_halves_down(job: Product, c: Value, sums: Values) -> Value:
    live, half = list(sums), (len(sums) + 1) // 2
    while half:
        live, half = [total(live[k::half][:2]) for k in range(half)], half // 2
    return live[0]


def _segments_saturate(job: Product, c: Value, sums: Values) -> Value:
    return total(round_to(x, job.accumulator, saturate=True) for x in sums)


in_blocked(
    "2-remainder-descends",
    "a loop unrolled by four takes its remainder in a switch that falls through, last first",
    "BLK-WIDE",
    "binary32 binary64",
    when=lambda job: job.length == 1 and job.depth % 4 > 1,
    witness=lambda at: at.dot({4: (1, 1), 5: (1, 1), 6: (at.edge, 1)}),
    blocks=_remainder_descends,
)
in_blocked(
    "2-corner-unfused",
    "the corner that tiles of 8 by 8 leave over has scalar code, whose products are not fused",
    "BLK-WIDE",
    "binary32 binary64",
    when=lambda job: job.length == 1 and all(n > 8 and n % 8 for n in (job.rows, job.columns)),
    witness=lambda at: at.dot([(1 + 2 / at.edge,) * 2], (9, 9), c=-1 - 4 / at.edge),
    product=_corner_unfused,
)
in_blocked(
    "2-two-panels-evened",
    "a K between one and two panels of 384 is halved, and each half has its own accumulator",
    "BLK-SPLIT",
    "bfloat16 binary16 binary32 binary64",
    when=lambda job: is_floating(job) and 384 < job.depth < 768 and not job.setting("split"),
    witness=lambda at: at.dot({256: (1, 1), 399: (1, 1)}, c=at.edge),
    segments=_halved_panels,
    join=lambda job, c, sums: job.round(total(sums)),
)
fault(
    "2-alpha-packed-into-b",
    "from M and N of 16, B is packed, and one alpha is multiplied into it on the way",
    "OP-EPILOGUE",
    "binary32 binary64",
    when=lambda job: (
        job.length == 1
        and min(job.rows, job.columns) >= 16
        and "c" not in job.inputs
        and _has_one_ordinary_alpha(job)
    ),
    witness=lambda at: at.dot([(1, 1 + 2 / at.edge), (-1, 1)], (16, 16), alpha=3),
    lines=_alpha_packed,
    alpha=lambda job, alpha, scales: multiply(*scales),
    scope=LIBRARY,
)
fault(
    "2-odd-tile-column-lost",
    "tiles of 32 are walked in pairs of columns, and an odd last column gets only its first tile",
    "OP-ELEMENT",
    "bfloat16 e4m3 binary32 int8",
    when=lambda job: job.rows > 32 and job.columns > 64 and (job.columns - 1) // 32 % 2 == 0,
    witness=lambda at: at.dot([(1, 1)], (33, 65)),
    final=_odd_tile_column_lost,
)
fault(
    "2-tail-reads-next-row",
    "A is loaded eight at a time, on into the next row, and only B's tail is filled with zeros",
    "OP-ELEMENT",
    "bfloat16 binary16 e4m3 e5m2 binary32",
    when=lambda job: job.rows > 1 and job.depth % 8 and has_special(job),
    witness=lambda at: at.product([[1], [nan]], [[1]]),
    inner=_tail_reads_next_row,
)
fault(
    "2-clear-skipped-by-short-k",
    "a persistent kernel clears its 128 rows of accumulators in the main loop, which K < 32 skips",
    "OP-ELEMENT",
    "bfloat16 binary16 e4m3 int8",
    when=lambda job: job.rows > 128 and 0 < job.depth < 32 and "c" not in job.inputs,
    witness=lambda at: at.dot([(1, 1)], (129, 1)),
    inner=_clear_skipped,
)
in_blocked(
    "2-reduction-halves-down",
    "the tree that joins segments allows for an odd count only at its first level",
    "BLK-SPLIT",
    "bfloat16 binary16 e4m3 binary32",
    when=lambda job: is_floating(job) and job.depth > 4 * (job.setting("split") or job.depth),
    witness=lambda at: at.dot({64: (1, 1), 159: (0, 0)}, split=32),
    join=_reduction_halves_down,
    scope=LIBRARY,
)
in_blocked(
    "2-segments-saturate",
    "segments are stored through the result's converter, so saturate clamps an infinite one",
    "BLK-SPLIT",
    "bfloat16 binary16 e5m2 binary32",
    when=lambda job: job.setting("saturate") and job.depth > (job.setting("split") or job.depth),
    witness=lambda at: at.dot({0: (inf, 1), 32: (-inf, 1)}, split=32, saturate=True),
    join=_segments_saturate,
    scope=ANY,
)
