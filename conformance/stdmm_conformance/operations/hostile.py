"""Random questions that lean on cancellation, ties and the ends of each range."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import stdmm
from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.formats import BINARY32, BINARY64, Format, format_named
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.operations.drawing import (
    Shape,
    band,
    edge_codes,
    negated,
    ordinary,
    random_words,
    special_codes,
    sprinkled,
    top_exponent,
)
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream, words

STYLES = ("near", "spread", "cancel", "sparse", "tiny", "huge", "range", "edges", "special")


@dataclass(frozen=True)
class Kind:
    """A question without its data: the operation, its attributes, and each input's format."""

    operation: str
    attributes: dict[str, Any]
    formats: dict[str, Format]
    packed: dict[str, int | None] = field(default_factory=dict)

    @classmethod
    def of(cls, question: Question) -> "Kind":
        """The kind of an existing question."""
        inputs = question.inputs.items()
        formats = {name: tensor.format for name, tensor in inputs}
        packed = {name: tensor.packed_axis for name, tensor in inputs}
        return cls(question.operation, dict(question.attributes), formats, packed)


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


def _elements(stream: Stream, format: Format, shape: Shape, style: str, result: Format) -> Array:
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


def _cancel(stream: Stream, a: Array, b: Array, formats: tuple[Format, Format]) -> None:
    """Plant pairs of large products that cancel, near enough to share a block at times."""
    length = a.shape[1]
    for _ in range(1 + length // 12 if length > 2 else 0):
        first = stream.between(0, length - 2)
        second = min(first + stream.choice([1, 2, 3, 7, 15, 33]), length - 1)
        for codes, format in zip((a, b), formats, strict=True):
            top = min(top_exponent(format), 17)
            codes[:, first] = band(stream, format, (1, len(codes)), top - 3, top)[0]
        a[:, second], b[:, second] = negated(a[:, first], formats[0]), b[:, first]


def _scales(stream: Stream, format: Format, shape: Shape, style: str) -> Array:
    low, high = {"tiny": (-76, -66), "huge": (52, 62), "range": (-127, 127), "near": (-1, 1)}.get(
        style, (-9, 8)
    )
    codes = band(stream, format, shape, low, high)
    if style in ("edges", "special"):
        codes = sprinkled(stream, codes, edge_codes(format), 8)
    return sprinkled(stream, codes, special_codes(format) if style == "special" else [], 8)


def _addend(stream: Stream, product: Question, format: Format, style: str) -> Tensor:
    """Per element: minus the rounded product, something near its size, or something far larger."""
    arguments, keywords = product.call()
    x = stdmm.matmul(*arguments, **keywords).astype(np.float64)
    x[~np.isfinite(x)] = 1
    choice = stream.matrix(x.shape, 0, 3)
    shift = np.where(choice == 0, 0, stream.matrix(x.shape, -26, 26))
    with np.errstate(over="ignore", under="ignore"):
        values = np.ldexp(np.where(choice == 1, x, -x), shift)
    codes = stdmm.convert(values, format.name, saturate=True).view(code_dtype(format))
    codes = codes ^ (stream.matrix(x.shape, 0, 1) << format.padding).astype(codes.dtype)
    others = edge_codes(format) + (special_codes(format) if style == "special" else [])
    return Tensor(
        sprinkled(stream, codes, others if style in ("edges", "special") else [], 4), format
    )


def _tensor_scales(stream: Stream, kind: Kind) -> dict[str, Tensor]:
    return {
        name: Tensor(band(stream, format, (1, 1), -6, 2) & 0x7FFF_FFFF, format)
        for name, format in kind.formats.items()
        if name.endswith("tensor_scale")
    }


def _matmul(
    stream: Stream, kind: Kind, size: tuple[int, int, int], style: str
) -> dict[str, Tensor]:
    rows, columns, length = size
    formats, result = kind.formats, format_named(kind.attributes["out_format"])
    a = _elements(stream, formats["a"], (rows, length), style, result)
    b = _elements(stream, formats["b"], (columns, length), style, result)
    if style == "cancel":
        _cancel(stream, a, b, (formats["a"], formats["b"]))
    inputs = {}
    for side, codes in (("a", a), ("b", b)):
        parts = {side: codes}
        if name := kind.attributes.get(f"{side}_scaled"):
            shape = len(codes), scaled_format_named(name).scale_count(length)
            parts[f"{side}_scales"] = _scales(stream, formats[f"{side}_scales"], shape, style)
        for name, part in parts.items():
            laid_out = part if side == "a" else part.T.copy()
            inputs[name] = Tensor(laid_out, formats[name], kind.packed.get(name))
    plain = {**kind.attributes, "out_format": "binary64", "rounding": "rne", "profile": "exact"}
    product = Question("matmul", plain, dict(inputs))
    inputs |= _tensor_scales(stream, kind)
    if "c" in formats:
        inputs["c"] = _addend(stream, product, formats["c"], style)
    if "alpha" in formats:
        shape = stream.choice([(1, 1), (rows, 1), (1, columns), (rows, columns)])
        inputs["alpha"] = ordinary(stream, formats["alpha"], shape)
    if "beta" in formats:
        inputs["beta"] = ordinary(stream, formats["beta"], (1, 1))
    if "bias" in formats:
        bias = _addend(stream, product, formats["bias"], style)
        kept = stream.choice([(1, columns), (rows, 1), (rows, columns)])
        inputs["bias"] = replace(bias, codes=bias.codes[: kept[0], : kept[1]].copy())
    return inputs


def _rounded(stream: Stream, kind: Kind, shape: Shape, style: str) -> dict[str, Tensor]:
    """The inputs of a conversion or a quantization."""
    format = kind.formats["x"]
    if kind.operation == "quantize":
        codes = _elements(stream, format, shape, style, BINARY64)
    else:
        result = format_named(kind.attributes["out_format"])
        codes = band(stream, format, shape, result.least_exponent - 2, top_exponent(result) + 1)
        specials = special_codes(format)[: None if result.nan_code else 2 * format.has_infinity]
        codes = sprinkled(stream, codes, edge_codes(format) + specials, 12)
    inputs = {"x": Tensor(codes, format)} | _tensor_scales(stream, kind)
    if "random" in kind.formats:
        width = kind.attributes["random_width"]
        drawn = words(stream.word(), codes.size).reshape(shape)
        inputs["random"] = random_words(drawn >> np.uint64(64 - width), width)
    return inputs


def draw(stream: Stream, kind: Kind, size: tuple[int, int, int], style: str) -> Question:
    """A question of this kind. `size` is M, N and K; a conversion has M by K values."""
    rows, columns, length = size
    attributes = kind.attributes
    if kind.operation == "matmul":
        inputs = _matmul(stream, kind, size, style)
    elif kind.operation == "causal_matmul":
        tokens = max(length, rows)
        attributes = {**attributes, "offset": stream.between(0, tokens - rows)}
        p = _elements(stream, kind.formats["p"], (rows, tokens), style, BINARY32)
        v = _elements(stream, kind.formats["v"], (columns, tokens), style, BINARY32)
        inputs = {"p": Tensor(p, kind.formats["p"]), "v": Tensor(v.T.copy(), kind.formats["v"])}
        inputs |= _tensor_scales(stream, kind)
    else:
        inputs = _rounded(stream, kind, (rows, length), style)
    return Question(kind.operation, attributes, inputs)
