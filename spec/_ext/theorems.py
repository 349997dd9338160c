"""The annex of theorems, from the registry that `stdmm prove` checks."""

from collections.abc import Sequence
from typing import Any

import sympy
from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from spec._ext.markdown import MarkdownDirective
from spec._ext.notation import hexadecimal
from stdmm.core.blocked import WINDOW_BITS
from stdmm.core.formats import BINARY32, FORMATS, OPERANDS, Format
from stdmm_conformance.files.markdown import table
from stdmm_proofs import bounds, checking
from stdmm_proofs.registry import THEOREMS, Theorem
from stdmm_proofs.tightness import near_worst_cases
from stdmm_proofs.widths import accumulator_width
from stdmm_proofs.witnesses import stored_witnesses

_COLUMNS = 5
_LENGTHS = {"1": 1, "32": 32, "4096": 4096, "$2^{20}$": 1 << 20}


def _linked(text: str) -> str:
    for theorem in THEOREMS:
        text = text.replace(f"`{theorem.name}`", f"[{theorem.name}](#theorem-{theorem.name})")
    return text


def _codes(codes: Sequence[int], format: Format) -> str:
    return ", ".join(hexadecimal(code, format) if code else "0" for code in codes)


def _operation(shown: dict[str, Any]) -> str:
    first, second = shown["formats"]
    if shown["operation"] != "dot":
        rule = f", rule `{shown['rule']}`" if "rule" in shown else ""
        return f"`{first}` ({_codes(shown['x'], FORMATS[first])}) into `{second}`{rule}"
    a, b = _codes(shown["a"], FORMATS[first]), _codes(shown["b"], FORMATS[second])
    c = _codes([shown["c"]], BINARY32)
    return f"`{shown['profile']}`, with `{first}` a = ({a}), `{second}` b = ({b}) and c = {c}"


def _witness(theorem: Theorem) -> str:
    found = [witness for witness in stored_witnesses() if witness["theorem"] == theorem.name]
    return "; against ".join(map(_operation, found[0]["operations"])) + "." if found else ""


def _entry(theorem: Theorem) -> str:
    controls = dict.fromkeys(lemma.control.title for lemma in checking.lemmas_of(theorem.name))
    parts = {
        "Requirements": ", ".join(f"{{req}}`{name}`" for name in theorem.requirements) + ".",
        "Z3 finds" if theorem.group == "false" else "Z3 checks": theorem.solver,
        "The full run adds": theorem.full,
        "On paper": theorem.paper,
        "A witness, as codes": _witness(theorem),
        "No longer a witness if" if theorem.group == "false" else "Fails if": "; or ".join(controls)
        + ".",
    }
    listed = "".join(f"- *{heading}:* {text}\n" for heading, text in parts.items() if text)
    heading = f"(theorem-{theorem.name})=\n**{theorem.title}** (`{theorem.name}`). "
    return heading + _linked(f"{theorem.statement}\n\n{listed}")


class Theorems(MarkdownDirective):
    """The theorems of one group."""

    required_arguments = 1

    def markdown(self) -> str:
        return "\n".join(_entry(each) for each in THEOREMS if each.group == self.arguments[0])


def _pair_widths(start: int) -> str:
    columns = OPERANDS[start : start + _COLUMNS]
    rows = [
        [f"`{a.name}`", *(accumulator_width(a, b, 1) for b in columns)] for a in OPERANDS[start:]
    ]
    return table(["$K = 1$", *(f"`{b.name}`" for b in columns)], rows)


class AccumulatorWidths(MarkdownDirective):
    """Every pair of formats at K = 1, and then each format with itself at several K."""

    def markdown(self) -> str:
        rows = [
            [f"`{a.name}`", *(accumulator_width(a, a, length) for length in _LENGTHS.values())]
            for a in OPERANDS
        ]
        by_length = table(["Both operands", *(f"$K$ = {name}" for name in _LENGTHS)], rows)
        return "\n".join([*map(_pair_widths, range(0, len(OPERANDS), _COLUMNS)), by_length])


class ErrorBound(MarkdownDirective):
    """The expression that this function of `stdmm_proofs.bounds` derives."""

    required_arguments = 1

    def markdown(self) -> str:
        formula = sympy.latex(getattr(bounds, self.arguments[0])())
        return f"$$\n{formula.replace(str(2**WINDOW_BITS), f'2^{{{WINDOW_BITS}}}')}\n$$\n"


class BoundTightness(MarkdownDirective):
    def markdown(self) -> str:
        rows = [
            [
                row.bound,
                f"`{row.format.name}`",
                row.length,
                row.inputs,
                f"{row.error_over_bound:.7f}",
            ]
            for row in near_worst_cases()
        ]
        return table(["Bound", "Operands", "$K$", "Inputs", "Error / bound"], rows)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("theorems", Theorems)
    app.add_directive("accumulator-widths", AccumulatorWidths)
    app.add_directive("error-bound", ErrorBound)
    app.add_directive("bound-tightness", BoundTightness)
    return {"parallel_read_safe": True}
