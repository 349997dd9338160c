import inspect

import pytest

import stdmm.core
from stdmm.core.formats import E4M3
from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_proofs import checking, mutations, solver
from stdmm_proofs.query import BITS, LEMMAS, Lemma, case_name
from stdmm_proofs.registry import THEOREMS
from stdmm_proofs.symbolic.loader import Core
from stdmm_proofs.witnesses import stored_witnesses

EVERY_LEMMA = [lemma for theorem in THEOREMS for lemma in checking.lemmas_of(theorem.name)]


@pytest.mark.parametrize(
    ("flip", "theorem"),
    [
        (mutations.TIE_RULE, "rounding-ieee"),
        (mutations.STICKY_BIT, "rounding-ieee"),
        (mutations.window(33), "blocked-no-cut"),
        (mutations.window(35), "blocked-window"),
    ],
    ids=lambda item: getattr(item, "title", item),
)
def test_a_proof_fails_when_the_core_is_flipped(flip, theorem):
    def verdicts(*flips):
        lemmas = checking.lemmas_of(theorem)
        return {checking.prove(lemma, lemma.cases[0], Core(*flips)).verdict for lemma in lemmas}

    assert verdicts() == {checking.HOLDS}
    assert checking.REFUTED in verdicts(flip)


def trial(claim, is_witness=False):
    return Lemma("trial", claim, mutations.TIE_RULE, BITS, [()], [], is_witness)


def test_contradictory_assumptions_prove_nothing():
    def claim(query):
        x = query.integer("x", 0, 9)
        query.assume(x < 3, x > 5)
        return x == 0

    assert checking.check(trial(claim), ()).verdict == checking.VACUOUS


def test_a_lemma_that_ignores_its_control_is_reported():
    lemma = trial(lambda query: query.decoded("x", E4M3).significand < 16)
    assert checking.check(lemma, ()).verdict == checking.HOLDS
    assert checking.control(lemma).verdict == checking.BLIND


def test_an_input_on_which_python_would_raise_refutes_a_lemma():
    outcome = checking.check(trial(lambda query: 1 << query.integer("n", -1, 5) >= 0), ())
    assert (outcome.verdict, outcome.answer.model) == (checking.REFUTED, {"n": 0b1111})


def test_a_witness_that_does_not_exist_is_reported():
    lemma = trial(lambda query: query.integer("x", 0, 9) * 2 == 7, is_witness=True)
    assert checking.check(lemma, ()).verdict == checking.NO_WITNESS


def test_a_query_that_does_not_finish_is_not_proved(monkeypatch):
    def distributes(query):
        x, y, z = (query.integer(name, 0, 2**40) for name in "xyz")
        return x * (y + z) == x * y + x * z

    monkeypatch.setattr(solver, "CPU_SECONDS", 0)
    assert checking.check(trial(distributes), ()).verdict == checking.UNKNOWN


def test_theorems_and_lemmas_match_and_cite_real_requirements():
    assert {lemma.theorem for lemma in LEMMAS} == {theorem.name for theorem in THEOREMS}
    for theorem in THEOREMS:
        lemmas = checking.lemmas_of(theorem.name)
        assert set(theorem.requirements) <= set(REQUIREMENTS)
        assert bool(theorem.full) == any(lemma.full_cases for lemma in lemmas), theorem.name
        assert all(lemma.is_witness == (theorem.group == "false") for lemma in lemmas)


def test_every_control_edits_the_shipped_source():
    for lemma in EVERY_LEMMA:
        source = inspect.getsource(getattr(stdmm.core, lemma.control.module))
        assert lemma.control.apply(source) != source


def test_every_stored_witness_replays_on_the_reference():
    stored = {(each["theorem"], each["case"]): each for each in stored_witnesses()}
    for lemma in EVERY_LEMMA:
        for case in lemma.cases if lemma.is_witness else []:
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
