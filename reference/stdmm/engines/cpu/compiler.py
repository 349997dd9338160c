"""How the kernels are compiled: on first use, without the GIL, and into Numba's cache."""

import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])

# No kernel allocates, so none needs reference counts. `fastmath` must stay off.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.announced and module.startswith(__package__):
            self.announced = True
            print(
                "stdmm: compiling fast kernels for this machine. Each takes a few seconds, once.",
                file=sys.stderr,
                flush=True,
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


@cache
def _digest(module: str) -> int:
    """A checksum of a module of this package, and of those that it imports."""
    text = (Path(__file__).parent / f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from stdmm\.engines\.cpu\.(\w+) import", text, re.MULTILINE)
    return zlib.crc32(f"{text}{[_digest(name) for name in imported]}".encode())


class _OptionalCache(caching.FunctionCache):
    """A kernel that cannot be saved, as on a full disk, is still good to run."""

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            # The index is written first, and may now point at an older kernel.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def kernel(function: Function) -> Function:
    """A compiled function that Python calls."""
    options = {"nogil": True, "no_cfunc_wrapper": True, **_OPTIONS}
    # Numba notices edits to a kernel's own file only. Its name has to cover the others.
    function.__qualname__ += f"_{_digest(function.__module__.rpartition('.')[2]):08x}"
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # There is no folder in which the cache could be written.
        compiled._cache = _OptionalCache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A compiled function that only other compiled functions call."""
    return cast(Function, numba.njit(**_INTERNAL)(function))


def inlined(function: Function) -> Function:
    """A helper for inner loops."""
    return cast(Function, numba.njit(forceinline=True, **_INTERNAL)(function))
