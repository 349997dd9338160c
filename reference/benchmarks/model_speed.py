"""Time SmolLM2-135M under `reproducible` against native binary32 PyTorch, in one run.

It prints a table, and exits with 1 if a ratio is above its limit.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import Any

import torch

import stdmm.torch
from stdmm_conformance.files.markdown import table
from stdmm_conformance.studies.fingerprints.pretrained import load

PROMPT, GENERATED, ROUNDS = 256, 16, 4
TOKENS = (torch.arange(PROMPT) * 977 % 40_000)[None]
BLOCKS: list[Callable[[], Any]] = [nullcontext, stdmm.torch.reproducible]


def prefill(model: Any) -> None:
    """All logits of a prompt."""
    model(TOKENS)


def generation(model: Any) -> None:
    """Greedy, from a short prompt."""
    model.generate(
        TOKENS[:, :1], min_new_tokens=GENERATED, max_new_tokens=GENERATED, do_sample=False
    )


def _seconds(work: Callable[[], None], block: Callable[[], Any]) -> float:
    time.sleep(0.2)  # The other side's idle threads spin for a while.
    start = time.perf_counter()
    with block(), torch.no_grad():
        work()
    return time.perf_counter() - start


def _peak_mebibytes(side: int) -> float:
    model = load("smollm2", torch.float32, "cpu")
    for work in (prefill, generation):
        _seconds(partial(work, model), BLOCKS[side])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> int:
    """Run the benchmark."""
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        figures = {("peak memory, MiB", 1.5): list(pool.map(_peak_mebibytes, range(2)))}
    model = load("smollm2", torch.float32, "cpu")
    for label, limit, work, count in (
        (f"prefill of {PROMPT} tokens, ms", 3.5, prefill, 1),
        ("generation, ms a token", 3.0, generation, GENERATED),
    ):
        rounds = [
            [_seconds(partial(work, model), block) for block in BLOCKS] for _ in range(ROUNDS)
        ]
        figures[label, limit] = [min(side) * 1000 / count for side in zip(*rounds, strict=True)]
    rows = [
        [label, f"{native:.0f}", f"{ours:.0f}", f"{ours / native:.2f}x"]
        for (label, _), (native, ours) in figures.items()
    ]
    print(table(["", "native", "`reproducible`", "ratio"], rows), end="")
    return int(any(ours > limit * native for (_, limit), (native, ours) in figures.items()))


if __name__ == "__main__":
    sys.exit(main())
