"""Tensors as text: CSV files, a simulator's memory images, and numbers in brackets."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.encoding import encode, is_representable
from stdmm.core.formats import BINARY64, Format
from stdmm_conformance.files.tensors import lines, numbers
from stdmm_conformance.files.tensors.hints import SEPARATORS, Hints
from stdmm_conformance.files.tensors.layout import Layout, find_layout
from stdmm_conformance.files.terminal import tell

MEMORY_IMAGES = (".memh", ".mem", ".hex")
_MAX_NAMED = 5
_AS_NAN = "pandas writes NaN so, unless given na_rep='nan'"


def _exact_binary64(text: str, option: str) -> int:
    x = numbers.parse(text)
    if x is None and not numbers.is_encoding(text):
        return numbers.code_of(text, BINARY64)
    if x is None or not is_representable(x, BINARY64):
        raise InputError(f"it has no exact value in binary64: name its format with {option}")
    return encode(x, BINARY64)


class _Matrix:
    """Codes, gathered row by row. Without a format, cells must be exact in binary64."""

    def __init__(self, format: Format | None, option: str, layout: Layout, unit: str) -> None:
        self.format, self.option, self.layout, self.unit = format, option, layout, unit
        self.dtype = code_dtype(format or BINARY64)
        self.data = bytearray()
        self.rounded: str | None = None
        self.width, self.model = layout.width, layout.first - 1
        self.code = lru_cache(1 << 17)(self._code)

    def _code(self, cell: str) -> bytes:
        if not cell:
            raise InputError(f"a cell may not be empty ({_AS_NAN}; --skip leaves out labels)")
        if self.layout.encodings:
            cell = "0x" + cell.lower().removeprefix("0x").replace("_", "")
            if not numbers.is_encoding(cell):
                raise InputError("it is no hex encoding: set every word before the unused tail")
        elif self.layout.decimal_commas:
            cell = cell.replace(",", ".")
        if self.format is None:
            code = _exact_binary64(cell, self.option)
        else:
            code = numbers.code_of(cell, self.format)
            self.rounded = self.rounded or numbers.rounding_note(cell, code, self.format)
        return code.to_bytes(self.dtype.itemsize, sys.byteorder)

    def row(self, cells: Iterable[str], number: int, any_length: bool = False) -> bytearray:
        """The codes of one row, which is checked and not yet added."""
        codes, code = bytearray(), self.code
        for column, cell in islice(enumerate(cells, 1), self.layout.labels, None):
            try:
                codes += code(cell)
            except InputError as error:
                where = f"{self.unit} {number}, column {column} is {cell[:40]!r}"
                raise InputError(f"{where}, and {error}{self._advice(cell, column)}") from None
        width = len(codes) // self.dtype.itemsize
        if self.width is None:
            self.width, self.model = width, number
        if width != self.width and not any_length:
            raise InputError(
                f"{self.unit} {number} has {width} numbers, but {self.unit} {self.model} has "
                f"{self.width}: give every row the same length"
                + f". Empty cells at its end do not count: {_AS_NAN}"
                * (self.unit == "line")
            )
        return codes

    def tell_rounding(self, source: str, hints: Hints) -> None:
        """Name the first number that was rounded."""
        if self.rounded:
            others = ", and others may have been" * (len(self.data) > self.dtype.itemsize)
            hints.on_rounding(source, self.rounded + others)

    def _advice(self, cell: str, column: int) -> str:
        if self.unit != "line" or self.layout.encodings:
            return ""
        if re.fullmatch("[0-9]*[a-fA-F][0-9a-fA-F]+|[0-9]+[a-fA-F]", cell[:40]):
            return ". If the file holds hex, add --cells encodings"
        return ". If it is a label, use --skip ROWS,COLUMNS" if cell and column == 1 else ""

    def typed(self, shape: tuple[int, int] | None = None) -> Array:
        """The rows so far. A shape takes the codes in order, and may leave out a tail of zeros."""
        codes = np.frombuffer(self.data, self.dtype)
        if not codes.size and self.unit == "line":
            raise InputError("it holds no numbers: give one row of the matrix on each line")
        rows, columns = shape or (-1, self.width or 0)
        if shape is not None:
            if codes.size < rows * columns or codes[rows * columns :].any():
                raise InputError(
                    f"it holds {codes.size:,} numbers, which are not {rows} by {columns} and then "
                    "zeros: correct --shape"
                )
            codes = codes[: rows * columns]
        return Encoded(codes.reshape(rows, columns), self.format or BINARY64).typed()


def _without_memory_marks(text: str) -> tuple[str, int]:
    """A memory image without its first address and its unset tail, and that tail's words."""
    if start := re.match(r"@[0-9a-fA-F]+\n", text):
        text = "// " + text[start.end() - 1 :]
    unset, end = 0, len(text)
    while end > 0:
        begin = text.rfind("\n", 0, end) + 1
        line = text[begin:end]
        if not lines.why_skipped(line):
            if line.strip("xXzZ \t"):
                break
            unset += len(line.split())
        end = begin - 1
    return text[: max(end, 0)], unset


def _gather(text: str, matrix: _Matrix, any_length: bool) -> dict[str, list[int]]:
    """Add every row. Return the first few numbers of the lines skipped, by the reason."""
    layout, skipped = matrix.layout, defaultdict[str, list[int]](list)
    for start, batch in lines.batches(text, layout.first):
        # A line that recurs is read once, which keeps a long file of short lines quick.
        firsts = dict(zip(reversed(batch), reversed(range(start, start + len(batch))), strict=True))
        codes, reasons = {}, {}
        for line in dict.fromkeys(batch):
            if reason := lines.why_skipped(line):
                codes[line], reasons[line] = bytearray(), reason
            else:
                cells = lines.cells(line, layout.separator)
                codes[line] = matrix.row(cells, firsts[line], any_length)
        matrix.data += b"".join(map(codes.__getitem__, batch))
        for reason in dict.fromkeys(reasons.values()):
            found = (n for n, line in enumerate(batch, start) if reasons.get(line) == reason)
            skipped[reason] += islice(found, _MAX_NAMED + 1 - len(skipped[reason]))
    return skipped


def _named(found: list[int]) -> str:
    more = " and more" * (len(found) > _MAX_NAMED)
    return f"line{'s' * (len(found) > 1)} {', '.join(map(str, found[:_MAX_NAMED]))}{more}"


def _skipped_before(text: str, layout: Layout) -> Iterator[str]:
    if layout.first > 1:
        span = "line 1" if layout.first == 2 else f"lines 1 to {layout.first - 1}"
        shown = text[:40].partition("\n")[0]
        yield f"{span} ({shown!r})"
    if layout.labels:
        yield "column 1" if layout.labels == 1 else f"columns 1 to {layout.labels}"


def read_text_matrix(path: Path, format: Format | None, option: str, hints: Hints) -> Array:
    """The file's matrix. What was assumed, and what is in doubt, is said on stderr."""
    text, unset = lines.read_sheet(path), 0
    layout = find_layout(text, format, hints, path.suffix.lower() in MEMORY_IMAGES)
    if layout.encodings:
        if format is None:
            raise InputError(f"it holds encodings: name their format with {option}")
        text, unset = _without_memory_marks(text)
    matrix = _Matrix(format, option, layout, "line")
    skipped = _gather(text, matrix, hints.shape is not None)
    array = matrix.typed(hints.shape)
    if empty := skipped.pop(lines.EMPTY, None):
        layout.doubts.append(f"skipped {_named(empty)}, of empty cells: {_AS_NAN}")
    line = next(lines.data_lines(text, layout.first))[1].rstrip(" ")
    if layout.separator != " " and line.endswith((layout.separator, '""')):
        column = layout.labels + (matrix.width or 0) + 1
        layout.doubts.append(f"skipped column {column}, of empty cells: {_AS_NAN}")
    zeros = len(matrix.data) // matrix.dtype.itemsize - array.size
    left_out = [*_skipped_before(text, layout)]
    left_out += [f"{_named(found)} ({reason})" for reason, found in skipped.items()]
    left_out += [f"a tail of {zeros + unset:,} unused words"] * bool(zeros + unset)
    kind = "hex encodings" if layout.encodings else "values"
    mark = next(name for name, mark in SEPARATORS.items() if mark == layout.separator)
    tell(
        path,
        f"read {array.shape[0]} by {array.shape[1]} {kind}"
        + f", separated by {mark}s" * (matrix.width != 1)
        + ", with decimal commas" * layout.decimal_commas
        + f"; skipped {' and '.join(left_out)}" * bool(left_out)
        + "; --shape gives another shape" * (layout.encodings and not hints.shape),
    )
    for doubt in layout.doubts:
        tell(path, doubt, warning=True)
    matrix.tell_rounding(str(path), hints)
    return array


def is_inline(source: str) -> bool:
    """Whether this is a number or numbers in brackets, and not a file's name."""
    text = source.strip()
    return (text.startswith("[") and text.endswith("]")) or numbers.is_number(text[:100])


def _inline_rows(text: str) -> tuple[list[list[str]], int]:
    """The cells of each row, and the number of axes."""
    if not text.startswith("["):
        return [[text]], 0
    text = text[1:-1].strip()
    nested = text.startswith("[") and text.endswith("]")
    parts = re.split(r"\]\s*,?\s*\[", text[1:-1]) if nested else text.split(";")
    rows = [list(lines.cells(part, "," if "," in text else " ")) for part in parts]
    return rows, 2 if nested or len(parts) > 1 else 1


def read_inline(source: str, format: Format | None, option: str, hints: Hints) -> Array:
    """A number, a vector such as [1, 2], or a matrix such as [[1, 2], [3, 4]] or [1, 2; 3, 4]."""
    rows, axes = _inline_rows(source.strip())
    matrix = _Matrix(format, option, Layout(), "row")
    for number, cells in enumerate(rows, 1):
        matrix.data += matrix.row(cells, number)
    shape = len(rows), len(rows[0])
    array = matrix.typed(shape).reshape(shape[2 - axes :])
    matrix.tell_rounding(source if len(source) <= 40 else f"{source:.36}...]", hints)
    return array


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
