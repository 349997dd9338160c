"""Tests of whether a question can take a fault's path."""

from collections.abc import Callable, Iterator

import numpy as np

from stdmm.core.encoding import decode
from stdmm.core.operation import is_integer_pair
from stdmm.core.values import FINITE, Value
from stdmm_conformance.mutants.models.converter import Quantizer
from stdmm_conformance.mutants.models.evaluation import Evaluation
from stdmm_conformance.mutants.models.product import Product


def is_floating(job: Product) -> bool:
    """Whether the profile, and not clause 9, gives the sum."""
    return not is_integer_pair(*job.formats)


def has_window(job: Product) -> bool:
    """Whether `blocked` aligns several products at once."""
    return is_floating(job) and job.length > 1


def has_scales(job: Product) -> bool:
    """Whether either operand has block scales."""
    return "a_scales" in job.inputs or "b_scales" in job.inputs


def is_unscaled(job: Product) -> bool:
    """Whether the operands are floating, and have no block scales."""
    return is_floating(job) and not has_scales(job)


def is_split(job: Product) -> bool:
    """Whether a floating sum has more than one segment."""
    return is_floating(job) and job.depth > (job.setting("split") or job.depth)


def has_epilogue(job: Product) -> bool:
    """Whether there is an alpha or a bias."""
    return "alpha" in job.inputs or "bias" in job.inputs


def distinct_values(job: Product, sides: str = "ab") -> Iterator[Value]:
    """The values that occur in the operands."""
    for given in (job.inputs[side] for side in sides):
        yield from (decode(code, given.format) for code in np.unique(given.codes).tolist())


def has_special(job: Product) -> bool:
    """Whether an operand holds a NaN or an infinity."""
    return any(x.kind != FINITE for x in distinct_values(job))


def is_nvfp4(job: Quantizer) -> bool:
    """Whether the result has ue4m3 scales and a tensor scale."""
    return "tensor_scale" in job.outputs


def is_one_of(job: Evaluation, *operations: str) -> bool:
    """Whether it is one of these functions or row operations, and x is not empty."""
    return job.question.operation in operations and job.inputs["x"].codes.size > 0


def one_of(*operations: str) -> Callable[[Evaluation], bool]:
    """The same, as a fault's `when`."""
    return lambda job: is_one_of(job, *operations)
