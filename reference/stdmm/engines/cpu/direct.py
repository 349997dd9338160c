"""The everyday `exact` product, with no BLAS: bfloat16 or binary32 operands, rounded to nearest.

With few rows or a short K, decoding for a BLAS and checking its sums would be most of the work.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from math import prod
from typing import NamedTuple

from stdmm.arrays.codes import Array, code_dtype, to_float
from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, Format
from stdmm.engines.cpu import direct_code
from stdmm.engines.cpu.direct_code import HEIGHT, TILE_ROOM, Sizes
from stdmm.engines.cpu.launching import KEPT_ROOM, WIDTHS, Routine
from stdmm.engines.cpu.sources import BATCH_AXES, address_of, broadcast_steps
from stdmm.engines.cpu.stored import WIDTH
from stdmm.engines.problem import Problem

_RESULTS = (BINARY32, BFLOAT16, BINARY16)
# Up to this K, widened columns of B stay in the second-level cache.
_LONGEST = 2048
# One call cannot be interrupted, so it is kept to a second or two.
_MOST_PRODUCTS = 1 << 35


class Layout(NamedTuple):
    """A stack of matrices, apart from its address. Steps are in bytes."""

    format: Format
    shape: Sequence[int]
    steps: Sequence[int]


@cache
def _routine(widths: tuple[int, ...], out: Format, has_few_rows: bool) -> Routine:
    count = 6 * (1 + len(widths)) + len(Sizes._fields)
    return Routine(partial(direct_code.emit, widths, out, has_few_rows), count)


@lru_cache(maxsize=1024)
def plan(out: Format, shape: tuple[int, ...], *inputs: Layout) -> Callable[..., bool] | None:
    """For A, the transpose of B and any bias, which broadcast to `shape`; or None if none fits.

    The plan takes the address of the result, whose codes are consecutive, and then the inputs'.
    It returns False, and leaves the codes unfinished, if it cannot decide them all.
    """
    (rows, columns), length = shape[-2:], inputs[0].shape[-1]
    if out not in _RESULTS or any(x.format not in WIDTHS for x in inputs):
        return None
    if len(shape) > BATCH_AXES + 2 or not 0 < prod(shape) * length <= _MOST_PRODUCTS:
        return None
    widths = tuple(WIDTHS[x.format] for x in inputs)
    has_few_rows = rows <= min(HEIGHT, 4) and inputs[1].steps[-1] == widths[1]
    if widths[:2] == (2, 2) and out == BINARY32 and not has_few_rows:
        return None  # Many of these sums are exact ties, which the other way knows at once.
    stride = -(-length // WIDTH) * WIDTH + 8
    fixed_room = TILE_ROOM + (0 if has_few_rows else WIDTH * stride)
    if (rows * stride > KEPT_ROOM // 2) if has_few_rows else (length > _LONGEST):
        return None
    blocks = -(-rows // (KEPT_ROOM // 2 // stride))
    block, batch = -(-rows // blocks), (1, 1, *shape[:-2])
    steps = [code_dtype(out).itemsize * prod(shape[axis + 1 :]) for axis in range(len(shape))]
    integers = (
        *Sizes(rows, columns, length, block, stride, *batch[-2:]),
        *broadcast_steps(shape, steps),
        *(step for x in inputs for step in broadcast_steps(x.shape, x.steps)),
    )
    pieces = prod(batch) * -(-rows // block) * -(-columns // WIDTH)
    nanoseconds = prod(batch) * columns * (length * (1 + rows / 12) + rows)
    routine, room = _routine(widths, out, has_few_rows), fixed_room + block * stride
    return lambda *addresses: routine(pieces, nanoseconds, room, *addresses, *integers)


def matmul(problem: Problem, codes: Array) -> bool:
    """Write the codes of a product in `exact`, or return False."""
    attributes, factors = problem.attributes, (problem.a, problem.b)
    if (attributes.rounding, attributes.saturate, to_float(problem.beta)) != ("rne", False, 1):
        return False
    if problem.c or problem.alpha or any(x.scaled for x in factors):
        return False
    inputs = [x for x in (*factors, problem.bias) if x is not None]
    layouts = [Layout(x.format, x.codes.shape, x.codes.strides) for x in inputs]
    run = plan(attributes.result, problem.shape, *layouts)
    return run is not None and run(address_of(codes), *(address_of(x.codes) for x in inputs))
