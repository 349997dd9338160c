"""Laws of rounding to the multiples of one step, and what they say of round(v)."""

from stdmm_proofs.clauses.rounding import (
    How,
    fits,
    is_in_range,
    limit,
    on_grid,
    rounded,
    rounds_up,
    step,
    whole_steps,
)
from stdmm_proofs.clauses.values import Num, e, finite, is_multiple, two_to
from stdmm_proofs.lemmas import algebra, codes, exponents
from stdmm_proofs.lemmas.algebra import in_units, scaled_order
from stdmm_proofs.lemmas.codes import Destination
from stdmm_proofs.lemmas.encoding import binade_step
from stdmm_proofs.lemmas.exponents import are_alike, exponent_against, units_are_a_multiple
from stdmm_proofs.logic.rules import Steps, by_cases, given, lemma, unfold
from stdmm_proofs.symbolic.integer import maximum
from stdmm_proofs.symbolic.paths import all_of, implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Real, Truth, exponent, floor, scaled

THEOREM = "rounding-neighbours"


@lemma(THEOREM)
def lands_on_grid(v: Real, q: Int, how: How) -> Steps:
    r = on_grid(v, q, how)
    yield is_multiple(abs(r), q) & implies(v <= 0, r <= 0) & implies(v >= 0, r >= 0)
    units_are_a_multiple(whole_steps(v, q, how), q, q)
    unfold(on_grid)


@lemma(THEOREM)
def never_crosses(v: Real, q: Int, how: How, bound: Real) -> Steps:
    """A magnitude is not rounded past a multiple of the step."""
    given(is_multiple(bound, q), bound >= 0)
    r = abs(on_grid(v, q, how))
    yield implies(abs(v) <= bound, r <= bound) & implies(abs(v) >= bound, r >= bound)
    scaled_order(abs(v), bound, -q)
    in_units(bound, whole_steps(v, q, how), q)
    unfold(on_grid, rounds_up)


@lemma(THEOREM)
def never_crosses_a_power(v: Real, q: Int, how: How, n: Int) -> Steps:
    given(q <= n)
    r, bound = abs(on_grid(v, q, how)), two_to(n)
    yield implies(abs(v) <= bound, r <= bound) & implies(abs(v) >= bound, r >= bound)
    units_are_a_multiple(1, n, q)
    never_crosses(v, q, how, bound)


@lemma(THEOREM)
def stays_in_range(v: Real, format: Destination, how: How) -> Steps:
    given(is_in_range(v, format))
    q = step(v, format)
    yield is_in_range(on_grid(v, q, how), format)
    end = limit(format, v < 0)
    codes.limits_fit(format)
    exponents.exponent_order(abs(v), abs(end))
    exponents.multiple_of_finer(abs(end), step(end, format), q)
    never_crosses(v, q, how, abs(end))
    lands_on_grid(v, q, how)
    unfold(fits)


@lemma(THEOREM)
def rounded_fits(v: Num, format: Destination, how: How, saturate: Truth) -> Steps:
    given(format.has_nan | no(v.is_nan))
    result = rounded(v, format, how, saturate)
    keeps_sign = select(v.is_negative, result.real <= 0, result.real >= 0)
    is_finite = implies(saturate & no(v.is_nan), result.is_finite)
    yield fits(result, format) & is_finite & implies(result.is_finite, keeps_sign)
    q, top = step(v.real, format), maximum(e(v.real), format.emin) + 1
    r = on_grid(v.real, q, how)
    codes.limits_fit(format)
    lands_on_grid(v.real, q, how)
    never_crosses_a_power(v.real, q, how, top)
    exponent_against(v.size, top)
    exponent_against(abs(r), top)
    exponent(1)
    exponents.exponent_of_scaled(1, top)
    units_are_a_multiple(1, top, step(r, format))
    exponents.multiple_of_finer(abs(r), q, step(r, format))
    unfold(rounded, fits)


@lemma(THEOREM, each="format")
def fixed_range(v: Real, format: Destination) -> Steps:
    """Where a fixed-point format's step and `binade_step` differ, v is at its limit or beyond."""
    given(v != 0)
    top = two_to(format.emin + 1)
    is_beyond = (abs(v) >= top) & (top >= format.most) & (top > format.greatest) & format.is_fixed
    is_wider = e(v) > format.emin
    is_same = step(v, format) == binade_step(v, format)
    yield select(format.is_fixed & is_wider, is_beyond, is_same) & (format.t >= 1)
    exponent_against(abs(v), format.emin + 1)


@lemma(THEOREM)
def fixed_saturates(v: Real, format: Destination, how: How, saturate: Truth) -> Steps:
    given(format.is_fixed, v != 0, e(v) > format.emin)
    yield rounded(finite(v), format, how, saturate) == finite(limit(format, v < 0))
    fixed_range(v, format)
    lands_on_grid(v, format.finest, how)
    never_crosses_a_power(v, format.finest, how, format.emin + 1)
    unfold(rounded)


def bits_read(how: How) -> Int:
    """How many bits below the step decide a rounding, with whether any later one is set."""
    return select(how.mode == "stochastic", how.width, 1)


def split_steps(r: Real, q: Int, how: How) -> None:
    """Use lemmas on r in steps, in half steps, and in steps of 2^-N."""
    steps = scaled(r, -q)
    algebra.scaled_twice(r, -q, 1)
    algebra.scaled_twice(r, -q, how.width)
    algebra.scaled_sum(floor(steps), steps - floor(steps), how.width)
    algebra.doubling_keeps_whole(floor(steps), how.width)
    n = floor(steps)
    high, low = (floor(scaled(part, how.width)) for part in (n, steps - n))
    by_cases(floor(scaled(r, how.width - q)) - high - low)
    by_cases(floor(scaled(r, 1 - q)) - 2 * n, floor(scaled(r, 1 - q)) - 2 * n - 1)


@lemma(THEOREM)
def alike_on_grid(x: Real, y: Real, q: Int, how: How) -> Steps:
    given(are_alike(abs(x), abs(y), q - bits_read(how)), (x < 0) == (y < 0))
    yield on_grid(x, q, how) == on_grid(y, q, how)
    exponents.alike_when_coarser(abs(x), abs(y), q - bits_read(how), q)
    split_steps(abs(x), q, how)
    split_steps(abs(y), q, how)
    unfold(on_grid, rounds_up)


@lemma(THEOREM)
def alike_round_alike(
    x: Real, y: Real, n: Int, format: Destination, how: How, saturate: Truth
) -> Steps:
    given(are_alike(abs(x), abs(y), n), (x < 0) == (y < 0))
    given((x == 0) | (n <= binade_step(x, format) - bits_read(how)))
    yield rounded(finite(x), format, how, saturate) == rounded(finite(y), format, how, saturate)
    top, q = maximum(e(x), format.emin), step(x, format)
    for bound in top, top + 1:
        exponents.alike_against_units(abs(x), abs(y), n, 1, bound)
        exponent_against(abs(x), bound)
        exponent_against(abs(y), bound)
    exponents.alike_when_coarser(abs(x), abs(y), n, q - bits_read(how))
    alike_on_grid(x, y, q, how)
    for v in x, y:
        fixed_range(v, format)
        fixed_saturates(v, format, how, saturate)
    unfold(rounded)


@lemma(THEOREM)
def rounding_error(v: Real, q: Int, how: How) -> Steps:
    error = abs(on_grid(v, q, how) - v)
    is_nearest = how.mode.among("rne", "rna")
    yield all_of([error < two_to(q), implies(is_nearest, 2 * error <= two_to(q))])
    count, steps = whole_steps(v, q, how), scaled(abs(v), -q)
    algebra.scaled_twice(abs(v), -q, q)
    algebra.scaled_sum(steps, count - steps, q)
    algebra.scaled_opposite(count - steps, q)
    algebra.scaled_sum(abs(count - steps), abs(count - steps), q)
    scaled_order(abs(count - steps), 1, q)
    scaled_order(2 * abs(count - steps), 1, q)
    unfold(on_grid, rounds_up)


@lemma("rounding-exact")
def is_kept(v: Num, format: Destination, how: How, saturate: Truth) -> Steps:
    given(fits(v, format), no(saturate & v.is_infinite))
    yield rounded(v, format, how, saturate) == v
    never_crosses(v.real, step(v.real, format), how, v.size)
    lands_on_grid(v.real, step(v.real, format), how)
    unfold(rounded, fits)
