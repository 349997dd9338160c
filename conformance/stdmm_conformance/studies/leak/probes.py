"""The audit's data, and the ways in which it changes one later token."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stdmm.arrays.codes import Array

COLUMNS = 6

TENSOR_SCALES = (2.0**-8, 2.0**-6)
"""For NVFP4. They leave the block scales room to grow, so that a later token can move them."""

# A power-of-two scale only shifts an element's exponent, so earlier elements change only once they
# underflow. For e5m2 that takes a factor of about 2^30.
_HUGE = 2.0**40
_FINITE_V = (_HUGE, -24.0, 0.0, -_HUGE, 3 * 2.0**12, 2.0**-20)
_NOT_FINITE = (np.inf, np.nan, -np.inf)


def attention_data(tokens: int, seed: int) -> tuple[Array, Array]:
    """Binary32 P, whose rows sum to about 1 and are zero where masked, and V in (-4, 4)."""
    # Python promises that random() repeats in every release, as NumPy does not.
    draw = random.Random(seed).random
    weights = np.tril([[0.01 + draw() * draw() for _ in range(tokens)] for _ in range(tokens)])
    values = [[(8 * draw() - 4) * draw() for _ in range(COLUMNS)] for _ in range(tokens)]
    p = weights / weights.sum(axis=1, keepdims=True)
    return p.astype(np.float32), np.array(values, np.float32)


def _in_v(p: Array, v: Array, j: int) -> Array:
    return v[j]


def _in_masked_p(p: Array, v: Array, j: int) -> Array:
    return p[:j, j]


def _in_later_p(p: Array, v: Array, j: int) -> Array:
    return p[j, : j + 1]


@dataclass(frozen=True)
class Probe:
    """Values written over one part of the data of token j, none of which an earlier row reads."""

    place: str
    part: Callable[[Array, Array, int], Array]
    values: tuple[float, ...]

    @property
    def finite(self) -> bool:
        """Whether the data stays finite."""
        return bool(np.isfinite(self.values).all())

    def perturbed(self, p: Array, v: Array, j: int) -> tuple[Array, Array]:
        """Copies of P and V with token j changed."""
        p, v = p.copy(), v.copy()
        part = self.part(p, v, j)
        part[:] = np.resize(np.roll(self.values, j), part.shape)
        return p, v


PROBES = (
    Probe("future V", _in_v, _FINITE_V),
    Probe("masked P", _in_masked_p, (_HUGE, -_HUGE)),
    Probe("future P", _in_later_p, (_HUGE,)),
    Probe("future V", _in_v, _NOT_FINITE),
    Probe("masked P", _in_masked_p, _NOT_FINITE),
    Probe("future P", _in_later_p, _NOT_FINITE),
)
