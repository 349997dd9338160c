"""Faults of decoders, multipliers, the window and the accumulator."""

from stdmm.core.encoding import decode, step_exponent
from stdmm.core.formats import BINARY32, E4M3FNUZ
from stdmm.core.rounding import round_to
from stdmm.core.values import Value, add, exceeds, floor_log2, is_multiple, is_zero, multiply, total
from stdmm_conformance.mutants.arithmetic import (
    Values,
    is_ordinary,
    is_subnormal,
    jammed,
    shifted,
    truncated,
)
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import (
    distinct_values,
    has_scales,
    has_window,
    is_floating,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked
from stdmm_conformance.operations.question import Question

_WINDOWED = "bfloat16 binary16 e4m3 e5m2 tf32 mxfp8-e4m3 mxfp8-e5m2"


def _cut_at(x: Value, unit: int) -> Value:
    return truncated(x, unit) if is_ordinary(x) else x


def _triple_misses_carry(job: Product, a: Value, b: Value) -> Value:
    product, m = multiply(a, b), a.significand
    propagates = m ^ 2 * m
    if propagates & 0xFFF0 != 0xFFF0 or not (3 * m ^ propagates) & 0x10 or not is_ordinary(b):
        return product
    groups = {k: 2 * b.significand >> k & 15 for k in range(0, 54, 3)}
    triples = sum(((x in (5, 6)) - (x in (9, 10))) << k for k, x in groups.items())
    return product._replace(significand=product.significand - (triples << 16))


def _long_carry_in_triple(at: Place) -> Question:
    digit = 8 ** ((at.pair.accumulator.precision - 4) // 3)
    return at.dot([(1 + 2 * 0xAAAB / at.edge, 1 + 6 * digit / at.edge)])


def _has_wide_subnormal(job: Product) -> bool:
    is_wide = job.formats == (job.accumulator, job.accumulator)
    return is_wide and any(is_subnormal(x, job.accumulator) for x in distinct_values(job))


def _note_the_foot(job: Product, a: Values, b: Values) -> Value:
    has_subnormal = any(is_subnormal(x, job.accumulator) for x in (*a, *b))
    job.kept = a[0].exponent + b[0].exponent if has_subnormal else None
    return Product.run_sum(job, a, b)


def _sticky_below_the_foot(job: Product, accumulator: Value, s: Value) -> Value:
    return add(accumulator if job.kept is None else jammed(accumulator, job.kept), s)


def _least_subnormal_and_a_little(at: Place) -> Question:
    least = 2.0**at.pair.accumulator.least_exponent
    return at.dot([(least, 2.0**100)], c=least * 2.0**100 * 1.5 / at.edge)


def _loaded_with_ties_away(job: Product, accumulator: Value, runs: Values) -> Value:
    if is_zero(accumulator):
        return round_to(total(runs), job.accumulator, "rna")
    return Product.accumulate(job, accumulator, runs)


def _parity_before_inversion(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    if accumulator.negative == s.negative or not exceeds(s, accumulator):
        return x
    is_tie_or_exact = is_multiple(x, step_exponent(x, job.accumulator) - 1)
    return round_to(x, job.accumulator, "rto") if is_tie_or_exact else x


def _denormalizer_wraps(job: Product, x: Value) -> Value:
    if is_subnormal(x, job.accumulator):
        distance = job.accumulator.emin - floor_log2(x)
        x = shifted(x, distance - distance % job.accumulator.bits)
    return Product.round(job, x)


def _far_below_the_range(at: Place) -> Question:
    small = 2.0**at.pair.accumulator.emin, 2.0**-65
    return at.dot([(1, 1)], scales=small) if at.pair.scaled[0] else at.dot([small])


fault(
    "7-one-select-for-six-bits",
    "one bit chooses between the two 6-bit formats for both sides, so B is decoded as A is",
    "FMT-MIXED",
    "mxfp6-e3m2+mxfp6-e2m3 mxfp6-e2m3+mxfp6-e3m2",
    when=lambda job: job.formats[0] != job.formats[1] and {x.bits for x in job.formats} == {6},
    witness=lambda at: at.dot([(1, 1)]),
    operand=lambda job, code, format: decode(code, job.formats[0]),
    scope=ANY,
)
fault(
    "7-pieces-end-with-bfloat16",
    "binary32 is held as three bfloat16 pieces, none of which has room for a bit below 2^-133",
    "FMT-MIXED",
    "binary32",
    when=lambda job: (
        job.formats == (BINARY32, BINARY32)
        and any(not is_multiple(x, -133) for x in distinct_values(job))
    ),
    witness=lambda at: at.dot([(2**-120 + 2**-140, 1)]),
    operand=lambda job, code, format: _cut_at(decode(code, format), -133),
    scope=LIBRARY,
)
fault(
    "7-fnuz-on-the-grid-of-e4m3",
    "e4m3fnuz shares the fixed-point products of e4m3, which end at 2^-18, two bits too soon",
    "SPC-PRODUCT",
    "e4m3fnuz",
    when=lambda job: job.formats == (E4M3FNUZ, E4M3FNUZ),
    witness=lambda at: at.dot([(2**-10, 2**-10)]),
    product=lambda job, a, b: _cut_at(multiply(a, b), -18),
    scope=ANY,
)
in_blocked(
    "7-triple-misses-carry",
    "the adder that forms 3A for a radix-8 multiplier misses a carry across bits 4 to 15",
    "BLK-WIDE",
    "binary32 binary64",
    when=lambda job: job.formats == (job.accumulator, job.accumulator),
    witness=_long_carry_in_triple,
    product=_triple_misses_carry,
    scope=LIBRARY,
)
in_blocked(
    "7-no-guard-under-subnormal",
    "a wide subnormal is multiplied unnormalized, so the product's foot can leave no guard bit",
    "BLK-WIDE",
    "binary32 binary64",
    when=_has_wide_subnormal,
    witness=_least_subnormal_and_a_little,
    run_sum=_note_the_foot,
    add=_sticky_below_the_foot,
    scope=LIBRARY,
)
in_blocked(
    "7-load-path-ties-away",
    "into a zero accumulator, S is loaded past the adder by a converter that rounds ties away",
    "BLK-ACCUMULATE",
    _WINDOWED,
    when=has_window,
    witness=lambda at: at.dot([(256, 256), (2**-4, 2**-4)]),
    accumulate=_loaded_with_ties_away,
)
in_blocked(
    "7-parity-before-inversion",
    "where S reverses the accumulator's sign, a tie reads its last bit before it is inverted",
    "BLK-ACCUMULATE",
    f"{_WINDOWED} mxfp4 nvfp4 binary32 binary64",
    when=is_floating,
    witness=lambda at: at.dot([(4, 4)], c=-8 / at.edge),
    add=_parity_before_inversion,
)
in_blocked(
    "7-denormalizer-wraps",
    "the shift to a subnormal is counted modulo the word's width, so a far smaller sum reappears",
    "BLK-ACCUMULATE",
    "bfloat16 tf32 binary32 binary64 mxfp8-e4m3 mxfp8-e5m2 mxfp4",
    when=lambda job: (
        has_scales(job) or (is_unscaled(job) and min(x.emin for x in job.formats) < -100)
    ),
    witness=_far_below_the_range,
    round=_denormalizer_wraps,
)
