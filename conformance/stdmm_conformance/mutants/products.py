"""Faults in multiplying, special values included."""

from stdmm.core.encoding import decode, largest
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NOT_A_NUMBER,
    ZERO,
    Value,
    floor_log2,
    infinity,
    is_zero,
    multiply,
    total,
)
from stdmm_conformance.mutants import mutant as need
from stdmm_conformance.mutants.arithmetic import Values, flushed, is_ordinary, to_bits
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import EVERY_PAIR, Need

wrong = Faults(Product)
_rounded = wrong.where(requirement="SPC-PRODUCT")
_nans = wrong.where(requirement="SPC-NAN", needs=(need.INFINITY,))
_infinities = wrong.where(requirement="SPC-INFINITY", needs=(need.INFINITY,))


def _first_infinity_wins(job: Product, c: Value, terms: Values) -> Value:
    specials = [x for x in (c, *terms) if x.kind != FINITE]
    if any(x.kind == NOT_A_NUMBER for x in specials):
        return total(specials)
    return specials[0] if specials else total([c, *terms])


def _overflowed(x: Value) -> Value:
    is_huge = is_ordinary(x) and floor_log2(x) > 127
    return infinity(x.negative) if is_huge else x


_rounded(
    "product-last-bit",
    "the multiplier drops its last column",
    formats=EVERY_PAIR,
    product=lambda job, a, b: (x := multiply(a, b))._replace(significand=x.significand & ~1),
)
_rounded(
    "product-in-operand-precision",
    "products are rounded to the operands' precision",
    product=lambda job, a, b: to_bits(multiply(a, b), job.formats[0].precision),
)
_rounded(
    "product-not-fused",
    "products are rounded to the accumulator's precision",
    needs=(need.wider_than(12),),
    product=lambda job, a, b: to_bits(multiply(a, b), job.accumulator.precision),
)
_rounded(
    "product-overflows",
    "a product overflows before it is added",
    needs=(need.FAR_REACH,),
    scaled=lambda job, x, scale: _overflowed(multiply(x, scale)),
    product=lambda job, a, b: _overflowed(multiply(a, b)),
)
wrong(
    "product-flushed",
    "products under the accumulator's normal range are flushed",
    "FMT-SUBNORMAL",
    needs=(Need("tiny products", lambda pair: pair.lowest < -126),),
    product=lambda job, a, b: flushed(multiply(a, b), job.accumulator),
)
_nans(
    "zero-skipping",
    "a zero operand skips its product, even beside a NaN or an infinity",
    needs=(need.NAN,),
    product=lambda job, a, b: ZERO if is_zero(a) or is_zero(b) else multiply(a, b),
)
_nans(
    "zero-times-infinity",
    "zero times infinity is infinite",
    product=lambda job, a, b: (
        infinity(a.negative != b.negative)
        if {a.kind, b.kind} == {FINITE, INFINITE}
        else multiply(a, b)
    ),
)
_infinities(
    "subnormal-times-infinity",
    "a subnormal counts as zero beside an infinity",
    product=lambda job, a, b: (
        multiply(*map(flushed, (a, b), job.formats))
        if INFINITE in (a.kind, b.kind)
        else multiply(a, b)
    ),
)
_infinities(
    "infinity-sign",
    "an infinite product ignores the sign of its finite factor",
    product=lambda job, a, b: (
        (a if a.kind == INFINITE else b) if multiply(a, b).kind == INFINITE else multiply(a, b)
    ),
)
_infinities(
    "infinity-saturates",
    "an infinite operand is read as the largest finite value",
    operand=lambda job, code, format: (
        largest(format, x.negative) if (x := decode(code, format)).kind == INFINITE else x
    ),
)
_nans(
    "first-infinity-wins",
    "of two opposite infinities the first wins",
    exact_sum=_first_infinity_wins,
    accumulate=lambda job, accumulator, runs: job.round(
        _first_infinity_wins(job, accumulator, runs)
    ),
)
