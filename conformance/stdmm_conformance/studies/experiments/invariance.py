"""Whether the standard's bits survive a change of implementation, threads, batch or schedule."""

import os
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import Tensor

from stdmm import InputError
from stdmm.core.operation import PROFILES
from stdmm.torch.tensors import from_array, to_array
from stdmm_conformance.files.markdown import table
from stdmm_conformance.files.tensors import read_tensors, write_tensors
from stdmm_conformance.studies.bench import LENGTH, Bench, cells, whole
from stdmm_conformance.studies.experiments.remedies import IN_TORCH
from stdmm_conformance.studies.mismatch.language_model import Side, cache_of
from stdmm_conformance.studies.mismatch.metrics import same_bits
from stdmm_conformance.studies.outside import Widened
from stdmm_conformance.studies.results import Result

_COUNT = 4


def _on_threads(bench: Bench, threads: int) -> dict[str, Tensor]:
    """Each profile's logits, from a new process, since thread pools are sized at the start."""
    pools = {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
    environment = os.environ | pools | {"OMP_WAIT_POLICY": "passive", "MKL_DYNAMIC": "false"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "logits.safetensors"
        command = [sys.executable, "-m", __name__, bench.model_name, str(path)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"the run on {threads} threads failed: {done.stderr.strip()[-300:]}")
        return {name: from_array(logits) for name, logits in read_tensors(path).items()}


def _evaluate(bench: Bench, token_by_token: bool, widened: Widened | None) -> Tensor:
    tokens, cache, logits = bench.tokens[:_COUNT], None, []
    with (
        Side("blocked").running() as routing,
        widened.overrides(routing) if widened else nullcontext(),
    ):
        if not token_by_token:
            return whole(bench.model, tokens).logits
        for stop in range(1, LENGTH + 1):
            so_far = tokens[:, :stop]
            output = bench.model.forward(so_far, torch.ones_like(so_far), 1, cache)
            cache = cache_of(output)
            logits.append(output.logits[:, -1])
    return torch.stack(logits, 1)


def _row(change: str, profile: str, ours: Tensor, theirs: Tensor) -> list[str]:
    differing = ~same_bits(to_array(ours[: len(theirs)]), to_array(theirs))
    counts = (
        f"{differing.any((1, 2)).sum()} of {len(theirs)}",
        f"{differing.sum():,} of {differing.size:,}",
    )
    return [change, f"`{profile}`", *counts, *cells(ours, theirs, ["logit_mse"])]


def run(bench: Bench) -> Result:
    batch, usual = bench.size(12, _COUNT), torch.get_num_threads()
    threads = 3 if usual == 1 else 1
    threaded, rows = _on_threads(bench, threads), []
    for profile in PROFILES:
        ours = bench.run(profile, batch).logits
        with Side(profile).running():
            alone = torch.cat([whole(bench.model, x[None]).logits for x in bench.tokens[:_COUNT]])
        in_torch = bench.run(f"{profile}:torch", IN_TORCH).logits
        rows += [
            _row("the PyTorch implementation", profile, ours, in_torch),
            _row(f"threads: {threads}, not {usual}", profile, ours, threaded[profile]),
            _row(f"batches of 1, not {len(ours)}", profile, ours, alone),
        ]
    ours, widened = bench.run("blocked", batch).logits, Widened()
    wide = _evaluate(bench, False, widened)
    rows += [
        _row("token by token, with a cache", "blocked", ours, _evaluate(bench, True, None)),
        _row("the same, both sides widened", "blocked", wide, _evaluate(bench, True, Widened())),
        _row("one side widened", "blocked", ours, wide),
    ]
    headings = "what changes", "profile", "passages that differ", "logits that differ", "logit MSE"
    return Result(
        [
            table(headings, rows),
            f"PyTorch's results against the widened ones, on {_COUNT} passages of {LENGTH} tokens:",
            table(("operation", "nonzero results that differ"), widened.rows()),
        ]
    )


if __name__ == "__main__":
    child = Bench(sys.argv[1], quick=True)
    write_tensors(sys.argv[2], {x: to_array(child.run(x, _COUNT).logits) for x in PROFILES})
