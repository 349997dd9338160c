"""Functions of one element, and the activations composed from them."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional

from stdmm.core.errors import InputError
from stdmm.torch.lowering import require
from stdmm.torch.routes.table import Standard, narrowed, route, stated, wide

# The nearest binary32 values are used.
_LN_2, _ROOT_HALF = 0.6931471805599453, 0.7071067811865476
_TWO_OVER_ROOT_PI, _ROOT_EIGHT_OVER_PI = 1.1283791670955126, 1.5957691216057308


def _silu_gradient(g: Tensor, x: Tensor) -> Tensor:
    s = x.sigmoid()
    return g * (s * (1 + x * (1 - s)))


def _gelu_gradient(g: Tensor, x: Tensor) -> Tensor:
    density = (x * x * -0.5).exp() * (_ROOT_EIGHT_OVER_PI / 4)
    return g * (((x * _ROOT_HALF).erf() + 1) * 0.5 + x * density)


def _gelu_tanh_gradient(g: Tensor, x: Tensor) -> Tensor:
    s = (x * (x * x * 0.044715 + 1) * _ROOT_EIGHT_OVER_PI).sigmoid()
    return g * (s + s * (1 - s) * x * (x * x * 0.134145 + 1) * _ROOT_EIGHT_OVER_PI)


_GRADIENTS: dict[str, tuple[Literal["inputs", "result"], Callable[[Tensor, Tensor], Tensor]]] = {
    "sqrt": ("result", lambda g, y: g / (y * 2)),
    "rsqrt": ("result", lambda g, y: g * (y * y * y * -0.5)),
    "exp": ("result", lambda g, y: g * y),
    "exp2": ("result", lambda g, y: g * (y * _LN_2)),
    "expm1": ("result", lambda g, y: g * (y + 1)),
    "log": ("inputs", lambda g, x: g / x),
    "log2": ("inputs", lambda g, x: g / (x * _LN_2)),
    "log1p": ("inputs", lambda g, x: g / (x + 1)),
    "sin": ("inputs", lambda g, x: g * x.cos()),
    "cos": ("inputs", lambda g, x: g * -x.sin()),
    "tanh": ("result", lambda g, y: g * (1 - y * y)),
    "erf": ("inputs", lambda g, x: g * ((-(x * x)).exp() * _TWO_OVER_ROOT_PI)),
    "sigmoid": ("result", lambda g, y: g * (y * (1 - y))),
    "silu": ("inputs", _silu_gradient),
    "softplus": ("inputs", lambda g, x: g * x.sigmoid()),
    "gelu": ("inputs", _gelu_gradient),
    "gelu_tanh": ("inputs", _gelu_tanh_gradient),
}


def _unary(name: str, on: Standard, x: Tensor) -> Tensor:
    if not (x.is_floating_point() or x.is_complex()):
        x = x.to(torch.get_default_dtype())
    return stated(partial(on.function, name, x.dtype, x), [x], *_GRADIENTS[name])


for _name in _GRADIENTS:
    route(_name)(partial(_unary, _name))
route("expit")(partial(_unary, "sigmoid"))


@route("gelu")
def _gelu(on: Standard, x: Tensor, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise InputError(f"approximate is {approximate!r}: choose from none, tanh")
    return _unary("gelu" if approximate == "none" else "gelu_tanh", on, x)


@route("softplus")
def _softplus(on: Standard, x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    scaled = x if beta == 1 else wide(x) * beta
    smooth = _unary("softplus", on, scaled)
    return torch.where(scaled > threshold, x, narrowed(smooth / beta, x.dtype))


def _composed(*names: str) -> Callable[[Callable[..., Tensor]], Any]:
    """A route that is written for binary32, and whose result is then rounded to x's dtype."""
    return lambda body: route(*names)(
        lambda on, x, *rest, **named: narrowed(body(wide(x), *rest, **named), x.dtype)
    )


def _elu(x: Tensor, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Tensor:
    return torch.where(x > 0, x, (x.clamp(max=0) * input_scale).expm1() * alpha) * scale


_composed("elu")(_elu)
_composed("selu")(lambda x: _elu(x, 1.6732632423543772, 1.0507009873554805))
_composed("leaky_relu")(lambda x, negative_slope=0.01: torch.where(x > 0, x, x * negative_slope))
_composed("mish")(lambda x: x * functional.softplus(x).tanh())
_composed("log_sigmoid")(lambda x: -functional.softplus(-x))
_composed("hardsigmoid")(lambda x: (x + 3).clamp(0, 6) / 6)
_composed("hardswish")(lambda x: x * (x + 3).clamp(0, 6) / 6)


@_composed("celu")
def _celu(x: Tensor, alpha: float = 1.0) -> Tensor:
    require(alpha != 0, "celu's alpha is 0: give another")
    return _elu(x, alpha, 1.0, 1 / alpha)


@_composed("glu")
def _glu(x: Tensor, dim: int = -1) -> Tensor:
    require(x.size(dim) % 2 == 0, f"glu halves an axis of {x.size(dim)}: give it an even length")
    return x.chunk(2, dim)[0] * x.chunk(2, dim)[1].sigmoid()
