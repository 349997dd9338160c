"""Codes and binary64 values, by integer operations.

A binary64 tensor carries the values of every format. Those of the narrower formats are normal
numbers in it, and binary64's own are only ever read as bits, so flushing changes nothing.
"""

from functools import cache
from math import inf, nan

import torch
from torch import Tensor

from stdmm.core.formats import BINARY32, BINARY64, Format

SIGNED = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def power_of_two(exponent: Tensor) -> Tensor:
    """For exponents from -1022 to 1023."""
    return ((exponent + 1023) << 52).view(torch.float64)


def floor_log2(x: Tensor) -> Tensor:
    """e(x) of a normal binary64 value; -1023 for zero, and 1024 for an infinity or a NaN."""
    return (x.view(torch.int64) >> 52).bitwise_and_(0x7FF).sub_(1023)


def leading_bit(x: Tensor) -> Tensor:
    """2^e(x) of a normal binary64 value; zero for zero, and infinity for an infinity or a NaN."""
    return (x.view(torch.int64) & 0x7FF << 52).view(torch.float64)


def least_exponent(x: Tensor) -> Tensor:
    """An e such that all along the last axis are multiples of 2^e. None may be subnormal."""
    bits = x.view(torch.int64)
    # Clearing the lowest set bit takes that bit away, or at least half of a power of two.
    lowest = (bits - 1).bitwise_and_(bits).view(torch.float64).sub_(x).abs_()
    return floor_log2(lowest.masked_fill_(x == 0, inf).amin(-1))


def fields(x: Tensor) -> tuple[Tensor, Tensor]:
    """Integers m and e with |x| = m · 2^e. An infinity or a NaN has m = 0."""
    bits = x.view(torch.int64)
    field = (bits >> 52).bitwise_and_(0x7FF)
    magnitude = (bits & ((1 << 52) - 1)).bitwise_or_(field.clamp(max=1) << 52)
    return magnitude.masked_fill_(field == 0x7FF, 0), field.clamp_(min=1).sub_(1075)


def sign(x: Tensor) -> Tensor:
    """-1, 0 or 1, as integers."""
    bits = x.view(torch.int64)
    return (bits & ((1 << 63) - 1)).clamp_(max=1).mul_((bits >> 63).bitwise_or_(1))


def special_part(x: Tensor) -> Tensor:
    """The infinities and NaNs, and zero elsewhere."""
    return x.masked_fill(x.abs() < inf, 0)


def _decode(codes: Tensor, format: Format) -> Tensor:
    negative = codes & format.sign_mask != 0
    if format.twos_complement:
        return (codes - 2 * format.sign_mask * negative).double() * 2.0**format.least_exponent
    rank = (codes & ~format.sign_mask) >> format.padding
    binade = rank >> (format.precision - 1)
    binade = (binade - 1).clamp(min=0) if format.has_zero else binade
    significand = rank - (binade << (format.precision - 1)) + (not format.has_zero)
    values = significand.double() * power_of_two(binade + format.least_exponent)
    values.masked_fill_(rank > format.largest_rank, nan)
    if format.has_infinity:
        values.masked_fill_(rank == format.largest_rank + 1, inf)
    if format.nan_code is not None:
        values.masked_fill_(codes == format.nan_code, nan)
    return torch.where(negative, -values, values)


@cache
def _table(format: Format, device: torch.device) -> Tensor:
    return _decode(torch.arange(1 << format.bits, device=device), format)


def decode(codes: Tensor, format: Format) -> Tensor:
    """The values of codes that are held in signed integers."""
    if format == BINARY64:
        return codes.view(torch.float64)
    if format == BINARY32:
        codes = codes.int()
        # The conversion is exact, but it may flush a subnormal.
        values, rank = codes.view(torch.float32).double(), codes & 0x7FFFFFFF
        return torch.where(rank < 1 << 23, rank.double().mul_(2.0**-149).copysign_(values), values)
    unsigned = codes.long() & ((1 << format.bits) - 1)
    if format.bits > 16:
        return _decode(unsigned, format)
    return _table(format, codes.device).index_select(0, unsigned.reshape(-1)).view(codes.shape)
