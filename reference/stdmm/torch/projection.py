"""The one rounding of an exact number into a format, by integer operations (clause 4)."""

from math import inf

import torch
from torch import Tensor

from stdmm.core.formats import Format
from stdmm.torch.bits import floor_log2
from stdmm.torch.numbers import Exact


def _outward(mode: str, negative: Tensor) -> Tensor:
    """Where a directed mode leads away from zero."""
    return {"rup": ~negative, "rdn": negative}.get(mode, torch.zeros_like(negative))


def _rounded(magnitude: Tensor, dropped: Tensor, negative: Tensor, mode: str) -> Tensor:
    kept = magnitude >> dropped
    rest, half = magnitude - (kept << dropped), 1 << (dropped - 1)
    if mode == "rne":
        return kept + (rest + (kept & 1) > half)
    if mode == "rna":
        return kept + (rest >= half)
    if mode == "rto":
        return kept | (rest != 0)
    return kept + ((rest != 0) & _outward(mode, negative))


def project(x: Exact, format: Format, mode: str = "rne", saturate: bool = False) -> Tensor:
    """The codes, as 64-bit integers whose sign bit is extended."""
    direction, magnitude, exponent = x.leading()
    infinite, invalid = x.special.abs() == inf, x.special.isnan()
    negative = torch.where(infinite, x.special, direction) < 0
    # Clearing the low bits keeps the conversion from rounding up into the next binade.
    top = floor_log2((magnitude & -1024).double()).add_(exponent)
    binade = top.sub_(format.emin).clamp_(min=0).mul_(direction.abs())
    dropped = (binade - exponent).add_(format.least_exponent).clamp_(1, 62)
    binades = format.largest_rank >> (format.precision - 1)
    rank = _rounded(magnitude, dropped, negative, mode)
    rank.add_(binade.clamp(max=binades - 1), alpha=1 << (format.precision - 1))
    beyond = (binade >= binades) | (rank > format.largest_rank) | infinite
    rank.masked_fill_(beyond, format.largest_rank)
    if not saturate:
        nearest = mode in ("rne", "rna")
        unbounded = beyond if nearest else beyond & (infinite | _outward(mode, negative))
        if format.has_infinity:
            rank += unbounded
        else:
            invalid |= unbounded
    codes = rank.add_(negative & (rank != 0), alpha=-format.sign_mask)
    return codes.masked_fill_(invalid, format.nan_code)
