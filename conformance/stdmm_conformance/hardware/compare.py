"""Compare a CPU's instruction with its model: `python -m stdmm_conformance.hardware.compare`."""

from collections.abc import Iterator
from contextlib import closing
from subprocess import SubprocessError
from typing import Annotated

import numpy as np
import typer

from stdmm import InputError, load_model
from stdmm.core.formats import BFLOAT16, BINARY32
from stdmm.core.operands import Operand
from stdmm.devices import Model, dot_code
from stdmm_conformance.hardware.cpu import MODES, CpuProgram, cpu_name
from stdmm_conformance.hardware.inputs import hard_dots
from stdmm_conformance.system.status import NOT_CHECKED, WRONG

BATCH = 100_000
SHOWN = 10


def mismatches(program: CpuProgram, model: Model, cases: int, seed: int = 0) -> Iterator[str]:
    """Each case that differs, as a record of a capture file with the program's result."""
    rng = np.random.default_rng(seed)
    instruction, length = model.select(BFLOAT16, BFLOAT16), program.mode.length
    for start in range(0, cases, BATCH):
        dots = hard_dots(rng, BFLOAT16, BFLOAT16, BINARY32, min(BATCH, cases - start), length)
        columns = (array.tolist() for array in (*dots, program.run(dots)))
        for a, b, c, d in zip(*columns, strict=True):
            if dot_code(instruction, Operand(BFLOAT16, a), Operand(BFLOAT16, b), c) != d:
                words = " | ".join(" ".join(f"{x:04x}0000" for x in side) for side in (a, b))
                yield f"{program.name} bfloat16 bfloat16 {length} | {words} | {c:08x} | {d:08x}"


def main(
    mode: Annotated[str, typer.Argument(help=", ".join(MODES))],
    cases: Annotated[int, typer.Option(min=1)] = 10_000_000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Exit status: 0 every case matches, 1 some differ, 2 the instruction could not be run."""
    if mode not in MODES:
        raise typer.BadParameter(f"choose from {', '.join(MODES)}")
    model, differing = load_model(MODES[mode].model), 0
    try:
        with closing(CpuProgram(mode)) as program:
            for record in mismatches(program, model, cases, seed):
                differing += 1
                if differing <= SHOWN:
                    print(record)
    except (NotImplementedError, InputError, SubprocessError) as error:
        print(f"{mode}: not checked: {error}")
        raise typer.Exit(NOT_CHECKED) from None
    kind = "emulation" if program.emulated else "the real instruction"
    print(f"{mode} ({kind}, {cpu_name()}): {cases - differing:,} of {cases:,} match {model.name}")
    if differing:
        raise typer.Exit(WRONG)


if __name__ == "__main__":
    typer.run(main)
