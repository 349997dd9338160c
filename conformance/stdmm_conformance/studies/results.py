"""A study's result, and its place in a page of the manual."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from stdmm.files import write_atomically
from stdmm_conformance.files.markdown import with_region
from stdmm_conformance.files.outputs import check_outputs, reading_back
from stdmm_conformance.files.text import read_text


@dataclass(frozen=True)
class Result:
    """Paragraphs of Markdown, and perhaps a plot as PNG."""

    paragraphs: list[str]
    plot: bytes | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(paragraph.rstrip() for paragraph in self.paragraphs)


def _markers(name: str) -> tuple[str, str]:
    return f"<!-- stdmm study {name} -->", f"<!-- end of {name} -->"


def read_page(page: Path, names: Iterable[str]) -> str:
    """The page's text, with a place for each of these studies. A missing one goes at the end."""
    check_outputs([page])
    with reading_back():
        text = read_text(page) if page.exists() else ""
    for name in names:
        start, end = _markers(name)
        if start not in text and end not in text:
            text += f"\n{start}\n{end}\n"
        with_region(text, start, end, "", page)  # Refuses broken markers before a study is run.
    return text


def write_into(page: Path, name: str, result: Result) -> None:
    """Replace what is between the study's markers. Its plot goes in images/, beside the page."""
    text, body = read_page(page, [name]), result.text
    if result.plot is not None:
        image = f"images/study-{name}.png"
        (page.parent / "images").mkdir(exist_ok=True)
        write_atomically(page.parent / image, result.plot)
        body += f"\n\n![Plots of the {name} study]({image})"
    write_atomically(page, with_region(text, *_markers(name), body))
