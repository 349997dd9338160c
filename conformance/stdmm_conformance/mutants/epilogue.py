"""Faults in alpha, beta and the bias."""

from stdmm.core.formats import BINARY32
from stdmm.core.operation import epilogue
from stdmm.core.rounding import round_to
from stdmm.core.values import ONE, ZERO, Value, is_zero, multiply
from stdmm_conformance.mutants.arithmetic import flushed, to_bits
from stdmm_conformance.mutants.models.base import Faults, changing, without
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import LIBRARY

wrong = Faults(Product)
_library = wrong.where(scope=LIBRARY)
_fused = _library.where(requirement="OP-EPILOGUE")
_flushes = _library.where(requirement="FMT-SUBNORMAL")
_zero_beta = _library.where(requirement="OP-BETA-ZERO")


def _in_accumulator(job: Product, x: Value) -> Value:
    return round_to(x, BINARY32 if job.result.bits <= 32 else job.result)


_fused("alpha-rounded", "alpha * x is rounded before the bias is added", alpha_term=_in_accumulator)
_fused(
    "bias-after-result",
    "the bias is added after rounding to the result's format",
    alpha_term=lambda job, x: round_to(x, job.result),
)
_fused(
    "beta-rounded",
    "beta * bias is rounded before it is added",
    bias_term=lambda job, beta, bias: _in_accumulator(job, Product.bias_term(job, beta, bias)),
)
_fused(
    "epilogue-in-binary32", "the epilogue's sum is rounded to binary32 first", final=_in_accumulator
)
_fused(
    "epilogue-in-binary64",
    "the epilogue's sum is rounded to binary64 first",
    final=lambda job, y: to_bits(y, 53),
)
_fused(
    "alpha-scales-bias",
    "alpha scales the bias too",
    epilogue=lambda job, x, alpha, beta, bias: multiply(alpha, epilogue(x, ONE, beta, bias)),
)
_fused(
    "alpha-narrowed",
    "alpha is rounded to bfloat16's precision",
    alpha=lambda job, alpha, scales: multiply(to_bits(alpha, 8), multiply(*scales)),
)
_flushes(
    "alpha-flushed",
    "a subnormal alpha is flushed",
    alpha=lambda job, alpha, scales: flushed(Product.alpha(job, alpha, scales), BINARY32),
)
_flushes(
    "beta-flushed",
    "a subnormal beta counts as zero",
    bias_term=lambda job, beta, bias: Product.bias_term(job, flushed(beta, BINARY32), bias),
)
_flushes(
    "bias-flushed",
    "a subnormal bias is flushed",
    bias_term=lambda job, beta, bias: Product.bias_term(
        job, beta, bias and flushed(bias, BINARY32)
    ),
)
_fused(
    "beta-defaults-to-zero",
    "without beta the bias is dropped",
    read=lambda job, question: question if "beta" in question.inputs else without(question, "bias"),
)
for name in ("alpha", "bias"):
    _fused(
        f"{name}-wrong-axis",
        f"a vector {name} is applied along the other axis",
        read=changing(name, lambda codes: codes.T if 1 in codes.shape else codes),
    )
_zero_beta(
    "zero-beta-reads-bias",
    "the bias is read although beta is 0",
    bias_term=lambda job, beta, bias: multiply(beta, bias) if bias else ZERO,
)
_zero_beta(
    "negative-zero-beta",
    "a beta of -0 is not taken for zero",
    bias_term=lambda job, beta, bias: (
        multiply(beta, bias) if bias and (beta.negative or not is_zero(beta)) else ZERO
    ),
)
_zero_beta(
    "beta-read-without-bias",
    "beta is read although there is no bias",
    bias_term=lambda job, beta, bias: Product.bias_term(job, beta, bias or ZERO),
)
_library(
    "zero-alpha-shortcut",
    "with alpha = 0 the product is skipped",
    "OP-ALPHA-ZERO",
    epilogue=lambda job, x, alpha, beta, bias: epilogue(
        ZERO if is_zero(alpha) else x, alpha, beta, bias
    ),
)
