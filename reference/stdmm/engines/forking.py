"""Making a fork wait for the fast engines.

A child has only the thread that forked. It would wait for ever for a lock that another thread held:
the compiler's, a module's that was being imported, or the BLAS's.
"""

# These take locks before a fork that the engines need. Hooks run last first, so ours precedes them.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_entrance = threading.RLock()
_left = threading.Condition()
_inside: list[int] = []


@contextmanager
def unforked() -> Iterator[None]:
    """Any number of threads may be inside, and no other thread forks until all have left."""
    with _entrance:
        _inside.append(threading.get_ident())
    try:
        yield
    finally:
        with _left:
            _inside.remove(threading.get_ident())
            _left.notify_all()


def _close() -> None:
    _entrance.acquire()
    _left.acquire()
    _left.wait_for(lambda: set(_inside) <= {threading.get_ident()})


def _open() -> None:
    _left.release()
    _entrance.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close, after_in_parent=_open, after_in_child=_open)
