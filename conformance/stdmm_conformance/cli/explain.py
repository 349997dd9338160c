"""`stdmm explain`."""

import re
from typing import Annotated, Any

import typer

from stdmm import InputError
from stdmm.core.operation import PROFILES
from stdmm_conformance.cli._product import Product, checked_matmul, takes_product


def _index(text: str) -> tuple[int, ...]:
    parts = text.strip(" []()").replace(",", " ").split()
    if not all(re.fullmatch(r"-?[0-9]{1,18}", part) for part in parts):
        raise InputError(f"--index is {text!r}: give integers counted from 0, as in --index 3,7")
    return tuple(map(int, parts))


def _both(arguments: dict[str, Any], against: str) -> list[dict[str, Any]]:
    """The two calls. --accumulator is for the device, but both round into one format."""
    calls = [arguments | {"arithmetic": name} for name in (arguments["arithmetic"], against)]
    profiles = [call for call in calls if call["arithmetic"].lower() in PROFILES]
    if len(profiles) == 1:
        format = arguments["out_format"] or arguments["accumulator"]
        profiles[0] |= {"accumulator": None, "out_format": format}
    return calls


def _first_difference(calls: list[dict[str, Any]]) -> tuple[int, ...] | None:
    from stdmm.arrays.reading import first_offender, read

    left, right = (read(checked_matmul(call), "d").codes for call in calls)
    differs = left != right
    if differs.size > 1:
        print(f"{differs.sum()} of {differs.size} elements differ.")
    return first_offender(differs, "d")[0] if differs.any() else None


@takes_product
def command(
    product: Product,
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
    from stdmm_conformance import explain

    arguments = product.arguments()
    calls = [arguments] if against is None else _both(arguments, against)
    if index is not None:
        element: tuple[int, ...] | None = _index(index)
    else:
        element = None if against is None else _first_difference(calls)
    traces = [explain.trace_element(**call, index=element) for call in calls]
    if against is None:
        print(*explain.render(traces[0], full), sep="\n")
    else:
        print(*explain.render_comparison(traces[0], traces[1], full), sep="\n")
    if any(trace.code != trace.library_code for trace in traces):
        raise typer.Exit(1)
