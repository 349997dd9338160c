"""Faults of a library: split K, tiles, tails and the epilogue."""

import math
from collections.abc import Iterable

from stdmm.core.formats import BFLOAT16, BINARY16
from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to
from stdmm.core.values import FINITE, ONE, ZERO, Value, add, finite, is_zero
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.mutants.arithmetic import to_bits
from stdmm_conformance.mutants.blind.witnesses import dot, product
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY

wrong = Faults(Product)
_library = wrong.where(formats=named("bfloat16 e4m3 binary32"), scope=LIBRARY)
_in_blocked = wrong.in_blocked.where(formats=named("bfloat16 e4m3 binary32"), scope=LIBRARY)


@_in_blocked.step(
    "segments",
    "BLK-SPLIT",
    witness=dot({0: (1, 1), 64: (2**-30, 1), 127: (0, 0)}, split=96, bias=-1),
)
def _segments_balanced(job: Product, split: int) -> list[range]:
    """split K keeps the number of segments, but evens out their lengths"""
    count = len(Product.segments(job, split))
    return Product.segments(job, 32 * math.ceil(job.depth / count / 32)) if count else []


@_in_blocked.step(
    "segments", "BLK-SPLIT", witness=dot({992: (1, 1), 1024: (2**-30, 1)}, split=32, bias=-1)
)
def _workspace_full(job: Product, split: int) -> list[range]:
    """the workspace holds 32 segments, and the last takes all that remains"""
    found = Product.segments(job, split)
    return [*found[:31], range(31 * split, job.depth)] if len(found) > 32 else found


@wrong.in_blocked.step(
    "blocks",
    "BLK-ORDER",
    formats=named("bfloat16 binary16 e4m3 e5m2"),
    witness=product([[0] * 7, [2**-30, 1, 0, 0, 0, 0, 0]], [[1]] * 7, c=-1),
    runs=lambda job, a, b, block: pieces(block, min(a.group, b.group)),
)
def _unaligned_row_peeled(job: Product, segment: range) -> Iterable[range]:
    """a row of A that starts off a 16-byte boundary begins with a short block"""
    peeled = -job.row * job.depth % (128 // job.formats[0].bits)
    return [*Product.blocks(job, segment[:peeled]), *Product.blocks(job, segment[peeled:])]


@wrong.in_blocked.step(
    "chain",
    "BLK-START",
    formats=named("bfloat16 binary16 e4m3 binary32"),
    scope=LIBRARY,
    witness=dot({0: (1, 1), 1: (2**-10, 1), 1024: (-1, 1)}, out_format="bfloat16"),
)
def _panels_meet_in_d(job: Product, a: Line, b: Line, segment: range, accumulator: Value) -> Value:
    """after each 1,024 products, the accumulator is parked in D, in the result's format"""
    for panel in pieces(segment, 1024):
        if panel.start > segment.start:
            accumulator = round_to(accumulator, job.result)
        accumulator = Product.chain(job, a, b, panel, accumulator)
    return accumulator


@_library.step("fetch", "OP-ELEMENT", witness=product([[1]] * 65, [1], alpha=[[1]] * 64 + [[2]]))
def _row_factor_by_tile(job: Product, name: str, row: int, column: int) -> int:
    """an alpha for each row is indexed within its tile of 64 rows"""
    is_by_row = name == "alpha" and job.inputs[name].codes.shape[1] == 1
    return Product.fetch(job, name, row % 64 if is_by_row else row, column)


@_library.step("fetch", "OP-EPILOGUE", witness=product([[1], [1]], [1, 1], bias=[[1], [2]]))
def _square_bias_turned(job: Product, name: str, row: int, column: int) -> int:
    """where M equals N, a bias for each row is taken as one for each column"""
    is_turned = name == "bias" and job.inputs[name].codes.shape == (job.columns, 1)
    return Product.fetch(
        job, name, column if is_turned and job.rows == job.columns else row, column
    )


@wrong.step(
    "inner",
    "OP-ELEMENT",
    formats=named("bfloat16 e4m3 binary32 mxfp4"),
    witness=product([[1]] * 17, [1], c=1),
)
def _edge_tile_overlaps(job: Product, a: Line, b: Line, c: Value) -> Value:
    """the last tile of 16 rows is moved back to fit, and adds in place to rows already done"""
    x = Product.inner(job, a, b, c)
    if "c" in job.inputs and 0 < job.rows - 16 <= job.row < job.rows - job.rows % 16:
        return Product.inner(job, a, b, x) if job.rows % 16 else x
    return x


@_in_blocked.step("inner", "OP-EPILOGUE", witness=dot([(1, 1), (2**-30, 1)], bias=-1))
def _bias_preloaded(job: Product, a: Line, b: Line, c: Value) -> Value:
    """with no addend, and alpha and beta at 1, the bias is preloaded into the accumulator"""
    bias = job.entry("bias", ZERO)
    factors = (add(job.entry(name, ONE), finite(-1, 0)) for name in ("alpha", "beta"))
    if "c" in job.inputs or bias.kind != FINITE or not all(map(is_zero, factors)):
        return Product.inner(job, a, b, c)
    # The epilogue adds the bias back, exactly.
    return add(Product.inner(job, a, b, bias), bias._replace(negative=not bias.negative))


@_library.step(
    "rounding", "RND-MODE", witness=product([1], [1, 1, 1], c=2**-8, out_format="bfloat16")
)
def _odd_column_ties_away(job: Product, y: Value, rounding: str) -> str:
    """results in bfloat16 are converted in pairs, and the one left over rounds ties away"""
    is_left = job.column == job.columns - 1 and job.column % 2 == 0 and job.column > 0
    is_wrong = is_left and job.result == BFLOAT16 and rounding == "rne"
    return "rna" if is_wrong else rounding


@_library.step(
    "final", "OP-EPILOGUE", witness=dot([(2**-25, 1), (2**-37, 1)], out_format="binary16")
)
def _rounded_then_denormalized(job: Product, y: Value) -> Value:
    """a binary16 result is rounded to 11 bits, and again if it is subnormal"""
    is_twice = job.result == BINARY16 and job.setting("rounding") == "rne"
    return to_bits(y, 11) if is_twice else y


wrong(
    "alpha-sign-last",
    "the sign of alpha is applied after rounding, which swaps the directed modes",
    "RND-MODE",
    formats=named("bfloat16 e4m3 binary32"),
    scope=ANY,
    witness=dot([(1, 1)], alpha=-1, bias=2**-30, rounding="rup"),
    rounding=lambda job, y, asked: (
        {"rup": "rdn", "rdn": "rup"}.get(asked, asked)
        if job.entry("alpha", ONE).negative
        else asked
    ),
)
