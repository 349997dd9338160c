"""The shapes that a survey asks, at each of its sizes.

A bundle holds only the digest of its questions, so a change to them needs a new version of it.
"""

import math
from typing import NamedTuple

Shape = tuple[int, int, int]
"""M, K and N."""

# Roughly how many products of each shape the ten properties ask between them.
_ASKED_PER_SHAPE = 26


class Size(NamedTuple):
    """Every size has small, thin and larger shapes, in ascending order of work."""

    name: str
    shapes: tuple[Shape, ...]
    bias: tuple[Shape, ...]
    """For `unbiased`: the copies of its set of sums, K, and the other side."""
    curve: tuple[int, ...]
    """Each K at which the error is measured."""

    @property
    def products(self) -> int:
        """About how many multiplications one format takes."""
        return _ASKED_PER_SHAPE * sum(map(math.prod, self.shapes))


# The last ends in a part of a tile on every axis, whatever the tile's size.
_SMALL = ((3, 12, 2), (1, 40, 48), (48, 40, 1), (7, 37, 9))
_MEDIUM = ((17, 100, 33), (4, 4096, 4), (1, 1024, 96), (96, 1024, 1), (64, 512, 64))
_LARGE = ((17, 100, 33), (1, 2048, 256), (256, 2048, 1), (16, 8192, 16), (512, 1024, 384))
SIZES = {
    size.name: size
    for size in (
        Size("small", (*_SMALL, (16, 72, 6)), ((3, 24, 4),), (4, 16, 64, 256)),
        Size("medium", (*_SMALL, *_MEDIUM), ((16, 24, 1), (8, 136, 32)), (4, 16, 64, 256, 1024)),
        Size(
            "large",
            (*_SMALL, *_LARGE),
            ((16, 24, 1), (8, 520, 64)),
            (4, 16, 64, 256, 1024, 4096),
        ),
    )
}
