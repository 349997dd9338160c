"""Faults in the multipliers, the exponent tree, the shifters and the adder tree."""

import math
from functools import reduce

from stdmm.core.blocked import NO_EXPONENT, WINDOW_BITS
from stdmm.core.values import ZERO, Value, finite, is_zero, multiply
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.mutants.arithmetic import is_ordinary, is_subnormal, shifted, wrapped
from stdmm_conformance.mutants.blind.witnesses import dot
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Product

wrong = Faults(Product)
_exponent = wrong.in_blocked.where(requirement="BLK-EXPONENT")
_cut = wrong.in_blocked.where(requirement="BLK-CUT")


@wrong.step(
    "product", "EXA-SUM", formats=named("bfloat16 binary16 e4m3 binary32"), witness=dot([(1, 1.75)])
)
def _booth_minus_zero(job: Product, a: Value, b: Value) -> Value:
    """the Booth digit 111 inverts its partial product, but adds no carry"""
    x, bits = multiply(a, b), b.significand
    lost = bits & (bits >> 1) & (bits << 1) & 0x5555_5555_5555_5555
    return x._replace(significand=x.significand - lost) if x.significand else x


wrong(
    "one-normalizer",
    "a lane has one normalizer, so two subnormals multiply to zero",
    "FMT-SUBNORMAL",
    formats=named("binary16 e4m3 e5m2 mxfp8-e4m3 mxfp4 nvfp4"),
    witness=dot([(2**-20, 2**-20)], "binary16"),
    product=lambda job, a, b: (
        ZERO if all(map(is_subnormal, (a, b), job.formats)) else multiply(a, b)
    ),
)
_exponent(
    "short-leading-zero-count",
    "the leading-zero count of B stops a bit early, so its least subnormal bids too high for E",
    formats=named("bfloat16 binary16 tf32"),
    witness=dot([(2**100, 2**-133), (-(2**100), 2**-133), (2**-67, 1)]),
    exponent=lambda job, a, b: (
        Product.exponent(job, a, b) + (is_ordinary(a) and b.significand == 1)
    ),
)
_exponent(
    "minus-zero-bids",
    "the zero detector of A reads the sign bit, so -0 bids for E with the least exponent",
    formats=named("bfloat16 binary16 tf32"),
    witness=dot([(-0.0, 2**127), (2**-40, 1)]),
    exponent=lambda job, a, b: Product.exponent(
        job, finite(1, job.formats[0].emin) if is_zero(a) and a.negative else a, b
    ),
)
_exponent(
    "comparator-skips-last-bit",
    "the comparators for E ignore the last bit, and keep the earlier lane on a draw",
    formats=named("bfloat16 binary16 e5m2 tf32 mxfp8-e5m2"),
    witness=dot([(1, 1), (2, 1), (2**-34, 1)], c=-3),
    window=lambda job, exponents: max(exponents, key=lambda exponent: exponent >> 1),
)


@_exponent.step(
    "window",
    formats=named("bfloat16 tf32"),
    witness=dot([(2**50, 2**50), (2**-100, 2**-100)]),
    align=lambda job, x, distance: shifted(x, min(distance, 0)),
)
def _comparator_wraps(job: Product, exponents: list[int]) -> int:
    """the comparators for E subtract in 9 bits, and misjudge lanes 256 or more apart"""
    bids = [x for x in exponents if x != NO_EXPONENT] or exponents
    return reduce(lambda best, x: x if wrapped(x - best, 9) > 0 else best, bids)


_cut(
    "shifter-stops-short",
    "the shifter saturates at 35 places, which leaves the carry bit of a distant product",
    formats=named("bfloat16 binary16 e5m2 tf32 mxfp8-e5m2"),
    witness=dot([(1, 1), (-1, 1), (1.5 * 2**-40, 1.5)]),
    align=lambda job, x, distance: shifted(x, max(distance - WINDOW_BITS - 1, 0)),
)
_cut(
    "shift-drops-ninth-bit",
    "the shifter's range check misses bit 8 of the distance",
    formats=named("bfloat16 tf32"),
    witness=dot([(2**50, 2**50), (2**-80, 2**-80)]),
    align=lambda job, x, distance: shifted(x, distance - distance % 256),
)
_cut(
    "vanished-negative",
    "a negative product that is shifted out whole is inverted, but gets no carry",
    formats=named("bfloat16 binary16 e5m2 e4m3+e5m2 mxfp8-e5m2"),
    witness=dot([(1, 1), (-1, 1), (-(2**-40), 1)]),
    cut=lambda job, product, unit: Product.cut(job, product, unit) or -product.negative,
)


@_cut.step(
    "tree", formats=named("bfloat16 binary16 e4m3 e5m2 mxfp4"), witness=dot([(-1, 1)] * 16, c=16)
)
def _negation_count_wraps(job: Product, terms: list[int]) -> int:
    """the count of negation carries wraps to zero when every lane is negative"""
    negatives = sum(term < 0 for term in terms)
    return sum(terms) - negatives + negatives % job.length


@_cut.step(
    "tree",
    formats=named("bfloat16 binary16 e4m3 e5m2 mxfp8-e4m3"),
    witness=dot({0: (1, 1), 1: (2**-20, 1), 8: (-1, 1), 9: (-(2**-20), 1)}),
)
def _carry_skip_lost(job: Product, terms: list[int]) -> int:
    """the adder of the tree's two halves loses a carry that skips all of bits 16 to 31"""
    x, y = sum(terms[: job.length // 2]), sum(terms[job.length // 2 :])
    carry = (x & 0xFFFF) + (y & 0xFFFF) >> 16
    return x + y - (carry << 32 if (x ^ y) >> 16 & 0xFFFF == 0xFFFF else 0)


wrong.in_blocked(
    "zero-block-skipped",
    "a block in which A is all zero is skipped, whatever B and the scales hold",
    "SPC-NAN",
    formats=named("bfloat16 e4m3 e5m2 mxfp4 nvfp4"),
    witness=dot([(0, math.inf)]),
    run_sums=lambda job, a, b, block: (
        [] if all(is_zero(a.values[k]) for k in block) else Product.run_sums(job, a, b, block)
    ),
)
