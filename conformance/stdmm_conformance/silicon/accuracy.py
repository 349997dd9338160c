"""Errors on the dot products of a real model's linear layers, in bfloat16."""

from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import stdmm
from stdmm import InputError
from stdmm.arrays.codes import Array
from stdmm.devices import Model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TOKENS, _OUTPUTS = 16, 32
_TEXT = (
    "The ferry left the harbour at dawn, carrying 42 passengers and a crate of lemons. By noon the "
    "wind had turned, and the captain asked: how long will the crossing take, if we make 11 knots "
    "and the island lies 68 miles off? def hours(miles, knots): return miles / knots"
)


class Sample(NamedTuple):
    """Some of one layer's activations and weights, with what is needed to judge their product."""

    a: Array
    b: Array
    exact: Array
    unit: Array
    """2^-24 times the 2-norm of each result's products."""


def _sample(rng: np.random.Generator, activations: Array, weights: Array) -> Sample:
    a = rng.choice(activations, _TOKENS, replace=False).astype(ml_dtypes.bfloat16)
    b = rng.choice(weights, _OUTPUTS, replace=False).astype(ml_dtypes.bfloat16).T
    norms = np.sqrt(a.astype(np.float64) ** 2 @ b.astype(np.float64) ** 2)
    return Sample(a, b, stdmm.matmul(a, b, out_format="binary64"), norms * 2.0**-24)


def samples() -> list[Sample]:
    """One for each linear layer, from one pass over a fixed text."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    try:
        tokens = AutoTokenizer.from_pretrained(MODEL)(_TEXT, return_tensors="pt")
        model: Any = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    except OSError as error:
        raise InputError(f"cannot load {MODEL} ({error}): check the network, or HF_HOME") from None
    rng, found = np.random.default_rng(0), []

    def record(layer: Any, inputs: Any) -> None:
        found.append(_sample(rng, inputs[0][0].numpy(), layer.weight.detach().numpy()))

    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.register_forward_pre_hook(record)
    with torch.no_grad():
        model(**tokens)
    return found


def errors(layers: list[Sample], arithmetic: str | Model) -> tuple[float, float]:
    """The RMS error, and the mean error in magnitude, in each result's `unit`."""
    signed = [
        (stdmm.matmul(x.a, x.b, arithmetic=arithmetic) - x.exact) / np.copysign(x.unit, x.exact)
        for x in layers
    ]
    return float(np.sqrt(np.mean(np.square(signed)))), float(np.mean(signed))
