"""Finding the first product whose result differs."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from stdmm.torch.tensors import to_array
from stdmm_conformance.studies.mismatch.language_model import LanguageModel, Side, padded
from stdmm_conformance.studies.mismatch.metrics import same_bits


@dataclass(frozen=True)
class Seen:
    """One product, and the module that asked for it."""

    module: str
    operation: str
    a: Tensor
    b: Tensor
    result: Tensor


def products(model: LanguageModel, side: Side, prompt: list[int]) -> list[Seen]:
    """Every product of one forward pass, in order."""
    seen: list[Seen] = []
    inside: list[str] = []

    def entering(name: str) -> Callable[..., None]:
        return lambda *_: inside.append(name)

    def leaving(*_: Any) -> None:
        inside.pop()

    def observe(operation: str, a: Tensor, b: Tensor, result: Tensor) -> None:
        seen.append(Seen(inside[-1], operation, a, b, result.clone()))

    with ExitStack() as hooks, side.running() as routing:
        for name, module in model.network.named_modules():
            hooks.enter_context(module.register_forward_pre_hook(entering(name)))
            hooks.enter_context(module.register_forward_hook(leaving))
        routing._observer = observe
        model.forward(*padded([prompt]), 1)
    return seen


def first_difference(model: LanguageModel, sides: tuple[Side, Side], prompt: list[int]) -> str:
    """A sentence on where the two sides first part on this prompt."""
    ours, theirs = (products(model, side, prompt) for side in sides)
    # A product that only one side could route has nothing to be compared with.
    common = set.intersection(*({(x.module, x.operation) for x in seen} for seen in (ours, theirs)))
    ours, theirs = (
        [x for x in seen if (x.module, x.operation) in common] for seen in (ours, theirs)
    )
    for number, (x, y) in enumerate(zip(ours, theirs, strict=False), 1):
        where = f"{x.module} ({x.operation}, product {number} of {len(ours)})"
        if x.result.shape != y.result.shape:
            return f"{where}, whose shapes differ"
        differing = ~same_bits(to_array(x.result), to_array(y.result))
        if differing.any():
            return f"{where}, in {differing.sum():,} of {differing.size:,} results"
    return f"none in {len(ours)} products"
