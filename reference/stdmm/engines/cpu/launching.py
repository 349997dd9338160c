"""Calling compiled formulas, and finding the results that they leave open."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.formats import BFLOAT16, BINARY32, TF32
from stdmm.engines.cpu.lanes import INT64
from stdmm.engines.cpu.routines import Buffer, compile_routines
from stdmm.engines.cpu.streams import GROUP

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * 3)


def compiled(emit: Callable[..., None], count: int) -> Callable[..., None]:
    """Machine code for `emit(builder, *integers)`, which takes so many. It runs without the GIL."""

    def routine(arguments: Buffer, *unused: Any) -> None:
        builder = arguments.builder
        words = builder.bitcast(arguments.pointer, INT64.as_pointer())
        emit(builder, *(builder.load(builder.gep(words, [INT64(i)])) for i in range(count)))

    code, integers = compile_routines(routine), ctypes.c_int64 * count
    return lambda *given: _SIGNATURE(code.addresses[0])(integers(*given), None, None, 0, 0, 0)


def readable(x: Encoded) -> Array:
    """Consecutive bfloat16 or binary32 codes with the same values."""
    if x.format in (BFLOAT16, BINARY32, TF32):
        return np.ascontiguousarray(x.codes)
    return np.ascontiguousarray(x.typed(), np.float32).view(np.uint32)


def open_places(flags: Array, length: int) -> tuple[Array, Array]:
    """The rows and the columns whose bits are set. Each row of flags covers `length` results."""
    rows, groups = np.divmod(np.flatnonzero(flags != 0), flags.shape[1])
    which, lanes = np.nonzero(flags[rows, groups, None] >> np.arange(GROUP, dtype=flags.dtype) & 1)
    columns = groups[which] * GROUP + lanes
    return rows[which][columns < length], columns[columns < length]
