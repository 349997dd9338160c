"""What follows the sum of products (clause 5.2), on estimates and on exact numbers."""

from math import nan

import torch
from torch import Tensor

from stdmm.arrays.codes import to_float
from stdmm.core.formats import BINARY32, Format
from stdmm.core.values import FINITE, ONE, Value
from stdmm.engines.problem import Problem
from stdmm.torch.bits import decode
from stdmm.torch.estimates import SAFE_EXPONENT, Estimate, in_range
from stdmm.torch.numbers import Exact
from stdmm.torch.projection import project

Terms = dict[str, tuple[Tensor, Format]]
"""The values of those of c, alpha and bias that are read. They broadcast to the tile."""


def _exact_scalar(x: Value, device: torch.device) -> Exact:
    digit = (-x.significand if x.negative else x.significand) if x.kind == FINITE else 0
    digits, exponents = (torch.full((1, 1), n, device=device) for n in (digit, x.exponent))
    return Exact(
        digits, exponents, digits[0].double().fill_(0 if x.kind == FINITE else to_float(x))
    )


class Epilogue:
    """One problem's scales, addends and rounding."""

    def __init__(self, problem: Problem, device: torch.device) -> None:
        attributes = problem.attributes
        self._rounding = attributes.result, attributes.rounding, attributes.saturate
        self._device, self._beta = device, problem.beta
        codes = (problem.a.tensor_scale_code, problem.b.tensor_scale_code)
        scales = [
            decode(torch.full((1,), x, device=device), BINARY32) for x in codes if x is not None
        ]
        self._scales = [scale.masked_fill(scale.isinf(), nan) for scale in scales]

    def _weighted(self, bias: Estimate) -> Estimate:
        beta = self._beta
        if beta == ONE:
            return bias
        top = beta.exponent + beta.significand.bit_length()
        factor = to_float(beta) if abs(top) <= SAFE_EXPONENT else nan
        return bias * bias.value.new_full((), factor)

    def estimated(self, x: Estimate, terms: Terms) -> tuple[Tensor, Tensor]:
        """A tile's codes, and where they are certain."""
        if "c" in terms:
            x += Estimate(in_range(*terms["c"]))
        for scale in self._scales:
            x *= scale
        if "alpha" in terms:
            x *= in_range(*terms["alpha"])
        if "bias" in terms:
            x += self._weighted(Estimate(in_range(*terms["bias"])))
        return x.project(*self._rounding)

    def exactly(self, x: Exact, terms: dict[str, Tensor]) -> Tensor:
        """The codes of a list of results, given each one's own terms."""
        if "c" in terms:
            x += Exact.of(terms["c"])
        for scale in self._scales:
            x *= Exact.of(scale)
        if "alpha" in terms:
            x *= Exact.of(terms["alpha"])
        if "bias" in terms:
            bias = Exact.of(terms["bias"])
            x += bias if self._beta == ONE else bias * _exact_scalar(self._beta, self._device)
        return project(x, *self._rounding)
