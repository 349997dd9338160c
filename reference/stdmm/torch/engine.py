"""A checked product, tile by tile on one device (clauses 5 and 9)."""

from itertools import product
from math import nan

import torch
from torch import Tensor

from stdmm.arrays.codes import Factor, to_float
from stdmm.core.formats import BINARY32, INT32, INTEGERS
from stdmm.core.values import FINITE, Value, is_zero
from stdmm.engines.problem import Problem
from stdmm.torch import blocked, exact
from stdmm.torch.bits import SIGNED, decode
from stdmm.torch.lines import Lines
from stdmm.torch.numbers import Exact
from stdmm.torch.projection import project
from stdmm.torch.tensors import TORCH_DTYPES, upload

# The most results in a tile, and the most elements of one operand unless a single line has more.
_RESULTS, _ELEMENTS = 1 << 14, 1 << 18

_Tile = tuple[slice, slice, slice]


def _stacked(x: Tensor, problem: Problem) -> Tensor:
    return x.expand(*problem.shape[:-2], -1, -1).reshape(problem.matrices, *x.shape[-2:])


def _lines(factor: Factor, codes: Tensor | None, problem: Problem, device: torch.device) -> Lines:
    codes = upload(factor.codes, device) if codes is None else codes
    scales = factor.scale_codes
    scale_codes = None if scales is None else _stacked(upload(scales, device), problem)
    return Lines(_stacked(codes, problem), factor.format, factor.scaled, scale_codes)


def _tiles(shape: tuple[int, ...], length: int, device: torch.device) -> list[_Tile]:
    growth = 1 if device.type == "cpu" else 16
    results, lines = _RESULTS * growth, max(_ELEMENTS * growth // max(length, 1), 1)
    rows = min(shape[1], lines, 128 * growth)
    columns = min(shape[2], lines, results // rows)
    matrices = max(min(results // (rows * columns), lines // max(rows, columns)), 1)
    cuts = [
        [slice(start, start + step) for start in range(0, size, step)]
        for size, step in zip(shape, (matrices, rows, columns), strict=True)
    ]
    return list(product(cuts[0], cuts[1], cuts[2]))


class _Product:
    """One problem's tensors."""

    def __init__(self, problem: Problem, a: Lines, b: Lines, device: torch.device) -> None:
        self.problem, self.a, self.b, self.device = problem, a, b, device
        given = {"c": problem.c, "alpha": problem.alpha, "bias": problem.bias}
        self.terms = {
            name: (_stacked(upload(term.codes, device), problem), term.format)
            for name, term in given.items()
            if term is not None and not (name == "bias" and is_zero(problem.beta))
        }

    def _term(self, name: str, tile: _Tile) -> Tensor:
        codes, format = self.terms[name]
        return decode(codes[tile], format)

    def _tensor_scale(self, code: int) -> Exact:
        value = decode(torch.full((1, 1, 1), code, device=self.device), BINARY32)
        return Exact.of(value.masked_fill(value.isinf(), nan))

    def _scalar(self, x: Value) -> Exact:
        digit = (-x.significand if x.negative else x.significand) if x.kind == FINITE else 0
        digits, exponents = torch.tensor([digit, x.exponent], device=self.device).view(
            2, 1, 1, 1, 1
        )
        special = 0.0 if x.kind == FINITE else to_float(x)
        return Exact(digits, exponents, digits[0].double().fill_(special))

    def _epilogue(self, x: Exact, tile: _Tile) -> Exact:
        for code in (self.problem.a.tensor_scale_code, self.problem.b.tensor_scale_code):
            if code is not None:
                x = x * self._tensor_scale(code)
        if "alpha" in self.terms:
            x = x * Exact.of(self._term("alpha", tile))
        if "bias" in self.terms:
            x = x + Exact.of(self._term("bias", tile)) * self._scalar(self.problem.beta)
        return x

    def codes(self, tile: _Tile) -> Tensor:
        """The results of one tile."""
        attributes = self.problem.attributes
        a, b = self.a[tile[0], tile[1]], self.b[tile[0], tile[2]]
        if "c" in self.terms:
            c = self._term("c", tile)
        else:
            c = a.codes.new_zeros((*a.codes.shape[:2], b.codes.shape[1]), dtype=torch.float64)
        if a.format in INTEGERS and b.format in INTEGERS:
            # Products are under 2^16, so for any K below 2^36 every partial sum is exact.
            whole = a.values() @ b.values().mT + c
            if attributes.result == INT32:
                return (whole.clamp(-(2**31), 2**31 - 1) if attributes.saturate else whole).long()
            x = Exact.of(whole)
        elif self.problem.length == 0:
            x = Exact.of(c)
        elif attributes.profile == "blocked":
            x = blocked.dot(a, b, c, attributes.split)
        else:
            x = exact.dot(a.values(), b.values())
            x = x + Exact.of(c) if "c" in self.terms else x
        x = self._epilogue(x, tile)
        return project(x, attributes.result, attributes.rounding, attributes.saturate)


def matmul(problem: Problem, a: Tensor | None, b: Tensor | None, device: torch.device) -> Tensor:
    """The result. `a` and `b` are the factors' codes, where they are on the device already."""
    dtype = TORCH_DTYPES[problem.attributes.result]
    shape = (problem.matrices, *problem.shape[-2:])
    codes = torch.empty(shape, dtype=SIGNED[dtype.itemsize], device=device)
    if codes.numel():
        left, right = _lines(problem.a, a, problem, device), _lines(problem.b, b, problem, device)
        work = _Product(problem, left, right, device)
        for tile in _tiles(shape, problem.length, device):
            codes[tile] = work.codes(tile)
    return codes.view(dtype)
