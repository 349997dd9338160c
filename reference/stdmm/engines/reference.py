"""The reference engine: `stdmm.core`, called once for each element of an array."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import cast

import numpy as np

from stdmm import devices
from stdmm.arrays.codes import Array, Encoded, Factor, RoundingPlan, code_dtype
from stdmm.core import causal, functions, operation, quantization, rounding
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32, Format
from stdmm.core.operands import Operand, pieces
from stdmm.core.rows import Results, row_results
from stdmm.core.scaling import ScaledFormat
from stdmm.core.values import ONE, ZERO, Value
from stdmm.engines.problem import Problem, Rows

Index = tuple[int, ...]


@cache
def _decoder(format: Format) -> Callable[[int], Value]:
    return lru_cache(maxsize=1 << 16)(partial(decode, format=format))


class _RememberingOperand(Operand):
    """Decoding is half of the reference's work, and a product meets each code many times."""

    def values(self, span: range) -> list[Value]:
        return list(map(_decoder(self.format), self.codes[span.start : span.stop]))


def _row(array: Array, batch: Index, row: int) -> Sequence[int]:
    """A row as Python integers, without a copy. Batch axes broadcast."""
    sizes = array.shape[:-2]
    own = batch[len(batch) - len(sizes) :]
    codes = array[(*(i if size > 1 else 0 for i, size in zip(own, sizes, strict=True)), row)]
    return cast(Sequence[int], memoryview(cast(bytes, np.require(codes, requirements="A"))))


def operands(problem: Problem, index: Index) -> tuple[Operand, Operand]:
    """The row and the column behind one element of the result."""

    def operand(factor: Factor, row: int) -> Operand:
        scales = () if factor.scale_codes is None else _row(factor.scale_codes, index[:-2], row)
        codes = _row(factor.codes, index[:-2], row)
        return _RememberingOperand(
            factor.format, codes, factor.scaled, scales, factor.tensor_scale_code
        )

    return operand(problem.a, index[-2]), operand(problem.b, index[-1])


def value_at(array: Encoded | None, index: Index, default: Value) -> Value:
    """One element of an optional array."""
    return default if array is None else decode(int(array.codes[index]), array.format)


def element(problem: Problem, index: Index) -> int:
    """The code of one element of the result."""
    a, b = operands(problem, index)
    attributes, instruction = problem.attributes, problem.instruction
    c, alpha = value_at(problem.c, index, ZERO), value_at(problem.alpha, index, ONE)
    bias = None if problem.bias is None else value_at(problem.bias, index, ZERO)
    if instruction is None:
        return operation.element(a, b, attributes, c, alpha, problem.beta, bias)
    if problem.gives_device_bits:
        c_code = 0 if problem.c is None else int(problem.c.codes[index])
        return devices.dot_code(instruction, a, b, c_code)
    x = devices.dot(instruction, a, b, c, attributes.split)
    alpha = operation.with_tensor_scales(alpha, a, b)
    return operation.finish(x, attributes, alpha, problem.beta, bias)


def each_element(problem: Problem, compute: Callable[[Problem, Index], int]) -> Array:
    """The result's codes, one call at a time."""
    codes = np.empty(problem.shape, code_dtype(problem.attributes.result))
    for index in np.ndindex(problem.shape):
        codes[index] = compute(problem, index)
    return codes


def matmul(problem: Problem) -> Array:
    """The codes of a product, in a profile or on a device model."""
    return each_element(problem, element)


def causal_matmul(problem: Problem, scaled: ScaledFormat, rule: str, offset: int) -> Array:
    """The codes of a causal product, whose unquantized P and V are the problem's factors."""

    def compute(problem: Problem, index: Index) -> int:
        p, v = operands(problem, index)
        return causal.causal_element(p, v, offset + index[-2], scaled, rule, problem.attributes)

    return each_element(problem, compute)


def _rounding_at(plan: RoundingPlan, index: Index) -> rounding.Rounding:
    if plan.random is None:
        return plan.mode
    return rounding.Stochastic(int(plan.random[index]), plan.bits)


def convert(source: Encoded, format: Format, plan: RoundingPlan, saturate: bool) -> Array:
    """The codes of the source's values, each rounded into the format."""
    codes = np.empty(source.codes.shape, code_dtype(format))
    for index in np.ndindex(codes.shape):
        x = value_at(source, index, ZERO)
        codes[index] = rounding.convert(x, format, _rounding_at(plan, index), saturate)
    return codes


def quantize(
    source: Encoded, scaled: ScaledFormat, rule: str, plan: RoundingPlan, g_code: int | None
) -> tuple[Array, Array]:
    """The element codes and the scale codes, with blocks along the last axis."""
    *rows, length = source.codes.shape
    codes = np.empty(source.codes.shape, np.uint8)
    scale_codes = np.empty((*rows, scaled.scale_count(length)), np.uint8)
    g = ONE if g_code is None else decode(g_code, BINARY32)
    for row in np.ndindex(*rows):
        for number, block in enumerate(pieces(range(length), scaled.block)):
            values = [value_at(source, (*row, k), ZERO) for k in block]
            roundings = [_rounding_at(plan, (*row, k)) for k in block]
            block_codes, scale = quantization.quantize_block(values, scaled, rule, roundings, g)
            codes[row][block.start : block.stop], scale_codes[row][number] = block_codes, scale
    return codes, scale_codes


def function(name: str, operands: Sequence[Encoded], out: Format) -> Array:
    """The codes of a function of operands that have one shape."""
    decoders = [_decoder(x.format) for x in operands]

    @lru_cache(maxsize=1 << 16)
    def result(*codes: int) -> int:
        values = [decoder(code) for decoder, code in zip(decoders, codes, strict=True)]
        return functions.function(name, values, out)

    results = map(result, *(map(int, x.codes.flat) for x in operands))
    return np.fromiter(results, code_dtype(out)).reshape(operands[0].codes.shape)


def results_of_row(request: Rows, row: int) -> Results:
    """The code at each index of one row's results."""

    def values(array: Encoded) -> list[Value]:
        return list(map(_decoder(array.format), array.codes[row].tolist()))

    weight, bias = (None if x is None else values(x) for x in (request.weight, request.bias))
    return row_results(request.name, values(request.x), request.out, weight, bias, request.eps)


def rows(request: Rows) -> Array:
    """The codes of a row operation."""
    codes = np.empty(request.shape, code_dtype(request.out))
    for row, results in enumerate(codes):
        results[:] = list(map(results_of_row(request, row), range(len(results))))
    return codes
