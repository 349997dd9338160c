"""Losses. Each is composed in binary32, and rounded to its inputs' dtype at the end."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from stdmm.core.errors import InputError
from stdmm.torch.lowering import NoRouteError, require
from stdmm.torch.routes.table import Standard, narrowed, route, wide

Terms = tuple[Tensor, Tensor | None]
"""Each element's loss, and the weights by whose sum a mean divides, unless it is their number."""


def _loss(name: str) -> Callable[[Callable[..., Terms]], Any]:
    """PyTorch's Python functions hand on all but their first two arguments by name."""

    def enter(terms: Callable[..., Terms]) -> Any:
        def reduced(on: Standard, x: Tensor, target: Tensor, *rest: Any, **named: Any) -> Tensor:
            legacy = named.pop("size_average", None), named.pop("reduce", None)
            if rest or legacy != (None, None):
                raise NoRouteError("it has a route from torch.nn.functional, with reduction=")
            reduction = named.pop("reduction", "mean")
            losses, weights = terms(wide(x), target, **named)
            if reduction == "mean":
                losses = losses.mean() if weights is None else losses.sum() / weights.sum()
            elif reduction == "batchmean" and name == "kl_div":
                losses = losses.sum() / (len(x) if x.ndim else 1)
            elif reduction == "sum":
                losses = losses.sum()
            elif reduction != "none":
                raise InputError(f"reduction is {reduction!r}: choose from none, mean, sum")
            return narrowed(losses, torch.result_type(x, target))

        route(name, operators=False)(reduced)
        return terms

    return enter


def _weighed(losses: Tensor, weight: Tensor | None) -> Tensor:
    return losses if weight is None else losses * wide(weight)


def _probabilities(x: Tensor, target: Tensor) -> Tensor:
    """PyTorch does not broadcast these."""
    require(
        target.shape == x.shape,
        f"the target's shape is {tuple(target.shape)}: give the input's, {tuple(x.shape)}",
    )
    return wide(target)


@_loss("nll_loss")
def _nll(x: Tensor, target: Tensor, weight: Any = None, ignore_index: int = -100) -> Terms:
    axis, ignored = min(x.ndim - 1, 1), target == ignore_index
    if target.shape != x.shape[:axis] + x.shape[axis + 1 :]:
        raise InputError(
            f"the target's shape is {tuple(target.shape)}: give one class for each row of "
            f"{tuple(x.shape)}"
        )
    require(not target.is_floating_point(), f"the target is {target.dtype}: give classes, as int64")
    require(
        weight is None or weight.shape == (x.shape[axis],),
        f"give one weight for each of the {x.shape[axis]} classes",
    )
    classes = target.long().masked_fill(ignored, 0)
    weights = (~ignored).float() * (1.0 if weight is None else wide(weight)[classes])
    picked = x.gather(axis, classes.unsqueeze(axis)).squeeze(axis)
    return (-picked * weights).masked_fill(ignored, 0), weights


@_loss("cross_entropy")
def _cross_entropy(
    x: Tensor,
    target: Tensor,
    weight: Any = None,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> Terms:
    require(label_smoothing <= 1, f"label_smoothing is {label_smoothing}: give at most 1")
    axis = min(x.ndim - 1, 1)
    logs, share = x.log_softmax(axis), label_smoothing / x.shape[axis]
    along = None if weight is None else weight.reshape(-1, *[1] * (x.ndim - 1 - axis))
    if target.is_floating_point():
        smoothed = _probabilities(x, target) * (1 - label_smoothing) + share
        return -_weighed(logs * smoothed, along).sum(axis), None
    losses, weights = _nll(logs, target, weight, ignore_index)
    if label_smoothing:
        everywhere = _weighed(logs, along).sum(axis).masked_fill(target == ignore_index, 0)
        losses = losses * (1 - label_smoothing) - everywhere * share
    return losses, weights


def _with_weights(losses: Tensor, weight: Tensor | None) -> Terms:
    require(weight is None or weight.shape == losses.shape, "give one weight for each element")
    return _weighed(losses, weight), weight


@_loss("mse_loss")
def _squared(x: Tensor, target: Tensor, weight: Any = None) -> Terms:
    return _with_weights((x - wide(target)).square(), weight)


@_loss("l1_loss")
def _absolute(x: Tensor, target: Tensor, weight: Any = None) -> Terms:
    return _with_weights((x - wide(target)).abs(), weight)


@_loss("huber_loss")
def _huber(x: Tensor, target: Tensor, delta: float = 1.0, weight: Any = None) -> Terms:
    require(delta > 0, f"the loss turns linear at {delta}: give a positive delta or beta")
    size = (x - wide(target)).abs()
    losses = torch.where(size < delta, size.square() * 0.5, (size - delta / 2) * delta)
    return _weighed(losses, weight), None


@_loss("smooth_l1_loss")
def _smooth_absolute(x: Tensor, target: Tensor, beta: float = 1.0) -> Terms:
    return (_huber(x, target, beta)[0] / beta, None) if beta else _absolute(x, target)


def _floored_log(x: Tensor) -> Tensor:
    """At least -100, as in PyTorch, and with no infinite gradient at zero."""
    return x.masked_fill(x == 0, 1).log().masked_fill(x == 0, -100).clamp(min=-100)


@_loss("binary_cross_entropy")
def _binary(x: Tensor, target: Tensor, weight: Any = None) -> Terms:
    require(((x >= 0) & (x <= 1)).all(), "binary_cross_entropy needs inputs from 0 to 1")
    p = _probabilities(x, target)
    return _weighed(-(p * _floored_log(x) + (1 - p) * _floored_log(1 - x)), weight), None


@_loss("binary_cross_entropy_with_logits")
def _binary_with_logits(
    x: Tensor, target: Tensor, weight: Any = None, pos_weight: Any = None
) -> Terms:
    p = _probabilities(x, target)
    losses = _weighed(p * functional.softplus(-x), pos_weight) + (1 - p) * functional.softplus(x)
    return _weighed(losses, weight), None


@_loss("kl_div")
def _divergence(x: Tensor, target: Tensor, log_target: bool = False) -> Terms:
    p = wide(target)
    return p.exp() * (p - x) if log_target else p * (p.masked_fill(p == 0, 1).log() - x), None
