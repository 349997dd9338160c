"""Products of DTensors, with the unsharded product's bits, forward and backward.

Along each axis of the mesh, one axis of the product is divided. A sum over it, which is the
product itself for K and a gradient for any other, is taken exactly across the ranks.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.distributed._functional_collectives import AsyncCollectiveTensor
from torch.distributed.tensor import DTensor, Replicate, Shard

from stdmm.core.errors import InputError
from stdmm.torch.gradients import Multiply, gradient
from stdmm.torch.lowering import NoRouteError
from stdmm.torch.product import compute
from stdmm.torch.ranks import together
from stdmm.torch.tensors import FORMATS, unrouted

_Axis = int | str
"""A batch axis, counted from the end, or one of "m", "n" and "k"."""


def _across(
    groups: Sequence[Any],
    a: Tensor,
    b: Tensor,
    *,
    out_format: torch.dtype,
    alpha: Any = None,
    beta: Any = None,
    bias: Tensor | None = None,
) -> Tensor:
    with together(*groups) as ranks:
        return compute(
            a, b, None, alpha, beta, bias, out_format=FORMATS[out_format].name, ranks=ranks
        )


def _gradient_across(groups: Sequence[Any], a: Tensor, b: Tensor, **options: Any) -> Tensor:
    # A rank whose part of a summed axis has length 1 has kept that axis, and the others have not.
    a, b = (x.reshape(prod(x.shape[:-2]), *x.shape[-2:]) for x in (a, b))
    return _across(groups, a, b, **options)


def _arrived(x: Any) -> Any:
    """A plain tensor, where DTensor has handed over one that is still on its way."""
    return x.wait() if isinstance(x, AsyncCollectiveTensor) else x


class _Local(torch.autograd.Function):
    """apply(a, b, bias, scalars, forward, backward), with a multiply for each gradient."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, bias: Tensor | None, *rest: Any) -> Tensor:
        ctx.scalars, multiply, ctx.multiplies = rest
        a, b, bias = map(_arrived, (a, b, bias))
        ctx.save_for_backward(a, b, bias)
        with unrouted():
            return multiply(a, b, bias=bias, **ctx.scalars).clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        given = dict(zip(("a", "b", "bias"), ctx.saved_tensors, strict=True)) | ctx.scalars
        grad = _arrived(grad)
        with unrouted():
            gradients = {
                name: gradient(name, grad.to(given["a"].dtype), given, multiply)
                for (name, multiply), needed in zip(
                    ctx.multiplies.items(), ctx.needs_input_grad, strict=False
                )
                if needed
            }
        return *map(gradients.get, ("a", "b", "bias")), None, None, None


def _layout(given: dict[str, Any]) -> tuple[dict[str, dict[_Axis, int]], dict[_Axis, int]]:
    """Where each input has each axis that it does not broadcast along; and the result's sizes."""
    a, b = given["a"], given["b"]
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    sizes: dict[_Axis, int] = dict(enumerate(batch, -len(batch)))
    axes: dict[str, list[_Axis]] = {"a": [*sizes, "m", "k"], "b": [*sizes, "k", "n"]}
    for name, axis, dimension in (("a", "m", -2), ("b", "n", -1)):
        if given[name].ndim == 1:
            axes[name] = ["k"]
        else:
            sizes[axis] = given[name].shape[dimension]
    axes["bias"] = list(sizes)
    places = {}
    for name, x in given.items():
        own = axes[name][len(axes[name]) - x.ndim :]
        if len(own) != x.ndim:
            raise InputError(f"the bias has more axes than the result, {tuple(sizes.values())}")
        places[name] = {
            axis: n for n, axis in enumerate(own) if axis == "k" or x.shape[n] == sizes[axis]
        }
    return places, sizes


def _placements(divided: Sequence[_Axis | None], places: dict[Any, int]) -> list[Any]:
    return [Shard(places[axis]) if axis in places else Replicate() for axis in divided]


def product(
    local_multiply: Multiply,
    is_exact: bool,
    a: Tensor,
    b: Tensor,
    *,
    alpha: Any = None,
    beta: Any = None,
    bias: Tensor | None = None,
    out_format: torch.dtype | None = None,
) -> Tensor:
    """alpha · a @ b + beta · bias, where `local_multiply` computes a product within one rank.

    Only in `exact` can a sum be divided freely. In any other arithmetic each rank gathers the
    operands, and computes the whole.
    """
    given: dict[str, Any] = {"a": a, "b": b} | ({} if bias is None else {"bias": bias})
    meshes = {x.device_mesh if isinstance(x, DTensor) else None for x in given.values()}
    if len(meshes) > 1 or (mesh := meshes.pop()) is None:
        raise NoRouteError("its tensors are not all DTensors on one mesh")
    if any(part.is_partial() for x in given.values() for part in x.placements):
        raise NoRouteError("a Partial operand is a sum across ranks that is still to be rounded")
    places, sizes = _layout(given)

    def divided_axis(along: int) -> _Axis | None:
        # Where the operands differ, b, which is the weight, stays in place.
        for name in ("b", "a") if is_exact else ():
            for axis, dimension in places[name].items():
                if given[name].placements[along] == Shard(dimension):
                    return axis
        return None

    divided = [divided_axis(along) for along in range(mesh.ndim)]

    def summing(axes: set[_Axis], across: Multiply) -> Multiply:
        groups = [mesh.get_group(along) for along, axis in enumerate(divided) if axis in axes]
        return partial(across, groups) if prod(x.size() for x in groups) > 1 else local_multiply

    local = {
        name: x.redistribute(mesh, _placements(divided, places[name])).to_local()
        for name, x in given.items()
    }
    result = _Local.apply(
        *map(local.get, ("a", "b", "bias")),
        {"alpha": alpha, "beta": beta, "out_format": out_format or a.dtype},
        summing({"k"}, _across),
        {name: summing(sizes.keys() - places[name], _gradient_across) for name in given},
    )
    whole = torch.empty(tuple(sizes.values()), device="meta")
    placements = _placements(divided, {axis: n for n, axis in enumerate(sizes)})
    return DTensor.from_local(result, mesh, placements, shape=whole.shape, stride=whole.stride())


def elementwise(function: Callable[[Tensor], Tensor], x: Any) -> Tensor:
    """A function of each element of a DTensor, with the gradient that it has on a plain tensor."""
    local = function(x.to_local())
    return DTensor.from_local(local, x.device_mesh, x.placements, shape=x.shape, stride=x.stride())
