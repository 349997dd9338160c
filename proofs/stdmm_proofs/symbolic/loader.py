"""A private copy of `stdmm.core`, compiled from the installed source, that accepts unknowns."""

import __future__

import ast
import builtins
import importlib
import inspect
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any

from stdmm_proofs.symbolic import rewriting, sequences
from stdmm_proofs.symbolic.integer import maximum, minimum
from stdmm_proofs.symbolic.paths import any_of, is_inside_merged, merged, suspended

PACKAGE = "stdmm.core"
# These hold data alone, and formats compare by identity. They are copied only to be edited.
SHARED = ("errors", "formats", "scaling")
# These fork in their caller. To merge an infinity with a huge value would make every shift wide.
MERGED_LATER: tuple[str, ...] = ("rounding.round_to", "rounding.overflow", "rounding.fit_infinity")
# So do these, which may return a function.
MERGED_LATER += ("functions._unary", "functions.true_value", "rows.row_results")
OPERATORS = ("__add__", "__neg__", "__sub__", "__mul__")


@lru_cache(maxsize=64)
def _compiled(source: str, path: str, any_length: bool) -> CodeType:
    if not any_length:
        return compile(source, path, "exec")
    # Annotations are left unevaluated, since they name builtins that are replaced.
    tree = rewriting.rewritten(ast.parse(source))
    return compile(tree, path, "exec", __future__.annotations.compiler_flag)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


class Core:
    """`core.rounding` is the copy of `stdmm.core.rounding`, and so on.

    Each function is `merged`, and `max`, `min` and `any` do not fork. With `any_length`, loops
    are rewritten so that they also run over sequences of unknown length.
    """

    def __init__(self, *mutations: Any, any_length: bool = False) -> None:
        self._mutations, self._any_length = mutations, any_length
        self._functions: dict[str, Callable[..., Any]] = {}
        self.stand_ins: dict[str, Callable[..., Any]] = {}
        self.ran: set[str] = set()
        """The functions whose own source has run."""
        self.mentioned: set[str] = set()
        """The names that those functions hold."""

    def original(self, name: str) -> Callable[..., Any]:
        """The function `module.function` itself, neither merged nor replaced."""
        if name not in self._functions:
            getattr(self, name.partition(".")[0])
        return self._functions[name]

    def run(self, name: str, *given: Any, **named: Any) -> Any:
        """Call `module.function` itself, and note that it ran."""
        function = self.original(name)
        if name not in self.ran:
            self.ran.add(name)
            self.mentioned.update(_names_in(function.__code__))
        return function(*given, **named)

    def replace(self, name: str, stand_in: Callable[..., Any]) -> Callable[..., Any]:
        """Send calls of `module.function` to the stand-in, and return the function replaced."""
        self.stand_ins[name] = stand_in
        return merged(lambda *given: self.run(name, *given))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        original = importlib.import_module(f"{PACKAGE}.{name}")
        is_edited = name != "errors" and any(each.module in SHARED for each in self._mutations)
        module = self._compile(name, original) if name not in SHARED or is_edited else original
        setattr(self, name, module)
        return module

    def source_module(self, name: str) -> ModuleType:
        """A copy of a module of `stdmm` outside the core, with any edits, for plain integers."""
        return self._executed(name, importlib.import_module(f"stdmm.{name}"), {}, False)

    def _executed(
        self, name: str, original: ModuleType, changes: dict[str, Any], any_length: bool
    ) -> ModuleType:
        source = inspect.getsource(original)
        for mutation in self._mutations:
            if mutation.module == name:
                source = mutation.apply(source)
        module = ModuleType(original.__name__)
        vars(module)["__builtins__"] = vars(builtins) | changes
        # A module's constants are computed by the core's own functions.
        stand_ins, self.stand_ins = self.stand_ins, {}
        try:
            with suspended():
                exec(_compiled(source, inspect.getfile(original), any_length), vars(module))
        finally:
            self.stand_ins = stand_ins
        return module

    def _compile(self, name: str, original: ModuleType) -> ModuleType:
        changes: dict[str, Any] = {"__import__": self._import}
        if name in SHARED:
            return self._executed(name, original, changes, False)
        changes |= {"max": maximum, "min": minimum, "any": any_of}
        changes |= sequences.BUILTINS if self._any_length else {}
        module = self._executed(name, original, changes, self._any_length)
        owners: dict[str, Any] = {name: module}
        for key, item in vars(module).items():
            if self._any_length and inspect.isclass(item) and item.__module__ == module.__name__:
                owners[f"{name}.{key}"] = item
        for prefix, owner in owners.items():
            for key, item in list(vars(owner).items()):
                is_own = inspect.isfunction(item) and item.__globals__ is vars(module)
                is_special = key.startswith("__") and key not in OPERATORS
                if is_own and not (inspect.isgeneratorfunction(item) or is_special):
                    setattr(owner, key, self._wrap(f"{prefix}.{key}", item))
        return module

    def _wrap(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        self._functions[name] = function

        def current(*given: Any, **named: Any) -> Any:
            if name in self.stand_ins:
                return self.stand_ins[name](*given, **named)
            return self.run(name, *given, **named)

        def merged_later(*given: Any, **named: Any) -> Any:
            return (current if is_inside_merged() else merged(current))(*given, **named)

        return merged_later if name in MERGED_LATER else merged(current)

    def _import(self, name: str, *rest: Any) -> Any:
        if name == PACKAGE:
            return self
        if name.startswith(f"{PACKAGE}."):
            return getattr(self, name.removeprefix(f"{PACKAGE}."))
        return builtins.__import__(name, *rest)
