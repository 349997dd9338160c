"""How a fault is declared: as a model of an operation, with some of its steps replaced."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

from stdmm.arrays.codes import Array
from stdmm.core.values import Value
from stdmm_conformance.generators.build import amended
from stdmm_conformance.mutants.mutant import BLOCKED, Mutant
from stdmm_conformance.operations.question import Answer, Question

Step = Callable[..., Any]


class Model:
    """One run of an operation. Each method is a step, and together they make up the standard."""

    operation: ClassVar[str]
    kept: Any = None
    """Whatever a fault carries from one step to a later one."""

    right: Answer | None = None
    """The right answer, from a caller that only asks whether this run differs from it."""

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


class Faults:
    """The faults that one module declares, with the keywords that they have in common."""

    def __init__(self, model: type[Model], **usual: Any) -> None:
        self.usual: dict[str, Any] = {"model": model, **usual}
        self.declared: list[Mutant] = []

    def where(self, **usual: Any) -> "Faults":
        """A way to add to the same list, with more keywords in common."""
        group = copy(self)
        group.usual = self.usual | usual
        return group

    @property
    def in_blocked(self) -> "Faults":
        """For faults that only the profile `blocked` can show."""
        return self.where(profiles=BLOCKED)

    def __call__(self, name: str, fault: str, requirement: str = "", **changes: Any) -> None:
        """Declare a fault. Each keyword replaces a step, or else sets a field of `Mutant`.

        A replacement is given the run, and then the step's arguments. It can call the right step
        through the class:

            wrong("no-c", "c is lost", "OP-ADDEND", addend=lambda job, c: Product.addend(job, ZERO))
        """
        fields = self.usual | changes
        fields["requirement"] = requirement or fields["requirement"]
        model = fields.pop("model")
        steps = [key for key in fields if callable(getattr(model, key, None))]
        faulty = type(name, (model,), {key: _method(fields.pop(key)) for key in steps})

        def answer(question: Question, right: Answer | None = None) -> Answer | None:
            if question.record.kin != model.operation:
                return None
            job = faulty(question)
            job.right = right
            return job.answer()

        self.declared.append(
            Mutant(name, fault, answer=answer, operation=model.operation, **fields)
        )

    def step(self, step: str, requirement: str = "", **changes: Any) -> Callable[[Step], None]:
        """Declare a function that replaces `step`. Its name and docstring are the fault's."""

        def declare(function: Step) -> None:
            name = function.__name__.strip("_").replace("_", "-")
            self(name, function.__doc__ or name, requirement, **{step: function}, **changes)

        return declare


def _method(step: Step) -> Step:
    """Python passes `self` to a function, but not to a `partial`."""
    return lambda *arguments: step(*arguments)


def decoded(codes: Array, value: Callable[[int], Value]) -> list[list[Value]]:
    """The values of a matrix."""
    once = cache(value)
    return [list(map(once, row)) for row in codes.tolist()]


def with_attributes(**attributes: Any) -> Callable[[Model, Question], Question]:
    """A `read` step that takes other attributes."""
    return lambda job, question: amended(question, {}, **attributes)


def with_codes(question: Question, name: str, change: Callable[[Any], Any]) -> Question:
    """The question with one input's codes changed, if it has that input."""
    if name not in question.inputs:
        return question
    return question.with_codes(**{name: change(question.inputs[name].codes.copy())})


def changing(name: str, change: Callable[[Any], Any]) -> Callable[[Model, Question], Question]:
    """A `read` step that changes one input's codes."""
    return lambda job, question: with_codes(question, name, change)


def without(question: Question, *names: str) -> Question:
    """The question without these inputs."""
    return replace(question, inputs={k: x for k, x in question.inputs.items() if k not in names})
