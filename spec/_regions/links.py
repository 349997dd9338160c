"""Links from generated text. Their targets are written from the repository's root, with a `/`."""

import os
import re
from functools import cache
from pathlib import Path

from stdmm_conformance.suite.requirements import REQUIREMENTS

ROOT = Path(__file__).resolve().parents[2]


def anchor(name: str) -> str:
    return f'<a id="{name}"></a>'


def link(text: str, file: Path, fragment: str = "") -> str:
    target = file.resolve().relative_to(ROOT).as_posix()
    return f"[{text}](/{target}{'#' if fragment else ''}{fragment})"


@cache
def clause_page(clause: int) -> Path:
    return next(ROOT.glob(f"spec/{clause:02}-*.md"))


def requirement_link(identifier: str) -> str:
    page = clause_page(REQUIREMENTS[identifier].clause)
    return link(identifier, page, f"req-{identifier.lower()}")


def theorem_link(name: str, text: str = "") -> str:
    return link(text or name, ROOT / "spec/annex-theorems.md", f"theorem-{name}")


def relative_to(page: Path, text: str) -> str:
    """Make the links of generated text relative to the page that will hold it."""

    def relative(match: re.Match[str]) -> str:
        file = ROOT / match[1]
        return "](" + ("" if file == page else Path(os.path.relpath(file, page.parent)).as_posix())

    return re.sub(r"\]\(/([^#)]+)", relative, text)
