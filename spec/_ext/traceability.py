"""From each requirement to its reference code, its vectors and its theorems."""

import os
from functools import cache
from pathlib import Path

from sphinx.errors import ExtensionError

from spec._ext.listing import all_definitions
from spec._ext.markdown import MarkdownDirective
from stdmm_conformance.files.markdown import table
from stdmm_conformance.suite.coverage import coverage
from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_conformance.suite.versions import load_suite

COMPOSITIONS = 17
_coverage = cache(coverage)


def _code_links(identifier: str) -> str:
    links = [
        f"[{definition.name}](#{definition.label})"
        for definition in all_definitions()
        if identifier in definition.requirements
    ]
    if REQUIREMENTS[identifier].testable and not links:
        raise ExtensionError(f"no docstring in stdmm.core carries the tag [{identifier}]: add it")
    return ", ".join(links)


def _theorem_links(identifier: str) -> str:
    return ", ".join(f"[{name}](#theorem-{name})" for name in _coverage()[identifier].theorems)


def evidence_line(identifier: str) -> str:
    """The links under a requirement, as Markdown."""
    count, clause = sum(_coverage()[identifier].vectors.values()), REQUIREMENTS[identifier].clause
    parts = {
        "Code": _code_links(identifier),
        "Vectors": f"[{count}](#evidence-{clause})" if count else "",
        "Theorems": _theorem_links(identifier),
    }
    return " ".join(f"{kind}: {links}." for kind, links in parts.items() if links)


class EvidenceTables(MarkdownDirective):
    """For each clause, its requirements with their vector files and theorems."""

    def _vector_links(self, identifier: str) -> str:
        here, files = Path(self.env.doc2path(self.env.docname)).parent, load_suite().files
        links = ", ".join(
            f"{{download}}`{Path(name).stem} <{os.path.relpath(files[name], here)}>` ({count})"
            for name, count in _coverage()[identifier].vectors.items()
        )
        requirement = REQUIREMENTS[identifier]
        if requirement.clause == COMPOSITIONS:
            return "those of its steps"
        return links or ("none" if requirement.testable else "not a rule about bits")

    def markdown(self) -> str:
        clauses: dict[int, list[list[str]]] = {}
        for name, requirement in REQUIREMENTS.items():
            row = [f"{{req}}`{name}`", self._vector_links(name), _theorem_links(name) or "none"]
            clauses.setdefault(requirement.clause, []).append(row)
        return "\n".join(
            f"(evidence-{clause})=\n:::{{table}} Clause {clause}\n:class: longtable\n\n"
            f"{table(['Requirement', 'Vector files (cases)', 'Theorems'], rows)}:::\n"
            for clause, rows in clauses.items()
        )


def suite_identity() -> str:
    """The version and the digest that a claim names."""
    suite = load_suite()
    return (
        f"The suite that accompanies this text is version {suite.version}. Its SHA-256 digest "
        f"is:\n\n```text\n{suite.digest}\n```\n"
    )
