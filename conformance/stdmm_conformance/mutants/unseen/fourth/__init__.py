"""A further set of faults, model-written from the standard's text without sight of the vectors."""

from stdmm_conformance.mutants.unseen.fourth import converters, datapath, kernels, sums

__all__ = ["converters", "datapath", "kernels", "sums"]
