"""Gathering constructed dot products into small matrices."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.encoding import encode, is_representable
from stdmm.core.formats import Format
from stdmm.core.values import ZERO, Value, finite, multiply
from stdmm_conformance.generators.build import Row, case
from stdmm_conformance.generators.pairs import Pair, Term, in_profiles
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.suite.case import Case

MAX_COLUMNS = 3


@dataclass(frozen=True)
class Dot:
    """The products at some indices of K, with zeros at the rest, and an addend."""

    terms: Mapping[int, Term]
    c: Value = ZERO


Construction = Callable[[Pair], Iterable[Dot]]


def minus(x: Value) -> Value:
    """The negative of x."""
    return x._replace(negative=not x.negative)


def opposite(term: Term) -> Term:
    """The term that cancels this one."""
    return minus(term[0]), term[1]


def product(pair: Pair, term: Term) -> Value:
    """The term's value, with the pair's scales."""
    return multiply(multiply(*term), finite(1, pair.shift))


def _by_column(dots: Iterable[Dot]) -> list[tuple[dict[int, Value], list[Dot]]]:
    """Dots whose b agree wherever both have one can share a column, and cost no extra work."""
    groups: list[tuple[dict[int, Value], list[Dot]]] = []
    for dot in dots:
        wanted = {k: b for k, (_, b) in dot.terms.items()}
        for column, members in groups:
            is_finite = all(b.kind == ZERO.kind for b in (*column.values(), *wanted.values()))
            agrees = all(column.get(k, b) == b for k, b in wanted.items())
            if column == wanted or (agrees and is_finite):
                column |= wanted
                members.append(dot)
                break
        else:
            groups.append((wanted, [dot]))
    return groups


def _matrix(lines: list[dict[int, Value]], length: int, format: Format) -> Array:
    codes = np.zeros((len(lines), length), code_dtype(format))
    for row, line in enumerate(lines):
        for k, x in line.items():
            codes[row, k] = encode(x, format)
    return codes


def questions(
    pair: Pair, profile: str, dots: Iterable[Dot], sided: bool = False, **options: Any
) -> Iterator[Question]:
    """Products that hold every dot whose addend fits. Their other elements are a bonus.

    With `sided`, it matters which element of a term is in A, so no product is transposed.
    """
    groups = _by_column(dot for dot in dots if is_representable(dot.c, pair.accumulator))
    for start in range(0, len(groups), MAX_COLUMNS):
        chosen = groups[start : start + MAX_COLUMNS]
        members = [dot for _, together in chosen for dot in together]
        length = 1 + max(k for dot in members for k in dot.terms)
        a_lines = [{k: a for k, (a, _) in dot.terms.items()} for dot in members]
        rows = _matrix(a_lines, length, pair.formats[0])
        columns = _matrix([column for column, _ in chosen], length, pair.formats[1])
        c = _matrix([{0: dot.c} for dot in members], 1, pair.accumulator)
        # Every other product is transposed, so that A and B are each tried in both parts.
        if pair.a == pair.b and not sided and start // MAX_COLUMNS % 2:
            rows, columns, c = columns, rows, c.T
        addend = Tensor(c, pair.accumulator) if c.any() else None
        yield pair.question(rows, columns, profile, c=addend, **options)


def requirements_for(tested: str, pair: Pair, profile: str) -> str:
    """The identifiers that apply to this pair in this profile, with that of its sum."""
    is_wide = any(format.precision > 11 for format in pair.formats)
    ids = tested.split()
    if profile == "exact":
        ids = ["EXA-SUM", *(id for id in ids if not id.startswith("BLK"))]
    elif is_wide:
        ids = [
            "BLK-WIDE",
            *(id for id in ids if id not in ("BLK-CUT", "BLK-EXPONENT", "BLK-LENGTH")),
        ]
    ids = ids or ["BLK-ACCUMULATE"]
    ids += [f"SCL-{profile.upper()}"] if any(pair.scaled) else []
    return " ".join(dict.fromkeys(ids + (["FMT-MIXED"] if pair.a != pair.b else [])))


def for_pairs(
    pairs: tuple[Pair, ...],
    rows: Callable[[Pair, str], Iterable[Row]],
    smoke: Callable[[str, Pair], bool] = lambda name, pair: False,
) -> Iterator[Case]:
    """The cases of each pair's rows, in both profiles."""
    for pair, profile in in_profiles(pairs):
        for name, tested, fault, question in rows(pair, profile):
            ids = requirements_for(tested, pair, profile)
            yield case(f"{name}/{pair.name}/{profile}", ids, fault, question, smoke(name, pair))


def constructed(
    name: str,
    construction: Construction,
    pairs: tuple[Pair, ...],
    tested: str,
    fault: str,
    **options: Any,
) -> Iterator[Case]:
    """The cases of one construction, for each pair in both profiles."""
    for pair, profile in in_profiles(pairs):
        ids = requirements_for(tested, pair, profile)
        for number, question in enumerate(questions(pair, profile, construction(pair), **options)):
            smoke = number == 0 and pair.name in ("bfloat16", "e5m2", "mxfp4")
            yield case(f"{name}/{pair.name}/{profile}/{number}", ids, fault, question, smoke)
