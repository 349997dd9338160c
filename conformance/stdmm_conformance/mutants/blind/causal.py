"""Faults in the causal product."""

import math
from functools import cache

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core.causal import TILE, quantized_past
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32, format_named
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element
from stdmm.core.scaling import scaled_format_named
from stdmm.core.values import is_zero
from stdmm_conformance.mutants.blind.fault import Fault
from stdmm_conformance.mutants.blind.witnesses import attention
from stdmm_conformance.mutants.mutant import BOTH
from stdmm_conformance.operations.question import Answer


class Causal(Fault):
    """A right causal product."""

    operation = "causal_matmul"
    profiles = BOTH

    def answer(self) -> Answer:
        p, v = self.inputs["p"], self.inputs["v"]
        profile, result = self.attributes["profile"], format_named(self.attributes["out_format"])
        d = np.zeros((len(p.codes), v.codes.shape[1]), code_dtype(result))
        past = cache(self.past)
        for m, j in np.ndindex(d.shape):
            position = self.attributes.get("offset", 0) + m
            start = self.boundary(position, m)
            c = element(past("p", m, start), past("v", j, start), Attributes(profile, BINARY32))
            weights = Operand(p.format, p.codes[m, start : position + 1].tolist())
            values = Operand(
                v.format, self.masked(weights, v.codes[start : position + 1, j].tolist())
            )
            d[m, j] = element(weights, values, Attributes(profile, result), decode(c, BINARY32))
        return {"d": d}

    def past(self, name: str, index: int, stop: int) -> Operand:
        given, g = self.inputs[name], self.inputs.get(f"{name}_tensor_scale")
        codes = given.codes[index] if name == "p" else given.codes[:, index]
        line = Operand(
            given.format,
            codes.tolist(),
            tensor_scale_code=None if g is None else int(g.codes[0, 0]),
        )
        scaled = scaled_format_named(self.attributes["scaled"])
        return quantized_past(line, stop, scaled, self.attributes.get("scale_rule", "floor"))

    def boundary(self, position: int, row: int) -> int:
        return position - position % TILE

    def masked(self, weights: Operand, codes: list[int]) -> list[int]:
        return codes


class FullTileQuantized(Causal):
    """The token that completes a tile already reads that tile quantized."""

    requirement = "CAU-STEPS"
    shows = "mxfp4 mxfp8-e4m3 nvfp4"
    witness = attention([1] * 32, [1.125] * 32, 31)

    def boundary(self, position: int, row: int) -> int:
        return super().boundary(position + 1, row)


class RowsShareBoundary(Causal):
    """Each 32 rows of P share the boundary of their first, whatever the offset."""

    requirement = "CAU-TOKEN"
    shows = "mxfp4 mxfp8-e4m3 nvfp4"
    witness = attention([[1] * 33] * 2, [1.125] * 33, 31)

    def boundary(self, position: int, row: int) -> int:
        return super().boundary(position - row % TILE, row)


class MaskedByWeight(Causal):
    """The diagonal tile is masked where the weight is zero, which hides an infinity in the past."""

    requirement = "CAU-STEPS"
    shows = "mxfp4 mxfp8-e4m3 nvfp4"
    witness = attention([0, 1], [math.inf, 1], 1)

    def masked(self, weights: Operand, codes: list[int]) -> list[int]:
        both = zip(weights.values(range(len(codes))), codes, strict=True)
        return [0 if is_zero(weight) else code for weight, code in both]
