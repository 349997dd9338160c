"""`stdmm leak`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm import InputError
from stdmm_conformance.cli.mismatch import Saved
from stdmm_conformance.files.outputs import check_outputs


def command(
    target: Annotated[
        list[str] | None,
        typer.Option(
            "--target",
            metavar="TARGET",
            help="py:MODULE:FUNCTION, with the signature of stdmm.causal_matmul; or standard, "
            "plain or plain-dynamic. May be repeated.",
        ),
    ] = None,
    format: Annotated[
        list[str] | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="May be repeated. By default mxfp4, mxfp8-e4m3 and nvfp4.",
        ),
    ] = None,
    arithmetic: Annotated[str, typer.Option(metavar="PROFILE", help="exact or blocked.")] = "exact",
    tokens: Annotated[int, typer.Option(help="The sequence's length, from 40 to 256.")] = 64,
    seed: Annotated[int, typer.Option(help="Chooses the data.")] = 0,
    json: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every leaking pair here.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the heat maps here.")
    ] = None,
    saved: Saved = None,
) -> None:
    """Find where a causal product sees future tokens.

    Without --target, it shows that plain quantize-then-multiply leaks and that the standard's
    causal product does not, and exits 0 on that outcome. A named target that leaks gives 1.
    """
    from stdmm_conformance.studies.leak import campaign, publishing, stored
    from stdmm_conformance.studies.leak.findings import Report

    check_outputs((json, html))
    if saved is None:
        report = Report(tokens, seed, arithmetic.lower(), not target, [])
        audits = campaign.run_audits(target or (), format or (), arithmetic, tokens, seed)
        raise typer.Exit(publishing.publish(report, audits, json, html))
    if target or format:
        raise InputError("--from runs nothing: leave out --target and --format")
    raise typer.Exit(publishing.publish(stored.load_report(saved), (), json, html))
