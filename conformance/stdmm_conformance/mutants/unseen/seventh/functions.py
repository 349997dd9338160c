"""Faults of the functions and the row operations."""

import math

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.mutants.models.evaluation import Function, RowOperation
from stdmm_conformance.mutants.unseen.conditions import is_one_of, one_of
from stdmm_conformance.mutants.unseen.places import in_function, in_row

_WIDE_RANGE = "binary32 bfloat16"
_ALL = f"{_WIDE_RANGE} binary16"
_TILE = 128


def _logarithm_from_fields(job: Function) -> Array:
    x, normal = job.values()["x"], 2.0 ** job.inputs["x"].format.emin
    return job.where((x > 0) & (x < normal), job.formula(x=(normal + x) / 2))


def _domain_by_sign_bit(job: Function) -> Array:
    return job.where(np.signbit(job.values()["x"]), np.nan)


def _minus_one_to_infinity(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    return job.where((x == -1) & np.isinf(y), np.nan)


def _reciprocal_underflows(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    return job.where(np.abs(y) > 2.0**126, x * np.copysign(0, y))


def _exponent_cast_unclamped(job: Function) -> Array:
    x = job.values()["x"]
    k = x if job.question.operation == "exp2" else x / math.log(2)
    return job.where(np.isfinite(x) & (k >= 2**31), 0.0)


def _quotient_of_infinities(job: Function) -> Array:
    x = job.values()["x"]
    is_tanh = job.question.operation == "tanh"
    u = x if is_tanh else math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)
    return job.where(np.isfinite(x) & np.isinf(np.exp(2 * u)), np.nan)


def _centred(job: RowOperation) -> Array:
    x = job.values()["x"]
    return x - x.mean(axis=1, keepdims=True) if job.question.operation == "layer_norm" else x


def _eps_outside_root(job: RowOperation) -> Array:
    deviation, eps = (
        np.sqrt(np.mean(_centred(job) ** 2, axis=1, keepdims=True)),
        job.values()["eps"],
    )
    return job.instead(job.formula(eps=eps * (2 * deviation + eps)))


def _zero_root_guarded(job: RowOperation) -> Array:
    given = job.values()
    is_zero = (_centred(job) == 0).all(axis=1, keepdims=True) & (given["eps"] == 0)
    return job.where(is_zero, 0.0 * given.get("weight", 1) + given.get("bias", 0))


def _logarithm_of_softmax(job: RowOperation) -> Array:
    return job.where(np.exp(job.formula()) == 0, -np.inf)


def _mean_of_tile_means(job: RowOperation) -> Array:
    x = job.values()["x"]
    means = [x[:, k : k + _TILE].mean(axis=1, keepdims=True) for k in range(0, x.shape[1], _TILE)]
    return job.instead(np.mean(means, axis=0))


def _has_short_last_tile(job: RowOperation) -> bool:
    n = job.question.length("K")
    return is_one_of(job, "mean") and n > _TILE and n % _TILE > 0


in_function(
    "7-logarithm-from-fields",
    "a logarithm splits x into its two fields, and does not normalize a subnormal first",
    "FN-VALUE",
    _ALL,
    when=one_of("log", "log2"),
    witness=lambda at: at.evaluation("log2", x=2.0 ** (at.pair.formats[0].emin - 4)),
    result=_logarithm_from_fields,
)
in_function(
    "7-domain-by-sign-bit",
    "sqrt and the logarithms test their domain by the sign bit alone, so -0 gives NaN",
    "FN-SPECIAL",
    _ALL,
    when=one_of("sqrt", "log", "log2"),
    witness=lambda at: at.evaluation("sqrt", x=-0.0),
    result=_domain_by_sign_bit,
)
in_function(
    "7-minus-one-to-infinity",
    "pow keeps the rule of older libraries, in which -1 to an infinite power is NaN",
    "FN-POW",
    _ALL,
    when=one_of("pow"),
    witness=lambda at: at.evaluation("pow", x=-1, y=math.inf),
    result=_minus_one_to_infinity,
)
in_function(
    "7-reciprocal-seed-underflows",
    "division refines a reciprocal seed that is flushed to zero for a divisor above 2^126",
    "FN-VALUE",
    _WIDE_RANGE,
    when=one_of("divide"),
    witness=lambda at: at.evaluation("divide", x=2.0**127, y=2.0**127),
    result=_reciprocal_underflows,
)
in_function(
    "7-exponent-cast-unclamped",
    "an exponential tests its range after casting k to int32, so a huge x underflows to zero",
    "FN-VALUE",
    _WIDE_RANGE,
    when=one_of("exp", "exp2"),
    witness=lambda at: at.evaluation("exp", x=2.0**31),
    result=_exponent_cast_unclamped,
)
in_function(
    "7-tanh-of-two-infinities",
    "tanh is a quotient of terms in a binary64 e^2x, and is NaN once that overflows, in gelu too",
    "FN-VALUE",
    _ALL,
    when=one_of("tanh", "gelu_tanh"),
    witness=lambda at: at.evaluation("tanh", x=400),
    result=_quotient_of_infinities,
)
in_row(
    "7-eps-outside-root",
    "eps is added to the root, as some frameworks do, and not under it",
    "ROW-NORM",
    _ALL,
    when=one_of("rms_norm", "layer_norm"),
    witness=lambda at: at.evaluation("rms_norm", x=[2**-8, 2**-9], eps=2**-17),
    result=_eps_outside_root,
)
in_row(
    "7-zero-root-guarded",
    "a guard takes the reciprocal of a zero root for zero, so the row gives its biases and not NaN",
    "ROW-NORM",
    _ALL,
    when=one_of("rms_norm", "layer_norm"),
    witness=lambda at: at.evaluation("layer_norm", x=[3, 3], eps=0),
    result=_zero_root_guarded,
)
in_row(
    "7-logarithm-of-softmax",
    "log_softmax is the log of a binary64 softmax, and is minus infinity where that underflows",
    "ROW-SOFTMAX",
    _ALL,
    when=one_of("log_softmax"),
    witness=lambda at: at.evaluation("log_softmax", x=[0, -1024]),
    result=_logarithm_of_softmax,
)
in_row(
    "7-mean-of-tile-means",
    "the means of tiles of 128 are merged with equal weights, though the last tile is short",
    "ROW-SUM",
    _ALL,
    when=_has_short_last_tile,
    witness=lambda at: at.evaluation("mean", x=[1] * _TILE + [3]),
    result=_mean_of_tile_means,
)
