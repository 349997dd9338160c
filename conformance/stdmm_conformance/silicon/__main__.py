"""Measure every design, then rewrite the data file, the plot and the page's tables."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from stdmm import InputError
from stdmm.files import check_writable, write_atomically
from stdmm_conformance.files import documents
from stdmm_conformance.system.extras import require_extra
from stdmm_conformance.system.status import NOT_CHECKED, WRONG

DATA, PLOT = Path("docs/evidence/hardware-cost.json"), Path("docs/images/hardware-cost.png")
PAGE = Path("docs/evidence/hardware.md")


def _regenerate(redraw: bool) -> None:
    if not PAGE.is_file():
        raise InputError(f"there is no {PAGE} here: run this at the top of a checkout of stdmm")
    for path in (DATA, PLOT, PAGE):
        check_writable(path)
    require_extra("rtl", "the cost study")
    require_extra("torch", "the cost study")
    from stdmm_conformance.silicon.measuring import KIND, WrongDesignError, measure
    from stdmm_conformance.silicon.plot import plot
    from stdmm_conformance.silicon.tables import filled

    try:
        if not redraw:
            write_atomically(DATA, json.dumps(measure(), indent=1) + "\n")
    except WrongDesignError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(WRONG) from None
    data = documents.load(DATA, KIND)
    write_atomically(PLOT, plot(data))
    write_atomically(PAGE, filled(PAGE.read_text("utf-8"), data))


def main(
    redraw: Annotated[bool, typer.Option("--redraw", help="Use the stored figures.")] = False,
) -> None:
    """Regenerate the tables and the plot of what the standard costs in gates."""
    try:
        _regenerate(redraw)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(NOT_CHECKED) from None


if __name__ == "__main__":
    typer.run(main)
