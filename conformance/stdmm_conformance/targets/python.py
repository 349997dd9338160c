"""The target `py:MODULE[:FUNCTION]`: the user's own Python code."""

import importlib
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from stdmm import InputError
from stdmm_conformance.files.outputs import guarding
from stdmm_conformance.operations.registry import OPERATIONS
from stdmm_conformance.targets.base import FunctionTarget, Target, TargetOptions


def _import(name: str) -> ModuleType:
    # An installed command, unlike `python`, does not look in the current folder.
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name.removesuffix(".py"))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"cannot import {name!r} ({type(error).__name__}: {error}): name a module that "
            "imports cleanly, in the current folder or on PYTHONPATH"
        ) from None


def load_function(text: str) -> Callable[..., Any]:
    """The function named by MODULE:FUNCTION."""
    module_name, _, name = text.partition(":")
    if not name:
        raise InputError(f"py:{text} names no function: write py:MODULE:FUNCTION")
    function = getattr(_import(module_name), name, None)
    if not callable(function):
        raise InputError(f"the module {module_name} has no function {name!r}: check the name")
    return function


def open_target(argument: str, options: TargetOptions) -> Target:
    """One function as `matmul`, or each function of a module that is named as an operation."""
    with guarding():
        if ":" in argument:
            return FunctionTarget({"matmul": load_function(argument)})
        module = _import(argument)
    functions = {name: getattr(module, name) for name in OPERATIONS if hasattr(module, name)}
    if first := {name: x for name, x in functions.items() if not OPERATIONS[name].family}:
        # Beside a product, names such as `log` and `add` may be anything. So, as in stdmm itself,
        # the functions and row operations are then those of the module's `ops`.
        ops = getattr(module, "ops", None)
        functions = first | {
            name: getattr(ops, name)
            for name, record in OPERATIONS.items()
            if record.family and callable(getattr(ops, name, None))
        }
    if not functions:
        raise InputError(
            f"the module {argument} has none of {', '.join(OPERATIONS)}: "
            f"name a function, as py:{argument}:FUNCTION"
        )
    return FunctionTarget(functions)
