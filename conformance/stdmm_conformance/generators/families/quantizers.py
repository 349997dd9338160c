"""Quantization from every format into every scaled one, under every rule and mode."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, BINARY64, FORMATS, Format
from stdmm.core.quantization import SCALE_RULES
from stdmm.core.rounding import MODES
from stdmm.core.scaling import NVFP4, ScaledFormat
from stdmm_conformance.generators.build import quantize
from stdmm_conformance.generators.hard import blocks, conversions
from stdmm_conformance.generators.hard.blocks import Quantizer
from stdmm_conformance.generators.hard.conversions import EVERY_MODE
from stdmm_conformance.generators.hard.parts import answered, dense, fitted, power
from stdmm_conformance.generators.hard.thresholds import on_both_sides
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import ramp, seeded

SINCE = "1.1"

_SOURCES = (BINARY32, BFLOAT16, BINARY16, BINARY64)
_WIDTHS = (1, 8, 16, 24, 32, 33, 64)
_SHAPES = ((1, 1), (5, 16), (3, 33), (2, 48), (7, 63), (4, 96), (9, 150), (1, 4163), (260, 8))
_LARGE = ((131, 170), (32, 256))
_TENSOR_SCALES = (1, 2.0**-7, 3 * 2.0**-149, 2.0**-127, 2.0**-70, 1.25 * 2.0**70, 1.75 * 2.0**127)
_TESTED = {"rivals": " QNT-SPECIAL", "turns": " QNT-CLAMP", "maximum": " QNT-TENSOR"}

_Made = tuple[str, Question]
"""A kind of data, and a question that has it."""


def _asked(stream: Stream, job: Quantizer, x: Tensor, mode: str = "rne") -> Question:
    """A tensor scale of 0 stands for one that is computed."""
    g = job.g if job.scaled == NVFP4 and job.g else None
    question = quantize(x, job.scaled.name, job.rule, mode, g)
    if mode == "stochastic":
        return conversions.with_drawn_bits(stream, question, stream.choice(_WIDTHS))
    return question


def _jobs(stream: Stream, source: Format, scaled: ScaledFormat) -> list[Quantizer]:
    """One for each rule, or for as many tensor scales. All but the first have many bits."""
    if scaled != NVFP4:
        return [Quantizer(source, scaled, rule) for rule in SCALE_RULES]
    odd = power(stream.matrix((3,), 1 << 23, (1 << 24) - 1) | 1, [-24, -28, -31])
    return [Quantizer(source, scaled, g=g) for g in (1, *odd)]


def _elements(stream: Stream, jobs: list[Quantizer]) -> Iterator[_Made]:
    """Over the four sources, each mode meets each rule. binary32 has all four under `rne`."""
    source, block = jobs[0].source, jobs[0].scaled.block
    turned = [(jobs[(_SOURCES.index(source) + n) % 4], mode) for n, mode in enumerate(EVERY_MODE)]
    nearest = jobs if source == BINARY32 or jobs[0].scaled == NVFP4 else jobs[:1]
    for job, mode in dict.fromkeys([*turned, *((job, "rne") for job in nearest)]):
        is_short = mode != "rne" and stream.between(0, 2) == 0
        codes = blocks.elements(stream, job, mode, block - 3 * is_short)
        x = Tensor(codes.reshape(1, -1) if mode == "rne" else codes, source)
        if mode == "stochastic":
            question = conversions.with_notable_bits(
                _asked(stream, job, x), stream.choice(_WIDTHS[1:])
            )
            yield "elements", question
        else:
            yield "elements", _asked(stream, job, x, mode)


def _thresholds(stream: Stream, jobs: list[Quantizer]) -> Iterator[_Made]:
    source, element = jobs[0].source, jobs[0].scaled.element
    for width in _WIDTHS if source == BINARY32 else (stream.between(2, 31), stream.between(33, 64)):
        job = stream.choice(jobs[1:]) if jobs[0].scaled == NVFP4 else jobs[0]
        quotients = Tensor(conversions.for_thresholds(stream, source, element, width), source)
        values = np.append(quotients.binary64(), job.largest) * job.units(stream)[0]
        x = Tensor(fitted(values[None], source), source)
        yield "thresholds", on_both_sides(_asked(stream, job, x), width)


def _scales(stream: Stream, jobs: list[Quantizer]) -> Iterator[_Made]:
    """The mode has no effect on a scale, so the modes take turns where the rule is not `floor`."""
    source, scaled = jobs[0].source, jobs[0].scaled
    modes = stream.shuffled(EVERY_MODE[1:])
    for job, mode in zip(jobs, ("rne", *modes), strict=False):
        x = Tensor(blocks.rivals(stream, job, scaled.block + 3), source)
        yield "rivals", _asked(stream, job, x, mode)
        if scaled != NVFP4:
            yield "turns", _asked(stream, job, Tensor(blocks.turns(stream, job), source))
            for is_above in (False, True) if source in _SOURCES[:2] else (job.rule == "ceil",):
                yield "binades", _asked(stream, job, blocks.every_turn(job, is_above))


def _tensor_scales(stream: Stream, jobs: list[Quantizer]) -> Iterator[_Made]:
    """NVFP4's, given and computed."""
    source = jobs[0].source
    for job in [*jobs[1:], *(replace(jobs[0], g=g) for g in _TENSOR_SCALES)]:
        x = Tensor(blocks.scale_ties(stream, job), source)
        yield "scale-ties", _asked(stream, job, x)
    for mode in EVERY_MODE[1:]:
        x = Tensor(blocks.scale_ties(stream, jobs[0]), source)
        yield "scale-ties", _asked(stream, jobs[0], x, mode)
    computed = replace(jobs[0], g=0)
    for rank in blocks.tensor_maxima(stream, source).tolist():
        rows, length = stream.choice(((1, 2), (3, 7), (2, 35)))
        place = stream.between(0, rows * length - 1)
        x = Tensor(blocks.around_maximum(stream, source, rank, (rows, length), place), source)
        yield "maximum", _asked(stream, computed, x)
    shapes = ((1, 4207), (1057, 7), (67, 35)) if source in _SOURCES[:2] else ((67, 35),)
    for (rows, length), part in product(shapes, (0, 0.55, 1)):
        rank = conversions.rank_in(stream, source, 9) + 1
        codes = blocks.around_maximum(
            stream, source, rank, (rows, length), int(part * (rows * length - 1))
        )
        yield "maximum", _asked(stream, computed, Tensor(codes, source))
    for mode in EVERY_MODE:
        x = Tensor(fitted(dense(stream, source, (2, 19), 4, 5), source), source)
        yield "maximum", _asked(stream, computed, x, mode)
    yield "maximum", _asked(stream, computed, Tensor(fitted([[np.inf, np.nan]], source), source))


def _in_bulk(stream: Stream, jobs: list[Quantizer]) -> Iterator[_Made]:
    """binary32 and bfloat16 have every shape. Each block has a scale unlike its neighbours'."""
    source, is_nvfp4 = jobs[0].source, jobs[0].scaled == NVFP4
    usual = replace(jobs[0], g=0)
    shapes = [*_SHAPES, _LARGE[source == BFLOAT16]] if source in _SOURCES[:2] else _SHAPES[2:7:2]
    style = "near" if is_nvfp4 else "drift"
    plans = [(usual, style, shape, "rne") for shape in shapes]
    plans += [(usual, "near", (8, 128), "rne"), (usual, "far", (24, 40), "rne")]
    plans += [(stream.choice(jobs), "near", (35, 70), "stochastic")]
    plans += [(stream.choice(jobs), "far", (24, 40), stream.choice(MODES[3:]))]
    for job, style, shape, mode in plans:
        yield style, _asked(stream, job, blocks.in_bulk(stream, job, style, shape), mode)


def _swept(stream: Stream, jobs: list[Quantizer]) -> Iterator[_Made]:
    """Every code of a short source: alone in its block, and some among others."""
    source = jobs[0].source
    count, step = 1 << min(source.bits, 9), 1
    if source.bits > 8:
        step = (stream.between(1 << 22, 1 << 23) | 1) >> source.padding << source.padding
    alone = ramp(source, (count, 1), 0, step)
    yield "alone", _asked(stream, replace(jobs[0], g=0), alone)
    yield "alone", _asked(stream, stream.choice(jobs[1:]), alone, stream.choice(EVERY_MODE))
    most = source.largest_rank << source.padding
    mixed = seeded(source, (6, 40), stream.word(), 0, most, source.signed)
    yield "mixed", _asked(stream, jobs[0], mixed)


def cases() -> Iterator[Case]:
    """The sources that are not swept have each kind of data."""
    for source, scaled in product(FORMATS.values(), blocks.DESTINATIONS):
        pair = f"{source.name}/{scaled.name}"
        stream = Stream(f"quantizers/{pair}")
        jobs = _jobs(stream, source, scaled)
        makers = [_elements, _thresholds, _scales, _in_bulk, *[_tensor_scales] * (scaled == NVFP4)]
        for make in makers if source in _SOURCES else [_swept]:
            for number, (kind, question) in enumerate(make(stream, jobs)):
                rule, mode = (question.attributes[x] for x in ("scale_rule", "rounding"))
                tested = "QNT-NVFP4" if scaled == NVFP4 else f"QNT-{rule.upper()}"
                tested += _TESTED.get(kind, " QNT-ELEMENT") + " RND-STOCHASTIC" * (
                    mode == "stochastic"
                )
                name = f"{kind}/{number}/{rule}/{mode}/{pair}"
                yield answered(name, tested, "A block is quantized wrongly.", question)
