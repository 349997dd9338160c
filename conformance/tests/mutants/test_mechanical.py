"""The suite against mechanical mutants of the core."""

import pytest

from stdmm import InputError
from stdmm_conformance.mutants import mechanical
from stdmm_conformance.mutants.mechanical import CORE, Search
from stdmm_proofs import mutants


def test_a_mutant_is_caught_only_by_a_case_whose_result_it_changes(examples):
    def trial(scope, new):
        [mutant] = [x for x in mutants.every(CORE) if (x.scope, x.new) == (scope, new)]
        return search.trial(mutant, 10_000)

    search = Search(examples)
    assert trial("accumulate", "addend").caught_by.endswith("/blocked")
    assert trial("WINDOW_BITS", "33").caught_by.endswith("/blocked")
    commuted = trial("accumulate", "add(addend, accumulator)")
    assert commuted.caught_by is None
    assert 0 < commuted.passed < len(examples)


def the(id):
    [mutant] = [x for x in mutants.every(CORE) if x.id == id]
    return mutant


def test_these_cases_catch_the_mutants_that_they_were_built_for(shipped):
    catchers = {
        "values.divide/97446a": "quotients/elements/below/rne/bfloat16/nvfp4",
        "operation.Attributes.saturate/113463": "handover/overflow/mxfp4/exact",
        "blocked.wide_chain/8d5722": "mixed/medley-blocks/0a/nvfp4+binary32/blocked",
        "rows.row_results/e98d29": "rows/rms_norm/specials-with-eps/bfloat16",
    }
    search = Search(list(shipped.cases(named=lambda id: id in catchers.values())))
    for id, case in catchers.items():
        trial = search.trial(the(id), 100_000)
        assert (trial.caught_by, trial.timed_out) == (case, False)


def test_a_decorated_function_is_mutated_and_a_loop_without_end_is_stopped(shipped):
    def trial(scope, new):
        mutant = next(x for x in mutants.every(CORE) if (x.scope, x.new) == (scope, new))
        return search.trial(mutant, 10_000)[1:]

    id = "functions/sqrt/specials/bfloat16"
    search = Search(list(shipped.cases(named=id.__eq__)))
    assert trial("sqrt", "n + d") == (id, 0, False)
    assert trial("newton_step", "root + n // root") == (id, 0, True)


def test_reasons_for_another_core_are_refused(monkeypatch, tmp_path):
    assert "values.finite/cadd6c" in mutants.explained().keys() - mechanical.reasons().keys()
    text = mechanical.HARMLESS.read_text(encoding="utf-8").replace('core = "', 'core = "0')
    monkeypatch.setattr(mechanical, "HARMLESS", tmp_path / "harmless.toml")
    mechanical.HARMLESS.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match="the core has changed"):
        mechanical.reasons()
