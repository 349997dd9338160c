"""Faults in alpha, beta and the bias."""

from collections.abc import Iterator
from functools import partial

from stdmm.core.formats import BINARY32
from stdmm.core.operation import epilogue
from stdmm.core.rounding import round_to
from stdmm.core.values import ONE, ZERO, Value, is_zero, multiply
from stdmm_conformance.mutants.arithmetic import flushed, to_bits
from stdmm_conformance.mutants.models.base import changing, without
from stdmm_conformance.mutants.models.product import Product, wrong
from stdmm_conformance.mutants.mutant import LIBRARY, Mutant

_library = partial(wrong, scope=LIBRARY)
_fused = partial(_library, requirement="OP-EPILOGUE")
_flushes = partial(_library, requirement="FMT-SUBNORMAL")
_zero_beta = partial(_library, requirement="OP-BETA-ZERO")


def _in_accumulator(job: Product, x: Value) -> Value:
    return round_to(x, BINARY32 if job.result.bits <= 32 else job.result)


def mutants() -> Iterator[Mutant]:
    """Each fault."""
    yield _fused(
        "alpha-rounded", "alpha * x is rounded before the bias is added", alpha_term=_in_accumulator
    )
    yield _fused(
        "bias-after-result",
        "the bias is added after rounding to the result's format",
        alpha_term=lambda job, x: round_to(x, job.result),
    )
    yield _fused(
        "beta-rounded",
        "beta * bias is rounded before it is added",
        bias_term=lambda job, beta, bias: _in_accumulator(job, Product.bias_term(job, beta, bias)),
    )
    yield _fused(
        "epilogue-in-binary32",
        "the epilogue's sum is rounded to binary32 first",
        final=_in_accumulator,
    )
    yield _fused(
        "epilogue-in-binary64",
        "the epilogue's sum is rounded to binary64 first",
        final=lambda job, y: to_bits(y, 53),
    )
    yield _fused(
        "alpha-scales-bias",
        "alpha scales the bias too",
        epilogue=lambda job, x, alpha, beta, bias: multiply(alpha, epilogue(x, ONE, beta, bias)),
    )
    yield _fused(
        "alpha-narrowed",
        "alpha is rounded to bfloat16's precision",
        alpha=lambda job, alpha, scales: multiply(to_bits(alpha, 8), multiply(*scales)),
    )
    yield _flushes(
        "alpha-flushed",
        "a subnormal alpha is flushed",
        alpha=lambda job, alpha, scales: flushed(Product.alpha(job, alpha, scales), BINARY32),
    )
    yield _flushes(
        "beta-flushed",
        "a subnormal beta counts as zero",
        bias_term=lambda job, beta, bias: Product.bias_term(job, flushed(beta, BINARY32), bias),
    )
    yield _flushes(
        "bias-flushed",
        "a subnormal bias is flushed",
        bias_term=lambda job, beta, bias: Product.bias_term(
            job, beta, bias and flushed(bias, BINARY32)
        ),
    )
    yield _fused(
        "beta-defaults-to-zero",
        "without beta the bias is dropped",
        read=lambda job, question: (
            question if "beta" in question.inputs else without(question, "bias")
        ),
    )
    for name in ("alpha", "bias"):
        yield _fused(
            f"{name}-wrong-axis",
            f"a vector {name} is applied along the other axis",
            read=changing(name, lambda codes: codes.T if 1 in codes.shape else codes),
        )
    yield _zero_beta(
        "zero-beta-reads-bias",
        "the bias is read although beta is 0",
        bias_term=lambda job, beta, bias: multiply(beta, bias) if bias else ZERO,
    )
    yield _zero_beta(
        "negative-zero-beta",
        "a beta of -0 is not taken for zero",
        bias_term=lambda job, beta, bias: (
            multiply(beta, bias) if bias and (beta.negative or not is_zero(beta)) else ZERO
        ),
    )
    yield _zero_beta(
        "beta-read-without-bias",
        "beta is read although there is no bias",
        bias_term=lambda job, beta, bias: Product.bias_term(job, beta, bias or ZERO),
    )
    yield _library(
        "zero-alpha-shortcut",
        "with alpha = 0 the product is skipped",
        "OP-ALPHA-ZERO",
        epilogue=lambda job, x, alpha, beta, bias: epilogue(
            ZERO if is_zero(alpha) else x, alpha, beta, bias
        ),
    )
