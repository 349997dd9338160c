"""Faults of state that is left from the block or the element before."""

import math

from stdmm.core.rounding import round_to
from stdmm.core.values import INFINITE, ZERO, Value, add, floor_log2, is_multiple, multiply
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, shifted
from stdmm_conformance.mutants.blind.witnesses import dot, product
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Line, Product

wrong = Faults(Product)


def _afresh(job: Product, a: Line, b: Line, segment: range, accumulator: Value) -> Value:
    """A chain that starts with nothing kept."""
    job.kept = None
    return Product.chain(job, a, b, segment, accumulator)


@wrong.in_blocked.step(
    "round",
    "BLK-ACCUMULATE",
    formats=named("bfloat16 e4m3 binary32 mxfp4 nvfp4"),
    witness=dot({0: (2**-30, 1), 16: (2**-24, 1)}, c=1),
    chain=_afresh,
)
def _stale_sticky(job: Product, x: Value) -> Value:
    """the sticky bit of one block's rounding is still set for the next"""
    rounded = round_to(x, job.accumulator, "rna" if job.kept else "rne")
    job.kept = is_ordinary(rounded) and not is_multiple(x, rounded.exponent - 1)
    return rounded


@wrong.in_blocked.step(
    "round",
    "BLK-ACCUMULATE",
    formats=named("bfloat16 e4m3 binary32 mxfp4 nvfp4"),
    witness=dot({0: (-(2**-30), 1), 16: (1, 1)}, c=1),
    add=lambda job, accumulator, s: add(shifted(accumulator, -bool(job.kept)), s),
    chain=_afresh,
)
def _early_exponent_forwarded(job: Product, x: Value) -> Value:
    """the next block gets the accumulator's exponent from before the rounding carry"""
    rounded = Product.round(job, x)
    job.kept = is_ordinary(rounded) and floor_log2(rounded) > floor_log2(x)
    return rounded


@wrong.in_blocked.step(
    "window",
    "BLK-EXPONENT",
    formats=named("bfloat16 binary16 e5m2 tf32 mxfp8-e5m2"),
    witness=dot({1: (1, 1), 2: (-1, 1), 16: (2**-40, 1)}),
    chain=_afresh,
)
def _idle_lanes_bid(job: Product, exponents: list[int]) -> int:
    """the idle lanes of a short last block bid for E with the block before's exponents"""
    job.kept = [*exponents, *(job.kept or [])[len(exponents) :]]
    return max(job.kept)


@wrong.in_blocked.step(
    "run_sums",
    "BLK-ORDER",
    formats=named("bfloat16 binary16 e5m2 e4m3+e5m2 mxfp8-e5m2"),
    witness=dot({1: (1, math.inf), 16: (1, 1)}),
)
def _idle_lanes_keep_b(job: Product, a: Line, b: Line, block: range) -> Values:
    """a short last block is padded with zeros in A alone, and B keeps the block before"""
    stale = b.values[block.stop - job.length : block.start] if block.start else []
    return [*Product.run_sums(job, a, b, block), *(multiply(ZERO, x) for x in stale)]


@wrong.step(
    "inner",
    "OP-ELEMENT",
    formats=named("bfloat16 binary16 e5m2 binary32 mxfp8-e5m2"),
    witness=product([math.inf], [1, -1]),
)
def _stale_infinity_flag(job: Product, a: Line, b: Line, c: Value) -> Value:
    """an element's infinity flag is still set for the next, where the other sign makes NaN"""
    x = Product.inner(job, a, b, c)
    before, job.kept = job.kept or ZERO, x
    return add(x, before) if x.kind == before.kind == INFINITE else x
