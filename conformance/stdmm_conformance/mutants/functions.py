"""Faults in the functions. Each has to be caught in each `functions` class where it can show."""

import math

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import BINARY32
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.evaluation import (
    Evaluation,
    Function,
    computing,
    flushed,
    limited,
    single,
)
from stdmm_conformance.mutants.mutant import Need, pairs_of, wider_than
from stdmm_conformance.operations import formulas
from stdmm_conformance.suite.classes import LIBRARY_RESULTS

IN_CLASSES = {"formats": pairs_of(LIBRARY_RESULTS), "profiles": (None,)}
SIXTEEN_BITS = Need("a result narrower than binary32", lambda pair: pair.formats[0].bits == 16)
WIDE_RANGE = Need("the exponents of binary32", lambda pair: pair.formats[0].emin == BINARY32.emin)

wrong = Faults(Function, requirement="FN-VALUE", **IN_CLASSES)


def _in(*operations: str) -> Faults:
    return wrong.where(model=limited(Function, *operations))


wrong(
    "function-in-binary32",
    "the function is evaluated in binary32, step by step",
    result=Evaluation.in_binary32,
)
wrong(
    "function-through-binary32",
    "the true value is rounded to binary32, and then again",
    needs=(SIXTEEN_BITS,),
    result=lambda job: job.through(BINARY32),
)
for _name, _model in (("function", Function), ("fma", limited(Function, "fma"))):
    wrong(
        f"{_name}-through-binary64",
        "the true value is rounded to binary64, and then again",
        model=_model,
        needs=(WIDE_RANGE,),
        result=Evaluation.through,
    )
for _mode, _how in (("rtz", "truncated"), ("rna", "rounded with ties away from zero")):
    wrong(
        f"function-{_mode}",
        f"the result is {_how}",
        result=lambda job, mode=_mode: np.where(
            (codes := job.narrowed(job.formula(), mode)) == job.narrowed(job.formula()),
            job.standard(),
            codes,
        ),
    )


@wrong.step("result", "FN-FORMATS")
def _function_flushes_operands(job: Function) -> Array:
    """subnormal operands are taken as zero"""
    return job.instead(job.formula(**{k: flushed(job, x) for k, x in job.values().items()}))


@wrong.step("result")
def _function_flushes_results(job: Function) -> Array:
    """subnormal results become zero"""
    return job.instead(flushed(job, job.formula()))


@wrong.step("result", "FN-ZERO")
def _function_loses_minus_zero(job: Function) -> Array:
    """every zero result is +0"""
    return job.instead(np.where(job.formula() == 0, 0.0, job.formula()))


@wrong.step("result", "FN-NAN")
def _function_keeps_payload(job: Function) -> Array:
    """a NaN operand is passed on as it is"""
    x = job.inputs["x"]
    is_passed = np.isnan(x.binary64()) & np.isnan(job.formula())
    return np.where(is_passed & (x.format == job.outputs["d"][0]), x.codes, job.standard())


@_in("fma").step("result")
def _fma_not_fused(job: Function) -> Array:
    """the product is rounded before z is added"""
    x, y, z = (job.values()[name] for name in "xyz")
    return job.instead(job.narrowed(x * y).view(job.inputs["x"].typed().dtype).astype(float) + z)


@_in("silu", "gelu", "gelu_tanh").step("result", "FN-SPECIAL")
def _activation_nan_at_minus_infinity(job: Function) -> Array:
    """at minus infinity, the formula multiplies infinity by zero"""
    return np.where(job.values()["x"] == -np.inf, job.narrowed(job.formula()), job.standard())


_in("pow")(
    "pow-keeps-nan",
    "pow gives NaN whenever an operand is NaN",
    "FN-POW",
    result=computing(lambda x, y: np.where(np.isnan(x + 0 * np.sign(y)), np.nan, x**y)),
)
_in("pow")(
    "pow-by-logarithm",
    "pow is exp2(y * log2(x)) in binary64, which misses exact ties",
    result=computing(
        lambda x, y: np.where((x > 0) & np.isfinite(x * y), 2 ** (y * np.log2(x)), x**y)
    ),
)
_in("divide")(
    "divide-by-reciprocal",
    "x is multiplied by the binary32 reciprocal of y",
    result=computing(lambda x, y: x * np.where(np.isinf(single(1 / y)), 1 / y, single(1 / y))),
)
_in("rsqrt")(
    "rsqrt-in-two-steps",
    "the root is rounded to binary32 before its reciprocal is taken",
    needs=(wider_than(11),),
    result=computing(lambda x: 1 / single(np.sqrt(x))),
)
_in("rsqrt")(
    "rsqrt-of-minus-zero",
    "rsqrt of -0 is +infinity",
    "FN-SPECIAL",
    result=computing(lambda x: 1 / np.sqrt(x + 0.0)),
)
_in("expm1")(
    "expm1-subtracts",
    "expm1 subtracts 1 from a binary64 exponential",
    needs=(WIDE_RANGE,),
    result=computing(lambda x: np.where(x == 0, x, np.exp(x) - 1)),
)
_in("sin")(
    "sin-short-pi",
    "the angle is reduced with the binary64 value of pi",
    needs=(WIDE_RANGE,),
    result=computing(lambda x: np.sin(np.fmod(x, 2 * math.pi))),
)
_in("softplus")(
    "softplus-threshold",
    "softplus is x above 5",
    needs=(wider_than(8),),
    result=computing(lambda x: np.where(x > 5, x, np.logaddexp(x, 0))),
)
_in("gelu")(
    "gelu-by-tanh",
    "gelu is computed as gelu_tanh",
    result=computing(lambda x: formulas.function("gelu_tanh", x)),
)
_in("gelu_tanh")(
    "gelu-tanh-rounded-constants",
    "the two constants of gelu_tanh are binary32 values",
    needs=(wider_than(11),),
    result=computing(
        lambda x: (
            x / 2 * (1 + np.tanh(single((2 / math.pi) ** 0.5) * (x + single(0.044715) * x**3)))
        )
    ),
)
