"""What a target is asked, without the answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.formats import Format
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.operations.registry import Call, Operation, operation_named

Answer = dict[str, Array]
"""The codes of each output, by name."""


@dataclass(frozen=True)
class Tensor(Encoded):
    """A matrix of codes, one an entry however it is stored or sent. A scalar is 1 by 1."""

    packed_axis: int | None = None
    """Where set, files and pipes carry two 4-bit codes a byte along this axis."""
    recipe: Mapping[str, Any] | None = None
    """Where set, a vector file holds this short description in place of the codes."""


@dataclass(frozen=True)
class Question:
    """An operation, with its named inputs and attributes as the vector format has them."""

    operation: str
    attributes: Mapping[str, Any]
    inputs: Mapping[str, Tensor]

    def __post_init__(self) -> None:
        operation_named(self.operation)

    @property
    def record(self) -> Operation:
        """The description of its operation."""
        return operation_named(self.operation)

    @property
    def profile(self) -> str | None:
        """None where the operation has no profiles."""
        return self.attributes.get("profile")

    def operand_format(self, name: str) -> str:
        """The name of an operand's block-scaled format, or else of its elements' format."""
        return self.attributes.get(f"{name}_scaled", self.inputs[name].format.name)

    @property
    def operands(self) -> tuple[str, ...]:
        """The `operand_format` of each operand."""
        return tuple(
            self.operand_format(name) for name, x in self.record.inputs.items() if x.operand
        )

    @property
    def destination(self) -> str:
        """The block-scaled format that it quantizes into, or else the format of its result."""
        return str(self.attributes.get("scaled") or self.attributes["out_format"])

    @property
    def options(self) -> set[str]:
        """What a claim must list among its options to cover this question."""
        record = self.record
        inputs = {x.option for name, x in record.inputs.items() if x.option and name in self.inputs}
        settable = (name for name, x in record.attributes.items() if x.is_option)
        return inputs | {name for name in settable if self.attributes.get(name)}

    def length(self, axis: str) -> int:
        """The number of entries along one of `registry.Axes`. An axis that it lacks has one."""
        letter, _, scaled = axis.partition("/")
        if scaled:
            return scaled_format_named(self.attributes[scaled]).scale_count(self.length(letter))
        for name, input in self.record.inputs.items():
            if input.operand and axis in input.axes:
                return int(self.inputs[name].codes.shape[input.axes.index(axis)])
        return 1

    def outputs(self) -> dict[str, tuple[Format, tuple[int, int]]]:
        """The format and shape of each output."""
        return {
            name: (format, (self.length(output.axes[0]), self.length(output.axes[1])))
            for name, output in self.record.outputs.items()
            if (format := output.format(self)) is not None
        }

    def call(self) -> Call:
        """Fresh arguments for the Python function of this operation. None is ever left out."""
        record = self.record
        unknown = self.attributes.keys() - {*record.attributes, *record.device_attributes}
        if unknown := unknown | (self.inputs.keys() - record.inputs.keys()):
            raise NotImplementedError(f"{self.operation} takes no {', '.join(sorted(unknown))}")
        return record.call(self)

    def with_codes(self, **changes: Array) -> "Question":
        """The same question, with copies of these codes in the named inputs."""
        changed = {
            name: replace(self.inputs[name], codes=codes.copy(), recipe=None)
            for name, codes in changes.items()
        }
        return replace(self, inputs={**self.inputs, **changed})

    def restricted(self, rows: slice, columns: slice) -> "Question":
        """The question behind this part of M and of N."""
        kept, changes = {"M": rows, "N": columns}, {}
        for name, tensor in self.inputs.items():
            axes = zip(self.record.inputs[name].axes, tensor.codes.shape, strict=True)
            index = (
                kept[axis] if axis in kept and size > 1 else slice(None) for axis, size in axes
            )
            changes[name] = tensor.codes[tuple(index)]
        attributes = {**self.attributes, **self.record.restrict(self, rows, columns)}
        return replace(self, attributes=attributes).with_codes(**changes)

    def one_element(self, output: str, index: tuple[int, int]) -> "Question":
        """The least question behind one element of an output."""
        places = zip(self.record.outputs[output].axes, index, strict=True)
        kept = {axis: slice(place, place + 1) for axis, place in places}
        return self.restricted(kept.get("M", slice(None)), kept.get("N", slice(None)))


@dataclass(frozen=True)
class Kind:
    """A question without its data: the operation, its attributes, and each input's format."""

    operation: str
    attributes: dict[str, Any]
    formats: dict[str, Format]
    packed: dict[str, int | None] = field(default_factory=dict)
    has_single_alpha: bool = False
    """Whether alpha has to be one value, as in the gemm classes."""

    @classmethod
    def of(cls, question: Question, keep_single: bool = False) -> "Kind":
        """The kind of an existing question."""
        inputs = question.inputs.items()
        formats = {name: tensor.format for name, tensor in inputs}
        packed = {name: tensor.packed_axis for name, tensor in inputs}
        single = keep_single and "alpha" in formats and question.inputs["alpha"].codes.size == 1
        return cls(question.operation, dict(question.attributes), formats, packed, single)
