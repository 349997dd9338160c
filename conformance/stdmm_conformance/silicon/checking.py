"""Checking a simulated design against the arithmetic that it stands for."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

import stdmm
from stdmm.arrays.codes import Array
from stdmm.core.formats import BINARY32, E8M0, Format
from stdmm.core.scaling import ScaledFormat
from stdmm.devices import Model
from stdmm_conformance.hardware.inputs import hard_dots
from stdmm_rtl.operands import SCALE_BIAS, Operands
from stdmm_rtl.simulation import Simulator, Vectors


class Dots(NamedTuple):
    """Row i of `a` and of `b`, with code i of `c`, make dot product i."""

    a: Vectors
    b: Vectors
    c: Array

    def expected(self, arithmetic: str | Model) -> Array:
        """The codes that `stdmm.matmul` gives."""
        (a, a_options), (b, b_options) = _operand(self.a, "a", -1), _operand(self.b, "b", -2)
        c = self.c.view(np.float32).reshape(-1, 1, 1)
        d = stdmm.matmul(a, b, c, arithmetic=arithmetic, **a_options, **b_options)
        return d.view(np.uint32).ravel()


def _operand(side: Vectors, name: str, axis: int) -> tuple[Any, dict[str, Any]]:
    """A batch of single rows or columns, with K along `axis`."""
    codes = np.expand_dims(side.codes, -3 - axis)
    if side.scales is None:
        return codes, {f"{name}_format": side.format.name}
    format = ScaledFormat(side.format, E8M0, 32).name
    return stdmm.BlockScaled(codes, np.expand_dims(side.scales, -3 - axis), format, axis=axis), {}


def draw(operands: Operands, a: Format, b: Format, count: int, blocks: int, seed: int = 0) -> Dots:
    """Hard dot products whose last block is short."""
    rng = np.random.default_rng(seed)
    x, y, c = hard_dots(rng, a, b, BINARY32, count, blocks * operands.length - 1)
    if not operands.scaled:
        return Dots(Vectors(x, a), Vectors(y, b), c)
    # Most pairs of scales are about each other's inverse, which keeps the products near c.
    reach = rng.choice([0, 0, 4, 30, 160, 255], (count, 1))
    left = rng.integers(0, 256, (count, blocks))
    right = 2 * SCALE_BIAS - left + rng.integers(-reach, reach + 1, (count, blocks))
    scales = [np.clip(side, 0, 255).astype(np.uint8) for side in (left, right)]
    return Dots(Vectors(x, a, scales[0]), Vectors(y, b, scales[1]), c)


def differences(unit: Simulator, operands: Operands, arithmetic: str | Model, count: int) -> int:
    """How many results differ, of `count` one-block and `count` two-block ones for each pair."""
    found = 0
    for a, b, blocks in product(operands.formats, operands.formats, (1, 2)):
        # The devices' 16-bit instructions do not mix formats.
        if a == b or operands.lane_bits == 8 or arithmetic == "blocked":
            dots = draw(operands, a, b, count, blocks)
            found += int((unit.dots(*dots).d != dots.expected(arithmetic)).sum())
    return found
