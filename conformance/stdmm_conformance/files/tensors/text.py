"""Tensors as text: CSV files, and numbers in brackets on the command line."""

import csv
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.encoding import encode, is_representable
from stdmm.core.formats import BINARY64, Format
from stdmm.files import decode_text
from stdmm_conformance.files.tensors import numbers
from stdmm_conformance.files.tensors.limits import MAX_TEXT_BYTES

Rows = dict[int, list[str]]
"""The cells of each row, by the number of its line."""

_SPOILT_DATA = re.compile(r"n/?a|null|none|true|false|nan\W.*|([0-9a-f]{4})+", re.IGNORECASE)
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+")


def _lines(path: Path) -> dict[int, str]:
    with path.open("rb") as stream:
        data = stream.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"text is limited to {MAX_TEXT_BYTES >> 20} MiB: use .npy or safetensors")
    # Numbers are ASCII, so a legacy code page can only spoil a title or a comment.
    text = decode_text(data, "it", "replace").rstrip("\x1a")
    return {
        number: line
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip() and not re.match(r'\s*"?#(?![A-Z/0]+[!?]|N/A)|"?sep=', line)
    }


def _cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"it is not CSV ({error}): save it again") from None
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_heading(line: str) -> bool:
    """A title, or the names of the columns. Anything that might be spoilt data is not."""
    cells = [cell.strip(' "') for cell in re.split(r"[,;\t|]", line.rstrip(',;\t| "'))]
    return all(
        cell[:1].isalpha() and not _SPOILT_DATA.fullmatch(cell) and not numbers.is_number(first)
        for cell in cells
        for first in cell.split()[:1] or [""]
    )


def _with_decimal_points(rows: Rows) -> Rows:
    """Read decimal commas as such, if the file leaves no doubt that this is what they are."""
    cells = [cell for row in rows.values() for cell in row]
    doubtful = all(_MAY_BE_THOUSANDS.fullmatch(cell) for cell in cells if "," in cell)
    if doubtful or any("." in cell for cell in cells):
        return rows
    return {line: [cell.replace(",", ".") for cell in row] for line, row in rows.items()}


def csv_rows(path: Path) -> Rows:
    """The file's cells, without comments, blank rows or headings."""
    lines = {number: line for number, line in _lines(path).items() if line.strip(',;\t| "')}
    for number in list(lines):
        if not _is_heading(lines[number]):
            break
        del lines[number]
    body = "\n".join(line.strip() for line in lines.values())
    tabs_only_pad = re.search(r",\s|\s,", body) is not None
    separators = ";|," if tabs_only_pad else ";|\t,"
    separator = next((mark for mark in separators if mark in body), None)
    return _with_decimal_points({number: _cells(line, separator) for number, line in lines.items()})


def _exact_binary64(text: str, option: str) -> int:
    x = numbers.parse(text)
    if x is None and not numbers.is_encoding(text):
        return numbers.code_of(text, BINARY64)
    if x is None or not is_representable(x, BINARY64):
        raise InputError(f"it has no exact value in binary64: name its format with {option}")
    return encode(x, BINARY64)


def _converter(format: Format | None, option: str) -> Callable[[str], int]:
    if format is None:
        return cache(lambda text: _exact_binary64(text, option))
    return cache(lambda text: numbers.code_of(text, format))


def to_matrix(rows: Rows, format: Format | None, option: str, unit: str = "line") -> Array:
    """The cells in the format. Without one, they must be exact in binary64."""
    if not rows:
        raise InputError("it holds no numbers: give one row of the matrix on each line")
    convert, first = _converter(format, option), next(iter(rows))
    codes = []
    for line, cells in rows.items():
        for column, cell in enumerate(cells, 1):
            try:
                codes.append(convert(cell))
            except InputError as error:
                where = f"{unit} {line}, column {column} is {cell[:40]!r}"
                raise InputError(f"{where}, and {error}") from None
        if len(cells) != len(rows[first]):
            raise InputError(
                f"{unit} {line} has {len(cells)} numbers, but {unit} {first} has "
                f"{len(rows[first])}: give every row the same length"
            )
    held = format or BINARY64
    return Encoded(np.array(codes, code_dtype(held)).reshape(len(rows), -1), held).typed()


def is_inline(source: str) -> bool:
    """Whether this is a number or numbers in brackets, and not a file's name."""
    text = source.strip()
    return (text.startswith("[") and text.endswith("]")) or numbers.is_number(text[:100])


def read_inline(source: str, format: Format | None, option: str) -> Array:
    """A number, a vector such as [1, 2], or a matrix such as [[1, 2], [3, 4]] or [1, 2; 3, 4]."""
    text = source.strip()
    if not text.startswith("["):
        return to_matrix({1: [text]}, format, option, "row").reshape(())
    text = text[1:-1].strip()
    nested = text.startswith("[") and text.endswith("]")
    parts = re.split(r"\]\s*,?\s*\[", text[1:-1]) if nested else text.split(";")
    rows = {row: _cells(part, "," if "," in text else None) for row, part in enumerate(parts, 1)}
    matrix = to_matrix(rows, format, option, "row")
    return matrix if nested or len(parts) > 1 else matrix[0]


def csv_text(tensor: Encoded, separator: str = ",") -> str:
    """One line for each row. A vector is one row."""
    if tensor.codes.ndim > 2 or tensor.codes.size == 0:
        raise InputError(
            f"text cannot hold the shape {tensor.codes.shape}: write a .npy, .npz or "
            ".safetensors file"
        )
    text_of = cache(lambda code: numbers.text_of(code, tensor.format))
    rows = np.atleast_2d(tensor.codes).tolist()
    return "".join(separator.join(map(text_of, row)) + "\n" for row in rows)
