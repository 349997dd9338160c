"""A question with its one right answer."""

from dataclasses import dataclass

from stdmm_conformance.operations.question import Answer, Question


@dataclass(frozen=True)
class Case:
    """`id` is FAMILY/NAME, and `fault` is the mistake that the case is there to catch."""

    id: str
    requirements: tuple[str, ...]
    fault: str
    question: Question
    expected: Answer
    smoke: bool = False
