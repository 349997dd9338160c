"""Rounding, overflow and saturation (clause 4)."""

from typing import Annotated, Any, NamedTuple

from stdmm_proofs.clauses.formats import Fmt
from stdmm_proofs.clauses.values import NAN, Num, e, finite, infinity, is_multiple, two_to
from stdmm_proofs.symbolic.choices import Choices, Record
from stdmm_proofs.symbolic.definitions import defined
from stdmm_proofs.symbolic.integer import maximum
from stdmm_proofs.symbolic.paths import any_of, implies, no, select
from stdmm_proofs.symbolic.unbounded import INTEGERS, Int, Real, Truth, floor, scaled

SIX_MODES = ("rne", "rna", "rtz", "rup", "rdn", "rto")
MODES = Choices((*SIX_MODES, "stochastic"))


class Rounding(NamedTuple):
    """A mode, with the R and the N that `stochastic` reads."""

    mode: Any
    random: Any = 0
    width: Any = 1


class Roundings(Record):
    def __init__(self, is_stochastic_allowed: bool = True) -> None:
        modes = Choices(MODES.names, MODES.names if is_stochastic_allowed else SIX_MODES)
        super().__init__(Rounding, modes, INTEGERS, INTEGERS)

    def holds(self, how: Any) -> Any:
        """RND-STOCHASTIC."""
        fits = (how.width >= 1) & (how.width <= 64) & (how.random >= 0)
        fits &= how.random < two_to(how.width)
        return super().holds(how) & implies(how.mode == "stochastic", fits)


How = Annotated[Any, Roundings()]
RNE, RNA, RTO = (Rounding(MODES.admit(mode)) for mode in ("rne", "rna", "rto"))


def step(v: Any, format: Any) -> Any:
    """4.1: q."""
    return select(format.is_fixed, format.finest, maximum(e(v), format.emin) - format.p + 1)


@defined
def rounds_up(steps: Real, negative: Truth, how: How) -> Truth:
    """RND-MODE, RND-STOCHASTIC, for a magnitude of n + f steps."""
    n, mode = floor(steps), how.mode
    f, is_odd = steps - n, n % 2 == 1
    is_carried = floor(scaled(f, how.width)) + how.random >= two_to(how.width)
    return any_of(
        [
            (mode == "rne") & ((2 * f > 1) | ((2 * f == 1) & is_odd)),
            (mode == "rna") & (2 * f >= 1),
            (mode == "rup") & (f > 0) & no(negative),
            (mode == "rdn") & (f > 0) & negative,
            (mode == "rto") & (f > 0) & no(is_odd),
            (mode == "stochastic") & is_carried,
        ]
    )


def whole_steps(v: Any, q: Any, how: Any) -> Any:
    """n, or n + 1 where v rounds up."""
    steps = scaled(abs(v), -q)
    return floor(steps) + select(rounds_up(steps, v < 0, how), 1, 0)


@defined
def on_grid(v: Real, q: Int, how: How) -> Real:
    """4.1, RND-MODE: the rounded value r, where the step is 2^q."""
    size = scaled(whole_steps(v, q, how), q)
    return select(v == 0, 0, select(v < 0, -size, size))


def leads_to_infinity(how: Any, negative: Any) -> Any:
    """RND-OVERFLOW: its table."""
    away = select(negative, how.mode == "rdn", how.mode == "rup")
    return how.mode.among("rne", "rna", "stochastic") | away


def limit(format: Any, negative: Any) -> Any:
    """4.3."""
    return select(negative, format.least, format.greatest)


def is_in_range(r: Any, format: Any) -> Any:
    return (format.least <= r) & (r <= format.greatest)


@defined
def fits(v: Num, format: Fmt) -> Truth:
    """Whether v is in range, and a whole number of steps. It is proved to mean representable."""
    is_on_grid = is_in_range(v.real, format) & is_multiple(v.size, step(v.real, format))
    return select(v.is_finite, is_on_grid, select(v.is_nan, format.has_nan, format.has_infinity))


@defined
def rounded(v: Num, format: Fmt, how: How, saturate: Truth) -> Num:
    """4.3, RND-OVERFLOW, RND-SATURATE, CVT-FINITE: round(v)."""
    r, negative = on_grid(v.real, step(v.real, format), how), v.is_negative
    is_limited = saturate | no(format.has_nan)
    is_limited |= v.is_finite & no(leads_to_infinity(how, negative))
    unlimited = select(format.has_infinity, infinity(negative), NAN)
    beyond = select(is_limited, finite(limit(format, negative)), unlimited)
    return select(v.is_nan, NAN, select(v.is_finite & is_in_range(r, format), finite(r), beyond))
