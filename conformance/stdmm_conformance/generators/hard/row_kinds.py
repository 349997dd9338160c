"""Rows at which a row operation is hard to round. They are built with exact arithmetic alone."""

from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from math import inf, isqrt, ldexp
from typing import Any, NamedTuple

import numpy as np

import stdmm
from stdmm.arrays.codes import to_float
from stdmm.core.encoding import largest
from stdmm.core.formats import BINARY32, Format
from stdmm.core.rows import NORMS, SOFTMAXES, SUMS
from stdmm_conformance.generators.hard.functions import rounded
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream

Inputs = dict[str, Any]
"""Each input, as a tensor or as numbers."""
LEAST_EPS = 2.0**BINARY32.least_exponent


def row_question(name: str, format: Format, inputs: Inputs, out: Format | None = None) -> Question:
    """Numbers are rounded into this format, and eps into binary32. A norm's eps is 0 if absent."""
    given = {"x": inputs["x"]} | ({"eps": 0} if name in NORMS else {}) | inputs
    tensors = {
        key: x if isinstance(x, Tensor) else rounded(x, BINARY32 if key == "eps" else format)
        for key, x in given.items()
    }
    return Question(name, {"out_format": (out or format).name}, tensors)


def _scattered(stream: Stream, rows: list[list[float]], length: int, filler: float) -> Inputs:
    """Each row's entries in their order, at random places among the filler."""
    x = np.full((len(rows), length), filler)
    for line, entries in zip(x, rows, strict=True):
        line[sorted(stream.shuffled(range(length))[: len(entries)])] = entries
    return {"x": x}


def _cancelling(stream: Stream, format: Format) -> Inputs:
    """Several magnitudes that cancel, and leave the least. No fixed order adds them all rightly."""
    top, least, rows = top_exponent(format), format.least_exponent, []
    for depth in (1, 1, 1, 2, 2, 3):
        sizes = [ldexp(1.75, top - (top - least) * n // (depth + 1)) for n in range(depth)]
        left = ldexp(stream.choice([-67, 67, 101]), least)
        rows.append(stream.shuffled([*sizes, *(-x for x in sizes), left]))
    rows[0] = [-ldexp(1, top), ldexp(-1, least), ldexp(1, top)]
    return _scattered(stream, rows, 67, 0.0)


def _sum_ties(stream: Stream, format: Format) -> Inputs:
    """Ties of both parities, alone and with the least value on either side."""
    p, least = format.precision, ldexp(1, format.least_exponent)
    unit, rows = ldexp(1, top_exponent(format) - p), []
    for odd in (0, 1):
        even = 2 * stream.between(2 ** (p - 2), 2 ** (p - 1) - 2)
        sign = stream.choice([unit, -unit])
        rows += [stream.shuffled([sign * (even + odd), sign / 2, x]) for x in (0, least, -least)]
    top = to_float(largest(format))
    return _scattered(stream, [*rows, [top, unit, 0], [top, -least, unit]], 4, 0.0)


def _masks(stream: Stream, format: Format) -> Inputs:
    """One short row, with masked entries before it, after it, within it and across whole tiles."""
    entries, length = [stream.between(-200, 200) / 64 for _ in range(4)], 133
    lowest = -to_float(largest(format))
    x = _scattered(stream, [[], [], [], entries, [entries[0]], [lowest], [0, -100]], length, -inf)[
        "x"
    ]
    x[0, :4] = x[1, -4:] = entries
    # The masks put these in one lane, whose sum would lose them all to the first.
    x[2, ::8], x[2, 0] = -17, 0
    return {"x": x}


def _shifted(stream: Stream, format: Format) -> Inputs:
    """Rows whose exponentials overflow or underflow, and results on either side of the least."""
    far, top = 2 ** (format.precision - 1), to_float(largest(format))
    rows = [[sign * far + stream.between(0, 6) for _ in range(4)] for sign in (1, -1)]
    edge = format.least_exponent * 0.6931
    rows += [[0, edge + x, edge + x + 0.5, edge + x + 5] for x in (-1.25, -0.25)]
    return {"x": [*rows, [top, top, -top, 0], [-top, -top, -top, -top], [0, -40, -90, -800]]}


def _softmax_ties(stream: Stream, format: Format) -> Inputs:
    """Differences that are ties, with a remainder that is far too small to compute."""
    p, rows = format.precision, []
    for odd in (1, 3):
        for scale in (1, ldexp(1, top_exponent(format) - p - 1)):
            rows.append(stream.shuffled([2**p * scale, -odd * scale]))
        # Here softmax is 1/2 + x/4 - x³/48 and so on, and its first two terms make a tie.
        rows += [[0, ldexp(odd, 1 - p)], [0, ldexp(odd + 4 * stream.between(1, 3), -p)]]
    return {"x": [*rows, [-0.6931471805599453] * 2]}


def _steered(total: Decimal, format: Format, is_above: bool) -> list[float]:
    """A zero, and entries that bring the sum of the exponentials within 2^-70 of this total."""
    row, rest = [0.0], total - 1
    while True:
        is_last = rest < Decimal(2) ** -72
        mode = "rup" if is_last and is_above else "rdn"
        row.append(float(stdmm.convert(np.float64(rest.ln()), format.name, rounding=mode)))
        if is_last:
            return row
        rest -= Decimal(row[-1]).exp()


def _near_ties(stream: Stream, format: Format) -> Inputs:
    """A result just off a tie, on either side: of softmax, and then of the other two."""
    p, rows = format.precision, []
    with localcontext(Context(prec=50)):
        for is_logarithm in (False, True) * 2:
            tie = Decimal(2 * stream.between(2 ** (p - 1), 2**p - 1) + 1) / 2 ** (p + 1)
            total = (tie / 2).exp() if is_logarithm else 1 / tie
            rows += [stream.shuffled(_steered(total, format, x)) for x in (False, True)]
    return _scattered(stream, rows, max(map(len, rows)) + 8, -inf)


def _offset(stream: Stream, format: Format) -> Inputs:
    """A mean that is far greater than the spread, and is not representable."""
    high, scales = 2**format.precision - 1, (1, 2.0**-12, -4)
    x = [[(high - stream.between(0, 3)) * scale for _ in range(7)] for scale in scales]
    return {"x": [*x, [high] * 7], "eps": 2.0**-40}


def _extremes(stream: Stream, format: Format) -> Inputs:
    """Squares that overflow or underflow, and results that do."""
    top, least = to_float(largest(format)), ldexp(1, format.least_exponent)
    small = [least * stream.between(-9, 9) for _ in range(3)]
    x = [[top, -top, top / 2, 1], [*small, least], [top, least, -least, 0], [4, 1, -1, -4]]
    return {"x": x, "weight": [top, least, 1, -top]}


def _rms_ties(stream: Stream, format: Format) -> Inputs:
    """The root is exact and the results are ties, until a small entry joins the row."""
    p, least = format.precision, ldexp(1, format.least_exponent)
    odd = 2 ** (p - 1) + 4 * stream.between(0, 2 ** (p - 5)) + 1
    rows = [[3 * 2**12, -3 * 2**12, 2**12, 2**12, last] for last in (0, 0.25, least)]
    return {"x": rows, "weight": [odd, odd + 2, 3 * least, -least, 1]}


def _squares_short_of(total: int, format: Format, count: int) -> list[float]:
    """Entries whose squares add up to as little under this total as they can."""
    least, entries = Fraction(2) ** format.least_exponent, []
    rest = total // least**2 - 1
    for _ in range(count):
        root = isqrt(rest)
        root -= root % (1 << max(root.bit_length() - format.precision, 0))
        entries.append(float(root * least))
        rest -= root * root
    return entries


def _rms_near_ties(stream: Stream, format: Format) -> Inputs:
    """Huge results that miss a tie on either side, by the squares of the format's least values."""
    p, top, least = format.precision, top_exponent(format), ldexp(1, format.least_exponent)
    size, odd = 2 ** (top - 2), 2 ** (p - 1) + 4 * stream.between(0, 2 ** (p - 5)) + 1
    # The root of these 80 entries is all but half of `size`.
    lead = [3.0 * size, -3.0 * size, 1.0 * size]
    rows = [[*lead, *_squares_short_of(size**2, format, 77)], [*lead, size, least] + [0] * 75]
    return {"x": rows, "weight": [ldexp(x, top - p - 3) for x in (odd, odd + 2)] + [1] * 78}


def _layer_ties(stream: Stream, format: Format) -> Inputs:
    """The quotients are -1/2 and 2, and the biases make ties of them, or cancel them."""
    p, rows = format.precision, []
    for _ in range(3):
        base = stream.between(2 ** (p - 1), 2**p - 5)
        rows.append([base] * 4 + [base + stream.between(1, 4)])
    big = 2.0 ** (top_exponent(format) - 1)
    bias = [2**p, 2**p + 2, big / 2, -(2**p) - 2, -2 * big]
    return {"x": rows, "weight": [-2, -2, big, 2, big], "bias": bias}


def _with_least_eps(build: Callable[[Stream, Format], Inputs]) -> Callable[..., Inputs]:
    return lambda stream, format: build(stream, format) | {"eps": LEAST_EPS}


class HardRows(NamedTuple):
    """A construction, the operations that it is for, and the fault that it is there to catch."""

    name: str
    operations: tuple[str, ...]
    build: Callable[[Stream, Format], Inputs]
    fault: str
    requirement: str = "ROW-VALUE"


_TIE, _EPS = "A tie is broken wrongly.", "A tiny eps is lost."
_SIDE = "A first rounding hides the side of a tie."
KINDS = (
    HardRows("cancelling", SUMS, _cancelling, "A sum is rounded on the way."),
    HardRows("ties", SUMS, _sum_ties, _TIE),
    HardRows("masks", SOFTMAXES, _masks, "A masked entry has an effect."),
    HardRows("shifted", SOFTMAXES, _shifted, "An exponential overflows or underflows."),
    HardRows("ties", SOFTMAXES, _softmax_ties, _TIE),
    HardRows("near-ties", SOFTMAXES, _near_ties, _SIDE),
    HardRows("offset", NORMS, _offset, "The variance is taken in one pass."),
    HardRows("extremes", NORMS, _extremes, "A square overflows or underflows."),
    HardRows("ties", ("rms_norm",), _rms_ties, _TIE),
    HardRows("ties", ("layer_norm",), _layer_ties, _TIE),
    HardRows("least-eps", ("rms_norm",), _with_least_eps(_rms_ties), _EPS, "ROW-EPS"),
    HardRows("least-eps", ("layer_norm",), _with_least_eps(_layer_ties), _EPS, "ROW-EPS"),
    HardRows("near-ties", ("rms_norm",), _rms_near_ties, _SIDE),
)
