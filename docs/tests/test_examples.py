"""The examples of the manual and the README."""

import re
import shlex
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer

from stdmm_conformance import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, languages):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [x for x in PAGES if blocks(x, "python")], ids=lambda x: x.name)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})


def test_the_lemma_shown_is_one_that_is_proved():
    (shown,) = blocks(ROOT / "docs/evidence/proofs.md", "py")
    assert shown in (ROOT / "proofs/stdmm_proofs/lemmas/algebra.py").read_text(encoding="utf-8")


@pytest.mark.parametrize("sample", ["device-model-1.toml", "capture-1.txt"])
def test_the_files_shown_are_the_tested_samples(sample):
    text = (ROOT / "conformance/tests/stored" / sample).read_text(encoding="utf-8")
    assert text in blocks(ROOT / "docs/guide/add-a-device.md", "toml|text")


def test_the_reference_lists_every_command():
    text = (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^\| \[`(\w+)`\]", text, re.MULTILINE)) == cli.command_names()


@pytest.mark.parametrize("module", ["stdmm", "stdmm.ops", "stdmm.torch"])
def test_the_reference_has_every_function(module):
    text = (ROOT / "docs/reference/api.md").read_text(encoding="utf-8")
    package = import_module(module)
    public = [name for name in package.__all__ if callable(getattr(package, name))]
    assert re.findall(rf"^### `{module}\.(\w+)`", text, re.MULTILINE) == public


def test_every_command_shown_exists_with_its_flags():
    commands = typer.main.get_command(cli.build_app()).commands
    lines = [
        x.removeprefix("$ ")
        for page in PAGES
        for b in blocks(page, "sh|console")
        for x in b.splitlines()
    ]
    shown = [shlex.split(x, comments=True) for x in lines if x.startswith(("stdmm ", "python -m "))]
    assert len(shown) > 30
    for program, name, *arguments in shown:
        if program == "python":
            assert find_spec(arguments[0]) is not None
        else:
            flags = {flag for x in commands[name].params for flag in (*x.opts, *x.secondary_opts)}
            assert {word for word in arguments if word.startswith("--")} <= flags, name
