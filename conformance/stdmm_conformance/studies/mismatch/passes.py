"""Running a model: greedy responses, and the scores of a question's choices."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from stdmm_conformance.studies.mismatch.language_model import LanguageModel, Side, cache_of, padded

Choices = tuple[list[int], list[list[int]]]
"""The tokens of a question, and of each choice."""


@dataclass(frozen=True)
class Responses:
    """What a model gave while decoding. Every tensor starts with (prompts, steps)."""

    tokens: Tensor
    logits: Tensor
    hidden: Tensor
    """Then (layers + 1, width)."""
    experts: Tensor | None
    """Then (layers, chosen)."""


@contextmanager
def _chosen_experts(network: Any) -> Iterator[list[Tensor]]:
    """Collects the indices that each layer hands to its experts."""
    chosen: list[Tensor] = []

    def note(module: Any, args: Any, kwargs: Any) -> None:
        given = [x for x in (*args, *kwargs.values()) if isinstance(x, Tensor) and x.ndim > 1]
        chosen.extend([x for x in given if x.dtype in (torch.int32, torch.int64)][:1])

    with ExitStack() as hooks:
        for name, module in network.named_modules():
            if name.endswith(".experts"):
                hooks.enter_context(module.register_forward_pre_hook(note, with_kwargs=True))
        yield chosen


def respond(
    model: LanguageModel,
    side: Side,
    prompts: Sequence[list[int]],
    steps: int,
    forced: Tensor | None = None,
    advance: Callable[[], None] = lambda: None,
) -> Responses:
    """Decode greedily. With `forced`, those tokens are fed back in place of the model's own.

    Up to their first difference, that is also the response that the model would give if free.
    """
    tokens, mask = padded(prompts)
    cache, logits, hidden, experts = None, [], [], []
    for step in range(steps):
        with side.running(), _chosen_experts(model.network) as chosen:
            output = model.forward(tokens, mask, 1, cache)
        cache = cache_of(output)
        logits.append(output.logits[:, -1].clone())
        hidden.append(torch.stack([state[:, -1] for state in output.hidden_states], 1))
        if chosen:
            last = [x.reshape(len(prompts), -1, x.shape[-1])[:, -1] for x in chosen]
            experts.append(torch.stack(last, 1))
        following = logits[-1].argmax(-1) if forced is None else forced[:, step]
        tokens = torch.cat([tokens, following[:, None]], 1)
        mask = torch.cat([mask, torch.ones_like(mask[:, :1])], 1)
        advance()
    stacked = torch.stack(logits, 1)
    routes = torch.stack(experts, 1) if experts else None
    return Responses(stacked.argmax(-1), stacked, torch.stack(hidden, 1), routes)


def choose(model: LanguageModel, side: Side, questions: Sequence[Choices]) -> list[int]:
    """For each question, the choice whose tokens have the highest mean log-probability."""
    # Choices of one token all read the same row.
    rows = list(dict.fromkeys((*text, *x[:-1]) for text, choices in questions for x in choices))
    longest = max(len(choice) for _, choices in questions for choice in choices)
    with side.running():
        logits = model.forward(*padded(rows), longest).logits

    def score(text: list[int], choice: list[int]) -> float:
        row = logits[rows.index((*text, *choice[:-1])), -len(choice) :].double().log_softmax(-1)
        return float(row[range(len(choice)), choice].mean())

    scores = [[score(text, choice) for choice in choices] for text, choices in questions]
    return [row.index(max(row)) for row in scores]
