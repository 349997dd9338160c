"""Faults of the epilogue, of split K, and of kernels that depend on the shape."""

from math import inf

import numpy as np

from stdmm.core.encoding import is_representable
from stdmm.core.formats import BINARY32, INT32
from stdmm.core.quantization import rounded_quotient
from stdmm.core.values import INFINITE, ONE, ZERO, Value, add, divide, finite, floor_log2, multiply
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import has_scales, is_floating, is_split
from stdmm_conformance.mutants.unseen.places import fault, in_blocked
from stdmm_conformance.operations.question import Question

_BYTES = "e4m3 e5m2 e4m3+e5m2 e5m2+e4m3"
_LIBRARY = f"bfloat16 binary16 {_BYTES} binary32"


def _divided_by_inverses(job: Product, alpha: Value, scales: Values) -> Value:
    if not all(map(is_ordinary, [alpha, *scales])):
        return Product.alpha(job, alpha, scales)
    return divide(alpha, multiply(*(rounded_quotient(ONE, g, BINARY32) for g in scales)), 120)


def _beta_over_alpha(job: Product, x: Value, alpha: Value, beta: Value, bias: Value) -> Value:
    if not (is_ordinary(alpha) and is_ordinary(beta)):
        return Product.epilogue(job, x, alpha, beta, bias)
    return multiply(alpha, add(x, multiply(rounded_quotient(beta, alpha, job.accumulator), bias)))


def _infinity_skips_bias(job: Product, x: Value, alpha: Value, beta: Value, bias: Value) -> Value:
    return Product.epilogue(job, x, alpha, beta, None if x.kind == INFINITE else bias)


def _zero_below_least(job: Product, y: Value) -> Value:
    return ZERO if is_ordinary(y) and floor_log2(y) < job.result.least_exponent else y


def _always_jammed(job: Product, y: Value) -> Value:
    if is_ordinary(y) and is_representable(y, job.result):
        return multiply(y, finite(2**60 + 1, -60))
    return y


def _bias_in_each_segment(job: Product, beta: Value, bias: Value) -> Value:
    count = -(-job.depth // job.setting("split"))
    return multiply(Product.bias_term(job, beta, bias), finite(count, 0))


def _padding_row_skipped(job: Product, y: Value) -> Value:
    return y if job.inputs["a"].codes[job.row].any() else ZERO


def _misplaced_rows(job: Product) -> list[int]:
    rows = np.arange(job.rows)
    found = (rows * job.columns).astype(np.float32) * np.float32(1 / max(job.columns, 1))
    return list(rows[found < rows].tolist())


def _unwritten_at_row_start(job: Product, y: Value) -> Value:
    return ZERO if job.column == 0 and job.row in _misplaced_rows(job) else y


def _tail_mask_of_32_bits(job: Product, question: Question) -> Question:
    a, b = (question.inputs[side] for side in "ab")
    depth = a.codes.shape[1]
    job.kept = a.format.bits == b.format.bits == 8 and depth > 64 and depth % 64 >= 32
    if not job.kept:
        return question
    is_loaded = np.arange(depth) < depth - 32
    return question.with_codes(a=a.codes * is_loaded, b=b.codes * is_loaded[:, None])


fault(
    "7-tensor-scales-kept-inverted",
    "each tensor scale is stored as its binary32 reciprocal, by which the epilogue divides",
    "SCL-TENSOR",
    "nvfp4",
    when=lambda job: {"a_tensor_scale", "b_tensor_scale"} & job.inputs.keys(),
    witness=lambda at: at.dot([(1, 1)], a_tensor_scale=3, bias=-3),
    alpha=_divided_by_inverses,
    scope=ANY,
)
fault(
    "7-beta-over-alpha",
    "to scale only once, the epilogue adds (beta / alpha) * bias to x, with that quotient rounded",
    "OP-EPILOGUE",
    f"{_LIBRARY} binary64",
    when=lambda job: {"alpha", "bias"} <= job.inputs.keys() and job.inputs["alpha"].codes.size == 1,
    witness=lambda at: at.dot([(1, 1)], alpha=3, bias=-3),
    epilogue=_beta_over_alpha,
    scope=LIBRARY,
)
fault(
    "7-infinity-skips-bias",
    "an infinite x leaves the epilogue after alpha, and never meets a NaN or opposite bias",
    "SPC-NAN",
    _LIBRARY,
    when=lambda job: is_floating(job) and "bias" in job.inputs,
    witness=lambda at: at.dot([(1, 1)], c=inf, bias=-inf),
    epilogue=_infinity_skips_bias,
    scope=LIBRARY,
)
fault(
    "7-zero-below-least-subnormal",
    "the last rounder gives zero for any exponent below the least subnormal's, one binade too soon",
    "RND-MODE",
    _LIBRARY,
    when=lambda job: job.result != INT32 and job.setting("rounding") in ("rne", "rna"),
    witness=lambda at: at.dot([(1, 1)], alpha=3 * 2**-26, out_format="binary16"),
    final=_zero_below_least,
    scope=LIBRARY,
)
fault(
    "7-odd-by-jamming",
    "rounding to odd is von Neumann's jamming, which sets the last bit of an exact result too",
    "RND-MODE",
    _LIBRARY,
    when=lambda job: job.result != INT32 and job.setting("rounding") == "rto",
    witness=lambda at: at.dot([(1, 1)], rounding="rto"),
    final=_always_jammed,
    scope=ANY,
)
in_blocked(
    "7-bias-in-each-segment",
    "every worker of split K runs the whole epilogue, so the bias is added once for each segment",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_split(job) and "bias" in job.inputs,
    witness=lambda at: at.dot({32: (1, 1)}, bias=1, split=32),
    bias_term=_bias_in_each_segment,
    scope=LIBRARY,
)
in_blocked(
    "7-split-clamped-to-k",
    "a split beyond K is clamped to K and aligned down to 32, which makes the tail a segment",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: (
        is_floating(job) and 32 < job.depth < (job.setting("split") or 0) and job.depth % 32
    ),
    witness=lambda at: at.dot({32: (1, 1)}, c=at.edge, bias=-at.edge, split=64),
    segments=lambda job, split: Product.segments(job, job.depth // 32 * 32),
    scope=LIBRARY,
)
fault(
    "7-zero-row-is-padding",
    "among several rows of A, one with no bit set is taken for padding, and its results are zero",
    "OP-ADDEND",
    f"{_LIBRARY} binary64",
    when=lambda job: job.rows > 1 and job.depth and not job.inputs["a"].codes.any(axis=1).all(),
    witness=lambda at: at.product([[1], [0]], [[1]], bias=1),
    final=_padding_row_skipped,
    scope=LIBRARY,
)
fault(
    "7-row-by-float-reciprocal",
    "a thread's row is its index times a binary32 1 / N, so at some N a row's first is skipped",
    "OP-ELEMENT",
    f"{_LIBRARY} binary64",
    when=lambda job: job.columns and _misplaced_rows(job),
    witness=lambda at: at.dot([(1, 1)], (2, 41)),
    final=_unwritten_at_row_start,
    scope=LIBRARY,
)
fault(
    "7-tail-mask-of-32-bits",
    "after whole vectors of 64 bytes, the tail's mask is a 32-bit shift, so a long tail loses 32",
    "OP-ADDEND",
    f"{_BYTES} int8 uint8",
    when=lambda job: job.kept and not has_scales(job),
    witness=lambda at: at.dot({99: (1, 1)}),
    read=_tail_mask_of_32_bits,
    scope=LIBRARY,
)
