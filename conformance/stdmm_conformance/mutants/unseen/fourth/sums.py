"""Faults of exact sums, integer sums and block scales."""

from collections import Counter

from stdmm.core import blocked
from stdmm.core.formats import BINARY32, BINARY64, INT32
from stdmm.core.rounding import round_to, round_unbounded
from stdmm.core.values import (
    FINITE,
    ZERO,
    Value,
    add,
    finite,
    floor_log2,
    is_multiple,
    is_zero,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, truncated, wrapped
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import is_floating, is_unscaled
from stdmm_conformance.mutants.unseen.places import Place, fault, in_exact
from stdmm_conformance.operations.question import Question

_BINARY32_SCALES = "e5m2-binary32-128+e4m3-binary32-32"


def _bins_of_32_bits(job: Product, products: Values) -> Value:
    bins: Counter[int] = Counter()
    for x in products:
        bins[x.exponent] += blocked.cut(x, x.exponent)
    return total(finite(wrapped(units, 32), exponent) for exponent, units in bins.items())


def _filter_without_bound(job: Product, c: Value, terms: Values) -> Value:
    x = ZERO
    for term in (*terms, c):
        x = x if is_zero(term) else round_to(add(x, term), BINARY64)
    if is_ordinary(x) and not is_multiple(x, floor_log2(x) - job.result.precision):
        return x
    return Product.exact_sum(job, c, terms)


def _error_term_underflows(job: Product, a: Value, b: Value) -> Value:
    x = multiply(a, b)
    if x.kind != FINITE:
        return x
    high = round_unbounded(x, job.accumulator, "rne")
    low = add(x, high._replace(negative=not high.negative))
    return add(high, round_unbounded(low, job.accumulator, "rne"))


def _four_quarters_of_least(at: Place) -> Question:
    least = 2.0**at.pair.accumulator.least_exponent
    return at.dot([(least, 0.25)] * 4)


def _two_limbs_read(job: Product, c: Value, terms: Values) -> Value:
    x = Product.exact_sum(job, c, terms)
    return truncated(x, floor_log2(x) // 64 * 64 - 64) if is_ordinary(x) else x


def _clamped_by_magnitude(job: Product, y: Value) -> Value:
    return finite(max(blocked.cut(y, 0), 1 - 2**31), 0)


def _nine_bit_preadders(job: Product, a: Line, b: Line, c: Value) -> Value:
    x, y = ([blocked.cut(v, 0) for v in line.values] + [0] for line in (a, b))
    units = sum(
        wrapped(x[k] + y[k + 1], 9) * wrapped(x[k + 1] + y[k], 9)
        - x[k] * x[k + 1]
        - y[k] * y[k + 1]
        for k in range(0, job.depth, 2)
    )
    return add(c, finite(units, 0))


def _index_of_a(job: Product, a: Line, b: Line, k: int) -> Value:
    return Product.scales(job, a, b._replace(group=a.group), k)


in_exact(
    "4-bins-of-32-bits",
    "significands of up to 22 bits are summed by exponent in int32 bins, emptied only at the end",
    "EXA-SUM",
    "binary16 tf32",
    when=lambda job: is_unscaled(job) and job.length > 1 and job.depth > 512,
    witness=lambda at: at.dot([(2047, 2047)] * 513),
    finite_sum=_bins_of_32_bits,
)
in_exact(
    "4-filter-without-bound",
    "a binary64 sum is done again exactly only if it is zero or falls on a rounding boundary",
    "EXA-SUM",
    "bfloat16 binary16 e5m2 binary32 tf32",
    when=lambda job: is_floating(job) and job.result != BINARY64,
    witness=lambda at: at.dot(
        [(2**15, 2**15), (2**-14, 2**-14), (-(2**15), 2**15), (2**-5, 2**-5)], c=2**-40
    ),
    exact_sum=_filter_without_bound,
)
in_exact(
    "4-error-term-underflows",
    "a fused multiply-add splits each wide product in two, and the lower part can underflow",
    "SPC-PRODUCT",
    "binary32 binary64",
    when=lambda job: job.length == 1 and is_unscaled(job),
    witness=_four_quarters_of_least,
    product=_error_term_underflows,
)
in_exact(
    "4-two-limbs-read",
    "only the long register's two leading 64-bit limbs are read out, with no sticky bit",
    "EXA-SUM",
    "bfloat16 binary16 e4m3 e5m2 binary32 binary64 tf32 mxfp8-e4m3 mxfp8-e5m2",
    when=is_floating,
    witness=lambda at: at.dot([(256, 256), (2**-4, 2**20 / at.edge)], c=2**-100),
    exact_sum=_two_limbs_read,
)
fault(
    "4-clamped-by-magnitude",
    "an int32 result saturates by its magnitude, and so stops one short of the least value",
    "INT-SATURATE",
    "int8 int4 uint8+int8",
    when=lambda job: job.result == INT32 and job.setting("saturate"),
    witness=lambda at: at.dot([(1, -1)], c=-(2**31), saturate=True),
    final=_clamped_by_magnitude,
    scope=ANY,
)
fault(
    "4-integer-addend-as-float",
    "for a floating result, the int32 addend is converted to binary32 before it joins the sum",
    "INT-FLOAT",
    "int8 uint8 int4 uint4 uint8+int8",
    when=lambda job: not is_floating(job) and job.result != INT32 and "c" in job.inputs,
    witness=lambda at: at.dot([(1, 1)], c=2**24 + 1, out_format="binary32"),
    addend=lambda job, c: round_to(c, BINARY32),
    scope=ANY,
)
fault(
    "4-nine-bit-preadders",
    "Winograd's inner product has signed 9-bit pre-adders, too short for an unsigned byte",
    "INT-SUM",
    "uint8 uint8+int8",
    when=lambda job: not is_floating(job),
    witness=lambda at: at.dot([(255, 127)] * 2),
    inner=_nine_bit_preadders,
)
fault(
    "4-one-scale-counter",
    "one counter steps through the scales of both operands, at the scale block length of A",
    "SCL-LAYOUT",
    f"nvfp4+mxfp8-e5m2 {_BINARY32_SCALES}",
    when=lambda job: (
        {"a_scales", "b_scales"} <= job.inputs.keys()
        and job.setting("a_scaled") != job.setting("b_scaled")
    ),
    witness=lambda at: at.dot({16: (1, 1), 32: (2, 1)}, scales=(1, [[1], [2]])),
    scales=_index_of_a,
    scope=ANY,
)
