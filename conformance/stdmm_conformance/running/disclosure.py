"""Checking a device's answers against the model that its vendor has published."""

from dataclasses import replace

import numpy as np

from stdmm.devices import Model, catalogue
from stdmm_conformance.operations.question import Answer, Question, Tensor
from stdmm_conformance.running.judge import compare
from stdmm_conformance.running.runner import Outcome, judge_answer
from stdmm_conformance.targets.model import ModelTarget

REFUTED = "NOT CONFIRMED"
"""What `identify` writes in a model that some results contradict."""


def model_answer(model: Model, question: Question, engine: str = "auto") -> Answer | None:
    """What the model computes in place of the profile. None if it has no such instruction."""
    try:
        return ModelTarget(model, engine).answer(question)
    except NotImplementedError:
        return None


def _on_zeros(question: Question) -> Question:
    """A product with K = 0, as one of a zero by a zero, under finite scales."""
    inputs = dict(question.inputs)
    for name in inputs.keys() & {"a", "a_scales", "b", "b_scales"}:
        codes, format = inputs[name].codes, inputs[name].format
        shape = (len(codes), 1) if name[0] == "a" else (1, codes.shape[1])
        inputs[name] = Tensor(np.full(shape, int("scales" in name), codes.dtype), format)
    return replace(question, inputs=inputs)


def is_explained(outcome: Outcome, model: Model) -> bool:
    """Whether the answer is the model's. Where that has no instruction, it has to be right."""
    question, answer = outcome.case.question, outcome.answer
    if answer is None:
        return False
    modelled = model_answer(model, question)
    accepted = [modelled or outcome.case.expected]
    if modelled is not None and question.length("K") == 0:
        # A model then returns c as it is, but a harness applies the instruction once (13.1).
        accepted.append(model_answer(model, _on_zeros(question)) or modelled)
    return any(compare(question, x, answer) is None for x in accepted)


def held_to(model: Model, outcome: Outcome) -> Outcome:
    """The outcome, with the model's answer as the one that is expected."""
    modelled = model_answer(model, outcome.case.question)
    if modelled is None or outcome.answer is None:
        return outcome
    return judge_answer(replace(outcome.case, expected=modelled), outcome.answer)


def label(model: Model) -> str:
    """A file may call itself anything, so a bare name is kept for the catalogue's own entry."""
    known = catalogue().get(model.name)
    is_known = known is not None and known.instructions == model.instructions
    return model.name if is_known else f"{model.name} (the claimant's own, not the catalogue's)"


def refutations(model: Model) -> list[str]:
    """A sentence for each of the model's own notes that says that its device departs from it."""
    return [
        f"The model says of itself: {note} Mend the model, and then remove that note."
        for note in model.unconfirmed
        if REFUTED in note
    ]
