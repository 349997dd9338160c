"""Laws of sums of any number of terms, and of statements about every index."""

from stdmm_proofs.clauses.values import (
    ZERO,
    Num,
    Nums,
    Truths,
    add,
    are_finite,
    are_zero,
    every,
    multiply,
    total,
)
from stdmm_proofs.lemmas import algebra
from stdmm_proofs.logic.rules import Steps, given, induction, lemma, unfold
from stdmm_proofs.symbolic.definitions import fold, row
from stdmm_proofs.symbolic.paths import all_of, implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Real, Truth

MERGE = "exact-merge"


@lemma(algebra.THEOREM)
def each(truths: Truths, start: Int, stop: Int, k: Int) -> Steps:
    given(every(truths, start, stop), start <= k, k < stop)
    yield truths[k]
    induction()
    unfold(every)


@fold(lambda *_: 0)
def last_false(before: Int, truths: Truths, start: Int, k: Int) -> Int:
    return select(truths[k], before, k)


@lemma(algebra.THEOREM)
def all_or_one(truths: Truths, start: Int, stop: Int) -> Steps:
    k = last_false(truths, start, stop)
    yield every(truths, start, stop) | ((start <= k) & (k < stop) & no(truths[k]))
    induction()
    unfold(every, last_false)


def any_index(truths: Truths, start: Int, stop: Int) -> Int:
    """An index such that to show the truth there is to show it at every index."""
    all_or_one(truths, start, stop)
    return last_false(truths, start, stop)


@lemma(MERGE)
def sums_associate(x: Num, y: Num, z: Num) -> Steps:
    yield add(add(x, y), z) == add(x, add(y, z))
    unfold(add)


@lemma(MERGE)
def scales_distribute(x: Num, y: Num, scale: Num) -> Steps:
    given(no(scale.is_infinite))
    yield multiply(add(x, y), scale) == add(multiply(x, scale), multiply(y, scale))
    algebra.product_of_sum(x.real, y.real, scale.real)
    unfold(add, multiply)


@lemma("exact-product")
def products_associate(x: Num, y: Num, z: Num) -> Steps:
    yield multiply(multiply(x, y), z) == multiply(x, multiply(y, z))
    algebra.product_of_product(x.real, y.real, z.real)
    unfold(multiply)


@lemma(MERGE)
def total_in_parts(terms: Nums, start: Int, middle: Int, stop: Int) -> Steps:
    given(start <= middle, middle <= stop)
    first = total(terms, start, middle)
    yield total(terms, start, stop) == add(first, total(terms, middle, stop))
    induction("stop", "middle")
    sums_associate(first, total(terms, middle, stop - 1), terms[stop - 1])
    add(ZERO, first)
    unfold(total)


@row
def exchanged(terms: Nums, others: Nums, i: Int, k: Int) -> Truth:
    """The others are the terms, with those at i and i + 1 exchanged."""
    return others[k] == terms[select(k == i, i + 1, select(k == i + 1, i, k))]


@lemma(MERGE)
def total_in_any_order(terms: Nums, others: Nums, i: Int, start: Int, stop: Int) -> Steps:
    given(every(exchanged(terms, others, i), start, stop), start != i + 1)
    # Between the two, the sums agree up to the first.
    end = select((stop == i + 1) & (start <= i), i, stop)
    yield total(others, start, end) == total(terms, start, end)
    induction()
    before = total(terms, start, i)
    sums_associate(before, terms[i], terms[i + 1])
    sums_associate(before, terms[i + 1], terms[i])
    unfold(every, every, total, total)


@fold(lambda *_: 0)
def mass(before: Real, terms: Nums, start: Int, k: Int) -> Real:
    """The sum of the magnitudes of finite terms."""
    return before + terms[k].size


@lemma(MERGE)
def total_of_finite(terms: Nums, start: Int, stop: Int) -> Steps:
    whole, most = total(terms, start, stop), mass(terms, start, stop)
    yield all_of(
        [
            whole.is_finite == every(are_finite(terms), start, stop),
            implies(every(are_zero(terms), start, stop), whole.is_zero),
            (most >= 0) & implies(whole.is_finite, whole.size <= most),
        ]
    )
    induction()
    unfold(total, every, mass, add)


@lemma(MERGE)
def mass_in_parts(terms: Nums, start: Int, middle: Int, stop: Int) -> Steps:
    given(start <= middle, middle <= stop)
    yield mass(terms, start, stop) == mass(terms, start, middle) + mass(terms, middle, stop)
    induction("stop", "middle")
    unfold(mass)


@lemma(MERGE)
def mass_holds_each(terms: Nums, start: Int, stop: Int, k: Int) -> Steps:
    given(start <= k, k < stop)
    yield terms[k].size <= mass(terms, start, stop)
    induction()
    total_of_finite(terms, start, stop - 1)
    unfold(mass)
