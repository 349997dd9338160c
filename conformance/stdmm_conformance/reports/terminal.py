"""A run as the terminal shows it."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Column, Table

from stdmm_conformance.diagnosis.findings import Finding
from stdmm_conformance.files.text import printable
from stdmm_conformance.reports import wording
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.runner import UNSUPPORTED
from stdmm_conformance.running.verdict import Verdict

Item = TypeVar("Item")

_LOG_SECONDS = 5
_COLOURS = {"conformant": "green", "disclosed": "cyan", "non-conformant": "red"}


def with_progress(cases: Iterable[Item], total: int | None) -> Iterator[Item]:
    """The cases, with a bar on a terminal, and otherwise a line on stderr every few seconds."""
    if sys.stderr.isatty():
        columns = "cases", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            yield from progress.track(cases, total)
        return
    shown = -float(_LOG_SECONDS)
    for number, case in enumerate(cases, 1):
        if time.monotonic() - shown >= _LOG_SECONDS:
            print(f"case {number:,}" + (f" of {total:,}" if total else ""), file=sys.stderr)
            shown = time.monotonic()
        yield case


def _labelled(lines: Iterable[tuple[str, str]]) -> Table:
    grid = Table.grid(Column(style="dim", overflow="fold"), Column(overflow="fold"), padding=(0, 2))
    for line in lines:
        grid.add_row(*line)
    return grid


def _table(run: Run) -> Table:
    is_soak = run.selection.level == "soak"
    numbers = ["passed", "failed", "unsupported", "worst ulps", *(["results"] if is_soak else [])]
    table = Table(
        Column("class", no_wrap=True),
        Column("profile", no_wrap=True),
        Column(wording.format_heading(run), overflow="fold"),
        *(Column(name, justify="right", no_wrap=True) for name in numbers),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for group, counts in wording.rows(wording.shown(run), merged=not is_soak):
        cases = (f"{n:,}" for n in (counts.passed, counts.failed, counts.unsupported))
        results = [f"{counts.elements:,}"] if is_soak else []
        style = "red" if counts.failed else None if counts.passed else "dim"
        table.add_row(*group, *cases, wording.ulps_text(counts), *results, style=style)
    return table


def _show_finding(console: Console, finding: Finding) -> None:
    case, shown = finding.first.case, finding.requirements
    console.print(f"\nFirst failure: {case.id} ({', '.join(shown)})", style="bold", soft_wrap=True)
    lines = wording.case_lines(finding.first)
    # A case's purpose misleads where it failed for only one of its reasons, or for another.
    purpose = [("there to catch", printable(case.fault))] * (set(shown) == set(case.requirements))
    console.print(_labelled([*lines, *purpose]))
    if (shrunk := wording.case_lines(finding.minimal)) != lines:
        console.print("Shrunk to:", style="bold")
        console.print(_labelled(shrunk[1:]))
    console.print(f"Likely cause: {finding.cause}", soft_wrap=True)
    console.print(f"To reproduce: {printable(finding.command)}", soft_wrap=True)


def show(run: Run, verdict: Verdict, findings: list[Finding]) -> None:
    """Print what was tested, the table, the first failure and the verdict."""
    width = None if sys.stdout.isatty() else 110
    console = Console(markup=False, highlight=False, emoji=False, width=width)
    for name, value in wording.facts(run):
        console.print(f"{name}: {value}", soft_wrap=True)
    console.print(_table(run))
    console.print(wording.summary(run.tally.total), soft_wrap=True)
    for note in run.notes:
        console.print(f"Note: {printable(note)}", soft_wrap=True)
    refused = next((each for each in run.outcomes if each.status == UNSUPPORTED), None)
    if refused is not None and refused.reason and verdict.gaps:
        console.print(f"First unsupported: {refused.case.id}: {refused.reason}", soft_wrap=True)
    for finding in findings:
        _show_finding(console, finding)
    console.print()
    for gap in verdict.gaps:
        console.print(printable(gap), soft_wrap=True)
    classes = wording.class_verdicts(run, verdict.classes)
    if len(set(classes.values())) > 1:
        console.print(_labelled(classes.items()))
    style = f"bold {_COLOURS.get(verdict.name, 'yellow')}"
    console.print(
        f"Verdict: {verdict.name}. {printable(verdict.reason)}", style=style, soft_wrap=True
    )
