"""Faults on paths that are taken only at some shapes, in tails, or at long K."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.operands import pieces
from stdmm.core.rounding import round_to
from stdmm.core.values import Value, add
from stdmm_conformance.mutants.mutant import BLOCKED, EVERY_PAIR, EXACT, Mutant
from stdmm_conformance.mutants.steps import Job, Values, with_codes, wrong
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.reference import REFERENCE

_shaped = partial(wrong, requirement="OP-ELEMENT")
_anywhere = partial(Mutant, requirement="OP-ELEMENT", formats=EVERY_PAIR)


def _dropped(which: Callable[[Array, int], Array], question: Question) -> Answer | None:
    length = Job(question).size[2]
    lost = which(np.arange(length), length)
    if not lost.any():
        return None
    return REFERENCE.answer(with_codes(question, "a", lambda codes: codes * ~lost))


def _stale_tile(axis: int, tile: int, question: Question) -> Answer | None:
    size = Job(question).size[axis]
    if size <= tile:
        return None
    return {"d": REFERENCE.answer(question)["d"].take(np.arange(size) % tile, axis)}


def _only_where(when: Callable[[int, int, int], bool], mutant: Mutant) -> Mutant:
    def answer(question: Question) -> Answer | None:
        return mutant.answer(question) if when(*Job(question).size) else None

    return replace(mutant, answer=answer)


def _rounding_each(c: Value, terms: Values, job: Job) -> Value:
    return reduce(lambda x, term: round_to(add(x, term), job.accumulator), terms, c)


def _split_when_long(job: Job) -> list[range]:
    length = job.size[2]
    return list(
        pieces(range(length), job.setting("split") or (length if length < 2048 else 1024) or 1)
    )


def mutants() -> Iterator[Mutant]:
    """Each fault."""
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
        other = _shaped(
            f"other-kernel-{name}",
            f"where {where}, another kernel adds in another order",
            profiles=BLOCKED,
            blocks=lambda segment, job: list(pieces(segment, 1))[::-1],
        )
        inexact = _shaped(
            f"inexact-kernel-{name}",
            f"where {where}, another kernel rounds as it adds",
            profiles=EXACT,
            exact_sum=_rounding_each,
        )
        yield from (_only_where(when, other), _only_where(when, inexact))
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
        yield _anywhere(f"dropped-{name}", fault, answer=partial(_dropped, which))
    for axis, name in enumerate(("row", "column")):
        for tile in (16, 256):
            yield _anywhere(
                f"{name}-wraps-at-{tile}",
                f"the {name} index wraps at {tile}",
                answer=partial(_stale_tile, axis, tile),
            )
    yield _shaped(
        "c-transposed",
        "c is read in the other order",
        formats=EVERY_PAIR,
        question=lambda question: with_codes(
            question, "c", lambda codes: codes.reshape(codes.shape[::-1]).T
        ),
    )
    yield _shaped(
        "split-unasked",
        "a long K is split although the caller did not ask",
        profiles=BLOCKED,
        segments=_split_when_long,
    )
