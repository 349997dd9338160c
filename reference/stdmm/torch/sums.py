"""A tile's sums of products: first estimated, and then exactly where that leaves a result open."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from stdmm.core.formats import Format
from stdmm.torch import exact, int8
from stdmm.torch.bits import least_exponent, power_of_two
from stdmm.torch.estimates import ROUNDOFF, Estimate, in_range
from stdmm.torch.numbers import Exact
from stdmm.torch.plans import Plan
from stdmm.torch.ranks import Ranks

_PARTS, _SHORTEST_PART = 16, 256


def _in_parts(a: Tensor, b: Tensor) -> tuple[Tensor, int]:
    """a · bᵀ, and the most roundings that a term has met: far fewer than K, when K is cut."""
    step = min(max(-(-a.shape[-1] // _PARTS), _SHORTEST_PART), a.shape[-1])
    parts = list(zip(a.split(step, -1), b.mT.split(step, -2), strict=True))
    sums = torch.bmm(*parts[0])
    for part in parts[1:]:
        sums += torch.bmm(*part)
    return sums, step + len(parts)


@dataclass(frozen=True)
class Sums:
    """a · bᵀ over all ranks, for this rank's values of shapes (batch, M, K) and (batch, N, K)."""

    a: Tensor
    b: Tensor
    formats: tuple[Format, Format]
    longest: int
    """The largest K of any rank. All take the same steps, so none may go by its own."""
    plan: Plan
    ranks: Ranks

    def _rounded(self, a: Tensor, b: Tensor) -> tuple[Tensor, int]:
        if (
            self.plan.int8
            and len(a) == 1
            and min(*a.shape[1:], b.shape[1]) >= int8.SHORTEST_SIDE
            and max(format.precision for format in self.formats) <= int8.WIDEST_PRECISION
            and (found := int8.product(a[0], b[0], self.plan.elements))
        ):
            return found[0][None], found[1]
        return _in_parts(a, b)

    def estimate(self) -> Estimate:
        """The sums in binary64. The bound holds for any order of adding, on or between ranks."""
        a, b = in_range(self.a, self.formats[0]), in_range(self.b, self.formats[1])
        sums, roundings = self._rounded(a, b)
        lines = torch.cat([a, b], 1)
        norms, least = torch.linalg.vector_norm(lines, dim=-1), least_exponent(lines)
        if self.ranks.size > 1:
            roundings = max(count for (count,) in self.ranks.share(roundings)) + self.ranks.size
            least = least.int()
            self.ranks.reduce(sum=[sums, norms.square_()], min=[least])
            norms, least = norms.sqrt_(), least.long()
        rows = a.shape[1]
        # The norms' product bounds the sum of the terms' magnitudes (Cauchy and Schwarz).
        error = (norms[:, :rows, None] * (roundings * ROUNDOFF)) * norms[:, None, rows:]
        # Nothing was rounded where that bound is under 2^53 times the terms' last place.
        counts = norms * power_of_two(least.neg_().clamp_(min=-500))
        is_exact = counts[:, :rows, None] * counts[:, None, rows:] <= 2.0**52
        return Estimate(sums, error.masked_fill_(is_exact, 0))

    def _own(self, wanted: Tensor) -> Iterator[tuple[Tensor, Exact]]:
        a, b, plan, length = self.a, self.b, self.plan, self.longest
        room = 6 * plan.elements
        index = wanted.nonzero()
        if not len(index):
            return
        # Lines are gathered for each result, unless whole products of slices are less work.
        if len(index) <= sum(wanted.shape[1:]) * len(a) + wanted.numel() * (4 / length + 1 / 64):
            for some in index.split(max(min(plan.elements // length, plan.long_results), 1)):
                matrix, row, column = some.unbind(1)
                x = exact.dot(a[matrix, row][:, None], b[matrix, column][:, None], room)
                yield some, x[:, 0, 0]
            return
        for tile in plan.tiles(wanted.shape, length, plan.long_results):
            if len(index := wanted[tile].nonzero()):
                x = exact.dot(a[tile[0], tile[1]], b[tile[0], tile[2]], room)
                yield index + index.new_tensor([cut.start for cut in tile]), x[index.unbind(1)]

    def exactly(self, wanted: Tensor) -> Iterator[tuple[Tensor, Exact]]:
        """The true sums that any rank wants, a batch at a time, with their indices (count, 3)."""
        self.ranks.reduce(max=[wanted.view(torch.uint8)])
        for index, x in self._own(wanted):
            yield index, self.ranks.total(x)
