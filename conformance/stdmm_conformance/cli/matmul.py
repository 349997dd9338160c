"""`stdmm matmul`."""

import sys
from typing import Annotated

import typer

from stdmm.arrays.reading import read
from stdmm_conformance.cli._product import Product
from stdmm_conformance.cli._shared import taking
from stdmm_conformance.files.tensors import check_destination, text, write_tensor
from stdmm_conformance.files.tensors.product import Options, checked_matmul, read_product


@taking(Product)
def command(
    product: Options,
    out: Annotated[
        str | None,
        typer.Option("--out", "-o", metavar="FILE", help="Write here, instead of printing CSV."),
    ] = None,
) -> None:
    """Multiply two tensors from files, to the bit.

    Computes project(alpha * (c + A @ B) + beta * bias). Files are .npy, .npz, .safetensors or CSV.
    Text is rounded once, from its exact value, into the format that you name.
    """
    if out is not None:
        check_destination(out)
    result = checked_matmul(read_product(product))
    if out is None:
        sys.stdout.write(text.csv_text(read(result, "the result")))
    else:
        write_tensor(out, result)
