"""The form `hex`: the two halves of the line protocol, each as a file."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from stdmm import InputError
from stdmm_conformance.running.offline.returned import Returned, results_text
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.protocol import GREETING
from stdmm_conformance.targets.protocol.questions import question_text
from stdmm_conformance.targets.protocol.replies import RESULT, ProtocolError, Reply, word_count

RESULTS = "results.txt"
INSTRUCTIONS = """\
cases.txt holds the questions in the line protocol, and the C harness answers them:

    cc -std=c99 -O2 -o device harness/harness.c harness/device.c
    ./device < cases.txt > results.txt

Fill in stdmm_answer in harness/device.c first. Any other program may write results.txt:
the line "stdmm 1", and then a line for each case, with the codes of its outputs in hex.

    result ID CODE...
    unsupported ID REASON
"""
_LINE, _CODE = re.compile(r"\S.*"), re.compile(r"[^\s,;]+")


def write(folder: Path, cases: Sequence[Case], stamp: int) -> None:
    """Write the questions. Their ids tie results to them, so there is no stamp."""
    with (folder / "cases.txt").open("w", encoding="ascii", newline="\n") as stream:
        stream.write(GREETING)
        stream.writelines(question_text(case.id, case.question) for case in cases)


def _is_short(reply: Reply, returned: Returned) -> bool:
    question = returned.questions.get(reply.tag.lower())
    if reply.kind != RESULT or question is None:
        return False
    wanted = word_count(question)
    return len(list(islice(_CODE.finditer(reply.text), wanted))) < wanted


def read(path: Path, returned: Returned, stamp: int) -> None:
    """Take the results in one file, which may be several joined end to end."""
    text, listener = results_text(path), returned.listener(path)
    for line in _LINE.finditer(text):
        if line[0][:5].lower() == "stdmm":
            listener = returned.listener(path)
        try:
            reply = listener.hear(line[0])
        except (ProtocolError, InputError) as error:
            number = text.count("\n", 0, line.start()) + 1
            raise InputError(f"{path}, line {number}: {error}") from None
        if reply is None:
            continue
        if line.end() == len(text) and _is_short(reply, returned):
            returned.cut_short(path)
        else:
            returned.add_reply(reply)
    if not listener.greeted:
        raise InputError(f"{path} holds no results: run the harness again, and copy its output")
