"""The bins of every class of products: formats, shapes, options and codes; and of libraries."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from stdmm.arrays.codes import Array, Encoded
from stdmm.core.blocked import block_length
from stdmm.core.formats import Format, format_named
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question
from stdmm_conformance.suite.bins.group import Group, distinct, elements_of
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import Requests

_SHAPES = {
    "one row": lambda m, n, k: m == 1 and n >= 256,
    "one column": lambda m, n, k: n == 1 and m >= 256,
    "tall": lambda m, n, k: m > 1024,
    "wide": lambda m, n, k: n > 1024,
    "square": lambda m, n, k: min(m, n) > 128,
    "aligned panels": lambda m, n, k: m % 32 == n % 32 == k % 32 == 0 < min(m, n, k // 288),
    "long": lambda m, n, k: k > 4096,
    "longest": lambda m, n, k: k > 65_536,
    "empty": lambda m, n, k: k == 0,
}
_SIZES = {
    "small": lambda m, n, k: max(m, n, k) <= 128,
    "many lines": lambda m, n, k: max(m, n) > 256,
    "long": lambda m, n, k: k > 1024,
}
_FARTHEST_STICKY = 140


def _notable_codes(format: Format) -> dict[str, range]:
    """The codes, without their sign unless it is named, at which a decoder can go wrong."""
    if format.emin == top_exponent(format):
        codes = {
            "zero": 0,
            "one": 1,
            "largest": format.largest_rank,
            "top bit": 1 << format.bits - 1,
        }
        return {name: range(code, code + 1) for name, code in codes.items()}
    bits, sign, beyond = format.precision - 1, format.sign_mask, format.largest_rank + 1
    single = {"+0": 0, "-0": sign, "least normal": 1 << bits, "largest": beyond - 1}
    if format.has_infinity:
        single |= {"+infinity": beyond, "-infinity": beyond | sign}
        single |= {f"NaN with bit {bit}": beyond | 1 << bit for bit in range(bits)}
    elif format.nan_code is not None:
        single["NaN"] = format.nan_code
    subnormals = {f"subnormal from bit {bit}": range(1 << bit, 2 << bit) for bit in range(bits)}
    return {name: range(code, code + 1) for name, code in single.items()} | subnormals


def _lane_codes(requests: Requests, cases: Sequence[Case], by_lane: bool) -> Group:
    """An infinity or a NaN counts only where it is alone in its line, and so shows."""

    def lanes(name: str) -> int:
        return max(block_length(*[elements_of(name)] * 2), 4) if by_lane else 1

    seen: dict[tuple[str, str], set[tuple[int, int]]] = {}
    for question, side in product((case.question for case in cases), "ab"):
        x, name = question.inputs[side], question.operand_format(side)
        if question.length("K") <= max(lanes(name), 32):
            codes, special = (
                y if side == "a" else y.T for y in (x.codes, ~np.isfinite(x.binary64()))
            )
            shows = special.sum(axis=1, keepdims=True) == special
            lane = np.arange(codes.shape[1]) % lanes(name)
            seen.setdefault((name, side), set()).update(distinct(shows, codes, lane))
    wanted, filled = [], []
    for name, side in product({pair[0] for pair in requests.operands}, "ab"):
        format, pairs = elements_of(name), seen.get((name, side)) or {(0, -1)}
        codes, lane = np.array([x for x, _ in pairs], np.uint64), np.array([x for _, x in pairs])
        for kind, span in _notable_codes(format).items():
            is_signed = kind[0] in "+-" or format.twos_complement or not format.signed
            ranks = codes if is_signed else codes & np.uint64(format.sign_mask - 1)
            wanted += [(name, side, kind, k) for k in range(lanes(name))]
            inside = (ranks >= span.start) & (ranks < span.stop)
            filled += [(name, side, kind, k) for k in set(lane[inside].tolist())]
    return Group("codes in lanes" if by_lane else "codes", wanted, filled)


def groups(requests: Requests, cases: Sequence[Case], by_lane: bool) -> Iterator[Group]:
    """What every class of products has."""
    questions = [(x.question, tuple(map(x.question.length, "MNK"))) for x in cases]
    yield Group(
        "formats",
        product(requests.operands, requests.results),
        ((x.operands, x.destination) for x, _ in questions),
    )
    bare = {size for x, size in questions if not x.options}
    yield Group("bare shapes", _SHAPES, (x for x in _SHAPES for size in bare if _SHAPES[x](*size)))
    options = [*requests.optional, *requests.free]
    yield Group(
        "options by size",
        product(options, (True, False), _SIZES),
        (
            (option, option in x.options, kind)
            for (x, size), kind in product(questions, _SIZES)
            for option in options * _SIZES[kind](*size)
        ),
    )
    yield _lane_codes(requests, cases, by_lane)


def _factor_kinds(values: Array, format: Format) -> Iterator[str]:
    tests = {
        "zero": values == 0,
        "subnormal": (values != 0) & (np.abs(values) < 2.0**format.emin),
        "negative": values < 0,
        "infinite": np.isinf(values),
        "NaN": np.isnan(values),
    }
    return (name for name, found in tests.items() if found.any())


def _terms(question: Question, row: int, column: int) -> list[Fraction] | None:
    """The nonzero products of one element, if they are few and finite."""
    a, b = question.inputs["a"], question.inputs["b"]
    x, y = (
        Encoded(*z).binary64() for z in ((a.codes[row], a.format), (b.codes[:, column], b.format))
    )
    used = (x != 0) & (y != 0)
    if used.sum() > 16 or not np.isfinite([x, y]).all():
        return None
    return [Fraction(p) * Fraction(q) for p, q in zip(x[used], y[used], strict=True)]


def _exponent(x: Fraction) -> int:
    return abs(x.numerator).bit_length() - x.denominator.bit_length()


def _sticky_distance(total: Fraction, result: Format) -> int | None:
    """How far below half a last place the one bit lies by which this misses a tie."""
    half = Fraction(2) ** (max(_exponent(total), result.emin) - result.precision)
    off = abs(abs(total) / half % 2 - 1)
    return -_exponent(off) if off.numerator == 1 else None


def of_libraries(requests: Requests, cases: Sequence[Case]) -> Iterator[Group]:
    """Factors of every kind, magnitudes that cancel late, and in `exact`, far sticky bits."""
    kinds = ("zero", "subnormal", "negative", "infinite", "NaN")
    given = ((name, x.question.inputs.get(name)) for x in cases for name in ("alpha", "beta"))
    filled = ((name, k) for name, x in given if x for k in _factor_kinds(x.binary64(), x.format))
    yield Group("factors", product(("alpha", "beta"), kinds), filled)

    layers, stickies = set(), set()
    for question in (x.question for x in cases if not x.question.options):
        (m, n, k), result = map(question.length, "MNK"), format_named(question.destination)
        if m * n == 0 or (terms := _terms(question, 0, 0)) is None:
            continue
        layers.add((len({abs(x) for x in terms if -x in terms}), "far" if k > 256 else "near"))
        is_searched = requests.profile == "exact" and k <= 8 and min(m, n) <= 3 and m * n > 64
        for line in range(max(m, n) if is_searched else 0):
            if total := sum(_terms(question, min(line, m - 1) * (m > n), line * (m <= n)) or ()):
                stickies.add((result.name, _sticky_distance(Fraction(total), result)))
    wanted = [(2, "near"), (2, "far"), (3, "far"), (4, "far"), (5, "near")]
    yield Group("magnitudes that cancel", wanted, layers)
    if requests.profile == "exact":
        formats = [elements_of(a) for a, b in requests.operands if a == b]
        ends = (
            min(2 * x.least_exponent for x in formats),
            max(2 * top_exponent(x) for x in formats),
        )
        reach = {
            x.name: min(ends[1], top_exponent(x) - 1) - x.precision - ends[0]
            for x in map(format_named, requests.results)
        }
        distances = ((x, n + 1) for x in reach for n in range(min(reach[x], _FARTHEST_STICKY)))
        yield Group("result ties by sticky bit", distances, stickies)
