"""Random numbers that depend on the seed alone.

Each call draws one 63-bit key from PyTorch's CPU generator, whatever the tensor's device. Element
i, in row-major order, takes output i of SplitMix64 started at that key.
"""

from collections.abc import Sequence
from functools import partial
from math import prod, tau
from typing import Any

import torch
from torch import Tensor

from stdmm.core.errors import InputError
from stdmm.torch.lowering import NoRouteError, require
from stdmm.torch.routes.arithmetic import fma
from stdmm.torch.routes.table import Standard, check_dtype, route
from stdmm.torch.tensors import FORMATS, unrouted

_STEP, _FIRST, _SECOND = (
    x - (1 << 64) for x in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def _shifted(x: Tensor, count: int) -> Tensor:
    return (x >> count).bitwise_and_((1 << 64 - count) - 1)


def _bits(shape: Sequence[int], count: int, device: Any, generator: Any) -> Tensor:
    """The top bits of each element's output."""
    if generator is not None and generator.device.type != "cpu":
        raise NoRouteError("it has a route only with a generator on the CPU")
    with unrouted():
        key = torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator).item()
        x = torch.arange(1, prod(shape) + 1, device=device).mul_(_STEP).add_(key)
        x.bitwise_xor_(_shifted(x, 30)).mul_(_FIRST)
        x.bitwise_xor_(_shifted(x, 27)).mul_(_SECOND)
        return _shifted(x.bitwise_xor_(_shifted(x, 31)), 64 - count).view(shape)


def _unit(x: Tensor, generator: Any, count: int = 24) -> Tensor:
    """Multiples of 2^-count in [0, 1), in binary32 and the shape of x."""
    return _bits(x.shape, count, x.device, generator).float() * 2.0**-count


def _open_unit(x: Tensor, generator: Any) -> Tensor:
    """Odd multiples of 2^-24, so neither 0 nor 1."""
    return _unit(x, generator, 23) + 2.0**-24


def _all(truths: Any) -> bool:
    return bool(truths.all() if isinstance(truths, Tensor) else truths)


@route("uniform", functions=False)
def _uniform(
    on: Standard, x: Tensor, low: float = 0, high: float = 1, generator: Any = None
) -> Tensor:
    check_dtype(x.dtype)
    require(low <= high, f"a uniform sample from {low} to {high}: give the lower limit first")
    result = fma(on, x.dtype, _unit(x, generator, FORMATS[x.dtype].precision), high - low, low)
    return result.masked_fill(result == high, low)


def _normal(on: Standard, x: Tensor, mean: Any = 0, std: Any = 1, generator: Any = None) -> Tensor:
    """By Box and Muller's transform."""
    check_dtype(x.dtype)
    require(_all(std >= 0), "a normal sample needs a deviation that is not negative")
    radius = (_open_unit(x, generator).log() * -2).sqrt()
    return fma(on, x.dtype, radius * (_unit(x, generator) * tau).cos(), std, mean)


@route("normal", functions=False)
def _new_normal(on: Standard, mean: Any, std: Any = 1, size: Any = None, **options: Any) -> Tensor:
    generator = options.pop("generator", None)
    like = torch.empty(size, **options) if size is not None else torch.empty_like(mean * std)
    return _normal(on, like, mean, std, generator)


route("normal_", functions=False)(
    lambda on, x, *rest, **named: x.copy_(_normal(on, x, *rest, **named))
)


@route("exponential", functions=False)
def _exponential(on: Standard, x: Tensor, lambd: float = 1, generator: Any = None) -> Tensor:
    check_dtype(x.dtype)
    require(lambd > 0, f"lambd is {lambd}: give a positive rate")
    return (-_open_unit(x, generator).log() / lambd).to(x.dtype)


@route("bernoulli", functions=False)
def _bernoulli(on: Standard, x: Tensor, p: Any = None, generator: Any = None) -> Tensor:
    p = x if p is None else p
    require(_all((p >= 0) & (p <= 1)), "bernoulli needs probabilities from 0 to 1")
    return (_unit(x, generator) < p).to(x.dtype)


route("bernoulli_", functions=False)(
    lambda on, x, p=0.5, **named: x.copy_(_bernoulli(on, x, p, **named))
)


def _integers(x: Tensor, low: int, high: int, generator: Any) -> Tensor:
    if not 0 < high - low <= 1 << 48:
        raise NoRouteError("it has a route only for 1 to 2^48 possible values")
    if not (x.is_floating_point() or x.is_complex() or x.dtype == torch.bool):
        limits = torch.iinfo(x.dtype)
        require(
            limits.min <= low and high - 1 <= limits.max,
            f"{x.dtype} does not hold {low} to {high - 1}: give a wider dtype",
        )
    return (_bits(x.shape, 63, x.device, generator) % (high - low) + low).to(x.dtype)


def _filled(fill: Any, on: Standard, model: Any, generator: Any = None, **options: Any) -> Tensor:
    """A factory, which is given a size or a tensor to be like."""
    new = (torch.empty_like if isinstance(model, Tensor) else torch.empty)(model, **options)
    return new.copy_(fill(on, new, generator=generator))


route("rand", "rand_like", functions=False)(partial(_filled, _uniform))
route("randn", "randn_like", functions=False)(partial(_filled, _normal))


@route("randint", functions=False)
def _randint(on: Standard, *given: Any, generator: Any = None, **options: Any) -> Tensor:
    low, high, size = (0, *given)[-3:]
    return _integers(torch.empty(size, **{"dtype": torch.int64} | options), low, high, generator)


@route("randint_like", functions=False)
def _randint_like(
    on: Standard, x: Tensor, *given: int, generator: Any = None, **options: Any
) -> Tensor:
    low, high = (0, *given)[-2:]
    return _integers(torch.empty_like(x, **options), low, high, generator)


@route("random", functions=False)
def _random(on: Standard, x: Tensor, *given: int, generator: Any = None) -> Tensor:
    """With no limits, it gives a seed, as data loaders ask."""
    if not given and x.dtype == torch.int64:
        return _bits(x.shape, 63, x.device, generator)
    if not given or None in given:
        raise NoRouteError("it has a route only with limits, or in int64")
    low, high = (0, *given)[-2:]
    return _integers(x, low, high, generator)


@route("randperm", functions=False)
def _randperm(on: Standard, n: int, generator: Any = None, **options: Any) -> Tensor:
    new = torch.empty(n, **{"dtype": torch.int64} | options)
    return new.copy_(_bits([n], 63, new.device, generator).argsort(stable=True))


@route("multinomial", functions=False)
def _multinomial(
    on: Standard, x: Tensor, num_samples: int, replacement: bool = False, generator: Any = None
) -> Tensor:
    """The first prefix sum above a uniform share of the whole; or, without replacement, a race."""
    require(x.ndim in (1, 2) and num_samples > 0, "multinomial draws 1 or more from 1 or 2 axes")
    weights = x.float()  # WeightedRandomSampler's are binary64.
    needed = 1 if replacement else num_samples
    if not ((weights >= 0) & weights.isfinite()).all() or ((weights > 0).sum(-1) < needed).any():
        raise InputError(
            f"multinomial needs finite weights, none negative and at least {needed} above zero"
        )
    if not replacement and num_samples > 1:
        return (weights / -_open_unit(x, generator).log()).topk(num_samples).indices
    sums = weights.cumsum(-1).double()
    shares = _bits((*x.shape[:-1], num_samples), 29, x.device, generator).double() * 2.0**-29
    return torch.searchsorted(sums, shares * sums[..., -1:], right=True)


@route("dropout", operators=False)
def _dropout(
    on: Standard, x: Tensor, p: float = 0.5, training: bool = True, train: bool = True
) -> Tensor:
    if not 0 <= p <= 1:
        raise InputError(f"p is {p}: give a probability")
    if p == 0 or not (training and train):
        return x
    return (x * (1 / (1 - p) if p < 1 else 0.0)).masked_fill(_unit(x, None) < p, 0)
