"""The `blocked` profile."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any

from stdmm.arrays.codes import Factor
from stdmm.core.blocked import WINDOW_BITS, accumulator_format, block_length
from stdmm.core.formats import BINARY32, BINARY64, WIDE, Format
from stdmm.engines.cpu import fma_chains
from stdmm.engines.cpu.lanes import (
    LANES,
    Lanes,
    across,
    binade,
    is_finite,
    last_place,
    maximum,
    minimum,
    nearest_binary32,
    reciprocal,
    where,
)
from stdmm.engines.cpu.routines import Buffer, compile_routines, if_any, loop, spread
from stdmm.engines.cpu.steps import Program, plane_size, preparing, stepping
from stdmm.engines.cpu.sums import odd_sum, plain_dot, range_bits

# Beyond every product of finite narrow values, and safe to scale by.
_FAR = 2.0**600


@dataclass(frozen=True)
class _Blocks:
    """What the code for a pair of formats depends on."""

    length: int
    run: int
    may_cut: bool
    scales: tuple[Format | None, Format | None]

    @property
    def plane(self) -> int:
        return plane_size(self.length)

    def measure(self, by_lane: bool, panel: Buffer) -> None:
        """Note the ratio of a run's top binade to its last place. Of b, only the worst counts."""
        if not self.may_cut:
            return

        def widen(k: Any, top: Lanes, last: Lanes) -> list[Lanes]:
            x = panel.at(k, LANES).load()
            return [maximum(binade(x), top), minimum(last_place(x), last)]

        starts = spread(panel.builder, 0.0), spread(panel.builder, _FAR)
        top, last = loop(panel.builder, self.run, 1, widen, *starts)
        ratio = top * reciprocal(binade(last))
        panel.store(ratio if by_lane else across(maximum, ratio), 2 * self.plane)

    def _pairs(self, a: Buffer, b: Buffer, count: int) -> Iterator[tuple[Lanes, Lanes]]:
        return ((a.spread(k * LANES), b.load(k * LANES)) for k in range(count))

    def _cut_sum(self, a: Buffer, b: Buffer) -> Lanes:
        together = min(self.run, 4)

        def pairs(k: Any) -> Iterator[tuple[Lanes, Lanes]]:
            return self._pairs(a.at(k, LANES), b.at(k, LANES), together)

        def raise_top(k: Any, top: Lanes) -> list[Lanes]:
            for x, y in pairs(k):
                top = maximum(binade(x) * binade(y), top)
            return [top]

        def add(k: Any, total: Lanes) -> list[Lanes]:
            for x, y in pairs(k):
                total = total + (x * y * scale).call("trunc")
            return [total]

        (top,) = loop(a.builder, self.run, together, raise_top, spread(a.builder, 1 / _FAR))
        unit = minimum(top, _FAR) * 2.0**-WINDOW_BITS
        scale = reciprocal(unit)
        return loop(a.builder, self.run, together, add, spread(a.builder, 0.0))[0] * unit

    def _run_sum(self, a: Buffer, b: Buffer) -> Lanes:
        def uncut() -> Lanes:
            return plain_dot(self._pairs(a, b, self.run), chains=2)

        if not self.may_cut:
            return uncut()
        # E is at most the sum of the top exponents, and products end at the last places' product.
        ratio = a.spread(2 * self.plane) * b.spread(2 * self.plane)
        return if_any(ratio > 2.0**WINDOW_BITS, partial(self._cut_sum, a, b), uncut)

    def _scaled_terms(self, a: Buffer, b: Buffer) -> list[Lanes]:
        """A run's sum times its scales, as one value or the exact sum of two."""
        total = self._run_sum(a, b)
        sides = zip((a.spread, b.load), self.scales, strict=True)
        scales = [read(self.plane) for read, scale in sides if scale is not None]
        if not scales:
            return [total]
        scale = reduce(Lanes.__mul__, scales)
        product = total * scale
        if BINARY32 not in self.scales:
            return [product]
        return [product, where(is_finite(product), total.call("fma", scale, -product), 0.0)]

    def advance(self, a: Buffer, b: Buffer, accumulator: Lanes) -> Lanes:
        """The accumulator after one block."""
        terms = [accumulator]
        for k in range(0, self.length, self.run):
            terms += self._scaled_terms(a.at(k, LANES), b.at(k, LANES))
        return nearest_binary32(odd_sum([partial(accumulator.like, term) for term in terms]))


@cache
def _compiled(blocks: _Blocks) -> Program:
    prepare = [preparing(blocks.run, partial(blocks.measure, by_lane)) for by_lane in (True, False)]
    step = stepping(blocks.length, blocks.advance)
    return Program(compile_routines(*prepare, step), blocks.length)


def program(a: Factor, b: Factor) -> Program:
    """The routines for these operands' formats."""
    scales = tuple(None if x.scaled is None else x.scaled.scale for x in (a, b))
    wide = a.format in WIDE or b.format in WIDE
    accumulator = accumulator_format(a.format, b.format)
    if accumulator == BINARY64 or (wide and scales == (None, None)):
        return fma_chains.program(accumulator, *(scale is not None for scale in scales))
    length = block_length(a.format, b.format)
    run = min([length] + [x.scaled.block for x in (a, b) if x.scaled is not None])
    may_cut = not wide and range_bits(a.format) + range_bits(b.format) - 2 > WINDOW_BITS
    return _compiled(_Blocks(length, run, may_cut, (scales[0], scales[1])))
