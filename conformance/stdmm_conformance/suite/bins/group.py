"""A named group of bins, and what the groups share."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import FORMATS, Format
from stdmm.core.scaling import scaled_format_named


class Group:
    """The bins that are wanted, and those of them that no case has filled."""

    def __init__(self, name: str, wanted: Iterable[Hashable], filled: Iterable[Hashable]) -> None:
        bins = set(wanted)
        self.name, self.size, self.empty = name, len(bins), sorted(bins - set(filled), key=str)


def elements_of(name: str) -> Format:
    """The format with this name, or that of the elements of a block-scaled one."""
    return FORMATS[name] if name in FORMATS else scaled_format_named(name).element


def exponents(values: Array) -> Array:
    """e(x) of each finite nonzero value."""
    return np.frexp(values)[1] - 1


def is_power_of_two(values: Array) -> Array:
    """Whatever its sign."""
    return np.abs(np.frexp(values)[0]) == 0.5


def distinct(where: Array, *columns: Any) -> set[tuple[Any, ...]]:
    """The tuples that these arrays form at the places that `where` marks."""
    picked = (np.broadcast_to(column, where.shape)[where].tolist() for column in columns)
    return set(zip(*picked, strict=True))
