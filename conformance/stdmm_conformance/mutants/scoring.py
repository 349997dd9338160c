"""Searching the suite for a case that catches each mutant, in each place where it can show."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from math import prod
from pathlib import Path
from typing import NamedTuple

from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.mutants import all_mutants
from stdmm_conformance.mutants.mutant import ANY, LIBRARY, UNIT, Mutant
from stdmm_conformance.operations.question import Question
from stdmm_conformance.running.judge import compare
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import classes_of
from stdmm_conformance.suite.versions import load_suite

SHORTCUTS = Path(__file__).with_name("shortcuts.json")
"""For each mutant, cases that are slow to find. They are only tried first, so may be stale."""
_HEAVY, _LONG_SEARCH = 20_000, 30_000
"""In products: a case that is tried late, and a search that earns a shortcut."""
_GEMM = "gemm"
_CLASSES = {
    UNIT: ("unit", "library", "functions", "rows"),
    LIBRARY: ("library", "functions", "rows"),
    _GEMM: ("gemm",),
    ANY: (),
}
"""How the names of the classes begin in which a fault of each scope is sought, narrowest first."""

Place = tuple[str, str | None, str, str]
"""An operation, a profile and two formats."""


@dataclass(frozen=True)
class Score:
    """One mutant's results, by profile and format."""

    name: str
    caught: dict[str, str] = field(default_factory=dict)
    """The id of a case that catches it."""
    missed: list[str] = field(default_factory=list)
    exempt: dict[str, str] = field(default_factory=dict)
    """What the fault needs and the format lacks."""
    shortcuts: list[str] = field(default_factory=list)
    """The catching cases that are worth remembering."""


class _Candidate(NamedTuple):
    case: Case
    construction: tuple[str, ...]
    work: int


def _work(question: Question) -> int:
    length = question.length("K") * question.length("T")
    return (length + 8) * sum(prod(shape) for _, shape in question.outputs().values())


@cache
def _outlines() -> dict[Place, list[Question]]:
    found = defaultdict(list)
    for x in load_suite().outlines:
        a, b = x.operands if x.record.listed_by_operands else [x.destination] * 2
        found[x.record.kin, x.profile, a, b].append(x)
    return found


@cache
def _candidates(scope: str, place: Place) -> list[_Candidate]:
    """The cases of the narrowest class that could see a fault, since a claim runs no more."""
    outlines = _outlines()[place]
    for prefix in _CLASSES[scope]:
        if inside := [x for x in outlines if any(c.startswith(prefix) for c in classes_of(x))]:
            outlines = inside
            break
    wanted = set(map(id, outlines))
    cases = load_suite().cases(wanted=lambda outline: id(outline) in wanted)
    return [_Candidate(x, tuple(x.id.split("/")[:2]), _work(x.question)) for x in cases]


@cache
def _shortcuts() -> dict[str, list[str]]:
    return dict(json.loads(SHORTCUTS.read_text(encoding="utf-8"))["mutants"])


def _places(mutant: Mutant) -> Iterator[tuple[Pair, Place]]:
    for pair in mutant.formats:
        for profile in mutant.profiles:
            yield pair, (mutant.operation, profile, pair.a, pair.b)


@cache
def _scope(name: str) -> str:
    """The declared one, unless only a `gemm` class can ask for a library fault's witness."""
    mutant = all_mutants()[name]
    if mutant.scope != LIBRARY or mutant.witness is None:
        return mutant.scope
    classes = classes_of(mutant.witness())
    return _GEMM if classes and all(x.startswith(_GEMM) for x in classes) else LIBRARY


def prepare(name: str) -> None:
    """Read the cases that scoring this mutant can need, so that forked workers share them."""
    for _, place in _places(all_mutants()[name]):
        _candidates(_scope(name), place)


def _catch(
    mutant: Mutant, place: Place, proven: set[tuple[str, ...]]
) -> tuple[_Candidate, bool] | None:
    """A case that catches the mutant, and whether it deserves a shortcut.

    Shortcuts come first, then what caught it in other formats, then what cites its requirement.
    """
    shortcuts, spent = _shortcuts().get(mutant.name, []), 0

    def promise(x: _Candidate) -> tuple[int, ...]:
        is_new, is_aside = (
            x.construction not in proven,
            mutant.requirement not in x.case.requirements,
        )
        return x.case.id not in shortcuts, is_new, x.work > _HEAVY, is_aside, x.work

    for candidate in sorted(_candidates(_scope(mutant.name), place), key=promise):
        question, expected = candidate.case.question, candidate.case.expected
        if (answer := mutant.answer(question, expected)) is None:
            continue
        if compare(question, expected, answer) is not None:
            return candidate, spent > _LONG_SEARCH or candidate.case.id in shortcuts
        spent += candidate.work
    return None


def score(name: str) -> Score:
    """Where the default level catches the mutant with this name."""
    mutant, result = all_mutants()[name], Score(name)
    proven: set[tuple[str, ...]] = set()
    for pair, place in _places(mutant):
        label = f"{pair.name} {place[1] or ''}".strip()
        if lacking := [need.what for need in mutant.needs if not need.holds(pair)]:
            result.exempt[label] = lacking[0]
        elif found := _catch(mutant, place, proven):
            candidate, is_shortcut = found
            result.caught[label] = candidate.case.id
            result.shortcuts.extend([candidate.case.id] * is_shortcut)
            proven.add(candidate.construction)
        else:
            result.missed.append(label)
    return result
