"""The instructions that are one or two changes from another, and inputs that tell them apart.

Random cases seldom reach a floor or the last bit of a cut. So the cases that matter are sought
among many more than the target could be asked, by running the candidate against each neighbour.
"""

from collections.abc import Iterator
from dataclasses import fields
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from stdmm.core.formats import FORMATS
from stdmm.devices import Instruction
from stdmm.devices.instruction import FLUSHES
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Dot, Setting
from stdmm_conformance.identify import moves
from stdmm_conformance.identify.candidates import is_quick, result_of, results_of
from stdmm_conformance.operations.drawing import top_exponent

_LABELS = ("accumulator", "evidence")
_CUTS = {"cut": "alignment_bits"} | {
    f"{x}_cut": f"{x}_bits" for x in ("group", "merge", "addend", "sum")
}
_FEW = 192
_POOL_SHARE = 8
_MOST_BLOCKS = 8


def is_long_chain(rule: Instruction) -> bool:
    """Whether it has many blocks, as a library's loop has, and so is slow to run or compile."""
    return rule.span // rule.block > _MOST_BLOCKS


def _product_range(setting: Setting) -> tuple[int, int]:
    """The exponents of a product's lowest and highest possible bits."""
    sides = setting.a, setting.b
    formats = [x.format for x in sides] + [x.scaled.scale for x in sides if x.scaled]
    return sum(x.least_exponent for x in formats), sum(top_exponent(x) + 1 for x in formats)


def _changes(rule: Instruction, setting: Setting) -> Iterator[dict[str, Any]]:
    """Each other choice, and each number moved by one. An absent limit is set where it is faint."""
    lowest, highest = _product_range(setting)
    precision = rule.format.precision
    deep = min(precision + 22, highest - lowest - 4)
    faint = {
        "alignment_bits": max(deep, precision),
        "addend_bits": precision + 22,
        "addend_reach": precision + 22,
        "sum_bits": precision + 12,
        "exponent_floor": rule.format.emin - 16,
        "precision": precision - 1,
        "group_bits": deep,
        "merge_bits": deep,
    }
    for parameter in fields(rule):
        key, value = parameter.name, getattr(rule, parameter.name)
        if key in faint:
            near = [faint[key]] if value is None else [value - 1, value + 1, None]
            yield from ({key: x} for x in near if x is None or x >= 0 or key == "exponent_floor")
        elif key not in _LABELS:
            yield from ({key: x} for x in parameter.metadata.get("enum", ()))
    yield from ({"addend_offset": rule.addend_offset + step} for step in (-1, 1))
    yield from ({"operand_nan": x} for x in ("replace", "keep"))
    yield from ({"product_overflow": not rule.product_overflow}, {"widen": None})
    yield {"sticky": not rule.sticky}


def _is_idle(rule: Instruction, change: dict[str, Any], setting: Setting) -> bool:
    """Whether the change plainly alters no result. A search for what it alters would be long."""
    ((key, value),) = change.items()
    lowest, highest = _product_range(setting)
    widths = [x for x in (rule.alignment_bits, rule.addend_bits) if x is not None]
    uses_e = bool(widths) or rule.addend_reach is not None
    aligns = uses_e or (rule.group_bits, rule.merge_bits) != (None, None)
    adds = rule.addend == "last" or rule.chains > 1
    formats = setting.a.format, setting.b.format
    if rule.addend == "last" and rule.span == rule.block * rule.chains:
        # Every block starts from zero, and may be too narrow to hold an inexact sum.
        if key in ("addend_bits", "addend_cut", "addend_reach", "addend_offset"):
            return True
        bits = highest - lowest + (rule.block - 1).bit_length()
        is_exact = not aligns and rule.sum_bits is None and bits <= rule.result_precision
        in_range = rule.format.emin <= lowest and lowest + bits <= rule.top_exponent
        if is_exact and in_range and key in ("rounding", "sum_bits"):
            return "rdn" not in (value, rule.rounding)
    match key:
        case "add_rounding" | "chain_start":
            return not adds
        case "exponent":
            return not aligns
        case "widen":
            before, after = (
                [(FORMATS[x] if x else own).emin for own in formats] for x in (rule.widen, value)
            )
            return not aligns or rule.exponent != "encoded" or before == after
        case "addend_reach":
            reach = min(x for x in (value, rule.addend_reach, 2200) if x is not None)
            return rule.addend_cut == "rtz" and (rule.addend_bits or reach + 1) <= reach
        case "sum_bits":
            bits = min(x for x in (value, rule.sum_bits, 2200) if x is not None)
            truncates = (rule.sum_cut, rule.rounding, rule.zero) == ("rtz", "rtz", "positive")
            return truncates and bits >= rule.result_precision
        case "sticky":
            return rule.alignment_bits is None or rule.rounding in ("rtz", "rna")
        case "addend_offset":
            return not uses_e
        case "exponent_floor":
            floor = max(x for x in (value, rule.exponent_floor, -2200) if x is not None)
            return not uses_e or floor <= min(lowest, rule.format.emin + rule.addend_offset)
        case "product_overflow":
            return highest <= rule.top_exponent + 1
        case "overflow":
            return {rule.rounding, rule.add_rounding if adds else "rne"} <= {"rne", "rna"}
        case "operand_nan":
            return rule.operand_nan in ("replace", "keep") and not any(
                x.has_infinity for x in formats
            )
    return key in _CUTS and getattr(rule, _CUTS[key]) is None


def single_changes(rule: Instruction, setting: Setting) -> moves.Family:
    """The changes of one parameter that may alter a result, but for layouts, which show anyway."""
    return [x for x in _changes(rule, setting) if not _is_idle(rule, x, setting)]


def neighbours(rule: Instruction, setting: Setting) -> list[Instruction]:
    return moves.changed(rule, single_changes(rule, setting))


def _joint_changes(rule: Instruction, setting: Setting) -> Iterator[dict[str, Any]]:
    """Pairs that no single change leads to: one half hides the other, or stands in for it."""
    for cut, bits in _CUTS.items():
        faint = [x[bits] for x in single_changes(rule, setting) if bits in x]
        if getattr(rule, bits) is None and faint:
            for width, mode in product((faint[0], faint[0] - 4), ("rdn", "rup", "rto")):
                yield {bits: width, cut: mode}
    for flush, underflow in product(FLUSHES, moves.UNDERFLOWS):
        if flush != rule.addend_subnormals and underflow != rule.underflow:
            yield {"addend_subnormals": flush, "underflow": underflow}


def telling_inputs(
    rule: Instruction, setting: Setting, rng: Generator, cases: int, length: int | None
) -> list[Dot]:
    """For each neighbour, an input on which it differs from the rule, if the search finds one."""
    sample = probes.aimed_batches(rng, setting, rule, _FEW // 3 if length else _FEW, length)
    few = [batch.dot(i, i) for batch in sample for i in range(len(batch))]
    own = [result_of(rule, setting, dot) for dot in few]
    order, used, left = rng.permutation(len(few)).tolist(), {}, []
    joint = moves.changed(rule, list(_joint_changes(rule, setting)))
    for other in (*neighbours(rule, setting), *joint):
        at = next((i for i in order if result_of(other, setting, few[i]) != own[i]), None)
        if at is None:
            left.append(other)
        else:
            used[at] = few[at]
    found = list(used.values())
    if not left or is_long_chain(rule) or not is_quick(rule, setting):
        return found
    pool = probes.aimed_batches(rng, setting, rule, _POOL_SHARE * cases, length)
    expected = [results_of(rule, batch) for batch in pool]
    rare: list[tuple[Dot, int]] = []
    for other in left:
        # What tells one neighbour often tells the next, and then that need not be compiled.
        if any(result_of(other, setting, dot) != d for dot, d in rare):
            continue
        for batch, codes in zip(pool, expected, strict=True) if is_quick(other, setting) else ():
            if rows := np.flatnonzero(results_of(other, batch) != codes)[:16].tolist():
                rare += [(batch.dot(row, row), int(codes[row])) for row in rows]
                break
    return found + [dot for dot, _ in rare]
