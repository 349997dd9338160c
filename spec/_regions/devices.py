"""The tables about device models, made from the catalogue and its schema."""

from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields
from typing import Any

from spec._regions.links import ROOT, link, requirement_link
from spec._regions.typesetting import typeset
from stdmm.core.blocked import WINDOW_BITS
from stdmm.devices import Instruction, Model, catalogue
from stdmm.devices.schema import INSTRUCTION_KEYS, MODEL_KEYS
from stdmm_conformance.files.markdown import table
from stdmm_conformance.hardware.summary import against_requirements
from stdmm_conformance.suite.requirements import REQUIREMENTS

_HEADINGS = {
    "BLK-LENGTH": "Block",
    "BLK-CUT": "Window",
    "BLK-ACCUMULATE": "Adding",
    "FMT-SUBNORMAL": "Subnormals",
    "SPC-PRODUCT": "Product",
    "SPC-CANONICAL": "NaN",
    "SPC-ZERO": "Zero",
}


def _values(rule: dict[str, Any]) -> str:
    choices = rule.get("enum") or rule.get("items", {}).get("enum")
    if choices:
        return " Choices: " + ", ".join(f"`{choice}`" for choice in choices) + "."
    return f" From ${rule['minimum']}$ to ${rule['maximum']}$." if "minimum" in rule else ""


def _model_keys() -> str:
    rows = ((f"`{key}`", typeset(rule["description"])) for key, rule in MODEL_KEYS.items())
    return table(["Key", "Meaning"], rows)


def _instruction_keys() -> str:
    defaults = {parameter.name: parameter.default for parameter in fields(Instruction)}
    entries = []
    for key, rule in INSTRUCTION_KEYS.items():
        default = defaults.get(key)
        note = "" if default is None else f" Default: `{str(default).lower()}`."
        note = " Required." if default is MISSING else note
        entries.append((f"`{key}`", typeset(rule["description"]) + _values(rule) + note))
    return table(["Key", "Meaning"], entries)


def _index() -> str:
    def cells(model: Model) -> list[str]:
        file = ROOT / f"reference/stdmm/devices/catalogue/{model.name}.toml"
        lists = model.devices, model.aliases, model.evidence
        return [link(f"`{model.name}`", file), *map(", ".join, lists)]

    return table(["Model", "Devices", "Aliases", "Evidence"], map(cells, catalogue().values()))


def _kind(instruction: Instruction) -> str:
    first = instruction.operands[0]
    if len(instruction.operands) == 1:
        return first
    if first.startswith("mx"):
        return "FP4 at $K = 64$" if "nvfp4" in instruction.operands else "MX"
    return "16-bit" if first.endswith("16") else "8-bit"


def _compared() -> Iterator[tuple[Model, Instruction]]:
    """The instructions to which the requirements on a block apply."""
    for model in catalogue().values():
        for instruction in model.instructions:
            if instruction.span > 1 and instruction.accumulator == "binary32":
                yield model, instruction


def _requirement_rows() -> Iterator[list[str]]:
    yield ["`blocked`", "8, 16, 32", str(WINDOW_BITS), "rne", "kept", "finite", "7fc00000", "$+0$"]
    for model, instruction in _compared():
        cells = against_requirements(instruction).values()
        texts = [typeset(x.text) if x.meets else f"**{typeset(x.text)}**" for x in cells]
        yield [f"{model.name}, {_kind(instruction)}", *texts]


def _departures() -> str:
    """For each requirement, how many instructions meet it."""
    cells = [against_requirements(instruction) for _, instruction in _compared()]
    met = {key: sum(row[key].meets for row in cells) for key in _HEADINGS}
    rows = [
        [requirement_link(key), typeset(REQUIREMENTS[key].title), f"{count} of {len(cells)}"]
        for key, count in met.items()
    ]
    everything = sum(all(cell.meets for cell in row.values()) for row in cells)
    rows.append(["all of these", "", f"{everything} of {len(cells)}"])
    return table(["Requirement", "Subject", "Instructions that meet it"], rows)


def _requirements() -> str:
    headings = [f"{heading} ({requirement_link(key)})" for key, heading in _HEADINGS.items()]
    return table(["Model, operands", *headings], _requirement_rows())


TABLES: dict[str, Callable[[], str]] = {
    "model-keys": _model_keys,
    "instruction-keys": _instruction_keys,
    "index": _index,
    "requirements": _requirements,
    "departures": _departures,
}
