"""The target `model:NAME`: a device model, from the catalogue or from a file."""

import hashlib
import json

import stdmm
from stdmm.devices import Model
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.base import Target, TargetOptions, answer_from_result


class ModelTarget(Target):
    """Answers each product with the model in place of the profile."""

    def __init__(self, model: Model, engine: str = "auto") -> None:
        super().__init__({"model": model.name, "evidence": ", ".join(model.evidence)})
        self.model, self._engine = model, engine
        self.note("These results come from a model. No device was run.")

    def answer(self, question: Question) -> Answer:
        if question.operation != "matmul":
            raise NotImplementedError(f"a device model has no {question.operation}")
        if any("-binary32-" in name for name in question.operands):
            # `stdmm.matmul` would promote, as a library does. A device file says nothing of that.
            raise NotImplementedError(f"{self.model.name} has no instruction with binary32 scales")
        arguments, keywords = question.call()
        keywords |= {"arithmetic": self.model, "out_format": question.attributes["out_format"]}
        try:
            return answer_from_result(
                stdmm.matmul(*arguments, **keywords, engine=self._engine), question
            )
        except stdmm.InputError as error:
            # A request that is valid in `exact` may have a c that no accumulator can hold.
            raise NotImplementedError(str(error)) from None


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """The model with this name, alias or path."""
    target = ModelTarget(stdmm.load_model(argument or ""))
    # A file keeps its name when it is edited, and a resumed run has to notice that.
    parameters = json.dumps(target.model.to_dict()["instruction"]).encode()
    target.environment["parameters"] = hashlib.sha256(parameters).hexdigest()[:16]
    return target
