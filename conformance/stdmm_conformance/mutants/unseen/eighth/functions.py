"""Faults of the functions and the row operations."""

import numpy as np

from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.encoding import decode, encode, largest
from stdmm.core.formats import BINARY32
from stdmm.core.functions import function
from stdmm.core.rounding import convert, round_to
from stdmm.core.values import ONE, add, finite
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.base import without
from stdmm_conformance.mutants.models.evaluation import Function, RowOperation, single
from stdmm_conformance.mutants.mutant import ANY
from stdmm_conformance.mutants.unseen.conditions import is_one_of, one_of
from stdmm_conformance.mutants.unseen.places import in_function, in_row
from stdmm_conformance.operations.question import Question

_ALL = "binary32 bfloat16 binary16"


def _softplus_without_log1p(job: Function) -> Array:
    x = job.values()["x"]
    return job.instead(np.maximum(x, 0) + np.log(1 + np.exp(-np.abs(x))))


def _early_exit_unsigned(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    exponent = y * np.log2(-x)
    exits = np.isfinite(exponent) & (y % 2 == 1) & ((exponent >= 128) | (exponent < -150))
    return job.where(exits, np.where(exponent > 0, np.inf, 0))


def _small_powers_multiplied(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    square = single(x * x)
    return job.where((y == 3) | (y == -2), single(np.where(y == 3, square * x, 1 / square)))


def _saturating_store(job: Function) -> Array:
    format, right = job.outputs["d"][0], job.standard()
    if np.isfinite(narrow := Encoded(right, format).binary64()).all():
        return right
    wide = Encoded(job.codes(BINARY32), BINARY32).binary64()
    limits = np.where(wide < 0, *(encode(largest(format, x), format) for x in (True, False)))
    return np.where(np.isfinite(narrow) | np.isnan(wide), right, limits).astype(right.dtype)


def _cast_to_first_format(job: Function) -> Array:
    first, (result, shape) = job.inputs["x"].format, job.outputs["d"]
    tensors = [job.inputs[name] for name in job.question.record.inputs]
    operands = (
        [round_to(decode(code, x.format), first) for code in x.codes.ravel().tolist()]
        for x in tensors
    )
    codes = [function(job.question.operation, x, result) for x in zip(*operands, strict=True)]
    return np.array(codes, code_dtype(result)).reshape(shape)


def _answer_to(question: Question) -> Array:
    return RowOperation(question).standard()


def _least_value_masks(job: RowOperation) -> Array:
    x = job.inputs["x"]
    is_least = x.codes == encode(largest(x.format, True), x.format)
    if not is_least.any():
        return job.standard()
    # Minus infinity has the next code.
    masked = x.codes + (is_least.astype(x.codes.dtype) << x.format.padding)
    return _answer_to(job.question.with_codes(x=masked))


def _weights_less_one(job: RowOperation) -> Array:
    w = job.inputs["weight"]
    values = (decode(code, w.format) for code in w.codes.ravel().tolist())
    stored = (round_to(add(x, finite(-1, 0)), w.format) for x in values)
    codes = np.array([[convert(add(x, ONE), w.format) for x in stored]], w.codes.dtype)
    if np.array_equal(codes, w.codes):
        return job.standard()
    return _answer_to(job.question.with_codes(weight=codes))


def _scale_and_shift(job: RowOperation) -> Array:
    given = job.values()
    x = given["x"]
    scale = given.get("weight", 1) / np.sqrt(np.var(x, axis=1, keepdims=True) + given["eps"])
    return job.instead(
        x * scale + (given.get("bias", 0) - np.mean(x, axis=1, keepdims=True) * scale)
    )


in_function(
    "8-softplus-without-log1p",
    "softplus takes the log of a binary64 1 + e^x, and not log1p, so its negative tail is lost",
    "FN-VALUE",
    "binary32 bfloat16",
    when=one_of("softplus"),
    witness=lambda at: at.evaluation("softplus", x=-40),
    result=_softplus_without_log1p,
)
in_function(
    "8-pow-exits-before-sign",
    "pow leaves early for a result beyond binary32's range, before an odd y gives it the sign of x",
    "FN-POW",
    _ALL,
    when=one_of("pow"),
    witness=lambda at: at.evaluation("pow", x=-4, y=101),
    result=_early_exit_unsigned,
)
in_function(
    "8-small-powers-multiplied",
    "pow has fast paths for a y of 3 and of -2, which start from the square rounded to binary32",
    "FN-VALUE",
    "binary32",
    when=one_of("pow"),
    witness=lambda at: at.evaluation("pow", x=4097, y=3),
    result=_small_powers_multiplied,
)
in_function(
    "8-byte-results-saturate",
    "a function's 8-bit result is stored by a conversion instruction that always saturates",
    "FN-VALUE",
    "e4m3 e5m2",
    when=lambda job: job.outputs["d"][0].bits == 8,
    witness=lambda at: at.evaluation("exp", x=12),
    result=_saturating_store,
    scope=ANY,
)
in_function(
    "8-operands-cast-to-first",
    "a function's kernel has one type, that of x, and the other operands are cast to it",
    "FN-FORMATS",
    "bfloat16 binary16",
    when=lambda job: len({x.format for x in job.inputs.values()}) > 1,
    witness=lambda at: Question(
        "add", {"out_format": at.name}, {"x": tensor(-1, at.name), "y": tensor(1 + 2**-12)}
    ),
    result=_cast_to_first_format,
    scope=ANY,
)
in_row(
    "8-least-value-masks",
    "the most negative finite value, with which frameworks mask, is taken for masked too",
    "ROW-SOFTMAX",
    _ALL,
    when=lambda job: (
        is_one_of(job, "softmax", "log_softmax", "logsumexp")
        and job.inputs["x"].format.has_infinity
    ),
    witness=lambda at: at.evaluation(
        "softmax",
        x=[-(2 - 2.0 ** (1 - at.pair.formats[0].precision)) * 2.0 ** (1 - at.pair.formats[0].emin)],
    ),
    result=_least_value_masks,
)
in_row(
    "8-empty-mean-guarded",
    "mean divides by the greater of n and 1, so an empty row gives zero and not NaN",
    "ROW-SUM",
    _ALL,
    when=lambda job: job.question.operation == "mean" and job.question.length("K") == 0,
    witness=lambda at: at.evaluation("mean", x=[]),
    result=lambda job: job.where(True, 0.0),
)
in_row(
    "8-weights-centred-on-zero",
    "the kernel multiplies by 1 + w, so weights are stored less 1, which rounds the small ones",
    "ROW-NORM",
    _ALL,
    when=lambda job: "weight" in job.inputs and is_one_of(job, "rms_norm", "layer_norm"),
    witness=lambda at: at.evaluation(
        "rms_norm", x=[1], weight=[2.0 ** -(at.pair.formats[0].precision + 2)], eps=0
    ),
    result=_weights_less_one,
)
in_row(
    "8-mean-folded-into-bias",
    "layer_norm is folded into a binary64 scale and shift of x, whose terms cancel near the mean",
    "ROW-NORM",
    _ALL,
    when=one_of("layer_norm"),
    witness=lambda at: at.evaluation("layer_norm", x=[1, 2, 4], weight=[1, 1, np.inf], eps=0),
    result=_scale_and_shift,
)
in_row(
    "8-bias-needs-weight",
    "one flag, set by the weights, turns on the affine step, so biases that come alone are ignored",
    "ROW-NORM",
    _ALL,
    when=lambda job: "bias" in job.inputs and "weight" not in job.inputs,
    witness=lambda at: at.evaluation("layer_norm", x=[1, 3], bias=[2, 2], eps=0),
    result=lambda job: _answer_to(without(job.question, "bias")),
)
