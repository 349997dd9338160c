"""The bins of a unit class: what meets within one block, and how its sum meets the accumulator."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.blocked import WINDOW_BITS, block_length
from stdmm.core.formats import BINARY32
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.bins.group import (
    Group,
    distinct,
    elements_of,
    exponents,
    is_power_of_two,
)
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import Requests

Filled = defaultdict[str, set[Hashable]]
_BITS, _NONE = BINARY32.precision, -(1 << 20)
_INTEGER_STARTS = 18


def _mark_pairs(met: Array, a: Array, b: Array, where: Array) -> None:
    met[np.broadcast_to(a, where.shape)[where], np.broadcast_to(b, where.shape)[where]] = True


def _run_ends(whole: Array, start: Array, ones: Array) -> Array:
    """The first bit from `start` on that is not a one; or where `ones` is false, not a zero."""
    above = np.where(ones, ~whole, whole) >> start
    return start + exponents((above & -above).astype(np.float64))


def _meetings(products: Array, sums: Array, filled: Filled) -> None:
    """`sums` are e(a) + e(b), along the last axis as `products` are."""
    order = np.argsort(-sums, axis=-1, kind="stable")[..., :3]
    (p, q, _), (first, second, third) = (
        np.moveaxis(x, -1, 0) for x in (order, np.take_along_axis(sums, order, -1))
    )
    x, y, _ = np.moveaxis(np.take_along_axis(products, order, -1), -1, 0)
    apart = np.isfinite(products).all(axis=-1) & (second > third)
    filled["largest exponents"] |= distinct(apart & (first > second), p, q)
    filled["cancelling lanes"] |= distinct(apart & (x == -y) & (third > _NONE), p, q)
    infinite = np.isinf(products)
    two = products[(infinite.sum(axis=-1) == 2) & ~np.isnan(products).any(axis=-1)]
    lanes, signs = np.nonzero(np.isinf(two))[1], np.sign(two[np.isinf(two)])
    parts = lanes[::2], lanes[1::2], signs[::2], signs[1::2]
    filled["infinite lanes"] |= distinct(np.ones(len(two), bool), *parts)


def _accumulation(total: Array, top: Array, c: Array, filled: Filled) -> None:
    """`total` is S, which binary64 holds exactly, and `top` is E."""
    high = c + total
    low = (c - (high - (high - c))) + (total - (high - c))
    usable = np.isfinite(high) & (total != 0) & (c != 0) & (high != 0)
    half = np.ldexp(1.0, np.maximum(exponents(high), BINARY32.emin) - _BITS)
    off = np.abs(high) % (2 * half) - half + np.sign(high) * low
    where = usable & is_power_of_two(off)
    filled["ties by sticky bit"] |= distinct(where, top - exponents(half), top - exponents(off))
    depths = exponents(np.maximum(np.abs(c), np.abs(total))) - exponents(high)
    filled["cancellation depths"] |= distinct(usable, depths)
    last = exponents(c) - _BITS + 1
    start, whole = exponents(total) - last, np.ldexp(np.where(usable, np.abs(c), 0), -last)
    where = usable & is_power_of_two(total) & (start >= 0) & (start < _BITS)
    adds, start = (c > 0) == (total > 0), np.where(where, start, 0)
    filled["carries"] |= distinct(
        where, adds, start, _run_ends(whole.astype(np.int64), start, adds)
    )


def _floating(question: Question, filled: Filled, met: Array) -> None:
    values = {name: x.binary64() for name, x in question.inputs.items()}
    a, b = values["a"][:, None], values["b"].T[None]
    products = a * b
    counts = np.isfinite(products) & (products != 0)
    rows, columns = (
        (np.abs(np.frexp(np.nan_to_num(x))[0]) * 2 * count).astype(np.int64) % count
        for x, count in zip((a, b), met.shape, strict=True)
    )
    sums = np.where(counts, exponents(a) + exponents(b), _NONE)
    top = sums.max(axis=-1)
    # A product far below the largest would be lost in rounding, right or wrong.
    _mark_pairs(met, rows, columns, counts & (sums >= top[..., None] - 2))
    if products.shape[-1] > 2:
        _meetings(products, sums, filled)
    if "c" in values:
        unit = np.ldexp(1.0, np.maximum(top, -1000) - WINDOW_BITS)
        total = np.trunc(products / unit[..., None]).sum(axis=-1) * unit
        if "a_scales" in values:
            both = values["a_scales"][:, None] * values["b_scales"].T[None]
            plain = (both == both[..., :1]).all(axis=-1) & is_power_of_two(both[..., 0])
            total, top = np.where(plain, total * both[..., 0], 0), top + exponents(both[..., 0])
        _accumulation(total, top, values["c"], filled)


def _integer(question: Question, filled: Filled, met: Array) -> None:
    a, b = question.inputs["a"], question.inputs["b"]
    everywhere = np.ones((*question.outputs()["d"][1], question.length("K")), bool)
    _mark_pairs(met, a.codes[:, None], b.codes.T[None], everywhere)
    if "c" in question.inputs:
        total = a.typed().astype(np.int64) @ b.typed().astype(np.int64)
        c = question.inputs["c"].typed().astype(np.int64)
        filled["wrapping"] |= distinct((c + total + (1 << 31)) >> 32 != 0, c > 0)
        where = is_power_of_two(total.astype(np.float64))
        start = np.where(where, exponents(total.astype(np.float64)), 0)
        # Above its 32 bits, c is given a zero and a one, at which any run ends.
        ends = _run_ends(c & 0xFFFF_FFFF | 2 << 32, start, total > 0)
        filled["carries"] |= distinct(where, total > 0, start, np.minimum(ends, 32))


def _wanted(requests: Requests, length: int) -> dict[str, Sequence[Hashable]]:
    formats = [elements_of(a) for a, b in requests.operands if a == b]
    if requests.results == ("int32",):
        runs = [(start, end) for start in range(_INTEGER_STARTS) for end in range(start + 1, 33)]
        carries = [(adds, *run) for adds in (True, False) for run in runs]
        return {"carries": carries, "wrapping": [(True,), (False,)]}
    reach = min(max(2 * (top_exponent(x) - x.least_exponent) for x in formats), WINDOW_BITS)
    pairs, runs = list(combinations(range(length), 2)), list(combinations(range(_BITS + 1), 2))
    ties = [*combinations(range(reach + 1), 2)]
    ties += [(_BITS + x, _BITS + x + n) for x in range(reach + 1) for n in range(1, _BITS)]
    wanted: dict[str, Sequence[Hashable]] = {
        "largest exponents": list(permutations(range(length), 2)),
        "cancelling lanes": pairs,
        "ties by sticky bit": ties,
        # The leading bit of c is a one, which ends no run of ones, and every run of zeros.
        "carries": [(adds, *x) for x in runs for adds in (True, False) if x[1] != _BITS - adds],
        "cancellation depths": [(depth,) for depth in range(1, max(reach, _BITS - 1) + 1)],
    }
    if any(format.has_infinity for format in formats):
        wanted["infinite lanes"] = [(*x, *y) for x in pairs for y in product((1, -1), repeat=2)]
    return wanted


def groups(requests: Requests, cases: Sequence[Case]) -> Iterator[Group]:
    """From the cases that have one block, where nothing that follows can hide an error."""
    is_integer, filled = requests.results == ("int32",), Filled(set)
    length = block_length(*map(elements_of, requests.operands[0]))
    met = {
        pair: np.zeros(
            [256 if is_integer else 1 << elements_of(x).precision - 1 for x in pair], bool
        )
        for pair in requests.operands
    }
    for question in (case.question for case in cases):
        if 0 < question.length("K") <= length * (2 if is_integer else 1):
            with np.errstate(all="ignore"):
                (_integer if is_integer else _floating)(question, filled, met[question.operands])
    yield Group(
        "pairs of codes" if is_integer else "pairs of significands",
        ((pair, row) for pair in met for row in range(len(met[pair]))),
        ((pair, int(row)) for pair in met for row in np.flatnonzero(met[pair].all(axis=1))),
    )
    for name, wanted in _wanted(requests, length).items():
        yield Group(name, wanted, filled[name])
