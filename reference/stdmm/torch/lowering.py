"""PyTorch's products, each written with one function `multiply`, which is like `matmul`."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from stdmm.core.errors import InputError
from stdmm.torch.gradients import Multiply


def require(holds: Any, message: str) -> None:
    """Refuse a call that PyTorch would refuse, and that a route would misread."""
    if not holds:
        raise InputError(message)


class NoRouteError(Exception):
    """This use of an operation cannot be routed. The message says why."""


def plain(
    multiply: Multiply,
    input: Tensor,
    other: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    **named: Tensor,
) -> Tensor:
    """matmul, mm, bmm, mv and dot, which differ in what they call the second operand."""
    return multiply(input, *named.values() if other is None else [other], out_format=out_dtype)


def reflected(multiply: Multiply, right: Tensor, left: Tensor) -> Tensor:
    """`Tensor.__rmatmul__`."""
    return multiply(left, right)


def added(
    multiply: Multiply, input: Tensor, *operands: Any, beta: Any = 1, alpha: Any = 1, **named: Any
) -> Tensor:
    """addmm, baddbmm and addmv. The addend is the standard's bias, so there is one rounding."""
    given = [*operands, *(named[name] for name in sorted(named))]
    a, b = (x for x in given if isinstance(x, Tensor))
    dtype = next((x for x in given if isinstance(x, torch.dtype)), None)
    return multiply(
        a, b, alpha=None if alpha == 1 else alpha, beta=beta, bias=input, out_format=dtype
    )


def linear(multiply: Multiply, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`."""
    return multiply(input, weight.t(), bias=bias)


def scaled(
    multiply: Multiply,
    input: Tensor,
    mat2: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    scale_result: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Tensor:
    """`torch._scaled_mm`. The product of the two scales is the standard's alpha, exactly."""
    shapes = (scale_a, (len(input), 1)), (scale_b, (1, mat2.shape[1]))
    if any(x.dtype != torch.float32 or (x.numel() > 1 and x.shape != own) for x, own in shapes):
        raise NoRouteError(
            "only binary32 scales for a whole tensor, a row or a column have a route"
        )
    if scale_result is not None and scale_result != 1:
        raise NoRouteError("scale_result has no route")
    alpha = scale_a.double() * scale_b.double()
    return multiply(input, mat2, alpha=alpha, bias=bias, out_format=out_dtype)


def grouped(
    multiply: Multiply,
    input: Tensor,
    mat2: Tensor,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Tensor:
    """`torch._grouped_mm`. The offsets cut M, N or K, and results past the last one are zero."""
    if bias is not None:
        raise NoRouteError("a bias has no route")
    if offs is None:
        return multiply(input, mat2, out_format=out_dtype)
    groups = [slice(*ends) for ends in pairwise([0, *offs.tolist()])]
    if input.ndim == mat2.ndim:
        return torch.stack([multiply(input[:, k], mat2[k], out_format=out_dtype) for k in groups])
    if input.ndim == 2:
        parts = [multiply(input[m], mat2[i], out_format=out_dtype) for i, m in enumerate(groups)]
        return functional.pad(torch.cat(parts), (0, 0, 0, len(input) - groups[-1].stop))
    parts = [multiply(input[i], mat2[:, n], out_format=out_dtype) for i, n in enumerate(groups)]
    return functional.pad(torch.cat(parts, 1), (0, mat2.shape[1] - groups[-1].stop))


def attention(
    multiply: Multiply,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """As in fused kernels, scores and softmax are binary32, and P is then narrowed to V's dtype."""
    if enable_gqa:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = multiply(query, key.mT, out_format=torch.promote_types(query.dtype, torch.float32))
    scores = scores * (1 / math.sqrt(query.shape[-1]) if scale is None else scale)
    if is_causal:
        future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
        scores = scores.masked_fill(future, -math.inf)
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        scores = scores.masked_fill(~attn_mask, -math.inf)
    elif attn_mask is not None:
        scores = scores + attn_mask
    hidden = scores.isneginf().all(-1, keepdim=True)
    weights = scores.masked_fill(hidden, 0).softmax(-1).masked_fill(hidden, 0)
    return multiply(torch.dropout(weights, dropout_p, True).to(value.dtype), value)


def _labels(term: str, dimensions: int) -> list[str]:
    """One label an axis. Those under an ellipsis are numbered from its end, as they broadcast."""
    before, dots, after = term.partition("...")
    count = dimensions - len(before) - len(after) if dots else 0
    return [*before, *(f".{count - axis}" for axis in range(count)), *after]


def _without_repeats(x: Tensor, labels: list[str]) -> tuple[Tensor, list[str]]:
    for first, label in enumerate(labels):
        if label in labels[first + 1 :]:
            second = labels.index(label, first + 1)
            rest = [other for axis, other in enumerate(labels) if axis not in (first, second)]
            return _without_repeats(x.diagonal(0, first, second), [*rest, label])
    return x, labels


def _grouped(
    x: Tensor, labels: list[str], groups: Sequence[list[str]], sizes: dict[str, int]
) -> Tensor:
    """One axis for each group of labels. The tensor is repeated along a label that it lacks."""
    order = [label for group in groups for label in group]
    x = x.permute([labels.index(label) for label in order if label in labels])
    x = x[tuple(slice(None) if label in labels else None for label in order)]
    x = x.expand([sizes[label] for label in order])
    return x.reshape([math.prod(sizes[label] for label in group) for group in groups])


def einsum(multiply: Multiply, equation: str, *operands: Any) -> Tensor:
    """Pairs are contracted left to right. K runs over the summed labels as they first appear."""
    tensors = operands[0] if isinstance(operands[0], list | tuple) else operands
    if len(tensors) == 1:
        return torch.einsum(equation, *tensors)
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    pairs = zip(inputs.split(","), tensors, strict=True)
    terms = [_without_repeats(x, _labels(term, x.ndim)) for term, x in pairs]
    sizes: dict[str, int] = {}
    for x, labels in terms:
        sizes |= {n: size for n, size in zip(labels, x.shape, strict=True) if sizes.get(n, 1) == 1}
    if not arrow:
        output = "..." + "".join(sorted(n for n in sizes if inputs.count(n) == 1 and n.isalpha()))
    final = _labels(output, len(output) - 3 + sum(label[0] == "." for label in sizes))
    x, labels = terms[0]
    for index, (y, others) in enumerate(terms[1:], 2):
        needed = {*final, *(label for _, later in terms[index:] for label in later)}
        batch = [label for label in labels if label in needed and label in others]
        rows = [label for label in labels if label in needed and label not in others]
        columns = [label for label in others if label in needed and label not in labels]
        summed = [label for label in dict.fromkeys(labels + others) if label not in needed]
        left = _grouped(x, labels, (batch, rows, summed), sizes)
        labels = batch + rows + columns
        x = multiply(left, _grouped(y, others, (batch, summed, columns), sizes))
        x = x.reshape([sizes[label] for label in labels])
    return x.permute([labels.index(label) for label in final])
