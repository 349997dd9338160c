"""Choosing theorems by name, checking them, and printing the outcomes."""

import os
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from stdmm.core.errors import InputError
from stdmm_proofs.registry import THEOREMS, Theorem

_MOST_DEFAULT_JOBS = 8


def chosen(names: list[str]) -> list[Theorem]:
    """A word chooses the theorem of that name, or else each one whose name holds it."""
    known, wanted = [theorem.name for theorem in THEOREMS], set()
    for given in names:
        word = given.strip().lower()
        matches = [word] if word in known else [name for name in known if word and word in name]
        if not matches:
            raise InputError(f"no theorem's name holds {given!r}: see stdmm prove --list")
        wanted.update(matches)
    return [theorem for theorem in THEOREMS if not names or theorem.name in wanted]


def describe(theorem: Theorem, outcome: str, full: bool) -> None:
    """Print a theorem's title, requirements and scope."""
    print(f"{theorem.name:<24}{outcome}{theorem.title}")
    print(f"    requirements: {' '.join(theorem.requirements) or 'none'}")
    print(f"    scope: {theorem.scope}", flush=True)
    if full and theorem.full:
        print(f"    also: {theorem.full.replace('`', '')}", flush=True)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot export to {folder}: {reason}. Name a folder") from None


def prove(
    theorems: list[Theorem], full: bool, jobs: int | None, export: Path | None, fail_fast: bool
) -> tuple[bool, bool]:
    """Check and print each. Returns whether any failed to hold, and whether any is wrong."""
    from stdmm_proofs.runner import check_theorems

    if export is not None:
        _make_folder(export)
    workers, results = jobs or min(os.cpu_count() or 1, _MOST_DEFAULT_JOBS), []
    try:
        for result in check_theorems(theorems, full, workers, export, fail_fast):
            seconds = sum(checked.cpu_seconds for checked in result.checks)
            describe(result.theorem, f"{result.verdict:<10}{seconds:6.1f} s  ", full)
            for failure in result.failures:
                print(f"    {failure.verdict}: {failure.label} {failure.detail}".rstrip())
            results.append(result)
    except BrokenProcessPool:
        raise InputError("a solver process died, perhaps out of memory: try --jobs 1") from None
    checks = {checked for result in results for checked in result.checks + result.support}
    controls = sum(checked.job.control is not None for checked in checks)
    holding = sum(not result.failures for result in results)
    print(
        f"\n{holding} of {len(theorems)} theorems hold: {len(checks) - controls} cases and "
        f"{controls} controls, in {sum(checked.cpu_seconds for checked in checks):.0f} s of CPU."
    )
    return holding < len(theorems), any(result.is_wrong for result in results)
