"""`stdmm prove`."""

import os
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Annotated

import typer

from stdmm import InputError
from stdmm_conformance.system.extras import require_extra
from stdmm_conformance.system.status import NOT_CHECKED, WRONG
from stdmm_proofs.registry import THEOREMS, Theorem

_MOST_DEFAULT_JOBS = 8


def _chosen(names: list[str]) -> list[Theorem]:
    """A word chooses the theorem of that name, or else each one whose name holds it."""
    known, wanted = [theorem.name for theorem in THEOREMS], set()
    for given in names:
        word = given.strip().lower()
        matches = [word] if word in known else [name for name in known if word and word in name]
        if not matches:
            raise InputError(f"no theorem's name holds {given!r}: see stdmm prove --list")
        wanted.update(matches)
    return [theorem for theorem in THEOREMS if not names or theorem.name in wanted]


def _describe(theorem: Theorem, outcome: str, full: bool) -> None:
    print(f"{theorem.name:<24}{outcome}{theorem.title}")
    print(f"    requirements: {' '.join(theorem.requirements)}")
    print(f"    scope: {theorem.scope}", flush=True)
    if full and theorem.full:
        print(f"    also: {theorem.full.replace('`', '')}", flush=True)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot export to {folder}: {reason}. Name a folder") from None


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Only the theorems with this in their name."),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Add the slower cases.")] = False,
    list_only: Annotated[bool, typer.Option("--list", help="List, and check nothing.")] = False,
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each query here, as SMT-LIB.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=60, help="Solver processes. One a core, up to 8.")
    ] = None,
) -> None:
    """Check the theorems about the reference, with Z3.

    A verdict is proved, composed (the solver proved its lemmas, which are joined on paper) or
    witnessed. The standard's annex of theorems gives each statement and its exact scope.
    """
    theorems = _chosen(names or [])
    if list_only:
        if export is not None:
            raise InputError("--list checks nothing, so there is nothing to export: drop one")
        for theorem in theorems:
            _describe(theorem, "", full)
        return
    require_extra("proofs", "stdmm prove", "z3")
    if export is not None:
        _make_folder(export)
    workers = jobs or min(os.cpu_count() or 1, _MOST_DEFAULT_JOBS)
    try:
        _report(theorems, full, workers, export)
    except BrokenProcessPool:
        raise InputError("a solver process died, perhaps out of memory: try --jobs 1") from None


def _report(theorems: list[Theorem], full: bool, workers: int, export: Path | None) -> None:
    from stdmm_proofs.runner import check_theorems

    results = []
    for result in check_theorems(theorems, full, workers, export):
        seconds = sum(checked.cpu_seconds for checked in result.checks)
        _describe(result.theorem, f"{result.verdict:<10}{seconds:6.1f} s  ", full)
        for failure in result.failures:
            print(f"    {failure.verdict}: {failure.label} {failure.detail}".rstrip())
        results.append(result)
    checks = [checked for result in results for checked in result.checks]
    controls = sum(checked.job.case is None for checked in checks)
    holding = sum(not result.failures for result in results)
    print(
        f"\n{holding} of {len(results)} theorems hold: {len(checks) - controls} cases and "
        f"{controls} controls, in {sum(checked.cpu_seconds for checked in checks):.0f} s of CPU."
    )
    if holding < len(results):
        raise typer.Exit(WRONG if any(result.is_wrong for result in results) else NOT_CHECKED)
