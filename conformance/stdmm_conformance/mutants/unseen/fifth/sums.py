"""Faults of exact sums, integer sums and block scales."""

from math import inf

import numpy as np

from stdmm.core.blocked import cut
from stdmm.core.encoding import decode, largest
from stdmm.core.formats import BINARY64, E4M3, INT4, INT8, INT32, UE4M3, UINT8, Format
from stdmm.core.operands import as_scale
from stdmm.core.values import (
    FINITE,
    INFINITE,
    NAN,
    ONE,
    ZERO,
    Value,
    add,
    finite,
    floor_log2,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import (
    Values,
    estimated,
    is_ordinary,
    running_sum,
    wrapped,
)
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import has_epilogue, has_special, is_unscaled
from stdmm_conformance.mutants.unseen.places import fault, in_blocked, in_exact

_QUEUE = 256


def _large_addend_bypasses(job: Product, c: Value, terms: Values) -> Value:
    top = sum(floor_log2(largest(format)) + 1 for format in job.formats) + 32
    x = Product.exact_sum(job, c, terms)
    return c if x.kind == FINITE and is_ordinary(c) and floor_log2(c) >= top else x


def _low_part_of_infinity(job: Product, code: int, format: Format) -> Value:
    x = decode(code, format)
    return NAN if x.kind == INFINITE and format.precision >= 24 else x


def _queue_overflows(job: Product, c: Value, terms: Values) -> Value:
    x = Product.exact_sum(job, c, terms)
    estimate, ends = estimated([c, *filter(is_ordinary, terms)])
    if x.kind != FINITE or estimate.kind != FINITE:
        return x
    if len(set(map(job.project, ends))) == 1:
        return x
    job.kept = (job.kept or 0) + 1
    return estimate if job.kept > _QUEUE else x


def _cast_from_binary64(job: Product, y: Value) -> Value:
    units = cut(y, 0)
    return y if units == wrapped(units, 32) else finite(-1, 31)


def _offset_taken_out_last(job: Product, a: Line, b: Line, c: Value) -> Value:
    offset = finite(1, job.formats[1].bits - 1)
    raised = Product.inner(job, a, b._replace(values=[add(x, offset) for x in b.values]), c)
    row_sum = Product.inner(job, a, b._replace(values=[ONE] * job.depth), ZERO)
    return job.round(add(raised, multiply(row_sum, offset._replace(negative=True))))


def _scale_with_hidden_bit(job: Product, code: int, format: Format) -> Value:
    is_subnormal = format == UE4M3 and 0 < code < 8
    return finite(8 + code, -10) if is_subnormal else Product.scale(job, code, format)


def _has_nvfp4_weights(job: Product) -> bool:
    scales = job.inputs.get("b_scales")
    return job.length == 16 and scales is not None and scales.format == UE4M3


def _dequantized(job: Product, side: str) -> list[Line]:
    return [
        Line([multiply(x, scales[k // n]) for k, x in enumerate(values)], [ONE] * len(scales), n)
        for values, scales, n in Product.lines(job, side)
    ]


def _with_tensor_scales(job: Product, a: Value, b: Value) -> Value:
    tensor_scales = (as_scale(job.entry(f"{side}_tensor_scale", ONE)) for side in "ab")
    return multiply(multiply(a, b), multiply(*tensor_scales))


in_exact(
    "5-register-of-48-bits",
    "e4m3 products are summed in a DSP slice's 48 bits, which some 2,700 large ones can wrap",
    "EXA-SUM",
    "e4m3",
    when=lambda job: job.formats == (E4M3, E4M3) and is_unscaled(job) and job.depth > 2674,
    witness=lambda at: at.dot([(448, 448)] * 2675),
    finite_sum=lambda job, products: finite(wrapped(cut(total(products), -18), 48), -18),
)
in_exact(
    "5-large-addend-bypasses",
    "a c above the top of the products' long register is passed on alone, with no sticky bit",
    "EXA-SUM",
    "binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3",
    when=lambda job: is_unscaled(job) and "c" in job.inputs,
    witness=lambda at: at.dot([(1, 1)], c=2.0**100 + 2.0**92, out_format="bfloat16"),
    exact_sum=_large_addend_bypasses,
)
in_exact(
    "5-specials-send-all-to-blas",
    "one NaN or infinity in an operand sends the whole call to an ordinary floating-point kernel",
    "OP-ELEMENT",
    "bfloat16 binary16 e5m2 binary32 binary64",
    when=lambda job: is_unscaled(job) and job.rows * job.columns > 1 and has_special(job),
    witness=lambda at: at.product([[1, 1], [inf, 1]], [[1], [1]], c=[[at.edge]] * 2),
    exact_sum=lambda job, c, terms: running_sum([c, *terms], job.round),
)
in_exact(
    "5-low-part-of-infinity",
    "a wide operand is split into high and low parts by subtraction, which makes an infinity NaN",
    "SPC-INFINITY",
    "binary32 binary64",
    when=lambda job: job.length == 1 and has_special(job),
    witness=lambda at: at.dot([(inf, 1)]),
    operand=_low_part_of_infinity,
)
in_exact(
    "5-queue-of-hard-cases-overflows",
    "elements that an error bound cannot decide are queued, and past 256 they keep the estimate",
    "OP-ELEMENT",
    "bfloat16 binary16 e5m2 binary32 tf32",
    when=lambda job: (
        job.rows * job.columns > _QUEUE
        and is_unscaled(job)
        and job.result != BINARY64
        and not has_epilogue(job)
    ),
    witness=lambda at: at.dot([(2**15, 2**15), (2**-14, 2**-14), (-(2**15), 2**15)], (17, 16)),
    exact_sum=_queue_overflows,
)
fault(
    "5-nibbles-kept-high",
    "int4 is widened into the top of a byte, so c and the sum stand 8 bits up, and wrap at 24",
    "INT-SUM",
    "int4",
    when=lambda job: job.formats == (INT4, INT4),
    witness=lambda at: at.dot([(1, 1)], c=2**23),
    exact_sum=lambda job, c, terms: finite(wrapped(cut(total([c, *terms]), 0), 24), 0),
)
fault(
    "5-wrap-by-cast",
    "integers are summed exactly in binary64 and then cast, so every overflow gives -2^31",
    "INT-WRAP",
    "int8 uint8 int4 uint4 uint8+int8",
    when=lambda job: job.result == INT32 and not job.setting("saturate"),
    witness=lambda at: at.dot([(2, 1)], c=2**31 - 1),
    final=_cast_from_binary64,
)
fault(
    "5-padding-recentred",
    "uint8 is recentred for a signed unit after K is padded to fours, but corrected for the true K",
    "INT-SUM",
    "uint8",
    when=lambda job: job.formats == (UINT8, UINT8) and job.depth % 4,
    witness=lambda at: at.dot([(1, 1)] * 3),
    addend=lambda job, c: add(c, finite(-job.depth % 4, 14)),
    scope=LIBRARY,
)
in_blocked(
    "5-offset-taken-out-last",
    "integer weights are multiplied in offset form, and the offset times A's row sum is taken out",
    "INT-MIXED",
    "binary16+int4 bfloat16+int4 binary16+int8 bfloat16+int8",
    when=lambda job: (
        job.length == 16 and job.formats[1] in (INT4, INT8) and not job.setting("split")
    ),
    witness=lambda at: at.dot([(2**14, 0), (2**-14, 1)]),
    inner=_offset_taken_out_last,
    scope=ANY,
)
fault(
    "5-scale-always-normal",
    "the ue4m3 decoder tests only for zero, and gives a subnormal scale a hidden bit",
    "FMT-SCALE",
    "nvfp4",
    when=lambda job: any(
        x.format == UE4M3 and np.any((x.codes > 0) & (x.codes < 8)) for x in job.inputs.values()
    ),
    witness=lambda at: at.dot([(1, 1)], scales=(2**-9, 1)),
    scale=_scale_with_hidden_bit,
)
in_blocked(
    "5-dequantized-before-window",
    "beside 16-bit A, B takes its ue4m3 scales exactly as it is loaded, so they precede the cut",
    "SCL-BLOCKED",
    "bfloat16+nvfp4 binary16+nvfp4",
    when=_has_nvfp4_weights,
    witness=lambda at: at.dot([(1024, 1), (-1024, 1), (2**-24, 1)], scales=(1, 1.5)),
    lines=_dequantized,
    scope=ANY,
)
in_blocked(
    "5-tensor-scales-in-each-block",
    "the tensor scales join the scales of each block, so the accumulator rounds scaled sums",
    "SCL-TENSOR",
    "nvfp4",
    when=lambda job: job.depth and {"a_tensor_scale", "b_tensor_scale"} & job.inputs.keys(),
    witness=lambda at: at.dot({0: (3, 1), 32: (-3, 1)}, a_tensor_scale=1 + 2**-23),
    scale_product=_with_tensor_scales,
    alpha=lambda job, alpha, scales: alpha,
    scope=LIBRARY,
)
