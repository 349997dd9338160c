"""Exact sums as words that an integer all-reduce adds: the form of the standard's annex."""

from math import inf, nan

import torch
from torch import Tensor

from stdmm.torch.numbers import Exact, carry

_WIDTH = 32
_FAR = 1 << 20


def extent(x: Exact) -> list[int]:
    """The least and greatest exponents of the digits that are not zero; or far out of order."""
    absent = x.digits == 0
    least, greatest = x.exponents.masked_fill(absent, _FAR), x.exponents.masked_fill(absent, -_FAR)
    return list(torch.stack([least.min(), greatest.max()]).tolist())


def to_words(x: Exact, least: int, greatest: int) -> Tensor:
    """(J + 3, count), with q = `least`, for a list of carried numbers within that extent."""
    digits = x.digits.masked_fill(x.special != 0, 0)
    distance = (x.exponents - least).masked_fill_(digits == 0, 0)
    words = digits.new_zeros((max(greatest - least, 0) // _WIDTH + 5, digits.shape[1]))
    words[:3] = torch.stack([x.special.isnan(), x.special == inf, x.special == -inf])
    words[3:].scatter_add_(0, distance // _WIDTH, digits << distance % _WIDTH)
    carry(words[3:], _WIDTH)
    return words


def from_words(words: Tensor, least: int) -> Exact:
    """The numbers that words, or sums of them, stand for."""
    invalid, above, below = words[:3] != 0
    special = torch.zeros_like(invalid, dtype=torch.float64)
    special.masked_fill_(above, inf).masked_fill_(below, -inf)
    special.masked_fill_(invalid | (above & below), nan)
    digits = words[3:]
    exponents = least + _WIDTH * torch.arange(len(digits), device=words.device)
    return Exact(digits, exponents[:, None].expand_as(digits), special)
