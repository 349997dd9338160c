"""Faults of the accumulator's adder: normalization, rounding, forwarding and special cases."""

from math import inf, nan

from stdmm.core.encoding import step_exponent
from stdmm.core.rounding import round_to
from stdmm.core.values import (
    INFINITE,
    NAN,
    Value,
    add,
    exceeds,
    floor_log2,
    infinity,
    is_zero,
    total,
    whole_units,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, to_bits
from stdmm_conformance.mutants.blind.witnesses import Terms
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.unseen.conditions import has_scales, has_special, is_floating
from stdmm_conformance.mutants.unseen.places import Place, in_blocked
from stdmm_conformance.mutants.unseen.steps import nothing_kept

_SINGLE = "bfloat16 binary16 e4m3 e5m2 binary32"


def _one_block(at: Place, narrow: Terms, wide: tuple[float, float]) -> Terms:
    """One S, written as several narrow products or as one wide one."""
    return [wide] if at.length == 1 else narrow


def _without_bits(x: Value, lowest: int, count: int) -> Value:
    """x with `count` bits of its magnitude cleared, from 2^lowest up."""
    return add(x, Value(x.kind, not x.negative, whole_units(x, lowest) % (1 << count), lowest))


def _lookahead_misses_bit(job: Product, x: Value) -> Value:
    right, step = Product.round(job, x), step_exponent(x, job.accumulator)
    if is_ordinary(right) and whole_units(x, step) & 0xFFF == 0x7FF and exceeds(right, x):
        return Product.round(job, add(right, Value(x.kind, x.negative, 0x1000, step)))
    return right


def _guard_lost_on_carry(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    if is_ordinary(x) and floor_log2(x) > max(floor_log2(accumulator), floor_log2(s)):
        return _without_bits(x, step_exponent(x, job.accumulator) - 2, 1)
    return x


def _anticipation_corrected_late(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    if is_zero(x) or floor_log2(x) > max(floor_log2(accumulator), floor_log2(s)) - 2:
        return x
    # An anticipator sees no borrow from below, so it can place the leading bit one too high.
    is_high = abs(whole_units(accumulator, floor_log2(x)) - whole_units(s, floor_log2(x))) > 1
    return to_bits(x, job.accumulator.precision - 1) if is_high else x


def _sticky_byte_unwired(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    return _without_bits(x, step_exponent(x, job.accumulator) - 24, 8)


def _end_around_carry_lost(job: Product, accumulator: Value, s: Value) -> Value:
    x, top = add(accumulator, s), floor_log2(s)
    is_opposed = accumulator.negative != s.negative and floor_log2(accumulator) == top
    if is_opposed and exceeds(s, accumulator):
        return add(x, Value(x.kind, not x.negative, 1, top - 2 * job.accumulator.precision))
    return x


def _increment_dropped_when_idle(job: Product, accumulator: Value, runs: Values) -> Value:
    if is_zero(s := total(runs)) and job.kept is not None:
        accumulator = job.kept
    right = Product.accumulate(job, accumulator, runs)
    job.kept = round_to(add(accumulator, s), job.accumulator, "rtz") if is_ordinary(right) else None
    return right


def _infinity_before_nan(job: Product, accumulator: Value, runs: Values) -> Value:
    if accumulator == NAN and (s := total(runs)).kind == INFINITE:
        return s
    return Product.accumulate(job, accumulator, runs)


def _overflow_keeps_old_sign(job: Product, accumulator: Value, s: Value) -> Value:
    x = add(accumulator, s)
    if x.negative != accumulator.negative and Product.round(job, x).kind == INFINITE:
        return infinity(accumulator.negative)
    return x


def _can_overflow(job: Product) -> bool:
    return has_scales(job) or any(format.emin < -100 for format in job.formats)


in_blocked(
    "1-lookahead-misses-bit",
    "the rounding incrementer's lookahead omits bit 11, so eleven ones carry into bit 12",
    "BLK-ACCUMULATE",
    "bfloat16 binary16 e4m3 binary32 binary64",
    when=is_floating,
    witness=lambda at: at.dot([(1.5, 0.5)], c=at.edge / 2 + 0x7FF),
    round=_lookahead_misses_bit,
)
in_blocked(
    "1-guard-lost-on-carry",
    "where the sum carries into a new binade, the old guard bit does not join the sticky bit",
    "BLK-ACCUMULATE",
    "bfloat16 binary16 e4m3 binary32 binary64",
    when=is_floating,
    witness=lambda at: at.dot([(1.25, 2)], c=at.edge - 1),
    add=_guard_lost_on_carry,
)
in_blocked(
    "1-anticipation-corrected-late",
    "after cancellation, the anticipator's error of one place is corrected only after rounding",
    "BLK-ACCUMULATE",
    _SINGLE,
    when=is_floating,
    witness=lambda at: at.dot(
        _one_block(at, [(64, 64), (2**-7, 2**-7)], (64 + 2**-7, 64 + 2**-7)), c=-3328
    ),
    add=_anticipation_corrected_late,
)
in_blocked(
    "1-sticky-byte-unwired",
    "the sticky tree lacks one byte: the bits 17 to 24 places below the last",
    "BLK-ACCUMULATE",
    _SINGLE,
    when=is_floating,
    witness=lambda at: at.dot(
        _one_block(at, [(0.5, 1), (2**-9, 2**-9)], (0.5 + 2**-18, 1)), c=2**23
    ),
    add=_sticky_byte_unwired,
)
in_blocked(
    "1-end-around-carry-lost",
    "a sum that outweighs an accumulator of its own binade is recomplemented with no carry",
    "BLK-ACCUMULATE",
    _SINGLE,
    when=is_floating,
    witness=lambda at: at.dot(
        _one_block(at, [(96, 64), (3 * 2**-7, 2**-6)], (74787, 673 * 2**-13)), c=-4096
    ),
    add=_end_around_carry_lost,
)
in_blocked(
    "1-increment-dropped-when-idle",
    "a rounding increment is forwarded to the next addition, and lost if that adds zero",
    "BLK-ACCUMULATE",
    "bfloat16 binary16 e4m3 mxfp4 nvfp4",
    when=lambda job: is_floating(job) and job.depth > job.length,
    witness=lambda at: at.dot({0: (1.5, 0.5), at.length: (0, 0)}, c=at.edge / 2),
    start=nothing_kept,
    accumulate=_increment_dropped_when_idle,
)
in_blocked(
    "1-infinity-before-nan",
    "an infinite block sum has priority over a NaN in the accumulator",
    "SPC-NAN",
    "bfloat16 binary16 e5m2 binary32 binary64",
    when=has_special,
    witness=lambda at: at.dot([(inf, 1)], c=nan),
    accumulate=_infinity_before_nan,
)
in_blocked(
    "1-overflow-keeps-old-sign",
    "an overflow takes the sign of the nonzero accumulator, even where the sum reverses it",
    "BLK-OVERFLOW",
    "bfloat16 tf32 binary32 mxfp8-e4m3 mxfp4",
    when=_can_overflow,
    witness=lambda at: at.dot(
        [(1, 1) if at.pair.scaled[0] else (2.0**99, 2.0**99)], scales=(2.0**99,) * 2, c=-1
    ),
    add=_overflow_keeps_old_sign,
)
