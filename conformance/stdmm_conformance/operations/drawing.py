"""Random matrices of codes, made with integers alone so that every machine draws the same."""

from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.encoding import largest
from stdmm.core.formats import BINARY64, INT32, Format
from stdmm.core.values import floor_log2
from stdmm_conformance.operations.question import Tensor
from stdmm_conformance.operations.splitmix import Stream

Shape = tuple[int, int]


def top_exponent(format: Format) -> int:
    """The exponent of the format's largest value."""
    return floor_log2(largest(format))


def from_ranks(ranks: Array, negative: Array, format: Format) -> Array:
    """The codes of these magnitudes and signs."""
    codes = ranks.astype(np.uint64) << np.uint64(format.padding)
    signed = negative & ((ranks != 0) | format.has_negative_zero) & format.signed
    if format.twos_complement:
        codes = np.where(signed, np.uint64(1 << format.bits) - codes, codes)
    else:
        codes = np.where(signed, codes | np.uint64(format.sign_mask), codes)
    return codes.astype(code_dtype(format))


def negated(codes: Array, format: Format) -> Array:
    """The negative of each value that has one."""
    wide = codes.astype(np.uint64)
    if format.twos_complement:
        return ((np.uint64(1 << format.bits) - wide) % np.uint64(1 << format.bits)).astype(
            codes.dtype
        )
    magnitudes = wide & np.uint64(max(format.sign_mask - 1, 0))
    flipped = codes ^ codes.dtype.type(format.sign_mask)
    return np.where((magnitudes != 0) | format.has_negative_zero, flipped, codes)


def band(stream: Stream, format: Format, shape: Shape, low: int, high: int) -> Array:
    """Finite codes of both signs, with exponents from low to high as far as the format goes.

    Many fractions are all ones or end in zeros, since those make carries and ties.
    """
    bits, ends = format.precision - 1, (format.least_exponent, top_exponent(format))
    exponents = stream.matrix(shape, int(np.clip(low, *ends)), int(np.clip(high, *ends)))
    fractions = stream.matrix(shape, 0, (1 << bits) - 1)
    style, dropped = stream.matrix(shape, 0, 7), stream.matrix(shape, 0, bits)
    fractions = np.where(style < 2, fractions >> dropped << dropped, fractions)
    fractions = np.where(style == 2, (1 << bits) - 1, fractions)
    above = exponents - format.emin
    significands = ((1 << bits) + fractions) >> np.maximum(-above, 0)
    ranks = (np.maximum(above, 0) << bits) + significands - (0 if format.has_zero else 1)
    negative = stream.matrix(shape, 0, 1) == 1
    return from_ranks(np.minimum(ranks, format.largest_rank), negative, format)


def special_codes(format: Format) -> list[int]:
    """The infinities, then NaNs: quiet and signalling, of both signs, with payloads."""
    if not format.has_infinity:
        nans = [] if format.nan_code is None else [format.nan_code]
        return list(dict.fromkeys([*nans, *(code | format.sign_mask for code in nans)]))
    infinity, sign = (format.largest_rank + 1) << format.padding, format.sign_mask
    last = 1 << format.padding
    nans = [format.nan_code or 0, infinity + last, sign - last]
    return [infinity, infinity | sign, *nans, *(code | sign for code in nans)]


def edge_codes(format: Format) -> list[int]:
    """The finite codes at which an encoding changes its rule, of both signs."""
    normal = 1 << (format.precision - 1)
    ranks = {0, 1, normal - 1, normal, normal + 1, format.largest_rank - 1, format.largest_rank}
    both = np.repeat(np.array(sorted(ranks), np.int64), 2)
    codes = from_ranks(both, np.arange(both.size) % 2 == 1, format).tolist()
    return list(dict.fromkeys([*codes, *([format.sign_mask] if format.twos_complement else [])]))


def sprinkled(stream: Stream, codes: Array, others: list[int], one_in: int) -> Array:
    """The codes, with about one in `one_in` replaced by one of the others."""
    if not others:
        return codes
    picks = np.array(others, codes.dtype)[stream.matrix(codes.shape, 0, len(others) - 1)]
    return np.where(stream.matrix(codes.shape, 1, max(one_in, 1)) == 1, picks, codes)


def ordinary(stream: Stream, format: Format, shape: Shape, spread: int = 3) -> Tensor:
    """Finite values of about the size 1, or of any size in a format of evenly spaced values."""
    middle = top_exponent(format) if format.emin == top_exponent(format) else 0
    return Tensor(band(stream, format, shape, middle - spread, middle + spread), format)


def random_words(words: Any, width: int) -> Tensor:
    """R for stochastic rounding, as the codes of a format that is wide enough."""
    format = INT32 if width <= 32 else BINARY64
    return Tensor(np.atleast_2d(np.array(words, code_dtype(format))), format)
