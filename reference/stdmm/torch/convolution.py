"""Convolution as one product (clause 17). K runs over a window's channels, and then its places."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import index
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from stdmm.core.errors import InputError
from stdmm.torch.gradients import Multiply
from stdmm.torch.lowering import require
from stdmm.torch.tensors import unrouted


def each(value: Any, count: int) -> list[int]:
    """One integer for each spatial axis."""
    given = value if isinstance(value, Sequence) or getattr(value, "shape", ()) != () else [value]
    values: list[Any] = [None if x is None else index(x) for x in given]
    return values * count if len(values) == 1 else values


def padded(x: Tensor, padding: Sequence[tuple[int, int]]) -> Tensor:
    """With zeros before and after along each of the last axes. A negative count cuts."""
    return functional.pad(x, [count for pair in reversed(padding) for count in pair])


@dataclass(frozen=True)
class _Geometry:
    stride: list[int]
    padding: list[tuple[int, int]]
    dilation: list[int]
    groups: int

    def spans(self, weight: Tensor) -> list[int]:
        return [d * (k - 1) + 1 for d, k in zip(self.dilation, weight.shape[2:], strict=True)]


def _columns(x: Tensor, weight: Tensor, at: _Geometry) -> tuple[Tensor, torch.Size]:
    """A column for each window, and the shape of their places."""
    count, windows = weight.ndim - 2, padded(x, at.padding)
    spans = at.spans(weight)
    if x.shape[1] != weight.shape[1] * at.groups or any(map(int.__lt__, windows.shape[2:], spans)):
        raise InputError(
            f"a weight of the shape {tuple(weight.shape)}, in {at.groups} groups, does not fit an "
            f"input of {tuple(x.shape)}: check the channels and the padding"
        )
    for axis, (span, stride, dilation) in enumerate(
        zip(spans, at.stride, at.dilation, strict=True)
    ):
        windows = windows.unfold(2 + axis, span, stride)
        # A batch of gradients has no rule for a slice that keeps all.
        windows = windows[..., ::dilation] if dilation > 1 else windows
    places = windows.shape[2 : 2 + count]
    columns = windows.permute(0, 1, *range(2 + count, 2 + 2 * count), *range(2, 2 + count))
    return columns.reshape(len(x), at.groups, weight.shape[1:].numel(), places.numel()), places


def _forward(multiply: Multiply, x: Tensor, weight: Tensor, bias: Any, at: _Geometry) -> Tensor:
    columns, places = _columns(x.detach() if x.requires_grad else x, weight, at)
    if bias is not None and bias.shape != weight.shape[:1]:
        raise InputError(f"the bias has the shape {tuple(bias.shape)}: give ({len(weight)},)")
    rows = weight.flatten(1).unflatten(0, (at.groups, -1))
    result = multiply(rows, columns, bias=None if bias is None else bias.reshape(at.groups, -1, 1))
    result = result.reshape(len(x), len(weight), *places)
    if not (x.requires_grad and torch.is_grad_enabled()):
        return result
    return _InputGradient.apply(result, x, weight, multiply, at)


def _transposed(
    multiply: Multiply, at: _Geometry, sizes: Sequence[int], x: Tensor, weight: Tensor, bias: Any
) -> Tensor:
    """A convolution of x, spread out with zeros, by the mirrored weight."""
    lengths = [(n - 1) * stride + 1 for n, stride in zip(x.shape[2:], at.stride, strict=True)]
    spread = x.new_zeros((*x.shape[:2], *lengths))
    spread[(..., *(slice(None, None, stride) for stride in at.stride))] = x
    mirrored = weight.unflatten(0, (at.groups, -1)).transpose(1, 2).flatten(0, 1)
    mirrored = mirrored.flip(list(range(2, weight.ndim)))
    axes = zip(at.spans(weight), at.padding, sizes, lengths, strict=True)
    padding = [(span - 1 - before, size + before - n) for span, (before, _), size, n in axes]
    plain = replace(at, stride=[1] * len(lengths), padding=padding)
    return _forward(multiply, spread, mirrored, bias, plain)


class _InputGradient(torch.autograd.Function):
    """Passes the result on. Each element of the input's gradient is then one product too."""

    @staticmethod
    def forward(ctx: Any, result: Tensor, x: Tensor, weight: Tensor, *options: Any) -> Tensor:
        ctx.options = options
        ctx.save_for_backward(x, weight)
        return result.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (multiply, at), zero = ctx.saved_tensors, ctx.options, None
        with unrouted():
            if torch.is_grad_enabled() and weight.requires_grad:
                # The product saw x detached. This carries how the weight's gradient depends on x.
                columns = _columns((x - x.detach()).nan_to_num(), weight, at)[0]
                rows = grad.reshape(len(x), at.groups, len(weight) // at.groups, columns.shape[-1])
                zero = multiply(rows, columns.mT).sum(0).reshape(weight.shape)
            for_x = _transposed(multiply, at, x.shape[2:], grad, weight, None)
        return grad, for_x, zero, None, None


def general(
    multiply: Multiply,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: int,
) -> Tensor:
    """`torch.convolution`."""
    count = weight.ndim - 2
    if input.ndim == count + 1:
        options = stride, padding, dilation, transposed, output_padding, groups
        return general(multiply, input[None], weight, bias, *options)[0]
    at = _Geometry(each(stride, count), [], each(dilation, count), groups)
    named = padding if isinstance(padding, str) else None
    padding, output_padding = each(0 if named else padding, count), each(output_padding, count)
    require(
        {input.ndim - 2, *map(len, (at.stride, at.dilation, padding, output_padding))} == {count}
        and min(groups, *at.stride, *at.dilation) > 0 <= min(*padding, *output_padding),
        f"a weight of the shape {tuple(weight.shape)} needs {count} spatial axes in the input, "
        "and for each a positive stride and dilation, and padding that is not negative",
    )
    require(
        named in (None, "valid") or (named == "same" and max(at.stride) == 1),
        f"padding is {named!r}: give numbers, 'valid', or 'same' with a stride of 1",
    )
    spans = at.spans(weight)
    same = [((span - 1) // 2, span // 2) for span in spans]
    at = replace(at, padding=same if named == "same" else [(n, n) for n in padding])
    if not transposed:
        return _forward(multiply, input, weight, bias, at)
    require(
        all(map(int.__lt__, output_padding, map(max, at.stride, at.dilation))),
        f"output_padding is {output_padding}: give less than the stride or the dilation",
    )
    axes = zip(input.shape[2:], at.stride, at.padding, spans, output_padding, strict=True)
    sizes = [(n - 1) * step - sum(pair) + span + more for n, step, pair, span, more in axes]
    return _transposed(multiply, at, sizes, input, weight, bias)


def plain(
    multiply: Multiply,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """conv1d, conv2d and conv3d."""
    return general(multiply, input, weight, bias, stride, padding, dilation, False, 0, groups)


def transposed(
    multiply: Multiply,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Tensor:
    """conv_transpose1d, and those in two and three dimensions."""
    options = stride, padding, dilation, True, output_padding, groups
    return general(multiply, input, weight, bias, *options)
