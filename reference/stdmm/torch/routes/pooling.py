"""Average pooling, upsampling, and the gradient of max pooling. Each window's sum is exact."""

from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from stdmm.torch.convolution import each, padded
from stdmm.torch.lowering import NoRouteError, require
from stdmm.torch.routes.table import Standard, narrowed, route, wide
from stdmm.torch.tensors import unrouted


def _average(
    count: int,
    on: Standard,
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The window's sum in binary32, over its number of places."""
    kernel, stride, padding = (
        each(y, count) for y in (kernel_size, stride or kernel_size, padding)
    )
    with unrouted():
        blank = torch.zeros(1, *x.shape[-count:], dtype=torch.float32, device="cpu")
        native = getattr(functional, f"avg_pool{count}d")
        places = native(blank, kernel, stride, padding, ceil_mode).shape[1:]
    axes = zip(places, stride, kernel, x.shape[-count:], padding, strict=True)
    beyond = [(0, (n - 1) * step + size - length - 2 * pad) for n, step, size, length, pad in axes]
    both = [(pad, pad) for pad in padding]

    def sums(y: Tensor) -> Tensor:
        y = padded(y, beyond)
        for size, step in zip(kernel, stride, strict=True):
            y = y.unfold(-count, size, step)
        return y.sum(list(range(-count, 0)))

    inside = padded(torch.ones(x.shape[-count:], device=x.device), both)
    divisor = divisor_override or sums(torch.ones_like(inside) if count_include_pad else inside)
    return narrowed(sums(padded(wide(x), both)) / divisor, x.dtype)


def _adaptive_average(count: int, on: Standard, x: Tensor, output_size: Any) -> Tensor:
    """The mean of each window, rounded once."""
    lengths = x.shape[-count:]
    sizes = [
        length if n is None else n
        for n, length in zip(each(output_size, count), lengths, strict=True)
    ]
    require(min(sizes) > 0, f"output_size is {output_size}: give positive sizes")
    along = [
        [slice(i * length // n, -(-(i + 1) * length // n)) for i in range(n)]
        for n, length in zip(sizes, lengths, strict=True)
    ]
    means = [x[(..., *window)].mean(list(range(-count, 0))) for window in product(*along)]
    return torch.stack(means, -1).unflatten(-1, sizes)


@route(*(f"upsample_nearest{count}d" for count in (1, 2, 3)), operators=False)
def _nearest(on: Standard, x: Tensor, output_size: Any, scale_factors: Any = None) -> Tensor:
    """Place i copies ⌊i · step⌋, in binary32. PyTorch's back ends each have shortcuts for that."""
    if (output_size is None) == (scale_factors is None):
        raise NoRouteError("it has a route with either a size or scale factors")
    sources = []
    for axis, length in enumerate(x.shape[2:]):
        size = int(length * scale_factors[axis]) if scale_factors else output_size[axis]
        require(size > 0, f"upsampling would leave {size} places: ask for at least one")
        step = 1 / scale_factors[axis] if scale_factors else length / size
        places = torch.arange(size, device=x.device).float() * step
        sources.append(places.long().clamp(max=length - 1))
    return x[(..., *torch.meshgrid(sources, indexing="ij"))]


def _max_gradient(count: int, on: Standard, grad: Tensor, x: Tensor, *options: Any) -> Tensor:
    places = options[-1].flatten(-count)
    return (
        x.new_zeros(x.shape)
        .flatten(-count)
        .scatter_add(-1, places, grad.flatten(-count))
        .view(x.shape)
    )


for _count in (1, 2, 3):
    route(f"avg_pool{_count}d", operators=False)(partial(_average, _count))
    route(f"adaptive_avg_pool{_count}d", operators=False)(partial(_adaptive_average, _count))
    for _name in (f"max_pool{_count}d_with_indices", f"adaptive_max_pool{_count}d"):
        route(f"{_name}_backward", functions=False)(partial(_max_gradient, _count))
