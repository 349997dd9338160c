"""The causal product, in steps."""

from functools import cache

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core.causal import TILE, quantized_past
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32, Format
from stdmm.core.operands import Operand
from stdmm.core.operation import Attributes, element
from stdmm.core.scaling import scaled_format_named
from stdmm.core.values import Value
from stdmm_conformance.mutants.models.base import Model
from stdmm_conformance.operations.question import Answer


class Causal(Model):
    """A step that reads beyond a row's position finds zero weights there."""

    operation = "causal_matmul"

    def answer(self) -> Answer | None:
        """Every element."""
        p, v, offset = self.inputs["p"], self.inputs["v"], self.setting("offset", 0)
        self.lines = {"p": np.tril(p.codes, offset), "v": v.codes.T}
        result, shape = self.outputs["d"]
        d, past = np.zeros(shape, code_dtype(result)), cache(self.past)
        first, second = (Attributes(self.setting("profile"), x) for x in (self.between(), result))
        for m, j in np.ndindex(shape):
            start = self.boundary(offset + m, m)
            c = decode(element(past("p", m, start), past("v", j, start), first), self.between())
            tile = slice(start, self.stop(offset + m))
            weights = Operand(p.format, self.lines["p"][m, tile].tolist())
            values = Operand(v.format, self.masked(weights, v.codes[tile, j].tolist()))
            d[m, j] = self.diagonal(weights, values, second, c)
        return {"d": d}

    def past(self, name: str, index: int, stop: int) -> Operand:
        """The start of a row of "p" or a column of "v", quantized."""
        g = self.inputs.get(f"{name}_tensor_scale")
        code, codes = None if g is None else int(g.codes[0, 0]), self.lines[name][index].tolist()
        line = Operand(self.inputs[name].format, codes, tensor_scale_code=code)
        scaled = scaled_format_named(self.setting("scaled"))
        return quantized_past(line, stop, scaled, self.setting("scale_rule", "floor"))

    def between(self) -> Format:
        """The format of the first step's result."""
        return BINARY32

    def boundary(self, position: int, row: int) -> int:
        """Where the quantized past ends and the diagonal tile starts."""
        return position - position % TILE

    def stop(self, position: int) -> int:
        """Where the diagonal tile ends."""
        return position + 1

    def masked(self, weights: Operand, codes: list[int]) -> list[int]:
        """The codes of V in the diagonal tile."""
        return codes

    def diagonal(self, weights: Operand, values: Operand, attributes: Attributes, c: Value) -> int:
        """The second step, where c is the result of the first."""
        return element(weights, values, attributes, c)
