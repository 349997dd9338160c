"""A fixed-point accumulator wide enough for any result, epilogue included.

It is an array of 64-bit words. The first two bound the words in use, and each later one is a
digit of 32 bits, with room for carries. All digits outside the bounds are zero.
"""

from stdmm.engines.cpu.compiler import helper, inlined
from stdmm.engines.cpu.memory import Pointer, bit_length, variable
from stdmm.engines.cpu.rounding import Rule, round_significand, split_binary64

WORDS = 256
# The first digit's place is below that of a product of three binary64 values and two tensor scales.
_OFFSET = 4096
_LOW, _HIGH = 0, 1
_DIGIT = (1 << 32) - 1
_HALF = (1 << 27) - 1


@helper
def clear(total: Pointer) -> None:
    """Make it zero. This also starts one whose words are all zero."""
    for index in range(total[_LOW], total[_HIGH] + 1):
        total[index] = 0
    total[_LOW], total[_HIGH] = WORDS, 0


@inlined
def _add(total: Pointer, units: int, exponent: int) -> None:
    index, shift = (exponent + _OFFSET) >> 5, exponent & 31
    upper = units >> (32 - shift)
    total[index] += (units << shift) & _DIGIT
    total[index + 1] += upper & _DIGIT
    total[index + 2] += upper >> 32
    total[_LOW], total[_HIGH] = min(total[_LOW], index), max(total[_HIGH], index + 2)


@inlined
def _signed_parts(x: float) -> tuple[int, int]:
    significand, exponent = split_binary64(x)
    return -significand if x < 0 else significand, exponent


@helper
def add_value(total: Pointer, x: float) -> None:
    """Add a finite value."""
    if x != 0:
        units, exponent = _signed_parts(x)
        _add(total, units, exponent)


@helper
def add_product(total: Pointer, x: float, y: float) -> None:
    """Add the exact product of two finite values."""
    if x != 0 and y != 0:
        (a, a_exponent), (b, b_exponent) = _signed_parts(x), _signed_parts(y)
        exponent = a_exponent + b_exponent
        _add(total, (a & _HALF) * (b & _HALF), exponent)
        _add(total, (a >> 27) * (b & _HALF) + (a & _HALF) * (b >> 27), exponent + 27)
        _add(total, (a >> 27) * (b >> 27), exponent + 54)


@inlined
def _carry(total: Pointer, sign: int) -> int:
    carry = 0
    for index in range(total[_LOW], total[_HIGH] + 1):
        carry += sign * total[index]
        total[index], carry = carry & _DIGIT, carry >> 32
    return carry


@helper
def take_sign(total: Pointer) -> int:
    """Leave the magnitude, in proper digits, and return the sign: -1, 0 or 1."""
    total[_HIGH] += total[_HIGH] > 0
    sign = 1 + 2 * _carry(total, variable(1))
    if sign < 0:
        _carry(total, sign)
    while total[_HIGH] >= total[_LOW] and total[total[_HIGH]] == 0:
        total[_HIGH] -= 1
    return sign if total[_HIGH] >= total[_LOW] else 0


@helper
def multiply(magnitude: Pointer, factor: float, product: Pointer) -> None:
    """Set `product` to a finite factor times what `take_sign` left."""
    clear(product)
    units, exponent = _signed_parts(factor)
    for index in range(magnitude[_LOW], magnitude[_HIGH] + 1):
        place = 32 * index - _OFFSET + exponent
        _add(product, magnitude[index] * (units & _HALF), place)
        _add(product, magnitude[index] * (units >> 27), place + 27)


@helper
def rounded(total: Pointer, rule: Rule) -> int:
    """The code of the sum."""
    sign = take_sign(total)
    if sign == 0:
        return 0
    high = total[_HIGH]
    room = 32 - bit_length(total[high])
    rest = (total[high - 1] & 3) << 32 | total[high - 2]
    significand = (total[high] << 30 | total[high - 1] >> 2) << room | rest >> (34 - room)
    later = rest & ((1 << (34 - room)) - 1)
    for index in range(total[_LOW], high - 2):
        later |= total[index]
    last = 32 * high - _OFFSET - 30 - room
    return round_significand(
        rule, sign < 0, significand | (later != 0), last, last + 61, variable(0)
    )
