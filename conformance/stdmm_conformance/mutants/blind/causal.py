"""Faults in the causal product."""

import math
from collections.abc import Iterator
from functools import partial

from stdmm.core.causal import TILE
from stdmm.core.operands import Operand
from stdmm.core.values import is_zero
from stdmm_conformance.mutants.blind.witnesses import attention
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.mutant import Mutant, named

_causal = partial(Causal.wrong, formats=named("mxfp4 mxfp8-e4m3 nvfp4"))


def _masked_by_weight(job: Causal, weights: Operand, codes: list[int]) -> list[int]:
    both = zip(weights.values(range(len(codes))), codes, strict=True)
    return [0 if is_zero(weight) else code for weight, code in both]


def mutants() -> Iterator[Mutant]:
    """Each fault."""
    yield _causal(
        "blind-full-tile-quantized",
        "the token that completes a tile already reads that tile quantized",
        "CAU-STEPS",
        witness=attention([1] * 32, [1.125] * 32, 31),
        boundary=lambda job, position, row: Causal.boundary(job, position + 1, row),
    )
    yield _causal(
        "blind-rows-share-boundary",
        "each 32 rows of P share the boundary of their first, whatever the offset",
        "CAU-TOKEN",
        witness=attention([[1] * 33] * 2, [1.125] * 33, 31),
        boundary=lambda job, position, row: Causal.boundary(job, position - row % TILE, row),
    )
    yield _causal(
        "blind-masked-by-weight",
        "the diagonal tile is masked where the weight is zero, which hides an infinity in the past",
        "CAU-STEPS",
        witness=attention([0, 1], [math.inf, 1], 1),
        masked=_masked_by_weight,
    )
