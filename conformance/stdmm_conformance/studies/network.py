"""A small next-token network, whose products take narrow operands in a chosen arithmetic."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import stdmm
from stdmm.arrays.codes import Array
from stdmm.torch.gradients import Product
from stdmm.torch.tensors import from_array, to_array

_CONTEXT, _EMBEDDING, _WIDTH = 4, 32, 128


@dataclass(frozen=True)
class Recipe:
    """Mixed precision: binary32 weights, narrowed for each product, forward and backward."""

    arithmetic: str
    format: str = "bfloat16"
    loss_scale: int = 1
    seed: int = 0

    def _narrowed(self, x: Tensor) -> tuple[Array, float]:
        # As is usual for e4m3, a power of two brings each tensor to the top of the range.
        scale = 2.0 ** (8 - math.frexp(float(x.abs().max()))[1]) if self.format == "e4m3" else 1.0
        return stdmm.convert(to_array(x * scale), self.format), scale

    def _multiply(self, a: Tensor, b: Tensor, *_: Any, **__: Any) -> Tensor:
        (left, left_scale), (right, right_scale) = self._narrowed(a), self._narrowed(b)
        result = stdmm.matmul(left, right, arithmetic=self.arithmetic)
        return from_array(result) / (left_scale * right_scale)

    def product(self, a: Tensor, b: Tensor) -> Tensor:
        """a times b in this recipe, with autograd."""
        return Product.apply(self._multiply, self._multiply, a, b, None, None, None, None)


def contexts(tokens: Tensor) -> Tensor:
    """For each position of each sequence, a row that ends with its token."""
    return functional.pad(tokens, (_CONTEXT - 1, 0)).unfold(-1, _CONTEXT, 1).reshape(-1, _CONTEXT)


class Network:
    """Embeddings of four tokens, two hidden layers of 128, and logits."""

    def __init__(self, recipe: Recipe, vocabulary: int) -> None:
        self._recipe = recipe
        self._generator = generator = torch.Generator().manual_seed(recipe.seed)
        shapes = (_CONTEXT * _EMBEDDING, _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, vocabulary)
        self._embedding = torch.randn(vocabulary, _EMBEDDING, generator=generator)
        self._layers = [torch.randn(x, generator=generator) / math.sqrt(x[0]) for x in shapes]
        self._parameters = [x.requires_grad_() for x in (self._embedding, *self._layers)]

    def __call__(self, rows: Tensor) -> Tensor:
        x = functional.embedding(rows, self._embedding).flatten(1)
        for weights in self._layers[:-1]:
            x = self._recipe.product(x, weights).relu()
        return self._recipe.product(x, self._layers[-1])

    def weights(self) -> Tensor:
        """The weights of the three products, as one vector."""
        return torch.cat([x.detach().flatten() for x in self._layers])

    def train(self, rows: Tensor, targets: Tensor, steps: int, batch: int) -> Iterator[float]:
        """Take steps of Adam on the cross-entropy, and yield the loss of each."""
        scale = self._recipe.loss_scale
        optimizer = torch.optim.Adam(self._parameters, lr=3e-3, eps=1e-8 * scale)
        for _ in range(steps):
            chosen = torch.randint(len(rows), (batch,), generator=self._generator)
            loss = functional.cross_entropy(self(rows[chosen]), targets[chosen])
            optimizer.zero_grad()
            (loss * scale).backward()
            optimizer.step()
            yield loss.item()


def distance(reference: Tensor, other: Tensor) -> float:
    """The distance between two vectors of weights, relative to the first."""
    return float((other - reference).norm() / reference.norm())
