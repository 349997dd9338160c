"""Forty more faults, model-written from the standard's text without sight of the vectors."""

from stdmm_conformance.mutants.unseen.second import adder, converters, kernels, lanes, sums

__all__ = ["adder", "converters", "kernels", "lanes", "sums"]
