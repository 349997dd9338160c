"""`stdmm compare`."""

from typing import Annotated

import typer

from stdmm_conformance.cli._text_options import Cells, Separator, Shape, Skip
from stdmm_conformance.cli.mismatch import Html, Json


def command(
    reference: Annotated[
        str, typer.Argument(help="A .npy, .npz, safetensors or CSV file, or FILE:NAME.")
    ],
    target: Annotated[str, typer.Argument(help="The same tensors, from another machine.")],
    tensor: Annotated[
        bool, typer.Option("--tensor", help="The files' one tensor is not logits.")
    ] = False,
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="The format, where a file does not say.")
    ] = None,
    json: Json = None,
    html: Html = None,
    separator: Separator = None,
    cells: Cells = None,
    skip: Skip = None,
    shape: Shape = None,
) -> None:
    """Give the metrics of `stdmm mismatch` for tensors saved on real machines.

    Tensors are paired by name. The names logits, tokens, experts, scores and answers have a
    meaning. It exits 0 if all bits are equal, and 1 if any differ.
    """
    from stdmm_conformance.files.tensors import text_files
    from stdmm_conformance.files.tensors.hints import hints_for
    from stdmm_conformance.studies.mismatch import publishing, saved

    publishing.check_destinations(json, html)
    typed = {"separator": separator, "cells": cells, "skip": skip, "shape": shape}
    hints = hints_for(text_files((reference, target)), typed)
    found, equal = saved.compare(reference, target, not tensor, format, hints)
    publishing.publish(found, json, html)
    raise typer.Exit(0 if equal else 1)
