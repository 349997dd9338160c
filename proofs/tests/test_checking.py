import importlib
import inspect
import sys

import pytest

import stdmm.core
from stdmm.core.formats import E4M3
from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_proofs import checking, mutations, solver
from stdmm_proofs.controls import CONTROLS
from stdmm_proofs.query import BITS, Lemma, case_name
from stdmm_proofs.registry import THEOREMS
from stdmm_proofs.symbolic.loader import Core
from stdmm_proofs.witnesses import stored_witnesses

LEMMAS = checking.lemmas()


def checked(claim, control=None):
    return checking.Posed(Lemma("trial", "trial", claim, BITS, [()], [], control), ()).check()


def test_contradictory_assumptions_prove_nothing():
    def claim(query):
        x = query.integer("x", 0, 9)
        query.assume(x < 3, x > 5)
        return x == 0

    assert checked(claim).verdict == checking.VACUOUS


def test_an_input_on_which_python_would_raise_refutes_a_lemma():
    outcome = checked(lambda query: 1 << query.integer("n", -1, 5) >= 0)
    assert (outcome.verdict, outcome.answer.model) == (checking.REFUTED, {"n": 0b1111})


def test_a_witness_that_does_not_exist_is_reported():
    outcome = checked(lambda query: query.integer("x", 0, 9) * 2 == 7, mutations.window(33))
    assert outcome.verdict == checking.NO_WITNESS


def test_a_query_that_does_not_finish_is_not_proved(monkeypatch):
    def distributes(query):
        x, y, z = (query.integer(name, 0, 2**40) for name in "xyz")
        return x * (y + z) == x * y + x * z

    monkeypatch.setattr(solver, "CPU_SECONDS", 0)
    assert checked(distributes).verdict == checking.UNKNOWN


def test_z3s_floating_point_notices_a_wrong_tie_rule():
    edit = next(each.edit for each in CONTROLS if each.edit.title == "ties go to odd")
    assert checking.Posed(LEMMAS["equals_z3"], ("e5m2",), edit).refute().verdict == checking.REFUTED


def test_theorems_and_lemmas_match_and_cite_real_requirements():
    assert {lemma.theorem for lemma in LEMMAS.values()} == {theorem.name for theorem in THEOREMS}
    for theorem in THEOREMS:
        lemmas = checking.lemmas_of(theorem.name)
        assert set(theorem.requirements) <= set(REQUIREMENTS)
        assert any(lemma.cases for lemma in lemmas), theorem.name
        assert bool(theorem.full) == any(lemma.full_cases for lemma in lemmas), theorem.name
        assert all(bool(lemma.control) == (theorem.group == "false") for lemma in lemmas)


def test_every_requirement_on_results_has_a_control_in_a_theorem_that_cites_it():
    cited = {theorem.name: set(theorem.requirements) for theorem in THEOREMS}
    for control in CONTROLS:
        assert set(control.requirements) <= cited[LEMMAS[control.lemma].theorem], control.name
    wanted = {id for id, each in REQUIREMENTS.items() if each.testable and 3 <= each.clause <= 12}
    wanted |= {id for each in THEOREMS if each.group == "functions" for id in each.requirements}
    assert {id for control in CONTROLS for id in control.requirements} == wanted
    controlled = {LEMMAS[control.lemma].theorem for control in CONTROLS}
    assert {each.name for each in THEOREMS if each.group == "functions"} <= controlled


def test_every_control_edits_the_shipped_source():
    edits = [each.edit for each in CONTROLS] + [x.control for x in LEMMAS.values() if x.control]
    for edit in edits:
        package = "stdmm" if "." in edit.module else "stdmm.core"
        source = inspect.getsource(importlib.import_module(f"{package}.{edit.module}"))
        assert edit.apply(source) != source


def test_every_stored_witness_replays_on_the_reference():
    stored = {(each["theorem"], each["case"]): each for each in stored_witnesses()}
    for lemma in LEMMAS.values():
        for case in lemma.cases if lemma.control else []:
            witness = stored.pop((lemma.theorem, case_name(case)))
            holds, replayed = checking.replay(lemma, case, witness["unknowns"])
            assert holds
            assert replayed.shown == witness["operations"]
    assert not stored


def test_a_core_with_a_33_bit_window_loses_the_stored_e4m3_product():
    witness = next(each for each in stored_witnesses() if each["theorem"] == "false-33-bits")

    def result(core):
        a, b = (core.operands.Operand(E4M3, witness["operations"][0][side]) for side in "ab")
        return core.operation.element(a, b, core.operation.Attributes("blocked"))

    assert result(stdmm.core) != 0
    assert result(Core(mutations.window(33))) == 0


@pytest.mark.parametrize("program", ["stdmm_proofs.search", "stdmm_proofs.devices.search"])
def test_a_search_answers_help_without_searching(program, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [program, "--help"])
    with pytest.raises(SystemExit, match="0"):
        importlib.import_module(program).main()
    assert capsys.readouterr().out.startswith("usage:")
