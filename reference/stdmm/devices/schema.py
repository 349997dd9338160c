"""The closed schema of a model's file, and checking a document against it."""

from dataclasses import fields
from difflib import get_close_matches
from functools import cache
from typing import Any

from stdmm.core.errors import InputError
from stdmm.core.operation import PROFILES
from stdmm.devices.instruction import LINE, Instruction

VERSION = 2
MAX_INSTRUCTIONS = 100

_NAME = {
    "allOf": [LINE, {"not": {"enum": list(PROFILES)}}],
    "type": "string",
    "pattern": "^[a-z0-9][a-z0-9_-]{0,63}$",
}


def _list(items: dict[str, Any], meaning: str) -> dict[str, Any]:
    return {"type": "array", "items": items, "maxItems": 100, "description": meaning}


def _closed(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


INSTRUCTION_KEYS: dict[str, dict[str, Any]] = {
    "like": {**LINE, "description": "An earlier instruction, whose other keys are the defaults."},
    **{parameter.name: dict(parameter.metadata) for parameter in fields(Instruction)},
}
MODEL_KEYS: dict[str, dict[str, Any]] = {
    "version": {"enum": [1, VERSION], "description": "The version of this file format."},
    "name": {**_NAME, "description": "Lower-case letters, digits, `-` and `_`."},
    "title": {**LINE, "description": "What is modelled, in a line."},
    "devices": _list(LINE, "The products that it describes."),
    "aliases": _list(_NAME, "Other names of a catalogue entry."),
    "basis": _list(LINE, "The evidence, and its limits."),
    "unconfirmed": _list(LINE, "The details that no run on hardware pins down."),
    "instruction": {
        **_list(_closed(INSTRUCTION_KEYS, ["name"]), "The instructions. The first that fits runs."),
        "minItems": 1,
        "maxItems": MAX_INSTRUCTIONS,
    },
}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "A stdmm device model",
    **_closed(MODEL_KEYS, ["version", "name", "instruction"]),
}


@cache
def _validator() -> Any:
    from jsonschema import Draft202012Validator, validators

    # JSON Schema counts 4.0 as an integer, but it cannot serve as a shift or an index.
    whole = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, x: type(x) is int)
    return validators.extend(Draft202012Validator, type_checker=whole)(SCHEMA)


def _explain(error: Any) -> str:
    if error.validator == "additionalProperties":
        known = list(error.schema["properties"])
        key = next(key for key in error.instance if key not in known)
        close = get_close_matches(str(key), known, 1)
        return f"unknown key {key!r}" + (f" (did you mean {close[0]!r}?)" if close else "")
    if error.validator == "not":
        return f"{error.instance!r:.80} is a profile's name, or holds a control character"
    message = str(error.message)
    return message if len(message) <= 400 else f"{message[:100]} ... {message[-100:]}"


def check(document: Any) -> None:
    """Raise an error that names a fault, unless the document fits the schema."""
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is int and version > VERSION:
        raise InputError(
            f"it has format version {version}, and this release reads up to {VERSION}: "
            "upgrade stdmm"
        )
    for error in _validator().iter_errors(document):
        where = " ".join(str(key + 1 if isinstance(key, int) else key) for key in error.path)
        raise InputError(
            f"{where + ': ' if where else ''}{_explain(error)}. "
            "`stdmm devices --schema` lists every key"
        )
