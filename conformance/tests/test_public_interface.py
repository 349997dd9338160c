"""What a release promises. Lines may be added to public_interface.txt, and never changed."""

import importlib
import inspect
import runpy
import sys
import warnings
from argparse import ArgumentParser
from pathlib import Path
from unittest.mock import patch

import typer

import stdmm
import stdmm.torch
from stdmm_conformance import cli
from stdmm_conformance.targets.kinds import TARGET_FORMS

# What the manual has shown after `python -m`.
PROGRAMS = (
    "stdmm_conformance.generators",
    "stdmm_conformance.hardware.accuracy",
    "stdmm_conformance.hardware.compare",
    "stdmm_conformance.hardware.one_product",
    "stdmm_conformance.identify.benchmark",
    "stdmm_conformance.identify.shipped",
    "stdmm_conformance.lab",
    "stdmm_conformance.mutants",
    "stdmm_conformance.silicon",
    "stdmm_conformance.survey.manual",
    "stdmm_proofs.devices.search",
    "stdmm_proofs.measure",
    "stdmm_proofs.recheck",
    "stdmm_proofs.search",
)


def parameters(name, thing):
    for place, x in enumerate(inspect.signature(thing).parameters.values()):
        position = "" if x.kind == x.KEYWORD_ONLY else f"{place}: "
        yield f"{name}({position}{x.replace(annotation=x.empty)})"


def python_names():
    for module in (stdmm, stdmm.ops, stdmm.torch):
        for name in module.__all__:
            thing, qualified = getattr(module, name), f"{module.__name__}.{name}"
            yield qualified
            if callable(thing) and thing is not stdmm.InputError:
                yield from parameters(qualified, thing)
            for member in vars(thing) if inspect.isclass(thing) else ():
                if not member.startswith("_"):
                    yield f"{qualified}.{member}"
                    if callable(method := getattr(thing, member)):
                        yield from parameters(f"{qualified}.{member}", method)


def spellings(command):
    for x in command.params:
        yield from (
            word if word[0] == "-" else word.upper() for word in (*x.opts, *x.secondary_opts)
        )


def command_line():
    for name, command in typer.main.get_command(cli.build_app()).commands.items():
        yield from (f"stdmm {name} {word}" for word in spellings(command))
    yield from (f"target {form}" for form in TARGET_FORMS.split(", "))


class Started(BaseException):
    """Stops a program before it works, carrying the arguments and flags that it takes."""


def stop_typer(main):
    app = typer.Typer(add_completion=False)
    app.command()(main)
    raise Started(*spellings(typer.main.get_command(app)))


def stop_argparse(parser, *_):
    words = (word for x in parser._actions for word in x.option_strings or [x.dest.upper()])
    raise Started(*(word for word in words if word not in ("-h", "--help")))


def stop_plain_main(frame, event, _):
    """A program with no parser would start a search, and overwrite stored files."""
    code, parsers = frame.f_code, {"parse_args", "ArgumentParser"}
    in_main = (event, code.co_name, frame.f_globals.get("__name__")) == ("call", "main", "__main__")
    if in_main and not parsers & set(code.co_names):
        raise Started


def programs():
    for name in PROGRAMS:
        with (
            patch.object(typer, "run", stop_typer),
            patch.object(ArgumentParser, "parse_args", stop_argparse),
            patch.object(sys, "argv", [name, "--help"]),
            warnings.catch_warnings(action="ignore", category=RuntimeWarning),
        ):
            importlib.import_module(name)  # Imports are slow under a profiler.
            sys.setprofile(stop_plain_main)
            try:
                runpy.run_module(name, run_name="__main__")
            except Started as started:
                yield f"python -m {name}"
                yield from (f"python -m {name} {word}" for word in started.args)
            finally:
                sys.setprofile(None)


def test_the_public_interface_is_the_pinned_one():
    pinned = Path(__file__).with_name("public_interface.txt").read_text().splitlines()
    assert sorted([*python_names(), *command_line(), *programs()]) == sorted(pinned)
