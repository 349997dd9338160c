"""A product from nine int8 products, for GPUs that have little binary64.

Three int8 slices hold the 23 bits below the top of each line. Their products are exact. The few
elements with bits further down are multiplied one by one, in binary64.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from stdmm.torch.bits import leading_bit

# CUDA wants over 16 rows, and K and N in multiples of 8.
_ALIGNMENT = 32
# Sums of so many products stay below 2^31 for two slices, and 2^63 for all nine pairs.
_LONGEST = 1 << 16
_OFFSET, _LARGEST = 0x808080, 0x7F0000
_RARE = 512
SHORTEST_SIDE = 64
WIDEST_PRECISION = 11


class _Cut(NamedTuple):
    """Lines as counts · unit + rest. Both parts have the element's sign, so nothing cancels."""

    counts: Tensor
    unit: Tensor
    rest: Tensor


def _cut(x: Tensor) -> _Cut:
    unit = leading_bit(torch.linalg.vector_norm(x, torch.inf, -1, keepdim=True)) * 2.0**-22
    counts = torch.div(x, unit.clamp_(min=2.0**-400), rounding_mode="trunc").clamp_(max=_LARGEST)
    return _Cut(counts, unit, torch.addcmul(x, counts, unit, value=-1))


def _slices(counts: Tensor) -> Tensor:
    """(3, lines, K), padded: the digits from -128 to 127 in base 256, lowest first."""
    whole = pad(counts.int(), (0, -counts.shape[1] % _ALIGNMENT, 0, -len(counts) % _ALIGNMENT))
    digits = whole.add_(_OFFSET).bitwise_xor_(_OFFSET).contiguous().view(torch.int8)
    return digits.unflatten(1, (-1, 4)).movedim(2, 0)[:3].contiguous()


def _whole_product(a: Tensor, b: Tensor) -> Tensor:
    left, right = _slices(a), _slices(b)
    total = left.new_zeros((left.shape[1], right.shape[1]), dtype=torch.int64)
    for i, rows in enumerate(left):
        for j, columns in enumerate(right):
            total.add_(torch._int_mm(rows, columns.T), alpha=1 << 8 * (i + j))
    return total[: len(a), : len(b)].double()


def _add_rest(sums: Tensor, rest: Tensor, count: int, other: Tensor, room: int) -> None:
    """sums += rest · otherᵀ, where `rest` has `count` elements that are not zero."""
    if count:
        for some in torch.nonzero_static(rest, size=count).split(max(room // len(other), 1)):
            line, k = some.unbind(1)
            sums.index_add_(0, line, other.T[k].mul_(rest[line, k][:, None]))


def product(a: Tensor, b: Tensor, room: int) -> tuple[Tensor, int] | None:
    """a · bᵀ, and the most roundings that a term has met; or None if too much is left over."""
    left, right = _cut(a), _cut(b)
    in_lines = torch.cat([left.rest.count_nonzero(1), right.rest.count_nonzero(1)]).tolist()
    a_count, b_count = sum(in_lines[: len(a)]), sum(in_lines[len(a) :])
    if (a_count + b_count) * _RARE > a.numel() + b.numel():
        return None
    pieces = zip(left.counts.split(_LONGEST, 1), right.counts.split(_LONGEST, 1), strict=True)
    sums = _whole_product(*next(pieces))
    for piece in pieces:
        sums += _whole_product(*piece)
    sums.mul_(left.unit).mul_(right.unit.T)
    _add_rest(sums, left.rest, a_count, b, room)
    _add_rest(sums.T, right.rest, b_count, left.counts.mul_(left.unit), room)
    return sums, a.shape[1] // _LONGEST + 2 + 2 * max(in_lines)
