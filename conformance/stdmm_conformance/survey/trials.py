"""A trial is a few products, and the judgement of their results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_conformance.survey.sizes import Shape


class Product(NamedTuple):
    """The values of A, M by K, and of B's transpose, N by K."""

    a: Array
    b: Array

    @property
    def shape(self) -> Shape:
        return len(self.a), self.a.shape[1], len(self.b)


class Seen(NamedTuple):
    """One element of one result."""

    shape: Shape
    element: tuple[int, int]
    value: float


Ask = Callable[[Product], Array]
"""The values of a product's result. It returns or raises as `Target.answer` does."""
Judge = Callable[[Sequence[Product], Sequence[Array]], "Failure | None"]


@dataclass(frozen=True)
class Failure:
    """One dot product, and what the target made of it."""

    what: str
    a: Array
    b: Array
    seen: tuple[Seen, ...]
    again: Judge
    """The judge of products in which every row and every column is this dot product's."""
    needs_every_term: bool = False
    calls: int = 1
    """How many times `again` wants each of those products."""


class InconclusiveError(Exception):
    """The results show neither that the property holds nor that it fails."""


@dataclass(frozen=True)
class Trial:
    products: Sequence[Product]
    judge: Judge


def first(mask: Array) -> tuple[int, int] | None:
    """The place of a matrix's first true element."""
    row, column = np.unravel_index(mask.argmax(), mask.shape)
    return (int(row), int(column)) if mask[row, column] else None


def seen_at(product: Product, d: Array, element: tuple[int, int]) -> Seen:
    return Seen(product.shape, element, float(d[element]))
