"""Faults in conversion and in block quantization."""

import math

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core import quantization as rules
from stdmm.core.encoding import decode, encode
from stdmm.core.formats import BINARY32, BINARY64
from stdmm.core.rounding import Rounding, Stochastic, convert
from stdmm.core.scaling import NVFP4, scaled_format_named
from stdmm.core.values import FINITE, ONE, Value, add, finite, floor_log2, multiply
from stdmm_conformance.mutants.blind.fault import Fault
from stdmm_conformance.mutants.blind.kernel import decoded, is_ordinary, round_at
from stdmm_conformance.mutants.blind.witnesses import conversion, quantization
from stdmm_conformance.operations.question import Answer, Question, Tensor


class Converter(Fault):
    """A right conversion."""

    operation = "convert"
    profiles = (None,)

    def __init__(self, question: Question) -> None:
        super().__init__(question)
        self.source = self.inputs["x"]
        self.values = decoded(self.source.codes, self.source.format)
        self.outputs = question.outputs()
        self.format = next(iter(self.outputs.values()))[0]

    def answer(self) -> Answer:
        d = np.zeros(self.source.codes.shape, code_dtype(self.format))
        for i, j in np.ndindex(d.shape):
            d[i, j] = self.code(self.values[i][j], self.rounding(i, j))
        return {"d": d}

    def rounding(self, row: int, column: int) -> Rounding:
        if self.attributes["rounding"] != "stochastic":
            return str(self.attributes["rounding"])
        return Stochastic(
            int(self.inputs["random"].codes[row, column]), self.attributes["random_width"]
        )

    def code(self, x: Value, rounding: Rounding) -> int:
        return convert(x, self.format, rounding, self.attributes["saturate"])


class LowWordUnread(Converter):
    """A binary64 source is narrowed from its upper word alone."""

    requirement = "CVT-VALUE"
    shows = "bfloat16 binary16 e4m3 e5m2 e2m1"
    witness = conversion(1 + 2**-8 + 2**-40, "bfloat16")

    def code(self, x: Value, rounding: Rounding) -> int:
        if self.source.format == BINARY64 and self.format.bits <= 16:
            x = x._replace(significand=x.significand >> 32 << 32)
        return super().code(x, rounding)


class ShortRandomAdder(Converter):
    """Stochastic rounding adds only the upper 32 of its random bits."""

    requirement = "RND-STOCHASTIC"
    shows = "binary32 bfloat16 e4m3 e2m1 int8"
    witness = conversion(
        1 + 2**-47,
        "bfloat16",
        rounding="stochastic",
        random_width=40,
        random=Tensor(np.array([[2**40 - 1]], np.uint64), BINARY64),
    )

    def code(self, x: Value, rounding: Rounding) -> int:
        if isinstance(rounding, Stochastic) and rounding.bits > 32:
            rounding = Stochastic(rounding.random >> (rounding.bits - 32), 32)
        return super().code(x, rounding)


class FarUnderflowExact(Converter):
    """A source over 64 binades below the least step is taken for an exact zero."""

    requirement = "RND-MODE"
    shows = "binary32 bfloat16 e4m3 e2m1 int8"
    witness = conversion(2**-100, "e4m3", rounding="rup")

    def code(self, x: Value, rounding: Rounding) -> int:
        is_far = floor_log2(x) < self.format.least_exponent - 64
        return super().code(x._replace(significand=0) if is_far else x, rounding)


class HalfAddedThenFloored(Converter):
    """Ties away, into two's complement, adds a half and floors, so negative ties go up."""

    requirement = "RND-MODE"
    shows = "int8 int4 int32 mxint8-element"
    witness = conversion(-2.5, "int8", rounding="rna")

    def code(self, x: Value, rounding: Rounding) -> int:
        if rounding == "rna" and self.format.twos_complement:
            return super().code(add(x, finite(1, self.format.least_exponent - 1)), "rdn")
        return super().code(x, rounding)


class Quantizer(Converter):
    """A right quantization."""

    operation = "quantize"

    def answer(self) -> Answer:
        self.scaled, g = scaled_format_named(self.attributes["scaled"]), ONE
        found = {name: np.zeros(shape, code_dtype(x)) for name, (x, shape) in self.outputs.items()}
        if self.scaled == NVFP4:
            found["tensor_scale"][:] = code = self.tensor_scale(
                [x for row in self.values for x in row]
            )
            g = decode(code, BINARY32)
        for i, number in np.ndindex(found["scales"].shape):
            block = range(len(self.values[i]))[number * self.scaled.block :][: self.scaled.block]
            scale = self.scale(self.scanned(i, block), g)
            found["scales"][i, number] = encode(scale, self.scaled.scale)
            for j in block if scale.kind == FINITE else ():
                found["elements"][i, j] = self.element(
                    self.values[i][j], multiply(scale, g), self.rounding(i, j)
                )
        return found

    def tensor_scale(self, values: list[Value]) -> int:
        if "tensor_scale" in self.inputs:
            return int(self.inputs["tensor_scale"].codes[0, 0])
        return rules.nvfp4_tensor_scale(rules.largest_magnitude(values))

    def scanned(self, row: int, block: range) -> list[Value]:
        return self.values[row][block.start : block.stop]

    def scale(self, values: list[Value], g: Value) -> Value:
        return rules.block_scale(values, self.scaled, self.attributes.get("scale_rule", "floor"), g)

    def element(self, x: Value, divisor: Value, rounding: Rounding) -> int:
        return rules.quantize_element(x, divisor, self.format, rounding)


class LogarithmRounded(Quantizer):
    """The floor rule takes log2 in binary32, which rounds up just below a power of two."""

    requirement = "QNT-FLOOR"
    shows = "mxfp8-e4m3 mxfp8-e5m2 mxfp4 mxint8"
    witness = quantization(2**24 - 1, "mxfp4")

    def scale(self, values: list[Value], g: Value) -> Value:
        amax = rules.largest_magnitude(values)
        is_floor = self.scaled != NVFP4 and self.attributes.get("scale_rule", "floor") == "floor"
        if is_floor and is_ordinary(amax):
            logarithm = np.float32(math.log2(amax.significand) + amax.exponent)
            values = [*values, finite(1, math.floor(logarithm))]
        return super().scale(values, g)


class ReciprocalOfScale(Quantizer):
    """Elements are multiplied by a reciprocal of 24 bits, and not divided."""

    requirement = "QNT-ELEMENT"
    shows = "nvfp4"
    witness = quantization([18, 7.5], "nvfp4", tensor_scale=1)

    def element(self, x: Value, divisor: Value, rounding: Rounding) -> int:
        reciprocal = rules.rounded_quotient(ONE, divisor, BINARY64)
        reciprocal = round_at(reciprocal, floor_log2(reciprocal) - 23)
        return super().element(multiply(x, reciprocal), ONE, rounding)


class ShortBlockScansOn(Quantizer):
    """The amax of a short last block runs on into the next row."""

    requirement = "QNT-ELEMENT"
    shows = "mxfp8-e4m3 mxfp4 mxint8 nvfp4"
    witness = quantization([[1], [4]], "mxfp4")

    def scanned(self, row: int, block: range) -> list[Value]:
        beyond = self.values[row + 1] if row + 1 < len(self.values) else []
        return super().scanned(row, block) + beyond[: self.scaled.block - len(block)]


class ReductionDropsTail(Quantizer):
    """The tensor's amax is reduced 256 values at a time, and misses those left over."""

    requirement = "QNT-TENSOR"
    shows = "nvfp4"
    witness = quantization([1] * 256 + [2], "nvfp4")

    def tensor_scale(self, values: list[Value]) -> int:
        return super().tensor_scale(values[: len(values) // 256 * 256] or values)
