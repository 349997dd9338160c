"""`stdmm convert`."""

from typing import Annotated

import typer

from stdmm_conformance.cli._rounding import Rounding
from stdmm_conformance.cli._shared import taking
from stdmm_conformance.files.tensors.rounding import Options, convert_file


@taking(Rounding)
def command(
    typed: Options,
    format: Annotated[str, typer.Argument(metavar="FORMAT", help="Such as bfloat16 or e4m3.")],
    saturate: Annotated[
        bool, typer.Option("--saturate", help="Overflow gives the largest finite value.")
    ] = False,
) -> None:
    """Round each value of a tensor from a file once, into a format.

    Files are those of `stdmm matmul`. A block-scaled X is taken at its exact values.
    """
    convert_file(typed, format, saturate)
