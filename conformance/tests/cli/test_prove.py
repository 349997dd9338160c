import subprocess
import sys

import pytest
import z3

from stdmm_proofs import checking, mutations, runner, solver
from stdmm_proofs.registry import THEOREMS
from stdmm_proofs.symbolic.loader import Core


def test_prove_reports_each_chosen_theorem(cli):
    run = cli("prove", "Exact-Product", "33", "--jobs", 2)
    assert run.status == 0
    headings = [line.split()[:2] for line in run.out.splitlines() if " s  " in line]
    assert headings == [["exact-product", "proved"], ["false-33-bits", "witnessed"]]
    assert "requirements: SPC-PRODUCT" in run.out
    assert "scope: values of any size" in run.out
    assert "2 of 2 theorems hold: 14 cases and 3 controls" in run.out


@pytest.fixture
def broken_encoding(monkeypatch):
    edit = mutations.Mutation("", "encoding", "return format.nan_code\n", "return 0\n")
    monkeypatch.setattr(checking, "Core", lambda *_, **options: Core(edit, **options))


def test_a_theorem_fails_with_a_lemma_that_it_rests_on(cli, broken_encoding):
    run = cli("prove", "encoding-round-trip", "rounding-stochastic", "--jobs", 1, "--fail-fast")
    assert run.status == 1
    assert run.out.split()[:2] == ["encoding-round-trip", "FAILED"]
    assert run.out.count("refuted:") == 1
    assert "refuted: encode.e4m3 " in run.out
    assert "x.kind = 2" in run.out
    assert "rounding-stochastic" not in run.out
    assert "0 of 2 theorems hold" in run.out


def test_no_answer_is_not_a_pass(cli, monkeypatch):
    monkeypatch.setattr(solver, "solve", lambda *_: solver.Answer("unknown", {}))
    run = cli("prove", "exact-product", "--jobs", 1)
    assert run.status == 2
    assert "UNKNOWN" in run.out


@pytest.mark.parametrize(
    ("change", "status", "shown"),
    [
        ({"old": "no such text"}, 2, "does not fit the installed core"),
        ({"new": "y.exponent + x.exponent)"}, 1, "control not caught"),
    ],
)
def test_a_stale_or_unnoticed_control_is_not_a_pass(cli, monkeypatch, change, status, shown):
    control = next(each for each in runner.CONTROLS if each.edit.title == "a product is doubled")
    monkeypatch.setattr(
        runner, "CONTROLS", [control._replace(edit=control.edit._replace(**change))]
    )
    run = cli("prove", "exact-product", "--jobs", 1)
    assert run.status == status
    assert shown in run.out


def test_exported_queries_have_the_status_that_they_state(cli, tmp_path):
    run = cli("prove", "exact-product", "--jobs", 1, "--export", tmp_path / "new")
    assert (run.status, "1 of 1 theorems hold" in run.out) == (0, True)
    paths = sorted((tmp_path / "new").iterdir())
    assert len(paths) == 15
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
