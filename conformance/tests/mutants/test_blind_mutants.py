"""Each fault of the second set is really wrong, and the pipelines under them are right."""

import pytest

from stdmm_conformance.mutants.blind import faults, mutants
from stdmm_conformance.running.judge import compare
from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_conformance.targets.reference import REFERENCE

each_fault = pytest.mark.parametrize("fault", list(faults()), ids=lambda fault: fault.__name__)


@each_fault
def test_the_fault_alone_makes_its_witness_wrong(fault):
    question = fault.witness()
    expected = REFERENCE.answer(question)
    assert compare(question, expected, fault.__base__(question).answer()) is None
    assert compare(question, expected, fault.mutant().answer(question)) is not None


def test_names_are_distinct_and_requirements_exist():
    found = list(mutants())
    assert len({mutant.name for mutant in found}) == len(found) >= 50
    assert all(REQUIREMENTS[mutant.requirement].testable for mutant in found)
