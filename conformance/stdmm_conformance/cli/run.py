"""`stdmm run`."""

from dataclasses import replace
from typing import Annotated

import typer

from stdmm import InputError
from stdmm_conformance import reports
from stdmm_conformance.cli import _suite_options as shared
from stdmm_conformance.files.outputs import check_outputs, reading_back
from stdmm_conformance.reports.terminal import with_progress
from stdmm_conformance.running.claims import read_claim
from stdmm_conformance.running.record import Run
from stdmm_conformance.running.runner import run_cases
from stdmm_conformance.soak.shard import open_soak, parse_shard, run_soak
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.system.interruption import Interruption
from stdmm_conformance.targets.base import Target, TargetOptions
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.kinds import TARGET_FORMS


def _run_listed(run: Run, target: Target, cases: list[Case], fail_fast: bool) -> None:
    with Interruption() as interruption:
        for outcome in run_cases(target, with_progress(cases, len(cases)), fail_fast):
            with interruption.deferred():
                run.record(outcome)
    run.notes += target.notes
    if interruption.happened:
        run.problems.append("The run was interrupted.")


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
    options = TargetOptions(timeout)
    vectors = load_suite(suite)
    run = Run(target, vectors, claim.selection, {}, [], claim.implementation, claim.model)
    with reading_back():
        part = parse_shard(shard or "0/1")
        soak = open_soak(run, seed or 0, *part, json, suite) if is_soak else None
    cases = [] if is_soak else claim.selection.cases(vectors)
    with open_target(target, options) as opened:
        if soak is None:
            run.environment = opened.environment
            _run_listed(run, opened, cases, fail_fast)
        else:
            run, files = soak.run, replace(files, json=None)
            run.environment = opened.environment
            run_soak(soak, opened, count, fail_fast, json)
        raise typer.Exit(reports.finish(run, files, opened))
