"""The part of the JSON Schemas that the registry decides: `operations.json`."""

from collections.abc import Mapping
from typing import Any

from stdmm_conformance.operations.registry import OPERATIONS, Operation

_Entries = Mapping[str, tuple[str, Mapping[str, Any], bool]]


def _object(entries: _Entries) -> dict[str, Any]:
    """A closed object, from each key's description, its schema, and whether it is required."""
    return {
        "type": "object",
        "additionalProperties": False,
        "required": [name for name, (*_, required) in entries.items() if required],
        "properties": {name: {"description": text, **x} for name, (text, x, _) in entries.items()},
    }


def _case(operation: Operation) -> dict[str, Any]:
    tensor, answer = ({"$ref": f"vectors.json#/$defs/{name}"} for name in ("tensor", "answer"))
    operands = [name for name, x in operation.inputs.items() if x.operand]
    parts: dict[str, _Entries] = {
        "attributes": {
            name: (x.description, x.values, x.required) for name, x in operation.attributes.items()
        },
        "inputs": {
            name: (x.description, tensor, x.operand or x.needed_with in operands)
            for name, x in operation.inputs.items()
        },
        "expected": {
            name: (x.description, answer, x.required) for name, x in operation.outputs.items()
        },
    }
    needs = [
        {
            "if": {"properties": {part: {"required": [x.needed_with]}}},
            "then": {"properties": {"inputs": {"required": [name]}}},
        }
        for name, x in operation.inputs.items()
        for part, entries in parts.items()
        if x.needed_with in entries and x.needed_with not in operands
    ]
    properties = {part: _object(entries) for part, entries in parts.items()}
    return {"properties": properties} | ({"allOf": needs} if needs else {})


def operations_schema() -> dict[str, Any]:
    """A case of each operation, and the lists of operations and of options."""
    records = OPERATIONS.values()
    options = [x.option for record in records for x in record.inputs.values() if x.option]
    options += [name for record in records for name, x in record.attributes.items() if x.is_option]
    cases = {record.name: _case(record) for record in records}
    # Each condition is tried on every case, so operations of one form share theirs.
    alike: dict[str, list[str]] = {}
    for name, case in cases.items():
        alike.setdefault(repr(case), []).append(name)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "stdmm operations",
        "allOf": [
            {
                "if": {"properties": {"operation": {"enum": names}}},
                "then": {"$ref": f"#/$defs/cases/properties/{names[0]}"},
            }
            for names in alike.values()
        ],
        "$defs": {
            "name": {"enum": list(OPERATIONS)},
            "option": {"enum": list(dict.fromkeys(options))},
            "cases": {"properties": cases},
        },
    }
