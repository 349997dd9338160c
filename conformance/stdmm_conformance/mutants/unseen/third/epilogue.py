"""Faults of the epilogue."""

from math import inf

from stdmm.core.formats import E4M3, INT32
from stdmm.core.rounding import round_to
from stdmm.core.values import FINITE, INFINITE, Value, floor_log2, is_multiple, is_zero
from stdmm_conformance.mutants.arithmetic import is_ordinary
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import ANY, LIBRARY
from stdmm_conformance.mutants.unseen.places import fault

_FORMATS = "bfloat16 binary16 e4m3 binary32 mxfp4"


def _infinite_bias_passed_on(job: Product, beta: Value, bias: Value | None) -> Value:
    if bias is not None and bias.kind == INFINITE and is_ordinary(beta):
        return bias
    return Product.bias_term(job, beta, bias)


def _zero_sum_skips_alpha(
    job: Product, x: Value, alpha: Value, beta: Value, bias: Value | None
) -> Value:
    return job.bias_term(beta, bias) if is_zero(x) else Product.epilogue(job, x, alpha, beta, bias)


def _power_of_two_applied_last(
    job: Product, x: Value, alpha: Value, beta: Value, bias: Value | None
) -> Value:
    if is_ordinary(alpha) and not alpha.negative and is_multiple(alpha, floor_log2(alpha)):
        x = round_to(x, job.result, job.setting("rounding"), job.saturates(x))
    return Product.epilogue(job, x, alpha, beta, bias)


def _beta_tested_in_result_format(job: Product, beta: Value, bias: Value | None) -> Value:
    return Product.bias_term(job, beta, None if is_zero(round_to(beta, job.result)) else bias)


def _overflow_nan_keeps_sign(job: Product, y: Value) -> int:
    code = Product.project(job, y)
    is_negative_overflow = code == E4M3.nan_code and y.kind == FINITE and y.negative
    return code | E4M3.sign_mask if is_negative_overflow else code


fault(
    "3-infinite-bias-passed-on",
    "an infinite bias goes round the multiplier, and a negative beta does not change its sign",
    "SPC-INFINITY",
    _FORMATS,
    when=lambda job: {"bias", "beta"} <= job.inputs.keys(),
    witness=lambda at: at.dot([(1, 1)], beta=-1, bias=inf),
    bias_term=_infinite_bias_passed_on,
    scope=LIBRARY,
)
fault(
    "3-zero-sum-skips-alpha",
    "a zero x gates the epilogue's multiplier off, so an infinite or NaN alpha is lost",
    "SPC-NAN",
    f"{_FORMATS} e5m2 e4m3+e5m2 e5m2+e4m3",
    when=lambda job: "alpha" in job.inputs,
    witness=lambda at: at.dot([(1, 1), (-1, 1)], alpha=inf),
    epilogue=_zero_sum_skips_alpha,
    scope=LIBRARY,
)
fault(
    "3-power-of-two-applied-last",
    "with no bias, an alpha that is a power of two is taken for harmless, and follows the rounding",
    "OP-EPILOGUE",
    _FORMATS,
    when=lambda job: "alpha" in job.inputs and "bias" not in job.inputs,
    witness=lambda at: at.dot([(1, 1)], c=2.0**17, alpha=2.0**-4, out_format="binary16"),
    epilogue=_power_of_two_applied_last,
    scope=LIBRARY,
)
fault(
    "3-beta-tested-in-result-format",
    "beta is cast to the result's type for the test against zero, so a small one drops the bias",
    "OP-BETA-ZERO",
    f"{_FORMATS} e5m2 e4m3+e5m2 e5m2+e4m3",
    when=lambda job: job.result != INT32 and {"bias", "beta"} <= job.inputs.keys(),
    witness=lambda at: at.dot([(1, 1)], beta=2.0**-30, bias=2.0**30, out_format="binary16"),
    bias_term=_beta_tested_in_result_format,
    scope=LIBRARY,
)
fault(
    "3-overflow-nan-keeps-sign",
    "a negative result that overflows e4m3 keeps its sign bit, and becomes the NaN ff",
    "SPC-CANONICAL",
    "bfloat16 e4m3 e5m2 mxfp8-e4m3",
    when=lambda job: job.result == E4M3,
    witness=lambda at: at.dot([(-32, 32)], out_format="e4m3"),
    project=_overflow_nan_keeps_sign,
    scope=ANY,
)
