"""`stdmm mutants`."""

import os
from typing import Annotated

import typer

from stdmm import InputError


def command(
    names: Annotated[
        list[str] | None, typer.Argument(help="Only these mutants; * matches any text.")
    ] = None,
    verbose: Annotated[
        bool,
        typer.Option("--verbose", help="Name each catching case, and each exemption's reason."),
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=256, help="Worker processes. [default: one a core]")
    ] = None,
    core: Annotated[
        bool, typer.Option("--core", help="Take the mechanical mutants of the reference's core.")
    ] = False,
    effort: Annotated[
        int, typer.Option(metavar="N", min=1, help="With --core: products to spend on each.")
    ] = 20_000_000,
) -> None:
    """Measure the suite: it has to catch each wrong implementation wherever its fault can show."""
    from stdmm_conformance.mutants import report

    if core:
        if os.name != "posix":
            raise InputError("--core needs a POSIX system: on Windows, run it under WSL")
        from stdmm_conformance.mutants import mechanical

        raise typer.Exit(mechanical.show_score(names or ["*"], effort, verbose))
    raise typer.Exit(report.show_score(names or ["*"], verbose, jobs))
