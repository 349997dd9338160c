"""Faults of exact sums, integer sums and block scales."""

from math import inf, nan

from stdmm.core.blocked import cut
from stdmm.core.formats import BINARY32, BINARY64, E8M0, INT8, INT32
from stdmm.core.operation import integer_result
from stdmm.core.rounding import project, round_to
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    NOT_A_NUMBER,
    ONE,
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
    estimated,
    is_ordinary,
    truncated,
    wrapped,
)
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import (
    has_epilogue,
    has_scales,
    has_special,
    is_floating,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked, in_exact
from stdmm_conformance.operations.question import Question

_SCALED = "mxfp8-e4m3 mxfp8-e5m2 mxfp4 nvfp4"
_SAMPLE = 128


def _infinities_netted(job: Product, c: Value, terms: Values) -> Value:
    net = sum(1 - 2 * x.negative for x in terms if x.kind == INFINITE)
    if net and all(x.kind != NOT_A_NUMBER for x in terms):
        return add(c, infinity(net < 0))
    return Product.exact_sum(job, c, terms)


def _leading_part_overflows(job: Product, products: Values) -> Value:
    x = ZERO
    for term in filter(is_ordinary, products):
        if floor_log2(term) > 1023:
            return Product.finite_sum(job, products)
        x = add(x, term)
        if is_ordinary(x) and floor_log2(x) > 1023:
            return infinity(x.negative)
    return x


def _certified_for_nearest(job: Product, c: Value, terms: Values) -> Value:
    x = Product.exact_sum(job, c, terms)
    estimate, ends = estimated([c, *filter(is_ordinary, terms)])
    if x.kind != FINITE or estimate.kind != FINITE:
        return x
    return estimate if len({project(y, job.result) for y in ends}) == 1 else x


def _sliced_by_sample(line: Line) -> Line:
    seen = [x.exponent for x in line.values[:_SAMPLE] if is_ordinary(x)]
    if not seen:
        return line
    unit = min(seen) - 8
    return line._replace(values=[truncated(x, unit) if is_ordinary(x) else x for x in line.values])


def _clamp_skipped_by_bound(job: Product, y: Value) -> int:
    bound = abs(cut(job.entry("c", ZERO), 0)) + job.depth * 127 * 127
    return integer_result(y, bound >= 2**31)


def _correction_folded_into_c(job: Product, a: Line, b: Line, c: Value) -> Value:
    start = cut(c, 0) - 128 * cut(total(b.values), 0)
    return add(Product.inner(job, a, b, c), finite(wrapped(start, 32) - start, 0))


def _magnitude_of_31_bits(job: Product, x: Value, *rest: Value) -> Value:
    return Product.epilogue(job, ZERO if cut(x, 0) == -(2**31) else x, *rest)


def _nan_flag_for_four_rows(job: Product, side: str) -> list[Line]:
    lines = Product.lines(job, side)
    if side == "b":
        return lines
    flags = {
        (i // 4, n)
        for i, line in enumerate(lines)
        for n, x in enumerate(line.scales)
        if x.kind != FINITE
    }
    return [
        line._replace(
            scales=[NAN if (i // 4, n) in flags else x for n, x in enumerate(line.scales)]
        )
        for i, line in enumerate(lines)
    ]


def _has_nan_scale_in_a(job: Product) -> bool:
    scales = job.inputs.get("a_scales")
    return scales is not None and bool((scales.codes == scales.format.nan_code).any())


def _scale_formats(job: Product) -> set[object]:
    return {x.format for name, x in job.inputs.items() if name.endswith("_scales")}


def _expanded_in_binary32(job: Product, side: str) -> list[Line]:
    return [
        Line(
            [round_to(multiply(x, scales[k // n]), BINARY32) for k, x in enumerate(values)],
            [ONE] * len(scales),
            n,
        )
        for values, scales, n in Product.lines(job, side)
    ]


def _one_scale_too_many(at: Place) -> Question:
    block = 16 if at.name == "nvfp4" else 32
    return at.dot({256 * block: (1, 1)}, scales=([1] * 256 + [2], 1))


in_exact(
    "7-infinities-netted",
    "infinite products are tallied by a product of sign matrices, so the majority's sign wins",
    "SPC-NAN",
    "bfloat16 binary16 e5m2 binary32 binary64",
    when=has_special,
    witness=lambda at: at.dot([(inf, 1), (inf, 1), (-inf, 1)]),
    exact_sum=_infinities_netted,
)
in_exact(
    "7-expansion-overflows",
    "the sum is an expansion of binary64 parts, whose leading part can overflow on the way",
    "EXA-SUM",
    "binary64",
    when=lambda job: BINARY64 in job.formats,
    witness=lambda at: at.dot([(2.0**1023, 1), (2.0**1023, 1), (2.0**1023, -1)]),
    finite_sum=_leading_part_overflows,
)
in_exact(
    "7-certified-for-nearest",
    "an estimate is certified by its distance from a tie, which proves nothing in a directed mode",
    "RND-MODE",
    "bfloat16 binary16 e5m2 binary32",
    when=lambda job: (
        job.setting("rounding") not in ("rne", "rna")
        and is_unscaled(job)
        and job.result != BINARY64
        and not has_epilogue(job)
    ),
    witness=lambda at: at.dot([(2**15, 2**15), (2**-14, 2**-14)], rounding="rup"),
    exact_sum=_certified_for_nearest,
    scope=ANY,
)
in_exact(
    "7-slices-sized-by-sample",
    "a line's lowest slice is placed from its first 128 elements, with only a byte to spare",
    "EXA-SUM",
    "bfloat16 binary16 e4m3 e5m2 binary32 binary64",
    when=lambda job: is_unscaled(job) and job.depth > _SAMPLE,
    witness=lambda at: at.dot({0: (256, 0), _SAMPLE: (2.0 ** at.pair.formats[0].emin, 1)}),
    lines=lambda job, side: list(map(_sliced_by_sample, Product.lines(job, side))),
)
fault(
    "7-clamp-skipped-by-bound",
    "the wrapping kernel serves where c and K products fit, but a product is bounded by 127 * 127",
    "INT-SATURATE",
    "int8 uint8 uint8+int8",
    when=lambda job: job.result == INT32 and job.setting("saturate"),
    witness=lambda at: at.dot(
        [(-128, -128) if at.name == "int8" else (255, 127)], c=2**31 - 1 - 127**2, saturate=True
    ),
    project=_clamp_skipped_by_bound,
    scope=ANY,
)
fault(
    "7-correction-folded-into-c",
    "the correction for adding 128 to A is folded into c in 32 bits, where it can wrap",
    "INT-SUM",
    "int8",
    when=lambda job: (
        job.formats == (INT8, INT8) and (job.result != INT32 or job.setting("saturate"))
    ),
    witness=lambda at: at.dot([(1, 1)], c=-(2**31), saturate=True),
    inner=_correction_folded_into_c,
    scope=ANY,
)
fault(
    "7-magnitude-of-31-bits",
    "a sum that fits int32 reaches the epilogue as a sign and 31 bits, so -2^31 becomes zero",
    "INT-FLOAT",
    "int8 uint8 int4 uint4 uint8+int8",
    when=lambda job: not is_floating(job) and job.result != INT32,
    witness=lambda at: at.dot([(0, 1)], c=-(2**31), out_format="binary32"),
    epilogue=_magnitude_of_31_bits,
    scope=ANY,
)
fault(
    "7-zero-scale-prunes",
    "a zero scale marks a pruned block, whose elements are never loaded, even a NaN or infinity",
    "SCL-SPECIAL",
    "bfloat16+nvfp4 binary16+nvfp4 e4m3-binary32-128",
    when=lambda job: _scale_formats(job) - {E8M0} and has_special(job),
    witness=lambda at: at.dot([(nan, 1)], scales=(1, 0)),
    scaled=lambda job, x, scale: ZERO if is_zero(scale) else multiply(x, scale),
    scope=ANY,
)
in_blocked(
    "7-scale-steps-every-second-block",
    "beside an unscaled A, e8m0 scales step every second block, which is twice too often for tf32",
    "SCL-LAYOUT",
    "tf32+mxfp4 tf32+mxfp8-e4m3",
    when=lambda job: job.length == 8 and _scale_formats(job) == {E8M0} and "b_scales" in job.inputs,
    witness=lambda at: at.dot({16: (1, 1), 32: (0, 0)}, scales=(1, [[1], [2]])),
    scale_index=lambda job, k, block: k // 16,
    scope=ANY,
)
fault(
    "7-scale-buffer-of-256",
    "a line's scales are staged once, in a buffer of 256 whose index wraps",
    "SCL-LAYOUT",
    _SCALED,
    when=lambda job: has_scales(job) and job.depth > 4096,
    witness=_one_scale_too_many,
    scale_index=lambda job, k, block: k // block % 256,
    scope=LIBRARY,
)
fault(
    "7-nan-flag-for-four-rows",
    "four rows' scales arrive in one word with one flag for NaN, which spoils all four rows",
    "OP-ELEMENT",
    _SCALED,
    when=lambda job: job.rows > 1 and _has_nan_scale_in_a(job),
    witness=lambda at: at.product([[1], [1]], [[1]], scales=([[nan], [1]], 1)),
    lines=_nan_flag_for_four_rows,
    is_reached=lambda job, row: NAN in row.scales,
)
fault(
    "7-weights-expanded-in-binary32",
    "beside binary32 A, B is multiplied by its binary32 scales as it is packed, and so is rounded",
    "SCL-EXACT",
    "binary32+e4m3-binary32-128",
    when=lambda job: job.formats[0] == BINARY32 and _scale_formats(job) == {BINARY32},
    witness=lambda at: at.dot([(1, 3)], scales=(1, 1 + 2**-23), c=-3),
    lines=_expanded_in_binary32,
    scope=ANY,
)
