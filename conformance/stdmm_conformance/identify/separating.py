"""Finding a small input on which two arithmetics differ."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from stdmm.core.formats import Format
from stdmm.core.operands import Operand
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Batch, Dot, Setting
from stdmm_conformance.identify.candidates import Arithmetic, differ_in_value, result_of, results_of

CASES = 1 << 17
_LENGTHS = (1, 2, 4, 8, 16, 33, 65, 257)


def batches(rng: Generator, setting: Setting, cases: int = CASES) -> Iterator[Batch]:
    """About this many cases, the shortest first, with less of the longer ones."""
    for length, share in zip(_LENGTHS, (16, 4, 4, 4, 8, 32, 64, 128), strict=True):
        yield from probes.hostile(rng, setting, cases // share, length)


def _shortened(x: Operand, length: int) -> Operand:
    blocks = x.scaled.scale_count(length) if x.scaled else 0
    return Operand(x.format, x.codes[:length], x.scaled, x.scale_codes[:blocks])


def _with_code(x: Operand, k: int, code: int) -> Operand:
    return replace(x, codes=[*x.codes[:k], code, *x.codes[k + 1 :]])


def _rounder(code: int, format: Format) -> list[int]:
    """The code with its fraction cleared, and with only the lowest set bit of that cleared."""
    fraction = code & ((1 << (format.precision - 1 + format.padding)) - 1)
    return [code - fraction, code - (fraction & -fraction)] if fraction else []


def _simpler(dot: Dot, setting: Setting) -> Iterator[Dot]:
    a, b, c = dot
    length = len(a.codes)
    for shorter in range(1, length):
        yield Dot(_shortened(a, shorter), _shortened(b, shorter), c)
    if c:
        yield Dot(a, b, 0)
    used = [k for k in range(length) if a.codes[k] or b.codes[k]]
    for k in used:
        yield Dot(_with_code(a, k, 0), _with_code(b, k, 0), c)
    for k in (k - 1 for k in used if k > 0 and k - 1 not in used):
        left, right = (replace(x, codes=[*x.codes[:k], *x.codes[k + 1 :], 0]) for x in (a, b))
        yield Dot(left, right, c)
    yield from (Dot(a, b, code) for code in _rounder(c, setting.result))
    for k in used:
        yield from (Dot(_with_code(a, k, x), b, c) for x in _rounder(a.codes[k], a.format))
        yield from (Dot(a, _with_code(b, k, x), c) for x in _rounder(b.codes[k], b.format))


def _shrunk(dot: Dot, setting: Setting, holds: Callable[[Dot], bool]) -> Dot:
    while smaller := next(filter(holds, _simpler(dot, setting)), None):
        dot = smaller
    return dot


def separates(x: Arithmetic, y: Arithmetic, setting: Setting, dot: Dot, in_value: bool) -> bool:
    """Whether their results differ. With `in_value`, NaN bits and the sign of zero do not count."""
    left, right = (result_of(arithmetic, setting, dot) for arithmetic in (x, y))
    if left == right or not in_value:
        return left != right
    codes = np.array([left, right], f"u{setting.result.bits // 8}")
    return bool(differ_in_value(codes[:1], codes[1:], setting)[0])


def _sparsest(batch: Batch, differing: np.ndarray) -> Dot:
    rows = np.flatnonzero(differing)
    row = int(rows[np.count_nonzero(batch.a[rows], axis=1).argmin()])
    return batch.dot(row, row)


def separating_input(x: Arithmetic, y: Arithmetic, setting: Setting, seed: int = 0) -> Dot | None:
    """A small input on which their values differ; else one on which only bits do; else None.

    None is no proof that they are equal.
    """
    rng, in_bits = np.random.default_rng(seed), None
    for cases in (CASES // 64, CASES):
        for batch in batches(rng, setting, cases):
            left, right = results_of(x, batch), results_of(y, batch)
            if (in_value := differ_in_value(left, right, setting)).any():
                found = _sparsest(batch, in_value)
                return _shrunk(found, setting, lambda dot: separates(x, y, setting, dot, True))
            if in_bits is None and (left != right).any():
                in_bits = _sparsest(batch, left != right)
    return in_bits and _shrunk(in_bits, setting, lambda dot: separates(x, y, setting, dot, False))
