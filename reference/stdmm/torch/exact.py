"""The `exact` profile, from binary64 products of integer slices (clause 6).

Each row is cut into slices of w bits, with 2w + log2 K at most 53. Every partial sum of a product
of two slices is then an integer that binary64 holds: no order of summation can round.
"""

from math import inf, isfinite, nan

import torch
from torch import Tensor

from stdmm.torch.bits import fields, floor_log2, sign
from stdmm.torch.numbers import Exact


def _slices(x: Tensor, magnitude: Tensor, depth: Tensor, count: int, width: int) -> Tensor:
    """(batch, count, lines, K), from each line's top down. `depth` is how far below it x begins."""
    ends = torch.arange(
        53 - width, 53 - width * (count + 1), -width, dtype=depth.dtype, device=x.device
    )
    shift = depth[:, None] + ends[:, None, None]
    digits = magnitude[:, None] >> shift.clamp(0, 63)
    # A negative shift means that the element ends above the slice's last place.
    digits <<= shift.neg_().clamp_(0, width)
    return digits.bitwise_and_((1 << width) - 1).double().copysign_(x[:, None])


def _aligned(x: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each line's top exponent and its bits less 53; and each element's magnitude and depth."""
    magnitude, exponent = fields(x)
    absent = magnitude == 0
    top = exponent.masked_fill_(absent, -1074).amax(-1, keepdim=True)
    depth = (top - exponent).short()
    lowest = floor_log2((-magnitude).bitwise_and_(magnitude).double())
    return top, (depth - lowest).masked_fill_(absent, -52).amax(-1), magnitude, depth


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


def dot(a: Tensor, b: Tensor, room: int) -> Exact:
    """The true sums for binary64 values of shapes (batch, M, K) and (batch, N, K).

    K is taken in parts, so that the slices have about `room` elements at most.
    """
    rows, length = a.shape[1:]
    width = (53 - (length - 1).bit_length()) // 2
    lines = torch.cat([a, b], 1)
    top, spans, magnitude, depth = _aligned(lines)
    # A sum of finite values that overflows only costs the longer way.
    facts = torch.stack([spans[:, :rows].amax(), spans[:, rows:].amax(), lines.sum()]).tolist()
    a_count, b_count = (-(-(int(span) + 53) // width) for span in facts[:2])
    count, shape = a_count + b_count - 1, (len(a), rows, b.shape[1])
    digits = top.new_zeros((count, *shape))
    step = max(room * length // (max(a_count, b_count) * lines.numel()), 1)
    for part in zip(*(x.split(step, -1) for x in (lines, magnitude, depth)), strict=True):
        slices = _slices(part[0], part[1], part[2], max(a_count, b_count), width)
        stacked = slices[:, :a_count, :rows].flatten(1, 2)
        for place in range(b_count):
            products = (stacked @ slices[:, place, rows:].mT).long().unflatten(1, (a_count, -1))
            digits[place : place + a_count].add_(products.movedim(1, 0))
    first = 2 * (53 - width)
    places = torch.arange(first, first - width * count, -width, device=a.device)
    special = a.new_zeros(shape) if isfinite(facts[2]) else _specials(a, b)
    return Exact(digits, top[:, :rows] + top[:, rows:].mT + places.view(-1, 1, 1, 1), special)
