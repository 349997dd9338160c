"""The core's formats, decoding and encoding are those of clause 3."""

from typing import Any

from stdmm_proofs.clauses import formats as text
from stdmm_proofs.clauses import table
from stdmm_proofs.clauses.formats import Fmt, has_sign_bit, is_code
from stdmm_proofs.clauses.rounding import SIX_MODES, fits, limit, step
from stdmm_proofs.clauses.values import e, finite
from stdmm_proofs.lemmas import algebra, codes, exponents
from stdmm_proofs.lemmas.values import is_finite
from stdmm_proofs.logic.objects import (
    FORMAT,
    Format,
    Value,
    a_code,
    a_value,
    meaning,
    of_core,
    size,
)
from stdmm_proofs.logic.patterns import Such
from stdmm_proofs.logic.rules import Steps, contract, core, given, lemma, unfold
from stdmm_proofs.symbolic.definitions import defined
from stdmm_proofs.symbolic.integer import maximum
from stdmm_proofs.symbolic.paths import all_of, attempt, implies, no, select
from stdmm_proofs.symbolic.unbounded import INTEGERS, Int, Real, Truth, floor, scaled

_ROLES = {
    "WIDE": table.WIDE,
    "NARROW": table.NARROW,
    "INTEGERS": table.INTEGER,
    "SCALABLE": table.ELEMENTS,
    "OPERANDS": table.OPERANDS,
    "FLOATING_RESULTS": table.FLOATING_RESULTS,
}


@lemma("encoding-formats")
def formats_have_their_roles() -> Steps:
    def names(role: str) -> list[str]:
        return sorted(FORMAT.from_core(format).name for format in of_core("formats", role))

    widths = {name: format.bits for name, format in of_core("formats", "FORMATS").items()}
    yield all_of(
        [
            widths == {entry.name: entry.bits for entry in table.TABLE},
            *(names(role) == sorted(listed) for role, listed in _ROLES.items()),
            sorted(of_core("rounding", "MODES")) == sorted(SIX_MODES),
        ]
    )


@lemma("encoding-formats")
def common_names_have_their_formats() -> Steps:
    named = of_core("scaling", "SCALED_FORMATS") | {"nvfp4": of_core("scaling", "NVFP4")}
    found = {name: (x.element.name, x.scale.name, x.block) for name, x in named.items()}
    yield found == table.COMMON_NAMES


@contract("encoding-decode", "encoding.decode", each="format")
def decode(code: Int, format: Format) -> Steps:
    given(is_code(code, format))
    v = text.decode(code, format)
    is_minus = has_sign_bit(code, format)
    yield a_value(v, lambda x: fits(v, format) & (v.is_nan | (x.negative == is_minus)))
    codes.codes_fit(code, format)
    if not format.is_fixed:
        codes.parts(code, format)
    unfold(text.decode)


@contract("encoding-encode", "encoding.largest", each="format")
def largest(format: Format, negative: Truth) -> Steps:
    # For e8m0, as for any unsigned format, there is none below zero.
    end = limit(format, negative) if format.least <= 0 else select(negative, 0, format.greatest)
    yield a_value(finite(end), lambda x: x.negative == (end < 0))


def binade_step(r: Any, format: Any) -> Any:
    """As q of 4.1, but it widens above the range of a fixed-point format, as if that floated."""
    return select(r == 0, format.finest, maximum(e(r) - format.t, format.finest))


@contract("encoding-encode", "encoding.step_exponent")
def step_exponent(x: Value, format: Format) -> Steps:
    given(is_finite(x))
    yield binade_step(size(x), format)


@defined
def rank(r: Real, format: Fmt) -> Int:
    """4.1: the rank of the greatest magnitude that is at most r."""
    q = binade_step(r, format)
    return (q - format.finest) * 2**format.t + floor(scaled(r, -q)) - (format == "e8m0")


@contract("encoding-encode", "encoding.rank_below", each="format")
def rank_below(x: Value, format: Format) -> Steps:
    given(is_finite(x))
    n = floor(scaled(size(x), -binade_step(size(x), format)))
    has_parity = implies(format != "e8m0", (rank(size(x), format) - n) % 2 == 0)
    yield Such(INTEGERS, lambda found: (found == rank(size(x), format)) & has_parity)
    unfold(rank)


def count_steps(r: Any, format: Any) -> tuple[Any, Any]:
    """n and q, where r is n whole steps of 2^q and a fraction. It uses lemmas on their range."""
    q = binade_step(r, format)
    steps = scaled(r, -q)
    exponents.exponent_of_scaled(r, -q)
    exponents.exponent_between(steps, format.t)
    for n in format.emin, format.emax + 1, format.emax + 2:
        exponents.exponent_against(r, n)
    for known in format.finest, format.emax - format.t, format.emax - format.t + 1:
        scaled(r, -known)
    return floor(steps), q


@contract("encoding-encode", "encoding.encode", each="format")
def encode(x: Value, format: Format) -> Steps:
    given(fits(meaning(x), format))
    yield a_code(meaning(x), format, x.negative)
    n, q = count_steps(size(x), format)
    algebra.in_units(size(x), n, q)
    algebra.scaled_twice(n, -format.t, q + format.t)
    unfold(fits, rank, text.decode)


@lemma("encoding-encode", each="format")
def nan_needs_a_code(format: Format) -> Steps:
    arguments = of_core("values", "NAN"), FORMAT.to_core(format)
    _, raises = attempt(lambda: core().run("encoding.encode", *arguments))
    yield raises == no(format.has_nan)


@contract("encoding-encode", "encoding.is_representable", each="format")
def is_representable(x: Value, format: Format) -> Steps:
    yield fits(meaning(x), format)
    count_steps(size(x), format)
    scaled(size(x), -step(size(x), format))
    unfold(fits)


@lemma("encoding-round-trip")
def round_trip(code: Int, format: Format) -> Steps:
    given(is_code(code, format))
    x, v = decode(code, format), text.decode(code, format)
    back = encode(x, format)
    yield back == select(v.is_nan, format.canonical_nan, code)
    codes.one_code_each(back, code, v, format, x.negative)
    codes.codes_of_zero(code, format)
