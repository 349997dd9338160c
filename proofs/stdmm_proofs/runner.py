"""Checking whole theorems, on several processes."""

import multiprocessing
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from stdmm.files import write_atomically
from stdmm_proofs import checking
from stdmm_proofs.query import case_name
from stdmm_proofs.registry import Theorem


class Job(NamedTuple):
    """One case of a theorem's lemma, by their places. No case means the lemma's control."""

    theorem: str
    lemma: int
    case: int | None
    export: Path | None


class Checked(NamedTuple):
    """What came of a job. `detail` has a counterexample, or why there is no answer."""

    job: Job
    label: str
    verdict: str
    cpu_seconds: float
    detail: str


@dataclass(frozen=True)
class Result:
    theorem: Theorem
    checks: list[Checked]

    @property
    def failures(self) -> list[Checked]:
        return [checked for checked in self.checks if checked.verdict != checking.HOLDS]

    @property
    def is_wrong(self) -> bool:
        """Some check gave the wrong answer, as opposed to none."""
        return any(checked.verdict != checking.UNKNOWN for checked in self.failures)

    @property
    def verdict(self) -> str:
        if self.failures:
            return "FAILED" if self.is_wrong else "UNKNOWN"
        if self.theorem.group == "false":
            return "witnessed"
        return "composed" if self.theorem.paper else "proved"


def _jobs(theorem: Theorem, full: bool, export: Path | None) -> Iterator[Job]:
    for index, lemma in enumerate(checking.lemmas_of(theorem.name)):
        count = len(lemma.cases) + (len(lemma.full_cases) if full else 0)
        for case in (*range(count), None):
            yield Job(theorem.name, index, case, export)


def _run(job: Job) -> Checked:
    lemma, started = checking.lemmas_of(job.theorem)[job.lemma], time.process_time()
    case = None if job.case is None else (lemma.cases + lemma.full_cases)[job.case]
    name = "control" if case is None else case_name(case)
    label = ".".join(part for part in (lemma.claim.__name__, name) if part)
    try:
        outcome = checking.control(lemma) if case is None else checking.check(lemma, case)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        reason = f"the lemma does not fit the installed core: {error!r}"
        return Checked(job, label, checking.UNKNOWN, time.process_time() - started, reason)
    if job.export is not None:
        text = outcome.script.replace("\n", f"\n(set-info :status {outcome.answer.status})\n", 1)
        write_atomically(job.export / f"{job.theorem}.{label}.smt2", text)
    detail = ", ".join(f"{key} = {x:#x}" for key, x in sorted(outcome.answer.model.items()))
    return Checked(job, label, outcome.verdict, time.process_time() - started, detail)


def _checks(jobs: list[Job], workers: int) -> Iterator[Checked]:
    if workers == 1:
        yield from map(_run, jobs)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(_run, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def check_theorems(
    theorems: Sequence[Theorem], full: bool = False, workers: int = 1, export: Path | None = None
) -> Iterator[Result]:
    """The result of each theorem, in order."""
    by_name = {theorem.name: theorem for theorem in theorems}
    jobs = [job for theorem in theorems for job in _jobs(theorem, full, export)]
    for name, checks in groupby(_checks(jobs, workers), lambda checked: checked.job.theorem):
        yield Result(by_name[name], list(checks))
