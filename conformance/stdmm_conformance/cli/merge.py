"""`stdmm merge`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm_conformance import reports
from stdmm_conformance.cli import _suite_options as shared
from stdmm_conformance.files.outputs import check_outputs, write_report
from stdmm_conformance.soak.state import merge_shards, require_no_shard_lost


def command(
    shards: Annotated[list[Path], typer.Argument(help="The --json files of a soak run's shards.")],
    suite: shared.SuiteFolder = None,
    json: Annotated[
        Path | None, typer.Option("--json", metavar="F", help="Write the merged soak file.")
    ] = None,
    html: shared.HtmlFile = None,
    junit: shared.JunitFile = None,
) -> None:
    """Add up the shards of a soak run. With one missing or cut short, the run is incomplete."""
    files = reports.Files(None, html, junit)
    check_outputs((json, html, junit), [suite])
    soak = merge_shards(shards, suite)
    require_no_shard_lost(soak, (json, html, junit))
    if json is not None:
        write_report(json, soak.text())
    raise typer.Exit(reports.finish(soak.outcome(whole=True), files))
