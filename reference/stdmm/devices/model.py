"""A device: its instructions, and the evidence for them."""

import json
from dataclasses import dataclass, fields
from typing import Any

from stdmm.core.errors import InputError, UnsupportedError
from stdmm.core.formats import Format
from stdmm.core.scaling import ScaledFormat
from stdmm.devices import schema
from stdmm.devices.instruction import EVIDENCE, Instruction


def _frozen(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(x) if isinstance(x, list) else x for key, x in table.items()}


def settings(record: Any) -> dict[str, Any]:
    """The fields of a model or an instruction that differ from their defaults."""
    given = {f.name: x for f in fields(record) if (x := getattr(record, f.name)) != f.default}
    return {key: list(x) if isinstance(x, tuple) else x for key, x in given.items()}


def _instructions(tables: list[dict[str, Any]]) -> tuple[Instruction, ...]:
    earlier: dict[str, dict[str, Any]] = {}
    for table in map(_frozen, tables):
        name, like = table["name"], table.pop("like", None)
        if name in earlier:
            raise InputError(f"two instructions are named {name!r}: rename one")
        if like is not None and like not in earlier:
            raise InputError(f"instruction {name!r} is like {like!r}: name one that stands above")
        earlier[name] = earlier.get(like, {}) | table
        if "operands" not in earlier[name]:
            raise InputError(f"instruction {name!r} has no operands: list their formats")
    return tuple(Instruction(**table) for table in earlier.values())


def _toml_lines(table: dict[str, Any]) -> str:
    # These strings, numbers, flags and lists are written alike in JSON and TOML.
    return "".join(f"{key} = {json.dumps(x, ensure_ascii=False)}\n" for key, x in table.items())


@dataclass(frozen=True, repr=False)
class Model:
    """What `load_model` returns, and `matmul` takes as its arithmetic."""

    name: str
    instructions: tuple[Instruction, ...]
    title: str = ""
    devices: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    basis: tuple[str, ...] = ()
    unconfirmed: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<device model {self.name}>"

    @classmethod
    def from_dict(cls, document: dict[str, Any], checked: bool = False) -> "Model":
        """The model in a parsed file. `checked` says that it is known to fit the schema."""
        if not checked:
            schema.check(document)
        header = {key: x for key, x in document.items() if key not in ("version", "instruction")}
        model = cls(instructions=_instructions(document["instruction"]), **_frozen(header))
        if model.version > document["version"]:
            raise InputError(
                f"it uses what came with version {model.version} of the format, such as sticky: "
                f"write version = {model.version}"
            )
        return model

    @property
    def version(self) -> int:
        """The first version of the file format that can describe it."""
        return max(instruction.version for instruction in self.instructions)

    def to_dict(self) -> dict[str, Any]:
        """The inverse of `from_dict`, with defaults left out and `like` resolved."""
        header = settings(self)
        tables = [settings(instruction) for instruction in header.pop("instructions")]
        return {"version": self.version, **header, "instruction": tables}

    def to_toml(self) -> str:
        """The text of a file that `load_model` reads back as this model."""
        header = self.to_dict()
        tables = header.pop("instruction")
        return "\n[[instruction]]\n".join(map(_toml_lines, [header, *tables]))

    @property
    def evidence(self) -> tuple[str, ...]:
        """The kinds of evidence behind its instructions, the strongest first."""
        return tuple(e for e in EVIDENCE if any(i.evidence == e for i in self.instructions))

    def select(
        self, a: Format | ScaledFormat, b: Format | ScaledFormat, accumulator: Format | None = None
    ) -> Instruction:
        """The first instruction that fits. With no accumulator named, the widest is taken."""
        fitting = [i for i in self.instructions if i.takes(a.name, b.name)]
        if not fitting:
            names = dict.fromkeys(name for i in self.instructions for name in i.operands)
            hint = ""
            if "binary32" in (a.name, b.name) and "tf32" in names:
                hint = ". For tf32, round with stdmm.convert and name it in a_format and b_format"
            raise UnsupportedError(
                f"{self.name} has no instruction for {a.name} times {b.name}: its operands are "
                f"{', '.join(names)}, and `stdmm devices` shows which of them mix{hint}"
            )
        if accumulator is None:
            return max(fitting, key=lambda instruction: instruction.format.bits)
        for instruction in fitting:
            if instruction.format == accumulator:
                return instruction
        raise UnsupportedError(
            f"{self.name} cannot accumulate {a.name} times {b.name} in {accumulator.name}: "
            f"choose {' or '.join(dict.fromkeys(i.accumulator for i in fitting))}"
        )
