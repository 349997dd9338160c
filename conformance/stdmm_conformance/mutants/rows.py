"""Faults in the row operations. Each has to be caught in each `rows` class where it can show."""

import math
from functools import partial
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, Encoded, to_float
from stdmm.core.encoding import largest
from stdmm.core.formats import BINARY32
from stdmm.core.rows import NORMS, ROWS, SOFTMAXES, SUMS
from stdmm_conformance.mutants.functions import IN_CLASSES, SIXTEEN_BITS, WIDE_RANGE
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.evaluation import (
    Evaluation,
    RowOperation,
    flushed,
    limited,
    single,
)

wrong = Faults(RowOperation, requirement="ROW-VALUE", **IN_CLASSES)


def _in(*operations: str) -> Faults:
    return wrong.where(model=limited(RowOperation, *operations))


def _ascending(x: Array, dtype: Any) -> Array:
    return np.cumsum(np.pad(x, ((0, 0), (1, 0))), axis=1, dtype=dtype)[:, -1:].astype(float)


def _in_lanes(x: Array, dtype: Any) -> Array:
    """Eight running sums, which are then added in a tree."""
    steps = x.shape[1] // 8 + 1
    padded = np.pad(x, ((0, 0), (0, 8 * steps - x.shape[1]))).reshape(len(x), steps, 8)
    lanes = np.cumsum(padded, axis=1, dtype=dtype)[:, -1]
    while lanes.shape[1] > 1:
        lanes = lanes[:, ::2] + lanes[:, 1::2]
    return lanes.astype(float)


def _unrounded(x: Array) -> Array:
    """Each row's sum, as nearly as binary64 holds it."""
    sums = [math.fsum(row) if np.isfinite(row).all() else row.sum() for row in x]
    return np.array(sums).reshape(-1, 1)


def _summing(job: RowOperation, total: Any) -> Array:
    """Only the sum of the whole row differs, so a fault is not caught for any other step."""
    codes, usual = (job.narrowed(job.formula(total=x)) for x in (total, _unrounded))
    return (
        codes if job.question.operation in SUMS else np.where(codes == usual, job.standard(), codes)
    )


for _name in ROWS:
    _own = _in(_name)
    _label = "row-" + _name.replace("_", "-")
    _own(
        f"{_label}-in-binary32",
        "the operation is evaluated in binary32, step by step",
        result=Evaluation.in_binary32,
    )
    _own(
        f"{_label}-through-binary32",
        "the true value is rounded to binary32, and then again",
        needs=(SIXTEEN_BITS,),
        result=lambda job: job.through(BINARY32),
    )
    _own(
        f"{_label}-through-binary64",
        "the true value is rounded to binary64, and then again",
        # A binary16 sum that does not overflow has at most 40 bits.
        needs=(WIDE_RANGE,) if _name in ("sum", "cumsum") else (),
        result=Evaluation.through,
    )
    if _name != "cumsum":
        _own(
            f"{_label}-summed-in-order",
            "the row is summed in ascending order, in binary32",
            result=partial(_summing, total=partial(_ascending, dtype=np.float32)),
        )

for _order, _total in (("order", _ascending), ("lanes", _in_lanes)):
    _in("sum", "mean")(
        f"row-summed-in-{_order}-binary64",
        f"the row is summed in {_order}, in binary64",
        result=partial(_summing, total=partial(_total, dtype=np.float64)),
    )
_in(*(name for name in ROWS if name != "cumsum"))(
    "row-summed-in-lanes",
    "the row is summed in eight lanes and a tree, in binary32",
    result=partial(_summing, total=partial(_in_lanes, dtype=np.float32)),
)


def _one_pass(job: RowOperation, dtype: Any) -> Array:
    def variance(x: Array) -> Array:
        squares, mean = (_unrounded(y).astype(dtype) / x.shape[1] for y in (x * x, x))
        found = (squares - mean * mean).astype(float)
        return np.where(np.isfinite(found), found, np.var(x, axis=1, keepdims=True))

    return (
        job.instead(job.formula(variance=variance)) if job.question.length("K") else job.standard()
    )


for _format, _dtype in (("binary32", np.float32), ("binary64", np.float64)):
    _in("layer_norm")(
        f"variance-in-one-pass-{_format}",
        f"the variance is the mean of the squares less the square of the mean, in {_format}",
        "ROW-NORM",
        result=partial(_one_pass, dtype=_dtype),
    )


_masks = _in(*SOFTMAXES).where(requirement="ROW-SOFTMAX")


@_masks.step("result")
def _mask_is_finite(job: RowOperation) -> Array:
    """a masked entry is taken as the most negative finite value"""
    x, lowest = job.values()["x"], -to_float(largest(job.inputs["x"].format))
    faulty = job.formula(x=np.maximum(x, lowest))
    # It is right at the masked entries themselves, and where there are no others.
    is_seen = np.isfinite(job.formula())
    return job.instead(np.where(is_seen, faulty, job.formula()))


@_masks.step("result")
def _mask_leaks(job: RowOperation) -> Array:
    """a masked entry adds 2^-24 to the sum of the exponentials"""
    count = (job.values()["x"] == -np.inf).sum(axis=1, keepdims=True)
    return _summing(job, lambda terms: _unrounded(terms) + count * 2.0**-24)


@_masks.step("result")
def _mask_takes_a_lane(job: RowOperation) -> Array:
    """masked entries move the others between the lanes of a binary32 sum"""
    is_kept = job.values()["x"] != -np.inf

    def packed(terms: Array) -> Array:
        order = np.argsort(~is_kept, axis=1, kind="stable")
        return _in_lanes(np.take_along_axis(terms, order, axis=1), np.float32)

    totals = partial(_in_lanes, dtype=np.float32), packed
    codes, usual = (job.narrowed(job.formula(total=total)) for total in totals)
    return np.where(codes == usual, job.standard(), codes)


@_masks.step("result")
def _mask_fills_first_tile(job: RowOperation) -> Array:
    """an online softmax gives NaN if its first 64 entries are all masked"""
    x = job.values()["x"]
    is_spoilt = (x[:, :64] == -np.inf).all(axis=1, keepdims=True) & (x.shape[1] > 64)
    return job.instead(np.where(is_spoilt & np.isfinite(job.formula()), np.nan, job.formula()))


@_in("softmax").step("result", "ROW-SOFTMAX")
def _masked_row_is_zero(job: RowOperation) -> Array:
    """a row that is all masked gives zeros"""
    is_empty = (job.values()["x"] == -np.inf).all(axis=1, keepdims=True)
    return job.instead(np.where(is_empty, 0.0, job.formula()))


@_in("softmax").step("result", "ROW-SOFTMAX")
def _softmax_without_maximum(job: RowOperation) -> Array:
    """the exponentials are taken in binary64 without subtracting the greatest entry"""
    terms = np.exp(job.values()["x"])
    return job.instead(terms / terms.sum(axis=1, keepdims=True))


@_in("cumsum").step("result", "ROW-SUM")
def _cumsum_from_results(job: RowOperation) -> Array:
    """each prefix is added to the rounded result before it"""
    x, codes = job.values()["x"], job.standard().copy()
    for k in range(1, x.shape[1]):
        before = Encoded(codes[:, k - 1], job.outputs["d"][0]).binary64()
        codes[:, k] = job.narrowed(before + x[:, k])
    return codes


@_in(*NORMS).step("result", "ROW-NORM")
def _norm_rounds_before_weight(job: RowOperation) -> Array:
    """the quotient is rounded before the weight is applied"""
    given, format = job.values(), job.outputs["d"][0]
    quotient = Encoded(job.narrowed(job.formula(weight=1, bias=0)), format).binary64()
    return job.instead(quotient * given.get("weight", 1) + given.get("bias", 0))


@_in(*NORMS).step("result", "ROW-NORM", needs=(WIDE_RANGE,))
def _norm_squares_overflow(job: RowOperation) -> Array:
    """the sum of the squares overflows or underflows in binary32"""

    def total(x: Array) -> Array:
        exact = _unrounded(x)
        return np.where(np.isinf(single(exact)) | (single(exact) == 0), single(exact), exact)

    return _summing(job, total)


@_in("layer_norm").step("result", "ROW-NORM")
def _variance_unbiased(job: RowOperation) -> Array:
    """the variance is divided by n - 1"""
    if job.question.length("K") < 2:
        return job.standard()
    return job.instead(job.formula(variance=partial(np.var, axis=1, keepdims=True, ddof=1)))


@_in(*NORMS).step("result", "ROW-EPS")
def _eps_flushed(job: RowOperation) -> Array:
    """a subnormal eps is taken as zero"""
    eps = job.inputs["eps"]
    kept = eps.codes * (eps.binary64() >= 2.0**eps.format.emin)
    return RowOperation(job.question.with_codes(eps=kept)).standard()


@wrong.step("result", "ROW-FORMATS")
def _row_flushes_entries(job: RowOperation) -> Array:
    """subnormal entries are taken as zero"""
    return job.instead(job.formula(x=flushed(job, job.values()["x"])))


@wrong.step("result", "ROW-ZERO")
def _row_keeps_minus_zero(job: RowOperation) -> Array:
    """a negative value that rounds to zero gives -0"""
    codes = job.standard()
    return np.where(
        (codes == 0) & (job.formula() < 0), job.outputs["d"][0].sign_mask, codes
    ).astype(codes.dtype)
