"""`stdmm run`."""

from dataclasses import replace
from typing import Annotated

import typer

from stdmm import InputError
from stdmm_conformance import reports
from stdmm_conformance.cli import _suite_options as shared
from stdmm_conformance.files.outputs import check_outputs
from stdmm_conformance.reports.terminal import with_progress
from stdmm_conformance.running.baseline import read_baseline
from stdmm_conformance.running.claims import read_claim
from stdmm_conformance.running.record import Run
from stdmm_conformance.soak.shard import open_soak, parse_shard, run_soak
from stdmm_conformance.soak.state import saved_soak
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.targets.base import TargetOptions
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.kinds import TARGET_FORMS


def command(
    target: Annotated[str, typer.Option("--target", metavar="T", help=f"{TARGET_FORMS}.")],
    profile: shared.Profile = None,
    classes: shared.Classes = None,
    level: shared.Level = "default",
    case_ids: shared.CaseIds = None,
    capabilities: shared.Capabilities = None,
    disclosed: shared.Disclosed = None,
    suite: shared.SuiteFolder = None,
    fail_fast: Annotated[bool, typer.Option("--fail-fast", help="Stop at a failure.")] = False,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time allowed for one case.")
    ] = TargetOptions.timeout,
    json: shared.JsonFile = None,
    html: shared.HtmlFile = None,
    junit: shared.JunitFile = None,
    baseline: shared.Baseline = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="S", min=0, help="Soak: which stream of cases. [default: 0]"),
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Soak: stop after this many cases in all."),
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Soak: run part I of N, counted from 0.")
    ] = None,
) -> None:
    """Run the conformance suite on a target, and judge it bit for bit.

    At the level soak, --json names the file in which the run keeps its place, and resumes from.
    """
    check_outputs((json, html, junit), [suite])
    claim = read_claim(level, profile, classes, case_ids, capabilities, disclosed)
    files, is_soak = reports.Files(json, html, junit), claim.selection.level == "soak"
    if not is_soak and (seed, count, shard) != (None, None, None):
        raise InputError("--seed, --count and --shard are for soak runs: add --level soak")
    if is_soak and baseline is not None:
        raise InputError("a soak run keeps only its first failures: leave out --baseline")
    earlier = read_baseline(baseline, suite)
    place, options = parse_shard(shard or "0/1"), TargetOptions(timeout)
    saved = saved_soak(json, suite) if is_soak else None
    run = Run(target, load_suite(suite) if saved is None else saved.run.suite, claim)
    run.options = () if options == TargetOptions() else ("--timeout", f"{timeout:g}")
    claim.require_testable(run.suite)
    with open_target(target, options) as opened:
        run.environment = opened.environment
        if is_soak:
            soak = open_soak(run, seed or 0, *place, saved, json)
            run_soak(soak, opened, count, fail_fast, json)
            run, files = soak.outcome(whole=False), replace(files, json=None)
        else:
            cases = claim.cases(run.suite)
            run.ask(opened, with_progress(cases, len(cases)), fail_fast)
        raise typer.Exit(reports.finish(run, files, opened, baseline=earlier))
