"""The one rounding of an exact number into a format, by integer operations (clause 4)."""

import torch
from torch import Tensor

from stdmm.core.formats import Format
from stdmm.torch.bits import bit_length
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
    infinite = x.special.isinf()
    negative = torch.where(infinite, x.special < 0, direction < 0)
    length = bit_length(magnitude >> 10) + 10
    step = (exponent + length - format.precision).clamp(min=format.least_exponent)
    count = _rounded(magnitude, (step - exponent).clamp(1, 62), negative, mode)
    binade = (step - format.least_exponent) * (magnitude != 0)
    binades = format.largest_rank >> (format.precision - 1)
    rank = (binade.clamp(max=binades - 1) << (format.precision - 1)) + count
    beyond = (binade >= binades) | (rank > format.largest_rank) | infinite
    rank.masked_fill_(beyond, format.largest_rank)
    invalid = x.special.isnan()
    if not saturate:
        unbounded = beyond & (infinite | _outward(mode, negative) | (mode in ("rne", "rna")))
        if format.has_infinity:
            rank += unbounded
        else:
            invalid |= unbounded
    codes = torch.where(negative & (rank != 0), rank | -format.sign_mask, rank)
    return codes.masked_fill_(invalid, format.nan_code)
