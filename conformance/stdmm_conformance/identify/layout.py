"""Which products are added together. These tests need no knowledge of any cut or rounding."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator

from stdmm.arrays.codes import Encoded
from stdmm.devices import Instruction
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Batch, to_codes
from stdmm_conformance.identify.blackbox import BlackBox
from stdmm_conformance.identify.candidates import cost_of, plain_instruction, result_of
from stdmm_conformance.identify.summation import ADDEND, Tree, leaves

_PERIODS = (*range(1, 33), 48, 64, 96, 128)
_TRIPLES = 96
_KEPT = 4
# The work that the comparison of layouts may do.
_BUDGET = 1_200_000

Order = tuple[int, ...] | None


def _columns(batch: Batch, picked: np.ndarray) -> Batch:
    return Batch.unscaled(batch.setting, batch.a[:, picked], batch.b[:, picked], batch.c)


def period(box: BlackBox, rng: Generator) -> int | None:
    """An instruction's length: the least K at which a product can stop, and go on from c."""
    if not box.setting.has_addend or box.setting.is_narrowed or box.shape.length:
        return None
    batch = probes.inexact(rng, box.setting, box.shape.rows, 256)
    rows, columns = (picked[0] for picked in box.tiles(len(batch)))

    def resumes(stop: int, length: int) -> bool:
        head, tail, both = (
            _columns(batch, np.arange(*ends)) for ends in ((stop,), (stop, length), (length,))
        )
        resumed = box.ask(tail, rows, columns, c=box.ask(head, rows, columns))
        return bool((resumed == box.ask(both, rows, columns)).all())

    # A long tail can drown a difference, and a short one can miss part of the instruction.
    return next((n for n in _PERIODS if all(resumes(n, k) for k in (2 * n, n + 32, 256))), None)


def _interchangeable(box: BlackBox, rng: Generator, length: int) -> set[int]:
    """The indices that can change places with index 0 and change no result."""
    batches = [
        probes.inexact(rng, box.setting, box.shape.rows, length),
        probes.sparse(rng, box.setting, 4 * box.shape.rows, length, edges=False),
    ]
    before = [box.products(batch) for batch in batches]

    def is_free(k: int) -> bool:
        picked = np.arange(length)
        picked[[0, k]] = k, 0
        after = (box.products(_columns(batch, picked)) for batch in batches)
        return all((x == y).all() for x, y in zip(before, after, strict=True))

    return {0, *filter(is_free, range(1, length))}


def _addends(box: BlackBox, rng: Generator, length: int) -> tuple[str, ...]:
    """Where c may enter, the likelier first. If it comes last, it can cancel any result exactly."""
    if not box.setting.has_addend:
        return ("first",)
    if box.setting.is_narrowed or length == 1:
        return ("first", "last")
    batch = probes.inexact(rng, box.setting, box.shape.rows, length)
    rows, columns = (picked[0] for picked in box.tiles(len(batch)))
    result = box.setting.result
    sums = box.ask(replace(batch, c=np.zeros_like(batch.c)), rows, columns)
    rest = Encoded(box.ask(batch, rows, columns, c=sums ^ result.sign_mask), result).binary64()
    return ("first",) if rest.any() else ("last", "first")


def _divisors(n: int) -> list[int]:
    return [d for d in range(1, n + 1) if n % d == 0]


def _orders(length: int, tree: Tree | None) -> list[Order]:
    """The orders to try: ascending and as measured; or else also descending, and dealt to lanes."""
    indices = range(length)
    if tree is not None:
        measured = tuple(k for k in leaves(tree) if k != ADDEND)
        return [None] if measured == tuple(indices) else [None, measured]
    orders = [list(indices), list(indices)[::-1]]
    for lanes, run in product(_divisors(length)[1:], _divisors(length)):
        if length % (lanes * run) == 0:
            orders.append([k for _, k in sorted((k // run % lanes, k) for k in indices)])
    distinct = dict.fromkeys(tuple(order) for order in orders)
    return [None, *list(distinct)[1:]]


def _layouts(
    plain: Instruction, length: int, free: set[int], tree: Tree | None
) -> Iterator[Instruction]:
    """The layouts in which index 0 has the companions that it was seen to have."""
    for order, unit in product(_orders(length, tree), _divisors(length)[::-1]):
        used = order or range(length)
        start = used.index(0) // unit * unit
        # The first two steps of a chain from zero may be interchangeable too.
        if not free.issuperset(used[start : start + unit]) or (unit > 1 and 2 * unit < len(free)):
            continue
        for count in _divisors(length // unit):
            chains = replace(plain, block=unit, length=length, order=order, chains=count)
            yield chains
            if count > 1 and unit > 1:
                yield replace(chains, chains=1, block=unit * count, group=unit)


def _narrowest(layout: Instruction) -> Instruction:
    """The same with a window of the accumulator's width, which loses every tiny term."""
    bits = layout.format.precision
    cut = replace(layout, alignment_bits=bits, addend_bits=bits)
    return replace(cut, group_bits=bits) if layout.group else cut


def likely_layouts(
    box: BlackBox, rng: Generator, length: int, tree: Tree | None
) -> list[Instruction]:
    """The layouts that best foretell when a tiny term outlives two huge ones that cancel."""
    setting, free = box.setting, _interchangeable(box, rng, length)
    plains = [replace(plain_instruction(setting), addend=x) for x in _addends(box, rng, length)]
    if len(free) == length and length != 2:
        return [replace(plain, block=length) for plain in plains]
    kinds = np.zeros((_TRIPLES, length + 1), int)
    for row in kinds:
        near = range(min(rng.choice([4, 16, length]), length))
        terms = rng.permutation([*near, *[ADDEND] * setting.has_addend])[:3]
        row[terms] = (2, -2, 1)[: len(terms)]
    batch, tiny = probes.masked(setting, kinds)
    seen, kept = box.observe(batch), int(to_codes(np.array([tiny]), setting.result)[0])
    best: list[Instruction] = []
    fewest, work = len(seen), 0
    for layout in (x for plain in plains for x in _layouts(plain, length, free, tree)):
        for rule in [layout, _narrowest(layout)] if layout.block > 1 else [layout]:
            misses = 0
            for dot, d in seen:
                misses += (result_of(rule, setting, dot) == kept) != (d == kept)
                work += cost_of(rule, length)
                if misses > fewest - (len(best) >= _KEPT):
                    break
            else:
                best, fewest = [*best, layout] if misses == fewest else [layout], misses
        if work > _BUDGET:
            break
    return list(dict.fromkeys(best))
