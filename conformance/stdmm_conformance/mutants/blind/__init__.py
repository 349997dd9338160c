"""A second set of faults, model-written from the standard's text without sight of the vectors."""

from collections.abc import Iterator

from stdmm_conformance.mutants.blind import (
    adder,
    causal,
    converters,
    lanes,
    leftovers,
    library,
    long_sums,
    scale_paths,
)
from stdmm_conformance.mutants.mutant import Mutant


def mutants() -> Iterator[Mutant]:
    """Each fault, with its witness."""
    for module in (lanes, adder, leftovers, long_sums, library, scale_paths, converters, causal):
        yield from module.mutants()
