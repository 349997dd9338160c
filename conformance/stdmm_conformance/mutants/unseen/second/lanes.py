"""Faults of decoders, multipliers, shifters and the tree."""

from math import inf, nan

from stdmm.core.blocked import product_exponent
from stdmm.core.encoding import decode
from stdmm.core.formats import Format
from stdmm.core.values import FINITE, INFINITE, NAN, Value, add, finite, infinity, multiply, total
from stdmm_conformance.mutants.arithmetic import Values, cut_sum, is_ordinary, is_subnormal, to_bits
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.unseen.conditions import (
    distinct_values,
    has_special,
    has_window,
    is_floating,
)
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked
from stdmm_conformance.operations.question import Question

_CANCELLING = [(1024, 1024), (-1024, 1024)]
"""They add nothing, and make the window's unit 2^-14."""


def _has_long_products(job: Product) -> bool:
    return job.length > 1 and all(format.precision == 11 for format in job.formats)


def _pairs_added_first(job: Product, products: Values, top: int) -> Value:
    return Product.window_sum(
        job, [total(products[k : k + 2]) for k in range(0, len(products), 2)], top
    )


def _fine_shift_spills(job: Product, a: Values, b: Values) -> Value:
    if (right := Product.run_sum(job, a, b)).kind != FINITE:
        return right
    bids = list(map(product_exponent, a, b))
    top = max(bids)
    products = zip(map(multiply, a, b), bids, strict=True)
    return job.window_sum(
        [cut_sum([x], e - 19) if (top - e) % 8 == 7 else x for x, e in products], top
    )


def _upper_lanes_bid_by_field(job: Product, a: Values, b: Values) -> Value:
    if (right := Product.run_sum(job, a, b)).kind != FINITE:
        return right
    format, half = job.formats[1], job.length // 2
    read = [finite(1, format.emin) if is_subnormal(x, format) else x for x in b[half:]]
    top = max(map(product_exponent, a, [*b[:half], *read]))
    return job.window_sum(list(map(multiply, a, b)), top)


def _subnormal_in_upper_lane(at: Place) -> Question:
    big, least = 2.0 ** -at.pair.formats[1].emin, 2.0 ** at.pair.formats[1].least_exponent
    return at.dot({0: (-big, least), 1: (big / 2**32, least), at.length - 1: (big, least)})


def _halves(x: Value, bits: int) -> tuple[Value, Value]:
    """The leading bits of a finite x, and the rest."""
    high = to_bits(x, bits, "rtz")
    return high, add(x, high._replace(negative=not high.negative))


def _partial_products_cut_apart(job: Product, a: Values, b: Values) -> Value:
    if (right := Product.run_sum(job, a, b)).kind != FINITE:
        return right
    parts = [multiply(part, y) for x, y in zip(a, b, strict=True) for part in _halves(x, 4)]
    return job.window_sum(parts, max(map(product_exponent, a, b)))


def _low_pass_skipped(job: Product, a: Value, b: Value) -> Value:
    if not (is_ordinary(right := multiply(a, b))):
        return right
    low = multiply(*(_halves(x, (job.accumulator.precision + 1) // 2)[1] for x in (a, b)))
    return add(right, low._replace(negative=not low.negative))


def _infinity_hides_nan(job: Product, a: Value, b: Value) -> Value:
    if NAN in (a, b) and INFINITE in (a.kind, b.kind):
        return infinity(a.negative != b.negative)
    return multiply(a, b)


def _short_nan_detector(job: Product, code: int, format: Format) -> Value:
    x = decode(code, format)
    return (
        decode(code & ~(7 << format.padding), format) if x == NAN and format.precision == 11 else x
    )


def _least_nan(at: Place) -> Question:
    question = at.dot([(inf, 1)])
    return question.with_codes(a=question.inputs["a"].codes + (1 << at.pair.formats[0].padding))


def _b_masked_as_a(job: Product, side: str) -> list[Line]:
    lines, bits = Product.lines(job, side), job.formats[0].precision
    return [x._replace(values=[to_bits(y, bits, "rtz") for y in x.values]) for x in lines]


def _lanes_cleared(job: Product, c: Value, number: int) -> Value:
    job.kept = {}
    return Product.start(job, c, number)


def _gated_by_magnitude(job: Product, a: Values, b: Values) -> Value:
    for k, (x, y) in enumerate(zip(a, b, strict=True)):
        if job.kept.get(k) != (x, y._replace(negative=not y.negative)):
            job.kept[k] = x, y
    return Product.run_sum(job, a, [job.kept[k][1] for k in range(len(b))])


in_blocked(
    "2-pairs-added-before-cut",
    "two neighbouring lanes are added exactly, and share one shifter into the window",
    "BLK-CUT",
    "bfloat16 binary16 tf32 e5m2",
    when=has_window,
    witness=lambda at: at.dot([*_CANCELLING, *[(2**-8, 2**-7)] * 2]),
    window_sum=_pairs_added_first,
)
in_blocked(
    "2-fine-shift-spills",
    "the shifter's fine stage is a bit short, so a shift of 7 modulo 8 loses a product's 22nd bit",
    "BLK-CUT",
    "binary16 tf32",
    when=_has_long_products,
    witness=lambda at: at.dot([(16, 8), (-16, 8), (1 + 2**-10, 1 + 2**-10)]),
    run_sum=_fine_shift_spills,
)
in_blocked(
    "2-upper-lanes-bid-by-field",
    "in the upper half of the lanes, B's count of leading zeros does not reach the bid for E",
    "BLK-EXPONENT",
    "binary16 bfloat16 tf32",
    when=lambda job: (
        has_window(job) and any(is_subnormal(x, job.formats[1]) for x in distinct_values(job, "b"))
    ),
    witness=_subnormal_in_upper_lane,
    run_sum=_upper_lanes_bid_by_field,
)
in_blocked(
    "2-partial-products-cut-apart",
    "A's first four bits and its others are multiplied apart, and each part is cut on its own",
    "BLK-CUT",
    "bfloat16 binary16 tf32",
    when=lambda job: 1 < job.length < 32,
    witness=lambda at: at.dot([*_CANCELLING, (31 * 2**-11, 25 * 2**-11)]),
    run_sum=_partial_products_cut_apart,
)
in_blocked(
    "2-zero-sum-detector-short",
    "the detector of a zero block sum leaves out the window's last four bits",
    "BLK-ACCUMULATE",
    "bfloat16 binary16 tf32 e5m2 mxfp8-e5m2",
    when=has_window,
    witness=lambda at: at.dot([*_CANCELLING, (2**-7, 2**-7)]),
    tree=lambda job, terms: 0 if 0 <= sum(terms) < 16 else sum(terms),
)
fault(
    "2-low-pass-skipped",
    "a wide product is built from half significands, and that of the two low halves is left out",
    "SPC-PRODUCT",
    "binary32 binary64",
    when=lambda job: job.length == 1,
    witness=lambda at: at.dot([(1 + 2 / at.edge,) * 2], c=-1 - 4 / at.edge),
    product=_low_pass_skipped,
)
fault(
    "2-infinity-hides-nan",
    "a lane tests for an infinity before a NaN, so their product is infinite",
    "SPC-NAN",
    "bfloat16 binary16 e5m2 binary32 binary64",
    when=has_special,
    witness=lambda at: at.dot([(inf, nan)]),
    product=_infinity_hides_nan,
)
fault(
    "2-nan-detector-of-bfloat16",
    "the NaN detector reads seven fraction bits, as for bfloat16, so some NaNs are infinities",
    "FMT-DECODE",
    "binary16 tf32",
    when=lambda job: _has_long_products(job) and has_special(job),
    witness=_least_nan,
    operand=_short_nan_detector,
)
fault(
    "2-b-masked-as-a",
    "in a mixed product, the mask for the significands of both sides follows A's format",
    "FMT-MIXED",
    "e5m2+e4m3 bfloat16+binary16 mxfp4+mxfp8-e4m3",
    when=lambda job: is_floating(job) and job.formats[0].precision < job.formats[1].precision,
    witness=lambda at: at.dot([(1, 1 + 2.0 ** (1 - at.pair.formats[1].precision))]),
    lines=_b_masked_as_a,
)
in_blocked(
    "2-lane-gated-by-magnitude",
    "a lane's clock is gated while its inputs repeat, and the test leaves out the sign of B",
    "BLK-CUT",
    "bfloat16 binary16 e4m3 e5m2 mxfp4",
    when=lambda job: has_window(job) and job.depth > job.length,
    witness=lambda at: at.dot({0: (1, 1), at.length: (1, -1)}),
    start=_lanes_cleared,
    run_sum=_gated_by_magnitude,
)
