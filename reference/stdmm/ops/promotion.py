"""Binary32 block scales on a device model. No instruction takes them, so libraries promote.

Each scale block goes through the instruction from zero and without its scales, which gives p. Then
s is the product of its two scales, and the sum becomes s p + sum, each rounded once to binary32.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from stdmm.arrays.codes import Encoded, Factor
from stdmm.arrays.factors import Factors
from stdmm.core.encoding import encode
from stdmm.core.errors import UnsupportedError
from stdmm.core.formats import BINARY32
from stdmm.core.operation import PROFILES, Attributes
from stdmm.core.values import ONE
from stdmm.engines import dispatch
from stdmm.engines.problem import Problem


def applies(factors: Factors, arithmetic: Any) -> bool:
    """Whether the arithmetic is a device's, and the only block scales are binary32."""
    is_profile = isinstance(arithmetic, str) and arithmetic.lower() in PROFILES
    scales = {x.scaled.scale for x in (factors.a, factors.b) if x.scaled is not None}
    return not is_profile and scales == {BINARY32}


def without_products(factors: Factors) -> Factors:
    """The same with K = 0 and no block scales, so that a request for it is c and the epilogue."""
    a, b = (
        replace(x, codes=x.codes[..., :0], scaled=None, scale_codes=None)
        for x in (factors.a, factors.b)
    )
    return replace(factors, a=a, b=b)


def _scales_at(x: Factor, k: int) -> Factor:
    if x.scaled is None or x.scale_codes is None:
        return Factor(np.full((*x.codes.shape[:-1], 1), encode(ONE, BINARY32), np.uint32), BINARY32)
    return Factor(x.scale_codes[..., k // x.scaled.block, None], BINARY32)


def with_promoted_sum(ending: Problem, factors: Factors, engine: str) -> Problem:
    """The problem of `without_products`, with the factors' products added to its c."""
    name, sides = ending.attributes.profile, (factors.a, factors.b)
    if ending.attributes.split or (ending.instruction and ending.instruction.format != BINARY32):
        raise UnsupportedError(
            f"with binary32 block scales, {name} adds each scale block to one binary32 "
            "accumulator: leave out split and accumulator"
        )

    def rounded(problem: Problem) -> Encoded:
        return Encoded(dispatch.matmul(problem, engine), BINARY32)

    length, total = factors.a.codes.shape[-1], ending.c
    starts = {k for x in sides if x.scaled for k in range(0, length, x.scaled.block)}
    for start, stop in pairwise([*sorted(starts), length]):
        a, b = (_scales_at(x, start) for x in sides)
        s = Problem(a, b, ending.shape, Attributes("exact", BINARY32), None, None, ONE, None)
        a, b = (Factor(x.codes[..., start:stop], x.format) for x in sides)
        step = replace(s, a=a, b=b, attributes=Attributes(name, BINARY32), alpha=rounded(s))
        total = rounded(replace(step, bias=total, instruction=ending.instruction))
    return replace(ending, c=total)
