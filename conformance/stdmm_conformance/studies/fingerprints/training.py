"""A small transformer, initialised from a seed and trained for twenty steps."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

WORDS, WIDTH, HEADS, LENGTH, BATCH, STEPS = 32, 32, 4, 12, 4, 20


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.RMSNorm(WIDTH, 1e-6)
        self.projections, self.mixing = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.projections(self.first_norm(x)).unflatten(-1, (3, HEADS, -1))
        attended = functional.scaled_dot_product_attention(
            *heads.permute(2, 0, 3, 1, 4), is_causal=True
        )
        x = x + self.mixing(attended.transpose(1, 2).flatten(2))
        return x + functional.dropout(self.down(functional.gelu(self.up(self.second_norm(x)))), 0.1)


def train(dtype: torch.dtype, device: str, checkpointed: bool) -> tuple[list[Tensor], list[float]]:
    """The weights, and each step's loss. The model learns to count in threes."""
    torch.manual_seed(0)
    with torch.device(device):
        model = nn.ModuleList([nn.Embedding(WORDS, WIDTH), _Layer(), nn.Linear(WIDTH, WORDS)])
    embedding, layer, head = model.to(dtype)
    optimizer, losses = torch.optim.AdamW(model.parameters(), lr=0.01), []
    run = partial(checkpoint, layer, use_reentrant=False) if checkpointed else layer
    for _ in range(STEPS):
        tokens = ((torch.randint(WORDS, (BATCH, 1)) + 3 * torch.arange(LENGTH + 1)) % WORDS).to(
            device
        )
        logits = head(run(embedding(tokens[:, :-1])))
        loss = functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        losses.append(loss.item())
    return list(model.parameters()), losses


def ways(dtype: torch.dtype, device: str) -> Iterator[tuple[str, list[Tensor]]]:
    """The weights, by each way of training."""
    for way, checkpointed in (("plain", False), ("checkpointed", True)):
        yield way, train(dtype, device, checkpointed)[0]
