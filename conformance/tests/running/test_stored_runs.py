"""Files that an earlier release wrote. The samples are never edited."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from stdmm_conformance.running import aimed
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


@pytest.mark.usefixtures("undiagnosed")
def test_runs_on_the_published_suite_1_1_open_with_no_further_option(cli, tmp_path):
    assert "statements agree" in cli("verify", STORED / "results-1-suite-1.1.json").out
    soak, merged = STORED / "soak-2-suite-1.1.json", tmp_path / "merged.json"
    assert cli("merge", soak, "--json", merged).status == 1
    before, after = (json.loads(x.read_text())["failures"] for x in (soak, merged))
    assert after == before != []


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


@pytest.mark.usefixtures("undiagnosed")
def test_released_results_keep_a_true_verdict_and_lose_a_false_one(cli):
    true = cli("verify", STORED / "results-1-disclosed.json")
    assert (true.status, "Verdict: disclosed" in true.out) == (0, True)
    assert "No case was aimed at the model's own limits" in true.out
    false = cli("verify", STORED / "results-1-misspelt-claim.json")
    assert (false.status, "spelt a format another way" in false.out) == (1, True)
    assert "no result for 119 cases, from field/binary32-narrowed/blocked on" in false.out


@pytest.mark.usefixtures("undiagnosed")
def test_files_of_version_2_open(cli):
    verified = cli("verify", STORED / "results-2.json", *SUITE)
    checked = cli("check", STORED / "bundle-2", STORED / "bundle-2" / "results.txt", *SUITE)
    for done in (verified, checked):
        assert "answers fit the model nvidia-hopper, but these vectors" in done.out
    assert "statements agree" in verified.out
    merged = cli("merge", STORED / "soak-2.json", *SUITE)
    assert "nvidia-hopper does not fit" in merged.out
    stored = json.loads((STORED / "soak-2.json").read_text())
    assert f"{stored['totals']['failed']} failed" in merged.out


def test_the_aimed_cases_are_drawn_as_they_were_released():
    """Results name only the version of the draws, so this digest may never change."""
    digest, suite = hashlib.sha256(), load_suite(Path("1.0"))
    for model, name in (("b200", "unit-mx"), ("b200", "unit-nvfp4"), ("mi300x", "unit-16")):
        for form in read_claim(classes=[name], disclosed=model).forms(suite):
            for question in aimed.questions_of(form):
                digest.update(form.label.encode())
                for tensor in question.inputs.values():
                    digest.update(tensor.codes.astype("<u8").tobytes())
    assert digest.hexdigest() == "c3c3beacb60238ccd5f6614b4e0f3a6f86f67c2d4aed9aa5efe905d4ce245739"
