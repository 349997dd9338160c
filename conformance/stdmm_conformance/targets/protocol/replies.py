"""The target's half of the protocol: what it says of itself, and its answers."""

from collections.abc import Collection
from dataclasses import dataclass, field

from stdmm import InputError
from stdmm.arrays.codes import Array
from stdmm.arrays.reading import from_codes
from stdmm.core.operation import PROFILES
from stdmm_conformance.files.text import printable
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.operations.registry import OPERATIONS
from stdmm_conformance.suite.classes import CLASSES, classes_of
from stdmm_conformance.suite.hexadecimal import codes_to_hex, from_words
from stdmm_conformance.targets.base import TargetError
from stdmm_conformance.targets.identity import NAMING, difference
from stdmm_conformance.targets.protocol import VERSION

RESULT, UNSUPPORTED, ERROR = "result", "unsupported", "error"
MAX_REMARKS = 100
"""The most `info` lines, and the most notes, that are kept."""
MAX_WORD_BYTES = 24
"""The room for one code of a result, with its separator."""
_CHOICES: dict[str, Collection[str]] = {
    "classes": CLASSES,
    "operations": OPERATIONS,
    "profiles": PROFILES,
}


class ProtocolError(TargetError):
    """The target did not keep to the protocol, so nothing more that it says can be trusted."""


@dataclass(frozen=True)
class Reply:
    """An answer line: its first word, its tag, and the words or the reason that follow."""

    kind: str
    tag: str
    text: str


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = *text.split(maxsplit=1), "", ""
    return first, rest.strip()


def _quoted(text: str) -> str:
    return repr(printable(text.strip()[:60]))


@dataclass
class Listener:
    """Reads a target's lines one by one, and keeps what it says of itself."""

    environment: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    limits: dict[str, list[str]] = field(default_factory=dict)
    greeted: bool = False
    ready: bool = False
    change: str | None = None
    """How it has come to name another implementation than it first did, if it has."""

    def hear(self, line: str) -> Reply | None:
        """The answer on this line, if it holds one."""
        word, rest = _first_word(line)
        keyword = word.lower()
        if not keyword or keyword.startswith("#"):
            return None
        if not self.greeted:
            self._greeting(keyword, rest, line)
        elif keyword in (RESULT, UNSUPPORTED, ERROR) and rest:
            return Reply(keyword, *_first_word(rest))
        elif keyword in ("info", "note") and rest:
            self._remark(keyword, printable(rest))
        elif self.ready or not self._handshake(keyword, rest):
            raise ProtocolError(
                f"it printed {_quoted(line)}, which is no line of the protocol here: "
                "send other output to standard error, or begin it with #"
            )
        return None

    def _greeting(self, keyword: str, rest: str, line: str) -> None:
        if keyword != "stdmm":
            raise ProtocolError(f"it began with {_quoted(line)}: begin with 'stdmm {VERSION}'")
        if rest != str(VERSION):
            raise ProtocolError(
                f"it speaks protocol version {_quoted(rest)}, and this release speaks "
                f"version {VERSION}: correct it, or upgrade stdmm"
            )
        self.greeted = True

    def _remark(self, keyword: str, text: str) -> None:
        if keyword == "note":
            if text not in self.notes and len(self.notes) < MAX_REMARKS:
                self.notes.append(text)
            return
        key, value = _first_word(text)
        key = key.lower().rstrip(":")
        if key in NAMING or not self.ready:
            self.change = self.change or difference(self.environment, {key: value})
        if key in NAMING or len(self.environment) < MAX_REMARKS:
            self.environment.setdefault(key, value)

    def _handshake(self, keyword: str, rest: str) -> bool:
        if keyword == "refuse":
            raise InputError(printable(rest) or "the target refused to start, and gave no reason")
        if keyword == "ready" and not rest:
            self.ready = True
            return True
        if keyword not in (*_CHOICES, "formats") or not rest:
            return False
        names = rest.lower().replace(",", " ").split()
        for name in names:
            if name not in _CHOICES.get(keyword, [name]):
                choices = ", ".join(_CHOICES[keyword])
                raise ProtocolError(f"its {keyword} include {_quoted(name)}: choose from {choices}")
        self.limits.setdefault(keyword, []).extend(names)
        return True

    def require_offered(self, question: Question) -> None:
        """Raise `NotImplementedError` for a question that the handshake has ruled out."""
        needed: dict[str, set[str]] = {
            "operations": {question.operation},
            "profiles": {question.profile} if question.profile else set(),
            "formats": set(question.operands),
        }
        for keyword, names in self.limits.items():
            if keyword == "classes":
                offered = not set(classes_of(question)).isdisjoint(names)
            else:
                offered = needed[keyword] <= set(names)
            if not offered:
                raise NotImplementedError(f"it offers only the {keyword} {' '.join(names)}")


def word_count(question: Question) -> int:
    """How many codes an answer has, over all of its outputs."""
    return sum(rows * columns for _, (rows, columns) in question.outputs().values())


def _answer_from_words(words: Array, question: Question) -> Answer:
    """The outputs, from their unsigned codes one after another."""
    if words.size != word_count(question):
        raise InputError(f"it has {words.size} codes, but {word_count(question)} were expected")
    answer = {}
    for name, (format, (rows, columns)) in question.outputs().items():
        codes, words = words[: rows * columns], words[rows * columns :]
        answer[name] = from_codes(codes.reshape(rows, columns), format, name).codes
    return answer


def answer_of(reply: Reply, question: Question) -> Answer:
    """What `Target.answer` returns or raises for this reply."""
    if reply.kind == UNSUPPORTED:
        raise NotImplementedError(reply.text or "it gave no reason")
    if reply.kind == ERROR:
        raise TargetError(reply.text or "it reported an error, and gave no reason")
    if len(reply.text) > MAX_WORD_BYTES * (word_count(question) + 100):
        raise ProtocolError(f"its result is far too long for {word_count(question)} codes")
    try:
        return _answer_from_words(from_words(reply.text, "it"), question)
    except InputError as error:
        raise ProtocolError(f"its result is malformed: {error}") from None


def result_line(tag: str, answer: Answer, question: Question) -> str:
    """The line that gives this answer."""
    outputs = [codes_to_hex(answer[name], x) for name, (x, _) in question.outputs().items()]
    return " ".join([RESULT, tag, *filter(None, outputs)]) + "\n"
