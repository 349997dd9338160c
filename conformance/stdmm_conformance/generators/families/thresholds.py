"""The classes of conversion and of quantization, at every threshold."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import (
    BFLOAT16,
    BINARY16,
    BINARY32,
    E4M3,
    E5M2,
    Format,
)
from stdmm.core.scaling import NVFP4, ScaledFormat, scaled_format_named
from stdmm_conformance.generators.build import convert, quantize
from stdmm_conformance.generators.compact import PERIOD
from stdmm_conformance.generators.hard import thresholds
from stdmm_conformance.generators.hard.parts import answered, dense, fitted, power
from stdmm_conformance.operations.question import Tensor
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import ramp, repeated

SINCE = "1.1"

_QUANTIZERS = [scaled_format_named(x) for x in ("mxfp4", "mxfp8-e4m3", "mxfp8-e5m2", "nvfp4")]
_SOURCES = (BINARY32, BFLOAT16)
_TENSOR_SCALES = {"one": 1.0, "third": float(np.float32(1 / 3)), "subnormal": 40_003 * 2.0**-149}
_SHAPES = [(1, 16_500), (1100, 17), (67, 130), (64, 128)]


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


def cases() -> Iterator[Case]:
    """The classes `convert-8` and `quantize-F`."""
    yield from _conversions()
    for scaled, source in product(_QUANTIZERS, _SOURCES):
        yield from _quantizations(scaled, source)
