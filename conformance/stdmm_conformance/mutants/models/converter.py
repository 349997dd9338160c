"""Conversion and block quantization, in steps."""

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core import quantization
from stdmm.core.encoding import decode, encode
from stdmm.core.formats import BINARY32
from stdmm.core.rounding import Rounding, Stochastic, convert
from stdmm.core.scaling import NVFP4, scaled_format_named
from stdmm.core.values import FINITE, ONE, Value, multiply
from stdmm_conformance.mutants.arithmetic import Values
from stdmm_conformance.mutants.models.base import Model, decoded
from stdmm_conformance.operations.question import Answer, Question


class _Elementwise(Model):
    """It rounds each of the `values` of `source` into `format`."""

    def __init__(self, question: Question) -> None:
        super().__init__(question)
        self.source, self.format = self.inputs["x"], next(iter(self.outputs.values()))[0]
        self.values = decoded(self.source.codes, lambda code: decode(code, self.source.format))

    def asked(self, row: int, column: int) -> Rounding:
        """The mode, with this element's random bits if it is stochastic."""
        if "random" not in self.inputs:
            return str(self.setting("rounding"))
        random = int(self.inputs["random"].codes[row, column])
        return self.stochastic(Stochastic(random, self.setting("random_width")))

    def stochastic(self, given: Stochastic) -> Stochastic:
        """The random bits, as they are used."""
        return given

    def rounding(self, asked: Rounding) -> Rounding:
        """The mode that is used."""
        return asked


class Converter(_Elementwise):
    """A conversion."""

    operation = "convert"

    def answer(self) -> Answer | None:
        """Every element."""
        d = np.zeros(self.source.codes.shape, code_dtype(self.format))
        for i, j in np.ndindex(d.shape):
            d[i, j] = self.code(self.value(self.values[i][j]), self.rounding(self.asked(i, j)))
        return {"d": d}

    def value(self, x: Value) -> Value:
        """The value that reaches the rounding."""
        return x

    def code(self, x: Value, rounding: Rounding) -> int:
        """One result."""
        return convert(x, self.format, rounding, self.saturates(x))

    def saturates(self, x: Value) -> bool:
        """Whether this value saturates."""
        return bool(self.setting("saturate"))


class Quantizer(_Elementwise):
    """A quantization into the format `scaled`, with the tensor scale `g`."""

    operation = "quantize"

    def answer(self) -> Answer | None:
        """The tensor scale, and then each block."""
        self.scaled, self.g = scaled_format_named(self.setting("scaled")), ONE
        found = {name: np.zeros(shape, code_dtype(x)) for name, (x, shape) in self.outputs.items()}
        if self.scaled == NVFP4:
            given, values = self.inputs.get("tensor_scale"), [x for row in self.values for x in row]
            code = self.tensor_scale(values) if given is None else int(given.codes[0, 0])
            found["tensor_scale"][:], self.g = code, decode(code, BINARY32)
        for i, number in np.ndindex(found["scales"].shape):
            block = range(len(self.values[i]))[number * self.scaled.block :][: self.scaled.block]
            self.row = i
            scale = self.scale(self.scanned(self.values[i][block.start : block.stop]))
            found["scales"][i, number] = encode(scale, self.scaled.scale)
            for j in block if scale.kind == FINITE else ():
                if (x := self.values[i][j]).kind == FINITE:
                    mode = self.rounding(self.asked(i, j))
                    found["elements"][i, j] = self.element(x, multiply(scale, self.g), mode)
        return found

    def tensor_scale(self, values: Values) -> int:
        """The code of g, where the caller gives none."""
        return quantization.nvfp4_tensor_scale(quantization.largest_magnitude(values))

    def scanned(self, values: Values) -> Values:
        """The values that decide the scale of a block in this `row`."""
        return values

    def rule(self, asked: str) -> str:
        """The rule by which an e8m0 scale is chosen."""
        return asked

    def scale(self, values: Values) -> Value:
        """A block's scale."""
        rule = self.rule(self.setting("scale_rule", "floor"))
        return quantization.block_scale(values, self.scaled, rule, self.g)

    def element(self, x: Value, divisor: Value, rounding: Rounding) -> int:
        """The code of a finite value, under a finite scale."""
        return quantization.quantize_element(x, divisor, self.format, rounding)
