"""Count the 64-bit words that a rank hands to collectives, for each result of a shared product.

    python reference/benchmarks/rank_traffic.py

Four processes on this machine share K = 4096, through gloo. The data is normal and random.
"""

import multiprocessing
import os
import sys
import tempfile
from typing import Any
from unittest import mock

import torch
from torch import distributed

import stdmm.torch

RANKS, LENGTH, COLUMNS = 4, 4096, 512
CASES: list[tuple[int, torch.dtype, dict[str, Any]]] = [
    (256, torch.bfloat16, {"out_format": "bfloat16"}),
    (256, torch.float32, {"out_format": "binary32"}),
    (1, torch.float32, {"out_format": "binary32"}),
    (64, torch.bfloat16, {"arithmetic": "blocked", "split": LENGTH // RANKS}),
    (16, torch.float64, {"out_format": "binary64"}),
]


def measure(rank: int, store: str) -> None:
    """Run every case on one rank."""
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    distributed.init_process_group("gloo", f"file://{store}", world_size=RANKS, rank=rank)
    for rows, dtype, options in CASES:
        a, b = (torch.randn(n, LENGTH // RANKS, dtype=dtype) for n in (rows, COLUMNS))
        spies = {
            x: mock.Mock(wraps=getattr(distributed, x)) for x in ("all_reduce", "all_to_all_single")
        }
        with mock.patch.multiple(distributed, **spies):
            d = stdmm.torch.matmul(a, b.T, group=distributed.group.WORLD, **options)
        sent = sum(call.args[0].nbytes for spy in spies.values() for call in spy.call_args_list)
        if rank == 0:
            print(f"{rows} x {COLUMNS}, {dtype}, {options}: {sent / 8 / d.numel():.2f} words")
    distributed.destroy_process_group()


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        start = multiprocessing.get_context("fork").Process
        ranks = [start(target=measure, args=(n, f"{folder}/store")) for n in range(RANKS)]
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join()
    return int(any(rank.exitcode for rank in ranks))


if __name__ == "__main__":
    sys.exit(main())
