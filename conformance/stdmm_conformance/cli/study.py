"""`stdmm study`."""

import importlib
from pathlib import Path
from typing import Annotated

import typer

from stdmm_conformance.cli.mismatch import Model
from stdmm_conformance.studies.experiments import STUDIES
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
    from stdmm.arrays.arguments import choice
    from stdmm_conformance.studies.results import read_page, write_into
    from stdmm_conformance.system.extras import require_extra

    chosen = list(dict.fromkeys(choice(name, STUDIES, "the study") for name in names or STUDIES))
    if page is not None:
        read_page(page, chosen)
    require_extra("torch", "stdmm study")
    from stdmm_conformance.studies.bench import Bench

    bench = Bench(model, quick)
    for name in chosen:
        typer.echo(f"running {name}", err=True)
        result = importlib.import_module(f"stdmm_conformance.studies.experiments.{name}").run(bench)
        print(f"## {name}\n\n{result.text}\n", flush=True)
        if page is not None:
            write_into(page, name, result)
