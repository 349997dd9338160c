"""Rewriting the generated parts, and the checks that the text agrees with the code."""

import re
from string import ascii_uppercase

import pytest

from spec._regions import listing, traceability
from spec._regions.__main__ import main
from spec._regions.links import ROOT, relative_to
from spec._regions.registry import contents
from spec._regions.requirements import faults, stated
from spec._regions.typesetting import typeset
from stdmm import STANDARD_VERSION, InputError
from stdmm_conformance.suite.requirements import REQUIREMENTS

FIRST, *OTHERS = STATED = stated()


def test_the_text_states_exactly_the_listed_requirements():
    assert sorted(each.identifier for each in STATED) == sorted(REQUIREMENTS)
    assert list(faults(STATED)) == []


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ([], "is defined 0 times"),
        ([FIRST, FIRST], "is defined 2 times"),
        ([FIRST, FIRST._replace(identifier="BLK-NEW")], "does not list"),
        ([FIRST._replace(page="01-scope.md")], "belongs in clause 3"),
        ([FIRST._replace(heading=FIRST.heading.replace(": ", ": A "))], "has to begin with"),
        ([FIRST._replace(body="It should.")], "has no 'shall'"),
    ],
)
def test_each_kind_of_fault_is_named(statements, message):
    [fault] = faults(statements + OTHERS)
    assert message in fault


def test_the_check_fails_when_a_requirement_is_missing(monkeypatch, capsys):
    monkeypatch.setattr("spec._regions.requirements.stated", lambda: OTHERS)
    assert main(["--check"]) == 2
    assert f"{FIRST.identifier} is defined 0 times" in capsys.readouterr().err


def test_the_code_has_to_cite_each_testable_requirement_and_no_unknown_one(monkeypatch):
    unknown = [listing.Definition("blocked.dot", 1, ["BLK-NEW"])]
    monkeypatch.setattr(listing, "definitions", lambda path: unknown)
    with pytest.raises(InputError, match="BLK-NEW, which is no requirement"):
        listing.listings()
    with pytest.raises(InputError, match=r"carries the tag \[BLK-CUT\]"):
        traceability.code_links("BLK-CUT")


def test_a_stale_region_fails_the_check_until_it_is_rewritten(tmp_path):
    page = tmp_path / "page.md"
    stale = "Before\n<!-- generated: scale-formats -->\nstale\n<!-- end -->\nAfter\n"
    page.write_text(stale)
    assert (main(["--check", str(page)]), page.read_text()) == (1, stale)
    assert (main([str(page)]), main(["--check", str(page)])) == (0, 0)
    assert re.fullmatch(r"(?s)Before\n.*`e8m0` \| \$2\^\{-127\}\$.*\nAfter\n", page.read_text())
    assert "stale" not in page.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<!-- generated: nothing -->\n<!-- end -->\n", "choose from"),
        ("<!-- generated: wire-sizes -->\nmy own words\n", "<!-- end -->"),
    ],
)
def test_a_faulty_region_is_refused_and_loses_nothing(text, message, tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text(text)
    assert (main([str(page)]), page.read_text()) == (2, text)
    assert message in capsys.readouterr().err


def test_links_are_made_relative_to_their_page():
    text = relative_to(ROOT / "docs/guide/a.md", "[x](/spec/b.md#c) [y](/docs/guide/a.md#d)")
    assert text == "[x](../../spec/b.md#c) [y](#d)"


def test_the_annexes_are_lettered_in_turn():
    letters = re.findall(r"\[Annex (.*?):", contents())
    assert letters == list(ascii_uppercase[: len(list(ROOT.glob("spec/annex-*.md")))])


@pytest.mark.parametrize("page", ["index.md", "14-versions.md"])
def test_the_text_gives_the_references_version(page):
    text = (ROOT / "spec" / page).read_text(encoding="utf-8")
    assert re.search(r"version (\d+\.\d+)", text, re.IGNORECASE)[1] == STANDARD_VERSION


def test_the_commands_help_is_the_same_in_every_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    assert main(["--check", str(ROOT / "docs/reference/commands.md")]) == 0


def test_plain_text_is_typeset_and_words_are_left_alone():
    text = "A binary32 c = 1 in a or b is 2^-34 of a K; A's `x` and $y$, alpha, e.g. 8-bit +0."
    assert typeset(text) == (
        "A `binary32` $c = 1$ in $a$ or $b$ is $2^{-34}$ of a $K$; $A$'s `x` and $y$, "
        r"$\alpha$, e.g. 8-bit $+0$."
    )


def test_the_standard_has_no_ascii_mathematics():
    for page in ROOT.glob("spec/*.md"):
        text = page.read_text(encoding="utf-8")
        prose = re.sub(r"(?s)```.*?```|`.*?`|\$\$.*?\$\$|\$.*?\$|<[!a/].*?>|\]\(.*?\)", "", text)
        assert not re.findall(r"\S*(?:\^|sqrt\(|[<>!]=|\dx\b|\de-\d)\S*", prose), page.name
