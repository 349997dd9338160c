"""A model in words, and set against the standard's requirements."""

from collections.abc import Iterator
from typing import NamedTuple

from stdmm.core.blocked import WINDOW_BITS, block_length
from stdmm.core.formats import BINARY32, FORMATS, WIDE, Format
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.devices import Instruction, Model
from stdmm.devices.model import settings
from stdmm_conformance.files.terminal import wrapped

NOT_COVERED = "Google TPU, AWS Trainium, Tenstorrent and AMD CDNA4"
_HEADING_KEYS = ("name", "operands", "mixed", "accumulator", "evidence")


class Cell(NamedTuple):
    """What an instruction does about one requirement, and whether that is the standard's rule."""

    text: str
    meets: bool


def element_format(operand: str) -> Format:
    """The format of an operand's elements, with or without scales."""
    return SCALED_FORMATS[operand].element if operand in SCALED_FORMATS else FORMATS[operand]


def operands_of(instruction: Instruction) -> str:
    """Its operand formats, as a phrase."""
    return ", ".join(instruction.operands) + (" in any mix" if instruction.mixed else "")


def parameters_of(instruction: Instruction) -> list[str]:
    """Its arithmetic parameters that differ from their defaults, as key=value."""
    return [
        f"{key}={' '.join(map(str, x)) if isinstance(x, list) else str(x).lower()}"
        for key, x in settings(instruction).items()
        if key not in _HEADING_KEYS
    ]


def _window(rule: Instruction, format: Format) -> Cell:
    bits = rule.alignment_bits if rule.group_bits is None else rule.group_bits
    if bits is None:
        return Cell("none", format in WIDE)
    own = (rule.group, bits, rule.group_cut, rule.exponent, rule.alignment_bits)
    return Cell(str(bits), own == (rule.block, WINDOW_BITS, "rtz", "value", None))


def _accumulation(rule: Instruction) -> Cell:
    faults = {
        "cuts c": rule.addend_bits is not None or rule.addend_reach is not None,
        "c last": rule.addend == "last",
        f"{rule.result_precision} bits": rule.result_precision < rule.format.precision,
    }
    found = [text for text, present in faults.items() if present]
    return Cell(", ".join([rule.rounding, *found]), rule.rounding == "rne" and not found)


def against_requirements(rule: Instruction) -> dict[str, Cell]:
    """What an instruction does about each requirement, given the accumulator of `blocked`."""
    format = element_format(rule.operands[0])
    flushes = {rule.operand_subnormals, rule.addend_subnormals} != {"keep"}
    flushes |= rule.underflow != "gradual"
    # Where c comes last, a lone product is rounded, and so can overflow, before c can offset it.
    limits = rule.product_overflow or rule.addend == "last"
    limits &= any(element_format(name).emin <= BINARY32.emin for name in rule.operands)
    one_nan = rule.operand_nan == rule.addend_nan == "replace"
    nan = f"{rule.nan_code:x}"[:8] if one_nan else "several"
    blocks = f"{rule.span // rule.block}×{rule.block}".removeprefix("1×")
    return {
        "BLK-LENGTH": Cell(blocks, blocks == str(block_length(format, format))),
        "BLK-CUT": _window(rule, format),
        "BLK-ACCUMULATE": _accumulation(rule),
        "FMT-SUBNORMAL": Cell("flushed" if flushes else "kept", not flushes),
        "SPC-PRODUCT": Cell("overflows" if limits else "finite", not limits),
        "SPC-CANONICAL": Cell(nan, one_nan and rule.nan_code == rule.format.nan_code),
        "SPC-ZERO": Cell("+0" if rule.zero == "positive" else "±0", rule.zero == "positive"),
    }


def _model_lines(model: Model) -> Iterator[str]:
    yield f"{model.name}: {model.title}" if model.title else model.name
    for label, names in (("devices", model.devices), ("aliases", model.aliases)):
        if names:
            yield wrapped(f"{label}: {', '.join(names)}", 2)
    for instruction in model.instructions:
        operands = f"{operands_of(instruction)} into {instruction.accumulator}"
        yield wrapped(f"{instruction.name} ({instruction.evidence}): {operands}", 2)
        yield wrapped(", ".join(parameters_of(instruction)) or "a chain of fused multiply-adds", 4)
    for label, lines in (("evidence", model.basis), ("unconfirmed", model.unconfirmed)):
        for line in lines:
            yield wrapped(f"{label}: {line}", 2)


def show_models(models: list[Model], whole_catalogue: bool) -> None:
    """Print each model's parameters, evidence and unconfirmed details."""
    for model in models:
        print(*_model_lines(model), "", sep="\n")
    print("A parameter that is not shown has its default: see stdmm devices --schema.")
    if whole_catalogue:
        print(f"Not covered, for want of a validated rule: {NOT_COVERED}.")
