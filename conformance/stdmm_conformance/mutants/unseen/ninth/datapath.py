"""Faults of decoders, multipliers, the window and the accumulator."""

from collections import deque
from math import inf, nan

from stdmm.core.blocked import product_exponent
from stdmm.core.encoding import decode, step_exponent, value_at_rank
from stdmm.core.formats import BINARY32, TF32, Format
from stdmm.core.quantization import largest_magnitude
from stdmm.core.rounding import round_to
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    ZERO,
    Value,
    add,
    floor_log2,
    is_multiple,
    is_zero,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import (
    Values,
    is_ordinary,
    is_subnormal,
    shifted,
    to_bits,
    truncated,
)
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import (
    has_scales,
    has_special,
    has_window,
    is_floating,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked
from stdmm_conformance.operations.question import Question

_NARROW = "bfloat16 binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3"
_MXFP8 = "mxfp8-e4m3 mxfp8-e5m2"


def cut_off_witness(at: Place) -> Question:
    """Two products that cancel, and a third below their window."""
    a, b = (2.0 ** max(x.emin, -14) for x in at.pair.formats)
    return at.dot([(256, 256), (-256, 256), (a, b)])


def _far_accumulator_sticky(job: Product, accumulator: Value, s: Value) -> Value:
    quarter = floor_log2(s) - job.accumulator.precision - 1
    if floor_log2(accumulator) < quarter:
        accumulator = Value(FINITE, accumulator.negative, 1, min(s.exponent, quarter) - 2)
    return add(accumulator, s)


def _far_accumulator_witness(at: Place) -> Question:
    if at.length == 1:
        ulp = 2 / at.edge
        return at.dot([(1 + ulp, 1.5 + ulp)], c=-2 * ulp**2)
    if at.name == "nvfp4":
        scales = [64, 2**-8], [[64], [2**-8]]
        return at.dot({0: (1, 1), 16: (4, 4), 17: (-1, 1)}, scales=scales, c=2**-14)
    return at.dot([(64, 64), (2**-6, 2**-6), (-(2**-8), 2**-8)], c=2**-14)


def _half_least_witness(at: Place) -> Question:
    least = at.pair.accumulator.least_exponent
    a, b = 2.0 ** (least // 2), 2.0 ** (least - least // 2)
    return at.dot([(0.5, 1)], scales=(a, b)) if at.pair.scaled[0] else at.dot([(a / 2, b)])


def _unflagged_start(job: Product, c: Value, number: int) -> Value:
    x = Product.start(job, c, number)
    return Value(FINITE, x.negative, 1, 2 - job.accumulator.emin) if x.kind == INFINITE else x


def _unflagged_witness(at: Place) -> Question:
    if at.pair.scaled[0]:
        return at.dot([(-1, 1)], scales=(2.0**127, 1), c=inf)
    return at.dot([(-inf, 1) if at.pair.formats[0].has_infinity else (1, -inf)], c=inf)


def _least_squared(job: Product, a: Value, b: Value) -> Value:
    # Only the most negative code has this magnitude.
    wraps = a.significand == b.significand == job.formats[0].sign_mask
    return multiply(a, b)._replace(negative=True) if wraps else multiply(a, b)


def _binade_not_regained(job: Product, accumulator: Value, s: Value) -> Value:
    x, top = add(accumulator, s), max(floor_log2(accumulator), floor_log2(s))
    if is_zero(x) or floor_log2(x) != top - 1 or top <= job.accumulator.emin:
        return x
    rounded = to_bits(x, job.accumulator.precision)
    return shifted(rounded, -1) if floor_log2(rounded) == top else x


def _weights_prealigned(job: Product, a: Values, b: Values) -> Value:
    top = largest_magnitude(b)
    if is_ordinary(top) and all(x.kind == FINITE for x in (*a, *b)):
        b = [truncated(x, floor_log2(top) - 35) for x in b]
    return Product.run_sum(job, a, b)


def _with_fields(job: Product, code: int, format: Format) -> Value:
    """A special value keeps the number that its fields spell."""
    x = decode(code, format)
    if x.kind == FINITE:
        return x
    rank = (code & ~format.sign_mask) >> format.padding
    return value_at_rank(rank, code >= format.sign_mask, format)._replace(kind=x.kind)


def _specials_of_winner(job: Product, a: Values, b: Values) -> Value:
    bids = list(map(product_exponent, a, b))
    top = max(bids)
    if not any(bid == top and (x.kind or y.kind) for bid, x, y in zip(bids, a, b, strict=True)):
        a, b = ([x._replace(kind=FINITE) for x in side] for side in (a, b))
    return Product.run_sum(job, a, b)


def _losing_nan_witness(at: Place) -> Question:
    a, b = at.pair.formats
    return at.dot([(nan, 2.0**b.emin), (2.0 ** (1 - a.emin), 1)])


class _SplitRounder(Product):
    def addend(self, c: Value) -> Value:
        if self.column % 2 == 0:
            self.kept = deque()
        return c

    def round(self, x: Value) -> Value:
        if self.column % 2:
            return round_to(x, BINARY32, "rna" if self.kept.popleft() else "rne")
        self.kept.append(not is_multiple(x, step_exponent(x, BINARY32) - 1))
        return super().round(x)


class _ZeroProductAligns(Product):
    def run_sum(self, a: Values, b: Values) -> Value:
        emin = self.accumulator.emin
        self.kept = sum(max(floor_log2(x), emin) if is_ordinary(x) else emin for x in (*a, *b))
        return super().run_sum(a, b)

    def accumulate(self, accumulator: Value, runs: Values) -> Value:
        if is_ordinary(accumulator) and is_zero(runs[0]):
            accumulator = truncated(accumulator, self.kept - 2 * self.accumulator.precision)
        return super().accumulate(accumulator, runs)


def _half_step_added(job: Product, code: int, format: Format) -> Value:
    x = decode(code, format)
    return NAN if format == TF32 and x.kind == INFINITE else x


def _replayed_without_leaders(job: Product, a: Values, b: Values) -> Value:
    s = Product.run_sum(job, a, b)
    if not is_zero(s):
        return s
    bids = list(map(product_exponent, a, b))
    top = max(bids)
    if not is_zero(total(multiply(a[k], b[k]) for k, bid in enumerate(bids) if bid == top)):
        return s
    return Product.run_sum(job, [ZERO if bids[k] == top else x for k, x in enumerate(a)], b)


def _zero_foreseen(job: Product, accumulator: Value, s: Value) -> Value:
    leading = to_bits(s, job.accumulator.precision, "rtz")
    return ZERO if is_zero(add(accumulator, leading)) else add(accumulator, s)


def _zero_foreseen_witness(at: Place) -> Question:
    if at.length == 1:
        ulp = 2 / at.edge
        return at.dot([(1 + ulp, 1 + ulp)], c=-1 - 2 * ulp)
    if at.name == "nvfp4":
        return at.dot({0: (1, 1), 16: (1, 1)}, scales=([64, 2**-6], [[64], [2**-6]]), c=-4096)
    return at.dot([(64, 64), (2**-6, 2**-6)], c=-4096)


in_blocked(
    "9-far-accumulator-only-sticky",
    "an accumulator under a quarter ulp of S is only a sticky bit, though S has bits that low",
    "BLK-ACCUMULATE",
    f"{_NARROW} binary32 {_MXFP8} nvfp4",
    when=is_floating,
    witness=_far_accumulator_witness,
    add=_far_accumulator_sticky,
)
in_blocked(
    "9-tie-fix-stays-put",
    "ties are made even by clearing a bit after half is added, but not at a subnormal's last place",
    "BLK-ACCUMULATE",
    f"bfloat16 binary32 {_MXFP8} mxfp4",
    when=lambda job: has_scales(job) or any(x.emin <= -126 for x in job.formats),
    witness=_half_least_witness,
    round=lambda job, x: round_to(
        x, job.accumulator, "rna" if is_subnormal(x, job.accumulator) else "rne"
    ),
)
in_blocked(
    "9-infinite-addend-unflagged",
    "loading c does not set the infinity flag, so the first block meets it as a power of two",
    "SPC-INFINITY",
    f"bfloat16 binary16 e5m2 e4m3+e5m2 e5m2+e4m3 binary32 {_MXFP8} mxfp4",
    when=lambda job: (
        is_floating(job)
        and job.depth > 0
        and "c" in job.inputs
        and (abs(job.inputs["c"].binary64()) == inf).any()
    ),
    witness=_unflagged_witness,
    start=_unflagged_start,
)
in_blocked(
    "9-redundant-sign-dropped",
    "a signed product drops its second sign bit, which only the least value squared needs",
    "FMT-INTEGER",
    "int8",
    when=lambda job: (
        job.formats[0] == job.formats[1]
        and job.formats[0].twos_complement
        and all((job.inputs[x].codes == job.formats[0].sign_mask).any() for x in "ab")
    ),
    witness=lambda at: at.dot([(-128, -128)]),
    product=_least_squared,
)
in_blocked(
    "9-binade-not-regained",
    "the exponent is adjusted once, so a difference that drops a binade and rounds back is halved",
    "BLK-ACCUMULATE",
    f"{_NARROW} binary32 {_MXFP8} mxfp4 nvfp4",
    when=is_floating,
    witness=lambda at: at.dot([(-1, 1)], c=4 * at.edge),
    add=_binade_not_regained,
)
in_blocked(
    "9-weights-stored-aligned",
    "a block of B is stored aligned to its own maximum in 36 bits, before A's exponents are known",
    "BLK-CUT",
    "bfloat16 binary16",
    when=lambda job: has_window(job) and job.formats[1].bits >= 16,
    witness=lambda at: at.dot([(2**-24, 2**15), (2**15, 2**-24)]),
    run_sum=_weights_prealigned,
)
in_blocked(
    "9-specials-read-from-winner",
    "NaN and infinity are looked for only if their lane wins E, which a small factor can prevent",
    "SPC-NAN",
    f"{_NARROW} {_MXFP8}",
    when=lambda job: (
        has_window(job) and all(x.has_negative_zero for x in job.formats) and has_special(job)
    ),
    witness=_losing_nan_witness,
    operand=_with_fields,
    run_sum=_specials_of_winner,
)
in_blocked(
    "9-sticky-crosses-split-rounder",
    "two columns share the halves of a binary64 rounder, and the lower's sticky bit reaches both",
    "OP-ELEMENT",
    "binary32",
    model=_SplitRounder,
    when=lambda job: job.formats == (BINARY32, BINARY32) and job.columns > 1,
    witness=lambda at: at.product([[1]], [[0.25, 1]], c=at.edge),
)
in_blocked(
    "9-zero-product-aligns-accumulator",
    "a wide zero product keeps the sum of its exponent fields, and shifts a small accumulator out",
    "BLK-WIDE",
    "binary32",
    model=_ZeroProductAligns,
    when=lambda job: job.length == 1 and is_unscaled(job),
    witness=lambda at: at.dot([(0, 2.0**-at.pair.accumulator.emin)], c=2**-120),
)
fault(
    "9-loader-rounds-infinity",
    "the loader adds half a step to each tf32 word, and the test for NaN reads the bits left below",
    "FMT-TF32",
    "tf32",
    when=lambda job: TF32 in job.formats and has_special(job),
    witness=lambda at: at.dot([(inf, 1)]),
    operand=_half_step_added,
    scope=ANY,
)
in_blocked(
    "9-cancelled-block-replayed",
    "as in a fused dot product, a zero sum whose leading lanes cancel is done again without them",
    "BLK-EXPONENT",
    "bfloat16 binary16 e5m2 e4m3+e5m2 e5m2+e4m3 mxfp8-e5m2",
    when=lambda job: has_window(job) and job.depth > 2 and any(x.has_infinity for x in job.formats),
    witness=cut_off_witness,
    run_sum=_replayed_without_leaders,
)
in_blocked(
    "9-zero-foreseen-from-leading-bits",
    "exact cancellation is foreseen by comparing the accumulator with only as many bits of S",
    "BLK-ACCUMULATE",
    f"{_NARROW} binary32 {_MXFP8} nvfp4",
    when=is_floating,
    witness=_zero_foreseen_witness,
    add=_zero_foreseen,
)
