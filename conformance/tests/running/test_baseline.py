"""`--baseline`: only what is new fails, and the verdict stays."""

import json
import re
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "stored" / "bundle-1"
SUITE = "--suite", STORED / "suite"
HEAD, LINES = (lines := (STORED / "hex/results.txt").read_text().splitlines())[:-5], lines[-5:]
IDS = [line.split()[1] for line in LINES]


def wrong(place, code="1"):
    return {place: f"{LINES[place].rsplit(' ', 1)[0]} {code}"}


@pytest.fixture
def check(cli, tmp_path):
    """check(changed lines by place, ...) judges the stored results with those changes."""

    def run(changes, *options):
        lines = [changes.get(place, line) for place, line in enumerate(LINES)]
        (tmp_path / "r.txt").write_text("\n".join([*HEAD, *lines, ""]))
        return cli("check", STORED / "hex", tmp_path / "r.txt", *SUITE, *options)

    assert run(wrong(0) | wrong(1), "--json", tmp_path / "old.json").status == 1
    return lambda changes, *options: run(changes, "--baseline", tmp_path / "old.json", *options)


@pytest.mark.parametrize(
    ("changes", "status", "listed"),
    [
        (wrong(0) | wrong(1), 0, "0 new failures, 0 mended."),
        (wrong(0), 0, f"Mended:\n  {IDS[1]}\n"),
        (wrong(0, "2") | wrong(1), 0, f"with other bits:\n  {IDS[0]}\n"),
        (wrong(0) | wrong(4), 1, f"New:\n  {IDS[4]}\n"),
        (wrong(0) | {4: f"unsupported {IDS[4]} no"}, 2, f"now unsupported:\n  {IDS[4]}\n"),
        (wrong(0) | {4: ""}, 2, "no result for 1 case,"),
    ],
)
def test_only_new_failures_give_1(check, tmp_path, changes, status, listed):
    done = check(changes, "--json", tmp_path / "new.json")
    assert (done.status, listed in done.out) == (status, True)
    assert "Verdict: non-conformant" in done.out
    assert json.loads((tmp_path / "new.json").read_text())["verdict"] == "non-conformant"


def test_a_live_run_takes_one_and_never_overwrites_it(cli, published, tmp_path):
    old, options = tmp_path / "old.json", ("--class", "unit-16", *published)
    cli("run", "--target", "model:h100", "--json", old, *options)
    statuses = [
        cli("run", "--target", target, "--baseline", old, *options).status
        for target in ("model:h100", "reference", "model:w7900")
    ]
    assert statuses == [0, 0, 1]
    kept = Path(shutil.copy(old, tmp_path / "kept.json"))
    refused = cli("run", "--target", "reference", "--baseline", old, "--json", old, *options)
    assert (refused.status, old.read_text()) == (2, kept.read_text())


def test_failures_in_cases_that_the_baseline_lacks_are_told_apart(cli, tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    run = ("run", "--target", "model:h100", "--class", "unit-16", "--suite", "1.0")
    failures = [
        int(re.search(r"(\d+) failed", cli(*run, "--json", path, *options).out)[1])
        for path, options in ((old, ["--level", "smoke"]), (new, []))
    ]
    done = cli(*run, "--baseline", old)
    assert done.status == 1
    assert f"has no result for {failures[1] - failures[0]} of the new failures" in done.out
    assert "has no result" not in cli(*run, "--baseline", new).out
