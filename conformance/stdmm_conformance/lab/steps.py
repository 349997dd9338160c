"""The table of steps. Each is one command, which runs in the folder that becomes the archive."""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from stdmm_conformance.lab.machine import Gpu

PROGRAM = "./harness"
_STDMM = sys.executable, "-m", "stdmm_conformance"
# For each class, what is in the names of the captures of its instructions.
_CLASSES = {"unit-16": r"bf16", "unit-8": r"e4m3|fp8"}


class SkipError(Exception):
    """The step does not apply to this GPU."""


class Step(NamedTuple):
    """`command` is words, or makes them from the folder once the steps that it `needs` are done."""

    name: str
    seconds: int
    command: tuple[str, ...] | Callable[[Path], tuple[str, ...]]
    needs: tuple[str, ...] = ()
    brief: str = ""
    """Words to add for a brief run. Of two values for one option, the later holds."""
    may_find_fault: bool = False
    """Whether exit status 1 is a finding about the device, and no failure of the step."""
    alone: bool = False
    """Whether it waits for all earlier steps, and has its time kept for it."""


def _stdmm(
    name: str, seconds: int, *words: str, needs: tuple[str, ...] = (), brief: str = ""
) -> Step:
    return Step(name, seconds, (*_STDMM, *words), needs, brief, may_find_fault=True)


def _survey(name: str, target: str, *words: str, needs: tuple[str, ...] = (), format: str) -> Step:
    files = "--json", f"{name}.json", "--html", f"{name}.html"
    words = "survey", "--target", target, "--size", "large", *words, *files
    return _stdmm(name, 240, *words, needs=needs, brief=f"--size small --format {format}")


def _identify(name: str, target: str, needs: tuple[str, ...] = ()) -> Step:
    words = "identify", "--target", target, "--toml", f"{name}.toml"
    return _stdmm(name, 300, *words, needs=needs, brief="--format binary16 --count 1024")


def _suite(name: str, target: str, unit: str, captures: str, folder: Path) -> tuple[str, ...]:
    """The harness names its device's model in each capture, so the model is taken from there."""
    paths = [
        x for x in sorted((folder / captures).glob("*.txt")) if re.search(_CLASSES[unit], x.name)
    ]
    if not paths:
        raise SkipError(f"the GPU has no instruction for {unit}")
    model = re.search(r"^# model: (\S+)", paths[0].read_text(errors="replace"), re.MULTILINE)
    claim = "--class", unit, *(("--disclosed", model[1]) if model else ())
    return *_STDMM, "run", "--target", target, *claim, "--json", f"{name}.json"


def _instruction_steps(instruction: str) -> Iterator[Step]:
    program, captures = (PROGRAM, "--instruction", instruction), f"captures-{instruction}"
    target, built, captured = f"exec:{' '.join(program)}", ("build",), (f"capture-{instruction}",)
    record = *program, "--capture", captures, "--seed", "1"
    yield Step(captured[0], 60, record, built, brief="--count 8")
    for unit in _CLASSES:
        name = f"suite-{unit}-{instruction}"
        command = partial(_suite, name, target, unit, captures)
        yield Step(name, 300, command, captured, "--level smoke", may_find_fault=True)
    yield _stdmm(f"replay-{instruction}", 120, "replay", captures, needs=captured)
    yield _identify(f"identify-{instruction}", target, built)
    yield _survey(f"survey-{instruction}", target, needs=built, format="binary16")


def steps(gpu: Gpu, device: str) -> Iterator[Step]:
    """Every step, in the order in which they start. `device` is PyTorch's."""
    torch, ours = f"torch:{device}", f"stdmm-torch:{device}"
    yield Step("gpu", 30, gpu.query)
    yield Step("compiler", 30, (gpu.compiler, "--version"))
    yield Step("build", 180, gpu.build)
    check = "run", "--target", ours, "--level", "smoke", "--json", "stdmm-torch.json"
    yield _stdmm("stdmm-torch", 300, *check, brief="--case examples/*")
    yield _stdmm("fingerprint", 180, "fingerprint", "--device", device, brief="--dtype bfloat16")
    yield _survey("survey-torch", torch, format="binary32")
    yield _identify("identify-torch", torch)
    for instruction in gpu.instructions:
        yield from _instruction_steps(instruction)
    # The flags for reduced precision act only on 16-bit results.
    for format in ("bfloat16", "binary16"):
        words = "--format", format, "--out-format", format
        yield _survey(f"survey-torch-{format}", torch, *words, format=format)
    timing = sys.executable, "-m", "stdmm_conformance.lab.timing", device
    yield Step("timing", 60, timing, brief="--largest 64", alone=True)
