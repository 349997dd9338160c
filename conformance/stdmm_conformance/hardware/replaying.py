"""Replaying capture files on device models, and printing what differs."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

from stdmm import InputError
from stdmm.devices import Model
from stdmm.devices.loading import named_model
from stdmm_conformance.hardware.captures import Capture, Replay, read_capture, replay
from stdmm_conformance.hardware.recordings import is_recording, read_recording, results_of
from stdmm_conformance.system.status import NOT_CHECKED, PASSED, WRONG

SHOWN_MISMATCHES = 5


def _expand(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted([*path.rglob("*.txt"), *path.rglob("*.txt.gz")])
    if not files:
        raise InputError(f"{path} holds no .txt or .txt.gz file: name the captures themselves")
    return files


def _readers(given: list[Path]) -> dict[Path, Callable[[Path], Capture]]:
    """Each set of records once, with what reads it."""
    readers: dict[Path, Callable[[Path], Capture]] = {}
    for path in chain.from_iterable(map(_expand, given)):
        if is_recording(path):
            readers |= dict.fromkeys(results_of(path), read_recording)
        else:
            readers[path] = read_capture
    return readers


def _replay_file(path: Path, capture: Capture, model: Model | None) -> Replay:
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


def replay_files(files: list[Path], model: Model | None) -> int:
    """Replay each on `model`, or on the one that it names. Returns the exit status."""
    outcomes = [_replay_file(path, read(path), model) for path, read in _readers(files).items()]
    matched = sum(outcome.matched for outcome in outcomes)
    differing = sum(len(outcome.mismatches) for outcome in outcomes)
    unchecked = sum(len(outcome.unsupported) for outcome in outcomes)
    print(f"{matched:,} of {matched + differing + unchecked:,} records match")
    return WRONG if differing else NOT_CHECKED if unchecked else PASSED
