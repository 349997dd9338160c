"""`stdmm replay`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm import InputError, load_model
from stdmm.devices import Model
from stdmm.devices.loading import named_model
from stdmm_conformance.hardware.captures import Replay, read_capture, replay
from stdmm_conformance.system.status import NOT_CHECKED, WRONG

SHOWN_MISMATCHES = 5


def _expand(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted([*path.rglob("*.txt"), *path.rglob("*.txt.gz")])
    if not files:
        raise InputError(f"{path} holds no .txt or .txt.gz file: name the captures themselves")
    return files


def _replay_file(path: Path, model: Model | None) -> Replay:
    capture = read_capture(path)
    if model is None:
        try:
            if not capture.model:
                raise InputError("it has no '# model:' line")
            model = named_model(capture.model)
        except InputError as error:
            raise InputError(f"cannot replay {path}: {error}. Name a model with --model") from None
    outcome = replay(capture, model)
    print(f"{path}: {outcome.matched:,} of {len(capture.records):,} match {model.name}")
    digits = capture.accumulator.bits // 4
    for record, code in outcome.mismatches[:SHOWN_MISMATCHES]:
        print(f"  line {record.line}: recorded {record.d:0{digits}x}, model {code:0{digits}x}")
    if len(outcome.mismatches) > SHOWN_MISMATCHES:
        print(f"  and {len(outcome.mismatches) - SHOWN_MISMATCHES:,} more differ")
    if outcome.unsupported:
        record, reason = outcome.unsupported[0]
        print(f"  {len(outcome.unsupported):,} not checked, from line {record.line}: {reason}")
    return outcome


def command(
    files: Annotated[list[Path], typer.Argument(help="Capture files, or folders of them.")],
    model: Annotated[
        str | None,
        typer.Option(help="A model's name or TOML file, in place of the one each capture names."),
    ] = None,
) -> None:
    """Check results recorded on hardware against a device model, bit for bit."""
    chosen = None if model is None else load_model(model)
    outcomes = [_replay_file(path, chosen) for given in files for path in _expand(given)]
    matched = sum(outcome.matched for outcome in outcomes)
    differing = sum(len(outcome.mismatches) for outcome in outcomes)
    unchecked = sum(len(outcome.unsupported) for outcome in outcomes)
    print(f"{matched:,} of {matched + differing + unchecked:,} records match")
    if differing or unchecked:
        raise typer.Exit(WRONG if differing else NOT_CHECKED)
