"""Operands at which a function is hard to round. They are built with exact arithmetic alone."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import pairwise, product
from math import isqrt, ldexp
from typing import Any

import numpy as np

import stdmm
from stdmm.arrays.codes import Encoded, to_float
from stdmm.core.encoding import decode, largest
from stdmm.core.formats import Format
from stdmm.core.functions import function
from stdmm_conformance.generators.build import codes
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream

Operands = tuple[float, ...]
_HALF_PI = Fraction("1.5707963267948966192313216916397514420985847")


def rounded(numbers: Any, format: Format) -> Tensor:
    """The nearest values of the format. A flat list is one row."""
    typed = stdmm.convert(np.atleast_2d(np.array(numbers, np.float64)), format.name)
    return codes(typed.view(f"u{typed.itemsize}"), format)


def question_of(name: str, result: Format, *operands: Tensor) -> Question:
    """The function with this name."""
    return Question(name, {"out_format": result.name}, dict(zip("xyz", operands, strict=False)))


def listed(name: str, format: Format, operands: Sequence[Operands]) -> Question:
    """One result for each tuple of operands."""
    return question_of(name, format, *(rounded(x, format) for x in zip(*operands, strict=True)))


def _odd(stream: Stream, low: int, high: int) -> int:
    return 2 * stream.between(low // 2, (high - 1) // 2) + 1


def _sign(stream: Stream) -> int:
    return stream.choice([1, -1])


def _sums(stream: Stream, format: Format) -> Iterator[Operands]:
    """A tie, one on each side of it, and a difference of neighbours."""
    p, top = format.precision, to_float(largest(format))
    last = ldexp(1, top_exponent(format) - p)
    yield from ((top, last), (top, last * (1 - 2.0**-p)), (-top, -last))
    for _ in range(6):
        x, half = _sign(stream) * stream.between(2 ** (p - 1), 2**p - 2), _sign(stream) / 2
        yield from ((x, half), (half * (1 + 2.0 ** (1 - p)), x), (x, half * (1 - 2.0**-p)))
        yield x, 1 - x


def _tie_factors(stream: Stream, p: int) -> Operands:
    """Two numbers whose product is odd, and has p + 1 bits before it is scaled."""
    a = _odd(stream, 3, 2 ** (p // 2))
    return _sign(stream) * a, _odd(stream, 2**p // a + 1, 2 ** (p + 1) // a)


def _products(stream: Stream, format: Format) -> Iterator[Operands]:
    """Ties, products that miss one by their last bit, and ties between subnormals."""
    p, least = format.precision, ldexp(1, format.least_exponent)
    for step in (1, -1) * 4:
        yield _tie_factors(stream, p)
        a = _odd(stream, 3 * 2 ** (p - 2), 2**p)
        yield ldexp(a, -p), (2 ** (p - 1) + step) * pow(a, -1, 2**p) % 2**p
        yield _sign(stream) * _odd(stream, 1, 2 ** (p - 1)) * least, 0.5


def _quotients(stream: Stream, format: Format) -> Iterator[Operands]:
    """Quotients as near to a tie as any can be, and ties between subnormals."""
    p, least = format.precision, ldexp(1, format.least_exponent)
    for step in (1, -1) * 12:
        divisor = _odd(stream, 2 ** (p - 1), 2**p)
        tie = step * pow(divisor, -1, 2 ** (p + 1)) % 2 ** (p + 1)
        if tie > 2**p:
            yield (tie * divisor - step) >> (p + 1), _sign(stream) * divisor
    for odd in (1, 3, 5, _odd(stream, 7, 2 ** (p - 3))):
        yield _sign(stream) * 3 * odd * least, 6


def _fused(stream: Stream, format: Format) -> Iterator[Operands]:
    """A tie that the least addend breaks, a product's own error, and an overflow that is undone."""
    p, least = format.precision, ldexp(1, format.least_exponent)
    top = to_float(largest(format))
    yield from ((top, 2, -top), (top, -top, float("inf")), (least, -least, 0), (least, 0.5, least))
    for _ in range(6):
        x, y = _tie_factors(stream, p)
        yield from ((x, y, 0), (x, y, least), (x, y, -least))
        x, y = (ldexp(_odd(stream, 2 ** (p - 1), 2**p), 4 - p) for _ in "xy")
        yield x, y, -x * y


def _powers(stream: Stream, format: Format) -> Iterator[Operands]:
    """Exact ties, with whole and fractional exponents, and those next to zero."""
    p, below = format.precision, format.least_exponent - 1
    for k, root in product(range(2, 16), (1, 2, 4)):
        low = next(m for m in range(3, 2**13, 2) if m**k > 2**p)
        for m in (low, low + 2, low + 2 * stream.between(2, 500)):
            if m**k < 2 ** (p + 1) and m**root < 2**p and (root == 1 or k % 2):
                sign = _sign(stream) if root == 1 else 1
                yield sign * ldexp(m**root, -root * stream.between(0, 2)), k / root
    yield from ((2, below), (0.5, -below), (4, below / 2), (-2, below + 1), (2, below + 0.5))
    yield from ((ldexp(3, below // k), k) for k in (2, 3, 5) if below % k == 0)
    # The greatest odd exponent, and even ones beyond every integer type.
    for x, y in product((-1, 2.0**-p - 1), (2**p - 1, 2**p, to_float(largest(format)))):
        yield from ((x, y), (x, -y))


TIES: dict[str, Callable[[Stream, Format], Iterator[Operands]]] = {
    "add": _sums,
    "subtract": lambda stream, format: ((x, -y) for x, y in _sums(stream, format)),
    "multiply": _products,
    "divide": _quotients,
    "fma": _fused,
    "pow": _powers,
}


def _patterns(format: Format, *exponents: tuple[int, int]) -> list[float]:
    """Significands at which carries, tables and iterations go wrong, at each sign and exponent."""
    one, half = 1 << format.precision - 1, 1 << format.precision // 2
    fractions = [0, 1, 3, half - 1, half, one // 3, one // 2 - 1, one // 2, one // 2 + 1]
    fractions += [isqrt(2 * one * one) - one, one - half, one - 2, one - 1]
    return [sign * ldexp(1 + x / one, exponent) for sign, exponent in exponents for x in fractions]


def _crossed(name: str, format: Format, rows: Sequence[Any], columns: Sequence[float]) -> Question:
    """Each of the rows, which give the first operands, with each last operand."""
    leading = np.reshape(rows, (len(rows), -1, 1)).swapaxes(0, 1)
    operands = np.broadcast_arrays(*leading, np.array(columns))
    return question_of(name, format, *(rounded(x, format) for x in operands))


def patterns(name: str, format: Format) -> Question:
    """Every two patterns, in the middle of the range and at both of its ends."""
    low, top = format.emin, top_exponent(format)
    x = _patterns(format, (1, low - 2), (1, low), (1, 0), (1, top))
    y = _patterns(format, (1, low - 1), (-1, low), (-1, -1), (1, 0), (1, top))
    if name == "pow":
        x = _patterns(format, (1, low - 2), (-1, -1), (1, 0))
        wholes = [2**n + step for n in range(3, 8) for step in (-1, 0, 1)]
        y = [sign * size for size in (0.25, 0.5, 1, 1.5, 2, 3, 4, 5, *wholes) for sign in (1, -1)]
    if name == "fma":
        factors = _patterns(format, (1, 0), (1, -1)) * 2
        return _crossed(name, format, list(zip(x, reversed(factors), strict=True)), y)
    return _crossed(name, format, x, y)


def gaps(name: str, format: Format) -> Question:
    """For a sum: a last term of each sign, at every distance at which it meets the other."""
    p, x = format.precision, _patterns(format, (1, format.precision // 2))
    places = range(-2 * p - 3 if name == "fma" else -p - 3, p + 4)
    sizes = [ldexp(2 - 2.0 ** (1 - p) if n % 3 else 1, n + p // 2) for n in places]
    last = [sign * size for size in sizes if size <= to_float(largest(format)) for sign in (1, -1)]
    rows = list(zip(x, _patterns(format, (1, 0)), strict=True)) if name == "fma" else x
    return _crossed(name, format, rows, last)


@cache
def thresholds(name: str, format: Format) -> list[int]:
    """The operands around each place where the result turns zero, subnormal, infinite, ±1 or x."""
    normal = 1 << format.precision - 1

    def state(code: int) -> tuple[bool, ...]:
        result = function(name, [decode(code, format)], format)
        rank, size = result % format.sign_mask, abs(to_float(decode(result, format)))
        return rank == 0, rank < normal, rank > format.largest_rank, size == 1, result == code

    found = set()
    for sign in (0, format.sign_mask):
        ends = [sign + 1, *range(sign + normal, sign + format.largest_rank, normal)]
        for (low, first), (high, last) in pairwise((x, state(x)) for x in ends):
            while first != last and high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if state(middle) == first else (low, middle)
            found |= set(range(low - 1, high + 2)) if first != last else set()
    return sorted(found)


def near_right_angles(format: Format) -> Tensor:
    """The values nearest to small multiples of π/2, and large ones that come nearer still."""
    multiples = [float(_HALF_PI * k) for k in (*range(1, 9), 161, 322, 644, 2**20 + 1)]
    # Of all binary32 values, the last is the nearest to a multiple of π/2.
    large = Encoded(np.array([0x50A3E87F, 0x6F79BE45], np.uint32), format).binary64().tolist()
    return rounded([*multiples, *large, *(-x for x in large)], format)


HARDEST_POWERS = {
    "binary32": "3d26fe14:bfdfe215 3e3249a3:c10ad6a9 3f2ff5d7:3e9c7c0d 3d9f16cd:3e126bc5 "
    "3f08216e:bf235dd5 3f3e36e6:3eb51462 3f843f50:3ee96db7 42136a27:c06f1cb2 3fd758f4:3fe65fb1 "
    "3f7ffffe:4d5ca862 3f7fffff:4ddd3bd7 3f7fffff:4dd93253 3f7ffffe:4d59d03b",
    "bfloat16": "4093:bfbf 387d:3cec 0794:3dc0 7cbf:3cac 05e6:3d70 6516:be3a 4fdb:bd06",
    "binary16": "7713:b328 6986:bac9 24df:aa39 42b2:28e7 64e8:3a06 69b0:a513 72fa:9e9a 2d6a:bd0d",
}
"""Codes x:y whose power came nearest to a tie, without being one, among random pairs.

The last four in binary32 have an x next to 1, where y magnifies any error in the logarithm.
"""
