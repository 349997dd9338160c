"""Paths that a kernel takes only at some shapes: tails, tiles, K = 0 and long K."""

from collections.abc import Iterator

import numpy as np

from stdmm.core.encoding import encode
from stdmm.core.formats import WIDE
from stdmm.core.rounding import round_to
from stdmm.core.values import ZERO, Value, finite, multiply
from stdmm_conformance.generators.build import Row, amended, codes
from stdmm_conformance.generators.dots import for_pairs, product
from stdmm_conformance.generators.large import Size, between, seeded_product, with_patterns
from stdmm_conformance.generators.pairs import IN_CLASSES, ONES, PRINCIPAL, Pair, Term
from stdmm_conformance.operations.drawing import band, edge_codes, special_codes
from stdmm_conformance.operations.question import Question
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case

_SHAPES = [(1, 19, 70), (19, 1, 70), (17, 9, 35), (259, 2, 3), (2, 259, 3), (2, 4, 64)]
_SINGLE = [(1, 1, length) for length in (45, 96, 171, 300)]
_TILED = [(35, 34, 34), (66, 67, 2)]
_LONGEST = 65_536


def _random(pair: Pair, profile: str, size: Size) -> Question:
    """c is large enough that each block's sum is rounded."""
    rows, columns, _ = size
    stream = Stream(f"shapes/{pair.name}/{size}")
    question = seeded_product(stream, pair, profile, size, 4)
    # Among many elements, some have a small c, so that the low bits of their sums show too.
    # A chain of wide products is rounded at every step anyway, and a large c would hide its order.
    level = 0 if pair.formats[0] in WIDE else pair.accumulator.precision
    low = level - 14 if rows * columns > 100 else level - 1
    c = between(stream, pair.accumulator, (rows, columns), low, level + 1)
    return amended(question, {"c": c})


def _patterned(
    pair: Pair, profile: str, length: int, repeat: list[Term], others: dict[int, Term], c: Value
) -> Question:
    """One long dot product: the terms `repeat` over and over, but for `others`."""
    addend = codes([encode(c, pair.accumulator)], pair.accumulator)
    blank = pair.question(np.zeros((1, length)), np.zeros((1, length)), profile, c=addend)
    a, b = (
        (
            [encode(term[side], format) for term in repeat],
            {k: encode(term[side], format) for k, term in others.items()},
        )
        for side, format in enumerate(pair.formats)
    )
    return with_patterns(blank, a=a, b=b)


def _longest(pair: Pair, profile: str) -> Question:
    """Most blocks add just half a last place. The first and the last add more."""
    low = max(pair.lowest, -4)
    repeat = [pair.term(low)] + [(ZERO, ZERO)] * (pair.length - 1)
    others = {
        0: pair.term(low + 1),
        _LONGEST // 2: pair.term(low, -1),
        _LONGEST - 1: pair.term(low + 3),
    }
    c = finite(1, low + pair.accumulator.precision)
    return _patterned(pair, profile, _LONGEST, repeat, others, c)


def _long_carries(pair: Pair, profile: str) -> Question:
    """The least product, then the largest again and again. c takes away the leading bits."""
    length, most = 4803, pair.term(pair.top, 1, ONES)
    c = round_to(multiply(product(pair, most), finite(1 - length, 0)), pair.accumulator)
    return _patterned(pair, profile, length, [most], {0: pair.term(max(pair.lowest, -40))}, c)


def _tails(pair: Pair, profile: str) -> Iterator[tuple[int, Question]]:
    every = range(1, 2 * pair.length + 2)
    some = (1, 2, 3, pair.length - 1, pair.length, pair.length + 1, 2 * pair.length - 1)
    for length in every if pair in IN_CLASSES and profile == "blocked" else sorted(set(some)):
        yield length, _random(pair, profile, (2, 3, length))


def _empty(pair: Pair, profile: str) -> Iterator[tuple[str, Question]]:
    format = pair.accumulator
    addends = [
        *edge_codes(format),
        *special_codes(format),
        *band(Stream("empty"), format, (1, 2), 0, 9)[0],
    ]
    yield "plain", pair.question(np.zeros((2, 0)), np.zeros((3, 0)), profile)
    c = codes(addends, format)
    yield "addend", pair.question(np.zeros((1, 0)), np.zeros((len(addends), 0)), profile, c=c)
    options = {"c": [[3], [-5]], "alpha": 0.5, "beta": 2, "bias": [1, -3, 7], "split": 32}
    yield "epilogue", pair.question(np.zeros((2, 0)), np.zeros((3, 0)), profile, **options)


def _questions(pair: Pair, profile: str) -> Iterator[Row]:
    for name, question in _empty(pair, profile):
        yield (
            f"empty-{name}",
            "OP-EMPTY",
            "With K = 0, c is dropped, or copied without projection.",
            question,
        )
    for length, question in _tails(pair, profile):
        yield (
            f"tail-{length}",
            "BLK-ORDER",
            "A short last block is dropped, misplaced or badly padded.",
            question,
        )
    fault = "An element's bits depend on the shape, or on its place in a tile."
    for size in _SHAPES + _SINGLE + (_TILED if pair in IN_CLASSES else []):
        yield "x".join(map(str, size)), "OP-ELEMENT", fault, _random(pair, profile, size)
    fault = "A long K is split unasked, summed in another order, or indexed with too few bits."
    yield "long-random", "BLK-ORDER OP-ELEMENT", fault, _random(pair, profile, (2, 1, 2083))
    yield "longest", "BLK-ORDER", fault, _longest(pair, profile)
    yield (
        "long-carries",
        "BLK-ACCUMULATE",
        "A long sum has too few bits for its carries.",
        _long_carries(pair, profile),
    )


def _is_smoke(name: str, pair: Pair) -> bool:
    return name in ("empty-addend", "tail-3") or (name == "17x9x35" and pair.a == "bfloat16")


def cases() -> Iterator[Case]:
    """Large operands are given by a seed or a pattern."""
    return for_pairs(PRINCIPAL, _questions, _is_smoke)
