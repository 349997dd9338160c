"""Checking whole theorems, with every lemma that they rest on, on several processes."""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from stdmm.files import write_atomically
from stdmm_proofs import checking
from stdmm_proofs.controls import CONTROLS, Control
from stdmm_proofs.query import Lemma, case_name
from stdmm_proofs.registry import Theorem
from stdmm_proofs.solver import Answer
from stdmm_proofs.symbolic.loader import Core
from stdmm_proofs.witnesses import stored_witnesses

UNFIT = LookupError, TypeError, ValueError, AttributeError, NameError, ArithmeticError


class Job(NamedTuple):
    """One case of a lemma, by its place. With a control, the lemma has to notice that edit."""

    lemma: str
    case: int
    control: Control | None = None


class Checked(NamedTuple):
    """What came of a job. `detail` has a counterexample, or why there is no answer."""

    job: Job
    label: str
    verdict: str
    cpu_seconds: float
    detail: str
    used: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Result:
    """A theorem's outcome: its own `checks`, and as `support` those of the lemmas that it uses."""

    theorem: Theorem
    checks: list[Checked]
    support: list[Checked]

    @property
    def failures(self) -> list[Checked]:
        return [each for each in self.checks + self.support if each.verdict != checking.HOLDS]

    @property
    def is_wrong(self) -> bool:
        """Some check gave the wrong answer, as opposed to none."""
        return any(checked.verdict != checking.UNKNOWN for checked in self.failures)

    @property
    def verdict(self) -> str:
        if self.failures:
            return "FAILED" if self.is_wrong else "UNKNOWN"
        return "witnessed" if self.theorem.group == "false" else "proved"


def _cases(lemma: Lemma, full: bool = False) -> list[Job]:
    count = len(lemma.cases) + (len(lemma.full_cases) if full else 0)
    return [Job(lemma.name, place) for place in range(count)]


def _controls(lemma: Lemma) -> list[Job]:
    if lemma.control is not None:
        return [Job(lemma.name, 0, Control("control", (), lemma.name, "", lemma.control))]
    names = [case_name(case) for case in lemma.cases]
    own = [control for control in CONTROLS if control.lemma == lemma.name]
    return [Job(lemma.name, names.index(each.case) if each.case else 0, each) for each in own]


def _noticed(lemma: Lemma, case: tuple[object, ...], control: Control) -> checking.Outcome:
    if lemma.control is None:
        posed = checking.Posed(lemma, case, control.edit)
        return posed.find(posed.is_broken, checking.HOLDS, checking.BLIND)
    # The stored witness serves, and spares a second search.
    key = lemma.theorem, case_name(case)
    unknowns = {(x["theorem"], x["case"]): x["unknowns"] for x in stored_witnesses()}[key]
    verdict = checking.NO_WITNESS
    if checking.replay(lemma, case, unknowns)[0]:
        survives = checking.replay(lemma, case, unknowns, Core(control.edit))[0]
        verdict = checking.BLIND if survives else checking.HOLDS
    return checking.Outcome(verdict, "", Answer("sat", unknowns))


def run(job: Job, export: Path | None = None) -> Checked:
    lemma, started = checking.lemmas()[job.lemma], time.process_time()
    case, used = lemma.case(job.case), frozenset[str]()
    parts = lemma.name, job.control.name if job.control else case_name(case)
    label = ".".join(filter(None, parts))
    try:
        if job.control is None:
            posed = checking.Posed(lemma, case)
            outcome, used = posed.check(), frozenset(posed.query.used)
        else:
            outcome = _noticed(lemma, case, job.control)
    except UNFIT as error:
        reason = f"the lemma does not fit the installed core: {error!r}"
        return Checked(job, label, checking.UNKNOWN, time.process_time() - started, reason)
    if export is not None and outcome.script:
        text = outcome.script.replace("\n", f"\n(set-info :status {outcome.answer.status})\n", 1)
        write_atomically(export / f"{lemma.theorem}.{label}.smt2", text)
    detail = ", ".join(f"{key} = {x}" for key, x in sorted(outcome.answer.model.items()))
    return Checked(job, label, outcome.verdict, time.process_time() - started, detail, used)


def _result(
    theorem: Theorem, jobs: list[Job], start: Callable[[Job], Callable[[], Checked]], stop: bool
) -> Result:
    result, seen = Result(theorem, [], []), {job.lemma for job in jobs}
    waiting = [(start(job), result.checks) for job in jobs]
    # The list grows as each query names the lemmas that it used.
    for finish, listed in waiting:
        listed.append(checked := finish())
        if stop and checked.verdict != checking.HOLDS:
            break
        for name in sorted(checked.used - seen):
            seen.add(name)
            waiting.extend((start(job), result.support) for job in _cases(checking.lemmas()[name]))
    return result


def check_theorems(
    theorems: Sequence[Theorem],
    full: bool = False,
    workers: int = 1,
    export: Path | None = None,
    fail_fast: bool = False,
) -> Iterator[Result]:
    """The result of each theorem, in order. No job is run twice."""
    spawn = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, spawn) if workers > 1 else None

    @cache
    def start(job: Job) -> Callable[[], Checked]:
        return pool.submit(run, job, export).result if pool else cache(partial(run, job, export))

    own = {
        theorem: [
            job
            for lemma in checking.lemmas_of(theorem.name)
            for job in _cases(lemma, full) + _controls(lemma)
        ]
        for theorem in theorems
    }
    try:
        for job in (job for jobs in own.values() for job in jobs):
            start(job)
        for theorem, jobs in own.items():
            yield (result := _result(theorem, jobs, start, fail_fast))
            if fail_fast and result.failures:
                return
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
