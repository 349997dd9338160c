"""Random dot products that span each format's range, and crowd where models tend to part."""

from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.formats import Format


class Dots(NamedTuple):
    """Codes: `a` and `b` are (cases, K), and `c` has one for each case."""

    a: Array
    b: Array
    c: Array


def _top_field(format: Format) -> int:
    return format.largest_rank >> (format.precision - 1)


def _finite_codes(rng: np.random.Generator, format: Format, fields: Array) -> Array:
    """Codes with these exponent fields. Short and all-ones fractions make ties and carries."""
    width, shape = format.precision - 1, fields.shape
    dropped = rng.integers(0, width + 1, shape) * (rng.random(shape) < 0.4)
    fraction = rng.integers(0, 1 << width, shape) >> dropped << dropped
    fraction = np.where(rng.random(shape) < 0.08, (1 << width) - 1, fraction)
    ranks = np.minimum(
        np.clip(fields, 0, _top_field(format)) << width | fraction, format.largest_rank
    )
    zero_share = rng.choice([0.02, 0.02, 0.3, 0.9], (len(fields), 1))
    ranks = np.where(rng.random(shape) < zero_share, 0, ranks)
    negative_share = rng.choice([0, 0.5, 0.5, 0.5, 1], (len(fields), 1))
    negative = (rng.random(shape) < negative_share) & ((ranks != 0) | format.has_negative_zero)
    signs = negative * np.uint64(format.sign_mask)
    return (ranks.astype(np.uint64) << format.padding | signs).astype(code_dtype(format))


def _add_specials(rng: np.random.Generator, codes: Array, format: Format, share: Array) -> None:
    if format.nan_code is None:
        return
    special = np.full(codes.shape, format.nan_code, np.uint64)
    if format.has_infinity:
        payload = rng.integers(0, 1 << (format.precision - 1), codes.shape)
        ranks = format.largest_rank + 1 + payload * (rng.random(codes.shape) < 0.35)
        signs = rng.integers(0, 2, codes.shape, np.uint64) * np.uint64(format.sign_mask)
        special = ranks.astype(np.uint64) << format.padding | signs
    np.copyto(codes, special, "unsafe", rng.random(codes.shape) < share)


def _cancel(rng: np.random.Generator, dots: Dots, format: Format) -> None:
    """In a quarter of the cases, make one product the negative of another."""
    cases, length = dots.a.shape
    rows = np.flatnonzero(rng.random(cases) < 0.25)
    source, copy = rng.integers(0, length, (2, len(rows)))
    chosen = dots.a[rows, source]
    dots.a[rows, copy] = np.where(chosen == 0, chosen, chosen ^ format.sign_mask)
    dots.b[rows, copy] = dots.b[rows, source]


def hard_dots(
    rng: np.random.Generator, a: Format, b: Format, c: Format, cases: int, length: int
) -> Dots:
    """Random hard dot products. One in eight has infinities or NaN, in formats that have them."""
    column, shape = (cases, 1), (cases, length)
    bias = a.emin + b.emin - 2
    a_centre = rng.integers(0, _top_field(a) + 1, column)
    b_centre = rng.integers(0, _top_field(b) + 1, column)
    # Most cases aim their products at the accumulator's two ends, or between them.
    inside = rng.integers(c.emin, 2 - c.emin, column)
    aim = np.choose(rng.integers(0, 4, column), [c.emin, c.least_exponent, -c.emin, inside])
    aimed = aim + rng.integers(-3, 4, column) - bias - a_centre
    reachable = (aimed >= 0) & (aimed <= _top_field(b)) & (rng.random(column) < 0.7)
    b_centre = np.where(reachable, aimed, b_centre)
    spread = rng.choice([0, 1, 3, 8, 16, 300], column)
    distance = rng.choice([1, 4, 28, 28, 40, 300], column)
    c_field = a_centre + b_centre + bias - c.emin + 1 + rng.integers(-distance, distance + 1)
    dots = Dots(
        _finite_codes(rng, a, a_centre + rng.integers(-spread, spread + 1, shape)),
        _finite_codes(rng, b, b_centre + rng.integers(-spread, spread + 1, shape)),
        _finite_codes(rng, c, c_field),
    )
    _cancel(rng, dots, a)
    special = rng.random(column) < 0.16
    for codes, format in zip(dots, (a, b, c), strict=True):
        _add_specials(rng, codes, format, special * 0.5 / codes.shape[1] ** 0.8)
    return dots._replace(c=dots.c[:, 0])
