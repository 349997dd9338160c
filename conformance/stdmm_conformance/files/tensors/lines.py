"""The lines and cells of a text file, taken a piece at a time so that memory stays small."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from stdmm import InputError
from stdmm.files import decode_text
from stdmm_conformance.files.tensors.limits import MAX_TEXT_BYTES

_PIECE = 1 << 18
_COMMENT = re.compile(r'\s*(?:"?#(?![A-Z/0]+[!?]|N/A)|//)|"?sep=')

BLANK, COMMENT, EMPTY = "blank", "comment", "empty cells"


def read_sheet(path: Path) -> str:
    """The file's text, unless it is over the limit."""
    with path.open("rb") as stream:
        data = stream.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"text is limited to {MAX_TEXT_BYTES >> 20} MiB: use .npy or safetensors")
    # Numbers are ASCII, so a legacy code page can only spoil a title or a comment.
    return decode_text(data, "it", "replace").rstrip("\x1a").removesuffix("\n")


def pieces(text: str, mark: str) -> Iterator[list[str]]:
    """`text.split(mark)`, in lists of moderate length."""
    start = 0
    while (end := text.find(mark, start + _PIECE)) >= 0:
        yield text[start:end].split(mark)
        start = end + 1
    yield text[start:].split(mark)


def why_skipped(line: str) -> str | None:
    """Why a line holds no data, or None if it does."""
    if not line.strip(',;\t| "') or line.isspace():
        return EMPTY if line.strip(" ") else BLANK
    return COMMENT if _COMMENT.match(line) else None


def data_lines(text: str, first: int = 1) -> Iterator[tuple[int, str]]:
    """Each line that holds data, from line number `first` on, with its number."""
    start = 1
    for lines in pieces(text, "\n"):
        if start + len(lines) > first and not all(map(why_skipped, set(lines))):
            numbered = enumerate(lines, start)
            yield from ((n, line) for n, line in numbered if n >= first and not why_skipped(line))
        start += len(lines)


def batches(text: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Runs of lines from line number `first` on, each with the number of its own first."""
    start = 1
    for lines in pieces(text, "\n"):
        if kept := lines[max(first - start, 0) :]:
            yield max(first, start), kept
        start += len(lines)


def cells(line: str, separator: str) -> Iterator[str]:
    """The line's cells, without the empty ones at its end."""
    if separator == " ":
        return (word[0].strip('"') for word in re.finditer(r"\S+", line))
    if '"' not in line and len(line) > _PIECE:
        return map(str.strip, chain.from_iterable(pieces(line.rstrip(separator + " "), separator)))
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"it is not CSV ({error}): save it again") from None
    while row and not row[-1].strip():
        row.pop()
    return map(str.strip, row)
