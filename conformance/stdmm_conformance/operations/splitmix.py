"""The suite's random numbers: SplitMix64, as the annex on the vector format specifies it."""

import hashlib
import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from stdmm.arrays.codes import Array

_GAMMA, _FIRST, _SECOND = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB

Item = TypeVar("Item")


def words(seed: int, count: int, skip: int = 0) -> Array:
    """Words skip + 1 to skip + count of the sequence with this seed, as uint64."""
    z = np.uint64(seed) + np.arange(skip + 1, skip + count + 1, dtype=np.uint64) * np.uint64(_GAMMA)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(_FIRST)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(_SECOND)
    return z ^ (z >> np.uint64(31))


class Stream:
    """Draws that depend on a label alone, so that adding one case never changes another."""

    _BATCH = 256

    def __init__(self, label: str) -> None:
        self._seed = int.from_bytes(hashlib.sha256(label.encode()).digest()[:8], "big")
        self._drawn = 0
        self._ready: list[int] = []

    def word(self) -> int:
        """The next 64 bits."""
        place = self._drawn % self._BATCH
        if place == 0:
            self._ready = words(self._seed, self._BATCH, self._drawn).tolist()
        self._drawn += 1
        return self._ready[place]

    def between(self, low: int, high: int) -> int:
        """An integer from low to high, both included."""
        return low + self.word() % (high - low + 1)

    def matrix(self, shape: tuple[int, ...], low: int, high: int) -> Array:
        """Integers from low to high as int64, from the sequence that the next word seeds."""
        drawn = words(self.word(), math.prod(shape)) % np.uint64(high - low + 1)
        return drawn.astype(np.int64).reshape(shape) + low

    def choice(self, items: Sequence[Item]) -> Item:
        """One of the items."""
        return items[self.between(0, len(items) - 1)]

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        """The items in a random order."""
        return sorted(items, key=lambda _: self.word())
