"""`stdmm compare`."""

from typing import Annotated

import typer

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
) -> None:
    """Give the metrics of `stdmm mismatch` for tensors saved on real machines.

    Tensors are paired by name. The names logits, tokens, experts, scores and answers have a
    meaning. It exits 0 if all bits are equal, and 1 if any differ.
    """
    from stdmm_conformance.studies.mismatch import publishing, saved

    publishing.check_destinations(json, html)
    found, equal = saved.compare(reference, target, not tensor, format)
    publishing.publish(found, json, html)
    raise typer.Exit(0 if equal else 1)
