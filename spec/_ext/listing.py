"""The reference's source as a page of the site, and which functions carry each requirement."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import stdmm

PACKAGE = Path(stdmm.__file__).parent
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


def all_definitions() -> list[Definition]:
    """Those of the whole reference."""
    others = {next(PACKAGE.glob(f"*/{name.split('.')[0]}.py")) for name in OUTSIDE_CORE}
    paths = [*sorted(PACKAGE.glob("core/*.py")), *sorted(others)]
    return [definition for path in paths for definition in definitions(path)]


def listing(file: str) -> str:
    """One module, cut before each definition that a requirement links to."""
    path = PACKAGE / file
    lines = path.read_text(encoding="utf-8").splitlines()
    starts = {1: ""}
    for definition in definitions(path):
        links = ", ".join(f"{{req}}`{tag}`" for tag in dict.fromkeys(definition.requirements))
        starts[definition.line] = f"({definition.label})=\n`{definition.name}`: {links}\n\n"
    stops = [*list(starts)[1:], len(lines) + 1]
    return "\n".join(
        f"{heading}````{{code-block}} python\n:class: listing\n:lineno-start: {start}\n\n"
        + "\n".join(lines[start - 1 : stop - 1]).rstrip()
        + "\n````\n"
        for (start, heading), stop in zip(starts.items(), stops, strict=True)
    )
