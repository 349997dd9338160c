"""Time `stdmm.ops` against PyTorch on the same threads, for docs/evidence/speed.md.

It exits with 1 if a ratio is above its limit. The smaller tensor fits in the cache; for the larger,
both libraries also wait for fresh memory.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from stdmm import ops
from stdmm.engines.cpu.threads import THREADS
from stdmm.torch.tensors import FORMATS, to_array
from stdmm_conformance.files.markdown import table

ROWS, COLUMNS = (1024, 8192), 1024
LIMITS = {torch.float32: 4.0, torch.bfloat16: 2.0, torch.float16: 2.0}
Call = Callable[[], Any]


def _cases(rows: int) -> Iterator[tuple[str, torch.dtype, Call, Call]]:
    generator = torch.Generator().manual_seed(0)
    x, (w, b) = (torch.randn(n, COLUMNS, generator=generator) * 2 for n in (rows, 2))
    natives = {"exp": torch.exp, "silu": functional.silu, "gelu": functional.gelu}
    for dtype in LIMITS:
        for name, native in natives.items():
            given = x.to(dtype)
            yield name, dtype, partial(getattr(ops, name), to_array(given)), partial(native, given)
    softmaxes = {
        "softmax": x,
        "softmax, half masked": x.masked_fill(torch.rand(x.shape) < 0.5, -np.inf),
        "softmax, constant rows": x[:, :1].expand_as(x).contiguous(),
    }
    for name, given in softmaxes.items():
        yield name, x.dtype, partial(ops.softmax, given.numpy()), partial(given.softmax, -1)
    norms = {"layer_norm": x, "layer_norm, constant rows": softmaxes["softmax, constant rows"]}
    for name, given in norms.items():
        ours = partial(ops.layer_norm, given.numpy(), w.numpy(), b.numpy(), eps=1e-5)
        yield name, x.dtype, ours, partial(functional.layer_norm, given, [COLUMNS], w, b)


def _best(call: Call, repeats: int) -> float:
    time.sleep(0.02)  # The other library's idle threads spin for a while.
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> int:
    """Run the benchmark."""
    torch.set_num_threads(THREADS)
    lines: dict[tuple[str, str], list[str]] = {}
    missed = False
    for rows in ROWS:
        for name, dtype, ours, native in _cases(rows):
            rounds = [
                [_best(call, 10_000 // rows + 2) for call in (ours, native)] for _ in range(3)
            ]
            own, theirs = np.min(rounds, 0) * 1e9 / (rows * COLUMNS)
            missed |= own > LIMITS[dtype] * theirs
            cells = lines.setdefault((name, FORMATS[dtype].name), [])
            cells += [f"{own:.1f}", f"{own / theirs:.1f}x"]
    headings = [x for rows in ROWS for x in (f"{rows} rows, ns", "against PyTorch")]
    print(f"Rows of {COLUMNS} values, on {THREADS} threads. The time is for one value.")
    print(table(["Operation", "Format", *headings], [[*k, *v] for k, v in lines.items()]), end="")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
