"""The models are right, and a fault declared on one is wrong where its author says."""

import sys
from itertools import product
from math import prod

import pytest

from stdmm.core.values import ZERO
from stdmm_conformance import mutants
from stdmm_conformance.mutants import all_mutants
from stdmm_conformance.mutants.blind.witnesses import dot
from stdmm_conformance.mutants.models.base import Faults
from stdmm_conformance.mutants.models.causal import Causal
from stdmm_conformance.mutants.models.converter import Converter, Quantizer
from stdmm_conformance.mutants.models.evaluation import Function, RowOperation
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.unseen import places
from stdmm_conformance.running.judge import compare
from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_conformance.targets.reference import REFERENCE

MODELS = {
    model.operation: model
    for model in (Product, Converter, Quantizer, Causal, Function, RowOperation)
}
BLIND = [mutant for name, mutant in all_mutants().items() if name.startswith("blind-")]


def assert_shows(mutant, question):
    expected = REFERENCE.answer(question)
    assert compare(question, expected, MODELS[mutant.operation](question).answer()) is None
    assert compare(question, expected, mutant.answer(question)) is not None


@pytest.mark.parametrize("operation", MODELS)
def test_with_no_step_replaced_the_model_is_right(by_id, operation):
    cases = [case for case in by_id.values() if case.question.record.kin == operation]
    model = MODELS[operation]
    assert cases
    assert [
        x.id for x in cases if compare(x.question, x.expected, model(x.question).answer())
    ] == []


@pytest.mark.parametrize("mutant", BLIND, ids=lambda mutant: mutant.name)
def test_the_fault_alone_makes_its_witness_wrong(mutant):
    assert_shows(mutant, mutant.witness())


@pytest.mark.parametrize("mutant", places.wrong.declared, ids=lambda mutant: mutant.name)
def test_an_unseen_fault_alone_makes_a_witness_wrong(mutant):
    """In every place, unless the witness is large."""
    for pair, profile in product(mutant.formats, mutant.profiles):
        question = mutant.witness(places.Place(pair, profile))
        assert_shows(mutant, question)
        if prod(map(question.length, "MNK")) > 500:
            break


def test_names_are_distinct_and_requirements_exist():
    modules = [x for name, x in sys.modules.items() if name.startswith(f"{mutants.__name__}.")]
    declared = [x for module in modules if hasattr(module, "wrong") for x in module.wrong.declared]
    assert len(declared) == len(all_mutants())
    assert len(BLIND) >= 50
    assert all(REQUIREMENTS[mutant.requirement].testable for mutant in declared)


def test_no_mutant_answers_another_operation(by_id):
    questions = {case.question.operation: case.question for case in by_id.values()}
    assert {x.record.kin for x in questions.values()} == MODELS.keys()
    for mutant in all_mutants().values():
        others = [x for x in questions.values() if x.record.kin != mutant.operation]
        assert all(mutant.answer(x) is None for x in others), mutant.name


def test_no_mutant_raises_on_an_empty_tensor(shipped):
    cases = list(shipped.cases(named=lambda id: id.startswith("empties/") and "/binary32" in id))
    answers = [x.answer(case.question) for x in all_mutants().values() for case in cases]
    assert sum(x is not None for x in answers) > len(cases)


def test_a_keyword_replaces_a_step_and_a_misspelt_one_is_refused():
    wrong = Faults(Product)
    wrong("no-c", "c is dropped", "OP-ADDEND", addend=lambda job, c: ZERO)
    (mutant,) = wrong.declared
    assert mutant.answer(dot([(1, 1)], c=1)())["d"].tolist() == [[0x3F80_0000]]
    with pytest.raises(TypeError, match="adend"):
        wrong("no-c", "c is dropped", "OP-ADDEND", adend=lambda job, c: ZERO)


def test_a_function_gives_its_fault_a_name_and_a_sentence():
    wrong = Faults(Product)

    @wrong.in_blocked.step("addend", "OP-ADDEND")
    def _no_c(job, c):
        """c is dropped"""
        return ZERO

    (mutant,) = wrong.declared
    assert (mutant.name, mutant.fault, mutant.profiles) == ("no-c", "c is dropped", ("blocked",))
    assert mutant.answer(dot([(1, 1)], c=1)())["d"].tolist() == [[0x3F80_0000]]
