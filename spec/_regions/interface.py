"""The manual's reference to the commands and functions, made from the code."""

import ast
import importlib
import inspect
import io
import os
import re
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any
from unittest.mock import patch

from spec._regions.links import ROOT
from stdmm_conformance import cli


def _entry(heading: str, text: str) -> str:
    return f"{heading}\n\n```text\n{text}\n```\n"


def _help(name: str) -> str:
    # The text must not depend on the terminal in which it is made.
    with patch.dict(os.environ, COLUMNS="80"), redirect_stdout(io.StringIO()) as printed:
        cli.main([name, "--help"])
    return printed.getvalue().strip()


def _wrapped(call: str) -> str:
    return re.sub(r"(.{60,}?,) ", "\\1\n    ", call)


def _signature(name: str, thing: Any) -> str:
    signature = inspect.signature(thing)
    bare = [
        x.replace(annotation=x.empty) for x in signature.parameters.values() if x.name != "self"
    ]
    return _wrapped(
        f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"
    )


def _described(name: str, thing: Any) -> str:
    head = name if isinstance(thing, property) else _signature(name, thing)
    return f"{head}\n\n{inspect.getdoc(thing)}"


def _documentation(name: str, thing: Any) -> str:
    if not inspect.isclass(thing):
        return _described(name, thing)
    if issubclass(thing, Exception):
        return f"{name}({thing.__bases__[0].__name__})\n\n{inspect.getdoc(thing)}"
    members = [member for member in vars(thing) if not member.startswith("_")]
    parts = [_described(f".{member}", getattr(thing, member)) for member in members]
    return "\n\n".join([_described(name, thing), *parts])


def commands() -> str:
    """Each subcommand's help."""
    return "\n".join(_entry(f"## `stdmm {name}`", _help(name)) for name in cli.command_names())


def functions(module_name: str) -> str:
    """The public functions and classes of a module."""
    module = importlib.import_module(module_name)
    public = ((name, getattr(module, name)) for name in module.__all__)
    return "\n".join(
        _entry(f"### `{module.__name__}.{name}`", _documentation(name, thing))
        for name, thing in public
        if callable(thing)
    )


def _statements(file: str) -> list[ast.stmt]:
    return ast.parse((ROOT / "reference" / file).read_text(encoding="utf-8")).body


def _exported(package: str) -> Iterator[ast.FunctionDef]:
    """The functions that a package imports from its own modules."""
    for line in _statements(f"{package.replace('.', '/')}/__init__.py"):
        if isinstance(line, ast.ImportFrom) and line.module and line.module.startswith(package):
            body = _statements(f"{line.module.replace('.', '/')}.py")
            defined = {x.name: x for x in body if isinstance(x, ast.FunctionDef)}
            yield from (defined[x.name] for x in line.names)


def functions_in_source(package: str) -> str:
    """A package's functions, without importing it: the manual is built without PyTorch."""

    def entry(function: ast.FunctionDef) -> str:
        for node in ast.walk(function.args):
            if isinstance(node, ast.arg):
                node.annotation = None
        call = _wrapped(f"{function.name}({ast.unparse(function.args)})")
        heading = f"### `{package}.{function.name}`"
        return _entry(heading, f"{call}\n\n{ast.get_docstring(function)}")

    return "\n".join(map(entry, sorted(_exported(package), key=lambda x: x.name)))
