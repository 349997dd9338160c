"""`stdmm replay`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm import load_model
from stdmm_conformance.hardware.replaying import replay_files


def command(
    files: Annotated[
        list[Path],
        typer.Argument(help="Capture files, MATLAB-tensor-core's recordings, or folders of them."),
    ],
    model: Annotated[
        str | None,
        typer.Option(help="A model's name or TOML file, in place of the one each capture names."),
    ] = None,
) -> None:
    """Check results recorded on hardware against a device model, bit for bit."""
    raise typer.Exit(replay_files(files, None if model is None else load_model(model)))
