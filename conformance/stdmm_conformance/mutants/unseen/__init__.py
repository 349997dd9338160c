"""Four sets of faults, model-written from the standard's text without sight of the vectors."""

from stdmm_conformance.mutants.unseen import (
    adder,
    converters,
    fourth,
    kernels,
    lanes,
    scale_paths,
    second,
    sums,
    third,
)

__all__ = [
    "adder",
    "converters",
    "fourth",
    "kernels",
    "lanes",
    "scale_paths",
    "second",
    "sums",
    "third",
]
