"""How a wrong implementation declares itself."""

import re
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.mutants.mutant import BLOCKED, UNIT, Mutant
from stdmm_conformance.operations.question import Answer, Question


class Fault:
    """One run of an implementation. A subclass with a witness is wrong as its docstring says."""

    operation: ClassVar[str] = "matmul"
    requirement: ClassVar[str]
    shows: ClassVar[str]
    """Names of formats, with spaces between. Two that differ are written A*B."""
    profiles: ClassVar[tuple[str | None, ...]] = BLOCKED
    scope: ClassVar[str] = UNIT
    witness: ClassVar["partial[Question]"]
    """Builds an input on which it differs from the standard."""

    def __init__(self, question: Question) -> None:
        self.attributes, self.inputs = question.attributes, question.inputs

    def answer(self) -> Answer:
        """The codes of each output."""
        raise NotImplementedError

    @classmethod
    def mutant(cls) -> Mutant:
        """Named after the class."""
        name = "blind" + re.sub("[A-Z]", lambda capital: "-" + capital[0].lower(), cls.__name__)
        sentence = str(cls.__doc__)
        sides = (word.split("*") for word in cls.shows.split())
        return Mutant(
            name,
            sentence[0].lower() + sentence[1:-1],
            cls.requirement,
            _answering(cls),
            cls.operation,
            cls.profiles,
            tuple(Pair(side[0], side[-1]) for side in sides),
            scope=cls.scope,
        )


def _answering(fault: type[Fault]) -> Callable[[Question], Answer | None]:
    return lambda asked: fault(asked).answer() if asked.operation == fault.operation else None
