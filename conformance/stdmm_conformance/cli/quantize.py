"""`stdmm quantize`."""

from typing import Annotated

import typer

from stdmm_conformance.cli._rounding import Rounding
from stdmm_conformance.cli._shared import taking
from stdmm_conformance.files.tensors.rounding import Options, quantize_file


@taking(Rounding)
def command(
    typed: Options,
    format: Annotated[
        str, typer.Argument(metavar="FORMAT", help="Such as mxfp4, mxfp8-e4m3 or nvfp4.")
    ],
    axis: Annotated[
        int, typer.Option(help="Where the blocks run: -1 for A or a layer's weights, -2 for B.")
    ] = -1,
    scale_rule: Annotated[
        str, typer.Option(metavar="RULE", help="For MX formats: floor, ceil, even or rceil.")
    ] = "floor",
    tensor_scale: Annotated[
        str | None, typer.Option(metavar="TENSOR", help="NVFP4's. By default it comes from X.")
    ] = None,
) -> None:
    """Quantize a tensor from a file, in blocks.

    -o writes a .safetensors file with the elements and their scales, which `stdmm matmul` takes as
    A or B. Without it, the values that they stand for are printed.
    """
    quantize_file({**typed, "tensor_scale": tensor_scale}, format, axis, scale_rule)
