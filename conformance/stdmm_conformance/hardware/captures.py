"""Dot products recorded on hardware: reading them, and replaying them on a model."""

import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from stdmm.core.encoding import decode, encode, is_representable
from stdmm.core.errors import InputError, UnsupportedError
from stdmm.core.formats import BINARY32, BINARY64, INT32, TF32, WIDE, Format, format_named
from stdmm.core.operands import Operand
from stdmm.core.values import NOT_A_NUMBER
from stdmm.devices import Model, dot_code
from stdmm.files import decode_text

VERSION = 1
MAX_BYTES = 64 << 20
_HEADER = re.compile(r"#\s*(version|device|model|accumulator)\s*:(.*)", re.IGNORECASE)
_WORDS = {digits: re.compile(f"(0[xX])?[0-9a-fA-F]{{{digits}}}") for digits in (8, 16)}
_SEPARATORS = str.maketrans(',;"', "   ")
_LAYOUT = "INSTRUCTION A_FORMAT B_FORMAT K | K words of a | K words of b | c | d"


@dataclass(frozen=True)
class Record:
    """One dot product. `c` and `d` are codes of the accumulator's format."""

    instruction: str
    a: Operand
    b: Operand
    c: int
    d: int
    line: int


@dataclass(frozen=True)
class Capture:
    """One file. `model` names the catalogue entry that should reproduce it."""

    device: str | None
    model: str | None
    accumulator: Format
    records: list[Record]


@dataclass
class Replay:
    """How a model fared. Each mismatch holds the model's code."""

    matched: int = 0
    mismatches: list[tuple[Record, int]] = field(default_factory=list)
    unsupported: list[tuple[Record, str]] = field(default_factory=list)


def _narrow_nan(word: int, format: Format) -> int:
    """An IEEE-like format keeps the sign and the payload's leading bits."""
    payload = (word & 0x7F_FFFF) >> (BINARY32.precision - format.precision)
    if not format.has_infinity or payload == 0:
        return format.nan_code or 0
    return (format.sign_mask if word >> 31 else 0) | (format.largest_rank + 1) | payload


@lru_cache(maxsize=1 << 17)
def code_of(text: str, format: Format) -> int:
    """The code, in its own format, of a word of a capture."""
    digits = 16 if format == BINARY64 else 8
    if not _WORDS[digits].fullmatch(text):
        raise InputError(f"{text!r:.40} is not a word: give {digits} hexadecimal digits")
    word = int(text, 16)
    if format in (*WIDE, TF32, INT32):
        # A tf32 word may have low bits set, which decoding ignores, as the devices do.
        return word
    x = decode(word, BINARY32)
    if not is_representable(x, format):
        raise InputError(f"{text} is not the binary32 form of a {format.name} value: check both")
    return _narrow_nan(word, format) if x.kind == NOT_A_NUMBER else encode(x, format)


def _parts(text: str) -> list[list[str]]:
    """The words between bars. Where another separator took their place, counting finds them."""
    parts = [part.split() for part in text.translate(_SEPARATORS).split("|")]
    if len(parts) > 1:
        return parts
    words = parts[0]
    middle = len(words) // 2 + 1
    return [words[:4], words[4:middle], words[middle:-2], words[-2:-1], words[-1:]]


def _record(text: str, accumulator: Format, line: int) -> Record:
    parts = _parts(text)
    if len(parts) != 5 or [len(parts[i]) for i in (0, 3, 4)] != [4, 1, 1]:
        raise InputError(f"this is not a record: write {_LAYOUT}, or start a comment with #")
    (instruction, a_name, b_name, length), a, b, (c,), (d,) = parts
    if not length == str(len(a)) == str(len(b)):
        raise InputError(
            f"K is {length!r:.40}, but a has {len(a)} words and b has {len(b)}: give K of each"
        )
    a_format, b_format = format_named(a_name), format_named(b_name)
    return Record(
        instruction,
        Operand(a_format, [code_of(word, a_format) for word in a]),
        Operand(b_format, [code_of(word, b_format) for word in b]),
        code_of(c, accumulator),
        code_of(d, accumulator),
        line,
    )


def lines_of(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each with its number."""
    try:
        with path.open("rb") as stream:
            packed = stream.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=stream) if packed else stream).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"it is truncated or altered ({error}): copy it again") from None
    except OSError as error:
        raise InputError(f"{error.strerror}: check the path") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"it holds over {MAX_BYTES >> 20} MiB of text: split it")
    # A device's name in another encoding is no reason to refuse its records.
    text = decode_text(data, "it", "replace")
    for number, line in enumerate(text.split("\n"), 1):
        if stripped := line.strip(' \t\xa0\ufeff\x1a|,;"'):
            yield number, stripped


def _add_header(headers: dict[str, str], key: str, value: str) -> None:
    if key == "version" and value != str(VERSION):
        raise InputError(
            f"it has format version {value!r:.40}, and this release reads version {VERSION}: "
            "upgrade stdmm"
        )
    if headers.setdefault(key, value) != value:
        raise InputError(f"this is a second {key}: give each its own file")


def _parse(path: Path) -> Capture:
    headers: dict[str, str] = {}
    records = []
    for number, line in lines_of(path):
        try:
            if header := _HEADER.fullmatch(line):
                _add_header(headers, header[1].lower(), header[2].strip())
            elif not line.startswith("#"):
                if "accumulator" not in headers:
                    raise InputError("a header such as '# accumulator: binary32' must come first")
                records.append(_record(line, format_named(headers["accumulator"]), number))
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
    if not records:
        raise InputError(f"it has no records: each is a line {_LAYOUT}")
    accumulator = format_named(headers["accumulator"])
    return Capture(headers.get("device"), headers.get("model"), accumulator, records)


def read_capture(path: str | Path) -> Capture:
    """A capture file, plain or gzipped."""
    try:
        return _parse(Path(path))
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def replay(capture: Capture, model: Model) -> Replay:
    """Compare each record with the model, bit for bit."""
    outcome = Replay()
    for record in capture.records:
        try:
            instruction = model.select(record.a.format, record.b.format, capture.accumulator)
        except UnsupportedError as error:
            outcome.unsupported.append((record, str(error)))
            continue
        code = dot_code(instruction, record.a, record.b, record.c)
        if code == record.d:
            outcome.matched += 1
        else:
            outcome.mismatches.append((record, code))
    return outcome
