"""Each device model of the catalogue, as a wrong implementation of both profiles."""

from functools import partial

from stdmm.devices import Model, catalogue
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import Need
from stdmm_conformance.running.disclosure import model_answer

wrong = Faults(Product)


def _has_instruction(model: Model, pair: Pair) -> bool:
    return any(instruction.takes(pair.a, pair.b) for instruction in model.instructions)


for model in catalogue().values():
    wrong(
        f"model-{model.name}",
        f"the target computes as the model {model.name} does",
        "BLK-ACCUMULATE",
        answer=lambda job, model=model: model_answer(model, job.question),
        needs=(Need("an instruction", partial(_has_instruction, model)),),
    )
