"""Elementwise functions: a certified formula, and the reference for what it leaves open."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from stdmm.arrays.codes import Array, Encoded, code_dtype
from stdmm.core.formats import Format
from stdmm.engines import reference
from stdmm.engines.cpu.lanes import INT64
from stdmm.engines.cpu.launching import Call, Routine, flagging, open_places, readable
from stdmm.engines.cpu.routines import is_any_set, loop, span_of
from stdmm.engines.cpu.sources import address_of
from stdmm.engines.cpu.streams import GROUP, LaneVectors, Stream, certified, write_flags
from stdmm.engines.formulas.functions import FORMULAS, ROUGH
from stdmm.engines.formulas.vectors import Ends

_NANOSECONDS = 1
_PIECE = 1 << 14


@cache
def _routine(name: str, widths: tuple[int, ...], out: Format) -> Routine:
    def emit(call: Call, count: Any, flags: Any, codes: Any, *addresses: Any) -> None:
        builder = call.builder
        inputs = [Stream(builder, at, count, n) for at, n in zip(addresses, widths, strict=True)]

        def by(formula: Callable[..., Ends], index: Any) -> Any:
            ends = formula(LaneVectors(builder), *(x.load(index) for x in inputs))
            results, differing = certified(ends, out, signed_zero=True)
            Stream(builder, codes, count, code_dtype(out).itemsize).store(index, results)
            return differing

        def group(index: Any) -> None:
            differing = by(ROUGH.get(name, FORMULAS[name]), index)
            with builder.if_then(is_any_set(builder, differing), likely=False):
                differing = by(FORMULAS[name], index) if name in ROUGH else differing
                write_flags(builder, flags, index, differing)
                call.mark_if(differing)

        def piece(number: Any) -> None:
            start, size = span_of(builder, number, _PIECE, count)
            loop(builder, size, GROUP, lambda index: group(builder.add(start, index)))

        call.each_piece(piece)

    return Routine(emit, 3 + len(widths))


def plan(
    name: str, widths: tuple[int, ...], out: Format, count: int
) -> Callable[..., Array | None]:
    """It takes the codes' address and the operands', and returns flags if a result is open."""
    work = partial(_routine(name, widths, out), -(-count // _PIECE), count * _NANOSECONDS, 0)
    return flagging((1, -(-count // GROUP)), GROUP, partial(work, count))


def attempt(name: str, operands: Sequence[Encoded], out: Format) -> tuple[Array, Array]:
    """The codes in one line, and the places where binary64 could not settle them."""
    inputs = [readable(x) for x in operands]
    codes, widths = np.empty(inputs[0].size, code_dtype(out)), tuple(x.itemsize for x in inputs)
    flags = plan(name, widths, out, codes.size)(*map(address_of, [codes, *inputs]))
    return codes, open_places(flags, codes.size)[1]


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


@cache
def _looking_up(width: int, out_width: int) -> Routine:
    def emit(call: Call, count: Any, *addresses: Any) -> None:
        builder = call.builder
        results, inputs, codes = (
            builder.inttoptr(address, ir.IntType(8 * size).as_pointer())
            for address, size in zip(addresses, (out_width, width, out_width), strict=True)
        )

        def one(start: Any, offset: Any) -> None:
            index = builder.add(start, offset)
            code = builder.zext(builder.load(builder.gep(inputs, [index]), align=1), INT64)
            builder.store(builder.load(builder.gep(results, [code])), builder.gep(codes, [index]))

        def piece(number: Any) -> None:
            start, size = span_of(builder, number, _PIECE, count)
            whole = builder.and_(size, INT64(-8))
            with cgutils.for_range_slice(builder, INT64(0), whole, INT64(8)) as (first, _):
                for offset in range(8):
                    one(builder.add(start, first), INT64(offset))
            with cgutils.for_range(builder, size, whole) as rest:
                one(start, rest.index)

        call.each_piece(piece)

    return Routine(emit, 4)


def function(name: str, operands: Sequence[Encoded], out: Format) -> Array:
    """The codes of a function of operands that have one shape."""
    x = operands[0]
    if len(operands) > 1 or x.format.bits > 16:
        return _evaluate(name, operands, out).reshape(x.codes.shape)
    results, inputs = table(name, x.format, out), np.ascontiguousarray(x.codes)
    codes, count = np.empty(x.codes.shape, results.dtype), inputs.size
    work = -(-count // _PIECE), count * _NANOSECONDS, 0
    routine = _looking_up(inputs.itemsize, codes.itemsize)
    routine(*work, count, *map(address_of, (results, inputs, codes)))
    return codes
