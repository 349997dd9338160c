"""Computing exactly the results that could not be certified."""

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.engines.cpu.certifying import certify
from stdmm.engines.cpu.compiler import helper, inlined, kernel
from stdmm.engines.cpu.epilogue import (
    EXACT_TERMS,
    Epilogue,
    Factors,
    Terms,
    Tile,
    row_of,
    row_starts,
    terms_of,
)
from stdmm.engines.cpu.long_sum import (
    WORDS,
    add_product,
    add_value,
    clear,
    multiply,
    rounded,
    take_sign,
)
from stdmm.engines.cpu.memory import Pointer, doubles_at, read_uint8, variable, words_at
from stdmm.engines.cpu.rounding import round_binary64, write_code
from stdmm.engines.cpu.rows import BATCH, add_dot
from stdmm.engines.cpu.sources import ABSENT, Source, address_of, value_at


@inlined
def _optional(array: Source, start: int, column: int, default: float) -> float:
    return default if array.kind == ABSENT else value_at(array, start, column)


@inlined
def _kind(x: float) -> float:
    """A stand-in that meets infinities as x does, and cannot overflow."""
    return np.sign(x) if abs(x) < np.inf else x


@inlined
def _add_term(total: Pointer, x: float) -> float:
    """Add a finite value and return 0, or return any other."""
    if not abs(x) < np.inf:
        return x
    add_value(total, x)
    return 0.0


@helper
def _project(
    total: Pointer, spare: Pointer, special: float, alpha: float, bias: float, epilogue: Epilogue
) -> int:
    """The code of alpha · x + beta · bias, where x is `special`, or if that is 0 the total."""
    sign = take_sign(total)
    scale, beta = epilogue.tensor_scale, epilogue.beta
    y = (sign + special) * _kind(alpha) * _kind(scale) + _kind(beta) * _kind(bias)
    if not abs(y) < np.inf:
        return round_binary64(epilogue.rule, y, variable(0))
    multiply(total, sign * alpha, spare)
    if scale != 1:
        multiply(spare, take_sign(spare) * scale, total)
        spare = total
    add_product(spare, beta, bias)
    return rounded(spare, epilogue.rule)


@kernel
def _settle(
    epilogue: Epilogue, tile: Tile, terms: Terms, factors: Factors, pending: int, zeros: int
) -> None:
    """Write the flagged codes, from exact sums."""
    total, spare = words_at(zeros), words_at(zeros + 8 * WORDS)
    scratch = doubles_at(zeros + 16 * WORDS)
    # Columns go in groups, which stay in the cache while the rows pass.
    for first in range(0, tile.columns, 32):
        for line in range(tile.matrices * tile.rows):
            matrix, row = divmod(line, tile.rows)
            for j in range(first, min(first + 32, tile.columns)):
                if not read_uint8(pending + line * tile.columns + j):
                    continue
                c, alpha, bias, out = row_starts(epilogue, tile, matrix, row)
                clear(total)
                special = _add_term(total, _optional(epilogue.c, c, j, 0.0))
                if factors.a.address:
                    a, b = row_of(factors.a, matrix, row), row_of(factors.b, matrix, j)
                    special += add_dot(total, a, b, factors.a.width, factors.wide, scratch)
                else:
                    sums = matrix * terms.matrix_step + row * terms.row_step + j
                    for term in range(terms.number):
                        x = doubles_at(terms.address)[sums + term * terms.term_step]
                        special += _add_term(total, x)
                factor = _optional(epilogue.alpha, alpha, j, 1.0)
                addend = _optional(epilogue.bias, bias, j, 0.0)
                code = _project(total, spare, special, factor, addend, epilogue)
                write_code(epilogue.out, epilogue.rule.width, out + j, code)


def settle(
    epilogue: Epilogue, tile: Tile, sums: Array, pending: Array, factors: Factors = EXACT_TERMS
) -> None:
    """Write the codes that `certify` left."""
    zeros = np.zeros(2 * WORDS + BATCH)
    _settle(epilogue, tile, terms_of(sums), factors, address_of(pending), address_of(zeros))


def finish(epilogue: Epilogue, tile: Tile, sums: Array) -> None:
    """Write all codes of a tile whose terms are exact."""
    pending, count = certify(epilogue, tile, sums)
    if count:
        settle(epilogue, tile, sums, pending)
