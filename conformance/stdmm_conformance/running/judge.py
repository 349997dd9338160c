"""Comparing an answer with the right one, bit for bit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.formats import Format
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.suite.digests import DigestedAnswer

VALUE, NAN_BITS, ZERO_SIGN = "value", "nan-bits", "zero-sign"


@dataclass(frozen=True)
class Difference:
    """One wrong element."""

    output: str
    index: tuple[int, int]
    kind: str
    expected: int
    got: int


@dataclass(frozen=True)
class Comparison:
    """How an answer differs from the right one. Every kind of difference is a failure."""

    wrong: Counter[str]
    """The number of wrong elements of each kind."""
    ulps: Counter[float]
    """The number of wrong values at each distance: infinity where just one of the two is NaN."""
    first: Difference
    """The first wrong value, or if there is none, the first other difference."""


def _place(code: int, format: Format) -> int:
    """Where a code stands among the format's values. Infinity follows the largest."""
    if not code & format.sign_mask:
        return code >> format.padding
    if format.twos_complement:
        return code - (1 << format.bits)
    return -((code - format.sign_mask) >> format.padding)


def _differences(
    name: str, expected: Array, got: Array, format: Format
) -> list[tuple[Difference, float]]:
    unequal = expected != got
    right, given = expected[unequal], got[unequal]
    nans = sum(np.isnan(Encoded(codes, format).binary64()).astype(int) for codes in (right, given))
    found = []
    for (row, column), want, have, nan_count in zip(
        np.argwhere(unequal).tolist(), right.tolist(), given.tolist(), np.ravel(nans), strict=True
    ):
        ulps = np.inf if nan_count else abs(_place(want, format) - _place(have, format))
        kind = NAN_BITS if nan_count == 2 else VALUE if ulps else ZERO_SIGN
        found.append((Difference(name, (row, column), kind, want, have), ulps))
    return found


def compare(question: Question, expected: Mapping[str, Array], got: Answer) -> Comparison | None:
    """None if every bit is right."""
    if isinstance(expected, DigestedAnswer) and expected.is_given_by(got):
        return None
    found = [
        difference
        for name, (format, _) in question.outputs().items()
        if not np.array_equal(expected[name], got[name])
        for difference in _differences(name, expected[name], got[name], format)
    ]
    if not found:
        return None
    return Comparison(
        Counter(difference.kind for difference, _ in found),
        Counter(ulps for difference, ulps in found if difference.kind == VALUE),
        next((difference for difference, _ in found if difference.kind == VALUE), found[0][0]),
    )
