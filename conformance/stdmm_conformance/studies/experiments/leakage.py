"""The model's loss with MXFP4 attention: plain, and with the causal product."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import stdmm
from stdmm.arrays.codes import Array
from stdmm.torch.gradients import Multiply
from stdmm.torch.tensors import from_array, to_array
from stdmm_conformance.files.markdown import table
from stdmm_conformance.studies.bench import LENGTH, Bench, whole
from stdmm_conformance.studies.leak.plain import plain_causal_matmul
from stdmm_conformance.studies.mismatch.language_model import Side
from stdmm_conformance.studies.mismatch.metrics import estimate
from stdmm_conformance.studies.overrides import Overrides
from stdmm_conformance.studies.results import Result

_OPTIONS: dict[str, Any] = {"format": "mxfp4", "arithmetic": "blocked", "out_format": "bfloat16"}


def _in_turn(product: Callable[..., Array], p: Array, v: Array) -> Array:
    """Each row from the tokens up to its own, which is all that a decoder has."""
    rows = [
        product(p[..., row : row + 1, : row + 1], v[..., : row + 1, :], offset=row, **_OPTIONS)
        for row in range(p.shape[-2])
    ]
    return np.concatenate(rows, -2)


def mxfp4_attention(product: Callable[..., Array], token_by_token: bool) -> Multiply:
    """Attention's products. Q and K are quantized along the head's axis, which leaks nothing."""

    def multiply(a: Tensor, b: Tensor, out_format: torch.dtype | None = None) -> Tensor:
        x, y = to_array(a), to_array(b)
        if out_format is not None:
            q, k = stdmm.quantize(x, "mxfp4"), stdmm.quantize(y, "mxfp4", axis=-2)
            return from_array(stdmm.matmul(q, k, arithmetic="blocked"))
        if token_by_token:
            return from_array(_in_turn(product, x, y))
        return from_array(product(x, y, offset=x.shape[-1] - x.shape[-2], **_OPTIONS))

    return multiply


def run(bench: Bench) -> Result:
    pairs = zip(bench.passages[::2], bench.passages[1::2], strict=True)
    tokens = torch.tensor([(x + y)[: bench.size(2 * LENGTH, LENGTH + 4)] for x, y in pairs])

    def losses(multiply: Multiply | None) -> Tensor:
        with (
            Side("blocked").running() as routing,
            Overrides(multiply or partial(routing._multiply, "attention"), {}),
        ):
            logits = whole(bench.model, tokens).logits
        each = zip(logits[:, :-1], tokens[:, 1:], strict=True)
        return torch.stack(
            [functional.cross_entropy(x.double(), y, reduction="none") for x, y in each]
        )

    def mean(values: Tensor) -> str:
        return estimate([(float(row.sum()), len(row)) for row in values]).text()

    rows = [["unquantized", mean(losses(None)), "", "", ""]]
    for name, product in [
        ("plain MXFP4", plain_causal_matmul),
        ("causal MXFP4", stdmm.causal_matmul),
    ]:
        at_once, in_turn = (losses(mxfp4_attention(product, flag)) for flag in (False, True))
        differing = f"{int((at_once != in_turn).sum())} of {at_once.numel()}"
        rows.append([name, mean(at_once), mean(in_turn), mean(in_turn - at_once), differing])
    headings = "attention", "whole", "token by token", "difference", "tokens whose loss differs"
    caption = f"Loss in nats a token; {len(tokens)} sequences of {tokens.shape[1]} tokens."
    return Result([caption, table(headings, rows)])
