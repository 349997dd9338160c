"""Which vectors and theorems stand behind each requirement."""

from collections import Counter
from typing import NamedTuple

from stdmm_conformance.suite.requirements import REQUIREMENTS
from stdmm_conformance.suite.versions import load_suite
from stdmm_proofs.registry import THEOREMS


class Coverage(NamedTuple):
    """The number of cases in each vector file, and the names of the theorems."""

    vectors: dict[str, int]
    theorems: list[str]


def coverage() -> dict[str, Coverage]:
    """By requirement, in the standard's order."""
    counts: dict[str, Counter[str]] = {id: Counter() for id in REQUIREMENTS}
    for file, case in load_suite().stored:
        for id in case["requirements"]:
            counts[id][file] += 1
    return {
        id: Coverage(dict(files), [each.name for each in THEOREMS if id in each.requirements])
        for id, files in counts.items()
    }
