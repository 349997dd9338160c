"""What follows from clause 4: order, symmetry, thresholds, double rounding and error."""

from typing import Annotated, Any

from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.formats import Formats
from stdmm_proofs.clauses.rounding import (
    MODES,
    RTO,
    How,
    Rounding,
    is_in_range,
    on_grid,
    rounded,
    rounds_up,
    step,
    whole_steps,
)
from stdmm_proofs.clauses.table import TWO
from stdmm_proofs.clauses.values import Num, at_most, e, finite, two_to
from stdmm_proofs.lemmas import algebra, codes, exponents, grid
from stdmm_proofs.lemmas.codes import Destination
from stdmm_proofs.lemmas.rounding import convert, round_to
from stdmm_proofs.lemmas.values import is_finite
from stdmm_proofs.logic.objects import Mode, Value, meaning, signed, size
from stdmm_proofs.logic.rules import Steps, by_cases, given, induction, lemma, unfold
from stdmm_proofs.symbolic.definitions import fold
from stdmm_proofs.symbolic.integer import maximum
from stdmm_proofs.symbolic.paths import any_of, implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Real, Truth, floor, scaled

_FLOATING = [x.name for x in table.TABLE if x.name != "e8m0" and not x.is_fixed]
Floating = Annotated[Any, Formats(*_FLOATING)]
WithNaN = Annotated[Any, Formats(*(x for x in _FLOATING if table.ENTRIES[x].has_nan))]


@lemma("rounding-monotonic")
def grid_is_monotonic(x: Real, y: Real, q: Int, how: Mode) -> Steps:
    given(x <= y)
    yield on_grid(x, q, how) <= on_grid(y, q, how)
    algebra.scaled_order(abs(x), abs(y), -q)
    algebra.scaled_order(whole_steps(x, q, how), whole_steps(y, q, how), q)
    unfold(on_grid, rounds_up)


@lemma("rounding-monotonic")
def steps_are_monotonic(x: Real, y: Real, format: Destination, how: Mode) -> Steps:
    given(x <= y)
    yield on_grid(x, step(x, format), how) <= on_grid(y, step(y, format), how)
    grid_is_monotonic(x, y, step(x, format), how)
    exponents.exponent_order(abs(x), abs(y))
    exponents.exponent_order(abs(y), abs(x))
    # Where the steps differ, a power of two lies between, and is on both grids.
    between = maximum(e(x), e(y))
    for v in x, y:
        grid.lands_on_grid(v, step(v, format), how)
        grid.never_crosses_a_power(v, step(v, format), how, between)
        exponents.exponent_against(abs(v), between)


@lemma("rounding-monotonic")
def round_is_monotonic(x: Num, y: Num, format: Destination, how: Mode, saturate: Truth) -> Steps:
    given(at_most(x, y))
    yield at_most(rounded(x, format, how, saturate), rounded(y, format, how, saturate))
    steps_are_monotonic(x.real, y.real, format, how)
    for v in x, y:
        grid.lands_on_grid(v.real, step(v.real, format), how)
    unfold(rounded)


@lemma("rounding-monotonic")
def rounding_keeps_order(
    x: Value, y: Value, format: Destination, how: Mode, saturate: Truth
) -> Steps:
    given(at_most(meaning(x), meaning(y)))
    yield at_most(*(meaning(round_to(z, format, how, saturate)) for z in (x, y)))
    round_is_monotonic(meaning(x), meaning(y), format, how, saturate)


def mirrored(how: Any) -> Rounding:
    """With rup and rdn exchanged."""
    up, down = MODES.admit("rup"), MODES.admit("rdn")
    return how._replace(mode=select(how.mode == up, down, select(how.mode == down, up, how.mode)))


def is_symmetric_at(v: Any, format: Any, how: Any) -> Any:
    is_within = v.is_finite & (abs(on_grid(v.real, step(v.real, format), how)) <= format.greatest)
    return (format.least < 0) & (no(format.is_fixed) | is_within)


@lemma("rounding-symmetric")
def round_is_symmetric(v: Num, format: Destination, how: How, saturate: Truth) -> Steps:
    given(is_symmetric_at(v, format, how))
    yield rounded(-v, format, mirrored(how), saturate) == -rounded(v, format, how, saturate)
    unfold(rounded, on_grid, rounds_up)


@lemma("rounding-symmetric")
def rounding_is_odd(x: Value, y: Value, format: Destination, how: How, saturate: Truth) -> Steps:
    given(meaning(y) == -meaning(x), is_symmetric_at(meaning(x), format, how))
    opposite = meaning(round_to(y, format, mirrored(how), saturate))
    yield opposite == -meaning(round_to(x, format, how, saturate))
    round_is_symmetric(meaning(x), format, how, saturate)


@lemma("rounding-overflow", each="format")
def thresholds(x: Value, format: WithNaN, how: Mode) -> Steps:
    given(is_finite(x), (format.least < 0) | no(x.negative))
    v, top, last = signed(x), format.greatest, format.emax - format.t
    midpoint, is_odd = top + TWO ** (last - 1), top / TWO**last % 2 == 1
    overflows = any_of(
        [
            (how.mode == "rna") & (size(x) >= midpoint),
            (how.mode == "rne") & ((size(x) > midpoint) | ((size(x) == midpoint) & is_odd)),
            select(x.negative, how.mode == "rdn", how.mode == "rup") & (size(x) > top),
        ]
    )
    result = meaning(round_to(x, format, how, False))
    is_limit = implies(result.is_finite & (size(x) > top), result.size == top)
    yield (result.is_finite == no(overflows)) & is_limit
    q = step(v, format)
    grid.stays_in_range(v, format, how)
    exponents.exponent_between(size(x), format.emax)
    grid.never_crosses_a_power(v, q, how, e(v))
    algebra.scaling_grows(1, format.emax + 1, e(v))
    exponents.exponent_against(size(x), e(v))
    scaled(size(x), -last)
    scaled(whole_steps(v, q, how), last)
    unfold(rounded, on_grid, rounds_up)


@lemma("rounding-to-odd")
def odd_keeps_what_is_read(v: Real, q: Int) -> Steps:
    r = on_grid(v, q, RTO)
    yield exponents.are_alike(abs(v), abs(r), q + 1) & ((v < 0) == (r < 0))
    algebra.scaled_twice(abs(v), -q, -1)
    algebra.scaled_twice(whole_steps(v, q, RTO), q, -q - 1)
    scaled(whole_steps(v, q, RTO), -1)
    for z in v, r:
        half = floor(scaled(abs(z), -q - 1))
        by_cases(*(floor(scaled(abs(v), -q)) - 2 * half - more for more in (0, 1)))
    unfold(on_grid, rounds_up)


@lemma("rounding-to-odd")
def double_rounding(x: Value, y: Value, format: Destination, how: Mode, saturate: Truth) -> Steps:
    q = step(signed(x), format)
    given(is_finite(x), meaning(y) == finite(on_grid(signed(x), q - 2, RTO)))
    given(x.negative == y.negative)
    once, twice = (convert(z, format, how, saturate) for z in (x, y))
    yield once == twice
    odd_keeps_what_is_read(signed(x), q - 2)
    grid.alike_round_alike(signed(x), signed(y), q - 1, format, how, saturate)
    grid.fixed_range(signed(x), format)
    codes.one_code_each(once, twice, rounded(meaning(x), format, how, saturate), format, x.negative)


@fold(lambda *_: 0)
def times_up(before: Int, steps: Real, negative: Truth, width: Int, start: Int, k: Int) -> Int:
    """For how many R the magnitude rounds up."""
    how = Rounding(MODES.admit("stochastic"), k, width)
    return before + select(rounds_up(steps, negative, how), 1, 0)


@lemma("rounding-stochastic")
def counting_up(steps: Real, negative: Truth, width: Int, count: Int, stop: Int) -> Steps:
    given(width >= 1, count == two_to(width), stop >= 0)
    share = floor(scaled(steps - floor(steps), width))
    yield times_up(steps, negative, width, 0, stop) == maximum(stop + share - count, 0)
    induction("stop", None)
    algebra.scaled_order(steps - floor(steps), 1, width)
    by_cases(stop + share - count, share - count)
    unfold(times_up, rounds_up)


@lemma("rounding-stochastic")
def is_unbiased(steps: Real, negative: Truth, width: Int, count: Int) -> Steps:
    given(width >= 1, count == two_to(width))
    share = floor(scaled(steps - floor(steps), width))
    yield times_up(steps, negative, width, 0, count) == share
    counting_up(steps, negative, width, count, count)


def relative(format: Any) -> Any:
    """u."""
    return TWO**-format.p


def absolute(format: Any) -> Any:
    """η."""
    return TWO ** (format.finest - 1)


def most_error(v: Any, format: Any, how: Any) -> Any:
    bound = maximum(abs(v) * relative(format), absolute(format))
    return select(how.mode.among("rne", "rna"), bound, 2 * bound)


@lemma("rounding-error", each="format")
def grid_error(v: Real, format: Floating, how: How) -> Steps:
    yield abs(on_grid(v, step(v, format), how) - v) <= most_error(v, format, how)
    grid.rounding_error(v, step(v, format), how)
    grid.lands_on_grid(v, step(v, format), how)
    exponents.exponent_against(abs(v), e(v))
    algebra.scaled_twice(1, e(v), -format.t)
    two_to(format.finest)


def is_within_a_rounding(result: Any, y: Any, format: Any, how: Any) -> Any:
    return result.is_finite & (abs(result.real - y) <= most_error(y, format, how))


@lemma("rounding-error", each="format")
def round_error(v: Real, format: Floating, how: How, saturate: Truth) -> Steps:
    given(is_in_range(v, format))
    yield is_within_a_rounding(rounded(finite(v), format, how, saturate), v, format, how)
    grid_error(v, format, how)
    grid.stays_in_range(v, format, how)
    unfold(rounded)
