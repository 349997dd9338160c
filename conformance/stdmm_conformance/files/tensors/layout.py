"""Working out where a text file's numbers are, and how they are written."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from stdmm import InputError
from stdmm.core.formats import Format
from stdmm_conformance.files.tensors import numbers
from stdmm_conformance.files.tensors.hints import Hints
from stdmm_conformance.files.tensors.lines import (
    COMMENT,
    batches,
    cells,
    data_lines,
    pieces,
    why_skipped,
)

_MAX_HEADINGS = 1000
_SAMPLE = 1 << 16
_SPOILT_DATA = re.compile(
    r"n/?a|null|none|true|false|nan\W.*|([0-9a-f]{4})+|x{2,}|z{2,}", re.IGNORECASE
)
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+")
_INDEX_NAME = re.compile(r"row|index|idx|id|unnamed: 0", re.IGNORECASE)
_WHOLE = re.compile(r"-?[0-9]+")
_BETWEEN = r'[\s,;|"]'


@dataclass
class Layout:
    """The data start at line `first`, after `labels` columns. `width` is known from a heading."""

    first: int = 1
    labels: int = 0
    width: int | None = None
    separator: str = " "
    decimal_commas: bool = False
    encodings: bool = False
    doubts: list[str] = field(default_factory=list)


def _is_name(cell: str) -> bool:
    """Anything that might be spoilt data is no name."""
    return (
        cell[:1].isalpha()
        and not _SPOILT_DATA.fullmatch(cell)
        and not numbers.is_number(cell.split()[0])
    )


def _is_heading(line: str) -> bool:
    """A title, or the names of the columns."""
    words = re.finditer(r"([^,;\t|]*)[,;\t|]", line.rstrip(',;\t| "') + ",")
    return all(_is_name(word[1].strip(' "')) for word in words)


def _distinct_data(text: str, first: int) -> str:
    """The lines of data, with most repetitions left out."""
    return "\n".join(
        "\n".join(line.strip() for line in dict.fromkeys(lines) if not why_skipped(line))
        for _, lines in batches(text, first)
    )


def _all_words(text: str, pattern: str) -> bool:
    other = rf"(?:^|{_BETWEEN})(?!(?:{pattern})(?:{_BETWEEN}|$))(?!{_BETWEEN})."
    return re.search(other, text, re.IGNORECASE) is None


def _could_be_encodings(text: str, format: Format | None) -> bool:
    """Whether all are hex words of a width that suits the format, or a simulator's unset words."""
    widths = (2, 4, 8, 16) if format is None else (-(-format.bits // 4), 8, 16)
    return any(_all_words(text, f"[0-9a-f]{{{width}}}|x{{{width}}}") for width in widths)


def _first_after_headings(text: str, format: Format | None) -> int:
    sample = text[: text.find("\n", _SAMPLE) + 1] or text
    for number, line in islice(data_lines(text), _MAX_HEADINGS):
        if not _is_heading(line) or (
            _could_be_encodings(line, format)
            and _could_be_encodings(_distinct_data(sample, number), format)
        ):
            return number
    raise InputError(
        f"it holds no numbers, or over {_MAX_HEADINGS:,} lines of headings: give one row of the "
        "matrix on each line"
    )


def _separator(body: str) -> str:
    tabs_only_pad = re.search(r",\s|\s,", body) is not None
    return next((mark for mark in (";|," if tabs_only_pad else ";|\t,") if mark in body), " ")


def _has_decimal_commas(body: str, separator: str) -> bool:
    """Whether the file leaves no doubt that this is what its commas are."""
    if "." in body or "," not in body or (separator == "," and '"' not in body):
        return False
    lines = filter(None, chain.from_iterable(pieces(body, "\n")))
    every = chain.from_iterable(cells(line, separator) for line in lines)
    return any("," in cell and not _MAY_BE_THOUSANDS.fullmatch(cell) for cell in every)


def _doubt_encodings(body: str, format: Format | None) -> Iterator[str]:
    if _could_be_encodings(body, format):
        fix = "say which with --cells encodings or --cells values"
        if not (_all_words(body, "[0-9]+") or _all_words(body, "[1-9][0-9]*e[1-9][0-9]*")):
            word = re.search(r"\w*[a-z]\w*", body, re.IGNORECASE)
            raise InputError(f"{word and word[0]!r} and the rest look like hex, not decimal: {fix}")
        yield f"it was read as decimal, but every cell could be a hex encoding: {fix}"


def _counts(texts: Iterable[str], least: int = 2) -> bool:
    """Whether these are 0, 1, 2 and so on."""
    count = 0
    for count, text in enumerate(texts, 1):
        if text != str(count - 1):
            return False
    return count >= least


def _first_column(text: str, first: int, separator: str) -> Iterator[str]:
    return (next(cells(line, separator), "") for _, line in data_lines(text, first))


def _find_labels(text: str, layout: Layout) -> None:
    """Leave out the labels that pandas writes. Those that could be data are for the user to say."""
    first, separator = layout.first, layout.separator
    line = next(data_lines(text, first))[1]
    if not next(cells(line, separator), ""):
        names = list(cells(line, separator))[1:]
        is_default = _counts(names, least=1)
        if (is_default and _counts(_first_column(text, first + 1, separator), least=1)) or (
            names and all(map(_is_name, names))
        ):
            layout.first, layout.labels, layout.width = first + 1, 1, len(names)
            return
        raise InputError(
            f"line {first}, column 1 is empty: if pandas wrote a heading and an index there, add "
            f"--skip {first},1, and if it wrote NaN, save the file with na_rep='nan'"
        )
    layout.doubts += _doubt_index(text, first, separator)
    layout.doubts += _doubt_heading(text, first, separator)


def _last_above(text: str, first: int, kind: str | None) -> str:
    """The last line before the data that is a comment, or with no `kind`, a heading."""
    above = islice(chain.from_iterable(pieces(text, "\n")), min(first - 1, _MAX_HEADINGS))
    return next((line for line in reversed(list(above)) if why_skipped(line) == kind), "")


def _doubt_index(text: str, first: int, separator: str) -> Iterator[str]:
    """A named index is written just as a column is, so any first column with a name may be one."""
    line, heading = next(data_lines(text, first))[1], _last_above(text, first, None)
    # numpy.savetxt writes its heading as a comment.
    above = heading or _last_above(text, first, COMMENT).removeprefix("# ")
    row, names = (list(islice(cells(x, separator), _MAX_HEADINGS)) for x in (line, above))
    if len(row) < 2:
        return
    skip = f"--skip {first - 1},1 leaves it out, and --skip {first - 1},0 keeps it"
    column = list(islice(_first_column(text, first, separator), _MAX_HEADINGS))
    if len(names) >= len(row):
        is_likely = _INDEX_NAME.fullmatch(names[0]) or (_counts(column) and "." in line)
        if is_likely and heading and len(names) == len(row):
            raise InputError(f"its first column, {names[0]!r:.40}, looks like an index: {skip}")
        yield f"its first column, {names[0]!r:.40}, is read as data, but could be an index: {skip}"
    elif _counts(column):
        yield f"its first column counts the rows, as an index does: {skip}"
    elif all(map(_WHOLE.fullmatch, column)) and (
        len(names) == len(row) - 1 or not any(map(_WHOLE.fullmatch, row[1:]))
    ):
        yield f"column 1, of whole numbers, is read as data, but could be an index: {skip}"


def _doubt_heading(text: str, first: int, separator: str) -> Iterator[str]:
    """Unless they are named, pandas heads the columns with their numbers."""
    (number, line), *others = islice(data_lines(text), 2)
    if number == first and others:
        # A lone 0 is a likely value, unless the next is written as a float.
        least = 1 if "." in others[0][1] else 2
        if _counts(cells(line, separator), least):
            yield (
                f"line {first} counts the columns, as pandas' heading does: --skip {first},0 "
                f"leaves it out, and --skip {first - 1},0 keeps it"
            )


def find_layout(text: str, format: Format | None, hints: Hints, is_memory: bool) -> Layout:
    """What the hints say, and what the text shows of the rest. `is_memory`: its name says hex."""
    is_memory |= re.match(r"// 0x[0-9a-f]{8}\n|@[0-9a-f]+\n", text) is not None
    layout = Layout(encodings=hints.cells == "encodings" or (is_memory and hints.cells is None))
    if hints.skip is not None:
        layout.first, layout.labels = hints.skip[0] + 1, hints.skip[1]
    elif not layout.encodings:
        layout.first = _first_after_headings(text, format)
    body = _distinct_data(text, layout.first)
    layout.separator = hints.separator or _separator(body)
    if layout.encodings or not body.strip():
        return layout
    if hints.skip is None:
        _find_labels(text, layout)
    if hints.cells is None and not layout.labels:
        layout.doubts += _doubt_encodings(body, format)
    layout.decimal_commas = _has_decimal_commas(body, layout.separator)
    pairs_only = re.search(r"^(?![+-]?[0-9]+,[0-9]+$).", body, re.MULTILINE) is None
    if pairs_only and hints.separator is None:
        layout.doubts.append("if its commas are decimal commas, add --separator semicolon")
    return layout
