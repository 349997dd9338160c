"""Cases to and from the JSON of a vector file."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from stdmm import STANDARD_VERSION, InputError
from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.formats import format_named
from stdmm_conformance.operations.question import Answer, Question, Tensor
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.consistency import require_consistent
from stdmm_conformance.suite.digests import PREFIX, DigestedAnswer, digest_of
from stdmm_conformance.suite.hexadecimal import (
    codes_from_hex,
    codes_to_hex,
    tensor_from_hex,
    tensor_to_hex,
)
from stdmm_conformance.suite.recipes import expand

MAX_ENTRIES = 1 << 22
"""The most entries that one tensor may have."""
_SINCE_VERSION_2 = {"motif", "step"}


def _tensor_to_json(tensor: Tensor) -> dict[str, Any]:
    stored: dict[str, Any] = {"format": tensor.format.name, "shape": list(tensor.codes.shape)}
    if tensor.recipe is not None:
        return stored | {"recipe": dict(tensor.recipe)}
    if tensor.packed_axis is not None:
        stored["packed_axis"] = tensor.packed_axis
    return stored | {"hex": tensor_to_hex(tensor)}


def _check_size(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_ENTRIES:
        raise InputError(f"{name} has {rows} by {columns} entries: the limit is {MAX_ENTRIES:,}")


def _tensor_from_json(stored: Mapping[str, Any], name: str) -> Tensor:
    format, (rows, columns) = format_named(stored["format"]), map(int, stored["shape"])
    _check_size(name, rows, columns)
    if "recipe" in stored:
        return expand(stored["recipe"], format, (rows, columns))
    axis = int(stored["packed_axis"]) if "packed_axis" in stored else None
    return tensor_from_hex(stored["hex"], format, (rows, columns), axis, name)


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


def outline_key(stored: Mapping[str, Any]) -> tuple[Any, ...]:
    """What is the same in all cases that have the same `outline`."""
    inputs = ((name, x["format"], x["shape"] == [1, 1]) for name, x in stored["inputs"].items())
    return stored["operation"], tuple(stored["attributes"].items()), tuple(inputs)


def outline(key: tuple[Any, ...]) -> Question:
    """A question without data or sizes, which is in the same classes and claims as the case's."""
    operation, attributes, inputs = key
    tensors = {}
    for name, format_name, is_single in inputs:
        format = format_named(format_name)
        tensors[name] = Tensor(np.zeros((1, 1 if is_single else 2), code_dtype(format)), format)
    return Question(operation, dict(attributes), tensors)


def answer_to_json(answer: Mapping[str, Array], question: Question) -> dict[str, str]:
    """Each output as hex words. The question fixes their formats and shapes."""
    outputs = question.outputs()
    return {name: codes_to_hex(answer[name], format) for name, (format, _) in outputs.items()}


def _check_names(stored: Mapping[str, str], question: Question) -> None:
    if stored.keys() != (outputs := question.outputs().keys()):
        raise InputError(f"the outputs are {sorted(stored)}, but {sorted(outputs)} were expected")


def answer_from_json(stored: Mapping[str, str], question: Question) -> Answer:
    """The inverse of `answer_to_json`."""
    _check_names(stored, question)
    outputs = question.outputs()
    return {name: codes_from_hex(stored[name], *outputs[name], name) for name in outputs}


def case_to_json(case: Case, most_words: int | None = None) -> dict[str, Any]:
    """One entry of a vector file's cases. An output of more than `most_words` is a digest."""
    expected = answer_to_json(case.expected, case.question)
    for name, (format, _) in case.question.outputs().items():
        if most_words is not None and case.expected[name].size > most_words:
            expected[name] = digest_of(case.expected[name], format)
    return {
        "id": case.id,
        "level": "smoke" if case.smoke else "default",
        "requirements": list(case.requirements),
        "fault": case.fault,
        **question_to_json(case.question),
        "expected": expected,
    }


def _has_digests(stored: Mapping[str, Any]) -> bool:
    return any(text.startswith(PREFIX) for text in stored["expected"].values())


def _version(stored: Mapping[str, Any]) -> int:
    """The first version of the format that can hold this case."""
    keys = {key for tensor in stored["inputs"].values() for key in tensor.get("recipe", ())}
    return 2 if keys & _SINCE_VERSION_2 or _has_digests(stored) else 1


def case_from_json(stored: Mapping[str, Any], source: str) -> Case:
    """The inverse of `case_to_json`, for JSON that meets the schema."""
    place = f"{source}, case {stored['id']}"
    expected: Mapping[str, Array]
    try:
        question = question_from_json(stored)
        require_consistent(question)
        if _has_digests(stored):
            _check_names(stored["expected"], question)
            # A few bytes of recipe and digest can describe an answer that fills the memory.
            for name, (_, shape) in question.outputs().items():
                _check_size(name, *shape)
            expected = DigestedAnswer(stored["expected"], question, place)
        else:
            expected = answer_from_json(stored["expected"], question)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    smoke = stored["level"] == "smoke"
    return Case(
        stored["id"], tuple(stored["requirements"]), stored["fault"], question, expected, smoke
    )


def vector_file(
    cases: Iterable[Case], standard: str = STANDARD_VERSION, most_words: int | None = None
) -> str:
    """The text of a vector file, with one case a line, in the first version that can hold it."""
    entries = [case_to_json(case, most_words) for case in cases]
    version = max(map(_version, entries), default=1)
    head = json.dumps({"stdmm": "vectors", "version": version, "standard": standard})
    lines = ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in entries)
    return f'{head[:-1]}, "cases": [\n{lines}\n]}}\n'
