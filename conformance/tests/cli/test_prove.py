import subprocess
import sys
from dataclasses import replace

import pytest
import z3

from stdmm_proofs import checking, mutations, solver
from stdmm_proofs.registry import THEOREMS
from stdmm_proofs.symbolic.loader import Core


@pytest.mark.parametrize("jobs", [1, 2])
def test_prove_reports_each_chosen_theorem(cli, jobs):
    run = cli("prove", "Exact-Product", "33", "--jobs", jobs)
    assert run.status == 0
    headings = [line.split()[:2] for line in run.out.splitlines() if " s  " in line]
    assert headings == [["exact-product", "proved"], ["false-33-bits", "witnessed"]]
    assert "requirements: SPC-PRODUCT" in run.out
    assert "scope: values of any size" in run.out
    assert "2 of 2 theorems hold: 3 cases and 3 controls" in run.out


def test_a_broken_core_fails_with_a_counterexample(cli, monkeypatch):
    monkeypatch.setattr(checking, "Core", lambda *more: Core(*more or [mutations.window(35)]))
    run = cli("prove", "blocked-width", "--jobs", 1)
    assert run.status == 1
    assert "FAILED" in run.out
    assert "refuted: one_product_fits distance = " in run.out


def test_no_answer_is_not_a_pass(cli, monkeypatch):
    monkeypatch.setattr(solver, "solve", lambda *_: solver.Answer("unknown", {}))
    run = cli("prove", "exact-product", "--jobs", 1)
    assert run.status == 2
    assert "UNKNOWN" in run.out


def test_a_control_that_no_longer_applies_is_not_a_pass(cli, monkeypatch):
    lemma = checking.lemmas_of("exact-product")[0]
    stale = replace(lemma, control=lemma.control._replace(old="no such text"))
    monkeypatch.setattr(checking, "lemmas_of", lambda _: [stale])
    run = cli("prove", "exact-product", "--jobs", 1)
    assert run.status == 2
    assert "does not fit the installed core" in run.out


def test_exported_queries_have_the_status_that_they_state(cli, tmp_path):
    assert cli("prove", "exact-product", "--jobs", 1, "--export", tmp_path / "new").status == 0
    paths = sorted((tmp_path / "new").iterdir())
    assert len(paths) == 4
    for path in paths:
        reader, expected = z3.Solver(), "sat" if "control" in path.name else "unsat"
        reader.from_file(str(path))
        assert str(reader.check()) == expected
        assert f"(set-info :status {expected})" in path.read_text()


def test_bad_requests_name_the_fix(cli, tmp_path):
    (tmp_path / "file").write_text("kept")
    unknown, onto_file = cli("prove", "fermat"), cli("prove", "--export", tmp_path / "file")
    assert (unknown.status, onto_file.status) == (2, 2)
    assert "stdmm prove --list" in unknown.err
    assert "Name a folder" in onto_file.err
    assert (tmp_path / "file").read_text() == "kept"


def test_listing_needs_no_solver():
    program = (
        "import sys; sys.modules['z3'] = None; from stdmm_conformance.cli import main; "
        "sys.exit(main(['prove', '--list']))"
    )
    run = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    listed = [line.split()[0] for line in run.stdout.splitlines() if not line.startswith(" ")]
    assert listed == [theorem.name for theorem in THEOREMS]
