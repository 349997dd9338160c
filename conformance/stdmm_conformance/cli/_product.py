"""The options that describe one product, which `matmul` and `explain` share."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from stdmm_conformance.cli._text_options import Cells, Separator, Shape, Skip


def _tensor(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="TENSOR", help=text)


def _format(text: str) -> Any:
    return typer.Option(metavar="FORMAT", help=text)


@dataclass(frozen=True)
class Product:
    """The arguments of `stdmm.matmul`, as they are typed."""

    a: Annotated[str, typer.Argument(metavar="A", help="FILE, FILE:NAME or '[1, 2; 3, 4]'.")]
    b: Annotated[str, typer.Argument(metavar="B", help="The right operand, likewise.")]
    c: Annotated[str | None, _tensor("--c", "The addend, which starts the accumulator.")] = None
    arithmetic: Annotated[
        str, typer.Option(metavar="NAME", help="exact, blocked, a device, or its TOML file.")
    ] = "exact"
    out_format: Annotated[
        str | None, _format("By default binary32; binary64 or int32 for such operands.")
    ] = None
    rounding: Annotated[
        str, typer.Option(metavar="MODE", help="The last step's: rne, rna, rtz, rup, rdn or rto.")
    ] = "rne"
    saturate: Annotated[
        bool, typer.Option("--saturate", help="Overflow gives the largest finite value.")
    ] = False
    alpha: Annotated[str | None, _tensor("--alpha", "The factor of the sum.")] = None
    beta: Annotated[str | None, _tensor("--beta", "The factor of the bias: one number.")] = None
    bias: Annotated[str | None, _tensor("--bias", "Added before the last rounding.")] = None
    split: Annotated[
        int | None, typer.Option(help="Give each segment of K of this length an accumulator.")
    ] = None
    a_format: Annotated[str | None, _format("A's format: needed for text and raw bytes.")] = None
    b_format: Annotated[str | None, _format("B's, likewise.")] = None
    c_format: Annotated[str | None, _format("c's: needed for raw bytes and inexact text.")] = None
    alpha_format: Annotated[str | None, _format("alpha's, likewise.")] = None
    beta_format: Annotated[str | None, _format("beta's, likewise.")] = None
    bias_format: Annotated[str | None, _format("The bias's, likewise.")] = None
    transpose_a: Annotated[bool, typer.Option("--transpose-a", help="Swap A's last two axes.")] = (
        False
    )
    transpose_b: Annotated[
        bool, typer.Option("--transpose-b", help="Swap B's, as a layer's weights need.")
    ] = False
    accumulator: Annotated[
        str | None, _format("For device models: binary16 selects half-precision accumulation.")
    ] = None
    engine: Annotated[
        str, typer.Option(metavar="NAME", help="auto or reference. Both give the same bits.")
    ] = "auto"
    a_scales: Annotated[
        str | None, _tensor("--a-scales", "Factors for A as it is stored: one a block or tile.")
    ] = None
    b_scales: Annotated[str | None, _tensor("--b-scales", "B's, likewise.")] = None
    separator: Separator = None
    cells: Cells = None
    skip: Skip = None
    shape: Shape = None
