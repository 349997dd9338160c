"""The target `model:NAME`: a device model, from the catalogue or from a file."""

import stdmm
from stdmm.devices import Model
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.base import Target, TargetOptions, answer_from_result


class ModelTarget(Target):
    """Answers each product with the model in place of the profile."""

    def __init__(self, model: Model) -> None:
        super().__init__({"model": model.name, "evidence": ", ".join(model.evidence)})
        self.model = model
        self.note("These results come from a model. No device was run.")

    def answer(self, question: Question) -> Answer:
        if question.operation != "matmul":
            raise NotImplementedError(f"a device model has no {question.operation}")
        arguments, keywords = question.call()
        keywords |= {"arithmetic": self.model, "out_format": question.attributes["out_format"]}
        try:
            return answer_from_result(stdmm.matmul(*arguments, **keywords), question)
        except stdmm.InputError as error:
            # A request that is valid in `exact` may have a c that no accumulator can hold.
            raise NotImplementedError(str(error)) from None


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """The model with this name, alias or path."""
    return ModelTarget(stdmm.load_model(argument or ""))
