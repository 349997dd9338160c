"""How computed tables write values and codes. Every number that they print is exact."""

import struct
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import groupby

from stdmm.core.encoding import decode, encode, is_representable
from stdmm.core.formats import BINARY64, Format
from stdmm.core.values import INFINITE, NOT_A_NUMBER, Value, floor_log2
from stdmm_conformance.files.markdown import table

LONGEST_DECIMAL = 12


def value_of(x: float) -> Value:
    return decode(int.from_bytes(struct.pack(">d", x), "big"), BINARY64)


def code_of(x: float, format: Format) -> int:
    """The code of an example's input, which its format has to hold."""
    if not is_representable(value_of(x), format):
        raise ValueError(f"an example holds {x!r}, which is not a value of {format.name}")
    return encode(value_of(x), format)


def _decimal(significand: int, exponent: int) -> str:
    if exponent >= 0:
        return str(significand << exponent)
    return f"{Decimal(f'{significand * 5**-exponent}e{exponent}'):f}"


def _magnitude(x: Value) -> str:
    zeros = (x.significand & -x.significand).bit_length() - 1
    odd, exponent, top = x.significand >> zeros, x.exponent + zeros, floor_log2(x)
    decimal = _decimal(odd, exponent)
    if odd in (1, 3) and not -5 < top < 13:
        return f"2^{{{top}}}" if odd == 1 else rf"1.5 \cdot 2^{{{top}}}"
    if len(decimal) <= LONGEST_DECIMAL:
        return decimal
    if odd & (odd + 1) == 0:
        return rf"(2 - 2^{{{1 - odd.bit_length()}}}) \cdot 2^{{{top}}}"
    return rf"{odd} \cdot 2^{{{exponent}}}"


def number(x: Value) -> str:
    """A short decimal where there is one, or else a multiple of a power of two."""
    if x.kind == NOT_A_NUMBER:
        return "NaN"
    if x.kind == INFINITE:
        return r"$-\infty$" if x.negative else r"$+\infty$"
    return f"${'-' if x.negative else ''}{_magnitude(x) if x.significand else 0}$"


def hexadecimal(code: int, format: Format) -> str:
    return f"`{code:0{-(-format.bits // 4)}x}`"


def with_code(code: int, format: Format) -> str:
    return f"{number(decode(code, format))} ({hexadecimal(code, format)})"


def listed(items: Iterable[str]) -> str:
    """A long run of one item is written once, with its length."""
    parts = []
    for item, run in groupby(items):
        count = len(list(run))
        parts += [item] * count if count < 4 else [f"{item} ({count} times)"]
    return ", ".join(parts) or "none"


def example_table(title: str, rows: Iterable[Sequence[str]]) -> str:
    """On the site and in the PDF, a line in bold becomes the caption of the table after it."""
    return f"**{title}**\n\n{table(['Item', 'Format', 'Values', 'Codes'], rows)}\n"


def codes_row(name: str, codes: Sequence[int], format: Format) -> list[str]:
    """A row of `example_table`."""
    values = listed(number(decode(code, format)) for code in codes)
    return [name, f"`{format.name}`", values, listed(hexadecimal(code, format) for code in codes)]
