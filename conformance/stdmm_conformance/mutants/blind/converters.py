"""Faults in conversion and in block quantization."""

import math

import numpy as np

from stdmm.core.formats import BINARY64
from stdmm.core.quantization import largest_magnitude, rounded_quotient
from stdmm.core.rounding import Rounding, Stochastic
from stdmm.core.scaling import NVFP4
from stdmm.core.values import ONE, Value, add, finite, floor_log2, multiply
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, to_bits
from stdmm_conformance.mutants.blind.witnesses import conversion, quantization
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.operations.question import Tensor

wrong = Faults(Converter, profiles=(None,))
_quantize = wrong.where(model=Quantizer)


@wrong.step(
    "code",
    "CVT-VALUE",
    formats=named("bfloat16 binary16 e4m3 e5m2 e2m1"),
    witness=conversion(1 + 2**-8 + 2**-40, "bfloat16"),
)
def _low_word_unread(job: Converter, x: Value, rounding: Rounding) -> int:
    """a binary64 source is narrowed from its upper word alone"""
    if job.source.format == BINARY64 and job.format.bits <= 16:
        x = x._replace(significand=x.significand >> 32 << 32)
    return Converter.code(job, x, rounding)


wrong(
    "short-random-adder",
    "stochastic rounding adds only the upper 32 of its random bits",
    "RND-STOCHASTIC",
    formats=named("binary32 bfloat16 e4m3 e2m1 int8"),
    witness=conversion(
        1 + 2**-47,
        "bfloat16",
        rounding="stochastic",
        random_width=40,
        random=Tensor(np.array([[2**40 - 1]], np.uint64), BINARY64),
    ),
    stochastic=lambda job, r: Stochastic(r.random >> (r.bits - 32), 32) if r.bits > 32 else r,
)
wrong(
    "far-underflow-exact",
    "a source over 64 binades below the least step is taken for an exact zero",
    "RND-MODE",
    formats=named("binary32 bfloat16 e4m3 e2m1 int8"),
    witness=conversion(2**-100, "e4m3", rounding="rup"),
    value=lambda job, x: (
        x._replace(significand=0) if floor_log2(x) < job.format.least_exponent - 64 else x
    ),
)


@wrong.step(
    "code",
    "RND-MODE",
    formats=named("int8 int4 int32 mxint8-element"),
    witness=conversion(-2.5, "int8", rounding="rna"),
)
def _half_added_then_floored(job: Converter, x: Value, rounding: Rounding) -> int:
    """ties away, into two's complement, adds a half and floors, so negative ties go up"""
    if rounding == "rna" and job.format.twos_complement:
        return Converter.code(job, add(x, finite(1, job.format.least_exponent - 1)), "rdn")
    return Converter.code(job, x, rounding)


@_quantize.step(
    "scale",
    "QNT-FLOOR",
    formats=named("mxfp8-e4m3 mxfp8-e5m2 mxfp4 mxint8"),
    witness=quantization(2**24 - 1, "mxfp4"),
)
def _logarithm_rounded(job: Quantizer, values: Values) -> Value:
    """the floor rule takes log2 in binary32, which rounds up just below a power of two"""
    amax = largest_magnitude(values)
    is_floor = job.scaled != NVFP4 and job.setting("scale_rule", "floor") == "floor"
    if is_floor and is_ordinary(amax):
        logarithm = np.float32(math.log2(amax.significand) + amax.exponent)
        values = [*values, finite(1, math.floor(logarithm))]
    return Quantizer.scale(job, values)


@_quantize.step(
    "element",
    "QNT-ELEMENT",
    formats=named("nvfp4"),
    witness=quantization([18, 7.5], "nvfp4", tensor_scale=1),
)
def _reciprocal_of_scale(job: Quantizer, x: Value, divisor: Value, rounding: Rounding) -> int:
    """elements are multiplied by a reciprocal of 24 bits, and not divided"""
    reciprocal = to_bits(rounded_quotient(ONE, divisor, BINARY64), 24)
    return Quantizer.element(job, multiply(x, reciprocal), ONE, rounding)


@_quantize.step(
    "scanned",
    "QNT-ELEMENT",
    formats=named("mxfp8-e4m3 mxfp4 mxint8 nvfp4"),
    witness=quantization([[1], [4]], "mxfp4"),
)
def _short_block_scans_on(job: Quantizer, values: Values) -> Values:
    """the amax of a short last block runs on into the next row"""
    beyond = job.values[job.row + 1] if job.row + 1 < len(job.values) else []
    return [*values, *beyond[: job.scaled.block - len(values)]]


_quantize(
    "reduction-drops-tail",
    "the tensor's amax is reduced 256 values at a time, and misses those left over",
    "QNT-TENSOR",
    formats=named("nvfp4"),
    witness=quantization([1] * 256 + [2], "nvfp4"),
    tensor_scale=lambda job, values: Quantizer.tensor_scale(
        job, values[: len(values) // 256 * 256] or values
    ),
)
