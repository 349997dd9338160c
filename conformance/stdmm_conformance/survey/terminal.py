"""A survey as text."""

import textwrap
from collections.abc import Iterator, Sequence

from stdmm_conformance.files.terminal import aligned, wrapped
from stdmm_conformance.files.text import printable
from stdmm_conformance.survey import wording
from stdmm_conformance.survey.procedure import Document, requirement
from stdmm_conformance.survey.properties import FAILS, PROPERTIES

_COLUMNS, _LABEL = 6, 14


def _table(columns: Sequence[Document]) -> list[str]:
    rows = [["operands", *(x["format"] for x in columns)]]
    rows += [[key, *(x[key] for x in columns)] for key in ("result", "size")]
    for name in PROPERTIES:
        statuses = (x["properties"][name]["status"] for x in columns)
        rows.append([name, *(x.upper() if x == FAILS else x for x in statuses)])
    rows.append(["accumulator bits", *map(wording.width, columns)])
    return aligned(rows)


def _labelled(label: str, text: str) -> str:
    head = f"  {label:<{_LABEL - 3}} "
    indents = {"initial_indent": head, "subsequent_indent": " " * _LABEL}
    text = printable(text, None)
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False, **indents)  # type: ignore[arg-type]


def lines(document: Document, required: Sequence[str]) -> Iterator[str]:
    """The table, a minimal input for each property that fails, and the required properties."""
    facts = "; ".join(f"{key} {value}" for key, value in document["environment"].items())
    yield wrapped(f"Survey of {document['target']}" + f" ({facts})" * bool(facts))
    columns = document["formats"]
    for start in range(0, len(columns), _COLUMNS):
        yield from ("", *_table(columns[start : start + _COLUMNS]))
    for name, status, formats, found in wording.findings(document, merged=True):
        verb = "fails" if status == FAILS else "is untested"
        yield from ("", wrapped(f"{name} {verb} for {', '.join(formats)}"))
        yield from (_labelled(*line) for line in found)
    if near := [(x["format"], text) for x in columns if (text := wording.nearest(x))]:
        yield from ("", "The nearest device model, on random data:")
        yield from (_labelled(*line) for line in near)
    yield ""
    if document["not_taken"]:
        yield wrapped(f"Not taken: {wording.refusals(document)}.")
    yield from map(wrapped, document["notes"])
    yield from (wrapped(f"Incomplete: {problem}") for problem in document["problems"])
    if not columns:
        reasons = "; ".join(dict.fromkeys(list(document["not_taken"].values())[:2]))
        yield wrapped(f"Nothing was surveyed{': ' * bool(reasons)}{reasons}")
    yield wording.DISCLAIMER
    for name in required:
        yield wrapped(f"Required: {name} {requirement(document, name)[1]}.")
