"""Rounding into any format, as `stdmm.core.rounding` does, on 64-bit integers."""

from functools import cache
from typing import NamedTuple

from stdmm.arrays.codes import code_dtype
from stdmm.core import rounding
from stdmm.core.encoding import encode, largest, rank_below
from stdmm.core.formats import Format
from stdmm.core.values import floor_log2
from stdmm.engines.cpu.compiler import inlined
from stdmm.engines.cpu.memory import bits_of, unsigned_below, write_8, write_16, write_32, write_64

_MODES = (*rounding.MODES, "stochastic")
RNE, _RNA, _RTZ, _RUP, _RDN, _RTO, _STOCHASTIC = range(len(_MODES))


class Rule(NamedTuple):
    """A format, a rounding and a choice of saturation. Codes are signed 64-bit integers."""

    mode: int
    fraction_bits: int
    least_exponent: int
    top_exponent: int
    positive_limit: int
    negative_limit: int
    sign_mask: int
    twos_complement: int
    padding: int
    width: int
    negative_zero: int
    nan: int
    positive_overflow: int
    negative_overflow: int
    positive_infinity: int
    negative_infinity: int


def _signed(code: int) -> int:
    return code - (code >> 63 << 64)


@cache
def rule_for(format: Format, mode: str, saturate: bool, keep_zero_sign: bool = False) -> Rule:
    """The rule of `project`, or with `keep_zero_sign` that of `convert`."""
    core_mode = rounding.Stochastic(0, 1) if mode == "stochastic" else mode
    signs = (False, True)
    ends = [largest(format, negative) for negative in signs]
    beyond = [rounding.overflow(negative, format, core_mode, saturate) for negative in signs]
    beyond += [rounding.fit_infinity(negative, format, saturate) for negative in signs]
    return Rule(
        _MODES.index(mode),
        format.precision - 1,
        format.least_exponent,
        max(floor_log2(end) for end in ends if end.significand),
        rank_below(ends[0], format),
        rank_below(ends[1], format),
        _signed(format.sign_mask),
        int(format.twos_complement),
        format.padding,
        code_dtype(format).itemsize,
        _signed(format.sign_mask) if keep_zero_sign and format.has_negative_zero else 0,
        format.nan_code or 0,
        *(_signed(encode(value, format)) for value in beyond),
    )


@inlined
def split_binary64(x: float) -> tuple[int, int]:
    """The significand of a finite |x|, and the exponent of its last bit."""
    bits = bits_of(x) & 0x7FFF_FFFF_FFFF_FFFF
    field = max(bits >> 52, 1)
    return bits - ((field - 1) << 52), field - 1075


@inlined
def goes_up(mode: int, negative: bool, rank: int, fraction: int, random: int) -> bool:
    """Whether the magnitude goes up, given 64 bits of the fraction of a step that is discarded.

    Unless the rounding is stochastic, the last of them also stands for all later ones. `random`
    is R, shifted to the top of 64 bits.
    """
    if mode == RNE:
        return unsigned_below(-(1 << 63), fraction | (rank & 1))
    if mode == _RNA:
        return fraction < 0
    if mode == _STOCHASTIC:
        return unsigned_below(~random, fraction)
    if mode == _RTO:
        return (fraction != 0) & (rank & 1 == 0)
    return (fraction != 0) & (mode == _RUP + negative)


@inlined
def code_of_rank(rule: Rule, negative: bool, rank: int) -> int:
    """The code of a rounded magnitude, which may be out of range."""
    # Signs are unpredictable, so they select by masks and not by branches.
    sign = -int(negative)
    if rank > rule.positive_limit + ((rule.negative_limit - rule.positive_limit) & sign):
        return rule.negative_overflow if negative else rule.positive_overflow
    if rule.twos_complement:
        return ((rank ^ sign) - sign) & (2 * rule.sign_mask - 1)
    return (rank << rule.padding) | (sign & (rule.sign_mask & -int(rank != 0) | rule.negative_zero))


@inlined
def round_significand(
    rule: Rule, negative: bool, significand: int, exponent: int, top: int, random: int
) -> int:
    """The code of ±significand · 2^exponent, whose leading bit stands at 2^top.

    The significand is below 2^63, and reaches down to the format's last place at least.
    """
    if top > rule.top_exponent:
        return rule.negative_overflow if negative else rule.positive_overflow
    step = max(top - rule.fraction_bits, rule.least_exponent)
    dropped = step - exponent
    rank = ((step - rule.least_exponent) << rule.fraction_bits) + (significand >> min(dropped, 63))
    if dropped < 64:
        fraction = significand << 1 << (63 - dropped)
    else:
        fraction = significand >> min(dropped - 64, 63)
        fraction |= (significand != 0) & (rule.mode != _STOCHASTIC)
    return code_of_rank(rule, negative, rank + goes_up(rule.mode, negative, rank, fraction, random))


@inlined
def round_binary64(rule: Rule, x: float, random: int) -> int:
    """The code of any binary64 value."""
    significand, exponent = split_binary64(x)
    negative = bits_of(x) < 0
    if exponent == 0x7FF - 1075:
        infinity = rule.negative_infinity if negative else rule.positive_infinity
        return infinity if x == x else rule.nan
    return round_significand(rule, negative, significand, exponent, exponent + 52, random)


@inlined
def write_code(address: int, width: int, index: int, code: int) -> None:
    """Store a code in an array whose items have this many bytes."""
    if width == 4:
        write_32(address + 4 * index, code)
    elif width == 2:
        write_16(address + 2 * index, code)
    elif width == 1:
        write_8(address + index, code)
    else:
        write_64(address + 8 * index, code)
