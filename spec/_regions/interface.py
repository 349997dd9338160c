"""The manual's reference to the functions, made from the code."""

import importlib
import inspect
import re
from typing import Any


def _signature(name: str, thing: Any) -> str:
    signature = inspect.signature(thing)
    bare = [
        x.replace(annotation=x.empty) for x in signature.parameters.values() if x.name != "self"
    ]
    call = f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"
    return re.sub(r"(.{60,}?,) ", "\\1\n    ", call)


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


def functions(module_name: str) -> str:
    """The public functions and classes of a module."""
    module = importlib.import_module(module_name)
    public = ((name, getattr(module, name)) for name in module.__all__)
    return "\n".join(
        f"### `{module.__name__}.{name}`\n\n```text\n{_documentation(name, thing)}\n```\n"
        for name, thing in public
        if callable(thing)
    )
