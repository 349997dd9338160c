"""Layer, RMS, group, instance and batch normalisation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from stdmm.core.errors import InputError
from stdmm.torch.convolution import each
from stdmm.torch.lowering import NoRouteError, require
from stdmm.torch.routes.arithmetic import fma
from stdmm.torch.routes.table import Standard, route, stated, wide


def _norm(
    name: str, on: Standard, x: Tensor, axes: Sequence[int], weight: Any, bias: Any, eps: float
) -> Tensor:
    """One of clause 16's norms. The weight and the bias broadcast to x."""

    def plain(x: Tensor) -> Tensor:
        return _norm(name, on, x, axes, None, None, eps)

    def mean(x: Tensor) -> Tensor:
        return x.mean(axes, keepdim=True)

    def centred(x: Tensor) -> Tensor:
        return x - mean(x) if name == "layer_norm" else x

    def for_x(g: Tensor, x: Tensor, w: Tensor | None, b: Any) -> Tensor:
        h, y = g if w is None else g * w, plain(x)
        return (centred(h) - y * mean(h * y)) * (mean(centred(x).square()) + eps).rsqrt()

    compute = partial(on.rows, name, x, axes, x.dtype, weight, bias, eps)
    rules = for_x, (lambda g, x, w, b: g * plain(x)), (lambda g, x, w, b: g)
    return stated(compute, [x, weight, bias], "inputs", *rules)


def _check_shapes(shape: Sequence[int], *given: Tensor | None) -> None:
    for x in given:
        if x is not None and x.shape != shape:
            raise InputError(
                f"a weight, bias or statistic has the shape {tuple(x.shape)}: give {tuple(shape)}"
            )


def _last_axes(x: Tensor, shape: Any, *parameters: Tensor | None) -> list[int]:
    shape = tuple(each(shape, 1))
    _check_shapes(shape, *parameters)
    if not shape or x.shape[-len(shape) :] != shape:
        raise InputError(
            f"normalized_shape is {shape}, but the input's is {tuple(x.shape)}: give its end"
        )
    return list(range(x.ndim - len(shape), x.ndim))


@route("layer_norm", operators=False)
def _layer_norm(
    on: Standard,
    x: Tensor,
    normalized_shape: Any,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Tensor:
    return _norm(
        "layer_norm", on, x, _last_axes(x, normalized_shape, weight, bias), weight, bias, eps
    )


@route("rms_norm", operators=False)
def _rms_norm(
    on: Standard, x: Tensor, normalized_shape: Any, weight: Any = None, eps: float | None = None
) -> Tensor:
    eps = 2.0**-23 if eps is None else eps
    return _norm("rms_norm", on, x, _last_axes(x, normalized_shape, weight), weight, None, eps)


def _shaped(given: Sequence[Any], *shape: int) -> list[Any]:
    return [None if x is None else x.reshape(shape) for x in given]


@route("group_norm", operators=False)
def _group_norm(
    on: Standard,
    x: Tensor,
    num_groups: int,
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Tensor:
    _check_shapes(x.shape[1:2], weight, bias)
    groups = x.reshape(*x.shape[:2], x.shape[2:].numel()).unflatten(1, (num_groups, -1))
    w, b = _shaped([weight, bias], num_groups, -1, 1)
    return _norm("layer_norm", on, groups, [2, 3], w, b, eps).reshape(x.shape)


@route("instance_norm", operators=False)
def _instance_norm(
    on: Standard,
    x: Tensor,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if running_mean is not None:
        raise NoRouteError("it has no route with running statistics")
    return _group_norm(on, x, x.shape[1], weight, bias, eps)


@route("batch_norm", operators=False)
def _batch_norm(
    on: Standard,
    x: Tensor,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """In training, a layer norm of each channel. Otherwise (x - mean) · scale + bias, fused."""
    _check_shapes(x.shape[1:2], weight, bias, running_mean, running_var)
    axes = [0, *range(2, x.ndim)]
    w, b, mean, variance = _shaped(
        [weight, bias, running_mean, running_var], -1, *[1] * (x.ndim - 2)
    )
    if not training:
        require(
            mean is not None and variance is not None,
            "batch_norm in evaluation needs running statistics",
        )
        scale = (wide(variance) + eps).rsqrt() * (1.0 if w is None else wide(w))
        return fma(on, x.dtype, wide(x) - wide(mean), scale, 0.0 if b is None else b)
    if x.numel() == x.shape[1]:
        raise InputError("batch_norm in training has one value for each channel: give it more")
    if running_mean is not None and x.numel():
        with torch.no_grad():
            new_variance, new_mean = torch.var_mean(wide(x), axes)
            running_mean.copy_(wide(running_mean).lerp(new_mean, momentum))
            running_var.copy_(wide(running_var).lerp(new_variance, momentum))
    return _norm("layer_norm", on, x, axes, w, b, eps)
