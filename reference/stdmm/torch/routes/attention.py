"""Attention, as clause 17 composes it."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from stdmm.core.errors import InputError
from stdmm.torch.routes.reductions import softmax
from stdmm.torch.routes.table import Standard, check_dtype, route
from stdmm.torch.routing import autocast
from stdmm.torch.tensors import unrouted


def _weighted(on: Standard, weights: Tensor, value: Tensor, hidden: Tensor | None) -> Tensor:
    """P · V. A hidden value is not read, which matters only if it is not finite."""
    if hidden is None or value.isfinite().all():
        return on.multiply(weights, value)
    hidden = hidden.expand(weights.shape)
    rows = [
        on.multiply(weights[..., [row], :], value.masked_fill(hidden[..., row, :, None], 0))
        for row in range(weights.shape[-2])
    ]
    return torch.cat(rows, -2)


@route("scaled_dot_product_attention", operators=False)
def _attention(
    on: Standard,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    # These steps and their gradients are exact, or are binary32 sums and products.
    with unrouted():
        query, key, value = map(autocast, (query, key, value))
        check_dtype(query.dtype)
        if not query.dtype == key.dtype == value.dtype:
            raise InputError("attention got several dtypes: cast its operands to one dtype")
        if enable_gqa:
            heads = query.shape[-3]
            key, value = (
                x.unsqueeze(-3).expand(*x.shape[:-2], heads // x.shape[-3], -1, -1).flatten(-4, -3)
                for x in (key, value)
            )
        scores = on.multiply(query, key.mT, out_format=torch.float32)
        scores = scores * (1 / math.sqrt(query.shape[-1] or 1) if scale is None else scale)
        hidden = None
        if attn_mask is not None and attn_mask.dtype != torch.bool:
            check_dtype(attn_mask.dtype)
            scores, hidden = scores + attn_mask.float(), attn_mask.isneginf()
        elif attn_mask is not None:
            hidden = ~attn_mask
        if is_causal:
            future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
            hidden = future if hidden is None else hidden | future
        if hidden is None:
            weights = softmax(on, scores, -1, value.dtype)
        else:
            empty = hidden.all(-1, keepdim=True)
            scores = scores.masked_fill(hidden, -math.inf).masked_fill(empty, 0)
            weights = softmax(on, scores, -1, value.dtype).masked_fill(hidden, 0)
    weights = functional.dropout(weights, dropout_p) if dropout_p else weights
    with unrouted():
        return _weighted(on, weights, value, hidden)
