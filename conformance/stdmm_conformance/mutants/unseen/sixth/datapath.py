"""Faults of multipliers, the window, the accumulator and special values."""

from math import inf

from stdmm.core.blocked import WINDOW_BITS, cut, window_exponent
from stdmm.core.formats import BINARY16, BINARY32, BINARY64, E2M1
from stdmm.core.rounding import round_to
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    ZERO,
    Value,
    add,
    finite,
    floor_log2,
    infinity,
    is_zero,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import (
    Values,
    cut_sum,
    is_ordinary,
    is_subnormal,
    running_sum,
    shifted,
)
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import (
    distinct_values,
    has_special,
    has_window,
    is_floating,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import Place, in_blocked
from stdmm_conformance.operations.question import Question

_WINDOWED = "bfloat16 binary16 e4m3 e5m2 tf32"
_CUT = "bfloat16 binary16 e5m2 tf32 mxfp8-e5m2"
_EVERY = f"{_WINDOWED} binary32 binary64 mxfp8-e4m3 mxfp8-e5m2 mxfp4 nvfp4"
_CANCELLING = [(2**15, 2**15), (-(2**15), 2**15)]


def _has_subnormal(job: Product) -> bool:
    sides = zip("ab", job.formats, strict=True)
    return any(is_subnormal(x, f) for side, f in sides for x in distinct_values(job, side))


def _summed_in_binary16(job: Product, a: Values, b: Values) -> Value:
    return running_sum(list(map(multiply, a, b)), lambda x: round_to(x, BINARY16))


def _assisted(job: Product, a: Line, b: Line, segment: range, x: Value) -> Value:
    sides = list(zip((a, b), job.formats, strict=True))
    for block in job.blocks(segment):
        if any(is_subnormal(line.values[k], f) for line, f in sides for k in block):
            x = running_sum([x, *(multiply(a.values[k], b.values[k]) for k in block)], job.round)
        else:
            x = job.accumulate(x, job.run_sums(a, b, block))
    return x


def _aligned_before_multiplier(job: Product, a: Values, b: Values) -> Value:
    if any(x.kind != FINITE for x in (*a, *b)):
        return Product.run_sum(job, a, b)
    unit = window_exponent(a, b) - WINDOW_BITS
    lanes = ((x, y, unit - floor_log2(y)) for x, y in zip(a, b, strict=True) if is_ordinary(y))
    return cut_sum((multiply(finite(cut(x, foot), foot), y) for x, y, foot in lanes), unit)


def _has_subnormal_addend(job: Product) -> bool:
    given = is_floating(job) and "c" in job.inputs
    return given and any(is_subnormal(x, job.accumulator) for x in distinct_values(job, "c"))


def _sum_overflows_alone(job: Product, accumulator: Value, s: Value) -> Value:
    return infinity(s.negative) if floor_log2(s) > 127 else add(accumulator, s)


def _brought_back_by_addend(at: Place) -> Question:
    a = 1 if at.pair.scaled[0] else 2.0**127
    return at.dot([(a, 1)] * 2, scales=(2.0**127, 1), c=-(2.0**127))


def _bypassed_by_exponent(job: Product, a: Values, b: Values) -> Value:
    s = Product.run_sum(job, a, b)
    if is_ordinary(s) and is_ordinary(job.so_far):
        return ZERO if window_exponent(a, b) + 2 <= floor_log2(job.so_far) - 25 else s
    return s


def _cancellation_noted(job: Product, accumulator: Value, runs: Values) -> Value:
    is_negative = is_ordinary(accumulator) and accumulator.negative
    job.kept = is_negative and is_zero(total([accumulator, *runs]))
    return Product.accumulate(job, accumulator, runs)


def _flags_merged_first(job: Product, a: Values, b: Values) -> Value:
    for one, other in ((a, b), (b, a)):
        if any(x.kind == INFINITE for x in one) and any(map(is_zero, other)):
            return NAN
    return Product.run_sum(job, a, b)


in_blocked(
    "6-nibbles-summed-in-binary16",
    "a run of e2m1 products is summed in binary16 before it is scaled, which is exact only to 512",
    "SCL-BLOCKED",
    "mxfp4 nvfp4",
    when=lambda job: job.formats == (E2M1, E2M1),
    witness=lambda at: at.dot([(6, 6)] * 15 + [(0.5, 0.5)]),
    run_sum=_summed_in_binary16,
)
in_blocked(
    "6-subnormal-assist",
    "a block with a subnormal operand traps to microcode, which chains fused multiply-adds",
    "BLK-ACCUMULATE",
    "bfloat16 binary16 tf32",
    when=lambda job: job.length in (8, 16) and is_unscaled(job) and _has_subnormal(job),
    witness=lambda at: at.dot(
        [(1, 1), (1, 1), (2.0 ** (at.pair.formats[0].emin - 1), 1)], c=at.edge
    ),
    chain=_assisted,
)
in_blocked(
    "6-aligned-before-multiplier",
    "A's significand is shifted and cut to the window's width first, and then multiplied by B's",
    "BLK-CUT",
    _CUT,
    when=has_window,
    witness=lambda at: at.dot([*_CANCELLING, (1.5 * 2**-4, 1.5)]),
    run_sum=_aligned_before_multiplier,
)
in_blocked(
    "6-far-lane-gated-early",
    "a lane over 34 places below E is switched off, though at 35 its carry bit is in the window",
    "BLK-CUT",
    _CUT,
    when=has_window,
    witness=lambda at: at.dot([*_CANCELLING, (1.5 * 2**-5, 1.5)]),
    align=lambda job, product, distance: ZERO if distance > WINDOW_BITS else product,
)
in_blocked(
    "6-addend-aligned-by-field",
    "a subnormal c is loaded with its exponent field of 0 and not 1, and so is halved",
    "BLK-START",
    _EVERY,
    when=_has_subnormal_addend,
    witness=lambda at: at.dot([(0, 1)], c=2.0 ** (at.pair.accumulator.emin - 1)),
    addend=lambda job, c: shifted(c, -is_subnormal(c, job.accumulator)),
)
in_blocked(
    "6-sum-overflows-alone",
    "overflow is flagged as S is normalized, before an accumulator of the other sign is added",
    "BLK-ACCUMULATE",
    "bfloat16 tf32 mxfp8-e4m3 mxfp8-e5m2 mxfp4",
    when=has_window,
    witness=_brought_back_by_addend,
    add=_sum_overflows_alone,
)
in_blocked(
    "6-bypass-judged-by-exponent",
    "a block is skipped if E puts each product under a quarter ulp, though together they count",
    "BLK-ACCUMULATE",
    _WINDOWED,
    when=lambda job: has_window(job) and is_unscaled(job),
    witness=lambda at: at.dot([(0.4375, 0.875)] * 8, c=at.edge),
    run_sum=_bypassed_by_exponent,
)
in_blocked(
    "6-cancellation-keeps-sign",
    "equal magnitudes leave the accumulator its sign, so a last block can cancel it to -0",
    "SPC-ZERO",
    _EVERY,
    when=lambda job: (
        is_floating(job)
        and job.result == job.accumulator
        and not (job.setting("split") or {"alpha", "bias"} & job.inputs.keys())
    ),
    witness=lambda at: at.dot([(1, 1)], c=-1),
    accumulate=_cancellation_noted,
    project=lambda job, y: (
        job.result.sign_mask if job.kept and is_zero(y) else Product.project(job, y)
    ),
)
in_blocked(
    "6-flags-merged-before-pairing",
    "zero and infinity are flagged once a block for each side, so they make NaN from any two lanes",
    "SPC-INFINITY",
    _CUT,
    when=lambda job: job.length > 1 and has_special(job),
    witness=lambda at: at.dot([(inf, 1), (1, 0)]),
    run_sum=_flags_merged_first,
)
in_blocked(
    "6-accumulator-chosen-by-a",
    "the accumulator's format is chosen from A alone, so a binary64 B is summed in binary32",
    "BLK-WIDE",
    "binary32+binary64 bfloat16+binary64",
    when=lambda job: job.formats[0] != BINARY64 and job.formats[1] == BINARY64,
    witness=lambda at: at.dot([(4096, 4096), (1, 1)]),
    round=lambda job, x: round_to(x, BINARY32),
    scope=ANY,
)
