"""`decide` gives a code unless zero or a tie lies strictly between the ends."""

from typing import Any

from stdmm_proofs.clauses.functions import is_tie
from stdmm_proofs.clauses.rounding import RNE, on_grid, rounded, rounds_up, step
from stdmm_proofs.clauses.values import e, is_multiple, two_to
from stdmm_proofs.lemmas import algebra, codes, exponents, grid
from stdmm_proofs.lemmas.algebra import in_units, scaled_order, scaled_twice
from stdmm_proofs.lemmas.decisions import CODE_OR_NONE, inner_ends, nearest, nearest_step
from stdmm_proofs.lemmas.encoding import binade_step
from stdmm_proofs.lemmas.exponents import exponent_against
from stdmm_proofs.lemmas.intervals import outward, units_above, units_below
from stdmm_proofs.lemmas.rounding_laws import steps_are_monotonic
from stdmm_proofs.logic.intervals import Interval, Result, ends
from stdmm_proofs.logic.patterns import Such
from stdmm_proofs.logic.rules import (
    Steps,
    after_call,
    by_cases,
    contract,
    given,
    lemma,
    unfold,
)
from stdmm_proofs.symbolic.definitions import defined
from stdmm_proofs.symbolic.integer import maximum
from stdmm_proofs.symbolic.paths import implies, select
from stdmm_proofs.symbolic.unbounded import Real, Truth, exponent, floor, scaled

THEOREM = "interval-settles"


def tie_above(w: Any, format: Any) -> Any:
    return w + two_to(binade_step(w, format) - 1)


@lemma(THEOREM)
def rounds_down_until_the_tie(w: Real, r: Real, format: Result) -> Steps:
    q, tie = binade_step(w, format), tie_above(w, format)
    given(w >= 0, is_multiple(w, q), w <= r, r <= tie)
    yield select(r == tie, is_tie(r, format), nearest_step(r, format) == w)
    top = q + format.p
    exponent_against(w, top)
    exponent_against(r, top)
    exponents.exponent_order(w, r)
    exponents.units_are_a_multiple(1, top, q)
    for x, y in (w, r), (r, tie), (w, two_to(top)), (r, two_to(top)):
        scaled_order(x, y, -q)
    algebra.scaled_sum(w, two_to(q - 1), -q)
    scaled_twice(1, q - 1, -q)
    two_to(-1)
    scaled_twice(w, -q, q)
    unfold(on_grid, rounds_up)


@lemma(THEOREM)
def lands_on_its_own_step(r: Real, format: Result) -> Steps:
    given(r > 0)
    w, q = nearest_step(r, format), step(r, format)
    own = binade_step(w, format)
    yield (w >= 0) & is_multiple(w, own) & (q <= own)
    top = maximum(e(r), format.emin) + 1
    grid.lands_on_grid(r, q, RNE)
    for n in e(r), top:
        grid.never_crosses_a_power(r, q, RNE, n)
        exponent_against(r, n)
        exponent_against(w, n)
    exponent(1)
    exponents.exponent_of_scaled(1, top)
    exponents.units_are_a_multiple(1, top, own)
    exponents.multiple_of_finer(w, q, own)


@lemma(THEOREM)
def tie_between(a: Real, b: Real, format: Result) -> Steps:
    given(a > 0, a <= b, nearest_step(a, format) != nearest_step(b, format))
    w = nearest_step(a, format)
    tie, q, own = tie_above(w, format), step(a, format), binade_step(w, format)
    yield is_tie(tie, format) & (a <= tie) & (tie <= b)
    lands_on_its_own_step(a, format)
    for r in w, b, tie:
        rounds_down_until_the_tie(w, r, format)
    steps_are_monotonic(a, b, format, RNE)
    steps_are_monotonic(b, w, format, RNE)
    grid.rounding_error(a, q, RNE)
    algebra.scaling_grows(1, q, own)
    scaled_twice(1, own - 1, 1)


@lemma(THEOREM)
def ties_are_half_steps(r: Real, format: Result) -> Steps:
    given(is_tie(r, format))
    yield is_multiple(r, format.finest - 1)
    q = step(r, format)
    scaled_twice(abs(r), -q, 1)
    by_cases(floor(scaled(abs(r), 1 - q)) - 2 * floor(scaled(abs(r), -q)) - 1)
    exponents.multiple_of_finer(abs(r), q - 1, format.finest - 1)
    algebra.scaled_opposite(r, 1 - format.finest)
    by_cases(floor(scaled(r, 1 - format.finest)) + floor(scaled(abs(r), 1 - format.finest)))


def first_tie(a: Any, b: Any, format: Any) -> Any:
    """The first that is met on the way out from zero."""
    size = tie_above(nearest_step(select(a < 0, -b, a), format), format)
    return select(a < 0, -size, size)


@lemma(THEOREM)
def steps_are_symmetric(r: Real, format: Result) -> Steps:
    yield nearest_step(-r, format) == -nearest_step(r, format)
    unfold(on_grid, rounds_up)


@lemma(THEOREM)
def signed_tie_between(a: Real, b: Real, format: Result) -> Steps:
    given(a <= b, (a > 0) | (b < 0), nearest(a, format) != nearest(b, format))
    tie = first_tie(a, b, format)
    yield is_tie(tie, format) & (a <= tie) & (tie <= b)
    tie_between(select(a < 0, -b, a), select(a < 0, -a, b), format)
    steps_are_symmetric(a, format)
    steps_are_symmetric(b, format)
    unfold(rounded)


@defined
def is_open(low: Real, high: Real, format: Result) -> Truth:
    a, b = inner_ends(low, high, format)
    return ((low < 0) & (high > 0)) | (
        ((a < 0) == (b < 0)) & (nearest(a, format) != nearest(b, format))
    )


@contract(THEOREM, "intervals.decide")
def only_ties_stay_open(x: Interval, format: Result) -> Steps:
    yield Such(CODE_OR_NONE, lambda code: implies(code.absent, is_open(*ends(x), format)))
    a, _ = inner_ends(*ends(x), format)
    found: list[Any] = []

    def compare(code: Any) -> None:
        if found:
            codes.one_code_each(found[-1], code, nearest(a, format), format, a < 0)
        found.append(code)

    after_call("rounding.convert", compare)
    scaled_order(*ends(x), 1 - format.finest)
    unfold(is_open, units_below, units_above)


@lemma(THEOREM)
def decision_is_reached(x: Interval, format: Result) -> Steps:
    (low, high), n = ends(x), format.finest - 1
    a, b = inner_ends(low, high, format)
    tie = first_tie(a, b, format)
    has_tie = is_tie(tie, format) & (low < tie) & (tie < high)
    yield implies(only_ties_stay_open(x, format).absent, ((low < 0) & (high > 0)) | has_tie)
    below, above = outward(low, high, -n)
    signed_tie_between(a, b, format)
    ties_are_half_steps(tie, format)
    scaled_order(low, high, -n)
    scaled_order(2 * below + 1, 2 * above - 1, n - 1)
    for end, units in (low, 2 * below + 1), (high, 2 * above - 1):
        scaled_order(end, tie, -n)
        in_units(tie, units, n - 1)
    scaled_twice(tie, -n, 1)
    by_cases(floor(scaled(tie, -n)) - above, below - above)
    unfold(is_open, units_below, units_above)
