"""Applying a mutant to the real `stdmm.core`, within this process. No file is changed."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from inspect import getclosurevars, unwrap
from types import CodeType
from typing import Any

from stdmm_proofs.mutants.listing import Mutant, path_of, source_of


def _compiled(mutant: Mutant) -> CodeType:
    return compile(mutant.apply(source_of(mutant.module)), path_of(mutant.module), "exec")


def _inner(code: CodeType, name: str) -> CodeType:
    return next(x for x in code.co_consts if isinstance(x, CodeType) and x.co_name == name)


def swap_code(module: str, scope: str, compiled: CodeType) -> Callable[[], None]:
    """Give a function the code that it has in another compiled module. The result undoes that."""
    names = scope.split(".")
    found: Any = reduce(getattr, names, importlib.import_module(f"stdmm.core.{module}"))
    function = unwrap(found)
    if function.__code__.co_name != names[-1]:
        # A decorator of the core holds it, and nothing else.
        [function] = getclosurevars(function).nonlocals.values()
    original, function.__code__ = function.__code__, reduce(_inner, names, compiled)
    return partial(setattr, function, "__code__", original)


@contextmanager
def patched(mutant: Mutant) -> Iterator[None]:
    """Swap the code of the mutated function, so that every module that imported it follows."""
    if mutant.needs_import:
        raise ValueError(f"{mutant.id} acts at import: use install, in a new process")
    undo = swap_code(mutant.module, mutant.scope, _compiled(mutant))
    try:
        yield
    finally:
        undo()


def install(mutant: Mutant) -> None:
    """Make the coming import of `stdmm` load the mutated module."""
    name, path = f"stdmm.core.{mutant.module}", path_of(mutant.module)
    if name in sys.modules:
        raise ValueError(f"{name} is already imported: install {mutant.id} before importing stdmm")

    class Loader(SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            return _compiled(mutant)

        def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
            return spec_from_file_location(name, path, loader=self) if fullname == name else None

    sys.meta_path.insert(0, Loader(name, str(path)))
