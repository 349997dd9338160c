"""Faults of the functions and the row operations."""

from math import inf

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.encoding import decode
from stdmm.core.formats import BFLOAT16, BINARY32, BINARY64
from stdmm.core.rounding import project
from stdmm.core.values import FINITE, total, whole_units
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.base import decoded
from stdmm_conformance.mutants.models.evaluation import Function, RowOperation, computing, single
from stdmm_conformance.mutants.unseen.conditions import is_one_of, one_of
from stdmm_conformance.mutants.unseen.eighth.functions import _answer_to
from stdmm_conformance.mutants.unseen.places import Place, in_function, in_row
from stdmm_conformance.operations.question import Question

_WIDE_RANGE = "binary32 bfloat16"
_ALL = f"{_WIDE_RANGE} binary16"


def _domain_before_infinity(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    return job.where((x == -inf) & (y % 1 > 0), np.nan)


def _residual_underflows(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    reciprocal = single(1 / y)
    quotient = single(x * reciprocal)
    residual = x - quotient * y
    is_lost = (quotient != 0) & (np.abs(residual) < 2.0**-126) & (single(residual) != residual)
    return job.where(is_lost, quotient + single(residual) * reciprocal)


def _first_doubtful_lane(job: Function) -> Array:
    format = BINARY64 if job.outputs["d"][0] == BINARY32 else BINARY32
    estimate = Encoded(job.codes(format), format).binary64()
    below, above = (job.narrowed(estimate * (1 + x * 2.0**-52)) for x in (-1, 1))
    is_doubtful = below != above
    is_left = np.zeros_like(is_doubtful)
    for start in range(0, is_doubtful.shape[1], 8):
        lanes = is_doubtful[:, start : start + 8]
        is_left[:, start : start + 8] = lanes & (lanes.cumsum(axis=1) > 1)
    return job.where(is_left, estimate)


def _two_doubtful_lanes(at: Place) -> Question:
    x, y = {"binary32": (4097, 4097), "bfloat16": (17, 17), "binary16": (3, 683)}[at.name]
    least = 2.0 ** at.pair.formats[0].least_exponent
    return at.evaluation("fma", x=[x] * 2, y=[y] * 2, z=[least] * 2)


def _product_plus_zero(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    return job.where(x * y == 0, 0.0)


def _exponent_clamped(job: RowOperation) -> Array:
    x = job.values()["x"]
    difference = x - x.max(axis=1, keepdims=True)
    is_clamped = np.isfinite(difference) & (difference < -87)
    return job.where(is_clamped, job.formula(x=np.where(is_clamped, -87, difference)))


def _first_result_copied(job: RowOperation) -> Array:
    d = job.standard().copy()
    d[:, 0] = job.inputs["x"].codes[:, 0]
    return d


def _weighted_before_division(job: RowOperation) -> Array:
    given = job.values()
    product = given["x"] * given["weight"]
    root = np.sqrt(np.mean(given["x"] ** 2, axis=1, keepdims=True) + given["eps"])
    is_lost = np.isfinite(product / root * root) & (single(product) != product)
    return job.where(is_lost, single(product) / root)


def _equal_maxima_counted_once(job: RowOperation) -> Array:
    x = job.values()["x"]
    top = x.max(axis=1, keepdims=True)
    rest = np.log1p(np.sum(np.exp(x - top), axis=1, keepdims=True, where=x < top))
    is_shared = np.isfinite(top) & (np.sum(x == top, axis=1, keepdims=True) > 1)
    is_total = job.question.operation == "logsumexp"
    return job.where(is_shared, top + rest if is_total else x - top - rest)


def _remainder_dropped(job: RowOperation) -> Array:
    x, format, d = job.inputs["x"], job.outputs["d"][0], job.standard().copy()
    unit = min(x.format.least_exponent, format.least_exponent)
    for i, row in enumerate(decoded(x.codes, lambda code: decode(code, x.format))):
        if (s := total(row)).kind == FINITE:
            quotient = s._replace(significand=whole_units(s, unit) // len(row), exponent=unit)
            d[i] = project(quotient, format)
    return d


def _row_ends_at_first_mask(job: RowOperation) -> Array:
    x, is_masked = job.inputs["x"], job.values()["x"] == -inf
    is_beyond = np.logical_or.accumulate(is_masked, axis=1)
    if np.array_equal(is_beyond, is_masked):
        return job.standard()
    codes = np.where(is_beyond, tensor(-inf, x.format.name).codes, x.codes)
    return _answer_to(job.question.with_codes(x=codes))


in_function(
    "10-cosine-by-shifted-sine",
    "cos is the sine of x + pi / 2, and that binary64 sum loses the shift's low bits for a large x",
    "FN-VALUE",
    _WIDE_RANGE,
    when=one_of("cos"),
    witness=lambda at: at.evaluation("cos", x=2.0**60),
    result=computing(lambda x: np.sin(x + np.pi / 2)),
)
in_function(
    "10-pow-domain-before-infinity",
    "pow tests for a negative x and a fractional y before infinities, so minus infinity gives NaN",
    "FN-POW",
    _ALL,
    when=one_of("pow"),
    witness=lambda at: at.evaluation("pow", x=-inf, y=1.5),
    result=_domain_before_infinity,
)
in_function(
    "10-division-residual-underflows",
    "a quotient is corrected by its fused residual, which underflows where the dividend is tiny",
    "FN-VALUE",
    "binary32",
    when=lambda job: is_one_of(job, "divide") and job.outputs["d"][0] == BINARY32,
    witness=lambda at: at.evaluation("divide", x=5 * 2.0**-140, y=3 * 2.0**-100),
    result=_residual_underflows,
)
in_function(
    "10-one-doubtful-lane-redone",
    "of the estimates in a vector of 8 that fall on a tie, only the first goes to the slow path",
    "FN-VALUE",
    _ALL,
    when=lambda job: job.inputs["x"].codes.shape[1] > 1,
    witness=_two_doubtful_lanes,
    result=_first_doubtful_lane,
)
in_function(
    "10-multiply-as-fma",
    "multiply is a fused multiply-add with +0, so a product that is exactly -0 becomes +0",
    "FN-ARITHMETIC",
    _ALL,
    when=one_of("multiply"),
    witness=lambda at: at.evaluation("multiply", x=-1, y=0),
    result=_product_plus_zero,
)
in_row(
    "10-softmax-exponent-clamped",
    "the vector exponential clamps its argument at -87, so far entries never get less than e^-87",
    "ROW-SOFTMAX",
    _WIDE_RANGE,
    when=one_of("softmax"),
    witness=lambda at: at.evaluation("softmax", x=[0, -200]),
    result=_exponent_clamped,
)
in_row(
    "10-first-prefix-copied",
    "cumsum copies its first entry as its first result, which keeps a -0 or a NaN's payload",
    "ROW-ZERO",
    _ALL,
    when=lambda job: is_one_of(job, "cumsum") and job.inputs["x"].format == job.outputs["d"][0],
    witness=lambda at: at.evaluation("cumsum", x=[-0.0, 1]),
    result=_first_result_copied,
)
in_row(
    "10-weighted-before-division",
    "rms_norm forms w * x first in binary32, which has the precision it needs but not the range",
    "ROW-NORM",
    "bfloat16",
    when=lambda job: (
        is_one_of(job, "rms_norm")
        and "weight" in job.inputs
        and job.inputs["x"].format == job.inputs["weight"].format == BFLOAT16
    ),
    witness=lambda at: at.evaluation("rms_norm", x=[2.0**100], weight=[2.0**40], eps=0),
    result=_weighted_before_division,
)
in_row(
    "10-equal-maxima-counted-once",
    "to use log1p, all entries equal to the greatest are left out of the sum, and 1 stands for all",
    "ROW-SOFTMAX",
    _ALL,
    when=one_of("logsumexp", "log_softmax"),
    witness=lambda at: at.evaluation("logsumexp", x=[1, 0, 1]),
    result=_equal_maxima_counted_once,
)
in_row(
    "10-mean-drops-remainder",
    "mean divides the long register by n as an integer, and rounds without the remainder",
    "ROW-SUM",
    _ALL,
    when=one_of("mean"),
    witness=lambda at: at.evaluation(
        "mean", x=[2.0 ** at.pair.formats[0].least_exponent] * 2 + [0]
    ),
    result=_remainder_dropped,
)
in_row(
    "10-row-ends-at-first-mask",
    "masks are taken to be causal or padding, so softmax kernels stop at the first masked entry",
    "ROW-SOFTMAX",
    _ALL,
    when=one_of("softmax", "log_softmax", "logsumexp"),
    witness=lambda at: at.evaluation("softmax", x=[0, -inf, 0]),
    result=_row_ends_at_first_mask,
)
