"""Infinities and NaNs, in each operand, lane and addend."""

from collections.abc import Iterator

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.encoding import encode
from stdmm.core.formats import Format
from stdmm_conformance.generators.build import case, codes
from stdmm_conformance.generators.dots import minus, requirements_for
from stdmm_conformance.generators.pairs import ALL_PAIRS, IN_CLASSES, MIXED, Pair, in_profiles
from stdmm_conformance.operations.drawing import edge_codes, special_codes
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.case import Case

_TESTED = "SPC-NAN SPC-INFINITY SPC-CANONICAL"


def _ones(pair: Pair, side: int, rows: int, length: int) -> Array:
    format = pair.formats[side]
    return np.full((rows, length), encode(pair.term(pair.unit)[side], format), code_dtype(format))


def _kinds(format: Format) -> Array:
    """A column of each special value, both zeros, and the least and largest of each sign."""
    edges = edge_codes(format)
    chosen = dict.fromkeys([*special_codes(format), *edges[:4], *edges[-2:]])
    return np.array(list(chosen), code_dtype(format))[:, None]


def _addends(pair: Pair, profile: str) -> Question:
    """Each special c, against finite, infinite and NaN products."""
    format, term = pair.formats[0], pair.term(pair.unit)
    firsts = [
        0,
        encode(term[0], format),
        encode(minus(term[0]), format),
        *special_codes(format)[:3],
    ]
    addends = special_codes(pair.accumulator)
    rows = np.array(firsts, code_dtype(format))[:, None]
    c = codes(addends, pair.accumulator)
    return pair.question(rows, _ones(pair, 1, len(addends), 1), profile, c=c)


def _lanes(pair: Pair, profile: str, side: int) -> Question:
    """One special value in each lane of a block and a tail, against ones and against zeros."""
    length, specials = pair.length + 1, special_codes(pair.formats[side])
    marked = [_ones(pair, side, length, length) for _ in specials[: 3 if len(specials) > 2 else 1]]
    for lines, code in zip(marked, specials, strict=False):
        np.fill_diagonal(lines, code)
    other = _ones(pair, 1 - side, 2, length)
    other[1] = 0
    operands = np.concatenate(marked[::2]), other
    return pair.question(operands[side], operands[1 - side], profile)


def _opposed(pair: Pair, profile: str, split: int | None) -> Question:
    """Two infinities of the same or opposite signs, in one block or segment and in two."""
    side = 0 if pair.formats[0].has_infinity else 1
    plus, negative = special_codes(pair.formats[side])[:2]
    places = [1, pair.length - 1, pair.length, 32]
    lines = _ones(pair, side, 3 * len(places), 34)
    for row, place in enumerate(places):
        lines[3 * row : 3 * row + 3, 0] = plus, negative, negative
        lines[3 * row : 3 * row + 3, place] = negative, plus, negative
    operands = lines, _ones(pair, 1 - side, 1, 34)
    return pair.question(operands[side], operands[1 - side], profile, split=split)


def _questions(pair: Pair, profile: str) -> Iterator[tuple[str, str, Question]]:
    table = pair.question(_kinds(pair.formats[0]), _kinds(pair.formats[1]), profile)
    yield (
        "table",
        "A product of special values is wrong, or a NaN keeps its sign or payload.",
        table,
    )
    yield (
        "addend",
        "A special c is dropped, passed through, or loses to a product.",
        _addends(pair, profile),
    )
    if pair in MIXED:
        return
    for side, format in enumerate(pair.formats):
        if special_codes(format) and (pair in IN_CLASSES or profile == "blocked" or side == 0):
            fault = "One lane misses a special value, or skips it beside a zero."
            yield f"lanes-{'ab'[side]}", fault, _lanes(pair, profile, side)
    if any(format.has_infinity for format in pair.formats):
        fault = "Of two opposite infinities, one wins."
        yield "opposed", fault, _opposed(pair, profile, None)
        yield "opposed-split", fault, _opposed(pair, profile, 32)


def cases() -> Iterator[Case]:
    """Formats without special values still meet them in c."""
    for pair, profile in in_profiles(ALL_PAIRS):
        tested = requirements_for(_TESTED, pair, profile)
        for name, fault, question in _questions(pair, profile):
            smoke = name in ("table", "addend") and pair in IN_CLASSES
            yield case(f"{name}/{pair.name}/{profile}", tested, fault, question, smoke)
