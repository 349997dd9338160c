"""Sums, softmax and its kin, variances, vector norms and orderings."""

from functools import partial
from math import inf, prod
from typing import Any

import torch
from torch import Tensor

from stdmm.torch.lowering import NoRouteError
from stdmm.torch.routes.table import Standard, axes_of, check_dtype, narrowed, route, stated, wide


def _reduce(
    name: str, on: Standard, x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> Any:
    dtype = dtype or x.dtype
    if not (dtype.is_floating_point or dtype.is_complex):
        return NotImplemented
    x, axes, shape = x if x.dtype == dtype else x.to(dtype), axes_of(x, dim), x.shape
    result = stated(
        partial(on.rows, name, x, axes, dtype),
        [x],
        None,
        lambda g: (g / prod(shape[axis] for axis in axes) if name == "mean" else g).expand(shape),
    )
    return result if keepdim else result.squeeze(axes)


route("sum")(partial(_reduce, "sum"))
route("mean")(partial(_reduce, "mean"))


@route("cumsum")
def _cumsum(on: Standard, x: Tensor, dim: int, dtype: Any = None) -> Any:
    dtype = dtype or x.dtype
    if not (dtype.is_floating_point or dtype.is_complex):
        return NotImplemented
    x = x.to(dtype)
    compute = partial(on.rows, "cumsum", x, axes_of(x, dim), dtype)
    return stated(compute, [x], None, lambda g: g.flip(dim).cumsum(dim).flip(dim))


def softmax(on: Standard, x: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    """Rounded once into any dtype."""
    compute = partial(on.rows, "softmax", x, axes_of(x, dim), dtype)
    return stated(compute, [x], "result", lambda g, y: y * (g - (g * y).sum(dim, keepdim=True)))


def _log_softmax(on: Standard, x: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    compute = partial(on.rows, "log_softmax", x, axes_of(x, dim), dtype)
    return stated(compute, [x], "result", lambda g, y: g - y.exp() * g.sum(dim, keepdim=True))


def _as_function(
    body: Any, on: Standard, x: Tensor, dim: Any = None, dtype: Any = None, _stacklevel: int = 0
) -> Tensor:
    if dim is None:
        raise NoRouteError("it has a route only where dim is given")
    return body(on, x.to(dtype or x.dtype), dim, dtype or x.dtype)


def _as_operator(body: Any, on: Standard, x: Tensor, dim: int, half_to_float: bool) -> Tensor:
    return body(on, x, dim, torch.float32 if half_to_float else x.dtype)


for _name, _body in (("softmax", softmax), ("log_softmax", _log_softmax)):
    route(_name, operators=False)(partial(_as_function, _body))
    route(f"_{_name}", functions=False)(partial(_as_operator, _body))


@route("logsumexp")
def _logsumexp(on: Standard, x: Tensor, dim: Any, keepdim: bool = False) -> Tensor:
    x = x if x.is_floating_point() else x.to(torch.get_default_dtype())
    axes = axes_of(x, dim)
    compute = partial(on.rows, "logsumexp", x, axes, x.dtype)
    result = stated(compute, [x], "inputs", lambda g, x: g * on.rows("softmax", x, axes, x.dtype))
    return result if keepdim else result.squeeze(axes)


def _root(total: Tensor, order: float = 2) -> Tensor:
    """At zero the gradient is zero, as in PyTorch."""
    is_zero = (total == 0) & (order > 0)
    lifted = total.masked_fill(is_zero, 1)
    return (lifted.sqrt() if order == 2 else lifted ** (1 / order)).masked_fill(is_zero, 0)


def _spread(
    root: bool,
    with_mean: bool,
    on: Standard,
    x: Tensor,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: Any = None,
) -> Any:
    """The sum of squared deviations from the rounded mean, over n - correction."""
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    axes, values = axes_of(x, dim), wide(x)
    mean, count = values.mean(axes, keepdim=True), prod(x.shape[axis] for axis in axes)
    freedom = max(count - (int(unbiased) if correction is None else correction), 0)
    variance = (values - mean).square().sum(axes, keepdim=keepdim) / freedom
    result = narrowed(_root(variance) if root else variance, x.dtype)
    return (result, mean.reshape(result.shape).to(x.dtype)) if with_mean else result


for _name in ("var", "std", "var_mean", "std_mean"):
    route(_name)(partial(_spread, "std" in _name, "mean" in _name))


@route("linalg_vector_norm")
def _vector_norm(
    on: Standard, x: Tensor, ord: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> Tensor:
    """The root of the exact sum of rounded powers."""
    sizes, axes, dtype = wide(x).abs(), axes_of(x, dim), dtype or x.dtype
    check_dtype(dtype)
    if ord in (inf, -inf):
        return (sizes.amax if ord > 0 else sizes.amin)(axes, keepdim=keepdim).to(dtype)
    total = ((sizes != 0).float() if ord == 0 else sizes**ord).sum(axes, keepdim=keepdim)
    return (total if ord in (0, 1) else _root(total, ord)).to(dtype)


@route("norm", functions=False)
def _norm(on: Standard, x: Tensor, p: Any = None, *rest: Any, **named: Any) -> Tensor:
    return _vector_norm(on, x, 2 if p is None else p, *rest, **named)


@route("sort", functions=False)
def _sort(
    on: Standard, x: Tensor, dim: int = -1, descending: bool = False, stable: Any = False
) -> Any:
    """Equal values keep their order."""
    return NotImplemented if stable else tuple(x.sort(dim=dim, descending=descending, stable=True))


@route("topk", functions=False)
def _topk(
    on: Standard, x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Tensor, ...]:
    ordered = x.sort(dim=dim, descending=largest, stable=True)
    return tuple(part.narrow(dim, 0, k).clone() if x.ndim else part for part in ordered)
