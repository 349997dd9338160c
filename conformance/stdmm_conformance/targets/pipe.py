"""The target `exec:COMMAND`: any program that speaks the line protocol on its standard streams."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from stdmm import InputError
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.base import Target, TargetLostError, TargetOptions
from stdmm_conformance.targets.protocol import GREETING
from stdmm_conformance.targets.protocol.child import Child, SilenceError
from stdmm_conformance.targets.protocol.questions import question_text
from stdmm_conformance.targets.protocol.replies import (
    MAX_WORD_BYTES,
    Listener,
    ProtocolError,
    Reply,
    answer_of,
    word_count,
)

MAX_FAULTS, MAX_SILENCES = 10, 3
"""After this many faults in a row, or this many time-outs among them, the target is lost."""


class PipeTarget(Target):
    """A program, started at once and again after each fault. `startup` is extra time to greet."""

    def __init__(
        self, arguments: Sequence[str], options: TargetOptions, startup: float = 0.0, name: str = ""
    ) -> None:
        super().__init__()
        self._arguments, self._name = list(arguments), name or shlex.join(arguments)
        self._timeout, self._startup = options.timeout, startup
        self._child: Child | None = None
        self._faults: list[type[ProtocolError]] = []
        self._asked = 0
        self._start()

    @contextmanager
    def _killing_on(self, *errors: type[BaseException]) -> Iterator[None]:
        try:
            yield
        except errors:
            child, self._child = self._child, None
            if child is not None:
                child.kill()
            raise

    def _hear(self, child: Child) -> Reply | None:
        reply = self._listener.hear(child.line())
        if self._listener.change and not self.problems:
            self.problems.append(f"During the run, the target named {self._listener.change}.")
        return reply

    def _start(self) -> Child:
        self._listener = Listener(self.environment, self.notes)
        try:
            with self._killing_on(BaseException):
                self._child = child = Child(self._arguments)
                child.begin(GREETING, self._timeout + self._startup)
                while not self._listener.ready:
                    if self._hear(child):
                        raise ProtocolError("it answered before it printed 'ready'")
                child.finish()
        except OSError as error:
            raise InputError(
                f"cannot run {self._arguments[0]!r}: {error.strerror}. Name an executable file, "
                "as ./NAME if it is in this folder. No shell is used"
            ) from None
        except ProtocolError as error:
            raise InputError(f"{self._name} did not complete the handshake: {error}") from None
        return child

    def _exchange(self, child: Child, question: Question) -> Answer:
        self._asked += 1
        tag = str(self._asked)
        with self._killing_on(BaseException):
            room = MAX_WORD_BYTES * word_count(question)
            child.begin(question_text(tag, question), self._timeout, room)
            while (reply := self._hear(child)) is None:
                pass
            if reply.tag != tag:
                raise ProtocolError(f"it answered case {reply.tag[:40]!r}, but was asked {tag!r}")
            child.finish()
        with self._killing_on(ProtocolError):
            return answer_of(reply, question)

    def answer(self, question: Question) -> Answer:
        self._listener.require_offered(question)
        try:
            child = self._child or self._start()
        except InputError as error:
            raise TargetLostError(f"it could not be started again: {error}") from None
        earlier, self._faults = self._faults, []
        try:
            return self._exchange(child, question)
        except ProtocolError as error:
            self._faults = faults = [*earlier, type(error)]
            if len(faults) >= MAX_FAULTS or faults.count(SilenceError) >= MAX_SILENCES:
                raise TargetLostError(
                    f"{error}. That is {len(faults)} faults in a row, so the run stops"
                ) from None
            raise

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.close()


def open_target(argument: str, options: TargetOptions) -> Target:
    """The command, split into words as a shell would split it, but run without one."""
    if os.name != "posix":
        raise InputError("exec: needs a POSIX system: use stdmm export and stdmm check instead")
    try:
        return PipeTarget(shlex.split(argument), options)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"cannot read the command {argument!r}: {error}. Correct it") from None
