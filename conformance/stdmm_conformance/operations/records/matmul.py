"""The product (clause 5)."""

from dataclasses import replace
from typing import Any

import numpy as np

import stdmm
from stdmm.arrays.codes import Array, code_dtype
from stdmm.core.blocked import accumulator_format
from stdmm.core.formats import BINARY64, Format, format_named
from stdmm.core.rounding import MODES
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.operations import hostile, parts
from stdmm_conformance.operations.drawing import (
    Shape,
    band,
    edge_codes,
    negated,
    ordinary,
    special_codes,
    sprinkled,
    top_exponent,
)
from stdmm_conformance.operations.question import Kind, Question, Tensor
from stdmm_conformance.operations.registry import (
    SCALAR,
    Attribute,
    Call,
    Input,
    Operation,
    Size,
    register,
)
from stdmm_conformance.operations.splitmix import Stream


def _operand(question: Question, side: str, keywords: dict[str, Any]) -> Any:
    if f"{side}_scaled" not in question.attributes:
        return parts.array(question, side, keywords)
    whole = f"{side}_tensor_scale"
    return stdmm.BlockScaled(
        question.inputs[side].codes.copy(),
        question.inputs[f"{side}_scales"].codes.copy(),
        question.operand_format(side),
        axis=1 if side == "a" else 0,
        tensor_scale=parts.scalar(question, whole) if whole in question.inputs else None,
    )


def _call(question: Question) -> Call:
    inputs = question.inputs
    keywords = parts.changed(
        question,
        profile="exact",
        out_format=parts.default_result(inputs["a"].format, inputs["b"].format).name,
        rounding="rne",
        saturate=False,
        split=None,
        accumulator=None,
    )
    for name in ("c", "alpha", "beta", "bias"):
        if name in inputs:
            is_scalar = name in ("alpha", "beta") and inputs[name].codes.size == 1
            keywords[name] = (
                parts.scalar(question, name) if is_scalar else inputs[name].typed().copy()
            )
    return [_operand(question, side, keywords) for side in "ab"], keywords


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


def _draw(stream: Stream, kind: Kind, size: Size, style: str) -> Question:
    rows, columns, length = size
    formats, result = kind.formats, format_named(kind.attributes["out_format"])
    a = hostile.elements(stream, formats["a"], (rows, length), style, result)
    b = hostile.elements(stream, formats["b"], (columns, length), style, result)
    if style == "cancel":
        _cancel(stream, a, b, (formats["a"], formats["b"]))
    inputs = {}
    for side, codes in (("a", a), ("b", b)):
        drawn = {side: codes}
        if name := kind.attributes.get(f"{side}_scaled"):
            shape = len(codes), scaled_format_named(name).scale_count(length)
            drawn[f"{side}_scales"] = _scales(stream, formats[f"{side}_scales"], shape, style)
        for name, part in drawn.items():
            laid_out = part if side == "a" else part.T.copy()
            inputs[name] = Tensor(laid_out, formats[name], kind.packed.get(name))
    plain = {**kind.attributes, "out_format": "binary64", "rounding": "rne", "profile": "exact"}
    product = Question("matmul", plain, dict(inputs))
    inputs |= hostile.tensor_scales(stream, kind)
    if "c" in formats:
        # In `blocked` the accumulator has to hold c, whatever its format.
        held = accumulator_format(formats["a"], formats["b"])
        is_wider = kind.attributes["profile"] == "blocked" and formats["c"].bits > held.bits
        c = _addend(stream, product, held if is_wider else formats["c"], style)
        inputs["c"] = Tensor(c.binary64().view(np.uint64), BINARY64) if is_wider else c
    if "alpha" in formats:
        shape = stream.choice([(1, 1), (rows, 1), (1, columns), (rows, columns)])
        shape = (1, 1) if kind.has_single_alpha else shape
        inputs["alpha"] = ordinary(stream, formats["alpha"], shape)
    if "beta" in formats:
        inputs["beta"] = ordinary(stream, formats["beta"], (1, 1))
    if "bias" in formats:
        bias = _addend(stream, product, formats["bias"], style)
        kept = stream.choice([(1, columns), (rows, 1), (rows, columns)])
        inputs["bias"] = replace(bias, codes=bias.codes[: kept[0], : kept[1]].copy())
    return Question("matmul", kind.attributes, inputs)


_TENSOR_SCALE = Input("A binary32 scalar.", SCALAR, option="tensor_scale")
_SPLITS = {"type": "integer", "minimum": 32, "multipleOf": 32}

register(
    Operation(
        "matmul",
        since="1.0",
        number=1,
        inputs={
            "a": Input("M by K.", ("M", "K"), operand=True),
            "a_scales": Input("M by blocks.", ("M", "K/a_scaled"), needed_with="a_scaled"),
            "a_tensor_scale": replace(_TENSOR_SCALE, only_with="a_scaled"),
            "b": Input("K by N.", ("K", "N"), operand=True),
            "b_scales": Input("Blocks by N.", ("K/b_scaled", "N"), needed_with="b_scaled"),
            "b_tensor_scale": replace(_TENSOR_SCALE, only_with="b_scaled"),
            "c": Input("M by N: always written in full.", ("M", "N"), option="c"),
            "alpha": Input("M or 1, by N or 1.", ("M", "N"), option="alpha"),
            "beta": Input("A scalar.", SCALAR, option="beta"),
            "bias": Input("M or 1, by N or 1.", ("M", "N"), option="bias"),
        },
        attributes={
            "profile": parts.PROFILE,
            "out_format": parts.OUT_FORMAT,
            "rounding": Attribute("The rounding mode.", {"enum": list(MODES)}),
            "saturate": parts.SATURATE,
            "split": Attribute("The segment length.", _SPLITS, required=False, is_option=True),
            "a_scaled": Attribute("A's block-scaled format.", parts.SCALED_NAME, required=False),
            "b_scaled": Attribute("B's block-scaled format.", parts.SCALED_NAME, required=False),
        },
        outputs=parts.result(),
        function=stdmm.matmul,
        call=_call,
        draw=_draw,
        requirements={"exact": "EXA-SUM", "blocked": "BLK-ACCUMULATE"},
        device_attributes=("accumulator",),
        soak_lines=48,
        listed_by_operands=True,
    )
)
