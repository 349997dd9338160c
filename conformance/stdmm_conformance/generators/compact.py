"""Finding the recipe that stores a tensor in the fewest bytes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.suite.hexadecimal import digits, to_words
from stdmm_conformance.suite.recipes import repeated, to_base64

PERIOD = 13
"""Long lines repeat after this many entries. It is prime, so a buffer that wraps round shows."""
_PERIODS = (7, 11, PERIOD)
_LONGEST_TILE, _KEYS, _INDEX, _READABLE = 72, 35, 3, 8


def _period(codes: Array) -> int:
    """After how many rows they all repeat."""
    candidates = np.flatnonzero((codes[1:_LONGEST_TILE] == codes[0]).all(axis=1)) + 1
    return next((int(n) for n in candidates if np.array_equal(codes[n:], codes[:-n])), len(codes))


def _near_period(codes: Array) -> int:
    """After how many rows most entries repeat."""
    return min(_PERIODS, key=lambda n: np.count_nonzero(codes[n : n + 90] != codes[:-n][:90]))


def _motifs(tile: Array) -> Iterator[Array]:
    """Smaller matrices of which the tile may be mostly made. A median is the majority's code."""
    rows, columns = tile.shape
    shapes = [(1, 1), (rows, 1), (1, columns)]
    shapes += [(rows, _near_period(tile.T)), (_near_period(tile), columns)]
    yield tile
    for height, width in dict.fromkeys(x for x in shapes if x[0] <= rows and x[1] <= columns):
        whole = tile[: rows - rows % height, : columns - columns % width]
        copies = whole.reshape(-1, height, columns // width, width).swapaxes(1, 2)
        copies = np.sort(copies.reshape(-1, height, width), axis=0)
        yield copies[len(copies) // 2]


def _priced(motif: Array, tile: Array) -> tuple[Array, Array, int]:
    """The motif, the places in the tile that differ from it, and the bytes that both take."""
    (rows, columns), (height, width) = tile.shape, motif.shape
    filled = motif if height in (1, rows) and width in (1, columns) else repeated(motif, tile.shape)
    places = np.flatnonzero(filled != tile)
    return motif, places, (motif.nbytes + places.size * (motif.itemsize + _INDEX)) * 4 // 3


def _recipe(codes: Array, width: int) -> dict[str, Any] | None:
    flat = codes.ravel()
    tile = codes[: _period(codes), : _period(codes.T)]

    motif, places, cost = min((_priced(x, tile) for x in _motifs(tile)), key=lambda x: x[2])
    for count in (len(codes), codes.shape[1] - 1):
        if 0 < count * (width + 1) < cost and np.array_equal(flat[count:], flat[:-count]):
            return {"repeat": to_words(flat[:count], width), "except": {}}
    if cost + _KEYS >= flat.size * (width + 1):
        return None
    words = to_words(motif, width) if motif.size <= _READABLE else to_base64(motif)
    recipe: dict[str, Any] = {"motif": words, "width": motif.shape[1]}
    if motif.shape != tile.shape:
        recipe["tile"] = list(tile.shape)
    if places.size:
        recipe["except"] = to_base64(tile.ravel()[places], places)
    return recipe


def compact(question: Question) -> Question:
    """The same question, with a recipe for each input where that is shorter than its codes."""

    def shortest(x: Tensor) -> Tensor:
        is_settled = x.recipe is not None or x.packed_axis is not None or x.codes.size < 16
        return x if is_settled else replace(x, recipe=_recipe(x.codes, digits(x.format)))

    return replace(question, inputs={name: shortest(x) for name, x in question.inputs.items()})
