"""How the package keeps the files of the published suites."""

import gzip
import zlib
from pathlib import Path

from stdmm import InputError
from stdmm.files import write_atomically
from stdmm_conformance.files.text import read_text

_PACKED = ".gz"


def file_name(name: str, suite: str) -> str:
    """What a suite's vector file is called in the package. Those of 1.0 were released plain."""
    return name if suite == "1.0" else name + _PACKED


def read(path: Path) -> str:
    """The text of a vector file or a manifest."""
    if path.suffix != _PACKED:
        return read_text(path)
    try:
        return gzip.decompress(path.read_bytes()).decode()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path} ({error}): reinstall stdmm") from None


def write(path: Path, text: str) -> None:
    """The inverse of `read`."""
    path.parent.mkdir(exist_ok=True)
    is_packed = path.suffix == _PACKED
    write_atomically(path, gzip.compress(text.encode(), mtime=0) if is_packed else text)
