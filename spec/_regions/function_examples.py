"""Worked examples of functions and of row operations (clauses 15 and 16)."""

from collections.abc import Sequence
from math import inf, nan
from typing import NamedTuple

from spec._regions.notation import code_of, codes_row, example_table, number, value_of, with_code
from stdmm.core.encoding import decode
from stdmm.core.formats import BFLOAT16, BINARY32, BINARY64, E4M3, Format
from stdmm.core.functions import function
from stdmm.core.rows import row_operation
from stdmm.core.values import Value
from stdmm_conformance.files.markdown import table


def held(numbers: Sequence[float], format: Format) -> list[Value]:
    """The values of these numbers, which the format has to hold."""
    return [decode(code_of(x, format), format) for x in numbers]


class Call(NamedTuple):
    """A function, and what its result shows."""

    name: str
    operands: tuple[float, ...]
    shows: str
    source: Format = BFLOAT16
    out: Format = BFLOAT16

    def result(self) -> int:
        return function(self.name, held(self.operands, self.source), self.out)

    def row(self) -> list[str]:
        operands = ", ".join(map(number, held(self.operands, self.source)))
        formats = "" if self.source == BFLOAT16 else f", from `{self.source.name}`"
        formats += "" if self.out == BFLOAT16 else f", into `{self.out.name}`"
        return [
            f"`{self.name}`",
            operands + formats,
            with_code(self.result(), self.out),
            self.shows,
        ]


CALLS = [
    Call("exp", (1,), "An ordinary result."),
    Call("silu", (2**-133,), "Just above a tie. †"),
    Call("silu", (-3 * 2**-133,), "Just short of a tie. †"),
    Call("gelu", (259,), "Below a tie by about $2^{-48000}$. †", BINARY32),
    Call("softplus", (257,), "Above a tie by about $e^{-257}$. †", BINARY32),
    Call("pow", (49, 1.5), "An exact tie, at 343."),
    Call("pow", (17, 2), "An exact tie, at 289."),
    Call("exp2", (-134,), "An exact tie with zero."),
    Call("fma", (17, 17, 2**-100), "The least term breaks a tie. †"),
    Call("sin", (2**127,), "No operand is too large."),
    Call("gelu", (-64,), "An underflow keeps its sign."),
    Call("silu", (-inf,), "The limit, and not NaN."),
    Call("subtract", (1, 1), "Cancellation gives $+0$."),
    Call("pow", (nan, 0), "A NaN that has no effect."),
    Call("exp", (7,), "Overflow with no infinity.", out=E4M3),
]


def functions() -> str:
    return (
        "Operands and results are `bfloat16`, unless a format is named. A result that is marked † "
        "comes out wrong if the true value is rounded to `binary64` first.\n\n"
    ) + table(["Function", "Operands", "Result", "Shows"], [call.row() for call in CALLS])


class Row(NamedTuple):
    """A row of `bfloat16` values, with any weights and biases in `binary32`."""

    title: str
    name: str
    x: Sequence[float]
    eps: float | None = None
    weight: Sequence[float] = ()
    bias: Sequence[float] = ()

    def result(self) -> list[int]:
        return row_operation(
            self.name,
            held(self.x, BFLOAT16),
            BFLOAT16,
            weight=held(self.weight, BINARY32) or None,
            bias=held(self.bias, BINARY32) or None,
            eps=None if self.eps is None else value_of(self.eps),
        )

    def markdown(self) -> str:
        inputs = [
            ("$x$", self.x, BFLOAT16),
            ("$w$", self.weight, BINARY32),
            ("$b$", self.bias, BINARY32),
            (r"$\varepsilon$", [] if self.eps is None else [self.eps], BINARY64),
        ]
        rows = [codes_row(name, [code_of(x, f) for x in xs], f) for name, xs, f in inputs if xs]
        result = codes_row(f"`{self.name}`", self.result(), BFLOAT16)
        return example_table(self.title, [*rows, result])


ROWS = [
    Row("An ordinary row.", "softmax", (1, 0, -1)),
    Row("Masked entries change nothing.", "softmax", (-inf, 1, 0, -inf, -1)),
    Row("The second true value is just below $-257$, a tie.", "log_softmax", (256, -1)),
    Row("Nothing overflows on the way.", "mean", (2**127,) * 3),
    Row("Each prefix is rounded on its own.", "cumsum", (2**127, 2**127, -(2**127), -(2**127), 1)),
    Row("An exact tie.", "rms_norm", (1, 1), 0, (259, 259)),
    Row(r"The least $\varepsilon$ breaks it.", "rms_norm", (1, 1), 2**-200, (259, 259)),
    Row("The mean, 128.2, is not rounded.", "layer_norm", (128, 128, 128, 128, 129), 0),
    Row(
        "An infinite weight spoils one result.", "layer_norm", (1, 2, 3), 0, (1, inf, inf), (4,) * 3
    ),
]


def rows() -> str:
    return "".join(example.markdown() for example in ROWS)
