"""What the studies share: the model, the text, and forward passes that are made only once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from stdmm import InputError
from stdmm.torch.tensors import to_array
from stdmm_conformance.studies.mismatch.inputs import read_prompts
from stdmm_conformance.studies.mismatch.language_model import LanguageModel, Side, load
from stdmm_conformance.studies.mismatch.metrics import METRICS, MetricSums

NVIDIA, AMD = "nvidia-hopper", "amd-cdna3"
PASSAGES = Path(__file__).with_name("passages.txt")
LENGTH = 32


@dataclass(frozen=True)
class Pass:
    """The logits and the last hidden state, at every position."""

    logits: Tensor
    hidden: Tensor


def whole(model: LanguageModel, tokens: Tensor) -> Pass:
    """One forward pass over whole sequences, in whatever arithmetic is running."""
    output = model.forward(tokens, torch.ones_like(tokens), tokens.shape[1])
    return Pass(output.logits, output.hidden_states[-1])


def cells(reference: Tensor, target: Tensor, metrics: Sequence[str]) -> list[str]:
    """These metrics of two sets of logits, over the passages that both have."""
    totals = MetricSums()
    for ours, theirs in zip(reference, target, strict=False):
        totals.add_logits(to_array(ours), to_array(theirs))
    found = totals.metrics()
    return [found[name].text(METRICS[name][2]) for name in metrics]


class Bench:
    """A model and its passages. `quick` shrinks every sample, to check that a study runs."""

    def __init__(self, model_name: str, quick: bool) -> None:
        self.model_name, self._quick = model_name, quick
        self._passes: dict[str, Pass] = {}

    def size(self, full: int, quick: int) -> int:
        """The size of a sample, in a full run or a quick one."""
        return quick if self._quick else full

    @cached_property
    def model(self) -> LanguageModel:
        """The model, in bfloat16."""
        return load(self.model_name)

    @cached_property
    def passages(self) -> list[list[int]]:
        """The tokens of each. Passages 2n and 2n + 1 belong together."""
        passages = [self.model.encode(text) for text in read_prompts(PASSAGES)[: self.size(24, 4)]]
        if min(map(len, passages)) < LENGTH:
            raise InputError(
                f"a passage is under {LENGTH} of this model's tokens: use another model"
            )
        return passages

    @cached_property
    def tokens(self) -> Tensor:
        """The start of each passage."""
        return torch.tensor([passage[:LENGTH] for passage in self.passages])

    def run(self, arithmetic: str, count: int | None = None) -> Pass:
        """A pass over at least the first `count` passages, or over all of them."""
        tokens = self.tokens[:count]
        if arithmetic not in self._passes or len(self._passes[arithmetic].logits) < len(tokens):
            with Side(arithmetic).running():
                self._passes[arithmetic] = whole(self.model, tokens)
        return self._passes[arithmetic]
