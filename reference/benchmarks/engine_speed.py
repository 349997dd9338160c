"""Time the fast engines, and print their tables in docs/evidence/speed.md."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
import threadpoolctl
import torch

import stdmm
from stdmm.arrays.codes import Array
from stdmm_conformance.files.markdown import table_lines

Row = Sequence[str]

SIDE = 1024
PROFILES = ("exact", "blocked")
COMPARED = (*PROFILES, "nvidia-hopper", "amd-cdna3")


class Bench:
    """Times work, taking the best of several runs after one that warms up."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        # One thread's CPU time is not inflated by other programs.
        self.clock = time.process_time if threads == 1 else time.perf_counter

    def seconds(self, work: Callable[[], object], runs: int = 3) -> float:
        work()
        times = []
        for _ in range(runs):
            start = self.clock()
            work()
            times.append(self.clock() - start)
        return min(times)

    def product(self, a: Any, b: Any, arithmetic: str, runs: int = 3, **options: Any) -> float:
        return self.seconds(partial(stdmm.matmul, a, b, arithmetic=arithmetic, **options), runs)

    def binary64(self, a: Array, b: Array, runs: int = 5) -> float:
        return self.seconds(partial(np.matmul, a.astype(np.float64), b.astype(np.float64)), runs)


def normal(format: str, *shape: int, axis: int = -1) -> Any:
    x = np.random.default_rng([*shape, -axis]).standard_normal(shape)
    return stdmm.quantize(x, format, axis=axis) if "fp4" in format else stdmm.convert(x, format)


@cache
def square(format: str, side: int = SIDE) -> tuple[Any, Any]:
    return normal(format, side, side), normal(format, side, side, axis=-2)


def hostile() -> Iterator[tuple[str, Array, Array, str]]:
    rng = np.random.default_rng(0)
    signs = rng.integers(0, 2, (2, SIDE, SIDE), np.uint16) << 15
    anywhere = (rng.integers(0, 0x7F80, signs.shape, np.uint16) | signs).view("bfloat16")

    def cancelling(a: Array, b: Array) -> tuple[Array, Array]:
        half, order = SIDE // 2, rng.permutation(SIDE)
        left, right = np.hstack([a[:, :half], -a[:, :half]]), np.vstack([b[:half], b[:half]])
        return np.ascontiguousarray(left[:, order]), right[order]

    yield "the whole exponent range", anywhere[0], anywhere[1], "binary32"
    # Nearly all of those results overflow, which is easy to certify.
    yield "the same, binary64 result", anywhere[0], anywhere[1], "binary64"
    yield "total cancellation", *cancelling(*square("bfloat16")), "binary32"
    yield "whole range and cancellation", *cancelling(*anywhere), "binary32"


def figure(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def warm_start(bench: Bench) -> float:
    command = [str(Path(sys.executable).with_name("stdmm")), "matmul", "[1,2;3,4]", "[5,6;7,8]"]
    command += ["--a-format", "bfloat16", "--b-format", "bfloat16"]

    def once(cache: str) -> float:
        # A warm start has Python's bytecode, even where the environment forbids writing it.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        start, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(command, check=True, capture_output=True, env=environment)
        return sum(os.times()[2:4]) - used if bench.threads == 1 else time.perf_counter() - start

    with tempfile.TemporaryDirectory() as cache:
        return min(once(cache) for _ in range(3))


def ratios(bench: Bench) -> Iterator[Row]:
    a, b = square("bfloat16")
    for profile in PROFILES:
        ratio = bench.product(a, b, profile, runs=5) / bench.binary64(a, b)
        yield f"`{profile}`", f"{figure(ratio)}x GEMM"
    for name, x, y, result in hostile():
        ratio = bench.product(x, y, "exact", runs=1, out_format=result) / bench.binary64(a, b)
        yield f"`exact`, {name}", f"{figure(ratio)}x GEMM"
    ours = bench.seconds(partial(stdmm.quantize, a, "mxfp4"))
    theirs = bench.seconds(peers.torchao_mxfp4(a))
    yield "MXFP4 quantization", f"{figure(theirs / ours)}x torchao's speed"
    yield "warm start of `stdmm matmul`", f"{figure(warm_start(bench))} s"


def large(bench: Bench) -> Iterator[Row]:
    for arithmetic in COMPARED[:3]:
        # The long run cannot pick its best moment, so neither does the short one.
        small = np.mean([bench.product(*square("bfloat16"), arithmetic, runs=1) for _ in range(4)])
        operands = square("bfloat16", 4 * SIDE)
        tracemalloc.start()
        start = bench.clock()
        result = stdmm.matmul(*operands, arithmetic=arithmetic)
        growth = float((bench.clock() - start) / 64 / small)
        extra = tracemalloc.get_traced_memory()[1] - result.nbytes
        tracemalloc.stop()
        yield f"`{arithmetic}`", f"{figure(growth)}x", figure(extra / 2**20)


def devices(bench: Bench) -> Iterator[Row]:
    for name, format, unit in peers.DEVICES:
        ours = SIDE**3 / bench.product(*square(format), name, runs=2)
        head = f"`{name}`", format, f"{ours / 1e6:.0f}"
        if unit is None:
            yield *head, "", ""
            continue
        tiles = peers.mmasim_tiles(unit(), format)
        theirs = max(count / bench.seconds(work, runs=2) for count, work in tiles)
        yield *head, f"{theirs / 1e6:.1f}", f"{figure(ours / theirs)}x"


def workloads() -> Iterator[tuple[str, Any, Any, dict[str, str]]]:
    for format in ("bfloat16", "binary16", "e4m3", "mxfp4", "binary32"):
        yield f"{SIDE} cubed, {format}", *square(format), {}
    options = {"out_format": "bfloat16"}
    weights = normal("bfloat16", 1536, 576)
    yield "1 x 576 by 576 x 1536", normal("bfloat16", 1, 576), weights.T, options
    for count, side in ((36, 64), (4096, 16)):
        stack = normal("bfloat16", count, side, side)
        yield f"{count} products of {side} cubed", stack, stack.mT, options
    try:
        x, weights = peers.model_tensors(256)
    except (ImportError, OSError) as error:
        print(f"{peers.LANGUAGE_MODEL} is left out: {error}", file=sys.stderr)
    else:
        yield f"SmolLM2 layer, {len(x)} x 576 by 576 x 1536", x, weights.T, options


def other_work(bench: Bench) -> Iterator[Row]:
    def cell(a: Any, b: Any, arithmetic: str, options: dict[str, Any]) -> str:
        try:
            return f"{1e3 * bench.product(a, b, arithmetic, **options):.1f}"
        except NotImplementedError:
            return ""

    for name, a, b, options in workloads():
        plain = [x.dequantize() if isinstance(x, stdmm.BlockScaled) else x for x in (a, b)]
        times = [cell(a, b, arithmetic, options) for arithmetic in COMPARED]
        yield name, f"{1e3 * bench.binary64(plain[0], plain[1]):.1f}", *times


def print_table(title: str, header: Row, rows: Iterable[Row]) -> None:
    print(f"\n{title}\n")
    for line in table_lines(header, rows):
        print(line, end="", flush=True)


def describe(threads: int) -> str:
    pools = threadpoolctl.threadpool_info()
    blas = [
        f"{p['internal_api']} {p.get('architecture')}" for p in pools if p["user_api"] == "blas"
    ]
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    clock = "1 thread, CPU time" if threads == 1 else f"{threads} threads, wall time"
    return f"{(names or [platform.machine()])[0]}; BLAS kernel: {', '.join(blas[:1])}; {clock}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for every program")
    parser.add_argument("--large", action="store_true", help="add 4096 cubed, and its memory")
    arguments = parser.parse_args()
    bench = Bench(arguments.threads)
    os.environ["NUMBA_NUM_THREADS"] = str(bench.threads)
    torch.set_num_threads(bench.threads)
    threadpoolctl.threadpool_limits(bench.threads)

    print(describe(bench.threads))
    header = "benchmark", "measured"
    print_table(f"{SIDE} cubed, bfloat16. GEMM is NumPy's binary64 matmul.", header, ratios(bench))
    if arguments.large:
        growth = "arithmetic", f"time a product, against {SIDE} cubed", "peak MiB"
        print_table(
            f"{4 * SIDE} cubed. Memory is that beyond operands and result.", growth, large(bench)
        )
    models = "model", "operands", "stdmm", "MMA-Sim", "ratio"
    print_table(f"Millions of products a second, at {SIDE} cubed.", models, devices(bench))
    columns = "workload", "GEMM", *(f"`{name}`" for name in COMPARED)
    print_table("Milliseconds. The format is bfloat16 unless named.", columns, other_work(bench))
    a, b = square("bfloat16")
    flint = bench.seconds(peers.flint_product(a, b, bench.threads), runs=1)
    ratio = flint / bench.product(a, b, "exact")
    print(f"\npython-flint takes {ratio:.1f}x as long as `exact`, for the integer product alone.")


if __name__ == "__main__":
    main()
