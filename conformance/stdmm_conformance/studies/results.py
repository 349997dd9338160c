"""A study's result, and its place in a page of the manual."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stdmm import InputError
from stdmm.files import write_atomically
from stdmm_conformance.files.outputs import check_outputs
from stdmm_conformance.files.text import read_text


@dataclass(frozen=True)
class Result:
    """Paragraphs of Markdown, and perhaps a plot as PNG."""

    paragraphs: list[str]
    plot: bytes | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(self.paragraphs)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """In Markdown."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _markers(name: str) -> tuple[str, str]:
    return f"<!-- stdmm study {name} -->", f"<!-- end of {name} -->"


def read_page(page: Path, names: Iterable[str]) -> str:
    """The page's text, with a place for each of these studies. A missing one goes at the end."""
    check_outputs([page])
    text = read_text(page) if page.exists() else ""
    for name in names:
        start, end = _markers(name)
        found = re.findall(f"{start}|{end}", text)
        if not found:
            text += f"\n{start}\n{end}\n"
        elif found != [start, end]:
            raise InputError(f"{page} must have {start} and then {end}, once each: correct it")
    return text


def write_into(page: Path, name: str, result: Result) -> None:
    """Replace what is between the study's markers. Its plot goes in images/, beside the page."""
    (start, end), text = _markers(name), read_page(page, [name])
    body = result.text
    if result.plot is not None:
        image = f"images/study-{name}.png"
        (page.parent / "images").mkdir(exist_ok=True)
        write_atomically(page.parent / image, result.plot)
        body += f"\n\n![Plots of the {name} study]({image})"
    write_atomically(
        page, f"{text.partition(start)[0]}{start}\n\n{body}\n\n{end}{text.partition(end)[2]}"
    )
