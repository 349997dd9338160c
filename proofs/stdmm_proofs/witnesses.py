"""The witnesses that the solver found, as stored. Reading them needs no solver."""

import json
from pathlib import Path
from typing import Any

from stdmm.core.errors import InputError
from stdmm.files import write_atomically

VERSION = 1
STORE = Path(__file__).with_name("witnesses.json")


def read_store(store: Path) -> list[dict[str, Any]]:
    """The witnesses in a file."""
    document = json.loads(store.read_text(encoding="utf-8"))
    if document["version"] != VERSION:
        raise InputError(f"{store} has version {document['version']}: reinstall stdmm")
    return list(document["witnesses"])


def write_store(store: Path, witnesses: list[Any]) -> None:
    """Write them, one to a line."""
    listed = ",\n".join(map(json.dumps, witnesses))
    write_atomically(store, f'{{"version": {VERSION}, "witnesses": [\n{listed}\n]}}\n')


def stored_witnesses() -> list[dict[str, Any]]:
    """Each has its `theorem` and `case`, its `unknowns`, and the `operations` that show it."""
    return read_store(STORE)
