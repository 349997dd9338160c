"""Faults in the causal product."""

import math

from stdmm.core.causal import TILE
from stdmm.core.operands import Operand
from stdmm.core.values import is_zero
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.mutants.blind.witnesses import attention
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.causal import Causal

wrong = Faults(Causal, formats=named("mxfp4 mxfp8-e4m3 nvfp4"))


wrong(
    "full-tile-quantized",
    "the token that completes a tile already reads that tile quantized",
    "CAU-STEPS",
    witness=attention([1] * 32, [1.125] * 32, 31),
    boundary=lambda job, position, row: Causal.boundary(job, position + 1, row),
)
wrong(
    "rows-share-boundary",
    "each 32 rows of P share the boundary of their first, whatever the offset",
    "CAU-TOKEN",
    witness=attention([[1] * 33] * 2, [1.125] * 33, 31),
    boundary=lambda job, position, row: Causal.boundary(job, position - row % TILE, row),
)


@wrong.step("masked", "CAU-STEPS", witness=attention([0, 1], [math.inf, 1], 1))
def _masked_by_weight(job: Causal, weights: Operand, codes: list[int]) -> list[int]:
    """the diagonal tile is masked where the weight is zero, which hides an infinity in the past"""
    both = zip(weights.values(range(len(codes))), codes, strict=True)
    return [0 if is_zero(weight) else code for weight, code in both]
