"""Sums that are wide, but not exact."""

from functools import partial

from stdmm.core.formats import BINARY64
from stdmm.core.rounding import round_to
from stdmm.core.values import FINITE, ZERO, Value, add, total
from stdmm_conformance.mutants import mutant as need
from stdmm_conformance.mutants.arithmetic import Values, aligned_sum, cut_sum, running_sum, to_bits
from stdmm_conformance.mutants.models.base import Faults, with_attributes
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import EXACT, LIBRARY, Need

wrong = Faults(Product)
_library = wrong.where(profiles=EXACT, scope=LIBRARY)
_inexact = _library.where(requirement="EXA-SUM")


for bits, name in ((24, "binary32"), (53, "binary64"), (64, "x87 extended"), (113, "binary128")):
    _inexact(
        f"running-sum-{bits}",
        f"the running sum has the precision of {name}",
        exact_sum=lambda job, c, terms, bits=bits: running_sum(
            [c, *terms], partial(to_bits, bits=bits)
        ),
    )


@_inexact.step(
    "exact_sum",
    needs=(
        Need(
            "three terms over 53 bits apart",
            lambda pair: pair.highest - pair.lowest > 53 or need.FAR_REACH.holds(pair),
        ),
    ),
)
def _compensated_sum(job: Product, c: Value, terms: Values) -> Value:
    """the sum is a compensated one, in two binary64 numbers"""
    # A pair of binary64 numbers: the sum, and its rounded error.
    high, low = c, ZERO
    for term in terms:
        exact = add(high, term)
        high = to_bits(exact, 53)
        if high.kind == FINITE:
            low = to_bits(total([low, exact, high._replace(negative=not high.negative)]), 53)
    return add(high, low)


for bits in (64, 128, 512):
    _inexact(
        f"aligned-sum-{bits}",
        f"all terms are aligned to {bits} bits below the largest",
        needs=(need.FAR_REACH,) if bits == 512 else (),
        exact_sum=lambda job, c, terms, bits=bits: aligned_sum([c, *terms], bits),
    )
_inexact(
    "fixed-point-floor",
    "the long accumulator ends at the result's least subnormal",
    needs=(need.FAR_REACH,),
    exact_sum=lambda job, c, terms: cut_sum([c, *terms], job.accumulator.least_exponent),
)
_inexact(
    "sum-through-binary64",
    "the exact sum is rounded to binary64 first",
    exact_sum=lambda job, c, terms: round_to(total([c, *terms]), BINARY64),
)
_library(
    "sum-through-accumulator",
    "the exact sum is rounded before the epilogue",
    "OP-EPILOGUE",
    exact_sum=lambda job, c, terms: job.round(total([c, *terms])),
)
_library(
    "products-rounded-before-c",
    "the products' sum is rounded before c is added",
    "OP-ADDEND",
    needs=(
        Need(
            "a sum of over 24 bits within K = 65,536",
            lambda pair: pair.highest - pair.lowest > 8 or any(pair.scaled),
        ),
    ),
    exact_sum=lambda job, c, terms: add(c, job.round(total(terms))),
)
_inexact(
    "exact-is-blocked", "exact is computed as blocked", read=with_attributes(profile="blocked")
)
_library(
    "split-rounds-exact",
    "in exact, each segment of a split is rounded",
    "EXA-SPLIT",
    exact_sum=lambda job, c, terms: (
        total(
            job.round(total([c if not k else ZERO, *terms[k : k + split]]))
            for k in range(0, len(terms) or 1, split)
        )
        if (split := job.setting("split"))
        else total([c, *terms])
    ),
)
