"""The remedies side by side: wider formats, and the standard."""

import copy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

import stdmm
from stdmm.core.formats import BINARY32
from stdmm.core.operation import PROFILES
from stdmm_conformance.files.markdown import table
from stdmm_conformance.studies.bench import AMD, LENGTH, NVIDIA, Bench, cells, whole
from stdmm_conformance.studies.mismatch.language_model import LanguageModel, Side
from stdmm_conformance.studies.results import Result

IN_TORCH = 2
"""The number of passages that the slow PyTorch implementation is given."""
_METRICS = ("equal_logits", "logit_mse", "kl", "top1")
_HEADINGS = ("logits with equal bits", "logit MSE", "KL, nats", "same top token")


def _cast(model: LanguageModel, dtype: torch.dtype, narrow_mlps: bool = False) -> LanguageModel:
    """A copy with its weights in another dtype. Buffers, such as rotary frequencies, stay."""
    network = copy.deepcopy(model.network)
    for name, parameter in network.named_parameters():
        if not (narrow_mlps and ".mlp." in name):
            parameter.data = parameter.data.to(dtype)
    mlps = [x for name, x in network.named_modules() if name.endswith(".mlp") and narrow_mlps]
    if narrow_mlps and not mlps:
        raise stdmm.InputError(f"{model.name} has no module named mlp: use another model")
    for module in mlps:
        module.register_forward_pre_hook(lambda _, args: (args[0].bfloat16(), *args[1:]))
        module.register_forward_hook(lambda _, args, output: output.to(dtype))
    return replace(model, network=network)


def _with_binary32(name: str) -> Any:
    """NVIDIA multiplies binary32 outside its tensor cores: assume AMD's chain of fused steps."""
    model, chain = stdmm.load_model(name), stdmm.load_model(AMD).select(BINARY32, BINARY32)
    return replace(model, instructions=(*model.instructions, chain))


def run(bench: Bench) -> Result:
    count = bench.size(12, 2)
    reference = bench.run(NVIDIA).logits[:count]

    def logits(model: LanguageModel, arithmetic: Any) -> Tensor:
        with Side(arithmetic).running():
            return whole(model, bench.tokens[:count]).logits

    alone = [[f"none: {AMD} in bfloat16", *cells(reference, bench.run(AMD).logits, _METRICS)]]
    both = []
    for name, dtype, narrow_mlps in [
        ("binary32 everywhere", torch.float32, False),
        ("binary32 but for the MLPs", torch.float32, True),
        ("binary16", torch.float16, False),
    ]:
        model = _cast(bench.model, dtype, narrow_mlps)
        target = logits(model, AMD)
        alone.append([name, *cells(reference, target, _METRICS)])
        if narrow_mlps or dtype != torch.float32:
            both.append(
                [name, count, *cells(logits(model, _with_binary32(NVIDIA)), target, _METRICS)]
            )
    for profile in PROFILES:
        target = bench.run(profile, count).logits
        alone.append([f"`{profile}`", *cells(reference, target, _METRICS)])
        other = bench.run(f"{profile}:torch", IN_TORCH).logits
        both.append(
            [f"`{profile}`, two implementations", IN_TORCH, *cells(target, other, _METRICS)]
        )
    return Result(
        [
            f"On the target alone, against {NVIDIA} in bfloat16; "
            f"{count} passages of {LENGTH} tokens:",
            table(("remedy", *_HEADINGS), alone),
            "On both sides:",
            table(("remedy", "passages", *_HEADINGS), both),
        ]
    )
