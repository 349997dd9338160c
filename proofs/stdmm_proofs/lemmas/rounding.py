"""The core's rounding, projection and conversion are those of clause 4."""

from stdmm_proofs.clauses import formats
from stdmm_proofs.clauses.formats import has_sign_bit, is_code, is_code_of
from stdmm_proofs.clauses.rounding import RNE, fits, on_grid, rounded, rounds_up
from stdmm_proofs.clauses.values import e, finite
from stdmm_proofs.lemmas import algebra, encoding, exponents, grid
from stdmm_proofs.lemmas.encoding import binade_step
from stdmm_proofs.lemmas.grid import THEOREM
from stdmm_proofs.lemmas.values import is_finite
from stdmm_proofs.logic.objects import (
    FORMAT,
    Destination,
    Format,
    Rounding,
    Value,
    a_code,
    a_value,
    meaning,
    of_core,
    signed,
    size,
)
from stdmm_proofs.logic.rules import Steps, contract, given, lemma, unfold
from stdmm_proofs.symbolic.paths import implies, no
from stdmm_proofs.symbolic.unbounded import Int, Truth


@contract(THEOREM, "rounding.round_unbounded")
def round_unbounded(x: Value, format: Destination, how: Rounding) -> Steps:
    given(is_finite(x))
    q = binade_step(size(x), format)
    yield a_value(finite(on_grid(signed(x), q, how)), lambda r: r.negative == x.negative)
    grid.split_steps(size(x), q, how)
    unfold(on_grid, rounds_up)


@contract(THEOREM, "rounding.round_to")
def round_to(x: Value, format: Destination, how: Rounding, saturate: Truth) -> Steps:
    v = rounded(meaning(x), format, how, saturate)
    has_sign = v.is_zero & (format.minus_zero != 0)
    yield a_value(v, lambda r: implies(has_sign, r.negative == x.negative))
    r, q = signed(x), binade_step(size(x), format)
    grid.lands_on_grid(r, q, how)
    grid.fixed_range(r, format)
    grid.fixed_saturates(r, format, how, saturate)
    grid.never_crosses_a_power(r, q, how, e(r))
    exponents.exponent_against(size(x), e(r))
    algebra.scaling_grows(1, format.emin + 1, e(r))
    unfold(rounded, on_grid)


@contract(THEOREM, "rounding.project")
def project(x: Value, format: Destination, how: Rounding, saturate: Truth) -> Steps:
    given(format.has_nan | no(meaning(x).is_nan))
    yield a_code(rounded(meaning(x), format, how, saturate), format)
    grid.rounded_fits(meaning(x), format, how, saturate)


@contract(THEOREM, "rounding.convert")
def convert(x: Value, format: Destination, how: Rounding, saturate: Truth) -> Steps:
    given(format.has_nan | no(meaning(x).is_nan))
    yield a_code(rounded(meaning(x), format, how, saturate), format, x.negative)
    grid.rounded_fits(meaning(x), format, how, saturate)


@lemma(THEOREM)
def conversion(
    code: Int, source: Format, format: Destination, how: Rounding, saturate: Truth
) -> Steps:
    v = formats.decode(code, source)
    given(is_code(code, source), format.has_nan | no(v.is_nan))
    result = convert(encoding.decode(code, source), format, how, saturate)
    yield is_code_of(result, rounded(v, format, how, saturate), format, has_sign_bit(code, source))
    unfold(rounded)


@lemma(THEOREM)
def rounding_defaults(x: Value, format: Destination) -> Steps:
    """The mode is rne, and saturate is off, unless the caller says otherwise."""
    given(format.has_nan)
    v, to = rounded(meaning(x), format, RNE, False), FORMAT.to_core(format)
    kept = meaning(of_core("rounding", "round_to")(x, to)) == v
    projected = is_code_of(of_core("rounding", "project")(x, to), v, format)
    yield (
        kept & projected & is_code_of(of_core("rounding", "convert")(x, to), v, format, x.negative)
    )


@lemma("rounding-exact")
def representable_is_kept(x: Value, format: Destination, how: Rounding, saturate: Truth) -> Steps:
    v = meaning(x)
    given(fits(v, format), no(saturate & v.is_infinite))
    yield meaning(round_to(x, format, how, saturate)) == v
    grid.is_kept(v, format, how, saturate)
