"""A child process on pipes, which can neither stall its parent, nor swamp it, nor outlive it."""

import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO, cast

from stdmm_conformance.files.text import printable
from stdmm_conformance.targets.protocol.replies import ProtocolError

MAX_CHATTER = 1 << 20
"""Bytes allowed in one exchange on standard error, and beyond the answer on standard output."""
GRACE_SECONDS = 5.0
"""How long a child has to finish once its input has ended."""
_CHUNK, _TAIL, _POLL_SECONDS = 1 << 16, 2000, 0.2
# It leads the child's process group, and ends it if the parent dies with no chance to tidy up.
_WATCHDOG = "import os; os.read(0, 1); os.killpg(0, 9)"


class SilenceError(ProtocolError):
    """The time allowed has passed."""


class Child:
    """A running command, with whatever it starts, in a process group of their own."""

    def __init__(self, arguments: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        with ExitStack() as stack:
            watchdog = [sys.executable, "-I", "-S", "-c", _WATCHDOG]
            group = stack.enter_context(subprocess.Popen(watchdog, stdin=pipe, process_group=0)).pid
            self._process = stack.enter_context(
                subprocess.Popen(
                    arguments, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, process_group=group
                )
            )
            stack.callback(self._end_group, group)
            self._selector = stack.enter_context(selectors.DefaultSelector())
            streams = self._process.stdin, self._process.stdout, self._process.stderr
            self._stdin, self._stdout, self._stderr = cast(tuple[IO[bytes], ...], streams)
            os.set_blocking(self._stdin.fileno(), False)
            self._selector.register(self._stdout, selectors.EVENT_READ)
            self._selector.register(self._stderr, selectors.EVENT_READ)
            self._held = stack.pop_all()
        self._received = bytearray()

    def _end_group(self, group: int) -> None:
        self._process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)

    def begin(self, text: str, seconds: float, answer_bytes: int = 0) -> None:
        """Start an exchange. The text is written while `line` and `finish` wait."""
        self._unsent = memoryview(text.encode())
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._room = {self._stdout: MAX_CHATTER + answer_bytes, self._stderr: MAX_CHATTER}
        self._last_words = b""
        self._selector.register(self._stdin, selectors.EVENT_WRITE)

    def line(self) -> str:
        """The next line of the child's standard output."""
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            self._wait()
        line = self._received[:end].decode(errors="replace")
        del self._received[: end + 1]
        return line.removeprefix("\ufeff")

    def finish(self) -> None:
        """End an exchange: even a child that has answered has to read all of its question."""
        while self._unsent:
            self._wait()

    def _wait(self) -> None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            what = "read its input" if self._unsent else "answer"
            raise SilenceError(
                f"it timed out: it did not {what} in {self._seconds:g} s{self._said()}. "
                "Flush standard output after each line, or raise --timeout"
            )
        # Looked at first, so that all that a child wrote before it ended is read.
        ended = self._process.poll() is not None
        events = self._selector.select(0 if ended else min(left, _POLL_SECONDS))
        if ended and all(key.fileobj is self._stdin for key, _ in events):
            raise self._ending()
        for key, _ in events:
            if key.fileobj is self._stdin:
                self._write()
            else:
                self._read(cast(IO[bytes], key.fileobj))
        if len(self._selector.get_map()) == 0:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(min(left, _POLL_SECONDS))

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent[:_CHUNK]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._selector.unregister(self._stdin)

    def _read(self, stream: IO[bytes]) -> None:
        data = os.read(stream.fileno(), _CHUNK)
        if not data:
            self._selector.unregister(stream)
        self._room[stream] -= len(data)
        if self._room[stream] < 0:
            name = "output" if stream is self._stdout else "error"
            raise ProtocolError(
                f"it flooded standard {name}, with over {MAX_CHATTER >> 20} MiB to spare in one "
                "exchange: log to a file instead"
            )
        if stream is self._stdout:
            self._received += data
        else:
            self._last_words = (self._last_words + data)[-_TAIL:]

    def _said(self) -> str:
        lines = self._last_words.decode(errors="replace").strip().splitlines()
        return f" (its last words: {printable(lines[-1][-200:])})" if lines else ""

    def _ending(self) -> BaseException:
        status = self._process.returncode
        if status == -signal.SIGINT:
            # As in a shell, an interrupted child interrupts its parent.
            return KeyboardInterrupt()
        if status < 0:
            return ProtocolError(f"it crashed: {signal.strsignal(-status)}{self._said()}")
        return ProtocolError(f"it exited with status {status} before answering{self._said()}")

    def kill(self) -> None:
        """End the whole group now."""
        self._held.close()

    def close(self) -> None:
        """End the child's input, let it finish, and then end the whole group."""
        with self._held, suppress(subprocess.TimeoutExpired):
            self._stdin.close()
            self._process.wait(GRACE_SECONDS)
