"""Faults of exact sums, integer sums and block scales."""

from itertools import takewhile
from math import nan

from stdmm.core.blocked import cut
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32, BINARY64, E8M0, INT32, UINT8, Format
from stdmm.core.operands import as_scale
from stdmm.core.rounding import round_to
from stdmm.core.values import (
    FINITE,
    NAN,
    NOT_A_NUMBER,
    ONE,
    ZERO,
    Value,
    add,
    finite,
    floor_log2,
    multiply,
    total,
)
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, shifted, wrapped
from stdmm_conformance.mutants.models.product import Line, Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.conditions import has_special, is_floating, is_unscaled
from stdmm_conformance.mutants.unseen.places import fault, in_blocked, in_exact

_MAGIC = 0x4B40_0000


def _scale_formats(job: Product) -> list[Format]:
    return [x.format for name, x in job.inputs.items() if name.endswith("_scales")]


def _splitter_overflows(job: Product, code: int, format: Format) -> Value:
    x = decode(code, format)
    overflows = is_ordinary(x) and floor_log2(multiply(x, finite(2**27 + 1, 0))) > 1023
    return NAN if overflows else x


def _normalizer_overflows(job: Product, side: str) -> list[Line]:
    def normalized(line: Line) -> Line:
        top = max(map(floor_log2, filter(is_ordinary, line.values)), default=0)
        return line._replace(values=[NAN] * job.depth) if -top > 1 - job.accumulator.emin else line

    return list(map(normalized, Product.lines(job, side)))


def _span_without_addend(job: Product, c: Value, terms: Values) -> Value:
    x, parts = Product.exact_sum(job, c, terms), list(filter(is_ordinary, terms))
    if not parts:
        return x
    span = max(map(floor_log2, parts)) + 1 - min(y.exponent for y in parts)
    return round_to(x, BINARY64) if span + len(terms).bit_length() <= 53 else x


def _left_by_early_return(job: Product, c: Value, terms: Values) -> Value:
    left, before = job.kept or ZERO, list(takewhile(lambda x: x.kind != NOT_A_NUMBER, terms))
    job.kept = total(filter(is_ordinary, [left, c, *before])) if len(before) < len(terms) else None
    return add(left, Product.exact_sum(job, c, terms))


def _overflow_flag_sticks(job: Product, c: Value, terms: Values) -> Value:
    for k in range(0, len(terms), 32):
        c = total([c, *terms[k : k + 32]])
        if cut(c, 0) != wrapped(cut(c, 0), 32):
            break
    return c


def _float_by_magic_number(job: Product, c: Value, terms: Values) -> Value:
    word = (cut(Product.exact_sum(job, c, terms), 0) + _MAGIC) % 2**32
    return add(decode(word, BINARY32), finite(-3, 22))


def _held_relative_to_scale(job: Product, a: Line, b: Line, segment: range, x: Value) -> Value:
    for block in job.blocks(segment):
        if (scale := job.scales(a, b, block[0])).kind != FINITE:
            return NAN
        s = job.run_sum([a.values[k] for k in block], [b.values[k] for k in block])
        places = floor_log2(scale)
        x = shifted(job.accumulate(job.round(shifted(x, -places)), [s]), places)
    return job.round(x)


def _tensor_scales_last(job: Product, y: Value) -> Value:
    scales = (as_scale(job.entry(f"{side}_tensor_scale", ONE)) for side in "ab")
    return multiply(y, multiply(*scales))


in_exact(
    "6-splitter-overflows",
    "Dekker's product splits binary64 by a multiple of 2^27 + 1, which overflows from about 2^997",
    "SPC-PRODUCT",
    "binary64",
    when=lambda job: BINARY64 in job.formats,
    witness=lambda at: at.dot([(2.0**1000, 2.0**-1000)]),
    operand=_splitter_overflows,
)
in_exact(
    "6-line-normalizer-overflows",
    "a line is scaled by 2^-e of its maximum before slicing, a factor that a tiny line overflows",
    "FMT-SUBNORMAL",
    "binary32 binary64 bfloat16",
    when=lambda job: is_unscaled(job) and any(x.emin < -100 for x in job.formats),
    witness=lambda at: at.dot([(2.0 ** (at.pair.accumulator.emin - 3), 1)]),
    lines=_normalizer_overflows,
)
in_exact(
    "6-span-test-omits-addend",
    "the test that a sum fits binary64 looks at the products alone, and c is then added there too",
    "EXA-SUM",
    "bfloat16 binary16 e4m3 e5m2 e4m3+e5m2 e5m2+e4m3 tf32",
    when=lambda job: is_unscaled(job) and "c" in job.inputs,
    witness=lambda at: at.dot([(256, 256), (2**-4, 2**-4)], c=2**-60),
    exact_sum=_span_without_addend,
)
in_exact(
    "6-early-return-leaves-register",
    "the return at a NaN product skips clearing the long register, which the next element inherits",
    "OP-ELEMENT",
    "bfloat16 binary16 e4m3 e5m2 binary32 binary64",
    when=lambda job: job.rows * job.columns > 1 and has_special(job),
    witness=lambda at: at.product([[1, nan], [1, 1]], [[1], [1]]),
    exact_sum=_left_by_early_return,
)
fault(
    "6-overflow-flag-sticks",
    "saturation follows a sticky flag, so a sum that leaves int32 and comes back is still clamped",
    "INT-SATURATE",
    "int8 int4 uint8+int8",
    when=lambda job: job.result == INT32 and job.setting("saturate") and job.depth > 32,
    witness=lambda at: at.dot({0: (1, 1), 32: (2, -1)}, c=2**31 - 1, saturate=True),
    exact_sum=_overflow_flag_sticks,
    scope=ANY,
)
fault(
    "6-product-sign-extended",
    "a 16-bit product is sign-extended into the tree, which is wrong only for two unsigned bytes",
    "INT-SUM",
    "uint8",
    when=lambda job: job.formats == (UINT8, UINT8),
    witness=lambda at: at.dot([(255, 255)]),
    product=lambda job, a, b: finite(wrapped(cut(multiply(a, b), 0), 16), 0),
)
fault(
    "6-float-by-magic-number",
    "an integer sum becomes a float by addition to the bits of 1.5 * 2^23, good only up to 2^22",
    "INT-FLOAT",
    "int8 uint8 int4 uint4 uint8+int8",
    when=lambda job: not is_floating(job) and job.result != INT32,
    witness=lambda at: at.dot([(1, 1)], c=2**22, out_format="binary32"),
    exact_sum=_float_by_magic_number,
    scope=ANY,
)
fault(
    "6-scale-path-unsigned",
    "the path of the scales, built for e8m0 and ue4m3, has no wire for a binary32 scale's sign",
    "SCL-SPECIAL",
    "e4m3-binary32-128",
    when=lambda job: BINARY32 in _scale_formats(job),
    witness=lambda at: at.dot([(1, 1)], scales=(-1, 1)),
    scale=lambda job, code, format: Product.scale(job, code, format)._replace(negative=False),
    scope=ANY,
)
fault(
    "6-remainder-loads-no-scale",
    "scales are loaded in the loop over whole scale blocks, and the remainder keeps the last pair",
    "SCL-LAYOUT",
    "mxfp8-e4m3 mxfp8-e5m2 mxfp4 nvfp4",
    when=lambda job: _scale_formats(job) and job.depth > 16 and job.depth % 32,
    witness=lambda at: at.dot({32: (1, 1)}, scales=([1, 1, 2][at.name != "nvfp4" :], 1)),
    scale_index=lambda job, k, block: min(k // block, max(job.depth // block - 1, 0)),
    scope=LIBRARY,
)
in_blocked(
    "6-accumulator-relative-to-scale",
    "the binary32 accumulator is rescaled into each block's units, where it can leave its range",
    "SCL-BLOCKED",
    "mxfp8-e4m3 mxfp8-e5m2 mxfp6-e3m2 mxfp6-e2m3 mxfp4 mxint8",
    when=lambda job: _scale_formats(job) == [E8M0, E8M0],
    witness=lambda at: at.dot([(0, 1)], scales=(2**-127, 1), c=4),
    chain=_held_relative_to_scale,
)
fault(
    "6-tensor-scales-after-bias",
    "the tensor scales are a last stage after the usual epilogue, and so multiply the bias too",
    "SCL-TENSOR",
    "nvfp4",
    when=lambda job: (
        "bias" in job.inputs and {"a_tensor_scale", "b_tensor_scale"} & job.inputs.keys()
    ),
    witness=lambda at: at.dot([(1, 1)], a_tensor_scale=2, bias=1),
    alpha=lambda job, alpha, scales: alpha,
    final=_tensor_scales_last,
    scope=LIBRARY,
)
