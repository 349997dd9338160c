"""Surveying a target. The findings are a document, from which every report is made."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from rich.console import Console
from rich.progress import track

import stdmm
from stdmm_conformance.survey import accuracy, witness
from stdmm_conformance.survey.asking import Source, UnansweredError, asker, greeting, live, size_for
from stdmm_conformance.survey.columns import Column
from stdmm_conformance.survey.cures import cures
from stdmm_conformance.survey.properties import FAILS, HOLDS, INAPPLICABLE, PROPERTIES, UNTESTED
from stdmm_conformance.survey.sizes import SIZES, Size
from stdmm_conformance.survey.trials import InconclusiveError
from stdmm_conformance.system.interruption import Interruption
from stdmm_conformance.system.status import NOT_CHECKED, PASSED, WRONG
from stdmm_conformance.targets.base import TargetOptions
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.kinds import parse_target

SECONDS = 30.0
"""What the target's own arithmetic may take, over all formats, where no size is named."""

Document = dict[str, Any]
Wanted = Sequence[Sequence[Column]]
"""For each format, the ways to ask for it."""


def _longest_operand(given: Document) -> int:
    """The most significant bits of any operand in a failure's input."""
    numerators = (abs(float(x)).as_integer_ratio()[0] for x in given["a"] + given["b"])
    return max(len(f"{x:b}".rstrip("0")) for x in numerators)


@dataclass
class Survey:
    """`kind` chooses the cures. Only a target that `can_be_asked_again` has failures shrunk."""

    target: str
    kind: str
    source: Source
    can_be_asked_again: bool = True
    columns: list[Document] = field(default_factory=list)
    not_taken: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """What was wanted and is missing, so that no property can be said to hold throughout."""

    def taken(self, forms: Sequence[Column], size: Size, is_wanted: bool) -> Column | None:
        """The first of these ways of asking that the target answers."""
        errors = []
        for column in forms:
            try:
                asker(self.source, column, size, "greeting")(greeting())
            except UnansweredError as error:
                errors.append(error)
            else:
                return column
        reason, name = next((x for x in errors if not x.is_refusal), errors[0]), forms[0].name
        self.not_taken[name] = str(reason)
        if is_wanted or not reason.is_refusal:
            self.problems.append(f"{name} was not surveyed: {reason}")
        return None

    def _finding(self, name: str, column: Column, size: Size) -> Document:
        ask, answered, reasons = asker(self.source, column, size, name), 0, []
        for trial in PROPERTIES[name].trials(column, size):
            results = []
            for product in trial.products:
                try:
                    results.append(ask(product))
                except UnansweredError as error:
                    reasons.append(f"{'×'.join(map(str, product.shape))}: {error}")
            answered += len(results)
            is_whole = len(results) == len(trial.products)
            if is_whole and (failure := trial.judge(trial.products, results)):
                least = witness.shrink(failure, ask) if self.can_be_asked_again else None
                return {
                    "status": FAILS,
                    "detail": (least or failure).what,
                    "input": witness.described(least or failure, least is not None),
                    "cures": cures(name, self.kind, column),
                }
        if reasons:
            counts = f"{len(reasons)} of {len(reasons) + answered} products"
            return {"status": UNTESTED, "detail": f"{counts} got no answer, such as {reasons[0]}"}
        if not answered:
            return {"status": INAPPLICABLE, "detail": PROPERTIES[name].inapplicable}
        return {"status": HOLDS, "detail": f"on {answered} products"}

    def findings(self, column: Column, size: Size) -> Document:
        """The status of each property, with its evidence."""
        found: Document = {}
        for name in PROPERTIES:
            try:
                found[name] = self._finding(name, column, size)
            except InconclusiveError as error:
                found[name] = {"status": UNTESTED, "detail": str(error)}
        if found["repeatable"]["status"] == FAILS:
            reason = "the target is not repeatable, so a change cannot be laid to the shape"
            found["batch-invariant"] = {"status": UNTESTED, "detail": reason}
        given = found["full-operands"].get("input")
        width = given and self.width(column, size)
        if width and not width["at_least"] and 1 < width["bits"] < _longest_operand(given):
            reason = f"a sum keeps {width['bits']} bits, so a loss cannot be laid to the operands"
            found["full-operands"] = {"status": UNTESTED, "detail": reason}
        return found

    def width(self, column: Column, size: Size) -> Document | None:
        """The accumulator's effective width, if it can be measured."""
        try:
            return accuracy.width(column, size, asker(self.source, column, size, "width"))
        except UnansweredError:
            return None

    def examine(self, column: Column, size: Size) -> None:
        """Add a column of findings and measurements."""
        found = self.findings(column, size)
        entry = {"format": column.name, "result": column.result.name, "profile": column.profile}
        measured: Document = {"width": self.width(column, size), "error": None}
        with suppress(UnansweredError):
            if results := accuracy.ask_curve(
                column, size, asker(self.source, column, size, "error")
            ):
                measured["error"] = accuracy.curves(column, size, results)
        shapes = {"size": size.name, "shapes": [list(shape) for shape in size.shapes]}
        self.columns.append(entry | shapes | {"properties": found} | measured)

    def cover(self, wanted: Wanted, is_named: bool, size: Size | None) -> None:
        """Examine each format that is taken. One that the user has named has to be."""
        console = Console(stderr=True)
        with Interruption() as interruption:
            found = (self.taken(forms, size or SIZES["small"], is_named) for forms in wanted)
            taken = [column for column in found if column]
            for column in track(
                taken, "Surveying", console=console, transient=True, disable=not console.is_terminal
            ):
                self.examine(column, size or size_for(self.source, column, SECONDS / len(taken)))
        if interruption.happened:
            self.problems.append("The survey was interrupted.")

    def document(self, environment: dict[str, str], notes: Sequence[str]) -> Document:
        """What `--json` writes."""
        return {
            "stdmm": "survey",
            "version": 1,
            "software": stdmm.__version__,
            "target": self.target,
            "environment": environment,
            "notes": list(notes),
            "problems": self.problems,
            "not_taken": self.not_taken,
            "formats": self.columns,
        }


def survey_target(
    name: str, options: TargetOptions, wanted: Wanted, is_named: bool, size: Size | None
) -> Document:
    """Open the target and survey it. Ctrl-C or SIGTERM keeps the formats that are finished."""
    with open_target(name, options) as target:
        survey = Survey(name, parse_target(name)[0], live(target))
        survey.cover(wanted, is_named, size)
        survey.problems += target.problems
        return survey.document(target.environment, target.notes)


def requirement(document: Document, name: str) -> tuple[int, str]:
    """The exit status that requiring this property gives, and why."""
    formats: dict[str, list[str]] = {}
    for column in document["formats"]:
        formats.setdefault(column["properties"][name]["status"], []).append(column["format"])
    if FAILS in formats:
        return WRONG, f"fails for {', '.join(formats[FAILS])}"
    if UNTESTED in formats:
        return NOT_CHECKED, f"could not be tested for {', '.join(formats[UNTESTED])}"
    if document["problems"]:
        return NOT_CHECKED, "was not tested throughout, as the survey is incomplete"
    if HOLDS not in formats:
        return NOT_CHECKED, "applies to no format that was surveyed"
    return PASSED, "holds"


def exit_status(document: Document, required: Sequence[str]) -> int:
    """The status for these required properties. A failure outweighs a check that was not made."""
    statuses = {requirement(document, name)[0] for name in required}
    if WRONG in statuses:
        return WRONG
    is_whole = document["formats"] and not document["problems"]
    return PASSED if is_whole and NOT_CHECKED not in statuses else NOT_CHECKED
