"""Ways to lose bits, which many faults share."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce

from stdmm.core.blocked import cut
from stdmm.core.formats import BINARY64, Format
from stdmm.core.rounding import round_to, round_unbounded
from stdmm.core.values import (
    FINITE,
    Value,
    add,
    finite,
    floor_log2,
    is_multiple,
    multiply,
    total,
    whole_units,
)

Values = Sequence[Value]


def is_ordinary(x: Value) -> bool:
    """Whether x is finite and not zero."""
    return x.significand != 0


def is_subnormal(x: Value, format: Format) -> bool:
    """Whether x lies under the format's normal range, and is not zero."""
    return is_ordinary(x) and floor_log2(x) < format.emin


def flushed(x: Value, format: Format) -> Value:
    """Zero in place of a value under the format's normal range."""
    return x._replace(significand=0) if is_subnormal(x, format) else x


def shifted(x: Value, places: int) -> Value:
    """x times 2^places."""
    return x._replace(exponent=x.exponent + places)


def truncated(x: Value, unit: int) -> Value:
    """A finite value, cut toward zero to a multiple of 2^unit."""
    return finite(cut(x, unit), unit)


def jammed(x: Value, unit: int) -> Value:
    """As `truncated`, with one sticky bit below for whatever is cut off."""
    kept = 2 * whole_units(x, unit) + (not is_multiple(x, unit))
    return Value(FINITE, x.negative, kept, unit - 1)


def cut_sum(terms: Iterable[Value], unit: int) -> Value:
    """The sum of the terms, each cut toward zero to a multiple of 2^unit."""
    return total(truncated(x, unit) if x.kind == FINITE else x for x in terms)


def aligned_sum(terms: Values, bits: int) -> Value:
    """The sum of the terms, each cut this many bits below the largest."""
    return cut_sum(terms, max(map(floor_log2, filter(is_ordinary, terms)), default=0) - bits)


def running_sum(terms: Values, step: Callable[[Value], Value]) -> Value:
    """The sum in order, with `step` applied after each addition."""
    return reduce(lambda x, term: step(add(x, term)), terms)


def estimated(terms: Values) -> tuple[Value, Values]:
    """The running sum in binary64, and the ends of its error bound, if it is finite."""
    estimate = running_sum(terms, lambda y: round_to(y, BINARY64))
    if estimate.kind != FINITE:
        return estimate, []
    size, count = total(y._replace(negative=False) for y in terms), len(terms)
    return estimate, [add(estimate, multiply(size, finite(n, -52))) for n in (count, -count)]


def to_bits(x: Value, bits: int, mode: str = "rne") -> Value:
    """Rounded to this many significant bits, with no limit on the exponent."""
    return round_unbounded(x, _unbounded(bits), mode) if x.significand else x


@cache
def _unbounded(bits: int) -> Format:
    return Format("unbounded", 0, bits, -(1 << 14), 0)


def wrapped(units: int, bits: int) -> int:
    """What a two's complement register of this width holds."""
    return (units + (1 << (bits - 1))) % (1 << bits) - (1 << (bits - 1))
