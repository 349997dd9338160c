"""Faults of the functions and the row operations."""

from dataclasses import replace

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm_conformance.generators.build import amended
from stdmm_conformance.mutants.blind.witnesses import tensor
from stdmm_conformance.mutants.models.evaluation import Function, RowOperation
from stdmm_conformance.mutants.unseen.conditions import is_one_of, one_of
from stdmm_conformance.mutants.unseen.places import Place, in_function, in_row
from stdmm_conformance.operations import formulas
from stdmm_conformance.operations.question import Question

_ALL, _FAR_REACHING = "binary32 bfloat16 binary16", "binary32 bfloat16"


def _operand_below_epsilon(job: Function) -> Array:
    x = job.values()["x"]
    return job.where(np.abs(x) < 2.0 ** (1 - job.outputs["d"][0].precision), x)


def _signalling_nan_first(job: Function) -> Array:
    signals = np.zeros(job.outputs["d"][1], bool)
    for x in job.inputs.values():
        if x.format.has_infinity:
            quiet = 1 << (x.format.precision - 2 + x.format.padding)
            signals |= np.isnan(x.binary64()) & (x.codes & quiet == 0)
    return job.where(signals, np.nan)


def _signalling_witness(at: Place) -> Question:
    infinite = tensor(np.inf, at.name)
    return at.evaluation("pow", x=replace(infinite, codes=infinite.codes + 1), y=0)


def _scaled_after_rounding(job: Function) -> Array:
    format, true = job.outputs["d"][0], job.formula()
    fraction, exponent = np.frexp(true)
    rounded = np.ldexp(np.rint(np.ldexp(fraction, format.precision)), exponent - format.precision)
    return job.instead(np.where(np.abs(true) < 2.0**format.emin, rounded, true))


def _clamp_drops_nan(job: Function) -> Array:
    least = 0.0 if job.question.operation == "sigmoid" else -1.0
    return job.where(np.isnan(job.values()["x"]), least)


def _less_logsumexp(job: RowOperation) -> Array:
    x = job.values()["x"]
    return job.instead(x - formulas.row("logsumexp", x))


def _tiny_rows_raised(job: RowOperation) -> Array:
    x = job.values()["x"]
    is_tiny = np.max(np.abs(x), axis=1, keepdims=True) < 2.0**-63
    return job.instead(job.formula(x=np.where(is_tiny, x * 2.0**64, x)))


def _specials_of_rounded_sum(job: RowOperation) -> Array:
    sums = RowOperation(replace(job.question, operation="sum")).standard()
    is_finite = np.isfinite(Encoded(sums, job.outputs["d"][0]).binary64())
    return np.where(is_finite, job.standard(), sums)


def _maximum_of_four_rows(job: RowOperation) -> Array:
    x = job.values()["x"]
    own = np.fmax.reduce(x, axis=1, keepdims=True)
    shared = np.repeat(np.fmax.reduceat(own, np.arange(0, len(x), 4)), 4, axis=0)[: len(x)]
    terms = np.exp(x - shared)
    return job.instead(terms / np.sum(terms, axis=1, keepdims=True))


in_function(
    "9-identity-below-epsilon",
    "log1p and expm1 return x below the format's epsilon, where x^2 / 2 can still pass half an ulp",
    "FN-VALUE",
    _ALL,
    when=lambda job: (
        is_one_of(job, "log1p", "expm1") and job.inputs["x"].format == job.outputs["d"][0]
    ),
    witness=lambda at: at.evaluation("log1p", x=1.875 * 2.0 ** -at.pair.formats[0].precision),
    result=_operand_below_epsilon,
)
in_function(
    "9-pow-heeds-signalling-nan",
    "pow follows the C library, where a zero y or an x of 1 absorbs only a quiet NaN",
    "FN-NAN",
    _ALL,
    when=one_of("pow"),
    witness=_signalling_witness,
    result=_signalling_nan_first,
)
in_function(
    "9-gelu-halved-last",
    "both gelus multiply x by 1 + erf or 1 + tanh before halving, which overflows binary32's range",
    "FN-VALUE",
    _FAR_REACHING,
    when=one_of("gelu", "gelu_tanh"),
    witness=lambda at: at.evaluation("gelu", x=2.0**127),
    result=lambda job: job.where(job.values()["x"] >= 2.0**127, np.inf),
)
in_function(
    "9-root-from-reciprocal-root",
    "sqrt is refined from x times its reciprocal root, with a case for zero but none for infinity",
    "FN-SPECIAL",
    _ALL,
    when=one_of("sqrt"),
    witness=lambda at: at.evaluation("sqrt", x=np.inf),
    result=lambda job: job.where(job.values()["x"] == np.inf, np.nan),
)
in_function(
    "9-exponent-restored-after-rounding",
    "quotients and exponentials are rounded near 1 and then scaled, so a subnormal rounds twice",
    "FN-VALUE",
    _ALL,
    when=one_of("divide", "exp", "exp2"),
    witness=lambda at: at.evaluation("divide", x=2.0 ** at.pair.formats[0].emin, y=1.5),
    result=_scaled_after_rounding,
)
in_function(
    "9-range-clamp-drops-nan",
    "tanh, erf and sigmoid clamp x with a maximum and a minimum, which turn NaN into the lower end",
    "FN-NAN",
    _ALL,
    when=one_of("tanh", "erf", "sigmoid"),
    witness=lambda at: at.evaluation("tanh", x=np.nan),
    result=_clamp_drops_nan,
)
in_row(
    "9-less-the-logsumexp",
    "log_softmax is x less a binary64 logsumexp, in which a large maximum absorbs the logarithm",
    "ROW-SOFTMAX",
    _FAR_REACHING,
    when=one_of("log_softmax"),
    witness=lambda at: at.evaluation("log_softmax", x=[2.0**60] * 2),
    result=_less_logsumexp,
)
in_row(
    "9-one-entry-folded",
    "softmax and log_softmax of one entry are folded to constants, even if it is masked or NaN",
    "ROW-SOFTMAX",
    _ALL,
    when=lambda job: is_one_of(job, "softmax", "log_softmax") and job.question.length("K") == 1,
    witness=lambda at: at.evaluation("softmax", x=[-np.inf]),
    result=lambda job: job.where(True, float(job.question.operation == "softmax")),
)
in_row(
    "9-zero-eps-gets-default",
    "a wrapper takes a zero eps for one that was left out, and passes its default of 1e-5",
    "ROW-EPS",
    _ALL,
    when=lambda job: (
        is_one_of(job, "rms_norm", "layer_norm") and not job.inputs["eps"].binary64().any()
    ),
    witness=lambda at: at.evaluation("rms_norm", x=[2**-8], eps=0),
    result=lambda job: RowOperation(amended(job.question, {"eps": tensor(1e-5)})).standard(),
)
in_row(
    "9-tiny-row-raised-without-eps",
    "a row whose squares would underflow is first multiplied by 2^64, but eps is left as it is",
    "ROW-NORM",
    _FAR_REACHING,
    when=lambda job: is_one_of(job, "rms_norm", "layer_norm") and job.inputs["x"].format.emin < -63,
    witness=lambda at: at.evaluation("rms_norm", x=[2**-70], eps=2**-17),
    result=_tiny_rows_raised,
)
in_row(
    "9-mean-tests-rounded-sum",
    "mean returns the sum itself if that is not finite, but asks this of the sum once rounded",
    "ROW-SUM",
    _ALL,
    when=one_of("mean"),
    witness=lambda at: at.evaluation("mean", x=[2.0 ** (1 - at.pair.formats[0].emin)] * 2),
    result=_specials_of_rounded_sum,
)
in_row(
    "9-rows-share-maximum",
    "since any shift will do, softmax subtracts one maximum from four rows, and low rows underflow",
    "ROW-VALUE",
    _ALL,
    when=lambda job: is_one_of(job, "softmax") and len(job.inputs["x"].codes) > 1,
    witness=lambda at: at.evaluation("softmax", x=[[1024, 1024], [0, 0]]),
    result=_maximum_of_four_rows,
)
