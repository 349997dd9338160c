"""Faults of a block's lanes: decoders, flags, the search for E, the shifters and the tree."""

from collections.abc import Iterator
from math import inf

from stdmm.core.blocked import NO_EXPONENT, cut
from stdmm.core.encoding import decode, value_at_rank
from stdmm.core.formats import E4M3, E5M2, Format
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    ZERO,
    Value,
    floor_log2,
    infinity,
    is_multiple,
    is_zero,
    multiply,
    total,
    whole_units,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, wrapped
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.unseen.conditions import distinct_values, has_special, has_window
from stdmm_conformance.mutants.unseen.places import fault, in_blocked

_INFINITE = "bfloat16 binary16 e5m2 mxfp8-e5m2"
_CUT = "bfloat16 binary16 tf32 e5m2 mxfp8-e5m2"

# They cancel, and leave a window whose unit is 2^-14.
_CANCELLING = [(2.0**10, 2.0**10), (-(2.0**10), 2.0**10)]


def _can_cut(job: Product) -> bool:
    return has_window(job) and any(format.emin < -7 for format in job.formats)


def _flags_raised(job: Product) -> bool:
    return has_window(job) and has_special(job)


def _classified_as_a(job: Product, code: int, format: Format) -> Value:
    seen = decode(code, job.formats[0])
    return value_at_rank(code & 0x7F, code > 0x7F, format) if seen.kind == FINITE else seen


def _is_least(job: Product, x: Value) -> bool:
    format = job.formats[0]
    return not format.twos_complement and (x.significand, x.exponent) == (1, format.least_exponent)


def _eighth_lane_gated(job: Product, side: str) -> list[Line]:
    def gated(values: Values) -> Values:
        return [ZERO if k % 8 == 7 and _is_least(job, x) else x for k, x in enumerate(values)]

    lines = Product.lines(job, side)
    return [x._replace(values=gated(x.values)) for x in lines] if side == "a" else lines


def _last_invalid_unwired(job: Product, a: Values, b: Values) -> Value:
    last = a[-1], b[-1]
    if len(a) == job.length and any(map(is_zero, last)) and INFINITE in (x.kind for x in last):
        return total([*map(multiply, a[:-1], b), infinity(a[-1].negative != b[-1].negative)])
    return Product.run_sum(job, a, b)


def _infinities_by_fours(job: Product, a: Values, b: Values) -> Value:
    if (s := Product.run_sum(job, a, b)) != NAN:
        return s
    groups = [total(map(multiply, a[k : k + 4], b[k : k + 4])) for k in range(0, len(a), 4)]
    return NAN if NAN in groups else next(x for x in groups if x.kind == INFINITE)


def _infinite_signs_xored(job: Product, a: Values, b: Values) -> Value:
    if (s := Product.run_sum(job, a, b)).kind != INFINITE:
        return s
    return infinity(list(map(multiply, a, b)).count(infinity(True)) % 2 == 1)


def _sliced_maximum(job: Product, bids: list[int]) -> int:
    return max(bids) & ~3 | max((x & 3 for x in bids if x != NO_EXPONENT), default=0)


def _maxima_noted(job: Product, a: Values, b: Values) -> Value:
    job.kept = sum(max(map(floor_log2, filter(is_ordinary, x)), default=0) for x in (a, b))
    return Product.run_sum(job, a, b)


def _cleared_every_other(job: Product, segment: range) -> Iterator[range]:
    for number, block in enumerate(Product.blocks(job, segment)):
        if number % 2 == 0:
            job.kept = NO_EXPONENT
        yield block


def _running_maximum(job: Product, bids: list[int]) -> int:
    job.kept = top = max([*bids, int(job.kept)])
    return top


def _short_correction(job: Product, product: Value, unit: int) -> int:
    count = cut(product, unit)
    is_missed = count < 0 and whole_units(product, unit - 4) % 16 == 0
    return count - 1 if is_missed and not is_multiple(product, unit) else count


fault(
    "1-format-select-shared",
    "in a mixed 8-bit product, B's detector of NaN and infinity follows A's format",
    "FMT-MIXED",
    "e4m3+e5m2 e5m2+e4m3 mxfp8-e4m3+mxfp8-e5m2",
    when=lambda job: set(job.formats) == {E4M3, E5M2},
    witness=lambda at: at.dot([(1, inf if at.pair.formats[1] == E5M2 else 448)]),
    operand=_classified_as_a,
)
fault(
    "1-eighth-lane-zero-detector",
    "in every eighth lane, A's zero detector misses the last bit, and so the least subnormal",
    "FMT-SUBNORMAL",
    "bfloat16 binary16 e4m3 e5m2",
    when=lambda job: job.depth > 7 and any(_is_least(job, x) for x in distinct_values(job, "a")),
    witness=lambda at: at.dot({7: (2.0 ** at.pair.formats[0].least_exponent, 1)}),
    lines=_eighth_lane_gated,
)
in_blocked(
    "1-last-invalid-unwired",
    "the last lane's flag for zero times infinity is left out of the merge, so it is infinite",
    "SPC-NAN",
    _INFINITE,
    when=_flags_raised,
    witness=lambda at: at.dot({at.length - 1: (0, inf)}),
    run_sum=_last_invalid_unwired,
)
in_blocked(
    "1-infinities-by-fours",
    "opposite infinities make NaN only within four lanes, and between groups the first wins",
    "SPC-NAN",
    _INFINITE,
    when=_flags_raised,
    witness=lambda at: at.dot({0: (inf, 1), 4: (-inf, 1)}),
    run_sum=_infinities_by_fours,
)
in_blocked(
    "1-infinite-signs-xored",
    "the signs of infinite lanes are merged by exclusive or, so two negatives are positive",
    "SPC-INFINITY",
    _INFINITE,
    when=_flags_raised,
    witness=lambda at: at.dot([(-inf, 1)] * 2),
    run_sum=_infinite_signs_xored,
)
in_blocked(
    "1-sliced-maximum",
    "the last two bits of E have their own tree, in which lanes that have lost still compete",
    "BLK-EXPONENT",
    _CUT,
    when=_can_cut,
    witness=lambda at: at.dot([*_CANCELLING, (2**-7, 2**-7)]),
    window=_sliced_maximum,
)
in_blocked(
    "1-exponent-from-both-maxima",
    "E is the largest exponent of A plus the largest of B, whichever lanes they are in",
    "BLK-EXPONENT",
    _CUT,
    when=_can_cut,
    witness=lambda at: at.dot([(2**15, 0), (0, 2**15), (2**-7, 2**-7)]),
    run_sum=_maxima_noted,
    window=lambda job, bids: job.kept,
)
in_blocked(
    "1-exponent-cleared-by-instruction",
    "an instruction takes two blocks, and the register for E is not cleared between them",
    "BLK-EXPONENT",
    _CUT,
    when=lambda job: _can_cut(job) and job.depth > job.length,
    witness=lambda at: at.dot(dict(enumerate(_CANCELLING)) | {at.length: (2**-8, 2**-7)}),
    blocks=_cleared_every_other,
    window=_running_maximum,
)
in_blocked(
    "1-short-shift-correction",
    "a negative product's shift is corrected toward zero from only the first four bits lost",
    "BLK-CUT",
    "bfloat16 binary16 tf32",
    when=_can_cut,
    witness=lambda at: at.dot([*_CANCELLING, (-129 * 2**-14, 129 * 2**-14)]),
    cut=_short_correction,
)
in_blocked(
    "1-eight-lane-sum-wraps",
    "the sum of each eight lanes is sized for products under 2^(E+1), and wraps in 39 bits",
    "BLK-CUT",
    "bfloat16 binary16 e4m3 e5m2 mxfp4",
    when=lambda job: has_window(job) and job.depth > 4,
    witness=lambda at: at.dot([(1.5, 1.5)] * 8),
    tree=lambda job, x: sum(wrapped(sum(x[k : k + 8]), 39) for k in range(0, len(x), 8)),
)
