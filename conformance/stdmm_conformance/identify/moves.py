"""The changes that a search may make to an instruction, in families that compete."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

from stdmm import InputError
from stdmm.core.rounding import MODES
from stdmm.devices import Instruction
from stdmm.devices.instruction import FLUSHES

Family = list[dict[str, Any]]

WIDTHS = (None, *range(8, 47))
UNDERFLOWS = ("gradual", "flush-before", "flush-after", "flush-subnormal")
_ADDEND_NANS = ("replace", "keep", "keep-unless-invalid")
_CUTS = {"group_bits": "group_cut", "alignment_bits": "cut", "addend_bits": "addend_cut"}


def changed(rule: Instruction, family: Family) -> list[Instruction]:
    """The valid results of these changes, other than the rule itself."""
    rules = []
    for change in family:
        with suppress(InputError):
            rules.append(replace(rule, **change))
    return [other for other in dict.fromkeys(rules) if other != rule]


def shape_of(rule: Instruction) -> dict[str, Any]:
    """The change that gives another instruction this one's blocks and order."""
    return {key: getattr(rule, key) for key in ("block", "length", "order", "chains")}


def _together(keys: str, values: Iterable[Any]) -> Family:
    return [dict.fromkeys(keys.split(), value) for value in values]


def _crossed(**choices: Iterable[Any]) -> Family:
    return [dict(zip(choices, x, strict=True)) for x in product(*choices.values())]


def _near(bits: int | None) -> list[int | None]:
    return [] if bits is None else [max(bits + step, 0) for step in (0, -1, 1, -2, 2)]


def _regrouped(rule: Instruction) -> Family:
    """A cut of the products moves between the block, where c has a say in E, and the group."""
    if rule.group is None:
        moved = {"group": rule.block, "group_bits": rule.alignment_bits}
        moved |= {"group_cut": rule.cut if rule.cut in MODES else "rtz"}  # type: ignore[dict-item]
        return [moved, moved | {"alignment_bits": None}]
    ungrouped: dict[str, Any] = {"group": None, "group_bits": None, "merge_bits": None}
    return [ungrouped, ungrouped | {"alignment_bits": rule.group_bits, "cut": rule.group_cut}]


def follow_ups(before: Instruction, after: Instruction) -> Family:
    """The directions to try for a cut whose width has changed: it may help only with one."""
    moved = [key for key in _CUTS if getattr(after, key) not in (None, getattr(before, key))]
    return _together(" ".join(_CUTS[key] for key in moved), MODES)


def common(rule: Instruction) -> Iterator[Family]:
    """The families of changes in which most devices differ, away from the ends of the range."""
    yield _together("rounding", MODES) + _together("rounding add_rounding", MODES)
    if rule.addend == "last" or rule.chains > 1:
        yield _together("add_rounding", MODES)
    if rule.group is not None:
        yield _together("group_bits", WIDTHS)
        yield _crossed(group_bits=_near(rule.group_bits)[:3], group_cut=MODES)
    if rule.alignment_bits == rule.addend_bits and (rule.addend, rule.group) == ("first", None):
        yield _together("alignment_bits addend_bits", WIDTHS)
    yield _together("alignment_bits", WIDTHS)
    yield _crossed(alignment_bits=_near(rule.alignment_bits)[:3], cut=(*MODES, "ones-complement"))
    yield _together("addend_bits", WIDTHS)
    yield _crossed(addend_bits=_near(rule.addend_bits)[:3], addend_cut=MODES)
    if rule.alignment_bits is not None:
        # Without its sticky bit, such an adder is nearest to one that rounds ties away.
        yield _crossed(sticky=(False, True), rounding=MODES)
    yield _together("precision", (None, *range(8, rule.format.precision)))


def rare(rule: Instruction) -> Iterator[Family]:
    """The other families that show away from the ends, and changes that help only together."""
    yield _regrouped(rule) + _together("addend", ("first", "last"))
    yield _together("exponent", ("encoded", "value", "product", "scales"))
    yield _crossed(addend_offset=range(-3, 4), addend_bits=_near(rule.addend_bits) or [None])
    yield _together("alignment_bits addend_bits", WIDTHS)
    yield _together("cut addend_cut", MODES)
    yield _crossed(precision=(None, *_near(rule.precision)), rounding=MODES)
    yield _crossed(alignment_bits=WIDTHS[1:], cut=("rdn", "rup"))
    yield _crossed(addend_bits=WIDTHS[1:], addend_cut=("rdn", "rup"))
    yield _together("addend_reach", (None, *_near(rule.addend_bits or rule.format.precision)))
    finer = range(rule.result_precision, rule.result_precision + 14)
    yield _crossed(sum_bits=(None, *finer), sum_cut=("rtz", "rdn"))
    if rule.group is not None and rule.group < rule.block:
        yield _crossed(merge_bits=(None, *_near(rule.group_bits)), merge_cut=MODES)


def nan_rules(nans: list[str]) -> Family:
    """The three that choose a NaN's bits, together: a wrong one can stand in for another."""
    return _crossed(
        nan=(None, *nans), operand_nan=("replace", "keep", *nans), addend_nan=_ADDEND_NANS
    )


def edges(rule: Instruction, nans: Iterable[str]) -> Iterator[Family]:
    """Subnormals, overflow, zeros and NaN. `nans` are those that the target was seen to give."""
    yield _together("nan", (None, *nans))
    yield _crossed(operand_nan=("replace", "keep", *nans), addend_nan=_ADDEND_NANS)
    yield _together("operand_subnormals", FLUSHES)
    yield _crossed(addend_subnormals=FLUSHES, underflow=UNDERFLOWS)
    yield _crossed(overflow=("infinity", "ieee"), product_overflow=(False, True))
    yield _crossed(zero=("ieee", "positive", "positive-sum"), chain_start=("+0", "-0"))
    yield _crossed(exponent=("encoded", "value", "product"), widen=(None, "binary16", "binary32"))
    if (rule.alignment_bits, rule.addend_bits) != (None, None):
        floors = range(rule.format.emin - 16, rule.format.emin + 3)
        yield _together("exponent_floor", (None, *floors))
