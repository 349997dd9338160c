"""Faults in exact and long sums, in integer sums and in scales."""

from collections import Counter
from math import inf

import numpy as np

from stdmm.core.blocked import cut
from stdmm.core.formats import BINARY32, BINARY64, E8M0, INT4, INT8, INT32, UINT8
from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to
from stdmm.core.values import (
    FINITE,
    INFINITE,
    Value,
    add,
    finite,
    floor_log2,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import (
    Values,
    aligned_sum,
    estimated,
    is_ordinary,
    truncated,
    wrapped,
)
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import (
    has_epilogue,
    has_scales,
    has_special,
    has_window,
    is_floating,
    is_unscaled,
)
from stdmm_conformance.mutants.unseen.places import Place, fault, in_blocked, in_exact
from stdmm_conformance.operations.question import Question

_SLICE, _SLICES = 8, 12


def _has_wide_range(job: Product) -> bool:
    return is_unscaled(job) and any(f.emin < -100 for f in job.formats)


def _chunks(products: Values, length: int) -> list[list[int]]:
    """Integer products, divided into pieces of this length."""
    return [[cut(products[k], 0) for k in span] for span in pieces(range(len(products)), length)]


def _binned(job: Product, products: Values) -> Value:
    bins: Counter[int] = Counter()
    for x in products:
        bins[x.exponent] += cut(x, x.exponent)
    return total(finite(wrapped(units, 64), exponent) for exponent, units in bins.items())


in_exact(
    "11-exponent-bins-never-drained",
    "the 48-bit products are added into one 64-bit bin for each exponent, and the bins are drained "
    "only at the end, so a long sum of like products wraps",
    "EXA-SUM",
    "binary32",
    when=lambda job: job.formats == (BINARY32, BINARY32) and job.depth > 1 << 15,
    witness=lambda at: at.dot([(2 - 2**-23, 2 - 2**-23)] * (2**15 + 1)),
    finite_sum=_binned,
)


def _three_words(job: Product, c: Value, terms: Values) -> Value:
    x = Product.exact_sum(job, c, terms)
    return truncated(x, 64 * (floor_log2(x) // 64 - 2)) if is_ordinary(x) else x


in_exact(
    "11-read-out-stops-at-three-words",
    "the long accumulator is read out as its leading 64-bit word and the next two, and no lower "
    "word reaches the sticky bit",
    "EXA-SUM",
    "bfloat16 binary32 binary64",
    when=_has_wide_range,
    witness=lambda at: at.dot([(at.edge, 1), (1, 1), (2**-100, 2**-100)]),
    exact_sum=_three_words,
)


def _two_product(job: Product, a: Value, b: Value) -> Value:
    x = multiply(a, b)
    if not is_ordinary(x) or x.exponent >= BINARY64.least_exponent:
        return x
    high = round_to(x, BINARY64)
    return add(high, round_to(add(x, high._replace(negative=not high.negative)), BINARY64))


in_exact(
    "11-two-product-error-underflows",
    "each product is split into a binary64 value and the error that a fused multiply-add recovers, "
    "which loses whatever lies under the least subnormal",
    "SPC-PRODUCT",
    "binary64",
    when=lambda job: BINARY64 in job.formats,
    witness=lambda at: at.dot([(2**-500, 2**-575)] * 2),
    product=_two_product,
)


def _triangle_of_slices(job: Product, a: Line, b: Line, c: Value) -> Value:
    if any(x.kind != FINITE for x in (*a.values, *b.values)):
        return Product.inner(job, a, b, c)
    left, right = (
        max(map(floor_log2, filter(is_ordinary, line.values)), default=0) + 1 for line in (a, b)
    )
    terms = [c]
    for x, y in zip(a.values, b.values, strict=True):
        if not (is_ordinary(x) and is_ordinary(y)):
            continue
        first, last = ((left - 1 - place) // _SLICE for place in (floor_log2(x), x.exponent))
        if last + (right - 1 - y.exponent) // _SLICE < _SLICES:
            terms.append(multiply(x, y))
            continue
        for i in range(first, min(last + 1, _SLICES)):
            unit = left - _SLICE * (i + 1)
            part = finite(cut(x, unit) - (cut(x, unit + _SLICE) << _SLICE), unit)
            terms.append(multiply(part, truncated(y, right - _SLICE * (_SLICES - i))))
    return total(terms)


in_exact(
    "11-far-slice-pairs-skipped",
    "rows and columns are cut into 8-bit slices from their greatest elements, and pairs of slices "
    "that together lie 96 bits down are skipped, though the two greatest may never meet",
    "EXA-SUM",
    "bfloat16 binary32",
    when=lambda job: _has_wide_range(job) and BINARY64 not in job.formats and job.depth > 1,
    witness=lambda at: at.dot([(2**60, 2**-60), (2**-60, 2**60)]),
    inner=_triangle_of_slices,
)


def _certified_without_c(job: Product, c: Value, terms: Values) -> Value:
    estimate, ends = estimated(terms)
    if is_ordinary(c) and len({job.project(end) for end in ends}) == 1:
        return add(c, estimate)
    return Product.exact_sum(job, c, terms)


in_exact(
    "11-estimate-certified-before-addend",
    "a binary64 estimate is accepted when its error bound settles the rounding of the products "
    "alone, and c is added after that test",
    "OP-ADDEND",
    "bfloat16 binary16 e5m2 binary32",
    when=lambda job: (
        is_unscaled(job) and job.depth > 1 and "c" in job.inputs and not has_epilogue(job)
    ),
    witness=lambda at: at.dot([(2**15, 2**15), (2**-15, 2**-15)], c=-(2**30)),
    exact_sum=_certified_without_c,
)


def _sign_moved(job: Product, a: Value, b: Value) -> Value:
    moved = wrapped(-cut(b, 0), 8) if a.negative else cut(b, 0)
    return finite(abs(cut(a, 0)) * moved, 0)


in_blocked(
    "11-sign-moved-onto-least-int8",
    "signed bytes use an unsigned-by-signed multiplier by moving A's sign onto B, where the "
    "negative of -128 is -128 again",
    "INT-SUM",
    "int8",
    when=lambda job: job.formats == (INT8, INT8) and (job.inputs["b"].codes == 0x80).any(),
    witness=lambda at: at.dot([(-1, -128)]),
    product=_sign_moved,
)


def _in_binary32_chunks(job: Product, products: Values) -> Value:
    sums = (np.cumsum(chunk, dtype=np.float32)[-1] for chunk in _chunks(products, 1024))
    return finite(sum(map(int, sums)), 0)


def _greatest_bytes(at: Place) -> Question:
    a, b = (255 if f == UINT8 else 127 for f in at.pair.formats)
    return at.dot([(a, b)] * 1024)


in_blocked(
    "11-float-chunks-sized-for-signed",
    "bytes are summed in the binary32 accumulator 1024 at a time, which is exact for int8 by int8 "
    "but not once an operand is unsigned",
    "INT-SUM",
    "uint8 uint8+int8 int8+uint8",
    when=lambda job: not is_floating(job) and UINT8 in job.formats and job.depth > 256,
    witness=_greatest_bytes,
    finite_sum=_in_binary32_chunks,
)

fault(
    "11-halfword-lanes-drained-one-late",
    "4-bit products gather in 16-bit lanes that are drained every 512, one too many for a run of "
    "-8 by -8",
    "INT-SUM",
    "int4",
    scope=ANY,
    when=lambda job: job.formats == (INT4, INT4) and job.depth >= 512,
    witness=lambda at: at.dot([(-8, -8)] * 512),
    finite_sum=lambda job, products: finite(
        sum(wrapped(sum(chunk), 16) for chunk in _chunks(products, 512)), 0
    ),
)


def _overflow_latched(job: Product, c: Value, terms: Values) -> Value:
    x = cut(c, 0)
    for chunk in _chunks(terms, 32):
        x += sum(chunk)
        if x != wrapped(x, 32):
            break
    return finite(x, 0)


def _out_and_back(at: Place) -> Question:
    back = (-2, 1) if at.pair.formats[0].signed else (1, -2)
    return at.dot({0: (1, 1), 32: back}, c=2**31 - 1, saturate=True)


fault(
    "11-overflow-flag-never-cleared",
    "the wrapping accumulator latches its first overflow for the saturation at the end, and a "
    "later wrap back into range does not clear it",
    "INT-SATURATE",
    "int8 uint8+int8 int8+uint8",
    scope=ANY,
    when=lambda job: job.result == INT32 and job.setting("saturate") and job.depth > 32,
    witness=_out_and_back,
    exact_sum=_overflow_latched,
)


def _has_two_e8m0_scales(job: Product) -> bool:
    names = ("a_scales", "b_scales")
    return all(name in job.inputs and job.inputs[name].format == E8M0 for name in names)


in_blocked(
    "11-scale-pair-held-in-binary32",
    "the two e8m0 scales are combined into one binary32 factor, which can underflow or overflow "
    "where the scaled sum does not",
    "SCL-BLOCKED",
    "mxfp8-e4m3 mxfp8-e5m2 mxfp4 mxfp8-e4m3+mxfp4",
    when=_has_two_e8m0_scales,
    witness=lambda at: at.dot([(4, 4)], scales=(2**-75, 2**-76)),
    scale_product=lambda job, a, b: round_to(multiply(a, b), BINARY32),
)

in_blocked(
    "11-scaled-runs-share-a-window",
    "the two scaled run sums of a block are merged through the products' aligner, which cuts the "
    "lesser 34 bits under the greater",
    "SCL-BLOCKED",
    "nvfp4",
    when=lambda job: has_window(job) and job.setting("a_scaled") == "nvfp4" and job.depth > 16,
    witness=lambda at: at.dot(
        {0: (4, 4), 16: (0.5, 0.5)}, scales=([256, 2**-9], [[256], [2**-9]]), c=-(2**20)
    ),
    accumulate=lambda job, accumulator, runs: Product.accumulate(
        job, accumulator, [aligned_sum(runs, 34)] if len(runs) > 1 else runs
    ),
)

fault(
    "11-infinity-bypasses-scaling",
    "an infinite sum goes round the scale multiplier and meets only the scale's NaN flag, so a "
    "zero or negative scale leaves it as it is",
    "SCL-SPECIAL",
    "e5m2-binary32-128 e5m2-ue4m3-16",
    scope=ANY,
    when=lambda job: has_scales(job) and has_special(job),
    witness=lambda at: at.dot([(inf, 1)], scales=(0, 1)),
    scaled=lambda job, x, scale: (
        x if x.kind == INFINITE and scale.kind == FINITE else multiply(x, scale)
    ),
)
