"""The rules of proof refuse what does not follow."""

import pytest

from stdmm_proofs import checking
from stdmm_proofs.clauses.product import products, scale
from stdmm_proofs.clauses.values import NAN, ZERO, add, every, finite, multiply, total
from stdmm_proofs.lemmas import algebra, blocked, blocked_laws, exact, values
from stdmm_proofs.logic import rules
from stdmm_proofs.logic.intervals import Bounds, Result
from stdmm_proofs.logic.objects import VALUE, Present, Value, a_value, meaning
from stdmm_proofs.logic.operands import ValueList
from stdmm_proofs.logic.patterns import Such
from stdmm_proofs.logic.rules import (
    contract,
    given,
    induction,
    invariant,
    lemma,
    repetition,
    unfold,
)
from stdmm_proofs.mutations import Mutation
from stdmm_proofs.query import LEMMAS
from stdmm_proofs.symbolic.unbounded import INTEGERS, Int, Real, scaled


@pytest.fixture(autouse=True)
def forget_trials():
    count = len(rules._RULES)
    yield
    for rule in rules._RULES[count:]:
        del LEMMAS[rule.name]
    del rules._RULES[count:]


def verdict(rule, *edits):
    return checking.Posed(LEMMAS[rule.name], (), *edits).check().verdict


@pytest.mark.parametrize(("least", "expected"), [(0, "holds"), (-1, "refuted")])
def test_a_lemma_gives_nothing_unless_its_premise_is_met(least, expected):
    @lemma("trial")
    def trial(r: Real, n: Int):
        given(r >= least)
        yield 2 * scaled(r, n) <= scaled(r, n + 2)
        algebra.scaling_grows(r, n, n + 2)

    assert verdict(trial) == expected


def test_induction_needs_its_base():
    @lemma("trial")
    def trial(n: Int):
        given(n >= 0)
        yield n > 0
        induction("n", None)

    assert verdict(trial) == "refuted"


def test_a_lemma_cannot_use_itself():
    @lemma("trial")
    def trial(n: Int):
        yield n > 0
        trial(n)

    with pytest.raises(LookupError, match="does not come before"):
        verdict(trial)


def test_a_real_is_not_taken_for_an_integer():
    @lemma("trial")
    def trial(r: Real):
        yield True
        algebra.doubling_keeps_whole(r, 0)

    with pytest.raises(TypeError, match="not an integer"):
        verdict(trial)


def test_a_call_has_to_meet_the_contracts_premise():
    @lemma("trial")
    def trial(x: Value):
        values.floor_log2(x)
        yield True

    assert verdict(trial) == "refuted"


@pytest.mark.parametrize(
    "wrong",
    [
        lambda k: a_value(NAN),  # It is kept by each step, and false at the start.
        lambda k: a_value(ZERO),  # It is true at the start, and not kept.
        lambda k: Such(VALUE, lambda x: (meaning(x) == ZERO) & (k < 1000)),
        lambda k: Such(VALUE, lambda x: False),
    ],
)
def test_a_false_invariant_proves_nothing(wrong):
    @contract("trial", "exact.sum_of_products")
    def trial(a: ValueList, b: ValueList):
        exact.paired(a, b)
        yield Such(VALUE, lambda _: True)
        invariant("total", wrong)
        unfold(add)

    assert verdict(trial) == "refuted"


def test_a_slip_at_one_far_index_is_found():
    @contract("trial", "exact.sum_of_products")
    def trial(a: ValueList, b: ValueList):
        x, y, start, stop = exact.paired(a, b)
        yield a_value(total(products(x, y), start, stop))
        invariant("total", lambda k: a_value(total(products(x, y), start, start + k)))
        unfold(total)

    slip = Mutation("", "exact", "map(multiply, a, b)", "map(multiply, a[:1000003], b)")
    assert (verdict(trial), verdict(trial, slip)) == ("holds", "refuted")


def test_a_loop_that_is_not_a_plain_fold_is_refused():
    early = Mutation("", "values", "result = add(result, term)", "return term")
    with pytest.raises(TypeError, match="not a plain fold"):
        verdict(exact.sum_of_products, early)


def test_a_fault_behind_a_comparison_by_identity_is_not_proved():
    hidden = Mutation("", "blocked", "return 8\n", "return 7 if a is TF32 else 8\n")
    with pytest.raises(TypeError, match="compares by identity"):
        verdict(blocked.block_length, hidden)


@pytest.mark.parametrize(
    "law", ["order_in_a_run", "trailing_zeros", "other_formats", "negated", "risen", "two_calls"]
)
def test_premises_about_every_index_can_be_met_by_operands_that_are_not_zero(law):
    rule = getattr(blocked_laws, law)

    @lemma("trial")
    def trial():
        drawn = {name: kind.draw(name) for name, kind in rule.kinds.items()}
        a, b, a2 = drawn["a"], drawn["b"], drawn["a2"]
        given(rule.stated(drawn)[0], a.length == 2, a2.length >= 1, a2.length <= 3)
        given(*(x.side.elements[k] == finite(k + 1) for x in (a, b) for k in (0, 1)))
        given(*(exact.holds_its_format(x.side, x.length) for x in (a, b, a2, drawn["b2"])))
        yield True
        unfold(every, every, every, every, scale, multiply)

    assert verdict(trial) == "holds"


@pytest.mark.parametrize(
    ("is_kept", "falling", "expected"),
    [
        (lambda bits: bits > 0, None, "holds"),
        (lambda bits: bits > 64, None, "refuted"),  # It is kept, and false at the start.
        (lambda bits: bits == 64, None, "refuted"),  # It is true at the start, and not kept.
        (lambda bits: False, None, "refuted"),
        (lambda bits: bits > 0, lambda bits: bits, "refuted"),
        (lambda bits: bits > 0, lambda bits: -bits, "refuted"),  # It falls for ever.
    ],
)
def test_a_while_loop_needs_a_true_invariant_and_a_true_end(is_kept, falling, expected):
    @contract("trial", "intervals.rounded", returns=Present())
    def trial(r: Bounds, format: Result):
        yield Such(INTEGERS, lambda _: True)
        repetition("rounded", Such(INTEGERS, is_kept), falling=falling)

    assert verdict(trial) == expected


def test_a_while_loop_is_refused_in_a_function_without_a_contract():
    @lemma("trial")
    def trial(n: Int):
        yield True
        repetition("whole_root", Such(INTEGERS, lambda _: True))
        rules.core().run("series.whole_root", n)

    with pytest.raises(TypeError, match="needs a contract of its own"):
        verdict(trial)
