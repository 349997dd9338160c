"""The `blocked` profile (clause 7)."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import pad

from stdmm.core.formats import BINARY32, BINARY64, E8M0, TF32, WIDE
from stdmm.torch.bits import decode, floor_log2, leading_bit, least_exponent, sign
from stdmm.torch.chains import chain
from stdmm.torch.estimates import two_sum
from stdmm.torch.lines import Lines
from stdmm.torch.numbers import Exact
from stdmm.torch.plans import Plan
from stdmm.torch.projection import project

_WINDOW = 34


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


def _spread(x: Tensor) -> Tensor:
    """At least the distance from a run's top exponent down to its last set bit."""
    top = floor_log2(x.abs().amax(-1))
    spread = (top - least_exponent(x)).clamp_(0, _WINDOW + 1)
    return spread.masked_fill_(top == 1024, _WINDOW + 1).to(torch.int8)


def _cut_sums(a: Tensor, b: Tensor) -> Tensor:
    """Steps 1 and 2, product by product. A product has 22 bits at most, and a sum 41."""
    top = leading_bit(a).mul_(leading_bit(b)).amax(-1, keepdim=True)
    unit = top.clamp_(2.0**-400, 2.0**400).mul_(2.0**-_WINDOW)
    return (a * b).div_(unit, rounding_mode="trunc").sum(-1).mul_(unit[:, 0])


def _run_sums(a: Tensor, b: Tensor, plan: Plan) -> Iterator[Tensor]:
    """Each run's sums, in turn. Where nothing can be cut, they have 41 bits and need no care."""
    together = max(4 * plan.results // (a.shape[1] * a.shape[2] * b.shape[2]), 1)
    if a.shape[-1] == 1:
        for left, right in zip(a.split(together), b.split(together), strict=True):
            yield from left * right.mT
        return
    sides = (x.split(together) for x in (a, b, _spread(a), _WINDOW - _spread(b)))
    for left, right, spread, allowed in zip(*sides, strict=True):
        sums = left @ right.mT
        suspects = (spread[..., None] > allowed[:, :, None]).nonzero()
        for some in suspects.split(max(plan.elements // a.shape[-1], 1)) if len(suspects) else ():
            run, matrix, row, column = some.unbind(1)
            sums[run, matrix, row, column] = _cut_sums(
                left[run, matrix, row], right[run, matrix, column]
            )
        yield from sums


def _accumulate(x: Tensor, y: Tensor) -> Tensor:
    """Step 3: x + y rounded to binary32."""
    total, lost = two_sum(x, y)
    # Rounded to odd, the binary64 sum lies on the same side of every tie as the true one.
    lost.mul_(total).nan_to_num_(0)
    total.view(torch.int64).add_(lost < 0, alpha=-1).bitwise_or_(lost != 0)
    # Beside 1.5 · 2^29 times its leading bit, a value keeps 24 bits.
    top = leading_bit(total).clamp_(2.0**-126, 2.0**400)
    total.add_(top, alpha=1.5 * 2**29).sub_(top, alpha=1.5 * 2**29)
    # This overflows just where binary32 does.
    return total.mul_(2.0**896).mul_(2.0**-896)


def _wide_products(a: Tensor, b: Tensor) -> Iterator[Exact | None]:
    """Each k's products, or None if all are zero, since a step takes about a millisecond."""
    # Where subnormals are flushed they compare equal to zero, so the bits have to decide.
    (a_zero, a_finite), (b_zero, b_finite) = (
        ((sign(x) == 0).flatten(0, 1).all(0), x.isfinite().flatten(0, 1).all(0)) for x in (a, b)
    )
    idle = (a_zero & b_finite | b_zero & a_finite).tolist()
    for left, right, is_idle in zip(_runs(a, 1), _runs(b, 1), idle, strict=True):
        yield None if is_idle else Exact.of(left) * Exact.of(right.mT)


def _long_addends(a: Lines, b: Lines, length: int, plan: Plan) -> Iterator[Exact | None]:
    """Each block's S, where binary64 might not hold it."""
    scaled = [side.scaled for side in (a, b) if side.scaled is not None]
    if length == 1:
        yield from _wide_products(a.values(), b.values())
        return
    run = min(length, *(format.block for format in scaled))
    sums = _run_sums(_runs(a.elements(), run), _runs(b.elements(), run), plan)
    terms = (
        Exact.of(total) * Exact.of(left[..., None] * right[:, None])
        for total, left, right in zip(
            sums, _runs(a.scales(), run)[..., 0], _runs(b.scales(), run)[..., 0], strict=True
        )
    )
    for first in terms:
        second = next(terms, None) if run < length else None
        yield first if second is None else first + second


def needs_long_numbers(a: Lines, b: Lines) -> bool:
    """Whether binary64 might not hold a block's sum."""
    # A scale that is a power of two moves the window with it, so it can be applied first.
    return any(x.format == BINARY64 or (x.scaled and x.scaled.scale != E8M0) for x in (a, b))


def segments(a: Lines, b: Lines, c: Tensor, split: int | None, plan: Plan) -> Tensor:
    """Each segment's final accumulator, along a last axis. The first starts at c, and K > 0."""
    length = _block_length(a, b)
    format = BINARY64 if BINARY64 in (a.format, b.format) else BINARY32
    if needs_long_numbers(a, b):
        addends = _long_addends(a, b, length, plan)
    else:
        left, right = a.values(), b.values()
        if length == 1 and not split and (last := chain(left, right, c)) is not None:
            return last[..., None]
        addends = _run_sums(_runs(left, length), _runs(right, length), plan)
    accumulator, finished = c, []
    for block, addend in enumerate(addends):
        if split and block and block * length % split == 0:
            finished.append(accumulator)
            accumulator = torch.zeros_like(c)
        if isinstance(addend, Exact):
            accumulator = decode(project(Exact.of(accumulator) + addend, format), format)
        elif addend is not None:
            accumulator = _accumulate(accumulator, addend)
    return torch.stack([*finished, accumulator], -1)
