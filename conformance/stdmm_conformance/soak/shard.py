"""Running one shard of a soak, and saving its place."""

import re
import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import count as count_from
from itertools import islice
from pathlib import Path

from stdmm import InputError
from stdmm.files import is_stream
from stdmm_conformance.files.outputs import write_report
from stdmm_conformance.reports.terminal import with_progress
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.runner import FAILED, judge_answer, run_cases
from stdmm_conformance.soak.cases import SoakCases
from stdmm_conformance.soak.state import MAX_FAILURES_KEPT, Soak
from stdmm_conformance.system.interruption import Interruption
from stdmm_conformance.targets.base import Target

SAVE_SECONDS = 10


def parse_shard(text: str) -> tuple[int, int]:
    """I and N, from I/N."""
    match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if match is None or int(match[1]) >= int(match[2]):
        raise InputError(f"--shard is {text!r}: write I/N, with I from 0 to N - 1, such as 0/8")
    return int(match[1]), int(match[2])


def open_soak(
    run: Run, seed: int, shard: int, shards: int, saved: Soak | None, path: Path | None
) -> Soak:
    """A new record, or else the saved one, if the same target is to go on with the same cases."""
    fresh = Soak(run, seed, shards, {shard: 0})
    if saved is None or path is None:
        return fresh
    fix = "repeat its options to resume it, or name a new file"
    fresh.require_same_stream(saved, path, fix)
    if list(saved.done) != [shard]:
        raise InputError(f"{path} holds the shards {list(saved.done)}, not {shard}: {fix}")
    saved.run.claim, saved.run.options = run.claim, run.options
    return saved


def _picked(ids: tuple[str, ...]) -> list[int]:
    if not all(re.fullmatch(r"soak/[0-9]{1,18}", id) for id in ids):
        raise InputError("a soak case's id is soak/NUMBER: give that to --case")
    return [int(id.split("/")[1]) for id in ids]


def run_soak(
    soak: Soak, target: Target, count: int | None, fail_fast: bool, path: Path | None
) -> None:
    """Go on until the shard has asked `count` cases, or until it is stopped."""
    (shard, done), run = next(iter(soak.done.items())), soak.run
    numbers: Iterable[int] = count_from(shard + done * soak.shards, soak.shards)
    if run.selection.ids:
        numbers, count = _picked(run.selection.ids)[done:], len(run.selection.ids)
    cases, soak.wanted[shard] = SoakCases(run.suite, run.claim, soak.seed), count
    remaining = None if count is None else max(count - done, 0)
    shown = with_progress(map(cases.case, islice(numbers, remaining)), remaining)
    # A stream is added to, so it gets the last record alone.
    place, saved_at = None if path is None or is_stream(path) else path, time.monotonic()
    with Interruption() as interruption:
        for outcome in run_cases(target, shown, fail_fast):
            if (
                outcome.status == FAILED
                and outcome.answer
                and len(run.outcomes) < MAX_FAILURES_KEPT
            ):
                # The fast engines answer soak cases, and the reference has the last word.
                expected = cases.expected(outcome.case.question, "reference")
                outcome = judge_answer(replace(outcome.case, expected=expected), outcome.answer)
            with interruption.deferred():
                soak.record(shard, outcome)
                run.problems += [x for x in target.problems if x not in run.problems]
                if place is not None and time.monotonic() - saved_at > SAVE_SECONDS:
                    write_report(place, soak.text())
                    saved_at = time.monotonic()
    run.notes = list(dict.fromkeys([*run.notes, *target.notes]))
    if path is not None:
        write_report(path, soak.text())
