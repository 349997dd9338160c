"""The matrix product, in steps."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core import blocked, operation
from stdmm.core.encoding import decode
from stdmm.core.formats import INT32, Format
from stdmm.core.operands import as_scale, pieces
from stdmm.core.rounding import project, round_to
from stdmm.core.scaling import scaled_format_named
from stdmm.core.values import FINITE, ONE, ZERO, Value, add, finite, is_zero, multiply, total
from stdmm_conformance.mutants.arithmetic import Values, is_ordinary
from stdmm_conformance.mutants.models.base import Model, decoded
from stdmm_conformance.operations.question import Answer, Question

_ENDLESS = 1 << 30


class Line(NamedTuple):
    """A row of A or a column of B, with one scale for each `group` elements."""

    values: Values
    scales: Values
    group: int


class Product(Model):
    """It visits D in row-major order, and `row` and `column` say where it is."""

    operation = "matmul"

    def __init__(self, question: Question) -> None:
        super().__init__(question)
        self.formats = self.inputs["a"].format, self.inputs["b"].format
        self.length = blocked.block_length(*self.formats)
        self.accumulator = blocked.accumulator_format(*self.formats)
        self.result, (self.rows, self.columns) = self.outputs["d"]
        self.depth = self.inputs["a"].codes.shape[1]
        self.row = self.column = 0

    def answer(self) -> Answer | None:
        """Every element."""
        shape = self.rows, self.columns
        d = self.right["d"].copy() if self.right else np.zeros(shape, code_dtype(self.result))
        rows, columns = self.lines("a"), self.lines("b")
        scales = [as_scale(self.entry(f"{side}_tensor_scale", ONE)) for side in "ab"]
        for self.row, self.column in np.ndindex(d.shape):
            if self.right and not self.is_reached(rows[self.row]):
                continue
            c = self.addend(self.entry("c", ZERO))
            x = self.inner(rows[self.row], columns[self.column], c)
            alpha = self.alpha(self.entry("alpha", ONE), scales)
            bias = self.entry("bias", ZERO) if "bias" in self.inputs else None
            y = self.epilogue(x, alpha, self.entry("beta", ONE), bias)
            d[self.row, self.column] = self.project(self.final(y))
            if self.right and d[self.row, self.column] != self.right["d"][self.row, self.column]:
                break
        return {"d": d}

    def is_reached(self, row: Line) -> bool:
        """Whether the fault can change a result of this row. It only saves time."""
        return True

    def lines(self, side: str) -> list[Line]:
        """The rows of "a", or the columns of "b"."""
        turn, given = np.asarray if side == "a" else np.transpose, self.inputs[side]
        values = decoded(turn(given.codes), lambda code: self.operand(code, given.format))
        if not (name := self.setting(f"{side}_scaled")):
            return [Line(line, [ONE], _ENDLESS) for line in values]
        scaled, codes = scaled_format_named(name), turn(self.inputs[f"{side}_scales"].codes)
        scales = decoded(codes, lambda code: self.scale(code, scaled.scale))
        return [Line(*line, scaled.block) for line in zip(values, scales, strict=True)]

    def operand(self, code: int, format: Format) -> Value:
        """The value of an element of A or B."""
        return decode(code, format)

    def scale(self, code: int, format: Format) -> Value:
        """The value of a block's scale."""
        return as_scale(decode(code, format))

    def entry(self, name: str, absent: Value) -> Value:
        """This element's value of an input other than the operands."""
        if name not in self.inputs:
            return absent
        return decode(self.fetch(name, self.row, self.column), self.inputs[name].format)

    def fetch(self, name: str, row: int, column: int) -> int:
        """A code of an input that may serve a whole row or column."""
        codes = self.inputs[name].codes
        return int(codes[row % codes.shape[0], column % codes.shape[1]])

    def addend(self, c: Value) -> Value:
        """c, as it enters the sum."""
        return c

    def inner(self, a: Line, b: Line, c: Value) -> Value:
        """x: the inner product and c, in the profile asked for."""
        if self.setting("profile") == "blocked" and not operation.is_integer_pair(*self.formats):
            segments = enumerate(self.segments(self.setting("split") or _ENDLESS) or [range(0)])
            return self.join(c, [self.chain(a, b, x, self.start(c, n)) for n, x in segments])
        terms = list(map(self.product, a.values, b.values))
        if min(a.group, b.group) < _ENDLESS:
            terms = [self.scaled(x, self.scales(a, b, k)) for k, x in enumerate(terms)]
        return self.exact_sum(c, terms)

    def product(self, a: Value, b: Value) -> Value:
        """One lane's multiplier."""
        return multiply(a, b)

    def scales(self, a: Line, b: Line, k: int) -> Value:
        """The product of both scales of element k."""
        return self.scale_product(
            a.scales[min(self.scale_index(k, a.group), len(a.scales) - 1)],
            b.scales[min(self.scale_index(k, b.group), len(b.scales) - 1)],
        )

    def scale_index(self, k: int, block: int) -> int:
        """Which scale of its line element k has. Beyond the last, the last is taken."""
        return k // block

    def scale_product(self, a: Value, b: Value) -> Value:
        """A's scale times B's."""
        return multiply(a, b)

    def scaled(self, x: Value, scale: Value) -> Value:
        """A product, or a run's sum, times its scales."""
        return multiply(x, scale)

    def exact_sum(self, c: Value, terms: Values) -> Value:
        """The sum in `exact`, and that of integers."""
        if any(x.kind != FINITE for x in terms):
            return total([c, *terms])
        return add(c, self.finite_sum(terms))

    def finite_sum(self, products: Values) -> Value:
        """The exact sum of products that are all finite."""
        return total(filter(is_ordinary, products))

    def segments(self, split: int) -> list[range]:
        """The segments of split K. With no split, `split` is longer than any K."""
        return list(pieces(range(self.depth), split))

    def start(self, c: Value, number: int) -> Value:
        """The first accumulator of the segment with this number."""
        return ZERO if number else c

    def join(self, c: Value, sums: Values) -> Value:
        """x, from the last accumulator of each segment."""
        return total(sums)

    def chain(self, a: Line, b: Line, segment: range, accumulator: Value) -> Value:
        """One accumulator, from start to finish. Other steps can read it as `so_far`."""
        self.so_far = accumulator
        for block in self.blocks(segment):
            self.so_far = self.accumulate(self.so_far, self.run_sums(a, b, block))
        return self.so_far

    def blocks(self, segment: range) -> Iterable[range]:
        """A segment's blocks, in the order in which they are added."""
        return pieces(segment, self.length)

    def runs(self, a: Line, b: Line, block: range) -> Iterable[Sequence[int]]:
        """The parts of a block that share their scales. Each has a window."""
        shared = min(a.group, b.group)
        if block[0] // shared == block[-1] // shared:
            return [block]
        return [list(run) for _, run in groupby(block, lambda k: k // shared)]

    def run_sums(self, a: Line, b: Line, block: range) -> Values:
        """The scaled sum of each run. Their total is S."""
        sums = []
        for run in self.runs(a, b, block):
            x = self.run_sum([a.values[k] for k in run], [b.values[k] for k in run])
            sums.append(self.scaled(x, self.scales(a, b, run[0])))
        return sums

    def run_sum(self, a: Values, b: Values) -> Value:
        """Steps 1 and 2."""
        products = list(map(self.product, a, b))
        if self.length == 1 or any(x.kind != FINITE for x in products):
            return total(products)
        bids = list(map(self.exponent, a, b))
        top = self.window(bids)
        return self.window_sum(list(map(self.align, products, (top - x for x in bids))), top)

    def exponent(self, a: Value, b: Value) -> int:
        """One lane's bid for E."""
        return blocked.product_exponent(a, b)

    def window(self, exponents: list[int]) -> int:
        """E, from the bids."""
        return max(exponents)

    def align(self, product: Value, distance: int) -> Value:
        """The value that a product keeps as it is moved this far, into the window."""
        return product

    def window_sum(self, products: Values, top: int) -> Value:
        """Step 2, where E is `top`."""
        unit = top - blocked.WINDOW_BITS
        return finite(self.tree([x.significand and self.cut(x, unit) for x in products]), unit)

    def cut(self, product: Value, unit: int) -> int:
        """A nonzero product, as a signed count of 2^unit."""
        return blocked.cut(product, unit)

    def tree(self, terms: list[int]) -> int:
        """The sum of the cut products."""
        return sum(terms)

    def accumulate(self, accumulator: Value, runs: Values) -> Value:
        """Step 3."""
        s = total(runs)
        is_usual = is_ordinary(accumulator) and is_ordinary(s)
        return self.round(self.add(accumulator, s) if is_usual else add(accumulator, s))

    def add(self, accumulator: Value, s: Value) -> Value:
        """The sum of step 3, where both values are finite and not zero."""
        return add(accumulator, s)

    def round(self, x: Value) -> Value:
        """The rounding of step 3."""
        return round_to(x, self.accumulator)

    def alpha(self, alpha: Value, scales: Values) -> Value:
        """Alpha times both tensor scales."""
        return multiply(alpha, multiply(*scales))

    def epilogue(self, x: Value, alpha: Value, beta: Value, bias: Value | None) -> Value:
        """y: alpha * x + beta * bias."""
        return add(self.alpha_term(multiply(alpha, x)), self.bias_term(beta, bias))

    def alpha_term(self, scaled: Value) -> Value:
        """alpha * x, as it enters the epilogue's sum."""
        return scaled

    def bias_term(self, beta: Value, bias: Value | None) -> Value:
        """beta * bias, or zero where the bias is not read."""
        return ZERO if bias is None or is_zero(beta) else multiply(beta, bias)

    def final(self, y: Value) -> Value:
        """The value that reaches the last rounding."""
        return y

    def project(self, y: Value) -> int:
        """The code of the result."""
        if self.result == INT32:
            return operation.integer_result(y, self.setting("saturate"))
        return project(
            y, self.result, self.rounding(y, self.setting("rounding")), self.saturates(y)
        )

    def rounding(self, y: Value, asked: str) -> str:
        """The mode in which a floating result is rounded."""
        return asked

    def saturates(self, y: Value) -> bool:
        """Whether a floating result saturates."""
        return bool(self.setting("saturate"))
