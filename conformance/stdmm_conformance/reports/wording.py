"""The words and rows that the terminal and the web page share."""

import math
from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np

from stdmm.arrays.codes import Encoded, code_dtype
from stdmm.core.formats import Format
from stdmm_conformance.diagnosis.shown import shown_requirements
from stdmm_conformance.files.tensors.numbers import hex_code
from stdmm_conformance.files.text import counted, printable
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.registry import OPERATIONS
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.runner import Outcome
from stdmm_conformance.running.tally import FURTHER, Counts, Group, Tally
from stdmm_conformance.running.verdict import CONFORMANT
from stdmm_conformance.suite.classes import CLASSES

MAX_SHOWN = 12


def _further(entry: Mapping[str, Any]) -> str:
    lists = (f"{key} {', '.join(x) or 'none'}" for key, x in entry.items() if key != "operation")
    return "; ".join([entry["operation"], *lists])


def facts(run: Run) -> list[tuple[str, str]]:
    """What was tested, and against what."""
    selection = run.selection
    scope = [
        f"level {selection.level}",
        *([f"profile {selection.profile}"] if selection.profile else []),
        *selection.classes,
        *([counted(len(selection.further), "further claim")] if selection.further else []),
        *selection.ids,
    ]
    entries = [
        ("target", run.target),
        ("implementation", run.claim.implementation),
        *run.environment.items(),
        ("standard", run.suite.standard),
        ("suite", f"{run.suite.version}, digest {run.suite.digest}"),
        ("scope", ", ".join(scope)),
        *((f"further claim {n}", _further(x)) for n, x in enumerate(selection.further, 1)),
    ]
    return [(printable(name), printable(value)) for name, value in entries if value]


def shown(run: Run) -> dict[Group, Counts]:
    """The groups that get rows: what was claimed, or with no claim, what the target answered."""
    selection = run.selection
    if not selection.is_claim:
        return {x: n for x, n in run.groups.items() if n.passed or n.failed}
    if not selection.further or selection.level == "soak":
        return run.groups
    # The cases of a further entry may lie in classes that nobody has claimed.
    tally = Tally()
    for outcome in run.outcomes:
        tally.record(outcome, run.suite.standard, selection.classes)
    return tally.groups


def class_verdicts(run: Run, verdicts: Mapping[str, str]) -> dict[str, str]:
    """Those of the classes that were claimed, that have rows, or that the run covers."""
    scopes = {*run.selection.classes, *(group.scope for group in shown(run))}
    return {name: x for name, x in verdicts.items() if name in scopes or x == CONFORMANT}


def rows(groups: Mapping[Group, Counts], merged: bool) -> list[tuple[Group, Counts]]:
    """The table's rows. If `merged`, formats that all passed share one, as do unsupported ones."""
    order = {scope: place for place, scope in enumerate((*CLASSES, FURTHER, *OPERATIONS))}

    def key(group: Group) -> tuple[int, str, str, bool, bool, str]:
        counts = groups[group]
        is_uniform = merged and not counts.failed and not (counts.passed and counts.unsupported)
        place = order.get(group.scope, len(order)), group.scope, group.profile
        return *place, is_uniform, not counts.passed, "" if is_uniform else group.format

    table = []
    for _, together in groupby(sorted(sorted(groups), key=key), key):
        members, counts = list(together), Counts()
        for group in members:
            counts.add(groups[group])
        table.append((members[0]._replace(format=", ".join(g.format for g in members)), counts))
    return table


def format_heading(run: Run) -> str:
    """In a class of functions or rows, the column of formats names the operation."""
    return "format or operation" if any(x.format in OPERATIONS for x in shown(run)) else "format"


def ulps_text(counts: Counts) -> str:
    """The worst error, briefly."""
    worst = counts.worst_ulps
    if 0 < counts.failed == counts.nan_bits:
        return "NaN bits"
    return "" if not worst else f"{worst:,}" if worst < 10**5 else f"{worst:.1e}".replace("+", "")


def summary(total: Counts) -> str:
    """The totals, with any failures that have no wrong value counted apart."""
    kinds = {"NaN bits": total.nan_bits, "the sign of zero": total.zero_sign}
    apart = [f"{n:,} differ{'s' * (n == 1)} only in {kind}" for kind, n in kinds.items() if n]
    return (
        f"{total.passed:,} passed, {total.failed:,} failed, {total.unsupported:,} unsupported; "
        f"{counted(total.elements, 'result')} compared."
    ) + (f" Of the failures, {' and '.join(apart)}." if apart else "")


def code_text(code: int, format: Format) -> str:
    """A value in decimal, with its encoding."""
    value = Encoded(np.array(code, code_dtype(format)), format).binary64().item()
    is_whole = math.isfinite(value) and value.is_integer() and abs(value) < 1e15
    decimal = f"{value:.0f}" if is_whole else repr(value)
    return f"{decimal} ({hex_code(code, format)})"


def failure_text(outcome: Outcome) -> str:
    """The first wrong element, and the requirements that the wrong elements bear on."""
    assert outcome.comparison is not None
    first, count = outcome.comparison.first, outcome.comparison.wrong.total()
    format, _ = outcome.case.question.outputs()[first.output]
    others = f", and {count - 1:,} more differ{'s' * (count == 2)}" if count > 1 else ""
    return (
        f"{first.output}{list(first.index)} is {code_text(first.got, format)}, not "
        f"{code_text(first.expected, format)}{others}: " + ", ".join(shown_requirements(outcome))
    )


def _input_line(question: Question, name: str) -> tuple[str, str]:
    tensor, is_raw = question.inputs[name], question.record.inputs[name].is_raw
    label, flat = f"{name} ({'unsigned' if is_raw else tensor.format.name})", tensor.codes.ravel()

    def text(code: int) -> str:
        return f"{code} ({code:#x})" if is_raw else code_text(code, tensor.format)

    if flat.size <= MAX_SHOWN:
        return label, ", ".join(map(text, flat.tolist())) or "empty"
    used = np.flatnonzero(flat)
    shown = [f"[{k}] {text(int(flat[k]))}" for k in used[:MAX_SHOWN]]
    rest = f"{used.size - MAX_SHOWN:,} more" if used.size > MAX_SHOWN else "the rest 0"
    return label, f"{flat.size:,} entries: " + ", ".join([*shown, rest])


def case_lines(outcome: Outcome) -> list[tuple[str, str]]:
    """A failing case as labelled lines: the inputs of one wrong element, and both results."""
    question, comparison = outcome.case.question, outcome.comparison
    attributes = question.attributes.items()
    settings = [key if x is True else f"{key} {x}" for key, x in attributes if x is not False]
    lines = [(question.operation, ", ".join(settings))]
    if comparison is None:
        return lines + [_input_line(question, name) for name in question.inputs]
    first = comparison.first
    format, shape = question.outputs()[first.output]
    if shape != (1, 1):
        lines.append(
            ("element", f"{list(first.index)} of {first.output}, {shape[0]} by {shape[1]}")
        )
    element = question.one_element(first.output, first.index)
    lines += [_input_line(element, name) for name in element.inputs]
    return [
        *lines,
        ("expected", code_text(first.expected, format)),
        ("got", code_text(first.got, format)),
    ]
