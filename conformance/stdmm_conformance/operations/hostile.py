"""Random questions that lean on cancellation, ties and the ends of each range."""

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import Format
from stdmm_conformance.operations.drawing import (
    Shape,
    band,
    edge_codes,
    random_words,
    special_codes,
    sprinkled,
    top_exponent,
)
from stdmm_conformance.operations.question import Kind, Question, Tensor
from stdmm_conformance.operations.registry import Size, operation_named
from stdmm_conformance.operations.splitmix import Stream, words

STYLES = ("near", "spread", "cancel", "sparse", "tiny", "huge", "range", "edges", "special")


def _window(style: str, format: Format, result: Format) -> tuple[int, int]:
    """The exponents of an operand's elements. Two such operands meet at the result's ends."""
    least, top = format.least_exponent, top_exponent(format)
    if style == "tiny":
        start = max(result.least_exponent // 2 - 3, least)
        return start, start + max(result.precision // 2, 3)
    if style == "huge":
        stop = min(top_exponent(result) // 2, top)
        return stop - 2, stop
    if style == "range" or format.emin == top:
        return (least, top) if style != "near" else (top - 1, top)
    return (-2, 2) if style == "near" else (-14, 12)


def elements(stream: Stream, format: Format, shape: Shape, style: str, result: Format) -> Array:
    """The codes of an operand, whose products are to be rounded into `result`."""
    codes = band(stream, format, shape, *_window(style, format, result))
    if style == "sparse":
        return np.where(stream.matrix(shape, 0, 3) == 0, codes, codes.dtype.type(0))
    if style in ("edges", "special"):
        codes = sprinkled(stream, codes, edge_codes(format), 4)
    if style == "special":
        # About one row in three gets one, so that most results still say something.
        codes = sprinkled(
            stream, codes, special_codes(format)[:2] * 3 + special_codes(format), 3 * shape[1]
        )
    return codes


def operands(stream: Stream, format: Format, shape: Shape, style: str) -> Array:
    """The codes of values that are not multiplied, so that tiny and huge are the format's own."""
    least, top = format.least_exponent, top_exponent(format)
    windows = {"tiny": (least, format.emin + 1), "huge": (top - 2, top), "spread": (-14, 7)}
    if style in windows:
        return band(stream, format, shape, *windows[style])
    return elements(stream, format, shape, style, format)


def tensor_scales(stream: Stream, kind: Kind) -> dict[str, Tensor]:
    """A positive number for each tensor scale that the kind has."""
    return {
        name: Tensor(band(stream, format, (1, 1), -6, 2) & 0x7FFF_FFFF, format)
        for name, format in kind.formats.items()
        if name.endswith("tensor_scale")
    }


def to_round(stream: Stream, kind: Kind, codes: Array) -> Question:
    """The question that rounds these values, with any tensor scale and random bits drawn."""
    inputs = {"x": Tensor(codes, kind.formats["x"])} | tensor_scales(stream, kind)
    if "random" in kind.formats:
        width = kind.attributes["random_width"]
        drawn = words(stream.word(), codes.size).reshape(codes.shape)
        inputs["random"] = random_words(drawn >> np.uint64(64 - width), width)
    return Question(kind.operation, kind.attributes, inputs)


def draw(stream: Stream, kind: Kind, size: Size, style: str) -> Question:
    """A question of this kind. An operation of one operand has M by K values."""
    return operation_named(kind.operation).draw(stream, kind, size, style)
