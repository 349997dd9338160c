"""Turning bytes into text, and writing a file so that it is either whole or untouched."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from stdmm.core.errors import InputError

_MAX_LINKS = 40


def decode_text(data: bytes, source: str, errors: str = "strict") -> str:
    """UTF-8, or whatever a byte-order mark names, with every line ending in LF.

    With errors="replace", other bytes become U+FFFD: that suits a file whose data are ASCII.
    """
    try:
        text, _ = webencodings.decode(data, webencodings.UTF8, errors)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source} is not UTF-8 text (at byte {error.start}): save it as UTF-8"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Whether writing adds to what is there: renaming over such a thing would destroy it."""
    return _descriptor(path) is not None or path.is_char_device() or path.is_fifo()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"cannot write {path}: {getattr(error, 'strerror', None) or error}. "
            "Name a file in a folder that exists and that you may write to"
        ) from None


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    """An empty file beside the target, with the target's mode."""
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Refuse a path that `write_atomically` could not write. Nothing there changes."""
    with _blaming(path):
        if (descriptor := _descriptor(path)) is not None:
            os.write(descriptor, b"")
        elif path.exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        elif not is_stream(path):
            if path.exists() and not path.is_file():
                raise ValueError("it is not a file")
            with _draft(path.resolve()) as draft:
                draft.write_bytes(b"\n")  # A full disk still takes an empty file.


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Replace the file in one step, and keep its mode. A stream is added to.

    Text is written as UTF-8, with its line ends as they are.
    """
    data = content.encode() if isinstance(content, str) else content
    given = Path(path)
    with _blaming(given):
        if is_stream(given):
            sys.stdout.flush()
            descriptor = _descriptor(given)
            with open(given if descriptor is None else os.dup(descriptor), "wb") as stream:
                stream.write(data)
            return
        with _draft(given.resolve()) as draft:
            with draft.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(given.resolve())
