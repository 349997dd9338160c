"""What a release promises. Lines may be added to public_interface.txt, and never changed."""

import inspect
from pathlib import Path

import typer

import stdmm
import stdmm.torch
from stdmm_conformance import cli
from stdmm_conformance.targets.kinds import TARGET_FORMS


def parameters(name, thing):
    for place, x in enumerate(inspect.signature(thing).parameters.values()):
        position = "" if x.kind == x.KEYWORD_ONLY else f"{place}: "
        yield f"{name}({position}{x.replace(annotation=x.empty)})"


def python_names():
    for module in (stdmm, stdmm.torch):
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


def command_line():
    for name, command in typer.main.get_command(cli.build_app()).commands.items():
        for x in command.params:
            for word in (*x.opts, *x.secondary_opts):
                yield f"stdmm {name} {word if word[0] == '-' else word.upper()}"
    yield from (f"target {form}" for form in TARGET_FORMS.split(", "))


def test_the_public_interface_is_the_pinned_one():
    pinned = Path(__file__).with_name("public_interface.txt").read_text().splitlines()
    assert sorted([*python_names(), *command_line()]) == sorted(pinned)
