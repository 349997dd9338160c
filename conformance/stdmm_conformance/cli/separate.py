"""`stdmm separate`."""

from typing import Annotated

import typer

from stdmm_conformance.identify import report, shipped
from stdmm_conformance.identify.candidates import arithmetic_of, result_of, source_named
from stdmm_conformance.identify.separating import separating_input
from stdmm_conformance.identify.setting import ACCUMULATORS, Setting, every_setting
from stdmm_conformance.system.status import NOT_CHECKED, WRONG

_MODEL = "A profile, a device, or its TOML file."
_REASONS = {
    shipped.NO_COMMON_FORMAT: "They have no common format among those tried.",
    shipped.IDENTICAL: "They have identical parameters in every common format that was tried.",
    shipped.NONE_FOUND: "Their parameters differ, but none was found. That is no proof.",
}


def command(
    first: Annotated[str, typer.Argument(metavar="X", help=_MODEL)],
    second: Annotated[str, typer.Argument(metavar="Y", help=_MODEL)],
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="A[,B]", help="Repeatable. [default: all in common]"),
    ] = None,
    accumulator: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="Such as binary16.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", min=0, help="Which inputs to draw.")] = 0,
) -> None:
    """Find a small input on which two arithmetics differ.

    Exit status: 0 found, 1 there is none or none was found, 2 they have no format in common.
    """
    sources = source_named(first), source_named(second)
    wide = [accumulator] if accumulator else [None, *ACCUMULATORS]
    named = [Setting.named(x, own) for own in wide for x in formats or []]
    settings = list(dict.fromkeys(named or (x for own in wide for x in every_setting(own))))
    for setting in settings:
        x, y = (arithmetic_of(source, setting) for source in sources)
        if x is None or y is None or x == y:
            continue
        if (dot := separating_input(x, y, setting, seed)) is not None:
            print(f"{setting}, K = {len(dot.a.codes)}")
            print(*(report.wrapped(line, 2) for line in report.input_lines(dot, setting)), sep="\n")
            for name, arithmetic in ((first, x), (second, y)):
                code = result_of(arithmetic, setting, dot)
                print(report.wrapped(f"{name}: {report.code_and_value(code, setting.result)}"))
            return
    reason = shipped.why_inseparable(*sources, settings)
    print(f"No separating input. {_REASONS[reason]}")
    raise typer.Exit(NOT_CHECKED if reason == shipped.NO_COMMON_FORMAT else WRONG)
