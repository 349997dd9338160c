"""Faults in block scales and tensor scales."""

from functools import reduce

import numpy as np

from stdmm.core.encoding import decode, value_at_rank
from stdmm.core.formats import BINARY32, E8M0, UE4M3, Format
from stdmm.core.operands import as_scale
from stdmm.core.rounding import round_to
from stdmm.core.values import FINITE, ONE, ZERO, Value, add, is_zero, multiply, total
from stdmm_conformance.mutants.arithmetic import (
    Values,
    aligned_sum,
    flushed,
    running_sum,
    shifted,
    to_bits,
)
from stdmm_conformance.mutants.models.base import Faults, changing, without
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, SCALED, Need


def _with_scale(*formats: Format) -> tuple[Need, ...]:
    what = f"{' or '.join(format.name for format in formats)} scales"
    return (Need(what, lambda pair: any(x and x.scale in formats for x in pair.scaled)),)


wrong = Faults(Product)
_scaled = wrong.where(needs=(SCALED,))
_UE4M3, _FAR = _with_scale(UE4M3), _with_scale(E8M0, BINARY32)
_e8m0 = wrong.where(requirement="FMT-SCALE", needs=_with_scale(E8M0))
_floating = wrong.where(requirement="FMT-SCALE", needs=_with_scale(UE4M3, BINARY32))
_layout = _scaled.where(requirement="SCL-LAYOUT")
_halves = wrong.in_blocked.where(requirement="SCL-BLOCKED", needs=_UE4M3)
_tensor = wrong.where(requirement="SCL-TENSOR", needs=_UE4M3, scope=ANY)


_e8m0(
    "e8m0-zero",
    "the e8m0 code 00 is read as zero",
    scale=lambda job, code, format: decode(code, format) if code else ZERO,
)
_e8m0(
    "e8m0-zero-as-subnormal",
    "the e8m0 code 00 is read as 2^-126",
    scale=lambda job, code, format: decode(code or 1, format),
)
_e8m0(
    "e8m0-bias",
    "e8m0 is read with the bias 128",
    scale=lambda job, code, format: shifted(decode(code, format), -1),
)
_scaled(
    "nan-scale-as-number",
    "a NaN scale is read as a number",
    "SCL-SPECIAL",
    scale=lambda job, code, format: (
        value_at_rank(code, False, format)
        if code == format.nan_code
        else as_scale(decode(code, format))
    ),
)
wrong(
    "infinite-scale-kept",
    "an infinite scale gives infinity, not NaN",
    "SCL-SPECIAL",
    needs=_with_scale(BINARY32),
    scale=lambda job, code, format: decode(code, format),
)
_scaled(
    "zero-sum-hides-scale",
    "the scales of a zero sum are not read",
    "SCL-SPECIAL",
    scaled=lambda job, x, scale: x if is_zero(x) else multiply(x, scale),
)
_floating(
    "scale-flushed",
    "a subnormal scale is flushed",
    scale=lambda job, code, format: flushed(as_scale(decode(code, format)), format),
)
_floating(
    "scale-fraction-dropped",
    "only a scale's exponent is used",
    scale=lambda job, code, format: to_bits(as_scale(decode(code, format)), 1, "rtz"),
)
_floating(
    "scale-product-rounded",
    "the scales' product is rounded to their own precision",
    scale_product=lambda job, a, b: to_bits(multiply(a, b), max(a.significand.bit_length(), 4)),
)
wrong(
    "scale-product-in-binary32",
    "the scales' product is formed in binary32",
    "FMT-SCALE",
    needs=_FAR,
    scale_product=lambda job, a, b: round_to(multiply(a, b), BINARY32),
)
wrong(
    "scaled-sum-in-binary32",
    "a scaled sum is rounded to binary32 before it is added",
    "SPC-PRODUCT",
    needs=_FAR,
    scaled=lambda job, x, scale: round_to(multiply(x, scale), BINARY32),
)
_layout("b-scale-dropped", "B's scales are ignored", scale_product=lambda job, a, b: a)
for name, index in (
    ("first", lambda job, k, block: 0),
    ("late", lambda job, k, block: max(k // block - 1, 0)),
    ("twice-the-block", lambda job, k, block: k // (2 * block)),
    ("pairs-swapped", lambda job, k, block: (k // block) ^ 1),
):
    _layout(f"scale-index-{name}", "a block gets another block's scale", scale_index=index)
_layout(
    "b-scales-transposed",
    "B's scales are read in the other order",
    read=changing("b_scales", lambda codes: codes.reshape(codes.shape[::-1]).T),
)
_layout(
    "a-scales-of-first-row",
    "every row of A gets the first row's scales",
    read=changing("a_scales", lambda codes: np.broadcast_to(codes[:1], codes.shape)),
)
_halves(
    "runs-rounded-apart",
    "each half of a block is added and rounded by itself",
    accumulate=lambda job, accumulator, runs: running_sum([accumulator, *runs], job.round),
)


@_halves.step("accumulate")
def _runs_in_one_window(job: Product, accumulator: Value, runs: Values) -> Value:
    """the two scaled halves of a block are cut to one window"""
    return Product.accumulate(job, accumulator, [aligned_sum(runs, 34)] if len(runs) > 1 else runs)


_halves(
    "runs-added-in-binary32",
    "the two scaled halves of a block are added in binary32",
    accumulate=lambda job, accumulator, runs: round_to(
        add(accumulator, round_to(total(runs), BINARY32)), BINARY32
    ),
)
_tensor(
    "tensor-scale-dropped",
    "B's tensor scale is ignored",
    read=lambda job, question: without(question, "b_tensor_scale"),
)
_tensor(
    "tensor-scales-rounded",
    "the tensor scales' product is rounded to binary32",
    alpha=lambda job, alpha, scales: multiply(alpha, round_to(multiply(*scales), BINARY32)),
)
_tensor(
    "tensor-scales-in-binary64",
    "alpha times the tensor scales is rounded to binary64",
    alpha=lambda job, alpha, scales: to_bits(multiply(alpha, multiply(*scales)), 53),
)
_tensor(
    "nan-tensor-scale-ignored",
    "a NaN or infinite tensor scale is taken for 1",
    alpha=lambda job, alpha, scales: reduce(
        multiply, (x if x.kind == FINITE else ONE for x in scales), alpha
    ),
)
