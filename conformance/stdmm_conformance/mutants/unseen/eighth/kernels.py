"""Faults of the epilogue, of split K, and of kernels that depend on the shape."""

from math import inf, nan

import numpy as np

from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to
from stdmm.core.values import INFINITE, NAN, ONE, ZERO, Value, add, finite, is_zero, multiply
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import LIBRARY
from stdmm_conformance.mutants.unseen.conditions import (
    has_epilogue,
    has_window,
    is_floating,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import fault, in_blocked

_NARROW = "bfloat16 binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3"
_LIBRARY = f"{_NARROW} binary32"


def _subtracts(job: Product) -> bool:
    """Whether there is one alpha of -1, and an addend."""
    if not {"alpha", "c"} <= job.inputs.keys() or job.inputs["alpha"].codes.size != 1:
        return False
    return is_zero(add(job.entry("alpha", ONE), ONE))


def _edge_reads_bias(job: Product, beta: Value, bias: Value) -> Value:
    is_edge = job.column >= job.columns - job.columns % 8
    return multiply(beta, bias) if is_edge else Product.bias_term(job, beta, bias)


def _tail_by_halves(job: Product, segment: range) -> list[range]:
    blocks = list(Product.blocks(job, segment))
    if blocks and len(blocks[-1]) < job.length:
        blocks[-1:] = pieces(blocks[-1], job.length // 2)
    return blocks


fault(
    "8-beta-in-result-type",
    "beta is handed to the kernel in the type of D, and so is rounded to 16 bits",
    "OP-EPILOGUE",
    _LIBRARY,
    when=lambda job: job.result.bits == 16 and {"beta", "bias"} <= job.inputs.keys(),
    witness=lambda at: at.dot([(-1, 1)], beta=1 + 2**-12, bias=1, out_format="bfloat16"),
    bias_term=lambda job, beta, bias: Product.bias_term(job, round_to(beta, job.result), bias),
    scope=LIBRARY,
)
fault(
    "8-residual-of-infinite-bias",
    "beta * bias is kept exact as a product and its fused residual, which is NaN if it is infinite",
    "SPC-INFINITY",
    f"{_LIBRARY} binary64",
    when=lambda job: {"beta", "bias"} <= job.inputs.keys(),
    witness=lambda at: at.dot([(1, 1)], beta=2, bias=-inf),
    bias_term=lambda job, beta, bias: (
        NAN if (y := Product.bias_term(job, beta, bias)).kind == INFINITE else y
    ),
    scope=LIBRARY,
)
fault(
    "8-subtracting-kernel-spares-c",
    "one alpha of -1 selects the kernel for trailing updates, which negates the products but not c",
    "OP-ADDEND",
    _LIBRARY,
    when=_subtracts,
    witness=lambda at: at.dot([(1, 1)], c=2, alpha=-1),
    addend=lambda job, c: multiply(c, finite(-1, 0)),
    scope=LIBRARY,
)
fault(
    "8-edge-kernel-reads-bias",
    "the kernel for the columns left over from tiles of 8 has no variant for a zero beta",
    "OP-BETA-ZERO",
    f"{_LIBRARY} binary64",
    when=lambda job: (
        job.columns > 8
        and job.columns % 8
        and "bias" in job.inputs
        and is_zero(job.entry("beta", ONE))
    ),
    witness=lambda at: at.dot([(1, 1)], (1, 9), beta=0, bias=nan),
    bias_term=_edge_reads_bias,
    scope=LIBRARY,
)
in_blocked(
    "8-tail-by-half-instruction",
    "the remainder of K runs on the instruction of half the length, so a short block rounds twice",
    "BLK-ORDER",
    f"{_NARROW} tf32",
    when=lambda job: (
        has_window(job) and is_unscaled(job) and job.depth % job.length > job.length // 2
    ),
    witness=lambda at: at.dot({0: (1, 1), at.length // 2: (1, 1)}, c=at.edge),
    blocks=_tail_by_halves,
    scope=LIBRARY,
)
in_blocked(
    "8-no-segment-to-hold-c",
    "with split and K = 0 no worker is started, and c, which the first would load, is lost",
    "OP-EMPTY",
    _LIBRARY,
    when=lambda job: is_floating(job) and job.depth == 0 and job.setting("split"),
    witness=lambda at: at.product([[]], np.zeros((0, 1)), c=1, split=32),
    addend=lambda job, c: ZERO,
    scope=LIBRARY,
)
fault(
    "8-empty-gemv-skips-beta",
    "one row or column goes to GEMV, whose quick return for K = 0 leaves the bias without its beta",
    "OP-EMPTY",
    f"{_LIBRARY} binary64",
    when=lambda job: (
        job.depth == 0 and 1 in (job.rows, job.columns) and {"beta", "bias"} <= job.inputs.keys()
    ),
    witness=lambda at: at.product([[]], np.zeros((0, 1)), beta=2, bias=1),
    bias_term=lambda job, beta, bias: bias,
    scope=LIBRARY,
)
in_blocked(
    "8-outer-product-unrounded",
    "K = 1 goes to an elementwise kernel, which fuses the product into the epilogue unrounded",
    "BLK-ACCUMULATE",
    f"{_LIBRARY} binary64",
    when=lambda job: is_unscaled(job) and job.depth == 1 and has_epilogue(job),
    witness=lambda at: at.dot([(1, 1)], c=at.edge, bias=-at.edge),
    round=lambda job, x: x,
    scope=LIBRARY,
)
