"""The form `safetensors`: one tensor of codes for each input, and for each output."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from stdmm import InputError
from stdmm.arrays import safetensors_file
from stdmm.arrays.codes import Array, code_dtype, storage_dtype
from stdmm.arrays.reading import from_codes
from stdmm.core.formats import Format
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.running.offline.returned import Returned
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.base import TargetError
from stdmm_conformance.targets.protocol.replies import ERROR, UNSUPPORTED

RESULTS = "results.safetensors"
INSTRUCTIONS = """\
cases.json lists the questions, and cases.safetensors holds each input as a tensor "ID:NAME" of
unsigned codes: view it as the type that its format names.

Write results.safetensors with a tensor "ID:NAME" for each output, as codes or in the format's
own type. In its metadata, "unsupported ID" gives the reason for leaving a case out, and
"info device" and "info software" say what was tested.
"""
KIND, VERSION = "bundle-cases", 1
_HEAD = {"stdmm": KIND, "version": VERSION}


def _listed(case: Case) -> dict[str, Any]:
    question = case.question
    inputs = {name: (x.format, x.codes.shape) for name, x in question.inputs.items()}
    tensors = {
        key: {name: {"format": x.name, "shape": shape} for name, (x, shape) in found.items()}
        for key, found in (("inputs", inputs), ("outputs", question.outputs()))
    }
    attributes = dict(question.attributes)
    return {"id": case.id, "operation": question.operation, "attributes": attributes, **tensors}


def write(folder: Path, cases: Sequence[Case], stamp: int) -> None:
    """Write the list and the tensors. Ids tie results to them, so there is no stamp."""
    lines = ",\n".join(json.dumps(_listed(case)) for case in cases)
    (folder / "cases.json").write_text(f'{json.dumps(_HEAD)[:-1]}, "cases": [\n{lines}\n]}}\n')
    arrays = {f"{x.id}:{name}": t.codes for x in cases for name, t in x.question.inputs.items()}
    metadata = {key: str(value) for key, value in _HEAD.items()}
    (folder / "cases.safetensors").write_bytes(safetensors_file.safetensors_bytes(arrays, metadata))


def _codes(array: Array, format: Format, shape: tuple[int, int], name: str) -> Array:
    codes = code_dtype(format)
    is_codes = array.dtype.kind in "iu" and array.itemsize == codes.itemsize
    if array.shape != shape or not (is_codes or array.dtype == storage_dtype(format)):
        raise InputError(
            f"{name} is {array.dtype} of shape {array.shape}, not {format.name} or {codes} of "
            f"shape {shape}"
        )
    return from_codes(array.view(codes), format, name).codes


def _answer(arrays: Mapping[str, Array], question: Question) -> Answer:
    outputs = question.outputs()
    try:
        if arrays.keys() != outputs.keys():
            raise InputError(f"it has the outputs {sorted(arrays)}, not {sorted(outputs)}")
        return {name: _codes(arrays[name], *outputs[name], name) for name in outputs}
    except InputError as error:
        raise TargetError(f"its result is malformed: {error}") from None


def read(path: Path, returned: Returned, stamp: int) -> None:
    """Take the results in one file."""
    try:
        metadata = safetensors_file.read_metadata(path)
        arrays = safetensors_file.read_safetensors(path, lambda names: names)
    except (InputError, OSError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    listener = returned.listener(path, greeted=True)
    for key, value in metadata.items():
        words = key.split()
        is_line = len(words) == 2 and words[0] in ("info", UNSUPPORTED, ERROR)
        if (is_line or (key == "note" and value.strip())) and (
            reply := listener.hear(f"{key} {value}")
        ):
            returned.add_reply(reply)
    by_case: dict[str, dict[str, Array]] = {}
    for name, array in arrays.items():
        id, _, output = name.partition(":")
        by_case.setdefault(id, {})[output] = array
    for id, outputs in by_case.items():
        returned.add(id, partial(_answer, outputs))
