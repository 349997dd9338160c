"""Time `stdmm.torch.matmul` beside PyTorch's own product, and check it against the CPU."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

_SIZES = (64, 256, 1024, 4096)
_CHECKED = 4
"""The side of the corner of each result that is compared with the reference."""
_SECONDS, _MOST_RUNS = 0.5, 20
# The next size is 64 times the work.
_TOO_SLOW_TO_GROW = 0.4


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The median time of a call after the first, and its result. Reading that back waits for it."""
    d, times = call(), list[float]()
    d[0, 0].item()
    while sum(times) < _SECONDS and len(times) < _MOST_RUNS:
        start = time.perf_counter()
        call()[0, 0].item()
        times.append(time.perf_counter() - start)
    return statistics.median(times), d


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("--largest", type=int, default=_SIZES[-1], help="the last M = K = N")
    options = parser.parse_args()

    import torch

    import stdmm
    import stdmm.torch
    from stdmm.torch.tensors import to_array

    torch.manual_seed(0)
    profiles, wrong = ["exact", "blocked"], 0
    print("bfloat16, M = K = N, on", options.device)
    for size in (size for size in _SIZES if size <= options.largest):
        a, b = (torch.randn(size, size).bfloat16().to(options.device) for _ in "ab")
        native, _ = _timed(partial(torch.matmul, a, b))
        print(f"{size:5} torch.matmul {native * 1e3:10.3f} ms")
        for profile in list(profiles):
            seconds, d = _timed(partial(stdmm.torch.matmul, a, b, arithmetic=profile))
            corner = to_array(a[:_CHECKED]), to_array(b[:, :_CHECKED].contiguous())
            expected = stdmm.matmul(*corner, arithmetic=profile, engine="reference")
            wrong += int((to_array(d[:_CHECKED, :_CHECKED].contiguous()) != expected).sum())
            print(f"{size:5} {profile:12} {seconds * 1e3:10.3f} ms, {seconds / native:,.0f} times")
            if seconds > _TOO_SLOW_TO_GROW:
                profiles.remove(profile)
    print(f"{wrong} of the results that were checked differ from the reference.")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
