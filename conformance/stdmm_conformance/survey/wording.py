"""The words and the rows that the terminal and the web page share."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from stdmm_conformance.survey.procedure import Document
from stdmm_conformance.survey.properties import FAILS, PROPERTIES, UNTESTED

DISCLAIMER = "A survey describes a target. It makes no claim under the standard."
_SHOWN_TERMS = 8


class Finding(NamedTuple):
    """A property that fails or is untested: the evidence for one format, and the others like it."""

    property: str
    status: str
    formats: list[str]
    lines: list[tuple[str, str]]


def width(column: Document) -> str:
    """The accumulator's effective width, in bits."""
    found = column["width"]
    return "-" if found is None else f"{'≥' * found['at_least']}{found['bits']}"


def nearest(column: Document) -> str:
    """The nearest device model, and how near it is. It is empty where there is none."""
    found = (column["error"] or {}).get("nearest")
    if found is None:
        return ""
    names = found["models"]
    who = f"a tie of {len(names)}, such as {names[0]}" if names[3:] else " or ".join(names)
    return f"{who}, with {found['equal']} of {found['results']} results equal"


def _listed(values: list[Any]) -> str:
    more = f", … ({len(values):,} in all)" if values[_SHOWN_TERMS:] else ""
    return ", ".join(map(str, values[:_SHOWN_TERMS])) + more or "all zero"


def _input_lines(given: Document) -> Iterator[tuple[str, str]]:
    yield "a", _listed(given["a"])
    yield "b", _listed(given["b"])
    if is_sparse := 0 < len(given["k"]) < given["seen"][0]["shape"][1]:
        yield "at k", f"{_listed(given['k'])}; the other products are zero"
    yield "true value", given["true"]
    for seen in given["seen"]:
        is_plain = seen["shape"][::2] == [1, 1] and len(given["seen"]) == 1 and not is_sparse
        where = f" at {seen['element']} of M×K×N = {'×'.join(map(str, seen['shape']))}"
        yield "got", seen["value"] + ("" if is_plain else where)
    if not given["stands_alone"]:
        yield "context", "This is one element of a larger product, and has not been shown alone."
    elif any(seen["shape"][::2] != [1, 1] for seen in given["seen"]):
        yield "context", "Every row of A is a, and every column of B is b."


def findings(document: Document, merged: bool) -> Iterator[Finding]:
    """Every failure and gap. If `merged`, a property has one, with its shortest input."""
    for name in PROPERTIES:
        for status in (FAILS, UNTESTED):
            found = {x["format"]: x["properties"][name] for x in document["formats"]}
            found = {format: x for format, x in found.items() if x["status"] == status}
            for group in [list(found)] * bool(found) if merged else ([x] for x in found):
                shown = min(group, key=lambda x: len(found[x].get("input", {}).get("k", ())))
                entry = found[shown]
                lines = [(shown, entry["detail"])]
                if status == FAILS:
                    known = dict.fromkeys(cure for x in group for cure in found[x]["cures"])
                    lines += _input_lines(entry["input"])
                    lines += [("cure", cure) for cure in known or ["None is known."]]
                yield Finding(name, status, group, lines)


def refusals(document: Document) -> str:
    """The formats that the target does not take."""
    return ", ".join(name.replace(",", "×") for name in document["not_taken"])
