"""The solver's witnesses against properties that the standard does not have."""

from collections.abc import Iterator
from typing import Any

from stdmm_conformance.generators.build import (
    case,
    causal,
    codes,
    convert,
    matmul,
    quantize,
    transposed,
    values,
)
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.case import Case
from stdmm_proofs.registry import THEOREMS
from stdmm_proofs.witnesses import stored_witnesses

_FAULTS = {
    "false-block-order": "Blocks are added in another order, or without a rounding each.",
    "false-factoring": "E comes from the products' exponents, not from the operands'.",
    "false-33-bits": "The window is too narrow to keep every e4m3 product.",
    "false-e5m2-uncut": "8-bit products are never cut in blocked, or are cut in exact.",
    "false-wide-by-value": "The accumulator does not follow the wider operand format.",
    "false-one-more-bit": "A conversion rounds to odd with too few spare bits first.",
    "false-symmetric-range": "A two's complement conversion saturates symmetrically.",
    "false-never-clips": "The scale is raised so that the largest value does not clip.",
    "false-plain-causal": "A later position changes the scale of an earlier one.",
}


def _question(shown: dict[str, Any]) -> Question:
    first, second = shown["formats"]
    if shown["operation"] == "dot":
        a, b = codes(shown["a"], first), transposed(codes(shown["b"], second))
        return matmul(a, b, shown["profile"], c=codes([shown["c"]], "binary32"), out="binary32")
    x = codes(shown["x"], first)
    if shown["operation"] == "convert":
        return convert(x, second)
    if shown["operation"] == "quantize":
        return quantize(x, second, shown["rule"])
    tensor_scales = (1, 1) if second == "nvfp4" else (None, None)
    p = values([[1, 0], [1, 1]], first)
    return causal(p, transposed(x), second, "exact", tensor_scales=tensor_scales)


def cases() -> Iterator[Case]:
    """Each operation that a witness performs."""
    requirements = {theorem.name: " ".join(theorem.requirements) for theorem in THEOREMS}
    for witness in stored_witnesses():
        theorem = witness["theorem"]
        stem = "/".join(filter(None, [theorem.removeprefix("false-"), witness["case"]]))
        for number, shown in enumerate(witness["operations"], 1):
            tested = "EXA-SUM" if shown.get("profile") == "exact" else requirements[theorem]
            yield case(f"{stem}/{number}", tested, _FAULTS[theorem], _question(shown))
