"""Faults of the epilogue, of split K, and of kernels that depend on the shape."""

from math import inf, nan

import numpy as np

from stdmm.core.formats import INT32
from stdmm.core.rounding import round_to, round_unbounded
from stdmm.core.values import FINITE, INFINITE, NAN, ONE, ZERO, Value, is_zero, multiply, total
from stdmm_conformance.mutants.arithmetic import Values
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import is_split
from stdmm_conformance.mutants.unseen.places import fault, in_blocked
from stdmm_conformance.mutants.unseen.steps import kept_segments

_LIBRARY = "bfloat16 binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3 binary32"


def _has_beta(job: Product) -> bool:
    return {"beta", "bias"} <= job.inputs.keys()


def _odd_overflows(job: Product, y: Value, asked: str) -> str:
    if y.kind != FINITE:
        return asked
    return (
        asked
        if round_to(round_unbounded(y, job.result, asked), job.result).kind == FINITE
        else "rne"
    )


def _alpha_in_each_segment(
    job: Product, x: Value, alpha: Value, beta: Value, bias: Value | None
) -> Value:
    return total([*(job.round(multiply(alpha, s)) for s in job.kept), job.bias_term(beta, bias)])


def _one_infinity_flag(job: Product, c: Value, sums: Values) -> Value:
    infinite = [x for x in sums if x.kind == INFINITE]
    return infinite[-1] if infinite and NAN not in sums else total(sums)


def _ragged_rows_share_k(job: Product, split: int) -> list[range]:
    is_ragged = job.row >= job.rows - job.rows % 64
    return Product.segments(job, -(-job.depth // 64) * 32 if is_ragged else split)


fault(
    "4-zero-bias-skips-beta",
    "the shortcut for a zero beta is also taken for a zero bias, and hides an infinite or NaN beta",
    "OP-BETA-ZERO",
    _LIBRARY,
    when=_has_beta,
    witness=lambda at: at.dot([(1, 1)], beta=nan, bias=0),
    bias_term=lambda job, beta, x: ZERO if is_zero(x) else Product.bias_term(job, beta, x),
    scope=LIBRARY,
)
fault(
    "4-empty-skips-alpha",
    "the quick return for K = 0 adds the bias to c, and never applies alpha",
    "OP-EMPTY",
    _LIBRARY,
    when=lambda job: job.depth == 0,
    witness=lambda at: at.product(np.zeros((1, 0)), np.zeros((0, 1)), c=1, alpha=2),
    alpha=lambda job, alpha, scales: ONE,
    scope=LIBRARY,
)
fault(
    "4-odd-overflows",
    "rounding to odd is missing from the list of modes that overflow to the greatest value",
    "RND-OVERFLOW",
    _LIBRARY,
    when=lambda job: job.result != INT32 and job.setting("rounding") == "rto",
    witness=lambda at: at.dot([(256, 256)], out_format="binary16", rounding="rto"),
    rounding=_odd_overflows,
    scope=ANY,
)
in_blocked(
    "4-alpha-in-each-segment",
    "each segment is multiplied by alpha, and rounded, as it is written to the workspace",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_split(job) and "alpha" in job.inputs,
    witness=lambda at: at.dot({32: (-1, 1)}, c=1 + 2 / at.edge, alpha=3, split=32),
    join=kept_segments,
    epilogue=_alpha_in_each_segment,
    scope=LIBRARY,
)
in_blocked(
    "4-segments-share-infinity-flag",
    "the register that joins the segments has one infinity flag, which keeps the latest sign",
    "BLK-SPLIT",
    "bfloat16 binary16 e5m2 binary32",
    when=is_split,
    witness=lambda at: at.dot({0: (inf, 1), 32: (-inf, 1)}, split=32),
    join=_one_infinity_flag,
    scope=LIBRARY,
)
in_blocked(
    "4-ragged-rows-share-k",
    "the rows left over from tiles of 64 are spread over idle workers, which take half of K each",
    "OP-ELEMENT",
    _LIBRARY,
    when=lambda job: job.rows > 64 and job.depth >= 128 and not job.setting("split"),
    witness=lambda at: at.dot({64: (1, 1), 127: (1, 1)}, (65, 1), c=at.edge),
    segments=_ragged_rows_share_k,
    scope=LIBRARY,
)
