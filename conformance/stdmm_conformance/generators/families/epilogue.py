"""Alpha, beta, the bias, and the last rounding into each result format."""

from collections.abc import Iterator
from itertools import product
from math import inf, nan
from typing import Any

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core.encoding import encode, is_representable
from stdmm.core.formats import BINARY32, BINARY64, Format
from stdmm.core.operation import PROFILES
from stdmm.core.values import NAN, ZERO, Value, finite, infinity
from stdmm_conformance.generators.boundaries import turning_points
from stdmm_conformance.generators.build import Row, case, codes, values
from stdmm_conformance.generators.dots import for_pairs
from stdmm_conformance.generators.first_suite import FLOATING_RESULTS, MODES
from stdmm_conformance.generators.pairs import IN_CLASSES, PRINCIPAL, Pair
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import LIBRARY_RESULTS

_ODD, _BIG, _TINY = 1 + 2**-23, 2.0**100, 2.0**-100


def _with_x(pair: Pair, profile: str, x: Any, **options: Any) -> Question:
    """A product whose sum is x: one product of 1, one of -1, and c."""
    c = x if hasattr(x, "codes") else values(x, pair.accumulator)
    a, b = pair.formats
    rows = np.array([[encode(finite(1, 0), a)] * 2] * len(c.codes), code_dtype(a))
    signs = [[encode(finite(sign, 0), b) for sign in (1, -1)]] * c.codes.shape[1]
    if pair.formats[0].precision > 11:
        # A chain of wide products would round c, so there both products are zero.
        rows[:] = 0
    return pair.question(rows, np.array(signs, code_dtype(b)), profile, c=c, **options)


_DIRECTED: dict[str, tuple[str, str, Any, dict[str, Any]]] = {
    "broadcast": (
        "OP-EPILOGUE",
        "Alpha or the bias is applied along the wrong axis, or alpha misses c or scales the bias.",
        [[1, 2], [3, 4]],
        {"alpha": [[3], [-5]], "beta": 7, "bias": [11, -13]},
    ),
    "broadcast-columns": (
        "OP-EPILOGUE",
        "Alpha or the bias is applied along the wrong axis, or an absent beta is not 1.",
        [[1, 2], [3, 4]],
        {"alpha": [3, -5], "bias": [[11], [-13]]},
    ),
    "fused": (
        "OP-EPILOGUE",
        "alpha * x or beta * bias is rounded, or overflows, before they are added.",
        [_ODD, -(1 + 2**-22), _BIG, 1 + 2**-12, 1 + 2**-12, _TINY],
        {
            "alpha": [_ODD, 1, 2**28, 1 + 2**-12, 1 + 2**-12, _TINY],
            "beta": _ODD,
            "bias": [-1, _ODD, -(2.0**127), _TINY, -_TINY, 0],
        },
    ),
    "fused-binary64": (
        "OP-EPILOGUE",
        "alpha * x or beta * bias is rounded to binary64 before they are added.",
        [-1, 1 + 2**-23],
        {
            "alpha": values([1, -1 - 2**-52], BINARY64),
            "beta": values(1 + 2**-30, BINARY64),
            "bias": values([1 + 2**-30, 1], BINARY64),
        },
    ),
    "wide-addend": (
        "OP-ADDEND",
        "c is rounded to the result's format.",
        [1 + 2**-20],
        {"bias": -1, "out": "bfloat16"},
    ),
    "saturate": (
        "RND-SATURATE",
        "Saturation is ignored, leaves out infinities, or takes in NaN.",
        [_BIG, -_BIG, inf, -inf, nan],
        {"out": "binary16", "saturate": True},
    ),
    "large-beta": (
        "OP-EPILOGUE SPC-PRODUCT",
        "alpha * x or beta * bias overflows before they cancel.",
        [_BIG, 3],
        {"alpha": [_BIG, 1], "beta": _BIG, "bias": [-_BIG, _TINY]},
    ),
    "zero-beta": (
        "OP-BETA-ZERO",
        "The bias is read although beta is 0.",
        [6, 6, 6],
        {"beta": 0, "bias": [nan, inf, 1]},
    ),
    "negative-zero-beta": (
        "OP-BETA-ZERO",
        "A beta of -0 is not taken for zero.",
        [6, 6],
        {"beta": -0.0, "bias": [nan, -inf]},
    ),
    "beta-alone": (
        "OP-BETA-ZERO",
        "Beta is read without a bias, or is applied to c.",
        [6],
        {"beta": nan},
    ),
    "tiny-beta": (
        "OP-BETA-ZERO FMT-SUBNORMAL",
        "A subnormal alpha, beta or bias is taken for zero.",
        [0, 1, _BIG, 0],
        {"alpha": [1, 1, 2.0**-149, 1], "beta": 2.0**-149, "bias": [_BIG, inf, 0, 1]},
    ),
    "zero-alpha": (
        "OP-ALPHA-ZERO SPC-NAN SPC-ZERO",
        "With alpha = 0 the product is skipped.",
        [inf, nan, -5, 5],
        {"alpha": 0, "bias": [1, 1, -0.0, 2]},
    ),
    "special": (
        "SPC-NAN SPC-INFINITY SPC-ZERO",
        "An infinite or NaN alpha or bias is mishandled, or a negative alpha gives -0.",
        [0, 2, inf, inf, 1, 1, 0, 0],
        {
            "alpha": [inf, -inf, 1, -1, nan, 1, -1, 1],
            "bias": [0, 0, -inf, -inf, 0, nan, -0.0, 2.0**-149],
        },
    ),
    "infinite-beta": (
        "SPC-NAN",
        "An infinite beta times a zero bias is not NaN.",
        [1, 1],
        {"beta": inf, "bias": [0, -2]},
    ),
}


def _projection(
    pair: Pair, profile: str, result: Format, rounding: str, saturate: bool
) -> Question:
    """x is the representable part of each turning point, and the bias is the rest."""
    format = BINARY64 if result == BINARY64 else BINARY32
    points = [
        point
        for point in turning_points(result, 23)
        if all(is_representable(part, format) for part in point)
    ]
    if result == BINARY64 and pair.accumulator == BINARY32:
        points = [point for point in points if is_representable(point[0], BINARY32)]
    points += [(special, ZERO) for special in (infinity(False), infinity(True), NAN)]
    x = codes([encode(base, pair.accumulator) for base, _ in points], pair.accumulator)
    bias = codes([encode(offset, format) for _, offset in points], format)
    return _with_x(pair, profile, x, bias=bias, out=result, rounding=rounding, saturate=saturate)


def _one_product(
    pair: Pair, profile: str, exponent: int, c: list[Value], **options: Any
) -> Question:
    """The product 2^exponent, with each of the addends."""
    a, b = (encode(x, format) for x, format in zip(pair.term(exponent), pair.formats, strict=True))
    addends = codes([encode(x, pair.accumulator) for x in c], pair.accumulator)
    rows, columns = np.array([[a]], np.uint64), np.full((len(c), 1), b, np.uint64)
    return pair.question(rows, columns, profile, c=addends, **options)


def _last_step_only(pair: Pair, profile: str, rounding: str) -> Question:
    """The accumulator rounds to nearest in any mode. An odd alpha leaves the result inexact."""
    power = 1 << pair.accumulator.precision
    addends = [
        finite(sign * (power + 2 * odd), pair.unit + up)
        for sign, odd, up in product((1, -1), (0, 1), (0, 1))
    ]
    alpha = values([1] * 8 + [1.1] * 8 + [-1.1] * 8, BINARY64)
    return _one_product(pair, profile, pair.unit, addends * 3, alpha=alpha, rounding=rounding)


def _narrow_result(pair: Pair, profile: str, result: Format) -> Question:
    """c is a tie in the result's format, and a product below the accumulator's reach decides."""
    low, power = max(pair.lowest, -20), 1 << result.precision
    top = low + pair.accumulator.precision + 2
    addends = [
        finite(sign * (power + odd), top - result.precision) for sign in (1, -1) for odd in (1, 3)
    ]
    alpha = None if top < 15 else 2.0**-top
    return _one_product(pair, profile, low, addends, out=result, alpha=alpha)


def _ties_everywhere(pair: Pair, profile: str, result: Format, parity: int) -> Question:
    """Every element is a tie in the result's format, just above an even or an odd value."""
    steps = 2 * np.arange(15).reshape(3, 5) + parity
    return _with_x(pair, profile, 1 + (2 * steps + 1) / (1 << result.precision), out=result)


def _tiny_addend(pair: Pair, profile: str) -> Question:
    """The bias takes away the product, and leaves a c that is far below it."""
    addends = [finite(3, exponent) for exponent in (-40, -70, pair.accumulator.least_exponent)]
    return _one_product(pair, profile, 0, addends, bias=-1)


def _for_pair(pair: Pair, profile: str) -> Iterator[Row]:
    for name, (tested, fault, x, options) in _DIRECTED.items():
        yield name, tested, fault, _with_x(pair, profile, x, **options)
    for result in FLOATING_RESULTS:
        if result.name in LIBRARY_RESULTS:
            fault = "The last rounding is wrong at a tie, at a far bit or at an end of the range."
            tested = "OP-EPILOGUE RND-MODE RND-OVERFLOW SPC-ZERO SPC-CANONICAL"
            yield (
                f"into-{result.name}",
                tested,
                fault,
                _projection(pair, profile, result, "rne", False),
            )
        if result.name in LIBRARY_RESULTS[1:]:
            fault = (
                "A narrow result passes through the accumulator in exact, or does not in blocked."
            )
            yield (
                f"twice-{result.name}",
                "OP-EPILOGUE BLK-ACCUMULATE",
                fault,
                _narrow_result(pair, profile, result),
            )
            fault = "An element at the edge of a vector or a tile is rounded in another way."
            for parity in (0, 1) if pair in IN_CLASSES else ():
                question = _ties_everywhere(pair, profile, result, parity)
                yield f"ties-{result.name}-{parity}", "OP-EPILOGUE RND-MODE", fault, question
    fault = "x is rounded before the epilogue in exact, or is not in blocked."
    yield "tiny-addend", "OP-EPILOGUE OP-ADDEND", fault, _tiny_addend(pair, profile)
    for rounding in MODES[1:]:
        fault = "The result's rounding mode is ignored, or is used for the accumulator."
        yield (
            f"last-step-{rounding}",
            "RND-MODE BLK-ACCUMULATE",
            fault,
            _last_step_only(pair, profile, rounding),
        )


def cases() -> Iterator[Case]:
    """The epilogue after every pair of operands, then every way to round into every format."""
    yield from for_pairs(PRINCIPAL, _for_pair, smoke=lambda name, pair: pair.a == "bfloat16")
    fault = "A rounding mode is wrong at a tie or at an end of the range, or saturation is."
    for result, rounding, saturate, profile in product(
        FLOATING_RESULTS, MODES, (False, True), PROFILES
    ):
        name = "binary64" if result == BINARY64 else "bfloat16"
        question = _projection(Pair(name, name), profile, result, rounding, saturate)
        tested = f"RND-MODE {'RND-SATURATE' if saturate else 'RND-OVERFLOW'} SPC-ZERO SPC-CANONICAL"
        id = f"project/{result.name}/{rounding}{'-saturate' * saturate}/{profile}"
        yield case(id, tested, fault, question, smoke=result.name == "e4m3" and profile == "exact")
