"""Faults in the causal product."""

import numpy as np

from stdmm.core.causal import TILE
from stdmm.core.formats import BFLOAT16
from stdmm.core.operation import element
from stdmm_conformance.mutants.models.base import Faults, with_attributes, with_codes
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.mutant import ANY, BLOCKED, QUANTIZED
from stdmm_conformance.operations.question import Question

wrong = Faults(Causal, requirement="CAU-STEPS", formats=QUANTIZED, scope=ANY)
_future = wrong.where(requirement="CAU-FUTURE")


_future(
    "causal-plain",
    "the diagonal tile is quantized, so later tokens leak",
    boundary=lambda job, position, row: len(job.inputs["v"].codes),
)
_future(
    "causal-masked-by-zero",
    "masked terms are multiplied by zero",
    stop=lambda job, position: position - position % TILE + TILE,
)
for tile in (16, 64):
    wrong(
        f"causal-tile-{tile}",
        f"the diagonal tile has {tile} positions",
        boundary=lambda job, position, row, tile=tile: position - position % tile,
    )
wrong(
    "causal-past-in-bfloat16", "the first step's result is bfloat16", between=lambda job: BFLOAT16
)
wrong(
    "causal-past-added-last",
    "the first step's result is added last, not as c",
    profiles=BLOCKED,
    diagonal=lambda job, p, v, attributes, c: element(p, v, attributes, bias=c),
)
wrong(
    "causal-offset-ignored",
    "the offset is ignored",
    requirement="CAU-TOKEN",
    read=with_attributes(offset=0),
)


@wrong.step("read")
def _causal_diagonal_dropped(job: Causal, question: Question) -> Question:
    """a row's own position is masked"""
    return with_codes(question, "p", lambda p: np.tril(p, question.attributes["offset"] - 1))
