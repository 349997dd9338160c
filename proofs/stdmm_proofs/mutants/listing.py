"""Every mutant of the core's source, each with an id that outlasts edits elsewhere."""

import ast
import hashlib
from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from stdmm_proofs.mutants.operators import edits

MODULES = (
    *("values", "formats", "encoding", "rounding", "scaling", "operands", "operation"),
    *("exact", "blocked", "quantization", "causal"),
)
FUNCTION_MODULES = ("intervals", "series", "functions", "rows")
"""Clauses 15 and 16. Their mutants measure the vectors, and not the proofs."""
# These look a format up by its name, or serve the informative annex on P3109.
LEFT_ALONE = {
    "formats": ("Format.__reduce__", "p3109", "format_named", "_ALIASES", "_BY_NAME"),
    "scaling": ("ScaledFormat.name", "_is_standard", "scaled_format_named"),
}
_DECORATORS = ("_increasing",)
_NOT_RUN = ("annotation", "returns", "decorator_list", "exc")
_HOMES = dict.fromkeys(("add", "multiply", "ZERO", "ONE"), "values")
_HOMES |= dict.fromkeys(("BINARY32", "BINARY64"), "formats")


class Mutant(NamedTuple):
    """`statement` takes the place of the module's `lines`. `scope` is the function or constant."""

    id: str
    module: str
    scope: str
    kind: str
    old: str
    new: str
    lines: range
    statement: str
    needs_import: bool
    """The edit has its effect while the module is imported."""

    @property
    def title(self) -> str:
        return f"{self.module}.py:{self.lines.start + 1}: `{self.old}` becomes `{self.new}`"

    def apply(self, source: str) -> str:
        """The module's source, with this edit."""
        lines = source.splitlines()
        lines[self.lines.start : self.lines.stop] = [self.statement]
        return "\n".join(lines) + "\n"


def path_of(module: str) -> Path:
    """The installed source of a module of the core, found without importing it."""
    package = find_spec("stdmm")
    assert package is not None and package.origin is not None
    return Path(package.origin).parent / "core" / f"{module}.py"


@cache
def source_of(module: str) -> str:
    return path_of(module).read_text(encoding="utf-8")


def _statements(body: list[ast.stmt], within: str = "") -> Iterator[tuple[str, ast.stmt, bool]]:
    """Each statement, with its scope and whether it is in the body of a function."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _statements(node.body, f"{node.name}.")
        elif isinstance(node, ast.FunctionDef):
            for inner in ast.walk(node):
                if isinstance(inner, ast.stmt):
                    yield within + node.name, inner, inner is not node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            name = next(x.id for x in ast.walk(node) if isinstance(x, ast.Name))
            yield within + name, node, False


def _variants(node: ast.AST) -> Iterator[tuple[str, ast.AST, ast.AST, Any]]:
    """Each edit's kind, its old and new nodes, and the whole of this node with the edit made."""
    for kind, new in edits(node):
        yield kind, node, new, new
    for field, content in ast.iter_fields(node):
        children = content if isinstance(content, list) else [content]
        for at, child in enumerate(children if field not in _NOT_RUN else []):
            if isinstance(child, ast.AST) and not isinstance(child, ast.stmt):
                for kind, old, new, whole in _variants(child):
                    edited = [*children[:at], whole, *children[at + 1 :]]
                    fields = {field: edited if isinstance(content, list) else whole}
                    yield kind, old, new, type(node)(**(vars(node) | fields))


def _head(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0]


def _import_in_place(name: Any, module: str) -> None:
    """The module may lack the new name, and a NameError would pass for a kill."""
    if (home := _HOMES.get(name.id, module)) != module:
        name.id = f"__import__('stdmm.core.{home}', None, None, ['{name.id}']).{name.id}"


def _mutants_of(module: str) -> Iterator[Mutant]:
    source, seen = source_of(module), Counter[str]()
    for scope, statement, is_in_function in _statements(ast.parse(source).body):
        if scope in LEFT_ALONE.get(module, ()):
            continue
        lines = range(statement.lineno - 1, statement.end_lineno or 0)
        # An `elif` is parsed as an `if` of its own.
        prefix = "el" if source.splitlines()[lines.start].lstrip().startswith("elif") else ""
        indent, texts = " " * statement.col_offset, {ast.unparse(statement)}
        needs_import = not is_in_function or module == "formats" or scope in _DECORATORS
        for kind, old, new, whole in _variants(statement):
            if (text := ast.unparse(whole)) in texts:
                continue
            texts.add(text)
            key = f"{scope}\n{_head(statement)}\n{_head(whole)}"
            seen[key] += 1
            id = f"{module}.{scope}/{_digest(f'{key}{seen[key]}')[:6]}"
            edit = _head(old), _head(new)
            if kind == "name":
                _import_in_place(new, module)
            placed = indent + prefix + ast.unparse(whole).replace("\n", "\n" + indent)
            yield Mutant(id, module, scope, kind, *edit, lines, placed, needs_import)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def every(modules: tuple[str, ...] = MODULES) -> tuple[Mutant, ...]:
    """Every mutant, module by module."""
    return tuple(mutant for module in modules for mutant in _mutants_of(module))


def sample(count: int, seed: int) -> list[Mutant]:
    """This many mutants. An edit to the core leaves the rest of the sample as it was."""
    return sorted(every(), key=lambda mutant: _digest(f"{seed} {mutant.id}"))[:count]


def core_digest(modules: tuple[str, ...] = MODULES) -> str:
    """Changes with any statement that can be mutated, and not with comments or docstrings."""
    statements = (
        f"{module}.{scope} {node.col_offset} {_head(node)}"
        for module in modules
        for scope, node, _ in _statements(ast.parse(source_of(module)).body)
        if scope not in LEFT_ALONE.get(module, ())
        and not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
    )
    return _digest("\n".join(statements))[:16]
