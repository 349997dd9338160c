"""Turning bytes into text, and writing a file so that it is either whole or untouched."""

import os
import re
import secrets
from pathlib import Path

import webencodings

from stdmm.core.errors import InputError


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
    return re.sub(r"\r\n?", "\n", text)


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Replace the file in one step. Text is written as UTF-8, with its line ends as they are."""
    data = content.encode() if isinstance(content, str) else content
    given = Path(path)
    try:
        if given.is_char_device() or given.is_fifo():
            # Renaming over /dev/stdout or a pipe would destroy it.
            given.write_bytes(data)
            return
        target = given.resolve()
        draft = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
        try:
            with draft.open("xb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"cannot write {given}: {getattr(error, 'strerror', None) or error}. "
            "Name a file in a folder that exists and that you may write to"
        ) from None
