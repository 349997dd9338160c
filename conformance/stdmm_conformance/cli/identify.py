"""`stdmm identify`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from stdmm import InputError
from stdmm.arrays import arguments
from stdmm.core.operation import PROFILES
from stdmm_conformance.cli.separate import Accumulator, Seed
from stdmm_conformance.files.outputs import check_outputs
from stdmm_conformance.hardware.setting import Setting, every_setting
from stdmm_conformance.identify import offline
from stdmm_conformance.identify.blackbox import Shape
from stdmm_conformance.identify.candidates import known_sources
from stdmm_conformance.identify.live import show_target
from stdmm_conformance.identify.procedure import CASES, FEWEST_CASES, Options
from stdmm_conformance.targets.base import TargetOptions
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
    accumulator: Accumulator = None,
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
            metavar="N", min=FEWEST_CASES, max=1 << 20, help="Hard cases in a confirmation."
        ),
    ] = CASES,
    seed: Seed = 0,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time allowed for one product.")
    ] = TargetOptions.timeout,
) -> None:
    """Name or infer the arithmetic of a target, as a black box.

    Exit status: 0 explained, 1 unexplained or explained in part, 2 the check could not be made.
    """
    if sum(x is not None for x in (target, recorded, export)) != 1:
        raise InputError("give just one of --target, --from and --export")
    check_outputs((toml, export))
    sources = known_sources(models or [])
    settings = list(dict.fromkeys(Setting.named(x, accumulator) for x in formats or []))
    if target is not None:
        limits = TargetOptions(timeout)
        profile = profile and arguments.choice(profile, PROFILES, "--profile")
        options = Options(sources, profile, _shape(shape), count, seed)
        settings = settings or every_setting(accumulator)
        with open_target(target, limits) as opened:
            raise typer.Exit(show_target(opened, target, settings, options, toml))
    if (toml, shape, profile) != (None, None, None):
        raise InputError("--toml, --shape and --profile need a --target: leave them out")
    if (count, seed) != (CASES, 0):
        # Release 1.0 took these without a --target, so they are not refused.
        print("warning: --count and --seed have no effect without a --target", file=sys.stderr)
    if len(settings) > 1 or (export is not None and not settings):
        raise InputError("a file has one pair of formats: give --format once")
    if recorded is not None:
        raise typer.Exit(
            offline.show_recorded(recorded, formats[0] if formats else None, accumulator, sources)
        )
    assert export is not None
    offline.write_questions(export, settings[0])
