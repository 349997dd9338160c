"""Tensors of exact numbers of any length, in 64-bit integers."""

from dataclasses import dataclass

import torch
from torch import Tensor

from stdmm.torch.bits import bit_length, fields, sign, special_part

_WIDTH = 24
_MASK, _HALF = (1 << _WIDTH) - 1, 1 << (_WIDTH - 1)
_FAR = 1 << 20


@dataclass(frozen=True)
class Exact:
    """Each number is the sum of digits[t] · 2^exponents[t] over the first axis.

    There are under 2^13 terms, each under 2^62. Where `special` is not zero, it is the number:
    an infinity or a NaN. Only the IEEE rules for those are asked of floating point here.
    """

    digits: Tensor
    exponents: Tensor
    special: Tensor

    @staticmethod
    def of(x: Tensor) -> "Exact":
        """From binary64 values."""
        magnitude, exponent = fields(x)
        return Exact((magnitude * sign(x))[None], exponent[None], special_part(x))

    def __add__(self, other: "Exact") -> "Exact":
        special = self.special + other.special
        digits = [x.digits.expand(-1, *special.shape) for x in (self, other)]
        exponents = [x.exponents.expand(-1, *special.shape) for x in (self, other)]
        return Exact(torch.cat(digits), torch.cat(exponents), special)

    def __mul__(self, other: "Exact") -> "Exact":
        x, y = self.carried(), other.carried()
        return Exact(
            (x.digits[:, None] * y.digits).flatten(0, 1),
            (x.exponents[:, None] + y.exponents).flatten(0, 1),
            special_part((x.special + _head(x.digits)[1]) * (y.special + _head(y.digits)[1])),
        )

    def carried(self) -> "Exact":
        """The same numbers, in ascending digits 24 bits apart and of at most 2^23 + 2^15.

        The digits are signed, so no borrow has to ripple: whatever follows a nonzero digit is
        worth little more than half of its unit.
        """
        absent = self.digits == 0
        base = self.exponents.masked_fill(absent, _FAR).amin(0)
        distance = (self.exponents - base).masked_fill_(absent, 0)
        place = distance // _WIDTH
        offset = distance - place * _WIDTH
        count = int(place.max()) + 4
        digits = self.digits.new_zeros((count, *base.shape))
        digits.scatter_add_(0, place, (self.digits & _MASK) << offset)
        digits[1:].scatter_add_(0, place, (self.digits >> _WIDTH & _MASK) << offset)
        digits[2:].scatter_add_(0, place, (self.digits >> 2 * _WIDTH) << offset)
        for _ in range(2):
            carry = (digits + _HALF) >> _WIDTH
            digits -= carry << _WIDTH
            digits[1:] += carry[:-1]
            if carry[-1].any():
                digits = torch.cat([digits, carry[-1:]])
        return Exact(digits, base + _WIDTH * _places(digits), self.special)

    def leading(self) -> tuple[Tensor, Tensor, Tensor]:
        """The sign, and m and e where m · 2^e is the magnitude rounded to odd at 58 to 61 bits."""
        x = self.carried()
        digits = torch.cat([torch.zeros_like(x.digits[:3]), x.digits])
        top, direction = _head(digits)
        top = top.clamp(min=3)
        first, second, third, fourth = (digits.gather(0, top - n)[0] * direction for n in range(4))
        rest = _head(digits * (_places(digits) < top - 3))[1] * direction
        high, low = (first << _WIDTH) + second, 2 * ((third << _WIDTH) + fourth) + rest
        dropped = bit_length(first) + 12
        kept = low >> (dropped + 1)
        magnitude = (high << (2 * _WIDTH - dropped)) + kept | (kept << (dropped + 1) != low)
        return direction, magnitude, x.exponents[0] + _WIDTH * (top[0] - 6) + dropped


def _places(digits: Tensor) -> Tensor:
    return torch.arange(len(digits), device=digits.device).view(-1, *[1] * (digits.ndim - 1))


def _head(digits: Tensor) -> tuple[Tensor, Tensor]:
    """The place of the highest nonzero digit, and its sign, which is the number's."""
    top = (_places(digits) * (digits != 0)).amax(0, keepdim=True)
    return top, digits.gather(0, top)[0].sign()
