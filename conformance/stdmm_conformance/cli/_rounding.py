"""The options that `convert` and `quantize` share."""

from dataclasses import dataclass
from typing import Annotated

import typer

from stdmm_conformance.cli._text_options import Cells, Separator, Shape, Skip


@dataclass(frozen=True)
class Rounding:
    """Arguments of `stdmm.convert` and `stdmm.quantize`, as they are typed."""

    x: Annotated[str, typer.Argument(metavar="X", help="FILE, FILE:NAME or '[1, 2; 3, 4]'.")]
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="FILE", help="Write here, instead of printing CSV."),
    ] = None
    rounding: Annotated[
        str, typer.Option(metavar="MODE", help="rne, rna, rtz, rup, rdn, rto or stochastic.")
    ] = "rne"
    x_format: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help="X's format: needed for raw bytes and inexact text."),
    ] = None
    random_bits: Annotated[
        str | None, typer.Option(metavar="TENSOR", help="For stochastic: an integer a value.")
    ] = None
    random_width: Annotated[
        int | None,
        typer.Option(metavar="N", help="Their bits. By default, their unsigned dtype's."),
    ] = None
    engine: Annotated[
        str, typer.Option(metavar="NAME", help="auto or reference. Both give the same bits.")
    ] = "auto"
    separator: Separator = None
    cells: Cells = None
    skip: Skip = None
    shape: Shape = None
