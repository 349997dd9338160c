"""Elementwise functions: a certified formula, and the reference for what it leaves open."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.formats import Format
from stdmm.engines import reference
from stdmm.engines.cpu.compiler import kernel
from stdmm.engines.cpu.launching import compiled, open_places, readable
from stdmm.engines.cpu.routines import loop
from stdmm.engines.cpu.sources import address_of
from stdmm.engines.cpu.streams import FLAGS, GROUP, LaneVectors, Stream, certified, write_flags
from stdmm.engines.cpu.threads import run_all, shares, spans
from stdmm.engines.formulas.functions import FORMULAS

_NANOSECONDS = 1


@cache
def _routine(name: str, widths: tuple[int, ...], out: Format) -> Callable[..., None]:
    def emit(builder: Any, count: Any, codes: Any, flags: Any, *addresses: Any) -> None:
        inputs = [Stream(builder, at, count, n) for at, n in zip(addresses, widths, strict=True)]

        def body(index: Any) -> None:
            ends = FORMULAS[name](LaneVectors(builder), *(x.load(index) for x in inputs))
            results, differing = certified(ends, out, signed_zero=True)
            write_flags(builder, flags, index, differing)
            Stream(builder, codes, count, code_dtype(out).itemsize).store(index, results)

        loop(builder, count, GROUP, body)

    return compiled(emit, 3 + len(widths))


def _spans(count: int) -> list[tuple[int, int]]:
    return spans(count, -(-count // shares(count * _NANOSECONDS)), GROUP)


def attempt(name: str, operands: Sequence[Encoded], out: Format) -> tuple[Array, Array]:
    """The codes in one line, and the places where binary64 could not settle them."""
    inputs = [readable(x).reshape(-1) for x in operands]
    count, routine = inputs[0].size, _routine(name, tuple(x.itemsize for x in inputs), out)
    codes, flags = np.empty(count, code_dtype(out)), np.empty((1, -(-count // GROUP)), FLAGS)

    def work(span: tuple[int, int]) -> None:
        start, size = span
        arrays = codes[start:], flags[0, start // GROUP :], *(x[start:] for x in inputs)
        routine(size, *map(address_of, arrays))

    run_all(work, _spans(count))
    return codes, open_places(flags, count)[1]


def _evaluate(name: str, operands: Sequence[Encoded], out: Format) -> Array:
    codes, places = attempt(name, operands, out)
    if places.size:
        hard = [Encoded(x.codes.flat[places], x.format) for x in operands]
        codes[places] = reference.function(name, hard, out)
    return codes


@lru_cache(maxsize=256)
def table(name: str, format: Format, out: Format) -> Array:
    """The result at every code of a format of at most 16 bits."""
    every = np.arange(1 << format.bits, dtype=code_dtype(format))
    return _evaluate(name, [Encoded(every, format)], out)


@kernel
def _look_up(results: Array, codes: Array, out: Array) -> None:
    for index in range(codes.size):
        out[index] = results[codes[index]]


def function(name: str, operands: Sequence[Encoded], out: Format) -> Array:
    """The codes of a function of operands that have one shape."""
    x = operands[0]
    if len(operands) > 1 or x.format.bits > 16:
        return _evaluate(name, operands, out).reshape(x.codes.shape)
    results, inputs = table(name, x.format, out), np.ravel(x.codes).view()
    inputs.flags.writeable = False  # Numba would compile a second kernel for the other kind.
    codes = np.empty(inputs.size, results.dtype)
    pieces = [slice(start, start + size) for start, size in _spans(codes.size)]
    run_all(lambda piece: _look_up(results, inputs[piece], codes[piece]), pieces)
    return codes.reshape(x.codes.shape)
