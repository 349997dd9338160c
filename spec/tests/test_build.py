"""The build's own checks, on a copy of the text."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from spec._ext.requirement import faults
from stdmm_conformance.suite.requirements import REQUIREMENTS

ROOT = Path(__file__).parents[2]
CLAUSES = sorted(ROOT.glob("spec/[0-9]*.md"))
BOXES = [
    (name, path.stem, body)
    for path in CLAUSES
    for name, body in re.findall(
        r"^:::\{requirement\} (\S+)\n(.*?)^:::$", path.read_text(encoding="utf-8"), re.M | re.S
    )
]
DEFINED = [(name, page) for name, page, _ in BOXES]


def test_the_text_defines_exactly_the_listed_requirements_each_with_shall():
    assert sorted(name for name, _ in DEFINED) == sorted(REQUIREMENTS)
    assert list(faults(DEFINED)) == []
    assert [name for name, _, body in BOXES if "shall" not in body] == []


@pytest.mark.parametrize(
    ("defined", "message"),
    [
        (DEFINED[1:], "is defined 0 times"),
        (DEFINED + DEFINED[:1], "is defined 2 times"),
        ([*DEFINED, ("BLK-NEW", "07-blocked")], "does not list"),
        ([(DEFINED[0][0], "01-scope"), *DEFINED[1:]], "belongs in clause 3"),
    ],
)
def test_each_kind_of_fault_is_named(defined, message):
    [fault] = faults(defined)
    assert message in fault


def test_the_build_fails_when_a_requirement_is_missing(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/index.md").write_text("# Nothing\n")
    arguments = ["-q", "-b", "dummy", "-c", ROOT / "docs", tmp_path, tmp_path / "build"]
    run = subprocess.run(
        [sys.executable, "-m", "sphinx", *arguments], capture_output=True, text=True, timeout=300
    )
    assert run.returncode != 0
    assert "BLK-CUT is defined 0 times" in run.stderr


def test_the_site_lists_the_whole_core():
    page = (ROOT / "spec/reference-code.md").read_text(encoding="utf-8")
    modules = {path.name for path in ROOT.glob("reference/stdmm/core/[a-z]*.py")}
    assert set(re.findall(r"\{listing\} core/(\S+)", page)) == modules
