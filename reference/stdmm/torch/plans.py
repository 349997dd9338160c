"""How a product is cut into tiles on each kind of device. No plan changes a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import product
from math import isqrt

import torch

Tile = tuple[slice, slice, slice]
"""Matrices, rows and columns."""


@dataclass(frozen=True)
class Plan:
    """The sizes that bound a product's memory."""

    results: int
    """The most results in a tile."""
    long_results: int
    """The most results that are held as exact numbers at once."""
    elements: int
    """The most elements of one operand that are decoded at once, unless one line has more."""
    int8: bool = False
    """Whether products of int8 slices are quicker than one of binary64."""

    def tiles(self, shape: tuple[int, ...], length: int, results: int) -> list[Tile]:
        """Tiles of at most so many results, which cover (matrices, M, N), for K = `length`."""
        results, lines = max(results, 1), max(self.elements // length, 1)
        columns = min(shape[2], lines, results // min(shape[1], lines, isqrt(results)))
        rows = min(shape[1], lines, results // columns)
        matrices = max(min(results // (rows * columns), lines // max(rows, columns)), 1)
        cuts = [
            [slice(start, start + step) for start in range(0, size, step)]
            for size, step in zip(shape, (matrices, rows, columns), strict=True)
        ]
        return list(product(cuts[0], cuts[1], cuts[2]))


_GPU = Plan(1 << 24, 1 << 18, 1 << 25)
PLANS = {"cpu": Plan(1 << 16, 1 << 14, 1 << 19), "gpu": _GPU, "int8": replace(_GPU, int8=True)}
_forced: ContextVar[Plan | None] = ContextVar("plan", default=None)


def plan_for(device: torch.device) -> Plan:
    """The plan that suits a device."""
    if (plan := _forced.get()) is not None:
        return plan
    if device.type == "cuda" and torch.version.hip is None:
        major, minor = torch.cuda.get_device_capability(device)
        # NVIDIA's generations that have int8 tensor cores and little binary64.
        if (major == 8 and minor > 0) or major == 12:
            return PLANS["int8"]
    return PLANS["cpu" if device.type == "cpu" else "gpu"]


@contextmanager
def forced(plan: Plan) -> Iterator[None]:
    """Follow one plan on every device, so that a CPU can test what a GPU would do."""
    token = _forced.set(plan)
    try:
        yield
    finally:
        _forced.reset(token)
