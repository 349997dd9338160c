"""Which vectors and theorems stand behind each requirement, and how large each class is."""

from collections import Counter
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from stdmm.core.blocked import block_length
from stdmm_conformance.suite.case import Case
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


class Size(NamedTuple):
    """A block is what one instruction adds to one result. With K = 0 it still runs once."""

    cases: int
    results: int
    products: int
    blocks: int


def size_of(cases: Sequence[Case]) -> Size:
    """How much work these cases are."""
    results = products = blocks = 0
    for question in (case.question for case in cases):
        count = sum(prod(shape) for _, shape in question.outputs().values())
        results += count
        if question.operation == "matmul":
            length = block_length(question.inputs["a"].format, question.inputs["b"].format)
            products += count * question.length("K")
            blocks += count * max(-(-question.length("K") // length), 1)
    return Size(len(cases), results, products, blocks)
