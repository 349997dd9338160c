from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import pytest

from stdmm_proofs import measure, mutants, probes, solver
from stdmm_proofs.mutants import survivors
from stdmm_proofs.symbolic.loader import Core


def the(scope, new):
    return next(x for x in mutants.every() if (x.scope, x.new) == (scope, new))


def test_the_core_itself_raises_on_no_probe():
    assert probes.raised_by(Core()) is None


def test_a_mutant_is_refuted_or_raises_or_survives():
    assert measure.judge(the("cut", "count")) == (measure.REFUTED, "cut")
    assert measure.judge(the("cut", "whole_units(unit, product)"))[0] == measure.RAISES
    assert measure.judge(the("epilogue", "multiply(x, alpha)")) == (measure.SURVIVED, "")


def test_no_answer_is_not_a_kill(monkeypatch):
    monkeypatch.setattr(solver, "solve", lambda *_: solver.Answer("unknown", {}))
    assert measure.judge(the("cut", "count"))[0] == measure.UNDECIDED


def test_the_reasons_are_for_this_core_and_no_other(monkeypatch):
    assert the("epilogue", "multiply(x, alpha)").id in mutants.explained()
    monkeypatch.setattr(survivors, "core_digest", lambda modules: "another")
    with pytest.raises(survivors.StaleError, match="the core has changed"):
        mutants.explained()


def test_a_process_that_dies_is_no_verdict(monkeypatch, capsys):
    def die(mutant):
        raise BrokenProcessPool

    monkeypatch.setattr(measure, "ProcessPoolExecutor", lambda *_, **__: ThreadPoolExecutor(1))
    monkeypatch.setattr(measure, "_line", die)
    monkeypatch.setattr("sys.argv", ["measure", "--sample", "1"])
    with pytest.raises(SystemExit) as stop:
        measure.main()
    assert (stop.value.code, "process died" in capsys.readouterr().err) == (2, True)
