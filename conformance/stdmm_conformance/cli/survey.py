"""`stdmm survey`."""

from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from stdmm import InputError
from stdmm.arrays.arguments import choice
from stdmm.core.operation import PROFILES
from stdmm_conformance.cli._suite_options import HtmlFile
from stdmm_conformance.files.outputs import check_outputs, write_report
from stdmm_conformance.survey import offline, page, procedure, terminal
from stdmm_conformance.survey.columns import EVERY_FORMAT, forms
from stdmm_conformance.survey.properties import PROPERTIES
from stdmm_conformance.survey.sizes import SIZES
from stdmm_conformance.targets.base import TargetOptions
from stdmm_conformance.targets.kinds import TARGET_FORMS


def _refuse(mode: str, **options: object) -> None:
    if given := [f"--{name.replace('_', '-')}" for name, value in options.items() if value]:
        raise InputError(f"{given[0]} does not go with {mode}: leave it out")


def command(
    target: Annotated[str | None, typer.Option(metavar="T", help=f"{TARGET_FORMS}.")] = None,
    required: Annotated[
        list[str] | None,
        typer.Option("--require", metavar="PROPERTY", help=f"Repeatable: {', '.join(PROPERTIES)}."),
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="A[,B]", help="Repeatable. [default: all that it takes]"),
    ] = None,
    out_format: Annotated[
        str | None,
        typer.Option(metavar="F", help="The floating result. [default: the accumulator's format]"),
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="P", help="What to ask for. [default: exact, or blocked]")
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="S", help="small, medium or large. [default: what fits in a minute]"),
    ] = None,
    json: Annotated[Path | None, typer.Option(metavar="F", help="Write the findings.")] = None,
    html: HtmlFile = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The time allowed for one product.")
    ] = TargetOptions.timeout,
    export: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="Offline: write the products to ask.")
    ] = None,
    form: Annotated[
        str | None,
        typer.Option("--form", metavar="FORM", help="Of the bundle: hex, memh or safetensors."),
    ] = None,
    bundle: Annotated[
        Path | None,
        typer.Option("--bundle", metavar="BUNDLE", help="Offline: what --export wrote."),
    ] = None,
    results: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="The bundle's results; repeatable.")
    ] = None,
) -> None:
    """Find what a target does, property by property, and what to change.

    Exit status: 1 if a required property fails; 2 if one could not be tested, or the survey is
    incomplete; and otherwise 0.
    """
    if sum(x is not None for x in (target, export, bundle)) != 1:
        raise InputError("give just one of --target, --export and --bundle")
    names = list(dict.fromkeys(choice(x, tuple(PROPERTIES), "--require") for x in required or []))
    profile = None if profile is None else choice(profile, PROFILES, "--profile")
    chosen = None if size is None else SIZES[choice(size, tuple(SIZES), "--size")]
    every = (forms(x, out_format, profile) for x in formats or EVERY_FORMAT)
    wanted = list({ways[0]: ways for ways in every}.values())
    if export is not None:
        _refuse("--export", require=names, json=json, html=html, results=results)
        columns, chosen = [ways[0] for ways in wanted], chosen or SIZES["small"]
        count = offline.export(export, form or "hex", columns, bool(formats), chosen)
        print(f"Wrote {count:,} products to {export}. Its README.txt says what to do next.")
        return
    check_outputs((json, html), [bundle])
    if target is not None:
        _refuse("--target", form=form, results=results)
        options = TargetOptions(timeout, as_is=True)
        document = procedure.survey_target(target, options, wanted, bool(formats), chosen)
    else:
        settled = {"format": formats, "out_format": out_format, "profile": profile, "size": size}
        _refuse("--bundle, which has settled it", form=form, **settled)
        if bundle is None or not results:
            raise InputError("--bundle needs the results: add --results FILE")
        document = offline.judge(bundle, results)
    if json is not None:
        write_report(json, dumps(document, indent=1) + "\n")
    if html is not None:
        write_report(html, page.page_text(document))
    print(*terminal.lines(document, names), sep="\n")
    raise typer.Exit(procedure.exit_status(document, names))
