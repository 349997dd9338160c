"""The target's side of the protocol, for a target that is written in Python."""

from collections.abc import Iterable, Sequence
from typing import TextIO

from stdmm_conformance.files.text import printable
from stdmm_conformance.operations.question import Question
from stdmm_conformance.targets.base import Target, TargetError
from stdmm_conformance.targets.protocol import GREETING
from stdmm_conformance.targets.protocol.questions import read_questions
from stdmm_conformance.targets.protocol.replies import ERROR, UNSUPPORTED, result_line


def _reply(target: Target, tag: str, question: Question) -> str:
    try:
        return result_line(tag, target.answer(question), question)
    except NotImplementedError as error:
        kind, reason = UNSUPPORTED, str(error)
    except TargetError as error:
        kind, reason = ERROR, str(error)
    except (Exception, SystemExit) as error:
        kind, reason = ERROR, f"it raised {type(error).__name__}: {error}"
    return f"{kind} {tag} {printable(reason)}\n"


def serve(
    target: Target, lines: Iterable[str], replies: TextIO, classes: Sequence[str] = ()
) -> None:
    """Greet, offering only the classes if any are given, and then answer each question."""
    replies.write(GREETING)
    for key, value in target.environment.items():
        replies.write(f"info {'_'.join(key.split())} {printable(value)}\n")
    replies.writelines(f"note {printable(note)}\n" for note in target.notes)
    if classes:
        print("classes", *classes, file=replies)
    print("ready", file=replies, flush=True)
    for tag, question in read_questions(lines):
        told = len(target.notes)
        reply = _reply(target, tag, question)
        replies.writelines(f"note {printable(note)}\n" for note in target.notes[told:])
        print(reply, end="", file=replies, flush=True)
