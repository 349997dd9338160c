"""A third set of faults, model-written from the standard's text without sight of the vectors."""

from stdmm_conformance.mutants.unseen.third import converters, epilogue, kernels, lanes, sums

__all__ = ["converters", "epilogue", "kernels", "lanes", "sums"]
