"""One list of shapes and options, which every usual pair of formats meets in both profiles."""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np

from stdmm.core.formats import INT32, Format
from stdmm.core.operation import is_integer_pair
from stdmm_conformance.generators.build import packings
from stdmm_conformance.generators.compact import PERIOD
from stdmm_conformance.generators.covering import covering
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    dense,
    fitted,
    in_both_profiles,
    power,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.generators.large import Size, between
from stdmm_conformance.generators.pairs import COMMONEST
from stdmm_conformance.operations.drawing import Shape, top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import classes_of
from stdmm_conformance.suite.recipes import repeated, seeded

SINCE = "1.1"

_MOST_PRODUCTS, _MOST_BLOCKS, _REACH = 9000, 600, 6
_QUICK = {"unit-16", "gemm-exact-binary64"}
_HEAVY = ((3, 3, 32), (3, 2, 300), (2, 1, 4300), (1, 1, 40_000))
_LINES = (*range(1, 42), 47, 48, 49, 55, 56, 63, 64, 65, 72, 96, 97, 127, 128, 129, 192, 255, 256)
_SQUARES = (
    *((4, 4, 4), (8, 8, 8), (16, 16, 16), (16, 8, 32), (16, 8, 64), (32, 32, 32), (33, 33, 33)),
    *(
        (9, 13, 131),
        (13, 9, 264),
        (25, 50, 9),
        (50, 25, 10),
        (65, 66, 3),
        (96, 48, 4),
        (6, 16, 257),
    ),
    *((17, 140, 5), (140, 17, 6), (513, 2, 7), (3, 514, 6), (4100, 1, 2), (1, 4101, 3)),
    *((1, 1, 16_391), (2, 1, 8192), (1, 2, 8233), (0, 3, 5), (3, 0, 5)),
    *((140, 1, 170), (1, 140, 170), (40, 36, 70), (130, 131, 2), (290, 35, 1), (35, 290, 1)),
)
_OPTIONS: dict[str, Any] = {
    "c": (False, True),
    "split": (None, None, 1, 2, 3, 4, 8),
    "alpha": ("", "", "1", "m", "n", "mn"),
    "bias": ("", "", "1", "m", "n", "mn"),
    "beta": ("", "1"),
    "out": (None, None, None, "bfloat16", "binary16"),
}


def _sizes() -> Iterator[Size]:
    """K has every small value and every remainder of 64, while M and N in turn have `_LINES`."""
    stream = Stream("dimensions")
    lengths = [*range(1, 41), *(n + 64 * (1 + n * 3 % 5) for n in range(64)), 48, 63, 64, 65, 96]
    lengths += [(1 << n) + step for n in range(7, 13) for step in (-1, 0, 1)]
    lines = [(count, axis) for count in _LINES[::-1] for axis in (1, -1)]
    for length, (count, axis) in zip(sorted(lengths), lines + lines[-2:] * 9, strict=False):
        other = stream.between(1, max(min(_MOST_PRODUCTS // (count * length), 9), 1))
        rows, columns = (count, other)[::axis]
        yield rows, columns, length
    yield from _SQUARES


def _any(stream: Stream, format: Format, shape: Shape, reach: int = _REACH) -> Tensor:
    if format.emin > 0 or format.twos_complement:
        return seeded(format, shape, stream.word(), 0, (1 << format.bits) - 1, signs=False)
    return between(stream, format, shape, -reach, reach)


def _question(stream: Stream, setting: Setting, size: Size, plan: dict[str, Any]) -> Question:
    """The data is seeded, so that no lane is zero and nothing repeats."""
    (rows, columns, length), factor = size, setting.pair.accumulator
    blank = setting.of_codes(*np.zeros((2, 1, 1)))
    inputs = {}
    for side, format, scaled in zip("ab", setting.pair.formats, setting.pair.scaled, strict=True):
        parts = {side: (format, length)}
        parts |= {f"{side}_scales": (scaled.scale, scaled.scale_count(length))} if scaled else {}
        for name, (own, count) in parts.items():
            inputs[name] = _any(stream, own, (rows, count) if side == "a" else (count, columns))
    shapes = {"1": (1, 1), "m": (rows, 1), "n": (1, columns), "mn": (rows, columns)}
    for name, reach in (("alpha", 2), ("beta", 2), ("bias", 9)):
        if plan.get(name):
            inputs[name] = _any(stream, factor, shapes[plan[name]], reach)
    is_integer = is_integer_pair(*setting.pair.formats)
    if plan["c"]:
        inputs["c"] = _any(stream, INT32 if is_integer else factor, shapes["mn"], 12)
    blocks = plan.get("split") or 0
    # Only the longest may leave K in one segment.
    blocks = blocks if blocks == 8 else min(blocks, max(length // 33, 1))
    attributes: dict[str, Any] = {"split": 32 * blocks} if blocks else {}
    if is_integer and not any(map(plan.get, ("alpha", "beta", "bias", "out"))):
        attributes["out_format"] = INT32.name
    return with_attributes(with_inputs(blank, **inputs), **attributes)


@cache
def _plans() -> list[tuple[Size, dict[str, Any]]]:
    """Two shapes in three have no option but c, and each of `_SQUARES` is made both ways."""
    options, plans = cycle(covering("dimensions", _OPTIONS)), []
    for number, size in enumerate(_sizes()):
        if size in _SQUARES or number % 3:
            plans.append((size, {"c": number % 4 < 2}))
        if size in _SQUARES or not number % 3:
            plans.append((size, next(options)))
    return [*plans, ((40, 36, 70), {"c": True, "split": 1})]


def _heavy(stream: Stream, setting: Setting, size: Size) -> Question:
    """Nearly every product is as great as the result allows, and of one sign. A few are small."""
    lines = []
    for format, count, period in zip(setting.pair.formats, size, (PERIOD, 11), strict=False):
        top = min(top_exponent(format), 50)
        motif = np.full((count, period), power(2 - power(1, 1 - format.precision), top))
        motif[:, -1:] = np.abs(dense(stream, format, (count, 1), top - 3, 30))
        motif[1:2] *= -1 if format.signed else 1
        lines.append(repeated(fitted(motif, format), (count, size[2])))
    return setting.of_codes(*lines)


def rationed(question: Question, quick: Collection[str], most_blocks: int) -> Question:
    """A split that is longer than K keeps a large case from the classes that have to be quick."""
    rows, columns, length = map(question.length, "MNK")
    is_large = rows * columns * -(-length // 16) > most_blocks
    if is_large and any(name in quick for name in classes_of(question)):
        return with_attributes(question, split=1 << 16)
    return question


def _questions(given: Setting) -> Iterator[tuple[str, Setting, Question]]:
    for number, (size, plan) in enumerate(_plans()):
        setting = Setting(given.pair, given.profile, plan.get("out"))
        question = _question(Stream(f"dimensions/{number}"), setting, size, plan)
        yield str(number), setting, question
        # A packed tensor has no recipe.
        if size[2] * sum(size[:2]) < 400:
            found = [*packings(question)]
            yield from ((f"{number}-{x}", setting, y) for x, y in found[number % 3 :][:1])
    for size in _HEAVY:
        yield "heavy", given, _heavy(Stream("heavy"), given, size)


def requirements_of(setting: Setting, question: Question) -> str:
    """Those that a product of any shape tests."""
    if is_integer_pair(*setting.pair.formats):
        return "OP-ELEMENT INT-SUM"
    tested = "OP-ELEMENT BLK-ORDER" + " BLK-SPLIT" * ("split" in question.attributes)
    return requirements_for(tested, setting.pair, setting.profile)


def cases() -> Iterator[Case]:
    """Every size of tail on each axis."""
    fault = "One size of tile or tail is mishandled."
    for given in in_both_profiles(COMMONEST):
        for label, setting, question in _questions(given):
            size = "x".join(str(question.length(axis)) for axis in "MNK")
            tested = requirements_of(setting, question)
            question = rationed(question, _QUICK, _MOST_BLOCKS)
            yield answered(f"{size}/{label}/{setting.name}", tested, fault, question)
