"""Taking the accumulator apart, and rounding a two's complement sum back into it."""

from typing import NamedTuple

from amaranth import Cat, Const, Mux, Value

from stdmm_rtl.circuit import Circuit
from stdmm_rtl.parts import leading_zeros, shift_up

BITS, PRECISION, BIAS = 32, 24, 127
CANONICAL_NAN = 0x7FC00000
_INFINITY, _TOP_FIELD = 0x7F800000, 0xFF


class Specials(NamedTuple):
    """Which infinities a sum holds. A NaN counts as both, since it has the same effect (8.1)."""

    plus: Value
    minus: Value


class Addend(NamedTuple):
    """The accumulator. `exponent` is biased, and is 1 for a subnormal or a zero."""

    significand: Value
    exponent: Value
    negative: Value
    specials: Specials


def unpack(circuit: Circuit, others: Specials) -> Addend:
    """The present accumulator, with its special values joined to `others`."""
    code = circuit.wire("addend", circuit.accumulator())
    fraction, field, negative = code[: PRECISION - 1], code[PRECISION - 1 : -1], code[-1]
    normal, special = circuit.wire("addend_normal", field.any()), field.all()
    return Addend(
        circuit.wire("addend_significand", Cat(fraction, normal)),
        circuit.wire("addend_exponent", Cat(field[0] | ~normal, field[1:])),
        negative,
        Specials(
            circuit.wire("plus", others.plus | special & (~negative | fraction.any())),
            circuit.wire("minus", others.minus | special & (negative | fraction.any())),
        ),
    )


class Rounding(NamedTuple):
    """How a sum becomes a code. The defaults are the standard's."""

    nearest: bool = True
    """To nearest with ties to even, or else toward zero."""
    precision: int = PRECISION
    seen_bits: int | None = None
    """If given, the sum is first floored to this many significant bits."""
    nan: int = CANONICAL_NAN
    signed_underflow: bool = False
    """Whether a negative sum that rounds to zero gives -0."""


def _normalise(circuit: Circuit, total: Value, top: Value, kept: int) -> tuple[Value, ...]:
    """The sum's leading `kept` bits, whether any below is set, and the exponent field."""
    # A negative sum is not negated. Its complement, followed by ones without end, is its magnitude.
    body = Cat(Const(0, 1), total[:-1])
    magnitude = circuit.wire("magnitude", body ^ total[-1].replicate(len(body)))
    zeros = leading_zeros(circuit, magnitude)
    exponent = circuit.wire("result_exponent", top - zeros)
    subnormal = circuit.wire("subnormal", exponent[-1] | ~exponent.any())
    shift = circuit.wire("normalising_shift", Mux(subnormal, top - 1, zeros), len(zeros))
    leading, sticky = shift_up(circuit, body, shift, kept)
    field = circuit.wire("field", Mux(subnormal | ~magnitude.any(), 0, exponent), len(top))
    return leading, sticky, field


def _rounds_up(negative: Value, odd: Value, half: Value, sticky: Value, nearest: bool) -> Value:
    """`half` and `sticky` are the two's complement sum's, and `odd` is the magnitude's."""
    if not nearest:
        return negative & ~half & ~sticky
    return Mux(half & ~sticky, odd, half ^ negative)


def pack(
    circuit: Circuit,
    total: Value,
    top: Value,
    specials: Specials,
    rounding: Rounding,
    negated: Value = 0,
) -> Value:
    """The code of a signed `total`, or of minus it. A zero sum is +0, and overflow is infinite.

    `top`, at least 1, is the biased exponent of the bit below the sign.
    """
    precision, negative = rounding.precision, total[-1]
    leading, sticky, field = _normalise(circuit, total, top, rounding.seen_bits or precision + 1)
    if rounding.seen_bits:
        sticky = leading[: -precision - 1].any()
    sticky = circuit.wire("sticky", sticky)
    fraction = circuit.wire("fraction", leading[-precision:-1] ^ negative.replicate(precision - 1))
    up = _rounds_up(negative, fraction[0], leading[-precision - 1], sticky, rounding.nearest)
    rank = (Cat(fraction, field) + circuit.wire("round_up", up)).shift_left(PRECISION - precision)
    rank = circuit.wire("rank", rank, BITS - 1)
    overflow = circuit.wire("overflow", field >= _TOP_FIELD)
    minus = negative ^ negated
    minus = minus if rounding.signed_underflow else minus & (overflow | rank.any())
    minus = circuit.wire("result_negative", minus, 1)
    infinite = specials.plus | specials.minus
    code = Cat(Mux(infinite | overflow, _INFINITY, rank), Mux(infinite, specials.minus, minus))
    return circuit.wire("result", Mux(specials.plus & specials.minus, rounding.nan, code), BITS)
