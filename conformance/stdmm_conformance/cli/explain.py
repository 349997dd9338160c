"""`stdmm explain`."""

import re
from typing import Annotated

import typer

from stdmm import InputError
from stdmm_conformance.cli._product import Product
from stdmm_conformance.cli._shared import taking
from stdmm_conformance.files.tensors.product import Options, read_product
from stdmm_conformance.files.terminal import wrapped


def _index(text: str) -> tuple[int, ...]:
    parts = text.strip(" []()").replace(",", " ").split()
    if not all(re.fullmatch(r"-?[0-9]{1,18}", part) for part in parts):
        raise InputError(f"--index is {text!r}: give integers counted from 0, as in --index 3,7")
    return tuple(map(int, parts))


def _show_rounding(source: str, text: str) -> None:
    """It is part of the trace, whose true value is that of the rounded numbers."""
    print(wrapped(f"{source}: {text}. The true value below is that of the numbers as read."))


@taking(Product)
def command(
    product: Options,
    index: Annotated[
        str | None,
        typer.Option(
            metavar="I,J",
            help="The element. By default the first; with --against, the first that differs.",
        ),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A second arithmetic: show where the two part."),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Leave out no product or block.")] = False,
) -> None:
    """Trace one element of a product, step by step.

    It takes the inputs of `stdmm matmul`, and shows the products, what was cut, and each rounding.
    """
    from stdmm_conformance.explain.product import show_element

    element = None if index is None else _index(index)
    raise typer.Exit(show_element(read_product(product, _show_rounding), element, against, full))
