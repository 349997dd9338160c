"""Which of the reference's functions carry each requirement, and a page of links to them."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spec._regions.links import ROOT, anchor, link, requirement_link
from stdmm import InputError
from stdmm_conformance.suite.requirements import REQUIREMENTS

PACKAGE = ROOT / "reference/stdmm"
# The core sees one element at a time, so these rules about arrays are kept outside it.
OUTSIDE_CORE = {
    "packing.pack": ["FMT-PACK"],
    "packing.unpack": ["FMT-PACK"],
    "request.build_problem": ["OP-VALID"],
}


class Definition(NamedTuple):
    """A top-level function or class that carries requirements."""

    name: str
    line: int
    requirements: list[str]

    @property
    def label(self) -> str:
        # A private class and a private function may differ only in the case of a letter.
        name = re.sub(r"\._(?=[A-Z])", ".class-", self.name)
        return "code-" + re.sub(r"[._]+", "-", name.lower()).strip("-")


def _tags(node: ast.AST) -> Iterator[str]:
    for inner in ast.walk(node):
        if isinstance(inner, ast.FunctionDef | ast.ClassDef):
            for group in re.findall(r"\[([^]]+)\]", ast.get_docstring(inner) or ""):
                yield from re.findall(r"\b[A-Z]{2,3}(?:-[A-Z0-9]+)+", group)


@cache
def definitions(path: Path) -> list[Definition]:
    """Those of one module, in order. A class carries the tags of its methods."""
    found = []
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            name = f"{path.stem}.{node.name}"
            if requirements := [*_tags(node), *OUTSIDE_CORE.get(name, [])]:
                line = min(part.lineno for part in (node, *node.decorator_list))
                found.append(Definition(name, line, requirements))
    return found


@cache
def modules() -> list[Path]:
    """The core, and the modules outside it that carry a requirement."""
    others = {next(PACKAGE.glob(f"*/{name.split('.')[0]}.py")) for name in OUTSIDE_CORE}
    return [*sorted(PACKAGE.glob("core/[a-z]*.py")), *sorted(others)]


def all_definitions() -> list[Definition]:
    """Those of the whole reference."""
    return [definition for path in modules() for definition in definitions(path)]


def _listing(path: Path) -> str:
    """Links to one module's lines, cut before each definition that carries a requirement."""
    starts = {1: "The module opens with"}
    for definition in definitions(path):
        if unknown := set(definition.requirements) - set(REQUIREMENTS):
            raise InputError(f"{definition.name} cites {min(unknown)}, which is no requirement")
        links = ", ".join(map(requirement_link, dict.fromkeys(definition.requirements)))
        starts[definition.line] = f"{anchor(definition.label)}`{definition.name}` ({links}) is in"
    stops = [*list(starts)[1:], len(path.read_text(encoding="utf-8").splitlines()) + 1]
    return f"## `{path.relative_to(PACKAGE).as_posix()}`\n\n" + "\n".join(
        f"{words} {link(f'lines {start} to {stop - 1}', path, f'L{start}-L{stop - 1}')}.\n"
        for (start, words), stop in zip(starts.items(), stops, strict=True)
    )


def listings() -> str:
    return "\n".join(map(_listing, modules()))
