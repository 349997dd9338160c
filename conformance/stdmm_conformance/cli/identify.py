"""`stdmm identify`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from stdmm import InputError
from stdmm.arrays import arguments
from stdmm.core.operation import PROFILES
from stdmm.files import write_atomically
from stdmm_conformance.files.outputs import check_outputs
from stdmm_conformance.identify import offline, report, study
from stdmm_conformance.identify.blackbox import Shape
from stdmm_conformance.identify.candidates import Source, known_sources
from stdmm_conformance.identify.setting import Setting, every_setting
from stdmm_conformance.system.status import NOT_CHECKED, PASSED, WRONG
from stdmm_conformance.targets.base import Target, TargetOptions
from stdmm_conformance.targets.isolation import open_target
from stdmm_conformance.targets.kinds import TARGET_FORMS

MAX_SIDE = 256


def _shape(text: str | None) -> Shape:
    if text is None:
        return Shape()
    sizes = re.fullmatch(r"(\d{1,3})[x,](\d{1,3})[x,](\d{1,3})", text.lower().replace(" ", ""))
    if sizes is None or not all(1 <= int(size) <= MAX_SIDE for size in sizes.groups()):
        raise InputError(f"--shape is {text!r:.40}: give M,K,N, each from 1 to {MAX_SIDE}")
    return Shape(*map(int, sizes.groups()))


def _offline(path: Path, formats: str | None, wide: str | None, sources: dict[str, Source]) -> int:
    status = PASSED
    for setting, recordings in offline.read_recordings(path, formats, wide).items():
        ranked = offline.standings(setting, recordings, sources)
        count = sum(recording.d.size for recording in recordings)
        print(*offline.standing_lines(setting, count, ranked), sep="\n")
        status = WRONG if ranked[0].differing else status
    print("Recorded results can rule a model out. They cannot confirm one.")
    return status


def _live(
    target: Target, name: str, settings: list[Setting], options: study.Options, toml: Path | None
) -> int:
    outcomes = []
    for outcome in study.study(target, settings, options):
        outcomes.append(outcome)
        if isinstance(outcome, study.Finding):
            print(*report.finding_lines(outcome), sep="\n", flush=True)
    findings = [outcome for outcome in outcomes if isinstance(outcome, study.Finding)]
    refusals = [outcome for outcome in outcomes if isinstance(outcome, study.Refusal)]
    for line in (*report.refusal_lines(refusals, not findings), *map(report.wrapped, target.notes)):
        print(line)
    print(report.wrapped(report.verdict(outcomes, options.sources)))
    model = study.candidate_model(findings, name)
    if toml is not None and model is not None:
        write_atomically(toml, model.to_toml())
        print(f"Wrote {toml}.")
    elif toml is not None:
        print(f"There is no instruction to write to {toml}.")
    elif not all(finding.names for finding in findings):
        print("Add --toml FILE to keep the candidate.")
    if not all(finding.check.passed and finding.box.part is None for finding in findings):
        return WRONG
    return NOT_CHECKED if not findings or any(x.failed for x in refusals) else PASSED


def command(
    target: Annotated[str | None, typer.Option(metavar="T", help=f"{TARGET_FORMS}.")] = None,
    recorded: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Offline: a, b, c and d, or a capture file."),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a, b and c that separate the known models."),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="A[,B]", help="Repeatable. [default: all that work]"),
    ] = None,
    accumulator: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="Such as binary16.")
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="FILE", help="Try this model too; repeatable."),
    ] = None,
    toml: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the candidate model.")
    ] = None,
    shape: Annotated[
        str | None, typer.Option(metavar="M,K,N", help="Ask only for products of this shape.")
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="P", help="What to ask for. [default: exact, or blocked]")
    ] = None,
    count: Annotated[
        int,
        typer.Option(
            metavar="N", min=study.FEWEST_CASES, max=1 << 20, help="Hard cases in a confirmation."
        ),
    ] = study.CASES,
    seed: Annotated[int, typer.Option(metavar="S", min=0, help="Which inputs to draw.")] = 0,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time allowed for one product.")
    ] = TargetOptions.timeout,
) -> None:
    """Name or infer the arithmetic of a target, as a black box.

    Exit status: 0 explained, 1 unexplained or explained in part, 2 the check could not be made.
    """
    if sum(x is not None for x in (target, recorded, export)) != 1:
        raise InputError("give just one of --target, --from and --export")
    sources = known_sources(models or [])
    settings = list(dict.fromkeys(Setting.named(x, accumulator) for x in formats or []))
    if target is not None:
        limits = TargetOptions(timeout)
        check_outputs([toml], [*(models or ()), target.removeprefix("model:")])
        profile = profile and arguments.choice(profile, PROFILES, "--profile")
        options = study.Options(sources, profile, _shape(shape), count, seed)
        settings = settings or every_setting(accumulator)
        with open_target(target, limits) as opened:
            raise typer.Exit(_live(opened, target, settings, options, toml))
    if (toml, shape, profile) != (None, None, None):
        raise InputError("--toml, --shape and --profile need a --target: leave them out")
    if len(settings) > 1 or (export is not None and not settings):
        raise InputError("a file has one pair of formats: give --format once")
    if recorded is not None:
        raise typer.Exit(_offline(recorded, formats[0] if formats else None, accumulator, sources))
    assert export is not None
    inputs, length = offline.write_questions(export, settings[0])
    print(f"Wrote {export}: one product, with K = {length}, that holds {inputs} separating inputs.")
    print("Compute d = a @ b + c on the device, add d to the file, and give that to --from.")
