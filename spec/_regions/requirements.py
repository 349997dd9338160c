"""The check that the text states each listed requirement once, in its clause, under its title."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spec._regions.links import ROOT, anchor
from spec._regions.typesetting import typeset
from stdmm_conformance.suite.requirements import REQUIREMENTS

_QUOTE = re.compile(r"^> (.*?\*\*([A-Z]{2,3}(?:-[A-Z0-9]+)+): .*)\n((?:>.*\n)*)", re.MULTILINE)


class Statement(NamedTuple):
    """A requirement's blockquote: its first line, and the rest."""

    identifier: str
    page: str
    heading: str
    body: str


def heading(identifier: str) -> str:
    name, title = identifier.lower(), typeset(REQUIREMENTS[identifier].title)
    evidence = f"[evidence](annex-requirements.md#evidence-{name})"
    return f"{anchor(f'req-{name}')}**{identifier}: {title}** ({evidence})"


def stated() -> list[Statement]:
    return [
        Statement(identifier, page.name, first, re.sub(r"(?m)^> ?", "", rest))
        for page in sorted(ROOT.glob("spec/*.md"))
        for first, identifier, rest in _QUOTE.findall(page.read_text(encoding="utf-8"))
    ]


def faults(statements: Sequence[Statement]) -> Iterator[str]:
    """How the statements differ from the list of requirements."""
    for identifier, page, first, body in statements:
        if identifier not in REQUIREMENTS:
            yield f"{page} defines {identifier}, which requirements.py does not list"
        elif first != heading(identifier):
            yield f"in {page}, {identifier} has to begin with the line\n> {heading(identifier)}"
        elif "shall" not in body:
            yield f"in {page}, {identifier} has no 'shall'"
    for identifier, requirement in REQUIREMENTS.items():
        pages = [each.page for each in statements if each.identifier == identifier]
        if len(pages) != 1:
            yield f"{identifier} is defined {len(pages)} times, and has to be defined once"
        elif not pages[0].startswith(f"{requirement.clause:02}-"):
            yield f"{identifier} belongs in clause {requirement.clause}, but is in {pages[0]}"
