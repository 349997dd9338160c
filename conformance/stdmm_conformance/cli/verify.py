"""`stdmm verify`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm_conformance import reports
from stdmm_conformance.cli import _suite_options as shared
from stdmm_conformance.files.outputs import check_outputs
from stdmm_conformance.files.text import printable
from stdmm_conformance.running.results import recheck
from stdmm_conformance.running.verdict import INCOMPLETE
from stdmm_conformance.system.status import NOT_CHECKED, WRONG


def command(
    results: Annotated[Path, typer.Argument(help="A file that --json wrote.")],
    suite: shared.SuiteFolder = None,
    html: shared.HtmlFile = None,
    junit: shared.JunitFile = None,
) -> None:
    """Recheck someone's submission from its raw results, trusting none of its verdicts.

    It exits with 0 only if they bear out a verdict of conformant or disclosed.
    """
    files = reports.Files(None, html, junit)
    check_outputs((html, junit), [suite])
    run, verdict, misstatements = recheck(results, suite)
    status = reports.finish(run, files, verdict=verdict)
    for misstatement in misstatements:
        print(f"The submission is not borne out. {printable(misstatement)}")
    if misstatements:
        raise typer.Exit(WRONG)
    print("The submission's statements agree with its raw results.")
    raise typer.Exit(NOT_CHECKED if verdict.name == INCOMPLETE else status)
