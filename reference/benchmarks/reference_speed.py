"""The reference's products a second, and its memory as K grows.

Run: python reference/benchmarks/reference_speed.py
"""

import sys
import time
import tracemalloc

import numpy as np

import stdmm
from stdmm.arrays.codes import Array
from stdmm_conformance.files.markdown import table

TARGET = 200_000
FORMATS = ("bfloat16", "binary16", "e4m3", "binary32")


def operands(format: str, side: int, length: int) -> tuple[Array, Array]:
    """Normal random values, `side` by `length` and `length` by `side`."""
    values = np.random.default_rng(0).normal(size=(2, side, length))
    a, b = stdmm.convert(values, format)
    return a, b.T


def products_a_second(format: str, profile: str) -> float:
    """The best of five runs, in CPU time."""
    a, b = operands(format, 8, 1024)
    times = []
    for _ in range(5):
        start = time.process_time()
        stdmm.matmul(a, b, arithmetic=profile, engine="reference")
        times.append(time.process_time() - start)
    return a.size * b.shape[1] / min(times)


def peak_bytes(profile: str, length: int) -> int:
    """Beyond the inputs, and beyond the bounded table of decoded codes that a first call fills."""
    a, b = operands("bfloat16", 1, length)
    stdmm.matmul(a, b, arithmetic=profile, engine="reference")
    tracemalloc.start()
    stdmm.matmul(a, b, arithmetic=profile, engine="reference")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> int:
    """Print both tables. Exit with 1 if bfloat16 misses the target in either profile."""
    profiles = "exact", "blocked"
    speeds = {format: [products_a_second(format, x) for x in profiles] for format in FORMATS}
    rows = ([format, *(f"{round(x, -3):,.0f}" for x in own)] for format, own in speeds.items())
    print(table(["operands", "exact, products a second", "blocked"], rows))
    rows = ([f"{k:,}", *(f"{peak_bytes(x, k):,}" for x in profiles)] for k in (1_000, 100_000))
    print(table(["K", "exact, peak bytes", "blocked"], rows), end="")
    return int(min(speeds["bfloat16"]) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
