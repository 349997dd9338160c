"""`stdmm mutants`."""

from typing import Annotated

import typer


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
) -> None:
    """Measure the suite: it has to catch each wrong implementation wherever its fault can show."""
    from stdmm_conformance.mutants.report import show_score

    raise typer.Exit(show_score(names or ["*"], verbose, jobs))
