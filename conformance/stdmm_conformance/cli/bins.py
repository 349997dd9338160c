"""`stdmm bins`."""

from typing import Annotated

import typer

from stdmm import InputError
from stdmm_conformance.cli import _suite_options as shared
from stdmm_conformance.suite.bins import groups_of
from stdmm_conformance.suite.classes import REQUESTS
from stdmm_conformance.suite.coverage import size_of
from stdmm_conformance.suite.selection import select
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.system.status import PASSED, WRONG


def command(
    classes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CLASS]...", help="Only these. [default: all that the suite has]"),
    ] = None,
    suite: shared.SuiteFolder = None,
) -> None:
    """Measure the suite: give each class's size, and count the coverage bins that it fills.

    It exits with 1 if any bin is empty.
    """
    vectors, status = load_suite(suite), PASSED
    for problem in select(classes=classes).untested(vectors):
        raise InputError(problem.rstrip("."))
    known = [name for name in REQUESTS if not select(classes=[name]).untested(vectors)]
    for name in select(classes=classes).classes or known:
        cases = select(classes=[name]).cases(vectors)
        counts = size_of(cases)._asdict().items()
        shown = (f"{n:,} {x}" for x, n in counts if n and (x != "blocks" or "unit" in name))
        print(f"{name}: {', '.join(shown) or 'no case'}", flush=True)
        for group in groups_of(name, cases):
            first = f", but not {group.empty[0]}" if group.empty else ""
            print(f"    {group.name}: {group.size - len(group.empty):,} of {group.size:,}{first}")
            status = WRONG if group.empty else status
    raise typer.Exit(status)
