"""One rule for outputs: each can be written, and none is a file that the command reads or runs.

A command names only its outputs. Python's audit events report every file that is opened and every
program that is started, so an input is known however it was named, and no reader has to say so.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from stdmm import InputError
from stdmm.files import check_writable, is_stream, write_atomically

Paths = Iterable[Path | str | None]
Identity = tuple[int, int]

_INHERITED = "STDMM_GUARDED_OUTPUTS"
_LIBRARY_AT = {"ctypes.dlopen": 0, "import": 1}
"""Where these events name a compiled library, which is loaded without being opened."""
_EVENTS = ("open", "subprocess.Popen", *_LIBRARY_AT)


@dataclass
class Guard:
    """What one command has read, and what it is to write."""

    folders: list[Path]
    inputs: dict[Identity, str] = field(default_factory=dict)
    outputs: dict[Identity, str] = field(default_factory=dict)
    watching: bool = True
    clash: InputError | None = None
    lost_reports: set[Path] = field(default_factory=set)

    def note(self, side: dict[Identity, str], path: str | Path) -> None:
        """Add a file to `inputs` or `outputs`, and refuse it if it is then in both."""
        if (identity := _identity(path)) is None:
            return
        side.setdefault(identity, str(path))
        if identity in self.inputs and identity in self.outputs:
            self.clash = InputError(
                f"writing {self.outputs[identity]} would overwrite {self.inputs[identity]}, which "
                "this command uses: give the output a name of its own"
            )
            raise self.clash


_guards: list[Guard] = []


def _identity(path: str | Path | int) -> Identity | None:
    """What all the names of a regular file share."""
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _files_in_command(arguments: list[str]) -> Iterator[str]:
    for previous, argument in pairwise(["", *arguments]):
        for word in (argument, *re.split(r"""[\s=;&|<'"]+""", argument)):
            yield from (word, shutil.which(word) or "")
        if previous == "-m":
            yield argument.replace(".", "/") + ".py"


def _hear(event: str, details: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not (_guards and _guards[-1].watching):
        return
    paths: list[str] = []
    if event == "subprocess.Popen":
        paths += _files_in_command([os.fsdecode(argument) for argument in details[1]])
    elif event in _LIBRARY_AT:
        paths.append(os.fsdecode(details[_LIBRARY_AT[event]] or ""))
    elif not isinstance(details[0], int) and not details[2] & os.O_WRONLY:
        paths.append(os.fsdecode(details[0]))
        # A module that has been compiled is imported without opening its source.
        with suppress(ValueError):
            paths.append(source_from_cache(paths[0]))
    for path in paths:
        _guards[-1].note(_guards[-1].inputs, path)


_listen = cache(lambda: sys.addaudithook(_hear))


@contextmanager
def guarding(*folders: Path) -> Iterator[Guard]:
    """Apply the rule to all that is done inside. No output may go into these folders."""
    _listen()
    guard, inherited = Guard(list(folders)), os.environ.get(_INHERITED, "[]")
    for path in json.loads(inherited):
        guard.note(guard.outputs, path)
    _guards.append(guard)
    try:
        yield guard
    finally:
        _guards.pop()
        os.environ[_INHERITED] = inherited
        # A reader may have reworded the refusal, or swallowed it.
        if guard.clash is not None:
            raise guard.clash from None


def _current() -> Guard:
    return _guards[-1] if _guards else Guard([])


@contextmanager
def reading_back() -> Iterator[None]:
    """Inside, an output may be read in order to add to it, as a soak run does when it resumes."""
    guard = _current()
    guard.watching = False
    try:
        yield
    finally:
        guard.watching = True


def check_outside(output: Path, folders: Paths) -> None:
    """Refuse an output in one of these folders, or in one that the guard protects."""
    parents = [x for x in Path(os.path.realpath(output)).parents if os.path.isdir(x)]
    parents += filter(os.path.isdir, [output.parent])
    identity = _identity(output)
    for folder in (*_current().folders, *(Path(x) for x in folders if x and os.path.isdir(x))):
        is_linked = identity and output.stat().st_nlink > 1
        if any(map(folder.samefile, parents)) or (
            is_linked and identity in map(_identity, folder.rglob("*"))
        ):
            raise InputError(
                f"{output} is in the folder {folder}, which this command uses: write it elsewhere"
            )


def check_outputs(outputs: Paths, folders: Paths = ()) -> None:
    """Name the command's outputs, before any work. Each None is left out.

    Args:
        folders: those that are inputs as a whole, such as a suite or a bundle.
    """
    guard, folders, taken = _current(), list(folders), set()
    for path in (Path(path) for path in outputs if path is not None):
        check_writable(path)
        guard.note(guard.outputs, path)
        if is_stream(path):
            continue
        check_outside(path, folders)
        place = _identity(path) or path.resolve()
        if place in taken:
            raise InputError(f"a report would overwrite another in {path}: give each its own name")
        if place in (_identity(1), _identity(2)):
            raise InputError(f"this command prints to {path}: name another file, or /dev/stdout")
        taken.add(place)
    if _guards:
        # A `py:` target is imported in another process, which applies the rule there.
        os.environ[_INHERITED] = json.dumps(list(guard.outputs.values()))


def write_report(path: Path, text: str) -> None:
    """Write one of a command's reports. A failure is told, and the command goes on without it."""
    try:
        write_atomically(path, text)
    except InputError as error:
        if not _guards:
            raise
        print(f"stdmm: error: {error}", file=sys.stderr)
        _guards[-1].lost_reports.add(path)
    else:
        _current().lost_reports.discard(path)
