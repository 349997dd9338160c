"""Putting a product in the form that a library's GEMM takes."""

from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import DTYPES, Array
from stdmm_conformance.operations.question import Question

TILE = 32
PADDING_NOTE = (
    f"M, K and N were padded with zeros to multiples of {TILE}, since other shapes may miss the "
    "matrix unit or be refused."
)


def padded(question: Question) -> Question:
    """The product in whole tiles. Trailing zeros leave the right answer in its top left corner."""
    changes = {}
    for name, tensor in question.inputs.items():
        is_operand = question.record.inputs[name].operand
        # The other inputs are broadcast along an axis that has one entry.
        extra = [(-n % TILE if n else TILE) * (is_operand or n != 1) for n in tensor.codes.shape]
        changes[name] = np.pad(tensor.codes, [(0, n) for n in extra])
    return question.with_codes(**changes)


class Epilogue(NamedTuple):
    """The rest of alpha·A·B + beta·addend. The addend is M by N, in the result's type."""

    alpha: float
    beta: float
    addend: Array


def epilogue(question: Question) -> Epilogue | None:
    """None for a bare product. What a GEMM has no way to ask for is unsupported."""
    given = {name: x for name, x in question.inputs.items() if name not in ("a", "b")}
    if not given:
        return None
    if "c" in given and len(given) > 1:
        raise NotImplementedError("it cannot take c together with alpha, beta or a bias")
    if "alpha" in given and given["alpha"].codes.size != 1:
        raise NotImplementedError("its alpha is a single number")
    alpha, beta = (given[x].binary64().item() if x in given else 1.0 for x in ("alpha", "beta"))
    result, shape = question.outputs()["d"]
    term = given.get("c", given.get("bias"))
    if term is None:
        return Epilogue(alpha, 0.0, np.zeros(shape, DTYPES[result]))
    values = term.binary64()
    with np.errstate(all="ignore"):
        narrowed = values.astype(DTYPES[result])
        if not ((narrowed.astype(np.float64) == values) | np.isnan(values)).all():
            raise NotImplementedError("its addend has to fit the result's format")
    return Epilogue(alpha, beta, np.broadcast_to(narrowed, shape).copy())


def require_binary32_factors(terms: Epilogue) -> None:
    """Refuse an alpha or a beta that would be rounded on its way into the library."""
    with np.errstate(all="ignore"):
        if not all(x != x or float(np.float32(x)) == x for x in terms[:2]):
            raise NotImplementedError("its alpha and beta have to fit binary32")
