"""`decide` gives only the code of the number in an interval."""

from typing import Any

from stdmm_proofs.clauses.functions import is_result, real
from stdmm_proofs.clauses.rounding import RNE, on_grid, rounded, step
from stdmm_proofs.clauses.values import finite, is_whole
from stdmm_proofs.lemmas import algebra, exponents, grid
from stdmm_proofs.lemmas.algebra import scaled_order, scaled_twice
from stdmm_proofs.lemmas.intervals import outward, units_above, units_below
from stdmm_proofs.lemmas.rounding_laws import steps_are_monotonic
from stdmm_proofs.logic.intervals import Bounds, Interval, Result, a_result, ends, is_held
from stdmm_proofs.logic.objects import Optional, Present, a_value
from stdmm_proofs.logic.patterns import Such
from stdmm_proofs.logic.rules import (
    Steps,
    after_call,
    by_cases,
    contract,
    given,
    lemma,
    repetition,
    unfold,
)
from stdmm_proofs.symbolic.definitions import defined
from stdmm_proofs.symbolic.paths import all_of, select
from stdmm_proofs.symbolic.unbounded import INTEGERS, Int, Real, Truth, floor, scaled

THEOREM = "interval-decision"
CODE_OR_NONE = Optional(INTEGERS, int)


def nearest(r: Any, format: Any) -> Any:
    return rounded(finite(r), format, RNE, False)


def nearest_step(r: Any, format: Any) -> Any:
    """r rounded as if the exponent had no top."""
    return on_grid(r, step(r, format), RNE)


def inner_ends(low: Any, high: Any, format: Any) -> tuple[Any, Any]:
    """The first and the last midpoint of a half step that the ends reach, or the one number."""
    below, above = outward(low, high, 1 - format.finest)
    inside = select(below == above, 0, 1)
    return tuple(scaled(n, format.finest - 2) for n in (2 * below + inside, 2 * above - inside))


@defined
def is_decided(code: Int, low: Real, high: Real, format: Result) -> Truth:
    """Both inner ends have this code, and they are on one side of zero."""
    a, b = inner_ends(low, high, format)
    return all_of(is_result(code, real(r), format) for r in (a, b)) & ((a < 0) == (b < 0))


@contract(THEOREM, "values.finite")
def signed_units(units: Int, n: Int) -> Steps:
    """As `from_units`, with the sign of a zero."""
    yield a_value(finite(scaled(units, n)), lambda x: x.negative == (units < 0))
    algebra.scaled_opposite(units, n)


@contract(THEOREM, "intervals.decide")
def decide(x: Interval, format: Result) -> Steps:
    yield Such(CODE_OR_NONE, lambda code: code.absent | is_decided(code.item, *ends(x), format))
    scaled_order(*ends(x), 1 - format.finest)
    unfold(is_decided, units_below, units_above)


@lemma(THEOREM)
def between_rounds_alike(a: Real, r: Real, b: Real, format: Result) -> Steps:
    given(a <= r, r <= b, (a < 0) == (b < 0), nearest(a, format) == nearest(b, format))
    yield nearest(r, format) == nearest(a, format)
    steps_are_monotonic(a, r, format, RNE)
    steps_are_monotonic(r, b, format, RNE)
    for v in a, b:
        grid.lands_on_grid(v, step(v, format), RNE)
    unfold(rounded)


def midpoint(r: Any, n: Any) -> Any:
    """In units of 2^(n - 1): r if it is a multiple of 2^n, or else the midpoint of the nearest."""
    return 2 * floor(scaled(r, -n)) + select(is_whole(scaled(r, -n)), 0, 1)


@lemma(THEOREM)
def midpoint_is_alike(r: Real, n: Int) -> Steps:
    middle = scaled(midpoint(r, n), n - 1)
    yield exponents.are_alike(abs(r), abs(middle), n) & ((r < 0) == (middle < 0))
    scaled_twice(midpoint(r, n), n - 1, -n)
    scaled(midpoint(r, n), -1)
    for v in r, middle:
        algebra.scaled_opposite(v, -n)
        by_cases(*(floor(scaled(abs(v), -n)) + floor(scaled(r, -n)) + more for more in (0, 1)))


@lemma(THEOREM)
def decided_is_right(code: Int, r: Real, low: Real, high: Real, format: Result) -> Steps:
    given(is_held(r, low, high), is_decided(code, low, high, format))
    yield is_result(code, real(r), format)
    n, (a, b) = format.finest - 1, inner_ends(low, high, format)
    below, above = outward(low, high, -n)
    inside, middle = select(below == above, 0, 1), scaled(midpoint(r, n), n - 1)
    midpoint_is_alike(r, n)
    grid.alike_round_alike(r, middle, n, format, RNE, False)
    between_rounds_alike(a, middle, b, format)
    scaled_order(low, r, -n)
    scaled_order(r, high, -n)
    scaled_order(2 * below + inside, midpoint(r, n), n - 1)
    scaled_order(midpoint(r, n), 2 * above - inside, n - 1)
    by_cases(floor(scaled(r, -n)) - above, below - above)
    unfold(is_decided, units_below, units_above)


@lemma(THEOREM)
def decision_is_right(x: Interval, r: Real, format: Result) -> Steps:
    given(is_held(r, *ends(x)))
    code = decide(x, format)
    yield code.absent | is_result(code.item, real(r), format)
    decided_is_right(code.item, r, *ends(x), format)


@contract(THEOREM, "intervals.rounded", returns=Present())
def rounded_once(r: Bounds, format: Result) -> Steps:
    """Nothing falls in its loop, so this and all that rests on it say only: if it returns."""
    yield a_result(real(r), format)
    repetition("rounded", Such(INTEGERS, lambda bits: bits > 0))

    def use_lemmas(_: Any) -> None:
        for use in is_decided.uses():
            code, low, high, _ = use.arguments
            decided_is_right(code, r, low, high, format)

    after_call("intervals.decide", use_lemmas)
