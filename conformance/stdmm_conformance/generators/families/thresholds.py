"""Conversion and quantization at every threshold, stochastic ones included."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import (
    BFLOAT16,
    BINARY16,
    BINARY32,
    BINARY64,
    E2M1,
    E4M3,
    E5M2,
    Format,
    format_named,
)
from stdmm.core.quantization import SCALE_RULES
from stdmm.core.scaling import NVFP4, ScaledFormat, scaled_format_named
from stdmm_conformance.generators.build import convert, quantize
from stdmm_conformance.generators.compact import PERIOD
from stdmm_conformance.generators.hard import thresholds
from stdmm_conformance.generators.hard.parts import answered, dense, fitted, power, tensor
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import ramp, repeated

SINCE = "1.1"

_QUANTIZERS = [scaled_format_named(x) for x in ("mxfp4", "mxfp8-e4m3", "mxfp8-e5m2", "nvfp4")]
_SOURCES = (BINARY32, BFLOAT16)
_TENSOR_SCALES = {"one": 1.0, "third": float(np.float32(1 / 3)), "subnormal": 40_003 * 2.0**-149}
_SHAPES = [(1, 16_500), (1100, 17), (67, 130), (64, 128)]
_FURTHER_RESULTS = ("bfloat16", "binary16", "e4m3fnuz", "e2m1")
_FURTHER_KINDS = {
    (BINARY16, "nvfp4"): ("lanes", "element-ties"),
    (BINARY16, "mxfp6-e2m3"): ("element-ties",),
    (BFLOAT16, "mxfp6-e2m3"): ("lanes", "ranges"),
    (BFLOAT16, "mxfp6-e3m2"): ("lanes", "ranges", "element-ties"),
    (BFLOAT16, "mxint8"): ("element-ties",),
    (BINARY32, "mxint8"): ("lanes", "ranges"),
}
_DESTINATIONS = (*(x.name for x in _QUANTIZERS), "mxfp6-e3m2", "mxfp6-e2m3", "mxint8")
_WIDTHS = (1, 2, 3, 4, 8, 13, 16, 20, 23, 24, 31, 32, 33, 52, 63, 64)


def _conversions() -> Iterator[Case]:
    fault = "Some code is rounded twice, flushed, or overflows wrongly."
    for result, saturate in product((E4M3, E5M2), (False, True)):
        tested = "CVT-VALUE CVT-ZERO " + ("RND-SATURATE" if saturate else "RND-OVERFLOW")
        into = result.name + "/saturate" * saturate
        ties = Tensor(thresholds.conversion(Stream(into), BINARY32, result), BINARY32)
        # An odd step brings every code once, with unlike ones side by side.
        sources = {
            "ties": ties,
            "sweep": ramp(BINARY32, (67, 131), 0, 0x9E3779B1),
            "every/bfloat16": ramp(BFLOAT16, (1, 65_539) if saturate else (256, 256), 0, 0x9E37),
            "every/binary16": ramp(BINARY16, (256, 256) if saturate else (65_539, 1), 0, 0x9E37),
        }
        for source, length in product((BINARY32, BFLOAT16, BINARY16), (1, 7, 33)):
            codes = thresholds.conversion(Stream(into), source, result)[0]
            picked = codes[Stream(into).matrix((3, length), 0, len(codes) - 1)]
            sources[f"tail-{length}/{source.name}"] = Tensor(picked, source)
        for name, x in sources.items():
            yield answered(
                f"convert/{name}/{into}",
                tested,
                fault,
                convert(x, result, "rne", saturate),
                name == "tail-7/binary32",
            )


def _further() -> Iterator[Case]:
    """Some of the same data, in formats that no class has."""
    fault = "One bit far below a tie is not sticky."
    for source, name in product((BINARY32, BINARY64), _FURTHER_RESULTS):
        id, result = f"convert/ties/{source.name}/{name}", format_named(name)
        ties = thresholds.midpoints(result)
        ties = ties[[0, 1, len(ties) // 2 & ~1, len(ties) // 2 | 1, -1]]
        codes = thresholds.nudged(Stream(id), ties, thresholds.single_bits(source, 2), source)
        yield answered(id, "CVT-VALUE", fault, convert(Tensor(codes[None], source), result))
    make, tested, fault = thresholds.QUANTIZATION["scale-edges"]
    for number, (source, name) in enumerate(product((BINARY16, E5M2), _DESTINATIONS)):
        for rule in ("floor", SCALE_RULES[1 + number % 3])[: 1 if name == "nvfp4" else 2]:
            id = f"scale-edges/{rule}/{source.name}/{name}"
            x = Tensor(make(Stream(id), source, scaled_format_named(name), 11 / 7), source)
            yield answered(id, tested, fault, quantize(x, name, rule))
    for source, name in product((BINARY64, BINARY32, BFLOAT16, BINARY16), _DESTINATIONS):
        scaled = scaled_format_named(name)
        if scaled not in _QUANTIZERS or source not in _SOURCES:
            for kind in ("spans", *_FURTHER_KINDS.get((source, name), ())):
                (make, tested, fault), id = (
                    thresholds.QUANTIZATION[kind],
                    f"{kind}/{source.name}/{name}",
                )
                x = Tensor(make(Stream(id), source, scaled, 11 / 7), source)
                yield answered(id, tested, fault, quantize(x, name))


def _large(stream: Stream, source: Format, shape: tuple[int, int]) -> Array:
    """The greatest magnitude of the whole tensor comes late, in a block that also has a NaN."""
    levels = stream.matrix((7, 1), -12, 12)
    values = repeated(dense(stream, source, (7, PERIOD), levels, 9), shape)
    if shape[0] < 100:
        values[-1, -2:] = power(-1.625, 14), np.nan
    return fitted(values, source)


def _quantizations(scaled: ScaledFormat, source: Format) -> Iterator[Case]:
    rule, pair = (
        "QNT-NVFP4 QNT-TENSOR" if scaled == NVFP4 else "QNT-FLOOR",
        f"{source.name}/{scaled.name}",
    )
    given = {"given-" + name: g for name, g in _TENSOR_SCALES.items()} if scaled == NVFP4 else {}
    for kind, (make, tested, fault) in thresholds.QUANTIZATION.items():
        for how, g in {"default": None, **given}.items():
            name = f"{kind}/{how}/{pair}"
            x = Tensor(make(Stream(name), source, scaled, g or 11 / 7), source)
            yield answered(
                name, f"{tested} {rule}", fault, quantize(x, scaled.name, tensor_scale=g)
            )
    for other in SCALE_RULES[1:] if scaled != NVFP4 and source == BINARY32 else ():
        make, _, fault = thresholds.QUANTIZATION["scale-edges"]
        x = Tensor(make(Stream(other), source, scaled, 1), source)
        name = f"scale-edges/{other}/{pair}"
        yield answered(name, f"QNT-{other.upper()}", fault, quantize(x, scaled.name, other))
    fault = "A kernel for one shape drops a block, or lets one row's values into another's scale."
    tails = [(3, length) for length in (1, 2, 15, 17, 31, 33, 47, 63)]
    for shape in _SHAPES + tails:
        name = f"{shape[0]}x{shape[1]}/{pair}"
        stream = Stream(name)
        codes = (
            _large(stream, source, shape)
            if shape in _SHAPES
            else fitted(
                dense(
                    stream, source, shape, np.arange(shape[1]) // 4 + np.array([[0], [9], [-9]]), 1
                ),
                source,
            )
        )
        yield answered(
            f"shapes/{name}",
            f"QNT-ELEMENT {rule}",
            fault,
            quantize(Tensor(codes, source), scaled.name),
            shape == (3, 17),
        )


def _stochastic(width: int) -> Iterator[tuple[str, Question]]:
    """Each value twice: with the greatest R that rounds it down, and with one more."""
    stream, questions = Stream(f"stochastic/{width}"), {}
    for result in (BFLOAT16, E4M3, E2M1)[width % 3 :][:2]:
        values = dense(stream, BINARY32, (1, 24), 1, 3 + width)
        if width <= 8:
            every = 1 + power([range(1 << width)], 1 - result.precision - width)
            values = np.hstack([values, every])
        x = tensor(values.repeat(2, axis=0), BINARY32)
        questions[result.name] = convert(x, result, "stochastic", False, 0 * x.codes, width)
    for scaled in (NVFP4, _QUANTIZERS[width % 3]):
        g = _TENSOR_SCALES["third"] if scaled == NVFP4 else None
        x = tensor(dense(stream, BINARY32, (1, 48), 3, 3 + width // 4).repeat(2, axis=0), BINARY32)
        questions[scaled.name] = quantize(
            x, scaled.name, "floor", "stochastic", g, 0 * x.codes, width
        )
    for name, question in questions.items():
        above = np.indices(question.inputs["x"].codes.shape)[0]
        yield f"{question.operation}/{name}", thresholds.at_stochastic_edges(question, above)


def cases() -> Iterator[Case]:
    """The classes `convert-8` and `quantize-F`, and the other rules and modes on the same data."""
    yield from _conversions()
    yield from _further()
    for scaled, source in product(_QUANTIZERS, _SOURCES):
        yield from _quantizations(scaled, source)
    fault = "The fraction that meets R is rounded, or comes from a quotient that was cut short."
    for width in _WIDTHS:
        for name, question in _stochastic(width):
            yield answered(f"stochastic/{width}/{name}", "RND-STOCHASTIC", fault, question)
