"""The form `memh`: memory images for `$readmemh`, and results as words that a testbench prints."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from stdmm import InputError
from stdmm_conformance.files.terminal import tell
from stdmm_conformance.running.offline import memh_layout
from stdmm_conformance.running.offline.memh_version_1 import STATUSES
from stdmm_conformance.running.offline.returned import MAX_BYTES, Returned, results_text
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.hexadecimal import codes_to_hex
from stdmm_conformance.targets.protocol.replies import RESULT, Listener, Reply

RESULTS = "results.memh"
INSTRUCTIONS = """\
Load the questions in a SystemVerilog module:

    `include "bundle.svh"
    logic [63:0] cases[STDMM_CASES * STDMM_RECORD], data[STDMM_DATA_WORDS];
    initial begin $readmemh("cases.memh", cases); $readmemh("data.memh", data); end

Case n starts at r = n * STDMM_RECORD. Its A has cases[r + STDMM_IN_A + STDMM_ROWS] rows, and
likewise for STDMM_COLUMNS, STDMM_FORMAT (0 if absent) and STDMM_ADDRESS, where its codes start
in data, one a word in row-major order.

Write results.memh as hex words: STDMM_VERSION and STDMM_STAMP, and then for each case n, a
status (1 result, 2 unsupported, 3 error), the number of codes that follow, and the codes.
"""
_TOKEN = re.compile(r"//(?P<remark>[^\n]*)|/\*.*?(?:\*/|\Z)|(?P<word>[^\s,;/]+|/)", re.DOTALL)
_NUMBER = re.compile(r"(?:0[xX])?[0-9a-fA-F]{1,16}")
_UNUSED = re.compile(r"0+|[xX]+|[zZ]+")
_REMARK = re.compile(r"\s*(?:info|note)\s+\S", re.IGNORECASE)


def write(folder: Path, cases: Sequence[Case], stamp: int) -> None:
    """Write the two images, and the header that gives their layout."""
    # A simulator has no empty arrays, so the data begins with one spare word.
    address, layout = 1, memh_layout.layout_for(case.question for case in cases)
    with (
        (folder / "cases.memh").open("w", encoding="ascii", newline="\n") as records,
        (folder / "data.memh").open("w", encoding="ascii", newline="\n") as data,
    ):
        data.write("0\n")
        for case in cases:
            addresses = {}
            for name, tensor in case.question.inputs.items():
                addresses[name], address = address, address + tensor.codes.size
                data.write(codes_to_hex(tensor.codes, tensor.format).replace(" ", "\n") + "\n")
            words = layout.record(case.question, addresses)
            records.write(f"// {case.id}\n{' '.join(f'{word:x}' for word in words)}\n")
    (folder / "bundle.svh").write_text(layout.header(stamp, len(cases), address))


def _number(word: str, what: str) -> int:
    if not _NUMBER.fullmatch(word):
        raise InputError(f"{what} is {word[:40]!r}: expected a hexadecimal word")
    return int(word, 16)


def _words(text: str, listener: Listener) -> Iterator[str]:
    position = 0
    for token in _TOKEN.finditer(text):
        word = token["word"]
        if word is None:
            if _REMARK.match(token["remark"] or ""):
                listener.hear(token["remark"])
        elif word[0] != "@":
            position += 1
            yield word.replace("_", "")
        elif _number(word[1:], "an address") != position:
            raise InputError(f"the address {word} skips words: write every word, in order")


def _require_head(words: Iterator[str], stamp: int) -> None:
    version = _number(next(words, ""), "the first word, STDMM_VERSION,")
    if version not in memh_layout.VERSIONS:
        raise InputError(
            f"it has format version {version}, and this release reads versions up to "
            f"{memh_layout.VERSIONS[-1]}: begin with STDMM_VERSION, or upgrade stdmm"
        )
    if _number(next(words, ""), "the second word, STDMM_STAMP,") != stamp:
        raise InputError("its second word is not this bundle's STDMM_STAMP: name its own bundle")


def _skip_tail(words: Iterator[str], path: Path, last: str) -> None:
    """Pass over what `$writememh` writes of an array's unused end."""
    count = 0
    for count, word in enumerate(words, 1):
        if not _UNUSED.fullmatch(word):
            raise InputError(
                f"no status follows {last}, yet {word[:40]!r} comes after {count - 1:,} unused "
                "words: leave no gap between results, and check the count before"
            )
    tell(path, f"skipped a tail of {count:,} unused words after {last}")


def _take_results(words: Iterator[str], returned: Returned, path: Path) -> bool:
    """Whether the words end where a result does."""
    ids, last = list(returned.questions), "the stamp"
    while head := list(islice(words, 3)):
        if all(map(_UNUSED.fullmatch, head)):
            _skip_tail(chain(head, words), path, last)
            return True
        if len(head) < 3:
            return False
        number, status, count = (_number(word, f"a word of the head after {last}") for word in head)
        if not 1 <= status <= len(STATUSES) or (count and status != 1):
            raise InputError(
                f"the status and count after {last} are {status:x} and {count:x}: write 1 and the "
                "number of codes, or 2 or 3 and 0, and check the count before"
            )
        codes = list(islice(words, min(count, MAX_BYTES)))
        if len(codes) < count:
            return False
        kind, last = STATUSES[status - 1], f"case number {number}"
        text = " ".join(codes) if kind == RESULT else f"its status is {status}"
        returned.add_reply(Reply(kind, ids[number] if number < len(ids) else last, text))
    return True


def read(path: Path, returned: Returned, stamp: int) -> None:
    """Take the results in one file."""
    words = _words(results_text(path), returned.listener(path, greeted=True))
    try:
        _require_head(words, stamp)
        if not _take_results(words, returned, path):
            returned.cut_short(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
