"""Refusing a report's path before the work that would fill it."""

from collections.abc import Iterable
from pathlib import Path

from stdmm import InputError

Paths = Iterable[Path | str | None]


def check_outputs(outputs: Paths, inputs: Paths = ()) -> None:
    """Each output must be writable, and neither another output nor an input. None is left out."""
    taken = {Path(path).resolve(): f"overwrite {path}" for path in inputs if path is not None}
    for path in (Path(path) for path in outputs if path is not None):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"cannot write {path}: name a file in a folder that exists")
        if clash := taken.get(path.resolve()):
            raise InputError(f"a report would {clash}: give it a name of its own")
        taken[path.resolve()] = f"overwrite another in {path}"
