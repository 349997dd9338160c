"""The core's quantization is that of clause 11, and what follows from it."""

from typing import Any

from stdmm_proofs.clauses import formats
from stdmm_proofs.clauses import quantization as text
from stdmm_proofs.clauses.formats import BINARY32, UE4M3
from stdmm_proofs.clauses.quantization import Rule, amax, ceil_log2
from stdmm_proofs.clauses.rounding import (
    RNA,
    RNE,
    fits,
    on_grid,
    rounded,
    rounds_up,
    step,
    whole_steps,
)
from stdmm_proofs.clauses.table import TWO
from stdmm_proofs.clauses.values import ONE, are_finite, every, finite, multiply, two_to
from stdmm_proofs.lemmas import algebra, codes, exponents, grid, rounding_laws, sums
from stdmm_proofs.lemmas.values import is_finite
from stdmm_proofs.logic.objects import (
    CoreDestinations,
    Destination,
    ElementFormat,
    Mode,
    Rounding,
    ScaledFormat,
    Value,
    a_code,
    a_value,
    meaning,
    of_core,
    signed,
    size,
)
from stdmm_proofs.logic.operands import RoundingList, RoundingLists, ValueList
from stdmm_proofs.logic.patterns import Listing, matches
from stdmm_proofs.logic.rules import (
    Steps,
    after_call,
    at_each_index,
    contract,
    given,
    invariant,
    lemma,
    unfold,
)
from stdmm_proofs.symbolic.paths import implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Real, exponent, over, scaled, times

SCALE, BLOCK = "quantization-scale", "quantization-block"


def is_positive(x: Any) -> Any:
    return is_finite(x) & (signed(x) > 0)


def is_magnitude(x: Any) -> Any:
    return is_finite(x) & (signed(x) >= 0)


@contract(SCALE, "quantization.largest_magnitude")
def largest_magnitude(values: ValueList) -> Steps:
    row, start = values.pattern.row, values.pattern.start

    def so_far(k: Any) -> Any:
        return a_value(finite(amax(row, start, start + k)), is_magnitude)

    yield so_far(values.length)
    invariant("largest_magnitude", so_far)
    unfold(amax)


@lemma(SCALE)
def ceiling_of_log(r: Real, n: Int) -> Steps:
    given(r > 0)
    yield (ceil_log2(r) <= n) == (r <= two_to(n))
    exponents.exponent_between(r, exponent(r))
    algebra.scaling_grows(1, exponent(r), n)
    algebra.scaling_grows(1, exponent(r) + 1, n)
    algebra.scaling_grows(1, n, exponent(r))


def upper_end(format: Any, rule: Any) -> Any:
    """amax / 2^s is at most this under ceil and rceil, and less than it under the others."""
    top = TWO**format.emax
    ends = {"floor": 2 * top, "ceil": top, "even": (2 - TWO**-format.p) * top}
    return ends.get(rule.name, format.greatest)


def is_in_octave(ratio: Any, format: Any, rule: Any) -> Any:
    end = upper_end(format, rule)
    if rule.name in ("ceil", "rceil"):
        return (end < 2 * ratio) & (ratio <= end)
    return (end <= 2 * ratio) & (ratio < end)


def normalise(most: Any, format: Any, s: Any) -> None:
    """Use lemmas on amax / 2^e(amax), which is from 1 up to 2, and on amax / 2^s."""
    n = exponent(most)
    exponents.exponent_of_scaled(most, -n)
    exponents.exponent_between(scaled(most, -n), 0)
    algebra.in_units(most, 1, n)
    for shift in format.t, format.p, format.emax, format.emax - 1:
        algebra.scaled_twice(most, -n, shift)
    scaled(most, -s)


@lemma(SCALE, each="format rule")
def rule_range(most: Real, format: ElementFormat, rule: Rule) -> Steps:
    """Each range is one octave wide, so it fixes s."""
    given(most > 0)
    s, n = text.rule_exponent(most, format, rule), exponent(most)
    is_near = (s == n - format.emax) | (s == n - format.emax + 1)
    yield is_in_octave(scaled(most, -s), format, rule) & is_near
    normalise(most, format, s)
    if rule == "even":
        count = whole_steps(most, n - format.t, RNA)
        exponents.exponent_of_scaled(count, n - format.t)
        exponents.exponent_between(count, format.t)
        exponents.exponent_against(count, format.t + 2)
    for m in (n - format.emax + more for more in (-1, 0, 1) if rule == "rceil"):
        ceiling_of_log(most * (1 / format.greatest), m)
        algebra.scaled_twice(1, n, -format.emax - 1)
        algebra.scaled_twice(1, m, 1)
        algebra.scaled_is_a_product(format.greatest, m)
        algebra.in_units(most, format.greatest, m)
    algebra.scaled_twice(most, -n, format.emax + 1)
    unfold(text.rule_exponent, on_grid, rounds_up)


@contract(SCALE, "quantization.rule_exponent", each="format rule")
def rule_exponent(most: Value, format: ElementFormat, rule: Rule) -> Steps:
    given(is_positive(most))
    s = text.rule_exponent(signed(most), format, rule)
    yield s
    rule_range(signed(most), format, rule)
    normalise(signed(most), format, s)
    m = exponent(signed(most)) - exponent(format.greatest)
    algebra.scaled_is_a_product(format.greatest, m)
    algebra.in_units(signed(most), format.greatest, m)
    unfold(multiply)


@contract(SCALE, "quantization.mx_scale")
def mx_scale(most: Value, format: ElementFormat, rule: Rule) -> Steps:
    given(is_magnitude(most))
    yield a_value(finite(two_to(text.mx_exponent(signed(most), format, rule))))


@lemma("quantization-clipping", each="format rule")
def what_can_clip(most: Value, format: ElementFormat, rule: Rule) -> Steps:
    given(is_positive(most), text.rule_exponent(signed(most), format, rule) <= 127)
    sigma, s = mx_scale(most, format, rule), text.mx_exponent(signed(most), format, rule)
    half_step, ratio = TWO ** (format.emax - format.p), scaled(signed(most), -s)
    is_held = {
        "floor": ratio < 2 * TWO**format.emax,
        "even": (ratio < format.greatest + half_step) | (format == "e4m3"),
    }.get(rule.name, ratio <= format.greatest)
    yield is_held & (signed(sigma) == two_to(s))
    rule_range(signed(most), format, rule)
    algebra.scaling_grows(signed(most), -s, -text.rule_exponent(signed(most), format, rule))


@contract("quantization-quotient", "quantization.rounded_quotient")
def rounded_quotient(x: Value, y: Value, format: Destination, how: Rounding) -> Steps:
    given(is_finite(x), is_positive(y))
    ratio = over(signed(x), signed(y))
    v = rounded(finite(ratio), format, how, True)
    has_sign = v.is_zero & (format.minus_zero != 0)
    yield a_value(v, lambda r: implies(has_sign, r.negative == x.negative))
    algebra.ratio_opposite(size(x), size(y))

    def use_lemmas(z: Any) -> None:
        grid.alike_round_alike(ratio, signed(z), z.exponent + 1, format, how, True)

    after_call("values.divide", use_lemmas)


@contract(SCALE, "quantization.nvfp4_tensor_scale")
def nvfp4_tensor_scale(most: Value) -> Steps:
    given(is_magnitude(most))
    yield a_code(text.tensor_scale(signed(most)), BINARY32)
    grid.rounded_fits(finite(over(signed(most), 2688)), BINARY32, RNE, True)
    times(6, 448)
    scaled(1, -step(1, BINARY32))
    unfold(multiply, fits)


@contract(SCALE, "quantization.nvfp4_scale")
def nvfp4_scale(most: Value, g: Value) -> Steps:
    given(is_magnitude(most), is_positive(g))
    sigma = text.nvfp4_scale(signed(most), meaning(g))
    yield a_value(sigma, lambda x: is_positive(x) & fits(sigma, UE4M3))
    grid.rounded_fits(finite(over(signed(most), times(6, meaning(g).real))), UE4M3, RNE, True)
    unfold(multiply, formats.decode)


@contract(BLOCK, "quantization.quantize_element")
def quantize_element(x: Value, divisor: Value, format: ElementFormat, how: Rounding) -> Steps:
    given(is_finite(x), is_positive(divisor))
    yield a_code(text.quantized_by(signed(x), signed(divisor), format, how), format, x.negative)
    grid.rounded_fits(finite(over(signed(x), signed(divisor))), format, how, True)
    codes.limits_fit(format)
    unfold(fits)


@lemma("quantization-error")
def element_error(x: Value, divisor: Value, format: ElementFormat, how: Mode) -> Steps:
    given(is_finite(x), is_positive(divisor))
    found = formats.decode(quantize_element(x, divisor, format, how), format)
    ratio, top = over(signed(x), signed(divisor)), format.greatest
    error, q = abs(found.real - ratio), step(ratio, format)
    is_close = select(how.mode.among("rne", "rna"), 2 * error <= two_to(q), error < two_to(q))
    is_clipped = found.real == select(ratio < 0, -top, top)
    yield found.is_finite & select(abs(ratio) > top, is_clipped, is_close)
    grid.rounding_error(ratio, q, how)
    grid.lands_on_grid(ratio, q, how)
    codes.limits_fit(format)
    for end in top, -top:
        rounding_laws.round_is_monotonic(finite(end), finite(ratio), format, how, True)
        rounding_laws.round_is_monotonic(finite(ratio), finite(end), format, how, True)
        grid.is_kept(finite(end), format, how, True)
    grid.stays_in_range(ratio, format, how)
    unfold(rounded)


def scale_of(values: Any, to: Any, rule: Any, g: Any) -> Any:
    given(text.is_tensor_scale(g, to))
    pattern = values.pattern
    return text.block_scale(pattern.row, pattern.start, pattern.stop, to, rule, g)


@contract(BLOCK, "quantization.block_scale")
def block_scale(values: ValueList, to: ScaledFormat, rule: Rule, g: Value) -> Steps:
    sigma, row, start = (
        scale_of(values, to, rule, meaning(g)),
        values.pattern.row,
        values.pattern.start,
    )
    are_all_finite = every(are_finite(row), start, values.pattern.stop)
    is_usable = select(are_all_finite, sigma.is_finite & (sigma.real > 0), sigma.is_nan)
    yield a_value(sigma, lambda _: is_usable & fits(sigma, to.scale))
    most = amax(row, start, values.pattern.stop)
    codes.powers_fit_e8m0(text.mx_exponent(most, to.element, rule), to.scale)
    invariant("any", lambda k: no(every(are_finite(row), start, start + k)))
    unfold(text.block_scale, every, fits)


def quantized_block(values: Any, to: Any, rule: Any, hows: Any, g: Any) -> tuple[Any, Any]:
    """A pattern for the element codes and the scale code."""
    sigma, row, start = scale_of(values, to, rule, g), values.pattern.row, values.pattern.start
    given(hows.length == values.length)

    def code(k: Any) -> Any:
        value = text.quantized(row[start + k], sigma, g, to.element, hows.at(k))
        return a_code(value, to.element, values.at(k).negative & no(sigma.is_nan))

    return Listing(values.length, code), a_code(sigma, to.scale)


@contract(BLOCK, "quantization.quantize_block")
def quantize_block(
    values: ValueList, to: ScaledFormat, rule: Rule, hows: RoundingList, g: Value
) -> Steps:
    yield quantized_block(values, to, rule, hows, meaning(g))
    row, start, stop = values.pattern.row, values.pattern.start, values.pattern.stop
    at_each_index(lambda k: sums.each(are_finite(row), start, stop, start + k))
    codes.zero_has_a_code(to.element)
    unfold(multiply)


@lemma(BLOCK)
def block_defaults(values: ValueList, to: ScaledFormat, rule: Rule, hows: RoundingList) -> Steps:
    """MX has no tensor scale."""
    expected = quantized_block(values, to, rule, hows, ONE)
    arguments = values, CoreDestinations().to_core(to), rule, RoundingLists().to_core(hows)
    yield matches(expected, of_core("quantization", "quantize_block")(*arguments))
