"""What the width of `blocked`'s window changes: blocks left uncut, the error, and the time."""

import importlib.util
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import stdmm
from stdmm.arrays.codes import Array
from stdmm.arrays.factors import read_factors
from stdmm.core.blocked import NO_EXPONENT, WINDOW_BITS, block_length
from stdmm.engines.cpu import blocked, panels
from stdmm.engines.problem import Problem
from stdmm.ops.request import build_problem
from stdmm_conformance.files.markdown import table
from stdmm_conformance.studies.bench import Bench
from stdmm_conformance.studies.mismatch.language_model import load
from stdmm_conformance.studies.overrides import Overrides
from stdmm_conformance.studies.results import Result

Pair = tuple[Tensor, Tensor]

_WINDOWS = (WINDOW_BITS, 25, 21, 29, 42)
_FORWARD, _INPUTS, _WEIGHTS = "forward", "gradient of inputs", "gradient of weights"
_LINEAR = ("linear, forward", f"linear, {_INPUTS}", f"linear, {_WEIGHTS}")
_OTHERS = (f"logits, {_INPUTS}", f"logits, {_WEIGHTS}", "attention, forward", "attention, backward")
# A gradient is always the first operand.
_ROWS = [
    *((kind, "bfloat16", "bfloat16") for kind in (*_LINEAR, *_OTHERS)),
    *((kind, "binary16", "binary16") for kind in _LINEAR),
    (_LINEAR[0], "e4m3", "e4m3"),
    *((kind, "e5m2", "e4m3") for kind in _LINEAR[1:]),
]
_TOP_EXPONENTS = {"binary16": 15, "e5m2": 15, "e4m3": 8}
_SIDE = 128
_EVERY = 8
"""Blocks are counted in every eighth row and column of a tile."""


class Measures(NamedTuple):
    """For each window."""

    uncut: list[float]
    error: list[float]
    seconds: list[float]


def training_products(model_name: str, tokens: Tensor) -> dict[str, list[Pair]]:
    """The operands of the products of one forward and backward pass in binary32, by kind."""
    network = load(model_name, "binary32").network
    seen: list[tuple[Tensor, Tensor, Tensor]] = []

    def noted(a: Tensor, b: Tensor, result: Tensor) -> Tensor:
        if result.requires_grad:
            seen.append((a.detach(), b.detach(), result))
        return result

    layers: dict[Any, Callable[..., Tensor]] = {
        functional.linear: lambda func, x, w, *bias: noted(
            x.flatten(0, -2), w.T, func(x, w, *bias)
        ),
        torch.addmm: lambda func, bias, x, w: noted(x, w, func(bias, x, w)),
        torch.matmul: lambda func, a, b: noted(a, b, func(a, b)),
    }
    network.set_attn_implementation("eager")
    with Overrides(torch.matmul, layers):
        loss = network(tokens[None], labels=tokens[None]).loss
    gradients = torch.autograd.grad(loss, [result for *_, result in seen])
    kinds = defaultdict(list)
    for (a, b, result), gradient in zip(seen, gradients, strict=True):
        gradient = gradient.reshape(*a.shape[:-1], -1)
        layer = "attention" if a.ndim > 2 else "logits" if result is seen[-1][2] else "linear"
        pairs = {_FORWARD: (a, b), _INPUTS: (gradient, b.mT), _WEIGHTS: (gradient.mT, a)}
        for step, pair in pairs.items():
            is_merged = layer == "attention" and step != _FORWARD
            kinds[f"{layer}, {'backward' if is_merged else step}"].append(pair)
    return kinds


def _sampled(
    pairs: list[Pair], formats: list[str], total: int, rng: np.random.Generator
) -> Iterator[list[Array]]:
    """Adjacent rows of a and adjacent columns of b, until their K adds up to `total`."""

    def lines(matrices: Tensor, head: int, format: str) -> Array:
        matrix = matrices.reshape(-1, *matrices.shape[-2:])[head].numpy()
        start = rng.integers(max(len(matrix) - _SIDE, 0) + 1)
        shift = 0
        if format in _TOP_EXPONENTS:
            shift = _TOP_EXPONENTS[format] - np.frexp(max(matrix.max(), -matrix.min()))[1]
        return stdmm.convert(np.ldexp(matrix[start : start + _SIDE], shift), format)

    while total > 0:
        a, b = pairs[rng.integers(len(pairs))]
        total -= a.shape[-1]
        head = int(rng.integers(a.shape[:-2].numel()))
        yield [lines(a, head, formats[0]), lines(b.mT, head, formats[1]).T]


def needed_windows(a: Array, b: Array, length: int) -> Array:
    """The least window that cuts nothing, for each block of a @ b that has a nonzero product."""

    def places(lines: Array) -> tuple[Array, Array]:
        x = np.pad(lines.astype(np.float64), ((0, 0), (0, -lines.shape[1] % length)))
        fraction, exponent = np.frexp(x.reshape(len(x), -1, length))
        whole = np.ldexp(fraction, 24).astype(np.int32)
        lowest = exponent - 25 + np.frexp(whole & -whole)[1]
        far = 2 * NO_EXPONENT
        return np.where(whole, exponent - 1, far), np.where(whole, lowest, -far)

    (a_top, a_last), (b_top, b_last) = places(a), places(b.T)
    top, last = (a_top[:, None] + b_top).max(-1), (a_last[:, None] + b_last).min(-1)
    return np.asarray((top - last)[top > NO_EXPONENT])


@cache
def _engine(window: int) -> Any:
    """A copy of the engine's module, so that the real one never has another window."""
    spec: Any = blocked.__spec__
    copy: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(copy)
    copy.WINDOW_BITS = window
    return copy


def product(problem: Problem, window: int) -> tuple[Array, float]:
    """The binary32 result of `blocked` with this window, and the CPU time that it took."""
    program = _engine(window).program(problem.a, problem.b)
    codes, start = np.empty(problem.shape, np.uint32), time.process_time()
    panels.matmul(problem, program, codes)
    return codes.view(np.float32), time.process_time() - start


def _measured(samples: Iterator[list[Array]], windows: list[int], repeats: int) -> Measures:
    needed, errors, seconds = [], [], []
    for a, b in samples:
        problem = build_problem(read_factors(a, b, None, None), arithmetic="blocked")
        length = block_length(problem.a.format, problem.b.format)
        needed.append(needed_windows(a[::_EVERY], b[:, ::_EVERY], length))
        runs = [[product(problem, window) for window in windows] for _ in range(repeats)]
        seconds.append(np.min([[taken for _, taken in run] for run in runs], axis=0))
        true = stdmm.matmul(a, b, out_format="binary64")
        unit = np.sqrt(a.astype(np.float64) ** 2 @ b.astype(np.float64) ** 2) * 2.0**-24
        errors.append([(result - true)[unit > 0] / unit[unit > 0] for result, _ in runs[0]])
    return Measures(
        [float(np.mean(np.concatenate(needed) <= window)) for window in windows],
        list(np.sqrt(np.mean(np.concatenate(errors, axis=1) ** 2, axis=1))),
        list(np.sum(seconds, axis=0)),
    )


def run(bench: Bench) -> Result:
    tokens = torch.tensor([x for passage in bench.passages for x in passage][: bench.size(256, 48)])
    kinds, rng = training_products(bench.model_name, tokens), np.random.default_rng(0)
    windows = sorted(_WINDOWS[: bench.size(len(_WINDOWS), 2)])
    total, uncut, errors, times = bench.size(32768, 1), [], [], []
    for kind, *formats in _ROWS:
        if not kinds[kind]:
            raise stdmm.InputError(f"{bench.model_name} has no product ({kind}): use another model")
        found = _measured(_sampled(kinds[kind], formats, total, rng), windows, bench.size(3, 1))
        label = [" × ".join(dict.fromkeys(formats)), kind]
        standard = found.seconds[windows.index(WINDOW_BITS)]
        uncut.append([*label, *(f"{x:.1%}" for x in found.uncut)])
        errors.append([*label, *(f"{x:.2f}" for x in found.error)])
        times.append([*label, *(f"{x / standard:.2f}" for x in found.seconds)])
    headings = ["operands", "products", *(f"{window} bits" for window in windows)]
    return Result(
        [
            f"`{bench.model_name}`, on {len(tokens)} tokens. For each row, tiles of up to "
            f"{_SIDE} by {_SIDE} results are drawn at random until their K adds up to {total:,}.",
            "Blocks from which nothing is cut, of those that have a nonzero product:",
            table(headings, uncut),
            "RMS error, in units of $2^{-24}$ times the 2-norm of a result's products:",
            table(headings, errors),
            f"CPU time of the engine, as a ratio to its time with {WINDOW_BITS} bits:",
            table(headings, times),
        ]
    )
