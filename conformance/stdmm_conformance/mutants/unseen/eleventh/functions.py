"""Faults in functions and in row operations."""

from math import inf, log, tau

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32, BINARY64
from stdmm.core.rounding import project, round_to
from stdmm.core.rows import SOFTMAXES
from stdmm.core.values import ONE, ZERO, Value, add, divide, finite, multiply, total
from stdmm_conformance.mutants.arithmetic import to_bits
from stdmm_conformance.mutants.models.base import decoded
from stdmm_conformance.mutants.models.evaluation import Function, RowOperation
from stdmm_conformance.mutants.unseen.conditions import is_one_of, one_of
from stdmm_conformance.mutants.unseen.places import Place, in_function, in_row
from stdmm_conformance.mutants.unseen.steps import tail_by_formula
from stdmm_conformance.operations.question import Question

_ALL, _WIDE_RANGE = "binary32 bfloat16 binary16", "binary32 bfloat16"
_WARP, _SCAN_TILE = 32, 128
_TIES = {
    "binary32": {"x": 4097, "y": 4097, "z": 2**-60},
    "bfloat16": {"x": 17, "y": 17, "z": 2**-60},
    "binary16": {"x": 3, "y": 683, "z": 2**-24},
}

in_function(
    "11-fma-in-next-wider-format",
    "fma is computed in the next wider format, where the product is exact but the sum is not, and "
    "is rounded again",
    "FN-VALUE",
    _ALL,
    when=one_of("fma"),
    witness=lambda at: at.evaluation("fma", **_TIES[at.name]),
    result=lambda job: job.through(BINARY64 if job.outputs["d"][0] == BINARY32 else BINARY32),
)


def _parity_of_saturated(job: Function) -> Array:
    x, y = (job.values()[name] for name in "xy")
    is_taken = np.signbit(x) & ~np.isnan(x) & np.isfinite(y) & (y >= 2.0**31)
    return job.where(is_taken, -(np.abs(x) ** y))


in_function(
    "11-pow-parity-from-saturated-integer",
    "the parity of y is read from a saturating conversion to int32, which makes every y from 2^31 "
    "up odd",
    "FN-POW",
    _WIDE_RANGE,
    when=one_of("pow"),
    witness=lambda at: at.evaluation("pow", x=-1, y=2**40),
    result=_parity_of_saturated,
)


def _reduced_by_one_constant(job: Function) -> Array:
    x = job.values()["x"]
    return job.instead(job.formula(x=np.where(np.abs(x) < 2**16, np.fmod(x, tau), x)))


in_function(
    "11-medium-arguments-reduced-by-one-word",
    "arguments under 2^16 are reduced with a single binary64 word of pi, which is too short next "
    "to the zeros of sine and cosine",
    "FN-VALUE",
    "binary32",
    when=one_of("sin", "cos"),
    witness=lambda at: at.evaluation("sin", x=np.arange(20_000, 20_064) * tau / 2),
    result=_reduced_by_one_constant,
)

in_function(
    "11-exp-cut-off-at-least-subnormal",
    "the exponentials return zero early once the value is under the least subnormal, though "
    "anything over half of it rounds up",
    "FN-VALUE",
    _ALL,
    when=one_of("exp", "exp2"),
    witness=lambda at: at.evaluation(
        "exp", x=round((2 * at.pair.formats[0].least_exponent - 1) * log(2)) / 2
    ),
    result=lambda job: job.where(job.formula() < 2.0 ** job.outputs["d"][0].least_exponent, 0.0),
)


in_function(
    "11-gelu-tail-cancels",
    "both forms of gelu add 1 to a binary64 erf or tanh, which cancels in the negative tail long "
    "before the result underflows",
    "FN-VALUE",
    _WIDE_RANGE,
    when=one_of("gelu", "gelu_tanh"),
    witness=lambda at: at.evaluation("gelu", x=-9),
    result=tail_by_formula,
)


def _rounded_then_rescaled(job: Function) -> Array:
    format, q = job.outputs["d"][0], job.formula()
    fraction, exponent = np.frexp(q)
    rounded = np.ldexp(np.rint(np.ldexp(fraction, format.precision)), exponent - format.precision)
    return job.where(np.abs(q) < 2.0**format.emin, rounded)


def _subnormal_third(at: Place) -> Question:
    format = at.pair.formats[0]
    units = 3 * 2 ** (format.precision - 2) + 4
    return at.evaluation("divide", x=units * 2.0**format.least_exponent, y=3)


in_function(
    "11-quotient-rounded-before-rescaling",
    "division rounds the quotient of the significands and applies the exponent afterwards, so a "
    "subnormal quotient is rounded twice",
    "FN-VALUE",
    _ALL,
    when=one_of("divide"),
    witness=_subnormal_third,
    result=_rounded_then_rescaled,
)


def _first_tile_masked(job: RowOperation) -> Array:
    x = job.values()["x"]
    is_masked = (x[:, :_WARP] == -inf).all(axis=1, keepdims=True)
    # A row with no finite entry, or with +inf, is settled by the flags before the running sum.
    return job.where(is_masked & np.isfinite(x.max(axis=1, keepdims=True)), np.nan)


in_row(
    "11-online-softmax-starts-on-masked-tile",
    "the running sum is rescaled by the exponential of the old maximum less the new, which is NaN "
    "when the first 32 entries are all masked",
    "ROW-SOFTMAX",
    _ALL,
    when=lambda job: is_one_of(job, *SOFTMAXES) and job.inputs["x"].codes.shape[1] > _WARP,
    witness=lambda at: at.evaluation("softmax", x=[-inf] * _WARP + [1]),
    result=_first_tile_masked,
)


def _logarithm_of_rounded_sum(job: RowOperation) -> Array:
    found = job.formula()
    return job.where(np.abs(found) < 2.0**-20, found)


in_row(
    "11-log-softmax-without-log1p",
    "log_softmax takes the logarithm of a binary64 sum that includes the greatest entry's 1, so "
    "that entry's result loses its bits when the others are far below",
    "ROW-SOFTMAX",
    _WIDE_RANGE,
    when=one_of("log_softmax"),
    witness=lambda at: at.evaluation("log_softmax", x=[0, -40]),
    result=_logarithm_of_rounded_sum,
)


def _least_code(job: RowOperation) -> int:
    format = job.inputs["x"].format
    return format.sign_mask | format.largest_rank << format.padding


def _least_as_mask(job: RowOperation) -> Array:
    x = job.inputs["x"]
    masked = np.where(x.codes == _least_code(job), x.codes + (1 << x.format.padding), x.codes)
    return RowOperation(job.question.with_codes(x=masked)).standard()


def _all_least(at: Place) -> Question:
    format = at.pair.formats[0]
    least = -(2 - 2.0 ** (1 - format.precision)) * 2.0 ** (1 - format.emin)
    return at.evaluation("softmax", x=[least, least])


in_row(
    "11-least-finite-value-doubles-as-mask",
    "masked entries are clamped to the least finite value and recognised by it afterwards, so an "
    "entry that really has that value is masked too",
    "ROW-SOFTMAX",
    _ALL,
    when=lambda job: (
        is_one_of(job, *SOFTMAXES)
        and job.inputs["x"].format.has_infinity
        and (job.inputs["x"].codes == _least_code(job)).any()
    ),
    witness=_all_least,
    result=_least_as_mask,
)


def _rows(job: RowOperation) -> list[list[Value]]:
    x = job.inputs["x"]
    return decoded(x.codes, lambda code: decode(code, x.format))


def _carried_in_binary64(job: RowOperation) -> Array:
    format, shape = job.outputs["d"]
    d = np.zeros(shape, code_dtype(format))
    for i, row in enumerate(_rows(job)):
        so_far = ZERO
        for j, x in enumerate(row):
            so_far = add(so_far if j % _SCAN_TILE else round_to(so_far, BINARY64), x)
            d[i, j] = project(so_far, format)
    return d


in_row(
    "11-scan-carry-published-as-binary64",
    "cumsum is exact within each tile of 128, but hands the prefix to the next tile as one "
    "binary64 word",
    "ROW-SUM",
    _WIDE_RANGE,
    when=lambda job: is_one_of(job, "cumsum") and job.inputs["x"].codes.shape[1] > _SCAN_TILE,
    witness=lambda at: at.evaluation("cumsum", x=[2.0**60, 1] + [0] * 126 + [-(2.0**60)]),
    result=_carried_in_binary64,
)


def _times_reciprocal(job: RowOperation) -> Array:
    format, count = job.outputs["d"][0], finite(job.inputs["x"].codes.shape[1], 0)
    reciprocal = to_bits(divide(ONE, count, 54), 53)
    means = (to_bits(multiply(total(row), reciprocal), 53) for row in _rows(job))
    return np.array([[project(x, format)] for x in means], code_dtype(format))


in_row(
    "11-mean-by-binary64-reciprocal",
    "the exact sum is multiplied in binary64 by the reciprocal of n, which moves a mean that is a "
    "tie for some lengths",
    "ROW-SUM",
    _ALL,
    when=lambda job: is_one_of(job, "mean") and job.inputs["x"].codes.shape[1].bit_count() > 1,
    witness=lambda at: at.evaluation(
        "mean", x=[49, 24.5, 147 * 2.0 ** -at.pair.formats[0].precision] + [0] * 46
    ),
    result=_times_reciprocal,
)


def _running_mean(row: list[float]) -> float:
    mean = 0.0
    for count, x in enumerate(row, 1):
        mean += (x - mean) / count
    return mean


def _centred_by_welford(job: RowOperation) -> Array:
    given = job.values()
    x = given["x"]
    centred = x - np.array([[_running_mean(row)] for row in x.tolist()])
    root = np.sqrt(np.mean(centred**2, axis=1, keepdims=True) + given["eps"])
    return job.instead(centred / root * given.get("weight", 1) + given.get("bias", 0))


in_row(
    "11-welford-mean-drifts",
    "layer_norm takes its mean from Welford's update in binary64, whose drift is all that is left "
    "of an entry at or next to the true mean",
    "ROW-NORM",
    _WIDE_RANGE,
    when=one_of("layer_norm"),
    witness=lambda at: at.evaluation("layer_norm", x=[1, 0, 0, 3, 5, -2, -7], eps=0),
    result=_centred_by_welford,
)
