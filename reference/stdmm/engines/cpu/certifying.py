"""Deciding a result in binary64, where every value within its error bound rounds alike."""

import numpy as np

from stdmm.arrays.codes import Array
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
from stdmm.engines.cpu.memory import (
    Pointer,
    advanced,
    bits_of,
    doubles_at,
    scalar_fma,
    variable,
    write_8,
)
from stdmm.engines.cpu.nearest import LINE, UNDECIDED, nearest_codes
from stdmm.engines.cpu.rounding import round_binary64, write_code
from stdmm.engines.cpu.sources import ABSENT, address_of, decode_run

# Covers the roundings in the norms and in the bounds. docs/reference/engines.md derives it.
_SLACK = 1.01
_UNIT_ROUNDOFF = 2.0**-53
# More than any underflow can lose. Above it, a product's error is a binary64 value.
_TINY = 2.0**-900


@inlined
def _plus(x: float, radius: float, y: float) -> tuple[float, float]:
    """Add to a value that is known to within a radius."""
    total = x + y
    share = total - x
    return total, radius + abs((x - (total - share)) + (y - share))


@inlined
def _times(x: float, radius: float, y: float) -> tuple[float, float]:
    product = x * y
    may_underflow = (radius != 0) | ((abs(product) < _TINY) & (x != 0) & (y != 0))
    return product, radius * abs(y) + abs(scalar_fma(x, y, -product)) + may_underflow * _TINY


@inlined
def _reach(y: float, radius: float) -> float:
    """So far from y that even the rounded ends enclose the radius."""
    return radius * _SLACK + abs(y) * (2 * _UNIT_ROUNDOFF) if radius != 0 else 0.0


@inlined
def _certified(epilogue: Epilogue, y: float, radius: float) -> tuple[int, bool]:
    """The code of y, and whether every value within the radius has that code."""
    rule, zero = epilogue.rule, variable(0)
    if radius != 0:
        reach = _reach(y, radius)
        code = round_binary64(rule, y - reach, zero)
        same = code == round_binary64(rule, y + reach, zero)
        # Rounding is monotonic, but overflow on both sides may give the same NaN.
        return code, same and (reach < abs(y) or code == 0)
    if epilogue.wraps:
        return int(y), True
    if epilogue.keeps_nan and y != y:
        fraction = (bits_of(y) & ((1 << 52) - 1)) >> (52 - rule.fraction_bits)
        return (
            rule.negative_infinity if bits_of(y) < 0 else rule.positive_infinity
        ) | fraction, True
    return round_binary64(rule, y, zero), True


@helper
def _add_line(y: Pointer, radius: Pointer, addend: Pointer, factor: float, count: int) -> None:
    for j in range(count):
        term, error = (addend[j], 0.0) if factor == 1 else _times(addend[j], 0.0, factor)
        y[j], radius[j] = _plus(y[j], radius[j] + error, term)


@inlined
def _apply(
    epilogue: Epilogue, starts: tuple[int, int, int, int], first: int, count: int, y: Pointer
) -> None:
    """Bring in c, alpha and the bias. The next line holds y's radii, and the third is spare."""
    radius, spare = advanced(y, LINE), advanced(y, 2 * LINE)
    if epilogue.c.kind != ABSENT:
        decode_run(epilogue.c, starts[0], first, count, spare)
        _add_line(y, radius, spare, 1.0, count)
    if epilogue.alpha.kind != ABSENT:
        decode_run(epilogue.alpha, starts[1], first, count, spare)
        for j in range(count):
            y[j], radius[j] = _times(y[j], radius[j], spare[j])
    if epilogue.tensor_scale != 1:
        for j in range(count):
            y[j], radius[j] = _times(y[j], radius[j], epilogue.tensor_scale)
    if epilogue.bias.kind != ABSENT:
        decode_run(epilogue.bias, starts[2], first, count, spare)
        _add_line(y, radius, spare, epilogue.beta, count)


@inlined
def _decide(epilogue: Epilogue, y: Pointer, count: int, out: int, pending: int) -> int:
    """Write a line's codes, or flag them. Returns the number of flags."""
    radius, low, high = advanced(y, LINE), advanced(y, 2 * LINE), advanced(y, 3 * LINE)
    for j in range(count):
        reach = _reach(y[j], radius[j])
        # Subtracting 0 keeps the sign of a zero.
        low[j], high[j] = y[j] - reach, y[j] - (0.0 - reach)
    nearest_codes(epilogue.rule, low, count, low)
    nearest_codes(epilogue.rule, high, count, high)
    flags = 0
    for j in range(count):
        code, certain = bits_of(low[j]), True
        if code == UNDECIDED or code != bits_of(high[j]):
            code, certain = _certified(epilogue, y[j], radius[j])
        if certain:
            write_code(epilogue.out, epilogue.rule.width, out + j, code)
        else:
            write_8(pending + j, 1)
            flags += 1
    return flags


@inlined
def _blas_errors(a: Pointer, width: int, sizes: Pointer, count: int, radius: Pointer) -> None:
    """`sizes` has a line of the columns' norms, and one of those in units of their last places."""
    norm, units = a[width] * (width * _UNIT_ROUNDOFF * _SLACK), a[width + 1]
    for j in range(count):
        bound = norm * sizes[j]
        exact = units * sizes[LINE + j] <= 1 / (_UNIT_ROUNDOFF * _SLACK)
        radius[j] = 0.0 if exact else bound if bound < np.inf else np.inf


@kernel
def _certify(
    epilogue: Epilogue, tile: Tile, terms: Terms, factors: Factors, pending: int, scratch: int
) -> int:
    y, flags, width = doubles_at(scratch), 0, factors.a.width
    radius, sizes = advanced(y, LINE), advanced(y, 4 * LINE)
    for first in range(0, tile.columns, LINE):
        count = min(tile.columns - first, LINE)
        for line in range(tile.matrices * tile.rows):
            matrix, row = divmod(line, tile.rows)
            offset = matrix * terms.matrix_step + row * terms.row_step + first
            sums = advanced(doubles_at(terms.address), offset)
            for j in range(count):
                y[j], radius[j] = sums[j], 0.0
            if factors.a.address:
                for j in range(count if row == 0 else 0):
                    b = row_of(factors.b, matrix, first + j)
                    sizes[j], sizes[LINE + j] = b[width], b[width + 1]
                _blas_errors(row_of(factors.a, matrix, row), width, sizes, count, radius)
            for term in range(1, terms.number):
                _add_line(y, radius, advanced(sums, term * terms.term_step), 1.0, count)
            starts = row_starts(epilogue, tile, matrix, row)
            _apply(epilogue, starts, first, count, y)
            own = pending + line * tile.columns + first
            flags += _decide(epilogue, y, count, starts[3] + first, own)
    return flags


def certify(
    epilogue: Epilogue, tile: Tile, sums: Array, factors: Factors = EXACT_TERMS
) -> tuple[Array, int]:
    """Write the codes that binary64 can decide. Returns flags for the others, and their number."""
    pending = np.zeros((tile.matrices, tile.rows, tile.columns), np.uint8)
    scratch = np.zeros(6 * LINE)
    addresses = address_of(pending), address_of(scratch)
    return pending, _certify(epilogue, tile, terms_of(sums), factors, *addresses)
