"""Faults of the functions and the row operations."""

import math

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY64
from stdmm.core.quantization import rounded_quotient
from stdmm.core.rounding import project
from stdmm.core.values import ONE, finite, multiply, total
from stdmm_conformance.mutants.models.base import decoded
from stdmm_conformance.mutants.models.evaluation import Function, RowOperation
from stdmm_conformance.mutants.unseen.conditions import one_of
from stdmm_conformance.mutants.unseen.places import in_function, in_row
from stdmm_conformance.mutants.unseen.steps import tail_by_formula

_WIDE_RANGE = "binary32 bfloat16"
_ALL = f"{_WIDE_RANGE} binary16"


def _power_of_two_overflows(job: Function) -> Array:
    x = job.values()["x"]
    k = np.rint(x / math.log(2) if job.question.operation == "exp" else x)
    return job.where(k == 128, np.full(x.shape, np.inf))


def _parity_after_cast(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    codes = job.standard()
    negated = job.narrowed(-Encoded(codes, job.outputs["d"][0]).binary64())
    return np.where(np.signbit(x) & ~np.isnan(x) & np.isfinite(y) & (y >= 2**31), negated, codes)


def _zero_addend_skipped(job: Function) -> Array:
    x, y, z = (job.values()[name] for name in "xyz")
    return job.where(z == 0, x * y)


def _divisor_of_ones(job: Function) -> Array:
    x, (fraction, exponent) = job.values()["x"], np.frexp(job.values()["y"])
    # The reciprocal stays at the power of two below, and one correction leaves this quotient.
    corrected = np.ldexp(x * np.sign(fraction), -exponent) * (1 + 2**-24)
    return job.where(np.abs(fraction) == 1 - 2**-24, corrected)


def _one_from_nine(job: Function) -> Array:
    x = job.values()["x"]
    return job.where(np.abs(x) >= 9, np.sign(x))


def _mean_by_reciprocal(job: RowOperation) -> Array:
    x, (result, shape) = job.inputs["x"], job.outputs["d"]
    factor = rounded_quotient(ONE, finite(x.codes.shape[1], 0), BINARY64)
    rows = decoded(x.codes, lambda code: decode(code, x.format))
    codes = [project(multiply(total(row), factor), result) for row in rows]
    return np.array(codes, f"u{result.bits // 8}").reshape(shape)


def _padding_in_variance(job: RowOperation) -> Array:
    def variance(x: Array) -> Array:
        n, mean = x.shape[1], np.mean(x, axis=1, keepdims=True)
        return np.var(x, axis=1, keepdims=True) + mean * mean * (-n % 8) / n

    is_ragged = job.question.length("K") % 8
    return job.instead(job.formula(variance=variance)) if is_ragged else job.standard()


def _scan_by_triangle(job: RowOperation) -> Array:
    x = job.values()["x"]
    is_spoilt = np.zeros(x.shape, bool)
    for i, k in np.argwhere(~np.isfinite(x)):
        is_spoilt[i, k - k % 16 : k] = True
    return job.where(is_spoilt, np.full(x.shape, np.nan))


def _infinite_root_divides(job: RowOperation) -> Array:
    return job.where(np.isinf(job.values()["x"]).any(axis=1, keepdims=True), job.formula())


def _logarithm_near_one(job: RowOperation) -> Array:
    usual = job.formula()
    return job.where(np.abs(usual) < 2**-20, usual)


in_function(
    "5-power-of-two-overflows",
    "the factor 2^k of an exponential is built in binary32, and is infinite at k = 128, too soon",
    "FN-VALUE",
    _WIDE_RANGE,
    when=one_of("exp", "exp2"),
    witness=lambda at: at.evaluation("exp", x=88.5),
    result=_power_of_two_overflows,
)
in_function(
    "5-gelu-tail-cancels",
    "both gelus add 1 to a binary64 erf or tanh, which cancels in the negative tail",
    "FN-VALUE",
    _WIDE_RANGE,
    when=one_of("gelu", "gelu_tanh"),
    witness=lambda at: at.evaluation("gelu", x=-10),
    result=tail_by_formula,
)
in_function(
    "5-parity-after-cast",
    "pow reads the parity of y after a saturating cast to int32, so every y from 2^31 up is odd",
    "FN-POW",
    _WIDE_RANGE,
    when=one_of("pow"),
    witness=lambda at: at.evaluation("pow", x=-1, y=2.0**31),
    result=_parity_after_cast,
)
in_function(
    "5-zero-addend-skipped",
    "fma with a zero z returns the product, so a product of -0 stays -0 when +0 is added",
    "FN-ARITHMETIC",
    _ALL,
    when=one_of("fma"),
    witness=lambda at: at.evaluation("fma", x=-1, y=0, z=0),
    result=_zero_addend_skipped,
)
in_function(
    "5-divisor-of-ones",
    "Newton's iteration for a quotient lacks the special case of a divisor whose bits are all ones",
    "FN-VALUE",
    "binary32",
    when=one_of("divide"),
    witness=lambda at: at.evaluation("divide", x=1, y=2 - 2**-23),
    result=_divisor_of_ones,
)
in_function(
    "5-tanh-is-one-from-nine",
    "tanh returns 1 from 9 up, though in binary32 it first rounds to 1 at about 9.011",
    "FN-VALUE",
    "binary32",
    when=one_of("tanh"),
    witness=lambda at: at.evaluation("tanh", x=9),
    result=_one_from_nine,
)
in_row(
    "5-mean-by-reciprocal",
    "the exact sum is multiplied by the binary64 reciprocal of n, which breaks ties",
    "ROW-SUM",
    _ALL,
    when=one_of("mean"),
    witness=lambda at: at.evaluation("mean", x=[3, 9 * 2.0 ** -at.pair.formats[0].precision, 0]),
    result=_mean_by_reciprocal,
)
in_row(
    "5-padding-in-variance",
    "the zeros that fill a last vector of 8 have the mean subtracted too, and join the variance",
    "ROW-NORM",
    _ALL,
    when=one_of("layer_norm"),
    witness=lambda at: at.evaluation("layer_norm", x=[1, 2, 4], eps=2**-17),
    result=_padding_in_variance,
)
in_row(
    "5-scan-by-triangle",
    "each 16 entries are scanned by a triangular matrix, whose zeros meet a later infinity or NaN",
    "ROW-SUM",
    _ALL,
    when=one_of("cumsum"),
    witness=lambda at: at.evaluation("cumsum", x=[1, math.inf]),
    result=_scan_by_triangle,
)
in_row(
    "5-infinite-root-divides",
    "rms_norm divides by an infinite root like any other, so the row's finite entries give zero",
    "ROW-NORM",
    _ALL,
    when=one_of("rms_norm"),
    witness=lambda at: at.evaluation("rms_norm", x=[1, math.inf], eps=2**-17),
    result=_infinite_root_divides,
)
in_row(
    "5-logarithm-near-one",
    "log_softmax takes the log of a binary64 sum that holds the greatest entry's 1, and not log1p",
    "ROW-SOFTMAX",
    _WIDE_RANGE,
    when=one_of("log_softmax"),
    witness=lambda at: at.evaluation("log_softmax", x=[0, -40]),
    result=_logarithm_near_one,
)
