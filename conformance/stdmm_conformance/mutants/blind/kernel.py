"""A right matrix product, with a method for each stage that a fault may replace."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core import blocked, operation
from stdmm.core.encoding import decode
from stdmm.core.formats import INT32, Format, format_named
from stdmm.core.operands import as_scale, pieces
from stdmm.core.rounding import project, round_to, rounds_away
from stdmm.core.scaling import scaled_format_named
from stdmm.core.values import (
    FINITE,
    ONE,
    ZERO,
    Value,
    add,
    finite,
    is_multiple,
    multiply,
    total,
    whole_units,
)
from stdmm_conformance.mutants.blind.fault import Fault
from stdmm_conformance.operations.question import Answer, Question

_UNSCALED = 1 << 30


class Line(NamedTuple):
    """A row of A or a column of B, with one scale for each `group` elements."""

    values: list[Value]
    scales: list[Value]
    group: int


def decoded(codes: Array, format: Format) -> list[list[Value]]:
    """The values of a matrix."""
    value = cache(lambda code: decode(code, format))
    return [list(map(value, row)) for row in codes.tolist()]


def is_ordinary(x: Value) -> bool:
    """Finite and not zero."""
    return x.significand != 0


def round_at(x: Value, step: int) -> Value:
    """The multiple of 2^step nearest to a finite x, with ties to even."""
    below, half = divmod(whole_units(x, step - 1), 2)
    away = rounds_away("rne", x.negative, below % 2 == 1, half == 1, not is_multiple(x, step - 1))
    return Value(FINITE, x.negative, below + away, step)


def wrapped(units: int, bits: int) -> int:
    """What a two's complement register of this width holds."""
    return (units + (1 << (bits - 1))) % (1 << bits) - (1 << (bits - 1))


class Kernel(Fault):
    """It visits D in row-major order, and `row` and `column` say where it is."""

    def __init__(self, question: Question) -> None:
        super().__init__(question)
        a, b = self.inputs["a"], self.inputs["b"]
        self.formats = a.format, b.format
        self.length = blocked.block_length(*self.formats)
        self.format = blocked.accumulator_format(*self.formats)
        self.result = format_named(self.attributes["out_format"])
        (self.rows, self.depth), self.columns = a.codes.shape, b.codes.shape[1]
        self.row = self.column = 0

    def answer(self) -> Answer:
        """Every element."""
        d = np.zeros((self.rows, self.columns), code_dtype(self.result))
        rows, columns = self.lines("a"), self.lines("b")
        for i, j in np.ndindex(d.shape):
            self.row, self.column = i, j
            d[i, j] = self.element(rows[i], columns[j], self.entry("c", ZERO))
        return {"d": d}

    def lines(self, side: str) -> list[Line]:
        """The rows of "a", or the columns of "b"."""

        def along_k(name: str) -> list[list[Value]]:
            given = self.inputs[name]
            return decoded(given.codes if side == "a" else given.codes.T, given.format)

        if f"{side}_scaled" not in self.attributes:
            return [Line(values, [ONE], _UNSCALED) for values in along_k(side)]
        group = scaled_format_named(self.attributes[f"{side}_scaled"]).block
        both = zip(along_k(side), along_k(f"{side}_scales"), strict=True)
        return [Line(values, list(map(as_scale, scales)), group) for values, scales in both]

    def entry(self, name: str, absent: Value) -> Value:
        """This element's value of an input other than the operands."""
        if name not in self.inputs:
            return absent
        return decode(self.fetch(name, self.row, self.column), self.inputs[name].format)

    def fetch(self, name: str, row: int, column: int) -> int:
        """A code of an input that may serve a whole row or column."""
        codes = self.inputs[name].codes
        return int(codes[row % codes.shape[0], column % codes.shape[1]])

    def element(self, a: Line, b: Line, c: Value) -> int:
        """The inner product, then the epilogue."""
        x, alpha = self.inner(a, b, c), self.entry("alpha", ONE)
        if self.result == INT32:
            return self.integer(x)
        for side in "ab":
            alpha = multiply(alpha, as_scale(self.entry(f"{side}_tensor_scale", ONE)))
        bias = self.entry("bias", ZERO) if "bias" in self.inputs else None
        y = operation.epilogue(x, alpha, self.entry("beta", ONE), bias)
        return self.project(y, self.attributes["rounding"])

    def integer(self, x: Value) -> int:
        """An int32 result."""
        return operation.integer_result(x, self.attributes["saturate"])

    def project(self, y: Value, rounding: str) -> int:
        """A floating result."""
        return project(y, self.result, rounding, self.attributes["saturate"])

    def inner(self, a: Line, b: Line, c: Value) -> Value:
        """x."""
        if self.attributes["profile"] == "blocked" and not operation.is_integer_pair(*self.formats):
            segments = self.segments(self.attributes.get("split") or _UNSCALED) or [range(0)]
            return total(self.chain(a, b, x, ZERO if x.start else c) for x in segments)
        products = list(map(self.product, a.values, b.values))
        if min(a.group, b.group) < _UNSCALED:
            products = [multiply(x, self.scales(a, b, k)) for k, x in enumerate(products)]
        if any(x.kind != FINITE for x in products):
            return total([c, *products])
        return add(c, self.exact_sum(products))

    def exact_sum(self, products: list[Value]) -> Value:
        """Of finite products."""
        return total(filter(is_ordinary, products))

    def segments(self, split: int) -> list[range]:
        """Of split K."""
        return list(pieces(range(self.depth), split))

    def blocks(self, segment: range) -> Iterable[range]:
        """In the order in which they are added."""
        return pieces(segment, self.length)

    def chain(self, a: Line, b: Line, segment: range, accumulator: Value) -> Value:
        """One accumulator, from start to finish."""
        for block in self.blocks(segment):
            accumulator = self.accumulate(accumulator, self.block_sum(a, b, block))
        return accumulator

    def block_sum(self, a: Line, b: Line, block: range) -> Value:
        """S."""
        sums = []
        for run in self.runs(a, b, block):
            part = self.run_sum(a.values[run.start : run.stop], b.values[run.start : run.stop])
            sums.append(multiply(part, self.scales(a, b, run.start)))
        return total(sums)

    def runs(self, a: Line, b: Line, block: range) -> Iterable[range]:
        """The parts of a block that each have a window."""
        return pieces(block, min(a.group, b.group))

    def scales(self, a: Line, b: Line, k: int) -> Value:
        """The product of both scales of element k."""
        return multiply(a.scales[k // a.group], b.scales[k // b.group])

    def run_sum(self, a: list[Value], b: list[Value]) -> Value:
        """Steps 1 and 2."""
        products = list(map(self.product, a, b))
        if self.length == 1 or any(x.kind != FINITE for x in products):
            return total(products)
        exponents = list(map(self.exponent, a, b))
        top = self.window(exponents)
        terms = [
            self.cut(x, own + self.shift(top - own) - blocked.WINDOW_BITS) if x.significand else 0
            for x, own in zip(products, exponents, strict=True)
        ]
        return finite(self.tree(terms), top - blocked.WINDOW_BITS)

    def product(self, a: Value, b: Value) -> Value:
        """One lane's multiplier."""
        return multiply(a, b)

    def exponent(self, a: Value, b: Value) -> int:
        """One lane's bid for E."""
        return blocked.product_exponent(a, b)

    def window(self, exponents: list[int]) -> int:
        """E."""
        return max(exponents)

    def shift(self, distance: int) -> int:
        """How far a product that lies this far below E is moved."""
        return distance

    def cut(self, product: Value, unit: int) -> int:
        """A nonzero product, as a signed count."""
        return blocked.cut(product, unit)

    def tree(self, terms: list[int]) -> int:
        """The sum of the cut products."""
        return sum(terms)

    def accumulate(self, accumulator: Value, s: Value) -> Value:
        """Step 3."""
        usual = is_ordinary(accumulator) and is_ordinary(s)
        return self.round(self.add(accumulator, s) if usual else add(accumulator, s))

    def add(self, accumulator: Value, s: Value) -> Value:
        """Of two finite nonzero values."""
        return add(accumulator, s)

    def round(self, x: Value) -> Value:
        """Into the accumulator's format."""
        return round_to(x, self.format)
