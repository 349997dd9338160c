"""`stdmm separate`."""

from typing import Annotated

import typer

from stdmm_conformance.identify.contrast import show_separation

Accumulator = Annotated[str | None, typer.Option(metavar="FORMAT", help="Such as binary16.")]
Seed = Annotated[int, typer.Option(metavar="S", min=0, help="Which inputs to draw.")]
_MODEL = "A profile, a device, or its TOML file."


def command(
    first: Annotated[str, typer.Argument(metavar="X", help=_MODEL)],
    second: Annotated[str, typer.Argument(metavar="Y", help=_MODEL)],
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="A[,B]", help="Repeatable. [default: all in common]"),
    ] = None,
    accumulator: Accumulator = None,
    seed: Seed = 0,
) -> None:
    """Find a small input on which two arithmetics differ.

    Exit status: 0 found, 1 there is none or none was found, 2 they have no format in common.
    """
    raise typer.Exit(show_separation(first, second, formats or [], accumulator, seed))
