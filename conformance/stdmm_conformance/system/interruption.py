"""Ending a run cleanly on Ctrl-C, or on the SIGTERM that a job scheduler sends."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self


class Interruption:
    """A `with` block that either signal leaves early, setting `happened`."""

    def __init__(self) -> None:
        self.happened = False
        self._deferring = False
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._before[number] = signal.signal(number, self._on_signal)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        self.happened |= kind is KeyboardInterrupt
        return kind is KeyboardInterrupt

    def _on_signal(self, *_: object) -> None:
        self.happened = True
        if not self._deferring:
            raise KeyboardInterrupt

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """A step that must not be left half done, such as counting an outcome."""
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False
        if self.happened:
            raise KeyboardInterrupt
