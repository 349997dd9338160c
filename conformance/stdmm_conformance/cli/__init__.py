"""The `stdmm` command. Each public module here is one subcommand, its function `command`."""

import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import stdmm
from stdmm_conformance.files.outputs import guarding
from stdmm_conformance.system.status import NOT_CHECKED, PASSED


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"stdmm {stdmm.__version__} (standard {stdmm.STANDARD_VERSION})")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A standard for matrix multiplication, with one right answer for every input.

    Exit status: 0 pass, 1 the thing checked is wrong, 2 the check could not be made.
    """


def command_names() -> list[str]:
    """The subcommands, in alphabetical order."""
    return [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]


def build_app(only: str | None = None) -> typer.Typer:
    """The application. Naming the subcommand in hand saves importing the others."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    names = command_names()
    for name in [only] if only in names else names:
        app.command(name)(importlib.import_module(f"{__name__}.{name}").command)
    return app


def _run(given: list[str]) -> int:
    status = PASSED
    # This package's folder holds the published suites.
    with guarding(Path(__file__).parents[1]) as guard:
        try:
            build_app(given[0] if given else None)(given, prog_name="stdmm")
        except SystemExit as stop:
            status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    return NOT_CHECKED if guard.lost_reports and status == PASSED else status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A target's own words must not crash a terminal that cannot show them.
        sys.stdout.reconfigure(errors="backslashreplace")
    given = list(sys.argv[1:] if arguments is None else arguments)
    try:
        return _run(given)
    except BrokenPipeError:
        # The reader has gone, so the flush at exit must not complain either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return NOT_CHECKED
    except (stdmm.InputError, OSError) as error:
        print(f"stdmm: error: {error}", file=sys.stderr)
        return NOT_CHECKED
    except MemoryError:
        print("stdmm: error: out of memory: use smaller inputs", file=sys.stderr)
        return NOT_CHECKED
