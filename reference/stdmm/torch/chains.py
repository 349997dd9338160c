"""Clause 7.3's chain of fused multiply-adds into binary32, in two operations a step.

Each sum is rounded to binary64 and then to binary32. That differs from one rounding only where the
binary64 sum is a tie of binary32, so those few results are computed again, on the host.
"""

import torch
from torch import Tensor

from stdmm.ops.product import matmul
from stdmm.torch.tensors import from_array, to_array

_STEPS_AT_ONCE = 16
# Shifted so far, the bits that binary32 drops are the least int64 just where the sum is a tie.
_SHIFT, _TIE = 35, -(1 << 63)
_MOST_AGAIN = 1 / 256


def _is_tame(x: Tensor, limit: float) -> Tensor:
    size = x.abs()
    return ((size <= limit) & ((size >= 1 / limit) | (size == 0))).all()


def chain(a: Tensor, b: Tensor, c: Tensor) -> Tensor | None:
    """The last accumulators, or None if the data needs more care. All have binary32 values."""
    # Then every sum is a multiple of 2^-126, so none is subnormal; and none overflows.
    if not (_is_tame(a, 2.0**40) & _is_tame(b, 2.0**40) & _is_tame(c, 2.0**100)):
        return None
    accumulator, sums = c.float(), c.new_empty((_STEPS_AT_ONCE, *c.shape))
    least = torch.zeros_like(c, dtype=torch.int64)
    steps = a.movedim(2, 0)[..., None], b.movedim(2, 0).contiguous()[:, :, None]
    for left, right in zip(*(x.split(_STEPS_AT_ONCE) for x in steps), strict=True):
        for x, y, total in zip(left, right, sums, strict=False):
            accumulator.copy_(torch.addcmul(accumulator, x, y, out=total))
        dropped = sums[: len(left)].view(torch.int64).bitwise_left_shift_(_SHIFT)
        least = torch.minimum(least, dropped.amin(0))
    matrix, row, column = again = (least == _TIE).nonzero(as_tuple=True)
    if len(row) > max(_MOST_AGAIN * c.numel(), 1):
        return None
    if len(row):
        inputs = a[matrix, row, None], b[matrix, column, :, None], c[again][:, None, None]
        results = matmul(*(to_array(x.float()) for x in inputs), arithmetic="blocked")
        accumulator[again] = from_array(results[:, 0, 0], c.device)
    return accumulator.double()
