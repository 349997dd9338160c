"""Finding the recipe that stores a tensor in the fewest bytes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.suite.hexadecimal import digits, to_words
from stdmm_conformance.suite.recipes import repeated

PERIOD = 13
"""Long lines repeat after this many entries. It is prime, so a buffer that wraps round shows."""
_LONGEST_TILE, _KEYS, _EXCEPTION = 72, 60, 9


def _period(codes: Array) -> int:
    """After how many rows they all repeat."""
    candidates = np.flatnonzero((codes[1:_LONGEST_TILE] == codes[0]).all(axis=1)) + 1
    return next((int(n) for n in candidates if np.array_equal(codes[n:], codes[:-n])), len(codes))


def _motifs(tile: Array) -> Iterator[Array]:
    """Smaller matrices of which the tile may be mostly made. A median is the majority's code."""
    rows, columns = tile.shape
    shapes = [(rows, columns), (1, 1), (rows, 1), (1, columns), (rows, PERIOD), (PERIOD, columns)]
    for height, width in (x for x in shapes if x[0] <= rows and x[1] <= columns):
        whole = tile[: rows - rows % height, : columns - columns % width]
        copies = whole.reshape(-1, height, columns // width, width).swapaxes(1, 2)
        copies = np.sort(copies.reshape(-1, height, width), axis=0)
        yield copies[len(copies) // 2]


def _recipe(codes: Array, width: int) -> dict[str, Any] | None:
    flat = codes.ravel()
    tile = codes[: _period(codes), : _period(codes.T)]

    def others(motif: Array) -> Array:
        return np.flatnonzero(repeated(motif, tile.shape) != tile)

    def cost(motif: Array) -> int:
        return int(motif.size * (width + 1) + others(motif).size * (width + _EXCEPTION))

    motif = min(_motifs(tile), key=cost)
    for count in (len(codes), codes.shape[1] - 1):
        if 0 < count * (width + 1) < cost(motif) and np.array_equal(flat[count:], flat[:-count]):
            return {"repeat": to_words(flat[:count], width), "except": {}}
    if cost(motif) + _KEYS >= flat.size * (width + 1):
        return None
    exceptions = {str(at): f"{tile.flat[at]:0{width}x}" for at in others(motif)}
    shapes = {"width": motif.shape[1], "tile": list(tile.shape)}
    return {"motif": to_words(motif, width), **shapes, "except": exceptions}


def compact(question: Question) -> Question:
    """The same question, with a recipe for each input where that is shorter than its codes."""

    def shortest(x: Tensor) -> Tensor:
        is_settled = x.recipe is not None or x.packed_axis is not None or x.codes.size < 16
        return x if is_settled else replace(x, recipe=_recipe(x.codes, digits(x.format)))

    return replace(question, inputs={name: shortest(x) for name, x in question.inputs.items()})
