"""`stdmm.devices.cuts` and `stdmm.devices.specials`, on lanes.

An accumulator's NaN keeps its sign, and its payload at the top of the binary64 fraction.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from math import inf

from stdmm.core.formats import BINARY32, Format
from stdmm.devices import Instruction
from stdmm.engines.cpu.lanes import (
    Lanes,
    binade,
    has_sign,
    is_nan,
    maximum,
    nearest_binary32,
    reciprocal,
    where,
)
from stdmm.engines.cpu.sums import Lazy, plain_sum

# Below every exponent that a product or an accumulator can have.
LEAST_POWER = 2.0**-600

_DIRECTIONS = {"rtz": "trunc", "rdn": "floor", "rup": "ceil", "rne": "rint"}
_QUIET = 1 << 51


def signed_zero(x: Lanes) -> Lanes:
    """A zero with the sign of x."""
    return x & -0.0


def to_integer(x: Lanes, mode: str) -> Lanes:
    """x rounded to an integer. The sign stays, and what is not finite stays so."""
    if mode in _DIRECTIONS:
        return x.call(_DIRECTIONS[mode])
    size = abs(x)
    below = size.call("trunc")
    if mode == "rna":
        rounded = below + ((size - below) * 2.0).call("trunc")
    else:
        rounded = where(size.differs(below), (size * 0.5).call("trunc") * 2.0 + 1.0, size)
    return rounded | signed_zero(x)


def cut(x: Lanes, unit: Lanes, mode: str) -> Lanes:
    """x rounded to a multiple of a power of two."""
    return to_integer(x * reciprocal(unit), mode) * unit


def keep_bits(x: Lanes, bits: int, mode: str) -> Lanes:
    """A finite x, cut so many bits below its own exponent."""
    dropped = (1 << max(52 - bits, 0)) - 1
    if mode not in ("rtz", "rdn"):
        return cut(x, maximum(binade(x), LEAST_POWER) * 2.0**-bits, mode)
    if mode == "rdn":
        x = x.on_encodings(x.builder.add, where(x < 0.0, x.like(dropped), 0.0))
    return x & ~dropped


def encoded_power(x: Lanes, emin: int) -> Lanes:
    """2^enc(x)."""
    return maximum(binade(x), 2.0**emin)


def flush(x: Lanes, format: Format, rule: str) -> Lanes:
    """An input, as the device reads it."""
    if rule == "keep":
        return x
    tiny = abs(x) < 2.0**format.emin
    if rule == "signed-zero":
        return where(tiny, signed_zero(x), x)
    return where(tiny & x.differs(0.0), 0.0, x)


def rounds_natively(rule: Instruction, mode: str, precision: int) -> bool:
    """Whether the processor's conversion to binary32 does this rounding, overflow included."""
    bounded = rule.underflow in ("gradual", "flush-subnormal")
    return bounded and (rule.format, mode, precision) == (BINARY32, "rne", BINARY32.precision)


def round_in_range(x: Lanes, rule: Instruction, mode: str, precision: int) -> Lanes:
    """x rounded into the accumulator, as if its exponent had no top."""
    least = 2.0**rule.format.emin
    if rounds_natively(rule, mode, precision):
        rounded = nearest_binary32(x)
    else:
        floor = LEAST_POWER if rule.underflow in ("flush-before", "flush-after") else least
        rounded = cut(x, maximum(binade(x), floor) * 2.0 ** (1 - precision), mode)
    if rule.underflow == "gradual":
        return rounded
    judged = x if rule.underflow == "flush-before" else rounded
    return where(abs(judged) < least, signed_zero(x), rounded)


def overflowed(rounded: Lanes, rule: Instruction, mode: str, precision: int) -> Lanes:
    """The accumulator, where the rounded sum may lie above its last binade."""
    top, largest = 2.0**rule.top_exponent, 2.0**rule.top_exponent * (2 - 2.0 ** (1 - precision))
    beyond = [inf, -inf]
    if rule.overflow == "ieee" and mode not in ("rne", "rna"):
        beyond = [inf if mode == "rup" else largest, -inf if mode == "rdn" else -largest]
    limit = where(has_sign(rounded), rounded.like(beyond[1]), beyond[0])
    return where(binade(rounded) > top, limit, rounded)


def zero_sum(terms: Sequence[Lazy], mode: str) -> Lanes:
    """The zero that these terms give if they cancel."""
    merge = operator.or_ if mode == "rdn" else operator.and_
    return signed_zero(reduce(merge, (term() for term in terms)))


def nan_of(code: int, format: Format) -> int:
    """The binary64 encoding that stands for an accumulator's NaN."""
    fraction = code & ((1 << (format.precision - 1)) - 1)
    return bool(code & format.sign_mask) << 63 | 0x7FF << 52 | fraction << (53 - format.precision)


def operand_nan(x: Lanes, source: Format, rule: Instruction) -> Lanes:
    """What an operand gives where it is NaN."""
    if rule.operand_nan == "keep" and source.has_infinity:
        return x | _QUIET
    code = rule.nan_code if rule.operand_nan in ("replace", "keep") else int(rule.operand_nan, 16)
    return x.like(nan_of(code, rule.format))


def _or_default_nan(x: Lanes, rule: Instruction) -> Lanes:
    return where(is_nan(x), nan_of(rule.nan_code, rule.format), x)


def special_block(
    products: Sequence[Lazy], c: Lanes, rule: Instruction, mark_nans: Callable[[Lanes], Lanes]
) -> tuple[Lanes, Lanes]:
    """A sum that is finite just where the block is, and the block's result where it is not."""
    partial = plain_sum(product() for product in products)
    total = partial + c
    result = _or_default_nan(total, rule)
    if rule.addend_nan != "replace":
        kept = is_nan(c) if rule.addend_nan == "keep" else is_nan(c) & ~is_nan(partial)
        result = where(kept, c | _QUIET, result)
    return total, mark_nans(result)


def special_sum(x: Lanes, y: Lanes, rule: Instruction) -> tuple[Lanes, Lanes]:
    """The same for an addition."""
    result = _or_default_nan(x + y, rule)
    if rule.addend_nan != "replace":
        for term in (y, x):
            result = where(is_nan(term), term | _QUIET, result)
    return x + y, result
