"""Results that have come back, in whatever form, and their outcomes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from stdmm import InputError
from stdmm_conformance.files.text import printable, read_text
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.running.runner import Outcome, run_cases
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.base import Target, TargetError
from stdmm_conformance.targets.identity import CIRCUMSTANCES, difference, named
from stdmm_conformance.targets.protocol.replies import Listener, Reply, answer_of

MAX_BYTES = 256 << 20
"""The largest results file."""
MAX_UNKNOWN = 10_000
"""With more results than this for cases outside the bundle, reading stops."""

Reading = Callable[[Question], Answer]
"""It returns or raises as `Target.answer` does."""


def require_size(path: Path) -> None:
    """Refuse a results file that is too large, before any of it is read."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB: split it up")


def results_text(path: Path) -> str:
    """The text of a results file, without the colours that a terminal's log may have."""
    text = re.sub(r"\x1b\[[0-9;]{0,20}m", "", read_text(path, MAX_BYTES))
    if not text.strip():
        raise InputError(f"{path} is empty: run the harness again, and copy its output")
    return text


class _Recorded(Target):
    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self._reading = reading

    def answer(self, question: Question) -> Answer:
        return self._reading(question)


class Returned:
    """What the results files of a bundle with these cases hold."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.questions = {case.id: case.question for case in cases}
        self._sources: list[tuple[Path, Listener]] = []
        self.notes: list[str] = []
        self._readings: dict[str, Reading] = {}
        self._counts: Counter[str] = Counter()
        self._cut_short: list[Path] = []

    def listener(self, path: Path, greeted: bool = False) -> Listener:
        """A reader for the lines of one run of the device, whose facts and notes are kept here."""
        listener = Listener({}, self.notes, greeted=greeted, ready=greeted)
        self._sources.append((path, listener))
        return listener

    def environment(self) -> dict[str, str]:
        """What the files say was tested. They are refused if that is not one implementation."""
        facts: dict[str, str] = {}
        for path, listener in self._sources:
            if other := listener.change or difference(facts, listener.environment):
                raise InputError(
                    f"{path} names {other} than the results before it: check each implementation "
                    f"apart. Only the facts {', '.join(CIRCUMSTANCES)}, and notes, may differ"
                )
            facts = listener.environment | facts
        return facts

    def _unattributed(self, is_named: bool) -> list[str]:
        """Results in several parts are one implementation's only if each part says whose it is."""
        parts = [(path, named(x.environment)) for path, x in self._sources if x.greeted]
        needed = set(() if is_named else ("device",)).union(*(keys for _, keys in parts))
        for path, keys in parts if parts[1:] else ():
            if lacking := needed - keys:
                return [
                    f"Results in {printable(str(path))} have no 'info {min(lacking)}' line with a "
                    "name, to say whose they are."
                ]
        return []

    def add(self, id: str, reading: Reading) -> None:
        """Take one result."""
        id = id.lower()
        self._counts[id] += 1
        self._readings[id] = reading
        if len(self._counts) > len(self.questions) + MAX_UNKNOWN:
            raise InputError(
                f"over {MAX_UNKNOWN:,} results are for cases that the bundle does not have: "
                "name the bundle that they came from"
            )

    def add_reply(self, reply: Reply) -> None:
        """Take one answer line."""
        self.add(reply.tag, partial(answer_of, reply))

    def cut_short(self, path: Path) -> None:
        """Record that a file ends inside a result."""
        self._cut_short.append(path)

    def problems(self, is_named: bool) -> list[str]:
        """What keeps these results from being evidence, apart from any that are missing.

        `is_named` says that a capability file names the implementation.
        """
        unknown = [id for id in self._counts if id not in self.questions]
        repeated = [id for id in self.questions if self._counts[id] > 1]
        found = [f"{printable(str(path))} ends inside a result." for path in self._cut_short]
        for ids, what in ((repeated, "is repeated"), (unknown, "is not for a case of the bundle")):
            if ids:
                more = f", and likewise for {len(ids) - 1:,} more" if ids[1:] else ""
                found.append(f"The result for {printable(ids[0][:160])} {what}{more}.")
        return found + self._unattributed(is_named)

    def answer(self, id: str) -> Answer:
        """What `Target.answer` would return or raise for the case with this id."""
        if self._counts[id] != 1:
            raise TargetError(f"its result is {'repeated' if self._counts[id] else 'missing'}")
        return self._readings[id](self.questions[id])

    def outcomes(self, cases: Sequence[Case]) -> Iterator[Outcome]:
        """The outcome of each of these cases that has exactly one result."""
        for case in cases:
            if case.id in self.questions and self._counts[case.id] == 1:
                yield from run_cases(_Recorded(self._readings[case.id]), [case])
