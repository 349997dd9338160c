"""Running independent pieces of work on `NUMBA_NUM_THREADS` threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import numba

Piece = TypeVar("Piece")

THREADS: int = numba.config.NUMBA_NUM_THREADS

# Handing work to a thread costs about as much as this many nanoseconds of it.
_LEAST_SHARE = 200_000


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "stdmm")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def shares(nanoseconds: float) -> int:
    """Into how many pieces it pays to cut this much work."""
    return max(1, min(THREADS, int(nanoseconds / _LEAST_SHARE)))


def spans(count: int, most: int, multiple: int = 1) -> list[tuple[int, int]]:
    """The start and length of nearly equal pieces of `count` things, with about `most` in each."""
    pieces = max(1, -(-count // max(most, 1)))
    length = max(1, -(-count // (pieces * multiple))) * multiple
    return [(start, min(length, count - start)) for start in range(0, count, length)]


def shared_spans(count: int, nanoseconds_each: float) -> list[tuple[int, int]]:
    """Spans for as many threads as the work can keep busy."""
    return spans(count, -(-count // shares(count * nanoseconds_each)))


def run_all(work: Callable[[Piece], object], pieces: Sequence[Piece]) -> None:
    """Do the work on every piece. It must not call this function itself."""
    if THREADS == 1 or len(pieces) == 1:
        for piece in pieces:
            work(piece)
        return
    futures = [_pool().submit(work, piece) for piece in pieces]
    try:
        for future in futures:
            future.result()
    finally:
        # Kernels hold raw addresses, so even an interrupt must not free the arrays under them.
        wait([future for future in futures if not future.cancel()])
