"""A question with its one right answer."""

from collections.abc import Mapping
from dataclasses import dataclass

from stdmm.arrays.codes import Array
from stdmm_conformance.operations.question import Question


@dataclass(frozen=True)
class Case:
    """`id` is FAMILY/NAME, and `fault` is the mistake that the case is there to catch."""

    id: str
    requirements: tuple[str, ...]
    fault: str
    question: Question
    expected: Mapping[str, Array]
    smoke: bool = False
