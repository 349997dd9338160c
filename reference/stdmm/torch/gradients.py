"""Autograd for a product, with every sum of the backward pass under the same arithmetic."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch._C._functorch import is_batchedtensor, is_legacy_batchedtensor

from stdmm.core.errors import InputError, UnsupportedError
from stdmm.torch.tensors import unrouted

Multiply = Callable[..., Tensor]
"""multiply(a, b, c=None, alpha=None, beta=None, bias=None, out_format=DTYPE)"""
_NAMES = ("a", "b", "c", "alpha", "beta", "bias")


def needs_gradient(*inputs: Any) -> bool:
    """Whether autograd would record an operation on these."""
    return torch.is_grad_enabled() and any(
        isinstance(x, Tensor) and x.requires_grad for x in inputs
    )


def is_batched(x: Any) -> bool:
    """Gradients that PyTorch has batched reach a backward pass with their batch axis hidden."""
    return isinstance(x, Tensor) and (is_legacy_batchedtensor(x) or is_batchedtensor(x))


def refuse_batched(name: str, tensors: Iterable[Any]) -> None:
    """No route can see that axis."""
    if any(map(is_batched, tensors)):
        raise UnsupportedError(
            f"cannot route {name} for a batch of gradients, as is_grads_batched=True, "
            "vectorize=True or torch.vmap makes: take them one at a time"
        )


def _folded(left: Tensor, right: Tensor, batch: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The operands of a product whose K takes in the batch axes that `batch` lacks."""
    full = torch.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    wanted = (1,) * (len(full) - len(batch)) + tuple(batch)
    summed = [axis for axis, size in enumerate(full) if wanted[axis] != size]
    kept = [axis for axis in range(len(full)) if axis not in summed]
    length = left.shape[-1] * prod(full[axis] for axis in summed)

    def fold(x: Tensor) -> Tensor:
        lines = x.expand(*full, -1, -1).permute(*kept, -2, *summed, -1)
        return lines.reshape(*lines.shape[: len(kept) + 1], length)

    return fold(left), fold(right.mT).mT


def _as_tensor(x: Any, name: str, like: Tensor) -> Tensor:
    if isinstance(x, Tensor):
        return x
    if not isinstance(x, int | float):
        raise InputError(f"gradients need {name} as a tensor: convert it, or detach the inputs")
    return torch.tensor(x, dtype=torch.float64, device=like.device)


def gradient(name: str, grad: Tensor, given: dict[str, Any], multiply: Multiply) -> Tensor:
    """The gradient of one of a product's inputs, given them all by name."""
    wanted, alpha = given[name], given["alpha"]

    def summed(left: Tensor, right: Tensor, batch: Sequence[int], factor: Any = None) -> Tensor:
        total = multiply(*_folded(left, right, batch), alpha=factor, out_format=wanted.dtype)
        return total.reshape(wanted.shape)

    def weighted(weights: Tensor, factor: Any = None) -> Tensor:
        return summed(grad[..., None, None], weights[..., None, None], wanted.shape, factor)

    if name == "bias":
        return weighted(grad.new_ones(()), given["beta"])
    if name == "beta":
        bias = 0 if given["bias"] is None else given["bias"]
        return weighted(_as_tensor(bias, "bias", grad))
    if name == "alpha":
        wide = torch.float64 if grad.dtype == torch.float64 else torch.float32
        return weighted(multiply(given["a"], given["b"], given["c"], out_format=wide))
    if isinstance(alpha, Tensor) and alpha.numel() != 1:
        # It varies along the sum, so it cannot wait for the epilogue.
        wide = torch.float64 if torch.float64 in (grad.dtype, alpha.dtype) else torch.float32
        grad, alpha = grad.to(wide) * alpha.to(wide), None
    elif alpha is not None and not isinstance(alpha, int | float):
        alpha = _as_tensor(alpha, "alpha", grad).reshape(())
    if name == "c":
        return weighted(grad.new_ones(()), alpha)
    a, b = (_as_tensor(given[side], side, grad) for side in "ab")
    if b.ndim == 1:
        b, grad = b[:, None], grad[..., None]
    if a.ndim == 1:
        a, grad = a[None], grad[..., None, :]
    if name == "a":
        return summed(grad, b.mT, a.shape[:-2], alpha)
    return summed(a.mT, grad, b.shape[:-2], alpha)


class Product(torch.autograd.Function):
    """apply(compute, multiply, a, b, c, alpha, beta, bias), where `multiply` serves backward."""

    @staticmethod
    def forward(ctx: Any, compute: Multiply, multiply: Multiply, *inputs: Any) -> Tensor:
        ctx.multiply = multiply
        ctx.constants = [None if isinstance(x, Tensor) else x for x in inputs]
        ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in inputs))
        # Autograd forbids changing a view that a Function returns, and models do write in place.
        return compute(*inputs).clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        pairs = zip(_NAMES, ctx.saved_tensors, ctx.constants, strict=True)
        given = {name: constant if saved is None else saved for name, saved, constant in pairs}
        with unrouted():
            gradients = [
                gradient(name, grad, given, ctx.multiply) if needed else None
                for name, needed in zip(_NAMES, ctx.needs_input_grad[2:], strict=True)
            ]
        return None, None, *gradients
