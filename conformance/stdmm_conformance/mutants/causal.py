"""Faults in the causal product."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from stdmm.core.causal import TILE
from stdmm.core.formats import BFLOAT16
from stdmm.core.operation import element
from stdmm_conformance.mutants.models.base import with_attributes, with_codes
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.mutant import ANY, BLOCKED, QUANTIZED, Mutant
from stdmm_conformance.operations.question import Question


def _diagonal_dropped(job: Causal, question: Question) -> Question:
    return with_codes(question, "p", lambda p: np.tril(p, question.attributes["offset"] - 1))


def mutants() -> Iterator[Mutant]:
    """Each fault."""
    wrong = partial(Causal.wrong, requirement="CAU-STEPS", formats=QUANTIZED, scope=ANY)
    future = partial(wrong, requirement="CAU-FUTURE")
    yield future(
        "causal-plain",
        "the diagonal tile is quantized, so later tokens leak",
        boundary=lambda job, position, row: len(job.inputs["v"].codes),
    )
    yield future(
        "causal-masked-by-zero",
        "masked terms are multiplied by zero",
        stop=lambda job, position: position - position % TILE + TILE,
    )
    for tile in (16, 64):
        yield wrong(
            f"causal-tile-{tile}",
            f"the diagonal tile has {tile} positions",
            boundary=lambda job, position, row, tile=tile: position - position % tile,
        )
    yield wrong(
        "causal-past-in-bfloat16",
        "the first step's result is bfloat16",
        between=lambda job: BFLOAT16,
    )
    yield wrong(
        "causal-past-added-last",
        "the first step's result is added last, not as c",
        profiles=BLOCKED,
        diagonal=lambda job, p, v, attributes, c: element(p, v, attributes, bias=c),
    )
    yield wrong(
        "causal-offset-ignored",
        "the offset is ignored",
        requirement="CAU-TOKEN",
        read=with_attributes(offset=0),
    )
    yield wrong("causal-diagonal-dropped", "a row's own position is masked", read=_diagonal_dropped)
