"""Reading stored JSON: one way to check its size, its version and its closed schema."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from stdmm import InputError
from stdmm_conformance.files.text import MAX_BYTES, read_text


@cache
def schema(kind: str) -> dict[str, Any]:
    """The JSON Schema of one kind of document."""
    text = (files(__package__) / "schemas" / f"{kind}.json").read_text(encoding="utf-8")
    return dict(json.loads(text))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if key in merged:
            raise ValueError(f"the key {key[:40]!r} is repeated")
        merged[key] = value
    return merged


def parse(text: str, kind: str, source: str) -> dict[str, Any]:
    """A document that says it is of this kind, in a version that this release reads."""
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source} is not whole, valid JSON ({error}): mend it there, or copy it again"
        ) from None
    if not isinstance(document, dict) or document.get("stdmm") != kind:
        raise InputError(f'{source} is not a {kind} file: expected "stdmm": "{kind}" in it')
    known = schema(kind)["properties"]["version"]["const"]
    if document.get("version") != known:
        stated = json.dumps(document.get("version"))[:20]
        raise InputError(
            f"{source} has format version {stated}, and this release "
            f"reads version {known}: correct it, or upgrade stdmm"
        )
    return document


def validate(document: Any, kind: str, source: str) -> None:
    """Stop at the first place where the document breaks its schema."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    first = next(Draft202012Validator(schema(kind)).iter_errors(document), None)
    if first is not None:
        error = best_match([first])
        reason = error.message if len(error.message) < 200 else "..." + error.message[-200:]
        raise InputError(f"{source}: at {error.json_path[:100]}, {reason}. Correct that entry")


def load(path: Path, kind: str, limit: int = MAX_BYTES) -> dict[str, Any]:
    """A checked document, from a file."""
    document = parse(read_text(path, limit), kind, str(path))
    validate(document, kind, str(path))
    return document
