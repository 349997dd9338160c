"""How a fault is declared: as a model of an operation, with some of its steps replaced."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

from stdmm.arrays.codes import Array
from stdmm.core.values import Value
from stdmm_conformance.mutants.mutant import Mutant
from stdmm_conformance.operations.question import Answer, Question


class Model:
    """One run of an operation. Each method is a step, and together they make up the standard."""

    operation: ClassVar[str]
    kept: Any = None
    """Whatever a fault carries from one step to a later one."""

    def __init__(self, question: Question) -> None:
        self.question = self.read(question)
        self.inputs, self.outputs = self.question.inputs, self.question.outputs()
        self.setting: Callable[..., Any] = self.question.attributes.get

    def read(self, question: Question) -> Question:
        """The question as it is understood."""
        return question

    def answer(self) -> Answer | None:
        """The codes of each output. A fault may give None where its path is not taken."""
        raise NotImplementedError

    @classmethod
    def wrong(cls, name: str, fault: str, requirement: str, **changes: Any) -> Mutant:
        """Declare a fault. Each keyword replaces a step, or else sets a field of `Mutant`.

        A replacement is given the run, and then the step's arguments. It can call the right step
        through the class:

            Product.wrong(
                "addend-halved",
                "c is halved",
                "OP-ADDEND",
                addend=lambda job, c: shifted(Product.addend(job, c), -1),
            )
        """
        steps = [key for key in changes if callable(getattr(cls, key, None))]
        faulty = type(name, (cls,), {key: _method(changes.pop(key)) for key in steps})

        def answer(question: Question) -> Answer | None:
            return faulty(question).answer() if question.operation == cls.operation else None

        return Mutant(name, fault, requirement, answer, cls.operation, **changes)


def _method(step: Callable[..., Any]) -> Callable[..., Any]:
    """Python passes `self` to a function, but not to a `partial`."""
    return lambda *arguments: step(*arguments)


def decoded(codes: Array, value: Callable[[int], Value]) -> list[list[Value]]:
    """The values of a matrix."""
    once = cache(value)
    return [list(map(once, row)) for row in codes.tolist()]


def with_attributes(**attributes: Any) -> Callable[[Model, Question], Question]:
    """A `read` step that takes other attributes."""
    return lambda job, question: replace(question, attributes={**question.attributes, **attributes})


def with_codes(question: Question, name: str, change: Callable[[Any], Any]) -> Question:
    """The question with one input's codes changed, if it has that input."""
    if name not in question.inputs:
        return question
    tensor = question.inputs[name]
    changed = replace(tensor, codes=change(tensor.codes.copy()))
    return replace(question, inputs={**question.inputs, name: changed})


def changing(name: str, change: Callable[[Any], Any]) -> Callable[[Model, Question], Question]:
    """A `read` step that changes one input's codes."""
    return lambda job, question: with_codes(question, name, change)


def without(question: Question, *names: str) -> Question:
    """The question without these inputs."""
    return replace(question, inputs={k: x for k, x in question.inputs.items() if k not in names})
