"""The causal product, in every scaled format and both profiles."""

from collections.abc import Iterator
from itertools import chain, cycle, product

import numpy as np

from stdmm.arrays.codes import to_float
from stdmm.core.causal import TILE
from stdmm.core.encoding import largest
from stdmm.core.formats import (
    BFLOAT16,
    BINARY16,
    BINARY32,
    BINARY64,
    E2M1,
    E2M3,
    E3M2,
    E4M3,
    E4M3FNUZ,
    E5M2FNUZ,
    FLOATING_RESULTS,
    MXINT8_ELEMENT,
    Format,
)
from stdmm.core.operation import PROFILES
from stdmm.core.quantization import SCALE_RULES
from stdmm.core.scaling import NVFP4, ScaledFormat
from stdmm_conformance.generators.build import causal, transposed, values
from stdmm_conformance.generators.compact import PERIOD
from stdmm_conformance.generators.hard import attention
from stdmm_conformance.generators.hard.attention import Span
from stdmm_conformance.generators.hard.blocks import DESTINATIONS, Quantizer
from stdmm_conformance.generators.hard.parts import (
    answered,
    dense,
    fitted,
    power,
    tensor,
    with_attributes,
)
from stdmm_conformance.generators.pairs import named
from stdmm_conformance.operations.drawing import Shape
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import repeated, seeded

SINCE = "1.1"

_FAULT = "The past, the diagonal or the future is mishandled."
# The past's large term is 2^12 times the square of this: 2^12, 2^128 or 2^-126.
_UNITS = {"ties": 1.0, "overflow": 2.0**58, "underflow": 2.0**-69}
# Rows, and the tokens before them. No order can show in `exact`, so it has fewer.
_LONG = {
    "blocked": ((1, 333), (1, 4200), (3, 590), (34, 300)),
    "exact": ((1, 1130),),
}
_HALF_STEPS = (1, -1, 0.5, -0.5, 1.5)
_SPANS = (
    *(Span(0, 7, 1), Span(20, 1, 13), Span(63, 1, 2), Span(64, 1), Span(121, 1), Span(126, 1, 40)),
    *(Span(0, 70), Span(29, 7, 33), Span(64, 32, 32), Span(77, 21)),
)
_PAIRS = (
    "binary16",
    "binary64",
    "tf32",
    "e5m2",
    "binary32+bfloat16",
    "bfloat16+binary64",
    "bfloat16+e4m3",
)
_SHAPES = (
    *((Span(0, 1), 3), (Span(32, 1, 1), 261), (Span(256, 1), 64), (Span(128, 16, 7), 17)),
    *((Span(0, 128), 2), (Span(45, 67), 3), (Span(0, 261), 1), (Span(1023, 2), 2)),
)
_SHORT = (E4M3, E4M3FNUZ, E5M2FNUZ, E3M2, E2M3, E2M1, MXINT8_ELEMENT)

_Made = tuple[str, Question]
"""How a case's name begins, and its question."""


def _asked(
    p: Tensor,
    v: Tensor,
    scaled: ScaledFormat,
    profile: str,
    offset: int,
    scales: tuple[float, float],
    rule: str = "floor",
) -> Question:
    """NVFP4 takes the tensor scales, and the others the rule."""
    if scaled == NVFP4:
        return causal(p, v, scaled.name, profile, offset, tensor_scales=scales)
    return causal(p, v, scaled.name, profile, offset, rule)


def _line(top: float, lane: int, large: float, small: float, present: float) -> np.ndarray:
    """One term in each of two tiles, and one now. `top` sets their scales, and meets a zero."""
    line = np.zeros(2 * TILE + 1)
    line[[lane, 2, 2 * TILE]] = np.array([top, large, present]) * 2.0**6
    line[[TILE + lane, TILE + 2]] = np.array([top, small]) * 2.0**-6
    return line


def _edges(scaled: ScaledFormat, profile: str) -> Iterator[_Made]:
    """The past is a power of two and some half steps. The present cancels that power, or is 0."""
    top = to_float(largest(scaled.element))
    for edge, unit in _UNITS.items():
        columns = [
            _line(top, 1, sign, sign * steps, sign * present)
            for sign, steps, present in product((1, -1), _HALF_STEPS, (0, -1))
        ]
        p, v = values(_line(top, 0, 1, 1, 1) * unit), transposed(values(np.array(columns) * unit))
        yield edge, _asked(p, v, scaled, profile, 2 * TILE, (unit, unit))


def _long(stream: Stream, scaled: ScaledFormat, profile: str) -> Iterator[_Made]:
    """A large term comes early or halfway, and is cancelled late. Each tile between is rounded."""
    for rows, offset in _LONG[profile]:
        p, v = (
            repeated(dense(stream, BFLOAT16, (count, period), -3, 2), (lines, offset + rows))
            for count, period, lines in ((1, PERIOD, rows), (4, 11, 4))
        )
        places = [1, offset // 2, offset // TILE * TILE - 1]
        p[:, places] = 1024
        v[:, places] = [[1024, 0, -1024], [128, 0, -128], [0, 512, -512], [256, -256, 0]]
        question = _asked(
            tensor(p, BFLOAT16), tensor(v.T, BFLOAT16), scaled, profile, offset, (1, 1)
        )
        yield f"long/{rows}-after-{offset}", question


def _gaps(stream: Stream, scaled: ScaledFormat, profile: str) -> Iterator[_Made]:
    """A whole tile of one operand is zero, where some lines of the other are not finite."""
    for side, start in product(range(2), (TILE, 3 * TILE)):
        p, v = (repeated(dense(stream, BFLOAT16, (1, 3), 0, 2), (3, 3 * TILE + 7)) for _ in "pv")
        (p, v)[side][:, start : start + TILE] = 0
        (v, p)[side][1:, start + 1] = np.nan, np.inf
        operands = tensor(p, BFLOAT16), tensor(v.T, BFLOAT16)
        yield f"gaps/{'pv'[side]}-{start}", _asked(*operands, scaled, profile, 3 * TILE + 4, (1, 1))


def _tensor_scales(stream: Stream) -> tuple[float, float]:
    """Their product has more bits than binary32."""
    p, v = power(stream.matrix((2,), 1 << 23, (1 << 24) - 1) | 1, [-27, -25])
    return p, v


def _kinds(stream: Stream, scaled: ScaledFormat, profile: str) -> Iterator[_Made]:
    """Each kind of line: in the kernels for one token and for many, and in each wide pair."""
    plans = [(span, (BFLOAT16, BFLOAT16)) for span in _SPANS[::2]]
    plans += [(span, (BINARY32, BINARY32)) for span in _SPANS[1::2]]
    plans += [(Span(86, 3, 2), named(pair)[0].formats) for pair in _PAIRS]
    for span, formats in plans:
        p = Tensor(attention.weights(stream, formats[0], span), formats[0])
        v = Tensor(attention.values(stream, formats[1], span, attention.COLUMNS), formats[1])
        name = f"kinds/{span.rows}-after-{span.offset}/{formats[0].name}+{formats[1].name}"
        yield name, _asked(p, v, scaled, profile, span.offset, _tensor_scales(stream))


def _drawn(stream: Stream, format: Format, shape: Shape, spread: int) -> Tensor:
    low, high = fitted(power(1.1, [2 - spread, 2]), format).tolist()
    return seeded(format, shape, stream.word(), low, high)


def _in_bulk(stream: Stream, scaled: ScaledFormat, profile: str) -> Iterator[_Made]:
    """Seeded operands, in each shape and each short format. The rules take turns."""
    plans = [(span, n, stream.choice([BFLOAT16, BINARY16, BINARY32])) for span, n in _SHAPES]
    plans += [(Span(stream.between(62, 94), 3), 3, format) for format in _SHORT]
    for (span, columns, format), rule in zip(plans, cycle(stream.shuffled(SCALE_RULES))):
        p = _drawn(stream, format, (span.rows, span.tokens), 9)
        v = _drawn(stream, format, (span.tokens, columns), 9)
        question = _asked(p, v, scaled, profile, span.offset, _tensor_scales(stream), rule)
        yield f"bulk/{span.rows}x{columns}-after-{span.offset}/{format.name}", question


def _probes(stream: Stream, scaled: ScaledFormat, profile: str) -> Iterator[_Made]:
    """The quantizers of P and V under each rule. The diagonal is zero, and so hides nothing."""
    sources = (BINARY32, BFLOAT16, BINARY64, BINARY32)[:: 1 if profile == "exact" else -1]
    for number, (rule, source) in enumerate(zip(SCALE_RULES, sources, strict=True)):
        rule, (g, _) = "floor" if scaled == NVFP4 else rule, _tensor_scales(stream)
        scales = (1.0, 1.0) if rule == "floor" and source == sources[0] else (g, g)
        lines = attention.quantizer_probes(stream, Quantizer(source, scaled, rule, scales[0]))
        p, v = (np.pad(lines, ((0, 0), (0, len(lines)))) for _ in "pv")
        yield (
            f"probes/{number}/{rule}/{source.name}",
            _asked(
                Tensor(p, source),
                transposed(Tensor(v, source)),
                scaled,
                profile,
                TILE,
                scales,
                rule,
            ),
        )


def _results(stream: Stream, scaled: ScaledFormat, profile: str) -> Iterator[_Made]:
    for result in FLOATING_RESULTS:
        p, v = attention.at_result_edges(stream, scaled, result)
        question = _asked(
            values(p, BFLOAT16), values(v.T, BFLOAT16), scaled, profile, len(p) - 1, (1, 1)
        )
        yield f"results/{result.name}", with_attributes(question, out_format=result.name)


def cases() -> Iterator[Case]:
    """Each setting has all the kinds."""
    for scaled, profile in product(DESTINATIONS, PROFILES):
        setting = f"{scaled.name}/{profile}"
        stream = Stream(f"handover/{setting}")
        made = [
            make(stream, scaled, profile)
            for make in (_long, _kinds, _in_bulk, _probes, _results, _gaps)
        ]
        for kind, question in chain(_edges(scaled, profile), *made):
            yield answered(f"{kind}/{setting}", "CAU-STEPS CAU-FUTURE CAU-TOKEN", _FAULT, question)
