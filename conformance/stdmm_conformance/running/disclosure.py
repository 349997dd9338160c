"""Checking a device's answers against the model that its vendor has published."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from stdmm.devices import Model, catalogue
from stdmm_conformance.operations.question import Answer, Question, Tensor
from stdmm_conformance.running.judge import compare
from stdmm_conformance.running.runner import UNSUPPORTED, Outcome
from stdmm_conformance.targets.model import ModelTarget


def model_answer(model: Model, question: Question) -> Answer | None:
    """What the model computes in place of the profile. None if it has no such instruction."""
    try:
        return ModelTarget(model).answer(question)
    except NotImplementedError:
        return None


@dataclass
class Disclosure:
    """The ids of the cases, by how the device stands to its model on them."""

    model: str
    matched: int = 0
    differing: list[str] = field(default_factory=list)
    """The device answered, or failed to, and neither the model nor the standard explains it."""
    refused: list[str] = field(default_factory=list)
    """The model has an answer, and the device said that it is unsupported."""


def _on_zeros(question: Question) -> Question:
    """A product with K = 0, as one of a zero by a zero, under finite scales."""
    inputs = dict(question.inputs)
    for name in inputs.keys() & {"a", "a_scales", "b", "b_scales"}:
        codes, format = inputs[name].codes, inputs[name].format
        shape = (len(codes), 1) if name[0] == "a" else (1, codes.shape[1])
        inputs[name] = Tensor(np.full(shape, int("scales" in name), codes.dtype), format)
    return replace(question, inputs=inputs)


def _is_explained(outcome: Outcome, model: Model, modelled: Answer | None) -> bool:
    question, accepted = outcome.case.question, [modelled or outcome.case.expected]
    if modelled is not None and question.inputs["a"].codes.shape[1] == 0:
        # A model then returns c as it is, but a harness applies the instruction once (13.1).
        accepted.append(model_answer(model, _on_zeros(question)) or modelled)
    answer = outcome.answer
    return answer is not None and any(compare(question, x, answer) is None for x in accepted)


def _label(model: Model) -> str:
    """A file may call itself anything, so a bare name is kept for the catalogue's own entry."""
    known = catalogue().get(model.name)
    is_known = known is not None and known.instructions == model.instructions
    return model.name if is_known else f"{model.name} (the claimant's own, not the catalogue's)"


def check_disclosure(model: Model, outcomes: Iterable[Outcome]) -> Disclosure:
    """Where the model has no instruction, the device has to refuse the case or get it right."""
    found = Disclosure(_label(model))
    for outcome in outcomes:
        question = outcome.case.question
        modelled = model_answer(model, question)
        if outcome.status == UNSUPPORTED:
            found.refused += [outcome.case.id] if modelled is not None else []
        elif not _is_explained(outcome, model, modelled):
            found.differing.append(outcome.case.id)
        elif modelled is not None:
            found.matched += 1
    return found
