"""Chains of fused multiply-adds, in binary32 or binary64."""

from collections.abc import Callable
from functools import cache

from stdmm.core.formats import BINARY32, Format
from stdmm.engines.cpu.lanes import LANES, to_singles
from stdmm.engines.cpu.routines import Buffer, Index, compile_routines, loop
from stdmm.engines.cpu.steps import Program, plane_size, preparing, register_step, single_plane


def _narrowing(panel: Buffer, _a: Buffer, _b: Buffer, length: Index, *_: Index) -> None:
    def narrow(k: Index) -> None:
        single_plane(panel, 1).at(k, LANES).store(to_singles(panel.at(k, LANES).load()))

    loop(panel.builder, length, 1, narrow)


def _scaling(scaled: bool) -> Callable[..., None]:
    def scale(line: Buffer) -> None:
        if scaled:
            line.store(line.load() * line.load(plane_size(1)))

    return preparing(1, scale)


@cache
def program(format: Format, a_scaled: bool = False, b_scaled: bool = False) -> Program:
    """For operands that the format holds. Only binary64 is wide enough to take in scales."""
    single = format == BINARY32
    step = register_step(1, lambda a, b, c: a.spread().call("fma", b.load(), c), single)
    prepare = [_narrowing if single else _scaling(scaled) for scaled in (a_scaled, b_scaled)]
    return Program(compile_routines(*prepare, step), 1)
