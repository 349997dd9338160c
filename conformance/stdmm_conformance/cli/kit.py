"""`stdmm kit`."""

from pathlib import Path
from typing import Annotated

import typer

import stdmm
from stdmm_conformance.cli import _suite_options as shared
from stdmm_conformance.files.outputs import check_outside
from stdmm_conformance.system.extras import how_to_install


def command(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new folder.")],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME_OR_FILE", help="Add a device model; repeatable."),
    ] = None,
    shape: Annotated[
        str,
        typer.Option(metavar="MxNxK", help="The vectors' shape. With no K, the arithmetic's own."),
    ] = "16x8",
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="C", help="The vectors' unit class; unit-16 if absent."),
    ] = None,
    level: shared.Level = "smoke",
    count: Annotated[
        int | None, typer.Option(metavar="N", help="The number of soak cases; 100 if absent.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="S", min=0, help="The seed of the soak cases; 0 if absent."),
    ] = None,
) -> None:
    """Write a golden model in C, with DPI-C, a scoreboard and vectors, for your own testbench."""
    from stdmm_conformance.kit.folder import UNIT, Vectors, write_kit
    from stdmm_conformance.kit.steps import Shape
    from stdmm_conformance.suite.selection import select

    check_outside(folder, [])
    selection = select(level, classes=classes or ["unit-16"])
    soak = {name: x for name, x in (("count", count), ("seed", seed)) if x is not None}
    if soak and selection.level != "soak":
        raise stdmm.InputError("--count and --seed choose soak cases: add --level soak")
    models = list(dict.fromkeys(map(stdmm.load_model, model or ())))
    files = write_kit(folder, models, Vectors(selection, Shape.parse(shape), **soak))
    print(
        f"Wrote the kit to {folder}, with {sum(x.count for x in files):,} steps of vectors at the "
        f"level {selection.level}. Its README.md says what to do next."
    )
    for name in sorted({x.name for x in models} - {x.arithmetic for x in files}):
        print(f"{name} has no vectors, as no case chosen fits its instructions: see --class.")
    if not (folder / UNIT).exists():
        print(f"It lacks {UNIT}, the example's unit: {how_to_install('rtl')}.")
