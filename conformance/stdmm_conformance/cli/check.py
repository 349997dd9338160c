"""`stdmm check`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm_conformance.cli import _suite_options as shared
from stdmm_conformance.files.outputs import check_outputs


def command(
    bundle: Annotated[
        Path, typer.Argument(metavar="BUNDLE", help="What stdmm export wrote, or its index.json.")
    ],
    results: Annotated[
        list[Path], typer.Argument(metavar="RESULTS...", help="Results, in the bundle's form.")
    ],
    classes: shared.Classes = None,
    capabilities: shared.Capabilities = None,
    disclosed: shared.Disclosed = None,
    suite: shared.SuiteFolder = None,
    json: shared.JsonFile = None,
    html: shared.HtmlFile = None,
    junit: shared.JunitFile = None,
    baseline: shared.Baseline = None,
) -> None:
    """Judge the results of an exported bundle, bit for bit.

    The claim is the one that was exported, unless --class or --capabilities gives another.
    """
    from stdmm_conformance import reports
    from stdmm_conformance.running.baseline import read_baseline
    from stdmm_conformance.running.claims import read_claim
    from stdmm_conformance.running.offline.bundle import judge_results, read_bundle

    files = reports.Files(json, html, junit)
    # An index may have been copied out of its bundle.
    folder = bundle.parent if bundle.is_file() and (bundle.parent / "harness").is_dir() else bundle
    check_outputs((json, html, junit), (folder, suite))
    opened = read_bundle(bundle, suite)
    old = opened.claim.selection
    new = read_claim(old.level, old.profile, classes, list(old.ids), capabilities, disclosed)
    earlier, run = read_baseline(baseline, suite), judge_results(opened, results, new)
    raise typer.Exit(reports.finish(run, files, baseline=earlier))
