"""Running independent pieces of work on `NUMBA_NUM_THREADS` threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from typing import Any, TypeVar

import numba
import threadpoolctl

Piece = TypeVar("Piece")

THREADS: int = numba.config.NUMBA_NUM_THREADS

# Handing work to a thread costs about as much as this many nanoseconds of it.
_LEAST_SHARE = 200_000


_sharing = threading.local()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS - 1, "stdmm")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def shares(nanoseconds: float) -> int:
    """Into how many pieces it pays to cut this much work."""
    if getattr(_sharing, "is_on", False):
        return 1
    return max(1, min(THREADS, int(nanoseconds / _LEAST_SHARE)))


def spans(count: int, most: int, multiple: int = 1) -> list[tuple[int, int]]:
    """The start and length of nearly equal pieces of `count` things, with about `most` in each."""
    pieces = max(1, -(-count // max(most, 1)))
    length = max(1, -(-count // (pieces * multiple))) * multiple
    return [(start, min(length, count - start)) for start in range(0, count, length)]


def shared_spans(count: int, nanoseconds_each: float) -> list[tuple[int, int]]:
    """Spans for as many threads as the work can keep busy."""
    return spans(count, -(-count // shares(count * nanoseconds_each)))


def with_helpers(
    count: int,
    work: Callable[[], None],
    assist: Callable[[], None],
    is_over: Callable[[], Any] = lambda: False,
) -> None:
    """Call `work`, while up to `count` other threads call `assist`. `work` must suffice alone.

    Kernels hold raw addresses, so even an interrupt must not free the arrays under them. Unless
    `is_over()`, this waits for the helpers that have started, and keeps the others from starting.
    """
    seats, errors = [threading.RLock() for _ in range(count)], list[BaseException]()

    def take(seat: Any) -> None:
        if seat.acquire(blocking=False):
            try:
                assist()
            except BaseException as error:
                errors.append(error)
            finally:
                seat.release()

    try:
        # The pool refuses work once the main thread has ended.
        with suppress(RuntimeError):
            for seat in seats:
                _pool().submit(take, seat)
        work()
    finally:
        while seats:
            try:
                if not is_over():
                    seats[-1].acquire()
                seats.pop()
            except BaseException as interrupt:
                errors.insert(0, interrupt)
        if errors:
            raise errors[0]


def run_all(work: Callable[[Piece], object], pieces: Sequence[Piece]) -> None:
    """Do the work on every piece. This thread takes part, so it never waits for one to wake."""
    if THREADS == 1 or len(pieces) == 1 or getattr(_sharing, "is_on", False):
        for piece in pieces:
            work(piece)
        return
    waiting = deque(pieces)

    def take_pieces() -> None:
        _sharing.is_on = True
        try:
            while (piece := _next(waiting)) is not None:
                work(piece)
        finally:
            _sharing.is_on = False
            waiting.clear()

    with_helpers(min(THREADS, len(pieces)) - 1, take_pieces, take_pieces)


def _next(waiting: deque[Piece]) -> Piece | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


class _SerialBlas:
    """Keeps the BLAS to one thread. Its idle threads would spin, and starve ours."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._undo = ExitStack()

    @cached_property
    def _libraries(self) -> Any:
        return threadpoolctl.ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._libraries.limit(limits=1))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


SERIAL_BLAS = _SerialBlas()
