"""Conversion into every format, in every way."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.core.encoding import encode, is_representable
from stdmm.core.formats import BINARY32, BINARY64, E8M0, Format
from stdmm.core.values import NAN, add, finite, infinity
from stdmm_conformance.generators.boundaries import turning_points
from stdmm_conformance.generators.build import case, codes, convert
from stdmm_conformance.generators.first_suite import FORMATS, MODES
from stdmm_conformance.operations.drawing import edge_codes, special_codes
from stdmm_conformance.operations.question import Tensor
from stdmm_conformance.suite.case import Case

_DESTINATIONS = [format for format in FORMATS.values() if format not in (E8M0, BINARY64)]


def _turning(source: Format, destination: Format) -> Tensor:
    """Each turning point that the source holds, with its far bit as far as it can be."""
    below = max(source.precision - destination.precision, 2)
    points = [add(*point) for point in turning_points(destination, below)]
    points += [infinity(False), infinity(True)] + [NAN] * (destination.nan_code is not None)
    held = [encode(x, source) for x in points if is_representable(x, source)]
    nans = special_codes(source) if destination.nan_code is not None else []
    return codes(list(dict.fromkeys([*held, *edge_codes(source), *nans])), source)


def _stochastic(destination: Format, width: int) -> Case:
    """For several fractions of a step, the last R that stays and the first that goes up."""
    whole, rows = 1 << width, []
    bases = [base for base, offset in turning_points(destination, 2) if offset.significand == 0]
    for base in (*bases[:2], *bases[-6:]):
        sign = -1 if base.negative else 1
        for parts in sorted({0, 1, whole // 2, whole - 1} if width <= 16 else {1, whole // 2}):
            # Three quarters of a part more is below R's resolution, and must not count.
            x = add(base, finite(sign * (4 * parts + 3 * (parts > 0)), base.exponent - width - 2))
            for random in {max(whole - parts - 1, 0), min(whole - parts, whole - 1)}:
                rows += [(encode(x, BINARY64), random)] if is_representable(x, BINARY64) else []
    words, random_bits = zip(*rows, strict=True)
    question = convert(codes(words, BINARY64), destination, "stochastic", False, random_bits, width)
    fault = (
        "The random bits are compared the wrong way, are off by one, or meet a rounded fraction."
    )
    return case(
        f"stochastic/{destination.name}/{width}", "RND-STOCHASTIC", fault, question, width == 4
    )


def cases() -> Iterator[Case]:
    """From the wide formats in every mode, and from every other format to nearest."""
    fault = "A tie, a far bit, a subnormal, an overflow or the sign of zero is converted wrongly."
    for destination, rounding, saturate in product(_DESTINATIONS, MODES, (False, True)):
        tested = f"CVT-VALUE CVT-ZERO RND-MODE {'RND-SATURATE' if saturate else 'RND-OVERFLOW'}"
        tested += " CVT-FINITE" if destination.nan_code is None else " SPC-CANONICAL"
        for source in (BINARY64, BINARY32) if rounding == "rne" else (BINARY64,):
            question = convert(_turning(source, destination), destination, rounding, saturate)
            name = f"{source.name}/{destination.name}/{rounding}{'-saturate' * saturate}"
            yield case(name, tested, fault, question, smoke=source == BINARY32 and not saturate)
    fault = "A narrow source is misread, or its NaNs keep their bits."
    for source, name in product(FORMATS.values(), ("binary64", "bfloat16", "e4m3", "e5m2fnuz")):
        if source not in (BINARY64, BINARY32) or name == "binary64":
            every = np.arange(1 << source.bits) if source.bits <= 8 else None
            x = _turning(source, FORMATS[name]) if every is None else codes(every, source)
            yield case(f"{source.name}/{name}/rne", "CVT-VALUE FMT-DECODE", fault, convert(x, name))
    for destination, width in product(_DESTINATIONS, (1, 4, 16, 32, 64)):
        yield _stochastic(destination, width)
