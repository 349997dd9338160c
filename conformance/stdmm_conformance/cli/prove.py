"""`stdmm prove`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm import InputError
from stdmm_conformance.system.extras import require_extra
from stdmm_conformance.system.status import NOT_CHECKED, PASSED, WRONG
from stdmm_proofs import report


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
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Stop at the first check that does not hold.")
    ] = False,
) -> None:
    """Check the theorems about the reference, with Z3.

    A theorem is proved only if every lemma that it uses is proved in the same run. The
    standard's annex of theorems gives each statement, its scope, and what is trusted.
    """
    theorems = report.chosen(names or [])
    if list_only:
        if export is not None:
            raise InputError("--list checks nothing, so there is nothing to export: drop one")
        for theorem in theorems:
            report.describe(theorem, "", full)
        return
    require_extra("proofs", "stdmm prove", "z3")
    failed, wrong = report.prove(theorems, full, jobs, export, fail_fast)
    raise typer.Exit(WRONG if wrong else NOT_CHECKED if failed else PASSED)
