"""Searching the suite for a case that catches each mutant, in each place where it can show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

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
    return question.operation, question.profile, a, b


def _work(case: Case) -> int:
    length = case.question.length("K") * case.question.length("T")
    return (length + 8) * sum(codes.size for codes in case.expected.values())


@cache
def _cases_by_place() -> dict[Place, list[Case]]:
    found = defaultdict(list)
    for case in sorted(load_suite().cases(), key=_work):
        found[_place(case.question)].append(case)
    return found


def _candidates(mutant: Mutant, place: Place) -> list[Case]:
    """The cases of the narrowest class that could see the fault, since a claim runs no more."""
    cases = _cases_by_place()[place]
    for prefix in () if mutant.scope == ANY else ("unit", "library")[mutant.scope != UNIT :]:
        if inside := [
            x for x in cases if any(c.startswith(prefix) for c in classes_of(x.question))
        ]:
            return inside
    return cases


def _construction(case: Case) -> list[str]:
    return case.id.split("/")[:2]


def _catching(mutant: Mutant, place: Place, proven: list[list[str]]) -> Iterator[Case]:
    """What caught it in other formats is tried first, then what cites its requirement."""

    def promise(case: Case) -> tuple[bool, bool, bool]:
        is_new = _construction(case) not in proven
        return is_new, _work(case) > 20_000, mutant.requirement not in case.requirements

    for case in sorted(_candidates(mutant, place), key=promise):
        answer = mutant.answer(case.question)
        if answer is not None and compare(case.question, case.expected, answer) is not None:
            yield case


def score(name: str) -> Score:
    """Where the default level catches the mutant with this name."""
    mutant, result = all_mutants()[name], Score(name, {}, [], {})
    proven: list[list[str]] = []
    for pair in mutant.formats:
        lacking = [need.what for need in mutant.needs if not need.holds(pair)]
        for profile in mutant.profiles:
            label = f"{pair.name} {profile or ''}".strip()
            if lacking:
                result.exempt[label] = lacking[0]
            elif case := next(
                _catching(mutant, (mutant.operation, profile, pair.a, pair.b), proven), None
            ):
                result.caught[label] = case.id
                proven.append(_construction(case))
            else:
                result.missed.append(label)
    return result
