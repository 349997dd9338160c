"""Running steps side by side, within one deadline, whatever any of them does."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stdmm_conformance.lab.machine import search_path
from stdmm_conformance.lab.steps import SkipError, Step

DONE, FAILED, TIMED_OUT, SKIPPED = "done", "failed", "timed out", "skipped"
GRACE_SECONDS = 10.0
"""How long a step has, after SIGTERM, to write what it has found."""
_POLL_SECONDS = 0.1
# Python ends with status 1 after this, just as stdmm does after a finding.
_CRASHES = "Traceback (most recent call last)", "No module named"


class Record(NamedTuple):
    """What became of a step."""

    name: str
    outcome: str
    detail: str
    command: Sequence[str] = ()
    status: int | None = None
    seconds: float = 0.0


def _end(process: subprocess.Popen[bytes]) -> None:
    """Stop a step that is still running, and whatever it has started."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_SECONDS if number == signal.SIGTERM else 1)


@dataclass
class Runner:
    """`deadline` is on the clock of `time.monotonic`. Bringing it forward stops every step."""

    folder: Path
    deadline: float
    is_brief: bool = False

    def _execute(self, step: Step, command: Sequence[str], kept: float) -> Record:
        start, log = time.monotonic(), self.folder / f"{step.name}.log"
        environment = os.environ | {"PATH": search_path(), "PYTHONUNBUFFERED": "1"}
        with log.open("wb") as file:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        while process.poll() is None:
            if time.monotonic() > min(start + step.seconds, self.deadline - kept):
                _end(process)
                taken = round(time.monotonic() - start, 1)
                return Record(step.name, TIMED_OUT, "it was stopped", command, None, taken)
            time.sleep(_POLL_SECONDS)
        text, status = log.read_text(errors="replace"), process.returncode
        is_finding = status == 1 and step.may_find_fault and not any(x in text for x in _CRASHES)
        last = "".join(filter(str.isprintable, text.strip().rpartition("\n")[2]))[:300].strip()
        outcome = DONE if status == 0 or is_finding else FAILED
        return Record(step.name, outcome, last, command, status, round(time.monotonic() - start, 1))

    def _run(self, step: Step, earlier: dict[str, Future[Record]], kept: float) -> Record:
        wait(earlier.values() if step.alone else [])
        for name in step.needs:
            if earlier[name].result().outcome != DONE:
                return Record(step.name, SKIPPED, f"it needs the step {name}")
        if time.monotonic() > self.deadline - kept:
            return Record(step.name, TIMED_OUT, "no time was left to start it")
        try:
            command = step.command(self.folder) if callable(step.command) else step.command
            return self._execute(step, [*command, *step.brief.split() * self.is_brief], kept)
        except SkipError as reason:
            return Record(step.name, SKIPPED, str(reason))
        except FileNotFoundError as error:
            advice = "install it, or put it on PATH"
            return Record(step.name, FAILED, f"there is no {error.filename}: {advice}")
        except OSError as error:
            return Record(step.name, FAILED, str(error))

    def run(self, steps: Sequence[Step], jobs: int, tell: Callable[[Record], None]) -> list[Record]:
        """Start each step in turn, with at most `jobs` at a time, and `tell` of each as it ends."""
        futures: dict[str, Future[Record]] = {}
        with ThreadPoolExecutor(jobs) as pool:
            for number, step in enumerate(steps):
                kept = sum(later.seconds for later in steps[number + 1 :] if later.alone)
                futures[step.name] = future = pool.submit(self._run, step, dict(futures), kept)
                future.add_done_callback(lambda x: tell(x.result()))
        return [future.result() for future in futures.values()]
