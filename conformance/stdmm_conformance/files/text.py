"""Reading a text file of limited size, and making other people's text safe to show."""

from pathlib import Path

from stdmm import InputError
from stdmm.files import decode_text

MAX_BYTES = 64 << 20
MAX_RESULTS_BYTES = 512 << 20
"""A results file holds every answer of its run, which may be of the whole suite."""
MAX_SHOWN = 500


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The file's text, unless it has more than `limit` bytes."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path") from None
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit / 2**20:g} MiB: split it up")
    return decode_text(data, str(path))


def printable(text: str, limit: int | None = MAX_SHOWN) -> str:
    """The text, cut short, with a space for each character that a terminal or XML would act on."""
    return "".join(c if c.isprintable() else " " for c in text[:limit])


def counted(number: int, noun: str) -> str:
    """Such as "1 case" or "1,024 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
