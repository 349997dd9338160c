"""Counting outcomes, in memory that does not grow with their number."""

import math
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.registry import OPERATIONS
from stdmm_conformance.running.judge import NAN_BITS, VALUE, ZERO_SIGN
from stdmm_conformance.running.runner import FAILED, PASSED, UNSUPPORTED, Outcome
from stdmm_conformance.suite.classes import CLASSES, classes_of

FURTHER, NO_ANSWER = "further", "no-answer"
ULP_BINS = ("1", "2 to 3", "4 to 15", "16 to 255", "256 to 65,535", "65,536 or more", "NaN")
_BIN_LIMITS = (2, 4, 16, 256, 65_536, math.inf)


class Group(NamedTuple):
    """One row of the table. `scope` is a class, "further" for other products, or an operation.

    In a class of functions or rows, whose name gives the format, `format` is the operation.
    """

    scope: str
    profile: str
    format: str

    @property
    def is_of_family(self) -> bool:
        """Whether it counts one function or row operation."""
        return any(OPERATIONS[x].family for x in (self.scope, self.format) if x in OPERATIONS)


@dataclass
class Counts:
    """Numbers of cases. `nan_bits` and `zero_sign` are the failures with no wrong value."""

    passed: int = 0
    failed: int = 0
    unsupported: int = 0
    nan_bits: int = 0
    zero_sign: int = 0
    elements: int = 0
    """How many result elements were compared."""
    worst_ulps: int = 0
    """Among wrong values where neither side is NaN."""
    first_failure: str = ""

    def add(self, other: "Counts") -> None:
        """Take in more cases."""
        for name in ("passed", "failed", "unsupported", "nan_bits", "zero_sign", "elements"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.worst_ulps = max(self.worst_ulps, other.worst_ulps)
        self.first_failure = self.first_failure or other.first_failure


def failure_kind(outcome: Outcome) -> str:
    """A wrong value, wrong NaN bits, a wrong sign of zero, or no answer."""
    return NO_ANSWER if outcome.comparison is None else outcome.comparison.first.kind


def groups_of(question: Question, standard: str, among: Container[str] = CLASSES) -> list[Group]:
    """The rows in which a question counts: one for each of its classes among these, or else one."""
    profile = question.profile or ""
    classes = [name for name in classes_of(question, standard) if name in among]
    if classes and question.record.family:
        return [Group(name, profile, question.operation) for name in classes]
    if not question.record.listed_by_operands:
        scopes = classes or [question.operation]
        return [Group(scope, profile, question.destination) for scope in scopes]
    formats = list(dict.fromkeys(question.operands))
    in_classes = [Group(name, profile, "*".join(formats)) for name in classes]
    return in_classes or [Group(FURTHER, profile, "mixed" if formats[1:] else formats[0])]


def _counts(outcome: Outcome) -> Counts:
    kind = failure_kind(outcome) if outcome.status == FAILED else None
    distances = outcome.comparison.ulps if outcome.comparison else ()
    return Counts(
        passed=int(outcome.status == PASSED),
        failed=int(outcome.status == FAILED),
        unsupported=int(outcome.status == UNSUPPORTED),
        nan_bits=int(kind == NAN_BITS),
        zero_sign=int(kind == ZERO_SIGN),
        elements=sum(codes.size for codes in (outcome.answer or {}).values()),
        worst_ulps=int(max((ulps for ulps in distances if ulps != math.inf), default=0)),
        first_failure=outcome.case.id if kind else "",
    )


@dataclass
class Tally:
    """A case counts once in `total`, and in each group and requirement that it belongs to."""

    total: Counts = field(default_factory=Counts)
    groups: defaultdict[Group, Counts] = field(default_factory=lambda: defaultdict(Counts))
    requirements: defaultdict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))
    ulps: Counter[str] = field(default_factory=Counter)
    """The number of wrong values in each of `ULP_BINS`."""

    def record(self, outcome: Outcome, standard: str, among: Container[str] = CLASSES) -> None:
        """Count one more case, in those of these classes that this version of the standard has."""
        counts = _counts(outcome)
        self.total.add(counts)
        for group in groups_of(outcome.case.question, standard, among):
            self.groups[group].add(counts)
        for id in outcome.case.requirements:
            self.requirements[id].add(counts)
        if outcome.comparison is not None and outcome.comparison.wrong[VALUE]:
            for ulps, number in outcome.comparison.ulps.items():
                self.ulps[ULP_BINS[sum(ulps >= limit for limit in _BIN_LIMITS)]] += number

    def merge(self, other: "Tally") -> None:
        """Take in another run's cases."""
        self.total.add(other.total)
        for group, counts in other.groups.items():
            self.groups[group].add(counts)
        for id, counts in other.requirements.items():
            self.requirements[id].add(counts)
        self.ulps += other.ulps
