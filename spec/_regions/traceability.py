"""From each requirement to its reference code, its vectors and its theorems."""

from collections.abc import Mapping
from pathlib import Path

from spec._regions.links import ROOT, anchor, link, requirement_link, theorem_link
from spec._regions.listing import all_definitions
from stdmm import InputError
from stdmm_conformance.files.markdown import table
from stdmm_conformance.suite.coverage import coverage
from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_conformance.suite.versions import load_suite

COMPOSITIONS = 17


def code_links(identifier: str) -> str:
    links = [
        link(definition.name, ROOT / "spec/reference-code.md", definition.label)
        for definition in all_definitions()
        if identifier in definition.requirements
    ]
    if REQUIREMENTS[identifier].testable and not links:
        raise InputError(f"no docstring in stdmm.core carries the tag [{identifier}]: add it")
    return ", ".join(links) or "none"


def _vector_links(identifier: str, counts: Mapping[str, int]) -> str:
    requirement, files = REQUIREMENTS[identifier], load_suite().files
    if requirement.clause == COMPOSITIONS:
        return "those of its steps"
    links = [f"{link(Path(name).stem, files[name])} ({count})" for name, count in counts.items()]
    return ", ".join(links) or ("none" if requirement.testable else "not a rule about bits")


def evidence_tables() -> str:
    """For each clause, its requirements with their code, vector files and theorems."""
    clauses: dict[int, list[list[str]]] = {}
    for name, evidence in coverage().items():
        parts = {
            "Code": code_links(name),
            "Vectors": _vector_links(name, evidence.vectors),
            "Theorems": ", ".join(map(theorem_link, evidence.theorems)) or "none",
        }
        row = [
            anchor(f"evidence-{name.lower()}") + requirement_link(name),
            " ".join(f"**{kind}:** {links}." for kind, links in parts.items()),
        ]
        clauses.setdefault(REQUIREMENTS[name].clause, []).append(row)
    return "\n".join(
        f"{anchor(f'evidence-{clause}')}\n\n**Clause {clause}**\n\n"
        + table(["Requirement", "Evidence"], rows)
        for clause, rows in clauses.items()
    )


def suite_identity() -> str:
    """The version and the digest that a claim names."""
    suite = load_suite()
    return (
        f"The suite that accompanies this text is version {suite.version}. Its SHA-256 digest "
        f"is:\n\n```text\n{suite.digest}\n```\n"
    )
