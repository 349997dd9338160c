"""Faults in library kernels, in the epilogue, and at particular shapes."""

from functools import partial
from itertools import pairwise
from math import inf, nan

import numpy as np

from stdmm.core.formats import BINARY16, BINARY64
from stdmm.core.rounding import round_to
from stdmm.core.values import FINITE, INFINITE, NAN, ONE, ZERO, Value, is_zero, multiply
from stdmm_conformance.mutants.arithmetic import Values, running_sum, to_bits
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import (
    has_epilogue,
    has_scales,
    has_special,
    is_floating,
    is_split,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import fault, in_blocked, in_exact
from stdmm_conformance.operations.drawing import top_exponent

_LIBRARY = "bfloat16 binary16 e4m3 e5m2 binary32"
_MOST_SEGMENTS, _VECTOR = 64, 16
_in_library = partial(fault, scope=LIBRARY)
_in_blocked_library = partial(in_blocked, scope=LIBRARY)


def _index_from_segment(job: Product, k: int, block: int) -> int:
    within: int = k % job.setting("split")
    return (k - within) // block + within // block


in_blocked(
    "11-segment-assumed-to-start-a-scale-block",
    "each segment advances the scale pointer by whole scale blocks and counts from zero again, "
    "as if every split were a multiple of the scale block",
    "BLK-SPLIT",
    "e4m3-binary32-128",
    scope=ANY,
    when=lambda job: is_split(job) and has_scales(job),
    witness=lambda at: at.dot({128: (1, 1)}, scales=([1, 2], 1), split=96),
    scale_index=_index_from_segment,
)


def _capped_segments(job: Product, split: int) -> list[range]:
    kept = Product.segments(job, split)[: _MOST_SEGMENTS - 1]
    return [*kept, range(kept[-1].stop, job.depth)]


_in_blocked_library(
    "11-workspace-caps-segments",
    "the workspace holds 64 partial sums, and the last worker takes all that remains of K as one "
    "segment",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: is_split(job) and job.depth > _MOST_SEGMENTS * job.setting("split"),
    witness=lambda at: at.dot({63 * 32: (256, 256), 64 * 32: (2**-9, 2**-9)}, c=-65536, split=32),
    segments=_capped_segments,
)


def _masked_segments(job: Product, split: int) -> list[range]:
    starts = [k for k in range(0, job.depth, 32) if k & (split - 1) == 0]
    return [range(*ends) for ends in pairwise([*starts, job.depth])]


_in_blocked_library(
    "11-segment-end-found-by-mask",
    "the end of a segment is found by masking k with split - 1, which is the remainder only when "
    "split is a power of two",
    "BLK-SPLIT",
    _LIBRARY,
    when=lambda job: (
        is_floating(job) and job.depth > 32 and (job.setting("split") or 0).bit_count() > 1
    ),
    witness=lambda at: at.dot({0: (256, 256), 32: (2**-9, 2**-9)}, bias=-65536, split=96),
    segments=_masked_segments,
)

_in_blocked_library(
    "11-empty-split-launches-no-segment",
    "c is loaded by the first segment's worker, and a split request with K = 0 launches none",
    "OP-EMPTY",
    _LIBRARY,
    when=lambda job: (
        is_floating(job) and job.depth == 0 and job.setting("split") and "c" in job.inputs
    ),
    witness=lambda at: at.product(np.zeros((1, 0)), np.zeros((0, 1)), c=1, split=32),
    join=lambda job, c, sums: ZERO,
)

_in_library(
    "11-beta-tested-in-result-type",
    "whether the bias is needed is decided on beta cast to the binary16 result type, so a small "
    "beta drops the bias however large that is",
    "OP-BETA-ZERO",
    "binary16 e4m3",
    when=lambda job: job.result == BINARY16 and {"beta", "bias"} <= job.inputs.keys(),
    witness=lambda at: at.dot([(0, 1)], beta=2**-26, bias=2**15, out_format="binary16"),
    bias_term=lambda job, beta, bias: (
        ZERO if is_zero(round_to(beta, BINARY16)) else Product.bias_term(job, beta, bias)
    ),
)

in_exact(
    "11-sum-handed-over-rounded-to-odd",
    "the exact sum reaches the epilogue as a binary64 value rounded to odd, which is safe before "
    "a rounding but not before alpha and a bias",
    "OP-EPILOGUE",
    "bfloat16 binary16 e5m2 binary32",
    when=lambda job: is_floating(job) and has_epilogue(job) and job.result != BINARY64,
    witness=lambda at: at.dot([(2**15, 2**15), (2**-15, 2**-15)], bias=-(2**30)),
    epilogue=lambda job, x, *rest: Product.epilogue(job, to_bits(x, 53, "rto"), *rest),
)

_in_blocked_library(
    "11-epilogue-sum-in-binary64",
    "both products of the epilogue are exact in binary64, so their sum is taken there too, and "
    "rounded again into the result",
    "OP-EPILOGUE",
    _LIBRARY,
    when=lambda job: "bias" in job.inputs and job.result != BINARY64,
    witness=lambda at: at.dot([(1, 1), (2**-4, 2**-4)], bias=2**-80, out_format="bfloat16"),
    final=lambda job, y: round_to(y, BINARY64),
)


def _overlapped_tail(job: Product, a: Line, b: Line, c: Value) -> Value:
    again = b.values[job.depth - _VECTOR : job.depth - job.depth % _VECTOR]
    return NAN if any(x.kind == INFINITE for x in again) else Product.inner(job, a, b, c)


in_exact(
    "11-overlapping-tail-masks-only-a",
    "the tail of K is loaded as a whole vector that overlaps the one before, with the repeated "
    "lanes zeroed in A only, so an infinity of B there gives NaN",
    "SPC-INFINITY",
    "bfloat16 binary16 e5m2 binary32 binary64",
    when=lambda job: job.depth > _VECTOR and job.depth % _VECTOR and has_special(job),
    witness=lambda at: at.dot({15: (1, inf), 16: (1, 1)}),
    inner=_overlapped_tail,
)

_in_library(
    "11-gemv-skips-zero-entries",
    "a matrix by one column goes to a column-sweeping kernel that skips the vector's zeros, and "
    "with them any NaN or infinity in those columns of A",
    "SPC-NAN",
    "binary32 binary64",
    when=lambda job: job.length == 1 and job.columns == 1 < job.rows and has_special(job),
    witness=lambda at: at.dot([(nan, 0), (1, 1)], shape=(2, 1)),
    product=lambda job, a, b: ZERO if is_zero(b) else multiply(a, b),
)


def _is_per_row(job: Product, name: str) -> bool:
    return name in job.inputs and job.inputs[name].codes.shape == (job.rows, 1)


def _by_length(job: Product, name: str, row: int, column: int) -> int:
    return Product.fetch(job, name, column if _is_per_row(job, name) else row, column)


_in_library(
    "11-vector-direction-guessed-from-length",
    "a vector of alphas or biases is taken as per-column whenever its length is N, so a per-row "
    "one is misread when D is square",
    "OP-ELEMENT",
    _LIBRARY,
    when=lambda job: (
        job.rows == job.columns > 1 and (_is_per_row(job, "alpha") or _is_per_row(job, "bias"))
    ),
    witness=lambda at: at.dot([(1, 1)], shape=(2, 2), bias=[[1], [2]]),
    fetch=_by_length,
)


def _native_fallback(job: Product, c: Value, terms: Values) -> Value:
    if all(x.kind == FINITE for x in terms):
        return Product.exact_sum(job, c, terms)
    return running_sum([c, *terms], job.round)


in_exact(
    "11-specials-fall-back-to-native-kernel",
    "an element that meets an infinity is left to the ordinary floating-point kernel, where "
    "finite products can overflow to the other infinity and give NaN",
    "SPC-PRODUCT",
    "bfloat16 binary32 binary64",
    when=lambda job: is_unscaled(job) and job.depth > 1 and has_special(job),
    witness=lambda at: at.dot([(2.0 ** top_exponent(at.pair.formats[0]), 4), (-inf, 1)]),
    exact_sum=_native_fallback,
)


def _has_foldable_alpha(job: Product) -> bool:
    if "alpha" not in job.inputs or job.inputs["alpha"].codes.size != 1 or "c" in job.inputs:
        return False
    is_power = job.entry("alpha", ONE).significand.bit_count() == 1
    return is_power and is_unscaled(job) and job.formats[0].bits >= 16


def _packed_with_alpha(job: Product, side: str) -> list[Line]:
    lines, alpha = Product.lines(job, side), job.entry("alpha", ONE)
    if side == "b":
        return lines
    return [
        line._replace(values=[round_to(multiply(x, alpha), job.formats[0]) for x in line.values])
        for line in lines
    ]


_in_library(
    "11-power-of-two-alpha-folded-into-packing",
    "an alpha that is a power of two is taken to be harmless and applied while A is packed, where "
    "elements can underflow or overflow",
    "OP-EPILOGUE",
    "bfloat16 binary32 binary64",
    when=_has_foldable_alpha,
    witness=lambda at: at.dot(
        [(2.0 ** at.pair.formats[0].least_exponent, 1024)],
        alpha=tensor(0.5, at.pair.accumulator.name),
    ),
    lines=_packed_with_alpha,
    alpha=lambda job, alpha, scales: Product.alpha(job, ONE, scales),
)
