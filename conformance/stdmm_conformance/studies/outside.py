"""The operations around the products: how often another implementation would differ."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from stdmm.torch.routing import Routing
from stdmm_conformance.studies.overrides import Overrides

_OPERATIONS = {
    Tensor.softmax: "softmax",
    Tensor.mean: "mean, in the normalisation",
    torch.rsqrt: "rsqrt, in the normalisation",
    functional.silu: "SiLU",
    Tensor.cos: "rotary cosine",
    Tensor.sin: "rotary sine",
}
_LENGTH = "softmax of a row alone, against the same row with its masked future"


class Widened:
    """Evaluates operations in binary64 and rounds the result, counting where PyTorch differs."""

    def __init__(self) -> None:
        self._differing: Counter[str] = Counter()
        self._results: Counter[str] = Counter()

    def _count(self, name: str, ours: Tensor, theirs: Tensor) -> None:
        self._differing[name] += int((ours != theirs).sum())
        self._results[name] += int((ours != 0).sum())

    def _count_lengths(self, scores: Tensor, weights: Tensor) -> None:
        for row, length in enumerate((scores != -inf).sum(-1)[0, 0].tolist()):
            alone = scores[..., row, :length].contiguous().softmax(-1)
            self._count(_LENGTH, weights[..., row, :length], alone)

    def _evaluate(
        self, func: Callable[..., Tensor], x: Tensor, *args: Any, **kwargs: Any
    ) -> Tensor:
        wide = func(x.double(), *args, **kwargs)
        native = func(x, *args, **kwargs)
        self._count(_OPERATIONS[func], native, wide.to(native.dtype))
        if func is Tensor.softmax:
            self._count_lengths(x, native)
        return wide.to(native.dtype)

    def overrides(self, routing: Routing) -> Overrides:
        """The mode that widens the operations. Enter it inside the arithmetic."""
        multiply = partial(routing._multiply, "attention")
        return Overrides(multiply, dict.fromkeys(_OPERATIONS, self._evaluate))

    def rows(self) -> list[tuple[str, str]]:
        """Each operation that was met, and its count."""
        return [
            (name, f"{self._differing[name]:,} of {results:,}")
            for name, results in self._results.items()
        ]
