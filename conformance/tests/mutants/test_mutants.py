"""The measure of the suite's strength. `make verify` runs it in full."""

from dataclasses import replace

import pytest

from stdmm.devices import catalogue
from stdmm_conformance.mutants import all_mutants, scoring
from stdmm_conformance.mutants.mutant import pairs_of
from stdmm_conformance.running.judge import compare


def test_there_are_enough_and_every_device_is_one():
    assert len(all_mutants()) >= 100 + len(catalogue())
    assert {f"model-{name}" for name in catalogue()} <= set(all_mutants())


def test_a_fault_that_cannot_show_is_reported_as_missed(monkeypatch):
    harmless = replace(all_mutants()["window-35"], formats=pairs_of(["e2m1"]), needs=())
    monkeypatch.setitem(all_mutants(), "harmless", harmless)
    assert scoring.score("harmless").missed == ["e2m1 blocked"]


def test_a_shortcut_is_tried_first_and_counts_only_if_it_catches(monkeypatch):
    one = replace(all_mutants()["window-33"], formats=pairs_of(["bfloat16"]))
    monkeypatch.setitem(all_mutants(), "window-33", one)
    catches = "window/rivals/bfloat16/blocked/3"
    listed = ["no/such/case", "examples/addend/blocked", catches]
    assert scoring.score("window-33").shortcuts == []
    monkeypatch.setattr(scoring, "_shortcuts", lambda: {"window-33": listed})
    result = scoring.score("window-33")
    assert (result.caught, result.shortcuts) == ({"bfloat16 blocked": catches}, [catches])


@pytest.mark.parametrize("name", ["window-33", "other-kernel-full-tile", "row-wraps-at-16"])
def test_stopping_at_the_first_wrong_element_changes_no_outcome(by_id, name):
    mutant, outcomes = all_mutants()[name], set()
    for id in ("shapes/17x9x35/bfloat16/blocked", "examples/last-bit/blocked"):
        question, right = by_id[id].question, by_id[id].expected
        answers = mutant.answer(question), mutant.answer(question, right)
        whole, stopped = (bool(x and compare(question, right, x)) for x in answers)
        assert whole == stopped
        outcomes.add(whole)
    assert outcomes == {True, False}


def test_the_command_prints_the_score(cli):
    result = cli("mutants", "blind-sign-moved-*", "--verbose", "--jobs", 1)
    assert result.status == 0
    assert "Mutation score: 100%" in result.out
    assert "int8 blocked: caught by " in result.out
