"""Four ways to change the operands of `blocked`, and what each does to one run."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from stdmm_proofs.clauses import product as text
from stdmm_proofs.clauses.product import (
    WINDOW,
    Operands,
    all_finite,
    all_zero,
    products,
    run_sum,
    scaled_run,
    scales,
    terms,
    units,
    window,
)
from stdmm_proofs.clauses.values import ZERO, Num, add, at_most, every, multiply, total
from stdmm_proofs.lemmas import algebra, exact, monotonic, sums
from stdmm_proofs.lemmas.scales import scales_are_shared
from stdmm_proofs.logic.rules import Steps, given, induction, lemma, unfold
from stdmm_proofs.symbolic.choices import OneOf, Record
from stdmm_proofs.symbolic.definitions import row
from stdmm_proofs.symbolic.integer import minimum
from stdmm_proofs.symbolic.paths import all_of, any_of, implies, no, select
from stdmm_proofs.symbolic.unbounded import INTEGERS, Int, Truth

THEOREM = "blocked-runs"


class Relation(NamedTuple):
    name: str
    holds: Callable[[Any, Any], Any]


SAME = Relation("same", lambda x, y: x == y)
OPPOSITE = Relation("opposite", lambda x, y: -x == y)
AT_MOST = Relation("at-most", at_most)
Related = Annotated[Any, OneOf(SAME, OPPOSITE, AT_MOST)]
Mirrored = Annotated[Any, OneOf(SAME, OPPOSITE)]


class Pair(NamedTuple):
    """Operands of `length`, and changed ones from index `shift`, of `longer`. `i` is an index."""

    a: Any
    b: Any
    a2: Any
    b2: Any
    length: Any
    longer: Any
    shift: Any
    i: Any

    @property
    def rows(self) -> list[Any]:
        return [x.elements for x in self[:4]]


Pairs = Annotated[Any, Record(Pair, *[Operands()] * 4, *[INTEGERS] * 4)]


def is_aligned(k: Any, length: Any) -> Any:
    return any_of((length == n) & (k % n == 0) for n in algebra.LENGTHS)


def is_run(pair: Any, start: Any, stop: Any) -> Any:
    run = text.run_length(pair.a, pair.b)
    is_inside = (start >= 0) & (start < pair.longer) & is_aligned(start, run)
    return is_inside & (stop == minimum(start + run, pair.longer))


def runs_relate(relation: Any, pair: Any, start: Any, stop: Any) -> Any:
    old = scaled_run(pair.a, pair.b, start, minimum(stop, pair.length))
    new = scaled_run(pair.a2, pair.b2, start + pair.shift, stop + pair.shift)
    return relation.holds(select(start < pair.length, old, ZERO), new)


def is_comparable(pair: Any) -> Any:
    """Both have the same blocks, runs and accumulator."""
    (a, b, a2, b2), formats = pair[:4], [x.format for x in pair[:4]]
    return all_of(
        [
            text.block_length(*formats[:2]) == text.block_length(*formats[2:]),
            text.accumulator_format(*formats[:2]) == text.accumulator_format(*formats[2:]),
            text.run_length(a, b) == text.run_length(a2, b2),
            (pair.length >= 0) & (pair.length <= pair.longer),
        ]
    )


@row
def are_copied(relation: Mirrored, pair: Pairs, k: Int) -> Truth:
    """The scales are kept, and one element is kept while the other is so related.

    Beyond the first operands' end, the product is zero and the scales are finite.
    """
    (x, y, x2, y2), j, is_so = pair.rows, k + pair.shift, relation.holds
    kept = (is_so(x[k], x2[j]) & (y[k] == y2[j])) | ((x[k] == x2[j]) & is_so(y[k], y2[j]))
    new = scales(pair.a2, pair.b2, j)
    is_padding = products(x2, y2)[j].is_zero & new.is_finite
    return select(k < pair.length, kept & (scales(pair.a, pair.b, k) == new), is_padding)


def agree(relation: Any, pair: Any, unit: Any, old: tuple[Any, Any], new: tuple[Any, Any]) -> Any:
    """All that 7.2 reads of the two runs is the same, or the opposite."""
    (x, y, x2, y2), sign = pair.rows, 1 if relation is SAME else -1
    return all_of(
        [
            all_finite(x, y, *old) == all_finite(x2, y2, *new),
            all_zero(x, y, *old) == all_zero(x2, y2, *new),
            all_zero(x, y, *old)
            | (window(x, y, *old) == window(x2, y2, *new))
            | no(all_finite(x, y, *old)),
            implies(
                all_finite(x, y, *old),
                sign * units(products(x, y), unit, *old) == units(products(x2, y2), unit, *new),
            ),
            relation.holds(total(products(x, y), *old), total(products(x2, y2), *new)),
        ]
    )


@lemma(THEOREM)
def product_of_opposite(x: Num, y: Num) -> Steps:
    yield multiply(-x, y) == -multiply(x, y)
    algebra.product_of_sum(x.real, -x.real, y.real)
    unfold(multiply)


@lemma(THEOREM)
def zero_times(x: Num) -> Steps:
    given(x.is_finite)
    yield multiply(ZERO, x).is_zero
    unfold(multiply)


@lemma(THEOREM, each="relation")
def copies_agree(relation: Mirrored, pair: Pairs, unit: Int, start: Int, stop: Int) -> Steps:
    given(every(are_copied(relation, pair), 0, pair.longer), start >= 0, stop <= pair.longer)
    old, new = (start, minimum(stop, pair.length)), (start + pair.shift, stop + pair.shift)
    yield agree(relation, pair, unit, old, new)
    induction()
    (x, y, _, _), k = pair.rows, stop - 1
    sums.each(are_copied(relation, pair), 0, pair.longer, k)
    if relation is OPPOSITE:
        product_of_opposite(x[k], y[k])
        product_of_opposite(y[k], x[k])
        algebra.scaled_opposite(multiply(x[k], y[k]).real, -unit)
    unfold(window, every, units, total, add, multiply)


def is_copy(relation: Any) -> Callable[[Any], Any]:
    return lambda pair: every(are_copied(relation, pair), 0, pair.longer)


@lemma(THEOREM, each="relation")
def copied_run(relation: Mirrored, pair: Pairs, start: Int, stop: Int) -> Steps:
    given(is_comparable(pair), is_copy(relation)(pair), is_run(pair, start, stop))
    yield runs_relate(relation, pair, start, stop)
    (x, y, _, _), old = pair.rows, (start, minimum(stop, pair.length))
    unit, scale = window(x, y, *old) - WINDOW, scales(pair.a, pair.b, start)
    copies_agree(relation, pair, unit, start, stop)
    sums.each(are_copied(relation, pair), 0, pair.longer, start)
    algebra.scaled_opposite(units(products(x, y), unit, *old), unit)
    for first, second in (
        (x[start], y[start]),
        (y[start], x[start]),
        (run_sum(x, y, *old), scale),
        (products(x, y)[start], scale),
    ):
        product_of_opposite(first, second)
    zero_times(scales(pair.a2, pair.b2, start + pair.shift))
    unfold(scaled_run, run_sum, every)


@row
def are_exchanged(pair: Pairs, k: Int) -> Truth:
    (x, y, x2, y2), i = pair.rows, pair.i
    has_scales = scales(pair.a, pair.b, k) == scales(pair.a2, pair.b2, k)
    return sums.exchanged(x, x2, i)[k] & sums.exchanged(y, y2, i)[k] & has_scales


def is_exchange(pair: Any) -> Any:
    """The elements at i and i + 1, which lie in one run, are exchanged."""
    is_within = no(is_aligned(pair.i + 1, text.run_length(pair.a, pair.b))) & (
        pair.i + 1 < pair.length
    )
    return is_in_place(pair) & is_within & every(are_exchanged(pair), 0, pair.length)


def is_in_place(pair: Any) -> Any:
    return (pair.shift == 0) & (pair.length == pair.longer)


@lemma(THEOREM)
def exchanges_agree(pair: Pairs, unit: Int, start: Int, stop: Int) -> Steps:
    given(every(are_exchanged(pair), 0, pair.length), start >= 0, stop <= pair.length)
    i = pair.i
    given(start != i + 1)
    span = start, select((stop == i + 1) & (start <= i), i, stop)
    yield agree(SAME, pair, unit, span, span)
    induction()
    each = products(*pair.rows[:2])
    for k in stop - 1, stop - 2:
        sums.each(are_exchanged(pair), 0, pair.length, k)
    sums.sums_associate(total(each, start, i), each[i], each[i + 1])
    sums.sums_associate(total(each, start, i), each[i + 1], each[i])
    unfold(window, window, every, every, units, units, total, total)


@lemma(THEOREM)
def exchanged_run(pair: Pairs, start: Int, stop: Int) -> Steps:
    given(is_comparable(pair), is_exchange(pair), is_run(pair, start, stop))
    yield runs_relate(SAME, pair, start, stop)
    exchanges_agree(pair, window(*pair.rows[:2], start, stop) - WINDOW, start, stop)
    sums.each(are_exchanged(pair), 0, pair.length, start)
    unfold(scaled_run, run_sum)


@row
def keep_scales(pair: Pairs, k: Int) -> Truth:
    return scales(pair.a, pair.b, k) == scales(pair.a2, pair.b2, k)


def is_rise(pair: Any) -> Any:
    """One element at index i changes, so that its term does not fall."""
    old, new = terms(pair.a, pair.b)[pair.i], terms(pair.a2, pair.b2)[pair.i]
    return all_of(
        [
            is_in_place(pair) & at_most(old, new),
            every(monotonic.differ_at(*pair.rows, pair.i), 0, pair.length),
            every(keep_scales(pair), 0, pair.length),
            *(exact.holds_its_format(x, pair.length) for x in pair[:4]),
        ]
    )


@lemma(THEOREM)
def others_agree(pair: Pairs, unit: Int, start: Int, stop: Int) -> Steps:
    differences = monotonic.differ_at(*pair.rows, pair.i)
    given(every(differences, 0, pair.length), start >= 0, stop <= pair.length)
    given((pair.i < start) | (pair.i >= stop))
    yield agree(SAME, pair, unit, (start, stop), (start, stop))
    induction()
    sums.each(differences, 0, pair.length, stop - 1)
    unfold(window, every, units, total)


@lemma(THEOREM)
def scale_keeps_order(x: Num, y: Num, x_sum: Num, y_sum: Num, scale: Num) -> Steps:
    given(monotonic.follows(x, y, x_sum, y_sum), no(scale.is_infinite))
    given(at_most(multiply(x, scale), multiply(y, scale)))
    yield at_most(multiply(x_sum, scale), multiply(y_sum, scale))
    algebra.product_order(x.real, y.real, scale.real)
    algebra.product_order(x_sum.real, y_sum.real, scale.real)
    unfold(multiply)


@lemma(THEOREM)
def risen_run(pair: Pairs, start: Int, stop: Int) -> Steps:
    given(is_comparable(pair), is_rise(pair), is_run(pair, start, stop))
    yield runs_relate(AT_MOST, pair, start, stop)
    (x, y, x2, y2), i = pair.rows, pair.i
    others_agree(pair, window(x, y, start, stop) - WINDOW, start, stop)
    monotonic.run_is_monotonic(*pair[:4], i, pair.length, start, stop)
    scales_are_shared(pair.a, pair.b, start, i)
    for k in start, i:
        sums.each(keep_scales(pair), 0, pair.length, k)
    sums.each(monotonic.differ_at(x, y, x2, y2, i), 0, pair.length, start)
    both = run_sum(x, y, start, stop), run_sum(x2, y2, start, stop)
    scale_keeps_order(products(x, y)[i], products(x2, y2)[i], *both, scales(pair.a, pair.b, i))
    unfold(scaled_run, run_sum)


class Change(NamedTuple):
    """Where `is_made` holds of a pair, `use_lemma` shows that its runs are in this relation."""

    name: str
    relation: Relation
    is_made: Callable[[Any], Any]
    use_lemma: Callable[..., Any]


COPY = Change("copy", SAME, is_copy(SAME), lambda *run: copied_run(SAME, *run))
NEGATION = Change("negation", OPPOSITE, is_copy(OPPOSITE), lambda *run: copied_run(OPPOSITE, *run))
EXCHANGE = Change("exchange", SAME, is_exchange, exchanged_run)
RISE = Change("rise", AT_MOST, is_rise, risen_run)
Changed = Annotated[Any, OneOf(COPY, NEGATION, EXCHANGE, RISE)]
