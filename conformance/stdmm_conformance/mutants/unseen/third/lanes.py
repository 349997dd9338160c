"""Faults of decoders, multipliers, the window and block scales."""

from math import inf

from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32, E4M3FNUZ, E8M0, INT8, MXINT8_ELEMENT, UE4M3, Format
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    ONE,
    Value,
    add,
    floor_log2,
    is_multiple,
    is_zero,
    multiply,
    total,
    whole_units,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import (
    distinct_values,
    has_scales,
    has_special,
    has_window,
)
from stdmm_conformance.mutants.unseen.places import fault, in_blocked

_CUT_FORMATS = "bfloat16 binary16 e5m2 tf32 mxfp8-e5m2"
# Two products that lie 36 bits apart, so that the second falls out of the first one's window.
_GREAT, _SMALL = (2.0**8, 2.0**8), (2.0**-10, 2.0**-10)


def _bytes_of(x: Value) -> Values:
    units = (floor_log2(x) - 7 - 8 * n for n in range(3))
    return [Value(FINITE, x.negative, whole_units(x, unit) & 0xFF, unit) for unit in units]


def _lowest_pieces_dropped(job: Product, a: Value, b: Value) -> Value:
    if not (is_ordinary(a) and is_ordinary(b)):
        return multiply(a, b)
    low = multiply(_bytes_of(a)[2], _bytes_of(b)[2])
    return add(multiply(a, b), low._replace(negative=not low.negative))


def _minus_zero_times_infinity(job: Product, a: Value, b: Value) -> Value:
    for x, y in ((a, b), (b, a)):
        if x.kind == INFINITE and is_zero(y) and y.negative:
            return x._replace(negative=not x.negative)
    return multiply(a, b)


def _sign_bits_counted(job: Product, a: Value, b: Value) -> int:
    short = sum(
        format == INT8 and x.negative and is_ordinary(x) and is_multiple(x, floor_log2(x))
        for x, format in zip((a, b), job.formats, strict=True)
    )
    return Product.exponent(job, a, b) - short


def _window_for_each_sign(job: Product, a: Values, b: Values) -> Value:
    trees = (
        [(x, y) for x, y in zip(a, b, strict=True) if (x.negative != y.negative) == negative]
        for negative in (False, True)
    )
    return total(Product.run_sum(job, [x for x, _ in t], [y for _, y in t]) for t in trees if t)


def _first_pass_not_recut(job: Product, a: Values, b: Values) -> Value:
    whole, half = Product.run_sum(job, a, b), job.length // 2
    if whole.kind != FINITE or len(a) <= half:
        return whole
    top = max(map(job.exponent, a, b))
    second = job.window_sum(list(map(multiply, a[half:], b[half:])), top)
    return add(Product.run_sum(job, a[:half], b[:half]), second)


def _columns_share_window(job: Product, a: Line, b: Line, block: range) -> Values:
    job.kept = job.kept or job.lines("b")
    other = job.kept[min(job.column ^ 1, job.columns - 1)]
    sums = []
    for run in job.runs(a, b, block):
        left, right = ([line.values[k] for k in run] for line in (a, b))
        x = Product.run_sum(job, left, right)
        if x.kind == FINITE:
            bids = (job.exponent(a.values[k], line.values[k]) for k in run for line in (b, other))
            x = job.window_sum(list(map(multiply, left, right)), max(bids))
        sums.append(job.scaled(x, job.scales(a, b, run[0])))
    return sums


def _spacing_folded_into_scale(job: Product, code: int, format: Format) -> Value:
    return Product.scale(job, max(code, 6) if format == E8M0 else code, format)


def _runs_chosen_by_a(job: Product, a: Line, b: Line, block: range) -> list[range]:
    return [range(run[0], run[-1] + 1) for run in Product.runs(job, a, a, block)]


fault(
    "3-fnuz-keeps-e4m3-nan",
    "the decoder shared with e4m3 still flags 7f and ff as NaN in e4m3fnuz",
    "FMT-DECODE",
    "e4m3fnuz",
    when=lambda job: E4M3FNUZ in job.formats,
    witness=lambda at: at.dot([(240, 1)]),
    operand=lambda job, code, format: (
        NAN if format == E4M3FNUZ and code & 0x7F == 0x7F else decode(code, format)
    ),
    scope=ANY,
)
fault(
    "3-eight-of-nine-pieces",
    "binary32 is multiplied as three bfloat16 pieces a side, without the product of the lowest two",
    "SPC-PRODUCT",
    "binary32",
    when=lambda job: job.formats == (BINARY32, BINARY32),
    witness=lambda at: at.dot([(1 + 2.0**-23, 1 + 2.0**-23)], c=-(1 + 2.0**-22)),
    product=_lowest_pieces_dropped,
)
fault(
    "3-minus-zero-times-infinity",
    "the test for zero times infinity compares the whole code, and so misses a negative zero",
    "SPC-NAN",
    "bfloat16 binary16 e5m2 binary32 mxfp8-e5m2",
    when=lambda job: any(x.kind == INFINITE for x in distinct_values(job)),
    witness=lambda at: at.dot([(inf, -0.0)]),
    product=_minus_zero_times_infinity,
)
in_blocked(
    "3-sign-bits-counted",
    "an int8's exponent comes from its leading sign bits, one too low for a negative power of two",
    "BLK-EXPONENT",
    "int8+bfloat16",
    when=lambda job: has_window(job) and INT8 in job.formats,
    witness=lambda at: at.dot([(-2, 1), (1, 2.0**-34)], c=2),
    exponent=_sign_bits_counted,
    scope=ANY,
)
in_blocked(
    "3-window-for-each-sign",
    "positive and negative products go to two adder trees, and each tree finds its own E",
    "BLK-EXPONENT",
    _CUT_FORMATS,
    when=has_window,
    witness=lambda at: at.dot([_GREAT, (-_SMALL[0], _SMALL[1])], c=-(2.0**16)),
    run_sum=_window_for_each_sign,
)
in_blocked(
    "3-first-pass-not-recut",
    "a block takes two passes under a running maximum, so its first half is cut by its own E",
    "BLK-CUT",
    _CUT_FORMATS,
    when=lambda job: has_window(job) and job.depth > job.length // 2,
    witness=lambda at: at.dot({0: _SMALL, at.length - 1: _GREAT}, c=-(2.0**16)),
    run_sum=_first_pass_not_recut,
)
in_blocked(
    "3-columns-share-window",
    "two neighbouring columns share one tree of comparators, and both take the greater E",
    "OP-ELEMENT",
    _CUT_FORMATS,
    when=lambda job: has_window(job) and job.columns > 1,
    witness=lambda at: at.product([[_GREAT[0], _SMALL[0]]], [[_GREAT[1], 0], [0, _SMALL[1]]]),
    run_sums=_columns_share_window,
)
fault(
    "3-infinity-bypasses-scales",
    "an infinite sum goes round the scale's multiplier, so a zero or negative scale leaves it be",
    "SCL-SPECIAL",
    "e5m2-ue4m3-16 e5m2-binary32-128+e4m3-binary32-32",
    when=lambda job: has_scales(job) and has_special(job),
    witness=lambda at: at.dot([(inf, 1)], scales=(0, 1)),
    scaled=lambda job, x, scale: multiply(
        x, ONE if x.kind == INFINITE and scale.kind == FINITE else scale
    ),
    scope=ANY,
)
fault(
    "3-spacing-folded-into-scale",
    "mxint8's factor of 2^-6 is subtracted from the scale's code, which stops at zero",
    "SCL-SPECIAL",
    "mxint8",
    when=lambda job: job.formats == (MXINT8_ELEMENT, MXINT8_ELEMENT) and "a_scales" in job.inputs,
    witness=lambda at: at.dot([(1, 1)], scales=(2.0**-122, 2.0**100)),
    scale=_spacing_folded_into_scale,
    scope=ANY,
)
in_blocked(
    "3-runs-chosen-by-a",
    "only A's scale format selects runs of 16, so B's first ue4m3 scale serves the whole block",
    "SCL-BLOCKED",
    "e5m2+nvfp4",
    when=lambda job: "b_scales" in job.inputs and job.inputs["b_scales"].format == UE4M3,
    witness=lambda at: at.dot({16: (1, 1)}, scales=(1, [[1], [2]])),
    runs=_runs_chosen_by_a,
    scope=ANY,
)
