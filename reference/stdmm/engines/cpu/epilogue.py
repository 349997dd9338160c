"""What lies between sums and codes, in the form that kernels take."""

from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array, to_float
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY32, INT32
from stdmm.core.operands import as_scale
from stdmm.core.values import is_zero
from stdmm.devices import Instruction
from stdmm.engines.cpu.compiler import inlined
from stdmm.engines.cpu.memory import Pointer, doubles_at
from stdmm.engines.cpu.rounding import Rule, rule_for
from stdmm.engines.cpu.rows import Rows
from stdmm.engines.cpu.sources import NOTHING, Source, address_of, locate, optional_source
from stdmm.engines.problem import Problem


class Tile(NamedTuple):
    """Part of the result: the start and the count on each of three axes."""

    matrix: int
    matrices: int
    row: int
    rows: int
    column: int
    columns: int


class Epilogue(NamedTuple):
    """Everything between the sum of products and the result's codes."""

    c: Source
    alpha: Source
    bias: Source
    beta: float
    tensor_scale: float
    rule: Rule
    wraps: bool
    keeps_nan: bool
    out: int
    height: int
    width: int


class Terms(NamedTuple):
    """For each result of a tile, values whose sum is x. Steps count binary64 values."""

    address: int
    number: int
    term_step: int
    matrix_step: int
    row_step: int


class Factors(NamedTuple):
    """The rows and columns behind a tile, where its one term is a BLAS's rounded product."""

    a: Rows = Rows()
    b: Rows = Rows()
    wide: int = 0


EXACT_TERMS = Factors()


def keeps_nan_bits(rule: Instruction | None) -> bool:
    """Whether a NaN result may be other than one fixed code."""
    return rule is not None and (rule.operand_nan, rule.addend_nan) != ("replace", "replace")


def prepare_epilogue(problem: Problem, c: Source, codes: Array) -> Epilogue:
    """The problem's epilogue, with c if the sums do not include it, writing contiguous codes."""
    batch, attributes, raw = problem.shape[:-2], problem.attributes, problem.gives_device_bits
    rule = rule_for(attributes.result, attributes.rounding, attributes.saturate, raw)
    if raw and problem.instruction is not None:
        rule = rule._replace(nan=int(np.uint64(problem.instruction.nan_code).view(np.int64)))
    biased = problem.bias is not None and not is_zero(problem.beta)
    tensor_scale = 1.0
    for code in (problem.a.tensor_scale_code, problem.b.tensor_scale_code):
        tensor_scale *= 1.0 if code is None else to_float(as_scale(decode(code, BINARY32)))
    return Epilogue(
        c,
        optional_source(problem.alpha, batch),
        optional_source(problem.bias, batch) if biased else NOTHING,
        to_float(problem.beta) if biased else 0.0,
        tensor_scale,
        rule,
        attributes.result == INT32 and not attributes.saturate,
        raw and keeps_nan_bits(problem.instruction),
        address_of(codes),
        *problem.shape[-2:],
    )


@inlined
def row_of(rows: Rows, matrix: int, row: int) -> Pointer:
    """One decoded row."""
    return doubles_at(rows.address + 8 * (matrix * rows.matrix_stride + row * rows.stride))


@inlined
def row_starts(epilogue: Epilogue, tile: Tile, matrix: int, row: int) -> tuple[int, int, int, int]:
    """Where a row of the tile starts in c, alpha, the bias and the result."""
    matrix, row = tile.matrix + matrix, tile.row + row
    return (
        locate(epilogue.c, matrix, row, tile.column),
        locate(epilogue.alpha, matrix, row, tile.column),
        locate(epilogue.bias, matrix, row, tile.column),
        (matrix * epilogue.height + row) * epilogue.width + tile.column,
    )


def terms_of(sums: Array) -> Terms:
    """The terms in an array of the shape (terms, matrices, rows, columns)."""
    return Terms(address_of(sums), len(sums), *(step // 8 for step in sums.strides[:3]))
