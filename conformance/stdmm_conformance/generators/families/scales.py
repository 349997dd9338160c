"""Block scales, tensor scales and packed elements."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf, nan
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.encoding import encode
from stdmm.core.formats import BINARY32, BINARY64, E8M0, UE4M3
from stdmm.core.values import finite
from stdmm_conformance.generators.build import Row, amended, packings, values
from stdmm_conformance.generators.dots import Dot, for_pairs, opposite, questions
from stdmm_conformance.generators.pairs import ALL_PAIRS, Pair
from stdmm_conformance.operations.drawing import band, edge_codes, ordinary, special_codes
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.reference import REFERENCE


def _elements(pair: Pair, side: int, numbers: Any) -> Array:
    return values(numbers, pair.formats[side]).codes


def _rescaled(question: Question, **scales: Any) -> Question:
    """The question with other scale codes, given by row of A and by column of B."""
    inputs = dict(question.inputs)
    for side, given in scales.items():
        old = inputs[f"{side}_scales"]
        codes = np.array(given, code_dtype(old.format))
        inputs[f"{side}_scales"] = Tensor(codes if side == "a" else codes.T.copy(), old.format)
    return replace(question, inputs=inputs)


def _each_scale(pair: Pair, profile: str, side: int) -> Question:
    """Every code of one side's scale, against elements of 1.5 and of 0."""
    scaled = pair.scaled[side]
    assert scaled is not None
    format = scaled.scale
    every = (
        list(range(1 << format.bits))
        if format.bits <= 8
        else edge_codes(format) + special_codes(format)
    )
    operands = _elements(pair, side, [[1]] * len(every)), _elements(pair, 1 - side, [[1.5], [0]])
    question = pair.question(operands[side], operands[1 - side], profile)
    return _rescaled(question, **{"ab"[side]: [[code] for code in every]})


def _layout(pair: Pair, profile: str) -> Question:
    """Every block of every row and column has its own scale, and the last is short and odd."""
    stream = Stream(f"scales/{pair.name}")
    length = 2 * max(scaled.block if scaled else 8 for scaled in pair.scaled) + 19
    rows, columns = (ordinary(stream, f, (3, length)).codes for f in pair.formats)
    question = pair.question(rows, columns, profile)
    for side, scaled in zip("ab", pair.scaled, strict=True):
        if scaled is not None:
            scales = band(stream, scaled.scale, (3, scaled.scale_count(length)), -5, 5)
            question = _rescaled(question, **{side: scales})
    return question


def _both(pair: Pair, lines: list[list[float]]) -> tuple[Array, Array]:
    return _elements(pair, 0, lines), _elements(pair, 1, lines)


def _extremes(pair: Pair, profile: str) -> Iterator[Row]:
    """For two operands with the same kind of scale."""
    scaled = pair.scaled[0]
    assert scaled is not None
    format, block = scaled.scale, scaled.block
    least, most = (0 if format == E8M0 else 1), format.largest_rank
    ones = _both(pair, [[1.5]] * 2)
    question = _rescaled(pair.question(*ones, profile), a=[[least], [most]], b=[[least], [most]])
    yield (
        "extreme",
        "FMT-SCALE",
        "An element times its scale, or the two scales' product, is rounded.",
        question,
    )
    opposed = _elements(pair, 0, [[1.5, -1.5]]), _elements(pair, 1, [[1.5, 1.5]])
    question = _rescaled(pair.question(*opposed, profile, c=1), a=[[most]], b=[[most]])
    yield (
        "extreme-cancel",
        "SPC-PRODUCT",
        "Scaled elements or products overflow before they cancel.",
        question,
    )

    # The first block's product is half of c's last place, and the next block's is far below it.
    lines = [[1.0] + [0] * (block - 1) + [1]]
    high = encode(finite(1, 8 if format == UE4M3 else 40), format)
    c = 2.0 ** (24 + 2 * (8 if format == UE4M3 else 40))
    question = pair.question(*_both(pair, lines), profile, c=c)
    fault = "Runs with far-apart scales are aligned to one window, or rounded one by one."
    yield (
        "far-scales",
        "BLK-ACCUMULATE",
        fault,
        _rescaled(question, a=[[high, least]], b=[[high, least]]),
    )
    # The least product under the least scales decides a tie, between the greatest of all.
    big, small, half = (pair.term(e) for e in (pair.highest, pair.lowest, 0))
    terms = {0: big, block: small, 2 * block: half, 3 * block: opposite(big)}
    (question,) = questions(pair, profile, [Dot(terms, finite(1, 24))])
    scales = [[most, least, encode(finite(1, 0), format), most]]
    fault = "The sum is not wide enough for the whole range of the scales."
    yield "deep", "SPC-PRODUCT", fault, _rescaled(question, a=scales, b=scales)
    # The second block lies a usual word's width below the first.
    if format != UE4M3:
        depths = (23, 24, 52, 53, 63, 64)
        lines = [[1.0, 1] + [0] * (block - 2) + [1]]
        rows, column = _elements(pair, 0, lines * len(depths)), _elements(pair, 1, lines)
        one = encode(finite(1, 0), format)
        lower = [[one, encode(finite(1, -depth), format)] for depth in depths]
        question = _rescaled(pair.question(rows, column, profile, c=-2), a=lower, b=[[one, one]])
        fault = "A sum is made in a word that holds each scaled product, but not their carries."
        yield "widths", "BLK-ACCUMULATE", fault, question
    # The second run is half of the first's last place, and the least addend decides that tie.
    lines = [[1.0] + [0] * (block - 1) + [1]]
    scales = [[encode(finite(1, exponent), format) for exponent in (8, -4)]]
    rows, column = _elements(pair, 0, lines * 2), _elements(pair, 1, lines)
    question = pair.question(rows, column, profile, c=[[2.0**-149], [-(2.0**-149)]])
    fault = "An addend far below the runs' sum is lost, or never borrows."
    yield "far-addend", "BLK-ACCUMULATE", fault, _rescaled(question, a=scales * 2, b=scales)
    if format != E8M0:
        odd = encode(finite((1 << format.precision) - 1, -format.precision), format)
        question = pair.question(*ones, profile, c=-2.25)
        fault = "The product of the scales, or a run's sum times them, is rounded."
        yield "full-scales", "FMT-SCALE", fault, _rescaled(question, a=[[odd]] * 2, b=[[odd]] * 2)
    if pair.formats[0].has_infinity and format != E8M0:
        question = pair.question(_elements(pair, 0, [[inf]]), _elements(pair, 1, [[1]]), profile)
        yield (
            "zero-scale",
            "SPC-NAN",
            "A zero scale hides an infinite element.",
            _rescaled(question, a=[[0]]),
        )


def _late_special(pair: Pair, profile: str, side: int) -> Question:
    """A NaN scale on a short last block of zeros."""
    scaled = pair.scaled[side]
    assert scaled is not None
    lines = [[1.0] + [0] * scaled.block]
    question = pair.question(*_both(pair, lines), profile)
    one = encode(finite(1, 0), scaled.scale)
    return _rescaled(question, **{"ab"[side]: [[one, scaled.scale.nan_code]]})


def _tensor_scales(pair: Pair, profile: str) -> Iterator[Row]:
    plain = _layout(pair, profile)
    sides = [
        side
        for side, scaled in zip("ab", pair.scaled, strict=True)
        if scaled and scaled.scale == UE4M3
    ]
    odd, fault = (
        1 + 2**-23,
        "A tensor scale is dropped, rounded with alpha, or applied to the bias.",
    )
    chosen = {
        "odd": (odd, odd),
        "range": (2.0**100, 2.0**-149),
        "huge": (2.0**100, 2.0**100),
        "nan": (nan, 1),
        "infinite": (inf, 1),
    }
    for name, numbers in chosen.items() if sides else ():
        scales = {
            f"{side}_tensor_scale": values(x, BINARY32)
            for side, x in zip(sides, numbers, strict=False)
        }
        question = amended(plain, scales)
        yield (
            f"tensor-{name}",
            "SCL-TENSOR" + " SCL-SPECIAL" * (name in ("nan", "infinite")),
            fault,
            question,
        )
        if name in ("odd", "huge"):
            # The bias takes away all but the last bits, which any early rounding changes.
            alpha = odd if name == "odd" else 2.0**-120
            question = amended(question, {"alpha": values(alpha)}, out_format="binary64")
            leading = Tensor(REFERENCE.answer(question)["d"], BINARY64)
            question = amended(question, {"beta": values(-1), "bias": leading})
            yield f"tensor-{name}-bias", "SCL-TENSOR OP-EPILOGUE", fault, question


def _questions(pair: Pair, profile: str) -> Iterator[Row]:
    for side, scaled in enumerate(pair.scaled):
        if scaled is not None:
            fault = "Some scale code is misread, or a NaN scale is hidden by zero elements."
            yield (
                f"codes-{'ab'[side]}",
                "FMT-SCALE SCL-SPECIAL",
                fault,
                _each_scale(pair, profile, side),
            )
            fault = "The scale of a short last block of zeros is not read."
            yield f"late-nan-{'ab'[side]}", "SCL-SPECIAL", fault, _late_special(pair, profile, side)
    if any(pair.scaled):
        fault = "An element gets the scale of another block, row or column."
        yield "layout", "SCL-LAYOUT", fault, _layout(pair, profile)
    for name, question in packings(_layout(pair, profile)):
        yield name, "FMT-PACK", "Packed nibbles are swapped, or an odd length is misread.", question
    first, second = pair.scaled
    if first and second and (first.scale, first.block) == (second.scale, second.block):
        yield from _extremes(pair, profile)
    yield from _tensor_scales(pair, profile)


def cases() -> Iterator[Case]:
    """Each pair of which at least one operand is block-scaled, and bare packed e2m1."""
    pairs = tuple(pair for pair in ALL_PAIRS if any(pair.scaled) or pair.a == "e2m1")
    return for_pairs(pairs, _questions, smoke=lambda name, pair: pair.name in ("mxfp4", "nvfp4"))
