"""The `blocked` profile (clause 7). No floating-point operation here can round."""

from collections.abc import Iterator
from math import inf

import torch
from torch import Tensor
from torch.nn.functional import pad

from stdmm.core.formats import BINARY32, BINARY64, E8M0, TF32, WIDE
from stdmm.torch.bits import decode, floor_log2, power_of_two, sign
from stdmm.torch.lines import Lines
from stdmm.torch.numbers import Exact
from stdmm.torch.projection import project

_WINDOW = 34
_AT_ONCE = 1 << 18


def _block_length(a: Lines, b: Lines) -> int:
    formats = a.format, b.format
    if any(format in WIDE for format in formats):
        return 1
    return 8 if TF32 in formats else 16 if any(format.bits == 16 for format in formats) else 32


def _runs(x: Tensor, length: int) -> Tensor:
    """(runs, batch, lines, length). Trailing zeros change no sum."""
    if short := -x.shape[-1] % length:
        x = pad(x, (0, short))
    return x.unflatten(-1, (-1, length)).movedim(2, 0)


def _spread(x: Tensor, precision: int) -> Tensor:
    """At least the distance from a run's top exponent down to its last set bit."""
    magnitude = x.abs()
    top = floor_log2(magnitude.amax(-1))
    least = floor_log2(magnitude.masked_fill_(magnitude == 0, inf).amin(-1))
    spread = (top - least).clamp(0, _WINDOW) + precision - 1
    return spread.masked_fill_(top == 1024, _WINDOW + 1).to(torch.int8)


def _cut_sums(a: Tensor, b: Tensor) -> Tensor:
    """Steps 1 and 2, product by product. A product has 22 bits at most, and a sum 41."""
    products = a * b
    top = (floor_log2(a) + floor_log2(b)).amax(-1).clamp(-400, 400)
    counts = (products * power_of_two(_WINDOW - top)[:, None]).trunc()
    return counts.sum(-1) * power_of_two(top - _WINDOW)


def _run_sums(a: Tensor, b: Tensor, precisions: tuple[int, int]) -> Iterator[Tensor]:
    """Each run's sums, in turn. Where nothing can be cut, they have 41 bits and need no care."""
    together = max(_AT_ONCE // (a.shape[1] * a.shape[2] * b.shape[2]), 1)
    for left, right in zip(a.split(together), b.split(together), strict=True):
        if a.shape[-1] == 1:
            yield from left * right.mT
            continue
        sums = left @ right.mT
        spreads = (
            _spread(left, precisions[0])[..., None] + _spread(right, precisions[1])[:, :, None]
        )
        run, matrix, row, column = (spreads > _WINDOW).nonzero(as_tuple=True)
        sums[run, matrix, row, column] = _cut_sums(
            left[run, matrix, row], right[run, matrix, column]
        )
        yield from sums


def _accumulate(x: Tensor, y: Tensor) -> Tensor:
    """Step 3: x + y rounded to binary32, for values of at most 48 bits."""
    top = floor_log2(torch.maximum(x.abs(), y.abs())).clamp_(-400, 400)
    # The larger becomes an integer of 50 bits. If the smaller has a fraction it is under 2^48,
    # and floor + ceil keeps the sum between the same two integers. All of it fits in 52 bits.
    scale = power_of_two(49 - top)
    x, y = x * scale, y * scale
    total = x.floor().add_(x.ceil_()).add_(y.floor()).add_(y.ceil_()).mul_(power_of_two(top - 50))
    step = floor_log2(total).sub_(23).clamp_(-149, 400)
    total.mul_(power_of_two(-step)).round_().mul_(power_of_two(step))
    return torch.where(total.abs() >= 2.0**128, total * inf, total)


def _wide_products(a: Tensor, b: Tensor) -> Iterator[Exact | None]:
    """Each k's products, or None if all are zero, since a step takes about a millisecond."""
    # Where subnormals are flushed they compare equal to zero, so the bits have to decide.
    (a_zero, a_finite), (b_zero, b_finite) = (
        ((sign(x) == 0).flatten(0, 1).all(0), x.isfinite().flatten(0, 1).all(0)) for x in (a, b)
    )
    idle = (a_zero & b_finite | b_zero & a_finite).tolist()
    for left, right, is_idle in zip(_runs(a, 1), _runs(b, 1), idle, strict=True):
        yield None if is_idle else Exact.of(left) * Exact.of(right.mT)


def _long_addends(a: Lines, b: Lines, length: int) -> Iterator[Exact | None]:
    """Each block's S, where binary64 might not hold it."""
    scaled = [side.scaled for side in (a, b) if side.scaled is not None]
    if length == 1:
        yield from _wide_products(a.values(), b.values())
        return
    run = min(length, *(format.block for format in scaled))
    precisions = a.format.precision, b.format.precision
    sums = _run_sums(_runs(a.elements(), run), _runs(b.elements(), run), precisions)
    terms = (
        Exact.of(total) * Exact.of(left[..., None] * right[:, None])
        for total, left, right in zip(
            sums, _runs(a.scales(), run)[..., 0], _runs(b.scales(), run)[..., 0], strict=True
        )
    )
    for first in terms:
        second = next(terms, None) if run < length else None
        yield first if second is None else first + second


def dot(a: Lines, b: Lines, c: Tensor, split: int | None) -> Exact:
    """x, for K > 0 and a binary64 tensor c whose values the accumulator can hold."""
    length = _block_length(a, b)
    format = BINARY64 if BINARY64 in (a.format, b.format) else BINARY32
    if format == BINARY32 and all(x.scaled is None or x.scaled.scale == E8M0 for x in (a, b)):
        # A scale that is a power of two moves the window with it, so it can be applied first.
        precisions = a.format.precision, b.format.precision
        addends = _run_sums(_runs(a.values(), length), _runs(b.values(), length), precisions)
    else:
        addends = _long_addends(a, b, length)
    accumulator, finished = c, None
    for block, addend in enumerate(addends):
        if split and block and block * length % split == 0:
            segment = Exact.of(accumulator)
            finished = segment if finished is None else (finished + segment).carried()
            accumulator = torch.zeros_like(c)
        if isinstance(addend, Exact):
            accumulator = decode(project(Exact.of(accumulator) + addend, format), format)
        elif addend is not None:
            accumulator = _accumulate(accumulator, addend)
    return Exact.of(accumulator) if finished is None else finished + Exact.of(accumulator)
