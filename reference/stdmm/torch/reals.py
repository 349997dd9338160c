"""The functions and row operations on the tensors' own device (clauses 15 and 16).

They are the CPU engine's formulas, in binary64 tensors. Only their open results go to the host.
It has been run on the CPU only, not on a GPU.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import torch
from torch import Tensor

from stdmm.arrays.codes import to_float
from stdmm.core.formats import Format
from stdmm.core.rows import REDUCTIONS
from stdmm.core.values import Value
from stdmm.engines import open_rows, reference
from stdmm.engines.formulas import functions, rows
from stdmm.engines.formulas.vectors import Ends, Vector
from stdmm.engines.problem import Rows
from stdmm.torch.bits import SIGNED, decode
from stdmm.torch.tensors import FORMATS, bits_of, encoded, upload

_VALUES_AT_ONCE = {"cpu": 1 << 16}
_VALUES_ON_A_GPU = 1 << 24


@dataclass(frozen=True)
class _Tensors:
    """The formulas' `Vectors`."""

    device: torch.device

    def _tensor(self, x: Vector) -> Tensor:
        return (
            x
            if isinstance(x, Tensor)
            else torch.full((), x, dtype=torch.float64, device=self.device)
        )

    def fma(self, a: Tensor, b: Vector, c: Vector) -> Tensor:
        return a * b + c

    def sqrt(self, x: Tensor) -> Tensor:
        return x.sqrt()

    def where(self, mask: Tensor, chosen: Vector, other: Vector) -> Tensor:
        return torch.where(mask, self._tensor(chosen), other)

    def equal(self, a: Tensor, b: Vector) -> Tensor:
        return a == b

    def at_least(self, x: Tensor, limit: Vector) -> Tensor:
        return torch.where(x < limit, limit, x)

    def at_most(self, x: Tensor, limit: Vector) -> Tensor:
        return torch.where(x > limit, limit, x)

    def copysign(self, size: Vector, sign: Tensor) -> Tensor:
        return torch.copysign(self._tensor(size), sign)

    def rint(self, x: Tensor) -> Tensor:
        return x.round()

    def exponent(self, x: Tensor) -> Tensor:
        return ((x.view(torch.int64) >> 52) - 1023).double()

    def power_of_two(self, biased: Tensor) -> Tensor:
        return (biased.view(torch.int64) << 52).view(torch.float64)


def _codes(x: Tensor, out: Format, signed_zero: bool) -> Tensor:
    """For a format with infinities. No step is subnormal, so flushing has no effect."""
    bits, size = out.precision - 1, x.abs().clamp(max=2.0**130)
    fields = (size.view(torch.int64) >> 52).clamp_(min=1023 + out.emin)
    # The anchor's last place is the format's step, so adding it rounds and counts the steps.
    anchor = ((fields + (52 - bits)) << 52).view(torch.float64)
    moved = size + anchor
    rank = moved.view(torch.int64) - anchor.view(torch.int64) + ((fields - 1023 - out.emin) << bits)
    negative = x.signbit() if signed_zero else x.signbit() & (rank != 0)
    codes = rank.clamp_(max=out.largest_rank + 1) + negative * out.sign_mask
    return codes.masked_fill_(x.isnan(), out.nan_code)


class _Results:
    """Codes, written piece by piece, and where they are still open."""

    def __init__(self, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> None:
        self.codes = torch.empty(shape, dtype=SIGNED[dtype.itemsize], device=device)
        self.open = torch.empty(shape, dtype=torch.bool, device=device)
        self.dtype = dtype

    def pieces(self, values_each: int) -> list[slice]:
        most = _VALUES_AT_ONCE.get(self.codes.device.type, _VALUES_ON_A_GPU)
        step = max(most // values_each, 1)
        return [slice(start, start + step) for start in range(0, len(self.codes), step)]

    def write(self, piece: slice, ends: Ends, signed_zero: bool) -> None:
        low, high = (_codes(x, FORMATS[self.dtype], signed_zero) for x in ends)
        self.codes[piece], self.open[piece] = low, low != high

    def settle(self, places: tuple[Tensor, ...], codes: Sequence[int]) -> None:
        self.codes[places] = upload(np.array(codes, f"u{self.dtype.itemsize}"), self.codes.device)


def _values(x: Tensor) -> Tensor:
    return decode(bits_of(x), FORMATS[x.dtype])


def function(name: str, operands: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
    """A function of tensors that have one shape."""
    shape, on = operands[0].shape, _Tensors(operands[0].device)
    lines, results = [x.reshape(-1) for x in operands], _Results([prod(shape)], dtype, on.device)
    for piece in results.pieces(1):
        results.write(
            piece, functions.FORMULAS[name](on, *(_values(x[piece]) for x in lines)), True
        )
    if len((places := results.open.nonzero(as_tuple=True))[0]):
        hard = [encoded(x[places]) for x in lines]
        results.settle(places, reference.function(name, hard, FORMATS[dtype]).tolist())
    return results.codes.view(dtype).view(shape)


@dataclass(frozen=True)
class _Rows:
    """The formulas' `Row`."""

    values: Tensor
    length: Tensor
    weight: Tensor
    bias: Tensor
    result: Callable[[Ends], None]

    def map(self, term: Callable[[Tensor], Tensor]) -> "_Rows":
        return replace(self, values=term(self.values))

    def largest(self, term: Callable[[Tensor], Tensor]) -> Tensor:
        return term(self.values).amax(-1, keepdim=True)

    def sums(
        self, term: Callable[[Tensor], Tensor], parts: Callable[..., Sequence[Tensor]]
    ) -> list[Tensor]:
        return [part.sum(-1, keepdim=True) for part in parts(term(self.values))]

    def running(self, term: Tensor) -> Tensor:
        return term.cumsum(-1)

    def results(self, ends: Callable[[Tensor, Tensor, Tensor], Ends]) -> None:
        self.result(ends(self.values, self.weight, self.bias))


def row_operation(
    name: str, x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: Value, dtype: torch.dtype
) -> Tensor:
    """On rows that are not empty. The three tensors have the shape (rows, n)."""
    (count, n), on = x.shape, _Tensors(x.device)
    results = _Results([count, 1 if name in REDUCTIONS else n], dtype, x.device)
    for piece in results.pieces(n):
        given = (weight, 1.0), (bias, 0.0)
        w, b = (on._tensor(plain) if y is None else _values(y[piece]) for y, plain in given)

        def write(ends: Ends, piece: slice = piece) -> None:
            results.write(piece, ends, signed_zero=False)

        row = _Rows(_values(x[piece]), on._tensor(n), w, b, write)
        rows.FORMULAS[name](on, row, abs(to_float(eps)))
    if len((places := results.open.nonzero(as_tuple=True))[0]):
        chosen, order = places[0].unique(return_inverse=True)
        others = (None if y is None else encoded(y[chosen]) for y in (weight, bias))
        request = Rows(name, encoded(x[chosen]), FORMATS[dtype], next(others), next(others), eps)
        results.settle(
            places, open_rows.settle(request, order.cpu().numpy(), places[1].cpu().numpy())
        )
    return results.codes.view(dtype)
