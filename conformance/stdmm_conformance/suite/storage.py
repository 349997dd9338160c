"""Cases to and from the JSON of a vector file."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from stdmm import STANDARD_VERSION, InputError
from stdmm.core.formats import format_named
from stdmm_conformance.operations.question import Answer, Question, Tensor
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.hexadecimal import (
    codes_from_hex,
    codes_to_hex,
    tensor_from_hex,
    tensor_to_hex,
)
from stdmm_conformance.suite.recipes import expand

VERSION = 1
MAX_ENTRIES = 1 << 22
"""The most entries that one tensor may have."""


def _tensor_to_json(tensor: Tensor) -> dict[str, Any]:
    stored: dict[str, Any] = {"format": tensor.format.name, "shape": list(tensor.codes.shape)}
    if tensor.recipe is not None:
        return stored | {"recipe": dict(tensor.recipe)}
    if tensor.packed_axis is not None:
        stored["packed_axis"] = tensor.packed_axis
    return stored | {"hex": tensor_to_hex(tensor)}


def _tensor_from_json(stored: Mapping[str, Any], name: str) -> Tensor:
    format, (rows, columns) = format_named(stored["format"]), map(int, stored["shape"])
    if rows * columns > MAX_ENTRIES:
        raise InputError(f"{name} has {rows} by {columns} entries: the limit is {MAX_ENTRIES:,}")
    if "recipe" in stored:
        return expand(stored["recipe"], format, (rows, columns))
    return tensor_from_hex(stored["hex"], format, (rows, columns), stored.get("packed_axis"), name)


def question_to_json(question: Question) -> dict[str, Any]:
    """The operation, its attributes and its inputs."""
    return {
        "operation": question.operation,
        "attributes": dict(question.attributes),
        "inputs": {name: _tensor_to_json(tensor) for name, tensor in question.inputs.items()},
    }


def question_from_json(stored: Mapping[str, Any]) -> Question:
    """The inverse of `question_to_json`, for JSON that meets the schema."""
    inputs = {name: _tensor_from_json(tensor, name) for name, tensor in stored["inputs"].items()}
    return Question(stored["operation"], stored["attributes"], inputs)


def answer_to_json(answer: Answer, question: Question) -> dict[str, str]:
    """Each output as hex words. The question fixes their formats and shapes."""
    outputs = question.outputs()
    return {name: codes_to_hex(answer[name], format) for name, (format, _) in outputs.items()}


def answer_from_json(stored: Mapping[str, str], question: Question) -> Answer:
    """The inverse of `answer_to_json`."""
    outputs = question.outputs()
    if stored.keys() != outputs.keys():
        raise InputError(f"the outputs are {sorted(stored)}, but {sorted(outputs)} were expected")
    return {name: codes_from_hex(stored[name], *outputs[name], name) for name in outputs}


def case_to_json(case: Case) -> dict[str, Any]:
    """One entry of a vector file's cases."""
    return {
        "id": case.id,
        "level": "smoke" if case.smoke else "default",
        "requirements": list(case.requirements),
        "fault": case.fault,
        **question_to_json(case.question),
        "expected": answer_to_json(case.expected, case.question),
    }


def case_from_json(stored: Mapping[str, Any], source: str) -> Case:
    """The inverse of `case_to_json`, for JSON that meets the schema."""
    try:
        question = question_from_json(stored)
        expected = answer_from_json(stored["expected"], question)
    except InputError as error:
        raise InputError(f"{source}, case {stored['id']}: {error}") from None
    smoke = stored["level"] == "smoke"
    return Case(
        stored["id"], tuple(stored["requirements"]), stored["fault"], question, expected, smoke
    )


def vector_file(cases: Iterable[Case], standard: str = STANDARD_VERSION) -> str:
    """The text of a vector file, with one case a line."""
    head = json.dumps({"stdmm": "vectors", "version": VERSION, "standard": standard})
    lines = ",\n".join(json.dumps(case_to_json(case), separators=(",", ":")) for case in cases)
    return f'{head[:-1]}, "cases": [\n{lines}\n]}}\n'
