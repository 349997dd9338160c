"""What follows from the table of formats: the values of codes, their order and their range."""

from typing import Annotated, Any

from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.formats import Fmt, Formats, decode, fields, has_sign_bit, is_code
from stdmm_proofs.clauses.formats import is_code_of as encodes
from stdmm_proofs.clauses.rounding import fits, step
from stdmm_proofs.clauses.table import TWO
from stdmm_proofs.clauses.values import ZERO, Num, at_most, e, finite, is_multiple, two_to
from stdmm_proofs.lemmas import algebra, exponents
from stdmm_proofs.lemmas.exponents import exponent_against
from stdmm_proofs.logic.rules import Steps, by_cases, given, lemma, unfold
from stdmm_proofs.symbolic.integer import maximum
from stdmm_proofs.symbolic.paths import all_of, implies, no, select
from stdmm_proofs.symbolic.unbounded import Int, Truth, exponent, floor, scaled

Destination = Annotated[Any, Formats(*table.DESTINATIONS)]


def parts(code: Any, format: Any) -> tuple[Any, Any]:
    """m and q, where a finite floating code has the magnitude m · 2^q. It uses lemmas on them."""
    x, t = (code, 0) if format == "e8m0" else fields(code, format)
    is_normal = (x > 0) | (format == "e8m0")
    m, q = select(is_normal, t + 2**format.t, t), maximum(x - format.bias, format.emin) - format.t
    algebra.scaled_twice(m, -format.t, x - format.bias)
    scaled(m, format.finest)
    return m, q


def measure(code: Any, format: Any) -> tuple[Any, Any]:
    """As `parts`, and it uses lemmas on the exponent of the magnitude."""
    m, q = parts(code, format)
    exponents.exponent_of_scaled(m, q)
    exponents.exponent_between(m, format.t)
    return m, q


@lemma("encoding-decode", each="format")
def codes_fit(code: Int, format: Fmt) -> Steps:
    given(is_code(code, format))
    v = decode(code, format)
    yield fits(v, format) & implies(code == 0, v.is_zero | (format == "e8m0"))
    if format.is_fixed:
        n = floor(scaled(v.size, -format.finest))
        by_cases(n - code, n + code - format.codes)
    else:
        m, q = measure(code, format)
        algebra.in_units(v.size, m, q)
        by_cases(floor(scaled(v.size, -step(v.real, format))) - m)
        scaled(m, format.emax - format.t)
        exponent_against(v.size, format.emax)
        exponent_against(v.size, format.emin)
    unfold(fits, decode)


@lemma("encoding-decode")
def zero_has_a_code(format: Destination) -> Steps:
    yield encodes(0, ZERO, format)
    codes_fit(0, format)


def place(code: Any, format: Any) -> Any:
    """The code as a signed integer: in two's complement, or as sign and magnitude."""
    negative = select(format.is_fixed, code - format.codes, format.sign_bit - code)
    return select(has_sign_bit(code, format), negative, code)


@lemma("encoding-order", each="format")
def codes_are_ordered(lower: Int, upper: Int, format: Fmt) -> Steps:
    x, y = decode(lower, format), decode(upper, format)
    given(is_code(lower, format), is_code(upper, format), no(x.is_nan), no(y.is_nan))
    given(place(lower, format) < place(upper, format))
    yield no(at_most(y, x))
    if not format.is_fixed:
        (m, q), (n, r) = measure(lower, format), measure(upper, format)
        algebra.scaled_order(m, n, q)
        by_cases(m - n, q - r)
        exponents.exponent_order(x.size, y.size)
        exponents.exponent_order(y.size, x.size)
    unfold(decode)


@lemma("encoding-order", each="format")
def codes_of_zero(code: Int, format: Fmt) -> Steps:
    given(is_code(code, format))
    v, is_one = decode(code, format), (code == 0) | (code == format.minus_zero)
    is_nan = implies((code == format.sign_bit) & no(is_one | format.is_fixed), v.is_nan)
    yield (v.is_zero == (is_one & (format != "e8m0"))) & is_nan
    unfold(decode)


@lemma("encoding-order")
def one_code_each(first: Int, second: Int, v: Num, format: Fmt, minus: Truth) -> Steps:
    given(encodes(first, v, format, minus), encodes(second, v, format, minus))
    yield first == second
    codes_are_ordered(first, second, format)
    codes_are_ordered(second, first, format)
    codes_of_zero(first, format)
    codes_of_zero(second, format)


@lemma("encoding-decode", each="format")
def limits_fit(format: Fmt) -> Steps:
    ends = format.least, format.greatest, maximum(-format.greatest, format.least)
    yield all_of(fits(finite(end), format) for end in ends)
    for end in filter(None, ends):
        scaled(abs(end), -step(end, format))
    unfold(fits)


@lemma("encoding-decode", each="format")
def extent(v: Num, format: Fmt) -> Steps:
    """Where the bits of a format's values can lie."""
    given(fits(v, format), v.is_finite)
    top, lowest = e(v.real), format.finest
    is_inside = (top >= lowest) & (top <= lowest + format.span)
    is_inside &= is_multiple(v.size, top - format.t)
    yield is_multiple(v.size, lowest) & (v.size <= format.most) & (v.is_zero | is_inside)
    exponents.multiple_of_finer(v.size, step(v.real, format), lowest)
    exponents.multiple_of_finer(v.size, step(v.real, format), top - format.t)
    exponents.units_are_a_multiple(1, top, top - format.t)
    scaled(v.size, -lowest)
    for n in lowest, format.emax + 1, lowest + format.span + 1:
        exponent_against(v.size, n)
    two_to(format.emax + 1)
    unfold(fits)


@lemma("encoding-decode")
def powers_fit_e8m0(s: Int, format: Fmt) -> Steps:
    given(format == "e8m0", s >= -127, s <= 127)
    yield fits(finite(two_to(s)), format)
    exponent(TWO**0)
    exponents.exponent_of_scaled(1, s)
    exponents.units_are_a_multiple(1, s, s)
    algebra.scaling_grows(1, -127, s)
    algebra.scaling_grows(1, s, 127)
    unfold(fits)
