"""`stdmm verilog`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm.files import write_atomically
from stdmm_conformance.files.outputs import check_outputs


def command(
    name: Annotated[str, typer.Argument(metavar="CLASS", help="unit-16, unit-8 or unit-mx.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FILE", help="Write here, instead of printing."),
    ] = None,
) -> None:
    """Write the Verilog of a unit that conforms in a class."""
    from stdmm_conformance.targets.rtl import unit_verilog

    check_outputs([out])
    text = unit_verilog(name.strip().lower())
    if out is None:
        print(text, end="")
    else:
        write_atomically(out, text)
