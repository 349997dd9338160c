"""Cuts, flushes and roundings of finite values, with the choices that devices make."""

from collections.abc import Sequence

from stdmm.core.encoding import largest
from stdmm.core.formats import Format
from stdmm.core.rounding import points_away, rounds_away
from stdmm.core.values import FINITE, ZERO, Value, floor_log2, infinity, is_multiple
from stdmm.devices.instruction import Instruction


def encoded_exponent(x: Value, emin: int) -> int:
    """enc(x): the exponent of a finite nonzero x, as its format's exponent field gives it."""
    return max(floor_log2(x), emin)


def cut(x: Value, unit: int, mode: str) -> Value:
    """A finite x, rounded to a multiple of 2^unit."""
    if x.exponent >= unit:
        return x
    dropped = unit - x.exponent
    kept = x.significand >> dropped
    if mode != "rtz":
        half = (x.significand >> (dropped - 1)) & 1 == 1
        if rounds_away(mode, x.negative, kept & 1 == 1, half, not is_multiple(x, unit - 1)):
            kept += 1
    return Value(FINITE, x.negative, kept, unit)


def complement_cut(x: Value, unit: int, addend_negative: bool) -> Value:
    """What an adder makes of x if it negates by inverting bits, and leaves out the carry."""
    kept = cut(x, unit, "rtz")
    if x.negative == addend_negative:
        return kept
    return Value(FINITE, x.negative, (kept.significand << (kept.exponent - unit)) + 1, unit)


def is_tiny(x: Value, format: Format) -> bool:
    """Whether x is nonzero and under the least normal magnitude."""
    return x.kind == FINITE and x.significand != 0 and floor_log2(x) < format.emin


def flush(x: Value, format: Format, rule: str) -> Value:
    """An input, as the device reads it."""
    if rule == "keep" or not is_tiny(x, format):
        return x
    return Value(FINITE, x.negative and rule == "signed-zero", 0, 0)


def _round_nonzero(x: Value, rule: Instruction, mode: str, precision: int) -> Value:
    format = rule.held
    unbounded = rule.underflow in ("flush-before", "flush-after")
    exponent = floor_log2(x) if unbounded else encoded_exponent(x, format.emin)
    rounded = cut(x, exponent - precision + 1, mode)
    judged = x if rule.underflow == "flush-before" else rounded
    if rule.underflow != "gradual" and is_tiny(judged, format):
        return Value(FINITE, x.negative, 0, 0)
    if rounded.significand == 0 or floor_log2(rounded) <= rule.top_exponent:
        return rounded
    if rule.overflow == "infinity" or mode in ("rne", "rna") or points_away(mode, x.negative):
        return infinity(x.negative)
    return cut(largest(format, x.negative), rule.top_exponent - precision + 1, "rtz")


def round_sum(
    x: Value, terms: Sequence[Value], rule: Instruction, mode: str, precision: int
) -> Value:
    """A finite sum, rounded into the accumulator. Its terms give the sign of an exact zero."""
    if x.significand == 0:
        if rule.zero != "ieee":
            return ZERO
        signs = [term.negative for term in terms]
        rounded = Value(FINITE, any(signs) if mode == "rdn" else all(signs), 0, 0)
    else:
        rounded = _round_nonzero(x, rule, mode, precision)
    if rule.zero == "positive" and rounded.kind == FINITE and rounded.significand == 0:
        return ZERO
    return rounded
