"""Faults of the functions and the row operations."""

import math
from dataclasses import replace

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.encoding import decode, encode
from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, BINARY64, E4M3FNUZ, E5M2FNUZ
from stdmm.core.rounding import project, round_to
from stdmm.core.rows import mean
from stdmm.core.values import ZERO, add, finite, infinity, total, whole_units
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.base import decoded
from stdmm_conformance.mutants.models.evaluation import Function, RowOperation, single
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import is_one_of, one_of
from stdmm_conformance.mutants.unseen.places import in_function, in_row

_WIDE_RANGE = "binary32 bfloat16"
_ALL = f"{_WIDE_RANGE} binary16"
_TILE = 256


def _denominator_overflows(job: Function) -> Array:
    x = job.values()["x"]
    return job.where(np.isinf(single(np.exp(-x))), -0.0 if is_one_of(job, "silu") else 0.0)


def _underflow_threshold(job: Function) -> Array:
    least = job.outputs["d"][0].least_exponent * (math.log(2) if is_one_of(job, "exp") else 1)
    return job.where(job.values()["x"] < least, 0.0)


def _linear_term_alone(job: Function) -> Array:
    x = job.values()["x"]
    return job.where(np.abs(x) < 2**-14, x * single(2 / math.sqrt(math.pi)))


def _half_power_as_root(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    return job.where((y == 0.5) & ((x == 0) | np.isinf(x)), np.sqrt(x))


def _nan_skipped(job: RowOperation) -> Array:
    x, is_nan = job.inputs["x"], np.isnan(job.values()["x"])
    if not is_nan.any():
        return job.standard()
    codes = x.codes.copy()
    codes[is_nan] = encode(infinity(True), x.format)
    return RowOperation(job.question.with_codes(x=codes)).standard()


def _difference_in_binary32(job: RowOperation) -> Array:
    x = job.values()["x"]
    return job.instead(job.formula(x=single(x - x.max(axis=1, keepdims=True))))


def _infinite_maximum_subtracted(job: RowOperation) -> Array:
    return job.where(np.isposinf(job.values()["x"]).any(axis=1, keepdims=True), np.nan)


def _eps_in_row_format(job: RowOperation) -> Array:
    eps = job.inputs["eps"]
    value = decode(int(eps.codes[0, 0]), eps.format)
    value = round_to(value, job.inputs["x"].format, saturate=True)
    narrowed = tensor(math.ldexp(value.significand, value.exponent), BINARY32.name)
    return RowOperation(replace(job.question, inputs={**job.inputs, "eps": narrowed})).standard()


def _is_16_bit(job: RowOperation) -> bool:
    return job.inputs["x"].format in (BFLOAT16, BINARY16)


def _count_in_row_format(job: RowOperation) -> Array:
    x, (result, shape) = job.inputs["x"], job.outputs["d"]
    count = whole_units(round_to(finite(x.codes.shape[1], 0), x.format, saturate=True), 0)
    rows = decoded(x.codes, lambda code: decode(code, x.format))
    codes = [mean(total(row), count, result) for row in rows]
    return np.array(codes, code_dtype(result)).reshape(shape)


def _carry_in_binary64(job: RowOperation) -> Array:
    x, (result, shape) = job.inputs["x"], job.outputs["d"]
    d = np.zeros(shape, code_dtype(result))
    for i, row in enumerate(decoded(x.codes, lambda code: decode(code, x.format))):
        so_far = ZERO
        for k, value in enumerate(row):
            so_far = add(so_far if k % _TILE else round_to(so_far, BINARY64), value)
            d[i, k] = project(so_far, result)
    return d


in_function(
    "6-denominator-overflows",
    "sigmoid and silu give zero once e^-x is beyond binary32, though their results are not yet",
    "FN-VALUE",
    _WIDE_RANGE,
    when=one_of("sigmoid", "silu"),
    witness=lambda at: at.evaluation("silu", x=-90),
    result=_denominator_overflows,
)
in_function(
    "6-exp-underflow-threshold",
    "an exponential is zero below the logarithm of the least subnormal, and not of half of it",
    "FN-VALUE",
    _ALL,
    when=one_of("exp", "exp2"),
    witness=lambda at: at.evaluation(
        "exp", x=(at.pair.formats[0].least_exponent - 0.5) * math.log(2)
    ),
    result=_underflow_threshold,
)
in_function(
    "6-erf-linear-term",
    "under 2^-14, erf takes a shortcut: x times the binary32 value of 2 / sqrt(pi)",
    "FN-VALUE",
    "binary32",
    when=one_of("erf"),
    witness=lambda at: at.evaluation("erf", x=np.arange(1, 16, 2) * 2.0**-30),
    result=_linear_term_alone,
)
in_function(
    "6-half-power-as-root",
    "pow sends a y of 0.5 to sqrt, which differs at -0 and at minus infinity",
    "FN-POW",
    _ALL,
    when=one_of("pow"),
    witness=lambda at: at.evaluation("pow", x=-math.inf, y=0.5),
    result=_half_power_as_root,
)
in_function(
    "6-sign-bit-flipped-in-fnuz",
    "subtract flips the sign bit of y before it is decoded, which exchanges fnuz zero and NaN",
    "FN-ARITHMETIC",
    "e4m3fnuz e5m2fnuz",
    when=lambda job: is_one_of(job, "subtract") and job.inputs["y"].format in (E4M3FNUZ, E5M2FNUZ),
    witness=lambda at: at.evaluation("subtract", x=1, y=0),
    result=lambda job: np.where(
        job.inputs["y"].codes == 0x80,
        Function(job.question.with_codes(y=job.inputs["y"].codes * 0)).standard(),
        job.where(job.inputs["y"].codes == 0, np.nan),
    ),
    scope=ANY,
)
in_row(
    "6-nan-taken-for-masked",
    "an entry counts only if it compares above minus infinity, so a NaN is taken for masked",
    "ROW-SOFTMAX",
    _ALL,
    when=lambda job: (
        is_one_of(job, "softmax", "log_softmax", "logsumexp")
        and job.inputs["x"].format.has_infinity
    ),
    witness=lambda at: at.evaluation("softmax", x=[1, math.nan]),
    result=_nan_skipped,
)
in_row(
    "6-difference-in-binary32",
    "softmax subtracts the greatest entry in binary32, before the exponentials are widened",
    "ROW-VALUE",
    "binary32",
    when=one_of("softmax"),
    witness=lambda at: at.evaluation("softmax", x=[0.1, -20.3]),
    result=_difference_in_binary32,
)
in_row(
    "6-infinite-maximum-subtracted",
    "logsumexp shares the special cases of softmax, so an entry of plus infinity gives NaN",
    "ROW-SOFTMAX",
    _ALL,
    when=one_of("logsumexp"),
    witness=lambda at: at.evaluation("logsumexp", x=[1, math.inf]),
    result=_infinite_maximum_subtracted,
)
in_row(
    "6-eps-in-row-format",
    "eps is passed to the kernel in the type of the row, and so is rounded to 16 bits",
    "ROW-EPS",
    "bfloat16 binary16",
    when=lambda job: is_one_of(job, "rms_norm", "layer_norm") and _is_16_bit(job),
    witness=lambda at: at.evaluation("rms_norm", x=np.arange(1, 33) * 2.0**-16, eps=1e-5),
    result=_eps_in_row_format,
)
in_row(
    "6-count-in-row-format",
    "mean casts n to the type of the row before it divides, which rounds the length of a long row",
    "ROW-SUM",
    "bfloat16 binary16",
    when=lambda job: is_one_of(job, "mean") and _is_16_bit(job) and job.question.length("K") > 256,
    witness=lambda at: at.evaluation("mean", x=[1.5] * (2 ** at.pair.formats[0].precision + 1)),
    result=_count_in_row_format,
)
in_row(
    "6-scan-carry-in-binary64",
    "each tile of 256 is scanned exactly, but hands its total to the next as one binary64 value",
    "ROW-SUM",
    _WIDE_RANGE,
    when=lambda job: is_one_of(job, "cumsum") and job.question.length("K") > _TILE,
    witness=lambda at: at.evaluation("cumsum", x=[2.0**60, 1, *[0] * 254, -(2.0**60)]),
    result=_carry_in_binary64,
)
