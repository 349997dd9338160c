"""The `exact` profile, from binary64 products of integer slices (clause 6).

Each row is cut into slices of w bits, with 2w + log2 K at most 53. Every partial sum of a product
of two slices is then an integer that binary64 holds: no order of summation can round.
"""

from math import inf, nan

import torch
from torch import Tensor

from stdmm.torch.bits import fields, sign
from stdmm.torch.numbers import Exact


def _slices(x: Tensor, width: int) -> tuple[list[Tensor], Tensor]:
    """Slices from the top of each row down to its last set bit, and the first one's exponent."""
    rest, exponent = fields(x)
    unit = exponent.amax(-1, keepdim=True) + 53 - width
    shift = unit - exponent
    slices: list[Tensor] = []
    while True:
        # A negative shift means that the element ends inside this slice.
        down = shift.clamp(0, 63)
        part = rest >> down
        rest -= part << down
        if (len(slices) + 1) * width > 53:
            part <<= (-shift).clamp_(0, width)
        slices.append(part.double().copysign_(x))
        if not rest.any():
            return slices, unit
        shift -= width


def _specials(a: Tensor, b: Tensor) -> Tensor:
    """Infinite and invalid sums, by counting: libraries differ on 0 · infinity in a product."""
    a_sign, b_sign = sign(a).double(), sign(b).double()
    a_infinite, b_infinite = a_sign * a.isinf(), b_sign * b.isinf()
    net = a_infinite @ b_sign.mT + a_sign @ b_infinite.mT
    met = a.isinf().sum(-1)[:, :, None] + b.isinf().sum(-1)[:, None]
    # Every infinity must meet a nonzero value, and all those products must have one sign.
    invalid = net.abs() != met
    invalid |= a.isnan().any(-1)[:, :, None] | b.isnan().any(-1)[:, None]
    return (net * inf).masked_fill_(met == 0, 0).masked_fill_(invalid, nan)


def dot(a: Tensor, b: Tensor) -> Exact:
    """The true sums for binary64 values of shapes (batch, M, K) and (batch, N, K)."""
    width = (53 - (a.shape[-1] - 1).bit_length()) // 2
    (a_slices, a_unit), (b_slices, b_unit) = _slices(a, width), _slices(b, width)
    count, shape = len(a_slices) + len(b_slices) - 1, (*a.shape[:2], b.shape[1])
    digits = a_unit.new_zeros((count, *shape))
    stacked = torch.cat(a_slices, 1)
    for place, b_slice in enumerate(b_slices):
        products = (stacked @ b_slice.mT).long().unflatten(1, (len(a_slices), -1))
        digits[place : place + len(a_slices)] += products.movedim(1, 0)
    places = torch.arange(count, device=a.device).view(-1, 1, 1, 1)
    # A sum of finite values that overflows only costs the longer way.
    special = a.new_zeros(shape) if (a.sum() + b.sum()).isfinite() else _specials(a, b)
    return Exact(digits, a_unit + b_unit.mT - width * places, special)
