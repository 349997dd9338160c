"""Plausible wrong implementations, by which the suite's strength is measured."""

from dataclasses import replace
from functools import cache
from importlib import import_module
from pkgutil import walk_packages

from stdmm_conformance.mutants import unseen
from stdmm_conformance.mutants.mutant import Mutant

# Where several faults fit a failure equally, a report names them in this order.
_MODULES = (
    "operands products windows exact_sums accumulators order integers epilogue projections scales "
    "shapes conversion quantizers causal functions rows devices unseen.places"
)
_BLIND_MODULES = "lanes adder leftovers long_sums library scale_paths converters causal"


def _declared(package: str, modules: str) -> list[Mutant]:
    return [
        x for name in modules.split() for x in import_module(f"{package}.{name}").wrong.declared
    ]


@cache
def all_mutants() -> dict[str, Mutant]:
    """Every mutant, by name. Those of the package `blind` have names that begin with `blind-`."""
    for module in walk_packages(unseen.__path__, f"{unseen.__name__}."):
        import_module(module.name)
    blind = [
        replace(x, name=f"blind-{x.name}") for x in _declared(f"{__name__}.blind", _BLIND_MODULES)
    ]
    return {mutant.name: mutant for mutant in [*_declared(__name__, _MODULES), *blind]}
