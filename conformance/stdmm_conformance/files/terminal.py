"""Paragraphs, columns and remarks for a terminal."""

import os
import sys
import textwrap
from collections.abc import Sequence

from stdmm_conformance.files.text import printable


def wrapped(text: str, indent: int = 0) -> str:
    """Wrap one paragraph, with anything that a terminal would obey made harmless."""
    text, margin = printable(text, None), " " * indent
    return textwrap.fill(
        text, 100, initial_indent=margin, subsequent_indent=margin + "  ", break_on_hyphens=False
    )


def aligned(rows: Sequence[Sequence[str]], gap: int = 2) -> list[str]:
    """Pad the cells so that each column starts at one place."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(" " * gap).join(map(str.ljust, row, widths)).rstrip() for row in rows]


def tell(source: str | os.PathLike[str], text: str, warning: bool = False) -> None:
    """Say on stderr what was assumed about a file."""
    line = f"stdmm: {'warning: ' * warning}{os.fspath(source)}: {text}"
    print(printable(line, None), file=sys.stderr)
