"""A checked product, tile by tile on one device (clauses 5 and 9)."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from stdmm.arrays.codes import Factor
from stdmm.core.blocked import accumulator_format
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY64, INT32
from stdmm.core.operation import is_integer_pair
from stdmm.core.values import is_zero
from stdmm.engines.problem import Problem
from stdmm.torch import blocked
from stdmm.torch.bits import SIGNED, decode
from stdmm.torch.epilogue import Epilogue, Terms
from stdmm.torch.estimates import Estimate
from stdmm.torch.lines import Lines
from stdmm.torch.plans import Tile, plan_for
from stdmm.torch.ranks import ALONE, Ranks
from stdmm.torch.sums import Sums
from stdmm.torch.tensors import TORCH_DTYPES, upload


def _stacked(x: Tensor, problem: Problem) -> Tensor:
    return x.expand(*problem.shape[:-2], -1, -1).reshape(problem.matrices, *x.shape[-2:])


def _lines(factor: Factor, codes: Tensor | None, problem: Problem, device: torch.device) -> Lines:
    codes = _stacked(upload(factor.codes, device) if codes is None else codes, problem)
    scales = factor.scale_codes
    scale_codes = None if scales is None else _stacked(upload(scales, device), problem)
    if problem.length == 0:
        # One product of zeros changes no result. The code 1 is a finite scale in every format.
        codes = codes.new_zeros((*codes.shape[:2], 1))
        scale_codes = None if scales is None else torch.ones_like(codes)
    return Lines(codes, factor.format, factor.scaled, scale_codes)


def _unrepeated(x: Tensor) -> Tensor:
    return x[tuple(slice(None) if stride else slice(1) for stride in x.stride())]


def _check_segments(lengths: Sequence[int], split: int | None) -> None:
    """CMP-PARTIAL: in `blocked`, a rank's part of K has to begin where a segment does."""
    for start, length in zip(accumulate(lengths, initial=0), lengths, strict=False):
        if start and length and (split is None or start % split):
            raise InputError(
                f"the ranks hold {list(lengths)} of K, and split is {split}: in blocked, each part "
                "has to begin at a multiple of split. Give such a split, or use exact"
            )


class _Product:
    """One problem's tensors. `lengths` has each rank's part of K."""

    def __init__(
        self, problem: Problem, a: Lines, b: Lines, ranks: Ranks, lengths: Sequence[int]
    ) -> None:
        self.attributes, self.a, self.b, self.ranks = problem.attributes, a, b, ranks
        device = a.codes.device
        self.plan, self.epilogue = plan_for(device), Epilogue(problem, device)
        given = {"c": problem.c, "alpha": problem.alpha, "bias": problem.bias}
        self.terms = {
            name: (_stacked(upload(term.codes, device), problem), term.format)
            for name, term in given.items()
            if term is not None and not (name == "bias" and is_zero(problem.beta))
        }
        self.longest = max(*lengths, 1)
        self.is_blocked = self.attributes.profile == "blocked" and not is_integer_pair(
            a.format, b.format
        )
        self.segments = -(-self.longest // (self.attributes.split or self.longest))
        self.starts_at_c = ranks.rank == next((n for n, length in enumerate(lengths) if length), 0)
        if self.is_blocked:
            _check_segments(lengths, self.attributes.split)

    def tiles(self, shape: tuple[int, ...]) -> list[Tile]:
        """The tiles, which are the same on every rank."""
        results = self.plan.results
        if self.is_blocked:
            long = blocked.needs_long_numbers(self.a, self.b)
            results = self.plan.long_results if long else results
            results = min(results, 4 * self.plan.results // self.segments)
        return self.plan.tiles(shape, self.longest, results)

    def _segment_sums(self, a: Lines, b: Lines, shape: torch.Size, terms: Terms) -> Sums:
        """The sums of `blocked`: a product of each result's accumulators with ones."""
        start = a.codes.new_zeros(shape, dtype=torch.float64)
        if (c := terms.pop("c", None)) and self.starts_at_c:
            start.copy_(c[0])
        lines = blocked.segments(a, b, start, self.attributes.split, self.plan).flatten(0, 2)[None]
        formats = (accumulator_format(a.format, b.format),) * 2
        ones = torch.ones_like(lines[:, :1])
        return Sums(lines, ones, formats, self.segments, self.plan, self.ranks)

    def _settle(self, sums: Sums, unsettled: Tensor, terms: Terms, codes: Tensor) -> None:
        layout = (*sums.a.shape[:2], sums.b.shape[1])
        for index, x in sums.exactly(unsettled.reshape(layout)):
            at = index.unbind(1)
            if self.is_blocked:
                line, (rows, columns) = at[1], codes.shape[1:]
                at = line // (rows * columns), line // columns % rows, line % columns
            # The epilogue multiplies the digits, of which hostile data has hundreds.
            step = max(16 * self.plan.long_results // len(x.digits), 1)
            for part in (slice(start, start + step) for start in range(0, len(index), step)):
                some = tuple(axis[part] for axis in at)
                own = {name: term.expand(codes.shape)[some] for name, (term, _) in terms.items()}
                codes[some] = self.epilogue.exactly(x[part,], own).to(codes.dtype)

    def write(self, tile: Tile, codes: Tensor) -> None:
        """Compute one tile's results into `codes`."""
        a, b = self.a[tile[0], tile[1]], self.b[tile[0], tile[2]]
        terms = {
            name: (decode(_unrepeated(term[tile]), format), format)
            for name, (term, format) in self.terms.items()
        }
        if self.is_blocked:
            sums = self._segment_sums(a, b, codes.shape, terms)
        else:
            formats = a.format, b.format
            sums = Sums(a.values(), b.values(), formats, self.longest, self.plan, self.ranks)
        if self.attributes.result == INT32:
            # Products are under 2^16, so for any K below 2^36 every partial sum is exact.
            whole = sums.estimate().value + (terms["c"][0] if "c" in terms else 0)
            codes.copy_(
                (whole.clamp(-(2**31), 2**31 - 1) if self.attributes.saturate else whole).long()
            )
        elif self.attributes.result == BINARY64:
            self._settle(sums, torch.ones_like(codes, dtype=torch.bool), terms, codes)
        else:
            self._settle(sums, self._certify(sums.estimate(), terms, codes), terms, codes)

    def _certify(self, x: Estimate, terms: Terms, codes: Tensor) -> Tensor:
        """Write the codes that the estimate gives, and say which are still open."""
        x = Estimate(x.value.view(codes.shape), torch.as_tensor(x.error).view(codes.shape))
        found, certain = self.epilogue.estimated(x, terms)
        codes.copy_(found)
        return certain.logical_not_().contiguous()


def matmul(
    problem: Problem,
    a: Tensor | None,
    b: Tensor | None,
    device: torch.device,
    ranks: Ranks = ALONE,
) -> Tensor:
    """The result. `a` and `b` are the factors' codes, where they are on the device already."""
    dtype = TORCH_DTYPES[problem.attributes.result]
    shape = (problem.matrices, *problem.shape[-2:])
    codes = torch.empty(shape, dtype=SIGNED[dtype.itemsize], device=device)
    if codes.numel():
        left, right = _lines(problem.a, a, problem, device), _lines(problem.b, b, problem, device)
        work = _Product(problem, left, right, ranks, [n for (n,) in ranks.share(problem.length)])
        for tile in work.tiles(shape):
            work.write(tile, codes[tile])
    return codes.view(dtype)
