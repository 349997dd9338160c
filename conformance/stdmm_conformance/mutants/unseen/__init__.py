"""A third set of faults, model-written from the standard's text without sight of the vectors."""

from stdmm_conformance.mutants.unseen import (
    adder,
    converters,
    kernels,
    lanes,
    scale_paths,
    second,
    sums,
    third,
)

__all__ = ["adder", "converters", "kernels", "lanes", "scale_paths", "second", "sums", "third"]
