"""The record of a case in `cases.memh`: that of version 1, and named words for all else."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from stdmm import InputError
from stdmm.core.formats import FORMATS
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.registry import OPERATIONS
from stdmm_conformance.running.offline import memh_version_1 as first
from stdmm_conformance.targets.protocol.replies import word_count

VERSIONS = (1, 2)
EXTENDED = 0x100
"""Added to an operation of version 1 that has a further word, so that no testbench overlooks it."""
_SCALED = ("scaled", "a_scaled", "b_scaled")


class _NoRoomError(InputError):
    pass


def _fields(question: Question) -> dict[str, Any]:
    """The value of each word that is no input's. A block-scaled format is given by its parts."""
    fields = {"operation": question.operation, "result_words": word_count(question)}
    for name, value in question.attributes.items():
        if name not in _SCALED:
            fields[name] = value
            continue
        scaled = scaled_format_named(value)
        fields[f"{name.removesuffix('_scaled')}_block"] = scaled.block
        if name == "scaled":
            fields |= {"scaled_element": scaled.element.name, "scaled_scale": scaled.scale.name}
    return fields


@dataclass(frozen=True)
class Layout:
    """Where each field and input stands in a record, and the number of each name."""

    version: int
    size: int
    fields: Mapping[str, int]
    inputs: Mapping[str, int]
    numbers: Mapping[str, Mapping[str, int]]
    """By the field that takes them. A field that is not listed takes a format or a number."""

    def _word(self, field: str, value: Any) -> int:
        names = self.numbers.get(field, self.numbers["format"])
        word = names.get(value) if isinstance(value, str) else value
        if not isinstance(word, int) or not 0 <= word < 1 << 64:
            raise _NoRoomError(f"memh cannot hold {value!r} as {field}: export another form")
        return int(word)

    def record(self, question: Question, addresses: Mapping[str, int]) -> list[int]:
        """The words of one case, whose inputs start at these addresses of `data.memh`."""
        fields, words = _fields(question), [0] * self.size
        if lacking := (fields.keys() - self.fields) | (question.inputs.keys() - self.inputs):
            raise _NoRoomError(f"memh has no word for {min(lacking)}: export another form")
        for name, value in fields.items():
            words[self.fields[name]] = self._word(name, value)
        for name, tensor in question.inputs.items():
            parts = self._word("format", tensor.format.name), *tensor.codes.shape, addresses[name]
            words[self.inputs[name] : self.inputs[name] + len(parts)] = parts
        is_further = fields.keys() - first.FIELDS or question.inputs.keys() - first.INPUTS
        if is_further and question.operation in first.CHOICES["operation"]:
            words[self.fields["operation"]] += EXTENDED
        return words

    def header(self, stamp: int, cases: int, data_words: int) -> str:
        """The text of `bundle.svh`."""
        values = {"version": self.version, "cases": cases, "record": self.size}
        values |= {"data_words": data_words, **({"extended": EXTENDED} if self.version > 1 else {})}
        for name, place in self.fields.items():
            values[name if name in first.FIELDS else f"attribute_{name}"] = place
        values |= {f"in_{name}": place for name, place in self.inputs.items()}
        values |= {name: place for place, name in enumerate(first.INPUT_PARTS)}
        for kind, numbers in {**self.numbers, "status": _numbered(first.STATUSES)}.items():
            values |= {f"{kind}_{name}": number for name, number in numbers.items()}
        lines = [
            "// The sizes and layout of cases.memh and data.memh. Include it inside a module.",
            "/* verilator lint_off UNUSEDPARAM */",
            f"localparam logic [63:0] STDMM_STAMP = 64'h{stamp:016x};",
            *(
                f"localparam int STDMM_{x.upper().replace('-', '_')} = {n};"
                for x, n in values.items()
            ),
            "/* verilator lint_on UNUSEDPARAM */",
        ]
        return "\n".join(lines) + "\n"


def _numbered(names: Iterable[str], start: int = 1) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names), start)}


_FIRST = Layout(
    1,
    first.RECORD,
    _numbered(first.FIELDS, 0),
    first.INPUTS,
    {kind: _numbered(names) for kind, names in first.CHOICES.items()},
)


def _second() -> Layout:
    """Version 1, and after it whatever else any operation of the registry has."""
    size, fields, inputs = _FIRST.size, dict(_FIRST.fields), dict(_FIRST.inputs)
    numbers = {**_FIRST.numbers, "format": _numbered([*first.CHOICES["format"], *FORMATS])}
    numbers["operation"] = {name: record.number for name, record in OPERATIONS.items()}
    for record in OPERATIONS.values():
        for name, attribute in record.attributes.items():
            if name not in (*fields, *_SCALED):
                fields[name], size = size, size + 1
            if names := [x for x in attribute.values.get("enum", ()) if isinstance(x, str)]:
                numbers[name] = _numbered([*numbers.get(name, ()), *names])
        for name in record.inputs:
            if name not in inputs:
                inputs[name], size = size, size + len(first.INPUT_PARTS)
    return Layout(2, size, fields, inputs, numbers)


def layout_for(questions: Iterable[Question]) -> Layout:
    """The earliest version that holds all of these."""
    try:
        for question in questions:
            _FIRST.record(question, dict.fromkeys(question.inputs, 0))
    except _NoRoomError:
        return _second()
    return _FIRST
