"""Faults on paths that are taken only at some shapes, in tails, or at long K."""

from collections.abc import Callable
from functools import partial

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.operands import pieces
from stdmm_conformance.mutants.arithmetic import running_sum
from stdmm_conformance.mutants.models.base import Faults, changing, with_codes
from stdmm_conformance.mutants.models.product import Product
from stdmm_conformance.mutants.mutant import BLOCKED, EVERY_PAIR, EXACT
from stdmm_conformance.operations.question import Answer
from stdmm_conformance.targets.base import EngineTarget
from stdmm_conformance.targets.reference import REFERENCE

wrong = Faults(Product)
_shaped = wrong.where(requirement="OP-ELEMENT")
_anywhere = _shaped.where(formats=EVERY_PAIR)


def _dropped(which: Callable[[Array, int], Array], job: Product) -> Answer | None:
    lost = which(np.arange(job.depth), job.depth)
    if not lost.any():
        return None
    # The reference takes a third of a second over each of the longest cases.
    engine = EngineTarget("auto") if job.depth > 32768 else REFERENCE
    return engine.answer(with_codes(job.question, "a", lambda codes: codes * ~lost))


def _stale_tile(axis: int, tile: int, job: Product) -> Answer | None:
    size = (job.rows, job.columns)[axis]
    if size <= tile:
        return None
    right = job.right or REFERENCE.answer(job.question)
    return {"d": right["d"].take(np.arange(size) % tile, axis)}


def _only_where(when: Callable[[int, int, int], bool], job: Product) -> Answer | None:
    return Product.answer(job) if when(job.rows, job.columns, job.depth) else None


for name, where, when in (
    ("one-row", "M = 1", lambda m, n, k: m == 1 < n),
    ("one-column", "N = 1", lambda m, n, k: n == 1 < m),
    ("one-element", "M = N = 1", lambda m, n, k: m == n == 1),
    ("full-tile", "M >= 16 and N >= 8", lambda m, n, k: m >= 16 and n >= 8),
    ("many-rows", "M > 256", lambda m, n, k: m > 256),
    ("many-columns", "N > 256", lambda m, n, k: n > 256),
    ("short-k", "K < 4", lambda m, n, k: k < 4),
    ("whole-blocks", "K is a multiple of 32", lambda m, n, k: k % 32 == 0),
    ("long-k", "K > 2,048", lambda m, n, k: k > 2048),
):
    _shaped(
        f"other-kernel-{name}",
        f"where {where}, another kernel adds in another order",
        profiles=BLOCKED,
        blocks=lambda job, segment: list(pieces(segment, 1))[::-1],
        answer=partial(_only_where, when),
    )
    _shaped(
        f"inexact-kernel-{name}",
        f"where {where}, another kernel rounds as it adds",
        profiles=EXACT,
        exact_sum=lambda job, c, terms: running_sum([c, *terms], job.round),
        answer=partial(_only_where, when),
    )
for name, fault, which in (
    (
        "odd-tail",
        "the last product of an odd K is dropped",
        lambda k, n: (k == n - 1) & (n % 2 == 1),
    ),
    (
        "tail",
        "products after the last multiple of 32 are dropped",
        lambda k, n: (k >= n // 32 * 32) & (n > 32),
    ),
    (
        "last-block",
        "the last product is dropped when K is a multiple of 32",
        lambda k, n: (k == n - 1) & (n % 32 == 0),
    ),
    ("lane-31", "one lane of 32 is dead", lambda k, n: k % 32 == 31),
    ("past-32768", "K is counted in a signed 16-bit number", lambda k, n: k >= 32768),
):
    _anywhere(f"dropped-{name}", fault, answer=partial(_dropped, which))
for axis, name in enumerate(("row", "column")):
    for tile in (16, 256):
        _anywhere(
            f"{name}-wraps-at-{tile}",
            f"the {name} index wraps at {tile}",
            answer=partial(_stale_tile, axis, tile),
        )
_shaped(
    "c-transposed",
    "c is read in the other order",
    formats=EVERY_PAIR,
    read=changing("c", lambda codes: codes.reshape(codes.shape[::-1]).T),
)


@_shaped.step("segments", profiles=BLOCKED)
def _split_unasked(job: Product, split: int) -> list[range]:
    """a long K is split although the caller did not ask"""
    return Product.segments(job, split if job.setting("split") or job.depth < 2048 else 1024)
