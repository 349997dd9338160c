"""The models are right, and a fault declared on one is wrong where its author says."""

import pytest

from stdmm.core.values import ZERO
from stdmm_conformance.mutants import all_mutants, blind
from stdmm_conformance.mutants.blind.witnesses import dot
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.running.judge import compare
from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_conformance.targets.reference import REFERENCE

MODELS = {model.operation: model for model in (Product, Converter, Quantizer, Causal)}


@pytest.mark.parametrize("operation", MODELS)
def test_with_no_step_replaced_the_model_is_right(by_id, operation):
    cases = [case for case in by_id.values() if case.question.operation == operation]
    model = MODELS[operation]
    assert cases
    assert [
        x.id for x in cases if compare(x.question, x.expected, model(x.question).answer())
    ] == []


@pytest.mark.parametrize("mutant", list(blind.mutants()), ids=lambda mutant: mutant.name)
def test_the_fault_alone_makes_its_witness_wrong(mutant):
    question = mutant.witness()
    expected = REFERENCE.answer(question)
    assert compare(question, expected, MODELS[mutant.operation](question).answer()) is None
    assert compare(question, expected, mutant.answer(question)) is not None


def test_blind_names_are_distinct_and_requirements_exist():
    found = list(blind.mutants())
    assert len({mutant.name for mutant in found}) == len(found) >= 50
    assert all(REQUIREMENTS[mutant.requirement].testable for mutant in found)


def test_no_mutant_answers_another_operation(by_id):
    questions = {case.question.operation: case.question for case in by_id.values()}
    assert questions.keys() >= MODELS.keys()
    for mutant in all_mutants().values():
        others = [x for name, x in questions.items() if name != mutant.operation]
        assert all(mutant.answer(x) is None for x in others), mutant.name


def test_a_keyword_replaces_a_step_and_a_misspelt_one_is_refused():
    mutant = Product.wrong("no-c", "c is dropped", "OP-ADDEND", addend=lambda job, c: ZERO)
    assert mutant.answer(dot([(1, 1)], c=1)())["d"].tolist() == [[0x3F80_0000]]
    with pytest.raises(TypeError, match="adend"):
        Product.wrong("no-c", "c is dropped", "OP-ADDEND", adend=lambda job, c: ZERO)
