"""`stdmm study`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm.arrays.arguments import choice
from stdmm_conformance.cli.mismatch import Model
from stdmm_conformance.studies.experiments import STUDIES, run_studies
from stdmm_conformance.studies.mismatch.defaults import MODEL


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help=f"{', '.join(STUDIES)}. By default, all."),
    ] = None,
    model: Model = MODEL,
    page: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also put the tables and plots in this Markdown page."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Tiny samples, to see it run.")] = False,
) -> None:
    """Run the manual's experiments on a language model, and print their tables."""
    chosen = list(dict.fromkeys(choice(name, STUDIES, "the study") for name in names or STUDIES))
    run_studies(chosen, model, quick, page)
