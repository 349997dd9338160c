"""Binary64 values with bounds on their errors, and the roundings that those bounds settle."""

from dataclasses import dataclass
from math import nan

import torch
from torch import Tensor

from stdmm.core.formats import BINARY64, Format
from stdmm.torch.bits import floor_log2, leading_bit, sign

ROUNDOFF = 2.0**-53
SAFE_EXPONENT = 200
"""Within 2 to this power, up or down, no product or epilogue leaves binary64's normal range."""
# A bound is itself computed in binary64. This covers its roundings, for any K below 2^40.
_SLACK = 1.001


def in_range(x: Tensor, format: Format) -> Tensor:
    """A format's values, with a NaN, which settles nothing, for each that is out of range."""
    if format != BINARY64:
        return x
    return x.masked_fill((floor_log2(x).abs_() > SAFE_EXPONENT) & (sign(x) != 0), nan)


def two_sum(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The rounded sum, and exactly what it lacks (Knuth)."""
    total = x + y
    y_part = total - x
    return total, (y_part - total).add_(x).sub_(y_part.sub_(y))


def _whole(x: Tensor, mode: str) -> Tensor:
    """x rounded to an integer, by any mode but `rne`."""
    if mode in ("rup", "rdn"):
        return x.ceil() if mode == "rup" else x.floor()
    if mode == "rto":
        half = x * 0.5
        return half.floor().add_(half.ceil_())
    whole = x.trunc()
    return whole if mode == "rtz" else (x - whole).mul_(2).trunc_().add_(whole)


@dataclass(frozen=True)
class Estimate:
    """Each true value is within `error` of `value`. Nothing is known where either is not finite."""

    value: Tensor
    error: Tensor | float = 0.0

    def __add__(self, other: "Estimate") -> "Estimate":
        total, lost = two_sum(self.value, other.value)
        return Estimate(total, lost.abs_().add_(self.error).add_(other.error))

    def __mul__(self, factor: Tensor) -> "Estimate":
        value = self.value * factor
        # A power of two rounds nothing, so that ties stay settled.
        rounded = value.abs().mul_(factor.view(torch.int64) << 12 != 0).mul_(ROUNDOFF)
        return Estimate(value, rounded.add_(factor.abs() * self.error))

    def project(self, format: Format, mode: str, saturate: bool) -> tuple[Tensor, Tensor]:
        """Codes of a format of at most 32 bits, and where they are certain."""
        binade = leading_bit(self.value).clamp_(min=2.0**format.emin)
        unit = binade * 2.0 ** (1 - format.precision)
        scaled = self.value / unit
        nearest = scaled.round()
        count = nearest if mode == "rne" else _whole(scaled, mode)
        # How far the value may move, in units, before it rounds otherwise.
        margin = scaled.sub_(nearest).abs_()
        if mode in ("rne", "rna"):
            # The tie below a power of two is a quarter of a unit away.
            margin.neg_().add_(0.5).clamp_(max=0.25)
        certain = margin.mul_(unit.mul_(1 / _SLACK)) >= self.error
        rank = binade.view(torch.int64).sub_(format.emin + 1023 << 52)
        rank >>= 53 - format.precision
        negative = count < 0
        rank += count.abs_().long()
        if saturate:
            rank.clamp_(max=format.largest_rank)
        else:
            certain &= rank <= format.largest_rank
        return rank.add_(negative, alpha=-format.sign_mask), certain
