"""The rules of the layout that import-linter cannot state."""

import ast
from pathlib import Path

import stdmm_conformance

PACKAGE = Path(stdmm_conformance.__file__).parent


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_package_has_no_loose_module():
    assert {path.name for path in PACKAGE.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_no_private_name_of_stdmm_is_imported():
    names = {name for path in PACKAGE.rglob("*.py") for name in imported_names(path)}
    assert "stdmm.arrays.codes.Encoded" in names
    assert [name for name in names if name.startswith("stdmm.") and "._" in name] == []
