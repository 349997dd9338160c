"""Files that an earlier release wrote. The samples are never edited."""

import json
import shutil
from pathlib import Path

from stdmm_conformance.running.claims import read_claim
from stdmm_conformance.studies.mismatch.report import load_report, to_json
from stdmm_conformance.suite.versions import load_suite
from stdmm_conformance.targets.numpy import NumpyTarget

STORED = Path(__file__).parents[1] / "stored"
SUITE = "--suite", STORED / "bundle-1" / "suite"


def test_a_capability_file_of_version_1_selects_its_cases(cli):
    path = STORED / "capabilities-1.json"
    assert read_claim(capabilities=path).selection.classes == ("unit-16", "unit-8")
    done = cli("run", "--target", "reference", "--capabilities", path, *SUITE)
    assert "4 passed, 0 failed, 0 unsupported" in done.out
    assert "Example matrix unit, revision B" in done.out
    assert read_claim(capabilities=path).selection.untested(load_suite(Path("1.0"))) == []


def test_results_of_version_1_are_verified(cli):
    done = cli("verify", STORED / "results-1.json", *SUITE)
    assert "3 passed, 0 failed, 2 unsupported" in done.out
    assert "openblas 0.3.31" in done.out


def test_results_on_the_published_suite_1_0_verify_with_no_further_option(cli):
    assert "statements agree" in cli("verify", STORED / "results-1-suite-1.0.json").out


def test_a_soak_of_version_1_keeps_its_failures_and_resumes(cli, tmp_path, monkeypatch):
    path = Path(shutil.copy(STORED / "soak-1.json", tmp_path))
    done = cli("merge", path, "--json", tmp_path / "merged.json", *SUITE)
    assert "0 passed, 6 failed, 4 unsupported" in done.out
    before, after = (json.loads(x.read_text()) for x in (path, tmp_path / "merged.json"))
    # A failure's inputs are drawn again from its number, so this pins the generator too.
    assert after["failures"] == before["failures"]
    assert "soak/0" in done.out
    # It resumes only on the NumPy that began it, so this machine's is given that name.
    target = NumpyTarget(before["environment"])
    monkeypatch.setattr("stdmm_conformance.cli.run.open_target", lambda *_: target)
    cli("run", "--target", "numpy", "--level", "soak", "--count", 12, "--json", path, *SUITE)
    assert json.loads(path.read_text())["done"] == {"0": 12}


def test_a_mismatch_report_of_version_1_opens_whole(cli):
    path = STORED / "mismatch-report-1.json"
    assert json.loads(to_json(load_report(path))) == json.loads(path.read_text())
    assert "18.1% [7.0%, 29.2%]" in cli("mismatch", "--from", path).out
