"""Each device model of the catalogue, as a wrong implementation of both profiles."""

from collections.abc import Iterator
from functools import partial

from stdmm.devices import Model, catalogue
from stdmm_conformance.generators.pairs import Pair
from stdmm_conformance.mutants.models.product import wrong
from stdmm_conformance.mutants.mutant import Mutant, Need
from stdmm_conformance.running.disclosure import model_answer


def _has_instruction(model: Model, pair: Pair) -> bool:
    return any(instruction.takes(pair.a, pair.b) for instruction in model.instructions)


def mutants() -> Iterator[Mutant]:
    """Each model, in the formats for which it has an instruction."""
    for model in catalogue().values():
        yield wrong(
            f"model-{model.name}",
            f"the target computes as the model {model.name} does",
            "BLK-ACCUMULATE",
            answer=lambda job, model=model: model_answer(model, job.question),
            needs=(Need("an instruction", partial(_has_instruction, model)),),
        )
