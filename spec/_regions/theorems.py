"""The annex of theorems, from the registry that `stdmm prove` checks."""

from collections.abc import Sequence
from typing import Any

from spec._regions.links import anchor, requirement_link, theorem_link
from spec._regions.notation import hexadecimal, listed
from spec._regions.typesetting import typeset
from stdmm.core.formats import BINARY32, FORMATS, OPERANDS, Format
from stdmm_conformance.files.markdown import table
from stdmm_proofs.registry import THEOREMS, Theorem
from stdmm_proofs.tightness import near_worst_cases
from stdmm_proofs.widths import accumulator_width
from stdmm_proofs.witnesses import stored_witnesses

_NUMBERS = {theorem.name: number for number, theorem in enumerate(THEOREMS, 1)}
_COLUMNS = 5
_LENGTHS = {"1": 1, "32": 32, "4096": 4096, "2^{20}": 1 << 20}


def _linked(text: str) -> str:
    for name, number in _NUMBERS.items():
        text = text.replace(f"`{name}`", theorem_link(name, f"Theorem {number}"))
    return text


def _codes(codes: Sequence[int], format: Format) -> str:
    return listed(hexadecimal(code, format) for code in codes)


def _operation(shown: dict[str, Any]) -> str:
    first, second = shown["formats"]
    if shown["operation"] != "dot":
        rule = f", rule `{shown['rule']}`" if "rule" in shown else ""
        return f"`{first}` ({_codes(shown['x'], FORMATS[first])}) into `{second}`{rule}"
    a, b = _codes(shown["a"], FORMATS[first]), _codes(shown["b"], FORMATS[second])
    c = _codes([shown["c"]], BINARY32)
    return f"`{shown['profile']}`, with `{first}` $a$ = ({a}), `{second}` $b$ = ({b}) and $c$ = {c}"


def _witness(theorem: Theorem) -> str:
    found = [witness for witness in stored_witnesses() if witness["theorem"] == theorem.name]
    return "; against ".join(map(_operation, found[0]["operations"])) + "." if found else ""


def _entry(theorem: Theorem) -> str:
    requirements = ", ".join(map(requirement_link, theorem.requirements))
    notes = {
        "Scope": f"{typeset(theorem.scope)}.",
        "Requirements": requirements and f"{requirements}.",
        "The full run adds": typeset(theorem.full),
        "A witness, as codes": _witness(theorem),
    }
    heading = f"**Theorem {_NUMBERS[theorem.name]}. {typeset(theorem.title)}** (`{theorem.name}`). "
    formula = f"```math\n{theorem.formula}\n```\n\n" if theorem.formula else ""
    footnote = " ".join(f"*{kind}:* {text}" for kind, text in notes.items() if text)
    target = anchor(f"theorem-{theorem.name}")
    return f"{target}{heading}{_linked(typeset(theorem.statement))}\n\n{formula}> {footnote}\n"


def theorems(group: str) -> str:
    return "\n".join(_entry(each) for each in THEOREMS if each.group == group)


def _pair_widths(start: int) -> str:
    columns = OPERANDS[start : start + _COLUMNS]
    rows = [
        [f"`{a.name}`", *(accumulator_width(a.name, b.name, 1) for b in columns)]
        for a in OPERANDS[start:]
    ]
    return table(["$K = 1$", *(f"`{b.name}`" for b in columns)], rows)


def accumulator_widths() -> str:
    """Every pair of formats at K = 1, and then each format with itself at several K."""
    rows = [
        [f"`{a.name}`", *(accumulator_width(a.name, a.name, k) for k in _LENGTHS.values())]
        for a in OPERANDS
    ]
    by_length = table(["Both operands", *(f"$K = {name}$" for name in _LENGTHS)], rows)
    return "\n".join([*map(_pair_widths, range(0, len(OPERANDS), _COLUMNS)), by_length])


def bound_tightness() -> str:
    rows = [
        [
            row.bound,
            f"`{row.format.name}`",
            row.length,
            typeset(row.inputs),
            f"{row.error_over_bound:.7f}",
        ]
        for row in near_worst_cases()
    ]
    return table(["Bound", "Operands", "$K$", "Inputs", "Error / bound"], rows)
