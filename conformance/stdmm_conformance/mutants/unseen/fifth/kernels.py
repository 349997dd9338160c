"""Faults of the epilogue, of split K, and of kernels that depend on the shape."""

from math import inf

from stdmm.core.formats import BINARY32, BINARY64, INT32
from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to
from stdmm.core.values import INFINITE, ZERO, Value, add, finite
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import has_epilogue, is_unscaled
from stdmm_conformance.mutants.unseen.places import fault, in_blocked

_BYTES = "e4m3 e5m2 e4m3+e5m2 e5m2+e4m3"
_LIBRARY = f"bfloat16 binary16 {_BYTES} binary32"


def _infinity_as_overflow(job: Product, y: Value) -> Value:
    return finite(-1 if y.negative else 1, 1024) if y.kind == INFINITE else y


def _blocks_within_panels(job: Product, segment: range) -> list[range]:
    return [block for panel in pieces(segment, 336) for block in Product.blocks(job, panel)]


def _cleared_by_tile_above(job: Product, y: Value) -> Value:
    return ZERO if job.row and job.row % 16 == 0 and job.column == 0 else y


fault(
    "5-addend-escapes-alpha",
    "given an alpha, c takes the BLAS path of the matrix C, and is added after the scaling",
    "OP-ADDEND",
    _LIBRARY,
    when=lambda job: {"alpha", "c"} <= job.inputs.keys(),
    witness=lambda at: at.dot([(1, 1)], c=1, alpha=2),
    addend=lambda job, c: ZERO,
    final=lambda job, y: add(y, job.entry("c", ZERO)),
    scope=LIBRARY,
)
fault(
    "5-bias-staged-in-result",
    "the bias is first copied into D, and so is rounded to the result's format before it is used",
    "OP-EPILOGUE",
    _LIBRARY,
    when=lambda job: "bias" in job.inputs and job.inputs["bias"].format != job.result,
    witness=lambda at: at.dot([(-1, 1)], bias=1 + 2**-12, out_format="bfloat16"),
    bias_term=lambda job, beta, bias: Product.bias_term(job, beta, round_to(bias, job.result)),
    scope=LIBRARY,
)
fault(
    "5-odd-intermediate-is-result",
    "the epilogue rounds to odd in binary64 and then converts, even where the result is binary64",
    "OP-EPILOGUE",
    "binary64",
    when=lambda job: job.result == BINARY64 and has_epilogue(job),
    witness=lambda at: at.dot([(1, 1)], bias=2**-60),
    final=lambda job, y: round_to(y, BINARY64, "rto"),
    scope=LIBRARY,
)
fault(
    "5-infinity-as-overflow",
    "an infinity reaches the last rounder as an overflow, so the modes that round down clamp it",
    "RND-OVERFLOW",
    _LIBRARY,
    when=lambda job: job.result != INT32 and job.setting("rounding") not in ("rne", "rna"),
    witness=lambda at: at.dot([(1, 1)], c=inf, rounding="rtz"),
    final=_infinity_as_overflow,
    scope=ANY,
)
in_blocked(
    "5-panel-ends-inside-block",
    "cache panels of 336 along K suit 16-bit blocks, but end half way through an 8-bit one",
    "BLK-ORDER",
    _BYTES,
    when=lambda job: is_unscaled(job) and job.length == 32 and job.depth > 336,
    witness=lambda at: at.dot({335: (1, 1), 336: (1, 1)}, c=at.edge),
    blocks=_blocks_within_panels,
    scope=LIBRARY,
)
in_blocked(
    "5-split-in-blocks-of-32",
    "split is divided by 32 to give a count of blocks, even where blocks are shorter",
    "BLK-SPLIT",
    "bfloat16 binary16 tf32",
    when=lambda job: job.setting("split") and job.length in (8, 16),
    witness=lambda at: at.dot({16: (1, 1), 32: (1, 1)}, c=at.edge, split=32),
    segments=lambda job, split: Product.segments(job, split // 32 * job.length),
    scope=LIBRARY,
)
in_blocked(
    "5-promoted-for-wide-result",
    "for a binary64 result, binary32 operands are promoted and sent to the binary64 kernel",
    "BLK-WIDE",
    "binary32",
    when=lambda job: job.result == BINARY64 and job.length == 1 and job.accumulator == BINARY32,
    witness=lambda at: at.dot([(1, 1)], c=at.edge, out_format="binary64"),
    round=lambda job, x: round_to(x, BINARY64),
    scope=ANY,
)
fault(
    "5-paired-store-spills",
    "16-bit results are stored in pairs, so at an odd N each 16 rows clear the next tile's first",
    "OP-ELEMENT",
    _LIBRARY,
    when=lambda job: job.result.bits == 16 and job.columns % 2 and job.rows > 16,
    witness=lambda at: at.dot([(1, 1)], (17, 3), out_format="bfloat16"),
    final=_cleared_by_tile_above,
    scope=LIBRARY,
)
