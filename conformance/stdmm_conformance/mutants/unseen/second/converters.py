"""Faults of conversion, quantization and the causal product."""

from math import inf, nan

import numpy as np

from stdmm.core.encoding import decode, step_exponent
from stdmm.core.formats import BINARY32
from stdmm.core.quantization import largest_magnitude
from stdmm.core.rounding import Rounding, Stochastic
from stdmm.core.values import FINITE, NAN, Value, add, divide, exceeds, finite, multiply
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary, to_bits
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.unseen.places import (
    in_causal,
    in_conversion,
    in_quantization,
    stochastic,
)
from stdmm_conformance.operations.question import Question


def _random_added_signed(job: Converter, x: Value, rounding: Rounding) -> int:
    if isinstance(rounding, Stochastic):
        noise = finite(rounding.random, job.format.least_exponent - rounding.bits)
        x, rounding = add(x, noise), "rdn"
    return Converter.code(job, x, rounding)


def _random_masked(job: Converter, x: Value, rounding: Rounding) -> int:
    if isinstance(rounding, Stochastic) and is_ordinary(x):
        lost = step_exponent(x, job.format) - step_exponent(x, job.source.format)
        if 0 < lost < rounding.bits:
            rounding = Stochastic(rounding.random % (1 << lost), lost)
    return Converter.code(job, x, rounding)


def _maximum_forgets_nan(job: Quantizer, values: Values) -> Values:
    last = max((k for k, x in enumerate(values) if x == NAN), default=-1)
    return values[last + 1 :] or values


def _unclamped_scale_kept(job: Quantizer, values: Values) -> Value:
    wanted = divide(largest_magnitude(values), multiply(finite(6, 0), job.g), 8)
    job.kept = multiply(to_bits(wanted, 4), job.g)
    return Quantizer.scale(job, values)


def _divided_by_unclamped(job: Quantizer, x: Value, divisor: Value, rounding: Rounding) -> int:
    return Quantizer.element(job, x, job.kept if exceeds(job.kept, divisor) else divisor, rounding)


def _tensor_scales_swapped(job: Causal, question: Question) -> Question:
    if "p_tensor_scale" not in question.inputs:
        return question
    p, v = (question.inputs[f"{name}_tensor_scale"].codes for name in "pv")
    return question.with_codes(p_tensor_scale=v, v_tensor_scale=p)


in_conversion(
    "2-random-added-signed",
    "into two's complement, random bits are added to the signed value, which is then floored",
    "RND-STOCHASTIC",
    "int8 int4",
    when=lambda job: "random" in job.inputs and job.format.twos_complement,
    witness=lambda at: at.conversion(-1.25, **stochastic(3, width=2)),
    code=_random_added_signed,
)
in_conversion(
    "2-random-masked",
    "random bits that outnumber those discarded are masked to their low end, not shifted down",
    "RND-STOCHASTIC",
    "bfloat16 binary16 e4m3 e5m2",
    when=lambda job: "random" in job.inputs,
    witness=lambda at: at.conversion(
        tensor(1 + 2.0 ** -at.pair.formats[0].precision), **stochastic(2**31, width=32)
    ),
    code=_random_masked,
)
in_quantization(
    "2-maximum-forgets-nan",
    "the amax is a chain of compare and select, in which a NaN lasts only until the next value",
    "QNT-SPECIAL",
    "mxfp4 mxfp8-e4m3 mxfp8-e5m2 nvfp4",
    when=lambda job: any(NAN in row for row in job.values),
    witness=lambda at: at.quantization([1, nan, 1]),
    scanned=_maximum_forgets_nan,
)
in_quantization(
    "2-divided-by-unclamped-scale",
    "a scale is clamped to 448 as it is stored, but elements are divided by it unclamped",
    "QNT-ELEMENT",
    "nvfp4",
    when=lambda job: "tensor_scale" in job.inputs,
    witness=lambda at: at.quantization([6000, 1000], tensor_scale=1),
    scale=_unclamped_scale_kept,
    element=_divided_by_unclamped,
)
in_quantization(
    "2-amax-in-upper-halves",
    "the amax is reduced on the upper 16 bits of binary32, too few for the rules that round up",
    "QNT-CEIL",
    "mxfp4 mxfp8-e4m3 mxfp8-e5m2 mxint8",
    when=lambda job: (
        job.source.format == BINARY32 and job.setting("scale_rule") in ("ceil", "rceil")
    ),
    witness=lambda at: at.quantization([1 + 2**-20], scale_rule="ceil"),
    scanned=lambda job, values: [to_bits(x, 8, "rtz") for x in values],
)
in_causal(
    "2-tensor-scales-swapped",
    "P is quantized under V's tensor scale, and V under P's",
    "CAU-STEPS",
    "nvfp4",
    when=lambda job: "p_tensor_scale" in job.inputs,
    witness=lambda at: at.attention([(1, 2**-12)] * 33, v_tensor_scale=2**-12),
    read=_tensor_scales_swapped,
)
in_causal(
    "2-mask-by-pairs",
    "V is masked in pairs of positions, so an even row multiplies the next token by zero",
    "CAU-FUTURE",
    "mxfp4 mxfp8-e4m3 mxfp8-e5m2",
    when=lambda job: any(
        decode(x, job.inputs["v"].format).kind != FINITE
        for x in np.unique(job.inputs["v"].codes).tolist()
    ),
    witness=lambda at: at.attention([(1, 1), (1, inf)], offset=0),
    stop=lambda job, position: (position | 1) + 1,
)
