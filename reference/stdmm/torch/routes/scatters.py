"""Scatters that accumulate. Each place gets the exact sum of all that meets there, rounded once.

They are also the gradients of indexing, gathering and embedding.
"""

from typing import Any

import torch
from torch import Tensor

from stdmm.torch.lowering import NoRouteError
from stdmm.torch.routes.table import Standard, route
from stdmm.torch.tensors import unrouted


def _accumulated(on: Standard, base: Tensor, index: Tensor, values: Tensor) -> Tensor:
    """`base`, with each of `values` added to the line that `index` names."""
    with unrouted():
        result = base.clone(memory_format=torch.contiguous_format)
        if len(index) and not 0 <= index.min() <= index.max() < len(base):
            raise IndexError(f"an index is outside 0 to {len(base) - 1}")
        index, order = index.sort()
        lines, counts = index.unique_consecutive(return_counts=True)
        starts, fewest = counts.cumsum(0) - counts, 1
        # Lines with about as many terms are summed together, so padding at most doubles the work.
        while (counts >= fewest).any():
            chosen = (counts >= fewest) & (counts < 2 * fewest)
            steps = torch.arange(2 * fewest - 1, device=base.device)
            terms = values[order[(starts[chosen, None] + steps).clamp(max=len(order) - 1)]]
            terms[steps >= counts[chosen, None]] = 0
            terms = torch.cat([base[lines[chosen], None], terms], 1)
            result[lines[chosen]] = on.rows("sum", terms, [1], base.dtype)[:, 0]
            fewest *= 2
        return result


def _at_places(on: Standard, x: Tensor, places: Tensor, values: Tensor) -> Tensor:
    values = values.expand(places.shape).reshape(-1)
    return _accumulated(on, x.reshape(-1), places.reshape(-1), values).view(x.shape)


def _places(x: Tensor) -> Tensor:
    return torch.arange(x.numel(), device=x.device).view(x.shape)


@route("index_add", functions=False)
def _index_add(
    on: Standard, x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any = 1
) -> Any:
    if not x.is_floating_point():
        return NotImplemented
    lines, values = (torch.atleast_1d(y).movedim(dim, 0) for y in (x, source))
    result = _accumulated(on, lines, index.reshape(-1), values if alpha == 1 else values * alpha)
    return result.movedim(0, dim).reshape(x.shape).contiguous()


@route("scatter_add", functions=False)
def _scatter_add(on: Standard, x: Tensor, dim: int, index: Tensor, src: Tensor) -> Any:
    if not x.is_floating_point():
        return NotImplemented
    return _at_places(on, x, _places(x).gather(dim, index), src[tuple(map(slice, index.shape))])


@route("scatter", functions=False)
def _scatter(on: Standard, x: Tensor, dim: int, index: Tensor, src: Any, reduce: Any = None) -> Any:
    if reduce is not None and x.is_floating_point():
        raise NoRouteError("reduce has no route: use scatter_add")
    return NotImplemented


@route("scatter_reduce", functions=False)
def _scatter_reduce(
    on: Standard,
    x: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool = True,
) -> Any:
    if reduce in ("amax", "amin") or not x.is_floating_point():
        return NotImplemented
    if reduce == "prod":
        raise NoRouteError("prod has no route")
    sums = _scatter_add(on, x if include_self else x.scatter(dim, index, 0), dim, index, src)
    if reduce == "sum":
        return sums
    counts = torch.full_like(x, include_self, dtype=torch.int64).scatter_add(
        dim, index, torch.ones_like(index)
    )
    return (sums.float() / counts.clamp(min=1)).to(x.dtype)


@route("index_put", "_index_put_impl", functions=False)
def _index_put(
    on: Standard,
    x: Tensor,
    indices: Any,
    values: Tensor,
    accumulate: bool = False,
    unsafe: Any = None,
) -> Any:
    if not accumulate or not x.is_floating_point():
        return NotImplemented
    return _at_places(on, x, torch.ops.aten.index(_places(x), indices), values.to(x.device))


@route("embedding_dense_backward", functions=False)
def _embedding_gradient(
    on: Standard, grad: Tensor, indices: Tensor, count: int, padding: int, by_frequency: bool
) -> Tensor:
    if by_frequency:
        raise NoRouteError("scale_grad_by_freq has no route")
    index, lines = indices.reshape(-1), grad.reshape(-1, grad.shape[-1])
    base = grad.new_zeros((count, grad.shape[-1]))
    return _accumulated(on, base, index[index != padding], lines[index != padding])


@route("unfold_backward", functions=False)
def _unfold_gradient(
    on: Standard, grad: Tensor, shape: Any, dim: int, size: int, step: int
) -> Tensor:
    base = grad.new_zeros(shape)
    return _at_places(on, base, _places(base).unfold(dim, size, step), grad)


def _copying_gradient(copy: Any) -> Any:
    """The gradient of an operator that only copies, found by letting it copy the places."""

    def gradient(on: Standard, grad: Tensor, x: Any, *options: Any) -> Tensor:
        base = grad.new_zeros(x.shape)
        with unrouted():
            places = copy(_places(base).double(), *options).long()
        return _at_places(on, base, places, grad)

    return gradient


for _name in (
    f"{kind}_pad{count}d" for kind in ("reflection", "replication") for count in (1, 2, 3)
):
    route(f"{_name}_backward", functions=False)(_copying_gradient(getattr(torch.ops.aten, _name)))
