"""Handing a product to the engine for its arithmetic."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from stdmm.arrays.codes import Array, Encoded, Factor, code_dtype
from stdmm.core.operation import is_integer_pair
from stdmm.engines.cpu import blocked, device_chains, exact, panels
from stdmm.engines.cpu.device_steps import Side
from stdmm.engines.cpu.sources import BATCH_AXES
from stdmm.engines.problem import Problem

Engine = Callable[..., None]

# Up to here, the error bound's slack and the carries of a long sum suffice.
MAX_LENGTH = 1 << 28


def _engine(problem: Problem) -> Engine | None:
    a, b = problem.a, problem.b
    if problem.instruction is not None:
        sides = [Side(x.format, x.scaled) for x in (a, b)]
        program = device_chains.program(problem.instruction, *sides)
        return None if program is None else partial(panels.matmul, program=program)
    if problem.attributes.profile == "exact" or is_integer_pair(a.format, b.format):
        return exact.matmul
    return partial(panels.matmul, program=blocked.program(a, b))


def _remade(
    problem: Problem, shape: tuple[int, ...], *changes: Callable[[Array], Array]
) -> Problem:
    """The problem with a change to the arrays of a, to those of b, and to all others."""

    def factor(x: Factor, change: Callable[[Array], Array]) -> Factor:
        scale_codes = None if x.scale_codes is None else change(x.scale_codes)
        return replace(x, codes=change(x.codes), scale_codes=scale_codes)

    def other(x: Encoded | None) -> Encoded | None:
        return None if x is None else Encoded(changes[2](x.codes), x.format)

    return replace(
        problem,
        a=factor(problem.a, changes[0]),
        b=factor(problem.b, changes[1]),
        shape=shape,
        c=other(problem.c),
        alpha=other(problem.alpha),
        bias=other(problem.bias),
    )


def _as_rows(array: Array) -> Array:
    return array.reshape(int(np.prod(array.shape[:-1])), array.shape[-1])


def _stacks_evenly(array: Array) -> bool:
    """Whether the rows of all its matrices are evenly spaced, so that they are one matrix."""
    axes = [(n, step) for n, step in zip(array.shape[:-1], array.strides, strict=False) if n > 1]
    return all(outer == n * step for (_, outer), (n, step) in pairwise(axes))


def _flattened(problem: Problem) -> Problem:
    """A batch that shares one b, as a single product, so that b is decoded once."""
    if problem.matrices == 1 or any(n > 1 for n in problem.b.codes.shape[:-2]):
        return problem
    others = (problem.c, problem.alpha, problem.bias)
    if not all(x is None or _stacks_evenly(x.codes) for x in others):
        return problem
    shape = problem.matrices * problem.shape[-2], problem.shape[-1]
    return _remade(problem, shape, _as_rows, _as_rows, _as_rows)


def _run(engine: Engine, problem: Problem, codes: Array) -> None:
    dimensions = len(problem.shape)
    if dimensions <= BATCH_AXES + 2:
        return engine(problem, codes=codes)

    def item(index: int, array: Array) -> Array:
        return array if array.ndim < dimensions else array[index % len(array)]

    for index, own in enumerate(codes):
        _run(engine, _remade(problem, own.shape, *[partial(item, index)] * 3), own)
    return None


def matmul(problem: Problem) -> Array | None:
    """The codes of a product, or None if it is beyond these engines."""
    codes = np.empty(problem.shape, code_dtype(problem.attributes.result))
    if codes.size == 0:
        return codes
    if problem.length == 0 and problem.gives_device_bits:
        # No instruction runs, so even a signalling NaN comes back as it is.
        codes[...] = 0 if problem.c is None else problem.c.codes
        return codes
    engine = _engine(problem) if problem.length <= MAX_LENGTH else None
    if engine is None:
        return None
    problem = _flattened(problem)
    _run(engine, problem, codes.reshape(problem.shape))
    return codes
