"""Reading stored JSON: one way to check its size, its version and its closed schema."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from stdmm import InputError
from stdmm.files import write_atomically
from stdmm_conformance.files.text import MAX_BYTES, read_text

DERIVED_SCHEMAS: dict[str, Callable[[], dict[str, Any]]] = {}
"""The schemas that are made from code, by name. The rest are the files in `schemas/`."""


@cache
def _written_schemas() -> dict[str, dict[str, Any]]:
    paths = Path(__file__).with_name("schemas").glob("*.json")
    return {path.stem: json.loads(read_text(path)) for path in paths}


def schemas() -> dict[str, dict[str, Any]]:
    """Every JSON Schema, by name. One refers to another as NAME.json."""
    return _written_schemas() | {name: make() for name, make in DERIVED_SCHEMAS.items()}


def write_schemas(folder: Path) -> None:
    """Write them all, for those who check files without stdmm."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, schema in schemas().items():
        write_atomically(folder / f"{name}.json", json.dumps(schema, indent=1) + "\n")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if key in merged:
            raise ValueError(f"the key {key[:40]!r} is repeated")
        merged[key] = value
    return merged


def versions(kind: str) -> list[int]:
    """The versions of a kind of file that this release reads."""
    rule = _written_schemas()[kind]["properties"]["version"]
    return list(rule.get("enum") or [rule["const"]])


def parse(text: str, kinds: str | tuple[str, ...], source: str) -> dict[str, Any]:
    """A document that says it is of one of these kinds, in a version that this release reads."""
    kinds = (kinds,) if isinstance(kinds, str) else kinds
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source} is not whole, valid JSON ({error}): mend it there, or copy it again"
        ) from None
    if not isinstance(document, dict) or document.get("stdmm") not in kinds:
        raise InputError(f'{source} is not a {kinds[0]} file: expected "stdmm": "{kinds[0]}" in it')
    known = versions(document["stdmm"])
    if document.get("version") not in known:
        stated = json.dumps(document.get("version"))[:20]
        raise InputError(
            f"{source} has format version {stated}, and this release "
            f"reads version {' or '.join(map(str, known))}: correct it, or upgrade stdmm"
        )
    return document


def validate(document: Any, kind: str, source: str) -> None:
    """Stop at the first place where the document breaks its schema."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    every = schemas()
    registry = Registry().with_contents((f"{name}.json", x) for name, x in every.items())
    first = next(Draft202012Validator(every[kind], registry=registry).iter_errors(document), None)
    if first is not None:
        error = best_match([first])
        reason = error.message if len(error.message) < 200 else "..." + error.message[-200:]
        raise InputError(f"{source}: at {error.json_path[:100]}, {reason}. Correct that entry")


def loads(text: str, kinds: str | tuple[str, ...], source: str) -> dict[str, Any]:
    """A checked document, from its text."""
    document = parse(text, kinds, source)
    validate(document, document["stdmm"], source)
    return document


def load(path: Path, kinds: str | tuple[str, ...], limit: int = MAX_BYTES) -> dict[str, Any]:
    """A checked document, from a file."""
    return loads(read_text(path, limit), kinds, str(path))
