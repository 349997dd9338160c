"""The suite against mechanical mutants of the core."""

from stdmm_conformance.mutants.mechanical import Search
from stdmm_proofs import mutants


def test_a_mutant_is_caught_only_by_a_case_whose_result_it_changes(examples):
    def trial(scope, new):
        [mutant] = [x for x in mutants.every() if (x.scope, x.new) == (scope, new)]
        return search.trial(mutant, 10_000)

    search = Search(examples)
    assert trial("accumulate", "addend").caught_by.endswith("/blocked")
    assert trial("WINDOW_BITS", "33").caught_by.endswith("/blocked")
    commuted = trial("accumulate", "add(addend, accumulator)")
    assert commuted.caught_by is None
    assert 0 < commuted.passed < len(examples)
