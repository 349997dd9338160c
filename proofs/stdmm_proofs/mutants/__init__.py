"""Mechanical one-place edits of `stdmm.core`. Importing this imports neither Z3 nor `stdmm`.

    from stdmm_proofs import mutants

    mutants.every()                 # all of them, in the order of the source
    mutants.sample(40, seed=1)      # the same 40 for the same seed and core
    mutants.explained()             # id -> why that mutant changes no result

An id, such as `blocked.cut/1f3a9c`, changes only when the statement that it edits does.
There are two ways to apply a mutant to the real `stdmm.core`:

    with mutants.patched(mutant):   # at once, and undone on leaving; not if mutant.needs_import
        ...
    mutants.install(mutant)         # any mutant, in a process that has not yet imported stdmm

A mutant may raise anything, at import too, or take very long: give it a limit of time and memory.
"""

from stdmm_proofs.mutants.applying import install, patched
from stdmm_proofs.mutants.listing import Mutant, every, sample
from stdmm_proofs.mutants.survivors import explained

__all__ = ["Mutant", "every", "explained", "install", "patched", "sample"]
