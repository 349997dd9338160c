"""The core keeps to what lets a vendor read it, and the proofs run it."""

import ast
import sys
from pathlib import Path

import pytest

import stdmm.core

SOURCES = sorted(Path(stdmm.core.__file__).parent.glob("*.py"))


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_only_the_standard_library_and_integers(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    imported = [x.module for x in nodes if isinstance(x, ast.ImportFrom)]
    imported += [alias.name for x in nodes if isinstance(x, ast.Import) for alias in x.names]
    allowed = sys.stdlib_module_names - {"math", "fractions", "decimal", "struct"}
    assert [
        x for x in imported if not (x.split(".")[0] in allowed or x.startswith("stdmm.core"))
    ] == []
    assert not any(isinstance(x, ast.Div | ast.Pow) for x in nodes)
    assert not any(isinstance(x, ast.Constant) and isinstance(x.value, float) for x in nodes)
    assert not any(isinstance(x, ast.Name) and x.id == "float" for x in nodes)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_each_function_names_its_clause(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    functions = [x for x in nodes if isinstance(x, ast.FunctionDef) and not x.name.startswith("__")]
    starts = ("Clause", "The annex")
    assert [x.name for x in functions if not (ast.get_docstring(x) or "").startswith(starts)] == []
