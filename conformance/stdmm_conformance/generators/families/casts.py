"""Conversion from every format into every other, in every mode."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, BINARY64, E8M0, FORMATS, Format
from stdmm.core.rounding import MODES
from stdmm_conformance.generators.build import convert
from stdmm_conformance.generators.hard import conversions as hard
from stdmm_conformance.generators.hard.conversions import EVERY_MODE
from stdmm_conformance.generators.hard.parts import answered
from stdmm_conformance.generators.hard.thresholds import on_both_sides
from stdmm_conformance.operations.drawing import top_exponent
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import patterned

SINCE = "1.1"

_RESULTS = [x for x in FORMATS.values() if x != E8M0]
_WIDTHS = {BINARY32: (1, 2, 8, 16, 24, 31, 32, 33, 63, 64), BINARY64: (8, 32, 53, 64)}
"""Every result has these, and the width of what is discarded. The others are shared out."""


def _case(kind: str, question: Question) -> Case:
    setting, result = question.attributes, FORMATS[question.destination]
    mode = f"{setting['rounding']}{setting.get('random_width', '')}"
    name = f"{kind}/{mode}/{question.operands[0]}/{result.name}{'/saturate' * setting['saturate']}"
    tested = "RND-STOCHASTIC" if "random" in question.inputs else "RND-MODE"
    tested += " CVT-FINITE" if result.nan_code is None else " RND-SATURATE" * setting["saturate"]
    return answered(name, f"CVT-VALUE {tested}", "A value is rounded wrongly.", question)


def _in_mode(stream: Stream, x: Tensor, result: Format, mode: str, saturate: bool) -> Question:
    if mode == "stochastic":
        width = stream.between(1, 64)
        return hard.with_drawn_bits(stream, convert(x, result, saturate=saturate), width)
    return convert(x, result, mode, saturate)


def _short(stream: Stream, source: Format, result: Format) -> Iterator[Case]:
    """Every code. Where none is rounded, one further mode stands for all."""
    x = hard.every_code(source, result.nan_code is not None)
    modes = [stream.choice(EVERY_MODE[1:])] if hard.is_exact(source, result) else EVERY_MODE[1:]
    can_overflow = source.has_infinity or not hard.is_exact(source, result)
    first = stream.between(0, 1)
    settings = [("rne", False), *[("rne", True)] * (can_overflow and result.nan_code is not None)]
    settings += [(mode, (first + n) % 2 == 1) for n, mode in enumerate(modes)]
    for mode, saturate in settings:
        yield _case("every", _in_mode(stream, x, result, mode, saturate))


def _long(stream: Stream, source: Format, result: Format) -> Iterator[Case]:
    """The edges in each mode, with and without `saturate` where it counts, and every exponent."""
    edges, is_exact = hard.at_edges(stream, source, result), hard.is_exact(source, result)
    for mode, saturate in product(EVERY_MODE, (False, True)[: 1 + (result.nan_code is not None)]):
        codes = edges
        if mode != "stochastic" and not saturate:
            codes = np.union1d(edges, hard.in_detail(stream, source, result, mode))
        codes = codes[np.argsort(stream.matrix(codes.shape, 0, 1 << 30), kind="stable")]
        x = Tensor(codes[:, None] if stream.between(0, 3) == 0 else codes[None], source)
        if mode == "stochastic":
            question = convert(Tensor(codes[None], source), result, saturate=saturate)
            yield _case("edges", hard.with_notable_bits(question, stream.choice((8, 16, 32, 64))))
        else:
            yield _case("edges", convert(x, result, mode, saturate))
    count = max(top_exponent(source) - source.emin + 2, 500) * 9 // 8
    modes = EVERY_MODE if source == BINARY32 else ("rne", stream.choice(MODES[3:]), "stochastic")
    for mode in modes[: 1 if is_exact else None]:
        columns = stream.choice((3, 16, 37, 64, 131))
        x = hard.every_exponent(stream, source, (-(-count // columns), columns))
        saturate = mode != "rne" and stream.between(0, 1) == 1
        yield _case("exponents", _in_mode(stream, x, result, mode, saturate))


def _widths(stream: Stream, source: Format, result: Format) -> Iterator[Case]:
    """Each value twice: with the greatest R that rounds it down, and with one more."""
    widths = {*_WIDTHS.get(source, ()), max(source.precision - result.precision, 1)}
    if source == BINARY32:
        widths |= {*range(1 + _RESULTS.index(result) % 16, 65, 16)}
    for width in sorted(widths):
        x = Tensor(hard.for_thresholds(stream, source, result, width), source)
        yield _case("thresholds", on_both_sides(convert(x, result), width))


def _places(stream: Stream, source: Format, result: Format) -> Iterator[Case]:
    """Each kind of value in every lane, in a tail alone, and far into a large tensor."""
    codes = hard.one_of_each(stream, source, result).tolist()
    shapes = {"lanes": (15, 67)}
    if source == BINARY32:
        shapes |= {"tail": (1, 7), "other-tail": (7, 1), "large": (259, 64)}
    for number, (kind, shape) in enumerate(shapes.items()):
        x = patterned(source, shape, codes[::-1] if number == 2 else codes, {})
        yield _case(kind, convert(x, result))
        if kind == "lanes" or (kind == "other-tail" and result.nan_code is not None):
            yield _case(kind, convert(x, result, saturate=True))
    if source == BINARY32:
        x = patterned(source, (33, 131), codes, {})
        yield _case("large", hard.with_drawn_bits(stream, convert(x, result), 16))


def cases() -> Iterator[Case]:
    """A source of 8 bits or fewer is swept whole."""
    for source, result in product(FORMATS.values(), _RESULTS):
        stream = Stream(f"casts/{source.name}/{result.name}")
        yield from (_short if source.bits <= 8 else _long)(stream, source, result)
        if source in (BINARY64, BINARY32, BFLOAT16, BINARY16) and not hard.is_exact(source, result):
            yield from _widths(stream, source, result)
            yield from _places(stream, source, result) if source != BINARY64 else ()
