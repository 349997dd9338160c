"""Searching the suite for a case that catches each mutant, in each place where it can show."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import NamedTuple

from stdmm_conformance.mutants import all_mutants
from stdmm_conformance.mutants.mutant import ANY, UNIT, Mutant
from stdmm_conformance.operations.question import Question
from stdmm_conformance.running.judge import compare
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import classes_of
from stdmm_conformance.suite.versions import load_suite

Place = tuple[str, str | None, str, str]
"""An operation, a profile and two formats."""


@dataclass(frozen=True)
class Score:
    """One mutant's results, by profile and format."""

    name: str
    caught: dict[str, str]
    """The id of a case that catches it."""
    missed: list[str]
    exempt: dict[str, str]
    """What the fault needs and the format lacks."""


def _place(question: Question) -> Place:
    a, b = question.operands if question.record.listed_by_operands else [question.destination] * 2
    return question.record.kin, question.profile, a, b


def _work(case: Case) -> int:
    length = case.question.length("K") * case.question.length("T")
    return (length + 8) * sum(prod(shape) for _, shape in case.question.outputs().values())


@cache
def _cases_by_place() -> dict[Place, list[Case]]:
    found = defaultdict(list)
    for case in sorted(load_suite().cases(), key=_work):
        found[_place(case.question)].append(case)
    return found


class _Candidate(NamedTuple):
    case: Case
    construction: tuple[str, ...]
    is_heavy: bool


@cache
def _candidates(scope: str, place: Place) -> list[_Candidate]:
    """The cases of the narrowest class that could see a fault, since a claim runs no more."""
    cases = _cases_by_place()[place]
    for prefix in () if scope == ANY else ("unit", "library", "functions", "rows")[scope != UNIT :]:
        if inside := [
            x for x in cases if any(c.startswith(prefix) for c in classes_of(x.question))
        ]:
            cases = inside
            break
    return [_Candidate(x, tuple(x.id.split("/")[:2]), _work(x) > 20_000) for x in cases]


def _catch(mutant: Mutant, place: Place, proven: set[tuple[str, ...]]) -> _Candidate | None:
    """What caught it in other formats is tried first, then what cites its requirement."""

    def promise(x: _Candidate) -> tuple[bool, bool, bool]:
        is_new = x.construction not in proven
        return is_new, x.is_heavy, mutant.requirement not in x.case.requirements

    for candidate in sorted(_candidates(mutant.scope, place), key=promise):
        question, expected = candidate.case.question, candidate.case.expected
        answer = mutant.answer(question, expected)
        if answer is not None and compare(question, expected, answer) is not None:
            return candidate
    return None


def score(name: str) -> Score:
    """Where the default level catches the mutant with this name."""
    mutant, result = all_mutants()[name], Score(name, {}, [], {})
    proven: set[tuple[str, ...]] = set()
    for pair in mutant.formats:
        lacking = [need.what for need in mutant.needs if not need.holds(pair)]
        for profile in mutant.profiles:
            label = f"{pair.name} {profile or ''}".strip()
            if lacking:
                result.exempt[label] = lacking[0]
            elif found := _catch(mutant, (mutant.operation, profile, pair.a, pair.b), proven):
                result.caught[label] = found.case.id
                proven.add(found.construction)
            else:
                result.missed.append(label)
    return result
