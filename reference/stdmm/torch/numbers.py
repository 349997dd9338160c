"""Tensors of exact numbers of any length, in 64-bit integers."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from stdmm.torch.bits import fields, floor_log2, special_part

_WIDTH = 24
_MASK = (1 << _WIDTH) - 1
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
        return Exact(
            torch.where(x.signbit(), -magnitude, magnitude)[None], exponent[None], special_part(x)
        )

    def __getitem__(self, index: Any) -> "Exact":
        """Some of the numbers, by a tuple of indices."""
        terms = (slice(None), *index)
        return Exact(self.digits[terms], self.exponents[terms], self.special[index])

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
            special_part(x._signs() * y._signs()),
        )

    def _signs(self) -> Tensor:
        """-1, 0, 1 or the special value, of numbers that have been carried."""
        return self.special + _head(self.digits, _places(self.digits))[1]

    def carried(self) -> "Exact":
        """The same numbers, in ascending digits 24 bits apart and of at most 2^23 + 2^15.

        The digits are signed, so no borrow has to ripple: whatever follows a nonzero digit is
        worth little more than half of its unit.
        """
        absent = self.digits == 0
        base = torch.where(absent, _FAR, self.exponents).amin(0)
        distance = (self.exponents - base).masked_fill_(absent, 0)
        place, offset = distance // _WIDTH, distance % _WIDTH
        # A term reaches three places, and its carries two more.
        count = 5 + (int(place.max()) if len(place) > 1 else 0)
        digits = self.digits.new_zeros((count, *base.shape))
        digits.scatter_add_(0, place, (self.digits & _MASK) << offset)
        digits[1:].scatter_add_(0, place, (self.digits >> _WIDTH & _MASK) << offset)
        digits[2:].scatter_add_(0, place, (self.digits >> 2 * _WIDTH) << offset)
        for _ in range(2):
            carry(digits, _WIDTH)
        return Exact(digits, base.add(_places(digits), alpha=_WIDTH), self.special)

    def leading(self) -> tuple[Tensor, Tensor, Tensor]:
        """The sign, and m and e where m · 2^e is the magnitude rounded to odd at 58 to 61 bits."""
        x = self.carried()
        digits = torch.cat([torch.zeros_like(x.digits[:3]), x.digits])
        places = _places(digits)
        top, direction = _head(digits, places)
        digits *= direction
        window = top.clamp_(min=3) - places[:4]
        first, second, third, fourth = digits.gather(0, window)
        rest = _head(digits.masked_fill_(places >= window[3], 0), places)[1]
        high = second.add(first, alpha=1 << _WIDTH)
        low = rest.add_(fourth, alpha=2).add_(third, alpha=2 << _WIDTH)
        # Where the number is zero, any shift serves.
        shift = floor_log2(first.double()).clamp_(min=0).add_(14)
        kept = low >> shift
        magnitude = (high << (2 * _WIDTH + 1 - shift)) + kept | (kept << shift != low)
        exponent = shift.add_(x.exponents[0]).add_(top[0], alpha=_WIDTH).sub_(6 * _WIDTH + 1)
        return direction, magnitude, exponent


def carry(digits: Tensor, width: int) -> None:
    """Leave each digit within half of 2^width, and add the rest to the next. The last has none."""
    excess = (digits + (1 << width - 1)) >> width
    digits.sub_(excess, alpha=1 << width)
    digits[1:].add_(excess[:-1])


def _places(digits: Tensor) -> Tensor:
    return torch.arange(len(digits), device=digits.device).view(-1, *[1] * (digits.ndim - 1))


def _head(digits: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The place of the highest nonzero digit, and its sign, which is the number's."""
    top = (places * (digits != 0)).amax(0, keepdim=True)
    return top, digits.gather(0, top)[0].sign()
