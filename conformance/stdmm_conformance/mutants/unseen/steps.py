"""Steps that the faults of several sets share."""

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.values import Value, total
from stdmm_conformance.mutants.arithmetic import Values
from stdmm_conformance.mutants.models.evaluation import Function
from stdmm_conformance.mutants.models.product import Product


def tail_by_formula(job: Function) -> Array:
    """gelu's negative tail, from its formula in binary64."""
    x = job.values()["x"]
    return job.where(np.isfinite(x) & (x < -4), job.formula())


def nothing_kept(job: Product, c: Value, number: int) -> Value:
    """A segment starts with nothing in `kept`."""
    job.kept = None
    return Product.start(job, c, number)


def kept_window(job: Product, exponents: list[int]) -> int:
    """The right E, which is also left in `kept`."""
    job.kept = max(exponents)
    return max(exponents)


def kept_segments(job: Product, c: Value, sums: Values) -> Value:
    """The sum of the segments, which are also left in `kept`."""
    job.kept = sums
    return total(sums)
