"""Whether a result depends on its place in D, as when a library has several micro-kernels."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from stdmm.arrays.codes import Array
from stdmm_conformance.hardware import probes
from stdmm_conformance.identify.blackbox import LIBRARY_LENGTH, BlackBox, Part

_CASES = 24


def _everywhere(box: BlackBox, seed: int) -> Array:
    """(cases, M, N): products that have the same dot product in every element."""
    rng, (rows, length, columns) = np.random.default_rng(seed), box.shape
    assert length is not None
    batches = [draw(rng, box.setting, _CASES, length) for draw in (probes.inexact, probes.dense)]
    return np.stack(
        [box.ask(x, np.full(rows, i), np.full(columns, i)) for x in batches for i in range(len(x))]
    )


def _largest_rectangle(kinds: Array) -> tuple[list[int], list[int]]:
    """Rows and columns, not always adjacent, that cross in one kind. Each row offers its own."""
    best: tuple[list[int], list[int]] = [], []
    for row in np.unique(kinds, axis=0):
        for kind in np.unique(row):
            columns = np.flatnonzero(row == kind)
            rows = np.flatnonzero((kinds[:, columns] == kind).all(axis=1))
            if len(rows) * len(columns) > len(best[0]) * len(best[1]):
                best = rows.tolist(), columns.tolist()
    return best


def uniform_part(box: BlackBox, rng: Generator) -> BlackBox:
    """The box itself, or one that has a fixed shape and shows only elements that behave alike."""
    fixed, seed = box.at_length(LIBRARY_LENGTH), int(rng.integers(1 << 62))
    results = _everywhere(fixed, seed)
    if (results == results[:, :1, :1]).all():
        return box
    if (results != _everywhere(fixed, seed)).any():
        return replace(fixed, is_repeatable=False)
    signatures, kinds = np.unique(results.reshape(len(results), -1), axis=1, return_inverse=True)
    rows, columns = _largest_rectangle(kinds.reshape(results.shape[1:]))
    return replace(fixed, part=Part(tuple(rows), tuple(columns), signatures.shape[1]))
