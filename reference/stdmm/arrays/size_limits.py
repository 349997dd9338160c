"""The limits on a tensor's size, checked against a file's header before its data is read."""

import math
from collections.abc import Sequence
from typing import Any

from stdmm.core.errors import InputError

MAX_ELEMENTS = 1 << 28
MAX_DIMENSIONS = 32


def checked_shape(shape: Any, what: str = "it") -> tuple[int, ...]:
    """A shape that a header claims. Empty axes count as 1, or they would hide absurd ones."""
    if not (
        isinstance(shape, Sequence)
        and len(shape) <= MAX_DIMENSIONS
        and all(type(size) is int and size >= 0 for size in shape)
    ):
        raise InputError(f"{what} has no valid shape of up to {MAX_DIMENSIONS} axes: save it again")
    if math.prod(max(size, 1) for size in shape) > MAX_ELEMENTS:
        raise InputError(
            f"{what} has the shape {str(tuple(shape))[:80]}, and the limit is {MAX_ELEMENTS:,} "
            "elements: take a part of it"
        )
    return tuple(shape)
