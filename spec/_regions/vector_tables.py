"""The tables of the annex on vectors, from the schemas and the code that define the formats."""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

from spec._regions.typesetting import typeset
from stdmm_conformance.files.documents import schemas
from stdmm_conformance.files.markdown import table
from stdmm_conformance.running.offline import memh_version_1


def _codes(values: Any) -> str:
    return ", ".join(f"`{value}`" for value in values)


def _node(name: str, *path: str) -> dict[str, Any]:
    return reduce(getitem, path, schemas()[name])


def _entries(node: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key of an object, and what it holds."""
    for key, entry in node["properties"].items():
        if not entry.get("$ref", "#").startswith(("#", "vectors.json")):
            file, _, path = entry["$ref"].partition(".json#/")
            entry = _node(file, *path.split("/")) | entry
        text = typeset(entry["description"])
        if "const" in entry:
            text += f" It is `{entry['const']}`."
        if "enum" in entry:
            text += f" One of {_codes(entry['enum'])}."
        yield f"`{key}`", text if key in node.get("required", ()) else f"Optional. {text}"


def schema_table(schema: str, *path: str) -> str:
    """The keys of one object. The arguments are a schema's name, and a path of keys in it."""
    return table(("Key", "Meaning"), _entries(_node(schema, *path)))


def operation_table(operation: str) -> str:
    """The attributes, inputs and outputs of the named operation."""
    parts = _node("operations", "$defs", "cases", "properties", operation, "properties")
    rows = [(part, *entry) for part, node in parts.items() for entry in _entries(node)]
    return table(("In", "Key", "Meaning"), rows)


def memh_layout() -> str:
    """The words of a record of `cases.memh`, and the numbers that stand for names."""
    fields = [
        (place, f"`STDMM_{name.upper()}`", typeset(text))
        for place, (name, text) in enumerate(memh_version_1.FIELDS.items())
    ]
    inputs = ", ".join(
        f"`STDMM_IN_{name.upper()}` {place}" for name, place in memh_version_1.INPUTS.items()
    )
    parts = _codes(f"STDMM_{part.upper()}" for part in memh_version_1.INPUT_PARTS)
    names = [
        (f"`STDMM_{kind.upper()}_`", _codes(choices))
        for kind, choices in memh_version_1.CHOICES.items()
    ]
    return (
        f"{table(('Word', 'Name', 'Meaning'), fields)}\n"
        f"Each input then has four words, at the offsets {parts}, from: {inputs}. "
        f"A record has {memh_version_1.RECORD} words. Names are numbered from 1, in this order:"
        f"\n\n{table(('Prefix', 'Names'), names)}"
    )
