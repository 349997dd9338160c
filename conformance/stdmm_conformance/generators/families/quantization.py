"""Block quantization: every format and scale rule."""

from collections.abc import Iterator
from itertools import product
from math import inf, nan, nextafter

import numpy as np

from stdmm.arrays.codes import to_float
from stdmm.core.encoding import largest
from stdmm.core.formats import BINARY32, Format
from stdmm.core.scaling import NVFP4, ScaledFormat
from stdmm.core.values import add
from stdmm_conformance.generators.boundaries import turning_points
from stdmm_conformance.generators.build import Row, case, quantize, values
from stdmm_conformance.generators.first_suite import FORMATS, MODES, SCALE_RULES, SCALED_FORMATS
from stdmm_conformance.operations.drawing import ordinary, top_exponent
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import patterned


def _neighbours(points: list[float], source: str) -> list[float]:
    dtype = np.float32 if source == "binary32" else np.float64
    return [
        float(np.nextafter(dtype(point), dtype(toward)))
        for point in points
        for toward in (point, 0, inf)
    ]


def _thresholds(element: Format) -> list[float]:
    """Where a rule changes its mind: a power of two, the largest element, and the carry."""
    top = to_float(largest(element)) / 2.0 ** top_exponent(element)
    return [1.0, top, 2 - 2.0**-element.precision]


def _elements(element: Format, scale: float) -> list[list[float]]:
    """Blocks of two: the largest element, which fixes the scale, and a turning point."""
    top = to_float(largest(element))
    points = [to_float(add(*point)) for point in turning_points(element, 40)]
    return [[top * scale, point * scale] for point in points if abs(point) <= top]


def _specials() -> list[list[float]]:
    return [
        [0, 0],
        [-0.0, 0],
        [1, nan],
        [inf, -1],
        [-1, -inf],
        [nan, inf],
        [0, -1.5],
        [-3, -(2.0**-30)],
    ]


def _mx(scaled: ScaledFormat, rule: str) -> Iterator[Row]:
    element, name, cited = scaled.element, scaled.name, f"QNT-{rule.upper()}"
    fault = (
        "The scale changes at the wrong magnitude, or comes from a rounded logarithm or quotient."
    )
    for source, powers in (("binary32", (0, 8, -100)), ("binary64", (3, 90))):
        points = [x * 2.0**power for x in _thresholds(element) for power in powers]
        rows = [
            [-amax, amax] if n % 2 else [0, -amax]
            for n, amax in enumerate(_neighbours(points, source))
        ]
        yield (
            f"thresholds-{source}",
            f"{cited} QNT-ELEMENT",
            fault,
            quantize(values(rows, source), name, rule),
        )
    emax = top_exponent(element)
    ends = [
        x * 2.0 ** (end + emax)
        for end in (-900, -129, -128, -127, -126, 126, 127, 128, 800)
        for x in (1, 1.75)
    ]
    fault = "The scale is not clamped, or is clamped at the wrong ends."
    yield (
        "clamp",
        f"{cited} QNT-CLAMP",
        fault,
        quantize(values([[x, -x / 4] for x in ends], "binary64"), name, rule),
    )
    rows = [
        [2.0**-149, 0],
        [2.0**-127, -(2.0**-130)],
        [float(np.finfo(np.float32).max), -1],
        *_specials(),
    ]
    fault = "A block that is all zero, subnormal, huge, infinite or NaN is mishandled."
    yield "special", f"{cited} QNT-CLAMP QNT-SPECIAL", fault, quantize(values(rows), name, rule)


def _nvfp4() -> Iterator[Row]:
    fault = (
        "The block scale is rounded twice, in the wrong direction, or clamped at the wrong ends."
    )
    points = [to_float(add(*point)) for point in turning_points(NVFP4.scale, 20)]
    for label, g in (("one", 1.0), ("odd", 1 + 2**-23), ("small", 3 * 2.0**-140)):
        rows = [[6 * g * scale, -2.5 * g * scale] for scale in points if scale > 0]
        question = quantize(values(rows + _specials(), "binary64"), "nvfp4", tensor_scale=g)
        yield f"scales-{label}", "QNT-NVFP4 QNT-SPECIAL QNT-ELEMENT", fault, question
    fault = "An element is multiplied by a rounded reciprocal, or divided in two steps."
    g = float(np.float32(0.7))
    ties = _neighbours([tie * 7 * g for tie in (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5)], "binary64")
    yield (
        "quotients",
        "QNT-ELEMENT",
        fault,
        quantize(values([[42 * g, x] for x in ties], "binary64"), "nvfp4", tensor_scale=g),
    )
    fault = "The tensor scale is not the largest finite magnitude over 2688, rounded once."
    tie = 2688 * (1 + 2**-24)
    maxima = {
        "plain": 1000.0,
        "tie": tie,
        "past-tie": nextafter(tie, inf),
        "zero": 0.0,
        "tiny": 2.0**-145,
        "subnormal": 2.0**-130,
        "huge": 2.0**200,
    }
    for label, amax in maxima.items():
        rows = [[amax / 4, -amax / 16], [inf, -amax], [amax / 2, 0]]
        yield f"tensor-{label}", "QNT-TENSOR", fault, quantize(values(rows, "binary64"), "nvfp4")
    fault = "The tensor's maximum misses its first, its last or a middle part."
    one, most = (int(values(x).codes[0, 0]) for x in (1, -1000))
    for place in (0, 550, 1100):
        x = patterned(BINARY32, (3, 367), [one], {place: most})
        yield f"tensor-at-{place}", "QNT-TENSOR", fault, quantize(x, "nvfp4")


def _any_format(scaled: ScaledFormat) -> Iterator[Row]:
    name, stream = scaled.name, Stream(f"quantization/{scaled.name}")
    g = 1.0 if scaled == NVFP4 else None
    x = values(_elements(scaled.element, 2.0**-3), "binary64")
    for rounding in MODES:
        fault = "An element is rounded wrongly at a tie or a far bit, or loses the sign of zero."
        yield (
            f"elements-{rounding}",
            "QNT-ELEMENT RND-MODE CVT-ZERO",
            fault,
            quantize(x, name, "floor", rounding, g),
        )
    for source in ("binary32", "bfloat16", "binary16"):
        x = ordinary(stream, FORMATS[source], (3, 2 * scaled.block + 5), spread=5)
        fault = "Blocks have the wrong length, or a short last block is mishandled."
        yield f"blocks-{source}", "QNT-ELEMENT SCL-LAYOUT", fault, quantize(x, name)
    random = stream.matrix(x.codes.shape, 0, 255)
    fault = "An element meets another's random bits, or they are applied before the scale."
    yield (
        "stochastic",
        "QNT-ELEMENT RND-STOCHASTIC",
        fault,
        quantize(x, name, "floor", "stochastic", g, random, 8),
    )
    lanes = np.ones((scaled.block, scaled.block)) + np.diag(
        [4.0 * (-1) ** k for k in range(scaled.block)]
    )
    yield (
        "lanes",
        "QNT-ELEMENT",
        "One lane is left out of the block's maximum.",
        quantize(values(lanes, "bfloat16"), name, tensor_scale=g),
    )


def cases() -> Iterator[Case]:
    """Most blocks are short, so that a row is one block with one thing to show."""
    for scaled, rule in product(SCALED_FORMATS.values(), SCALE_RULES):
        if scaled != NVFP4:
            for name, tested, fault, question in _mx(scaled, rule):
                yield case(
                    f"{name}/{scaled.name}/{rule}", tested, fault, question, scaled.name == "mxfp4"
                )
    for name, tested, fault, question in _nvfp4():
        yield case(f"{name}/nvfp4", tested, fault, question, smoke=True)
    for scaled in SCALED_FORMATS.values():
        for name, tested, fault, question in _any_format(scaled):
            yield case(f"{name}/{scaled.name}", tested, fault, question, name == "blocks-bfloat16")
