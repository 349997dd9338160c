"""What a target is asked, without the answer, and the same request as a Python call."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import stdmm
from stdmm.arrays.codes import DTYPES, Array, Encoded
from stdmm.core.blocked import accumulator_format
from stdmm.core.formats import BINARY32, INT32, Format, format_named
from stdmm.core.operation import is_integer_pair
from stdmm.core.scaling import NVFP4, scaled_format_named

OPERATIONS = ("matmul", "convert", "quantize", "causal_matmul")

Answer = dict[str, Array]
"""The codes of each output, by name."""


@dataclass(frozen=True)
class Tensor(Encoded):
    """A matrix of codes, one an entry however it is stored or sent. A scalar is 1 by 1."""

    packed_axis: int | None = None
    """Where set, files and pipes carry two 4-bit codes a byte along this axis."""
    recipe: Mapping[str, Any] | None = None
    """Where set, a vector file holds this short description in place of the codes."""


@dataclass(frozen=True)
class Question:
    """One of `OPERATIONS`, with its named inputs and attributes, as the vector format has them."""

    operation: str
    attributes: Mapping[str, Any]
    inputs: Mapping[str, Tensor]

    @property
    def profile(self) -> str | None:
        """None for a conversion or a quantization."""
        return self.attributes.get("profile")

    def operand_format(self, side: str) -> str:
        """The name of the block-scaled format of "a" or "b", or else of its elements' format."""
        return self.attributes.get(f"{side}_scaled", self.inputs[side].format.name)

    def outputs(self) -> dict[str, tuple[Format, tuple[int, int]]]:
        """The format and shape of each output."""
        if self.operation in ("matmul", "causal_matmul"):
            left, right = ("a", "b") if self.operation == "matmul" else ("p", "v")
            shape = self.inputs[left].codes.shape[0], self.inputs[right].codes.shape[1]
            return {"d": (format_named(self.attributes["out_format"]), shape)}
        rows, columns = self.inputs["x"].codes.shape
        if self.operation == "convert":
            return {"d": (format_named(self.attributes["out_format"]), (rows, columns))}
        scaled = scaled_format_named(self.attributes["scaled"])
        outputs = {
            "elements": (scaled.element, (rows, columns)),
            "scales": (scaled.scale, (rows, scaled.scale_count(columns))),
        }
        return outputs | {"tensor_scale": (BINARY32, (1, 1))} if scaled == NVFP4 else outputs

    def call(self) -> tuple[list[Any], dict[str, Any]]:
        """Fresh arguments for the function of `stdmm` so named, without those at their default."""
        return _CALLS[self.operation](self)


def _array(question: Question, name: str, keywords: dict[str, Any]) -> Array:
    tensor = question.inputs[name]
    if tensor.format not in DTYPES:
        keywords[f"{name}_format"] = tensor.format.name
    return tensor.typed().copy()


def _scalar(tensor: Tensor) -> Any:
    return tensor.typed()[0, 0]


def _changed(question: Question, **defaults: Any) -> dict[str, Any]:
    given = {name: question.attributes.get(name, default) for name, default in defaults.items()}
    changed = {name: value for name, value in given.items() if value != defaults[name]}
    return {"arithmetic" if name == "profile" else name: value for name, value in changed.items()}


def _operand(question: Question, side: str, keywords: dict[str, Any]) -> Any:
    if f"{side}_scaled" not in question.attributes:
        return _array(question, side, keywords)
    tensor_scale = question.inputs.get(f"{side}_tensor_scale")
    return stdmm.BlockScaled(
        question.inputs[side].codes.copy(),
        question.inputs[f"{side}_scales"].codes.copy(),
        question.operand_format(side),
        axis=1 if side == "a" else 0,
        tensor_scale=None if tensor_scale is None else _scalar(tensor_scale),
    )


def default_result(a: Format, b: Format) -> Format:
    """The result format of a product that names none."""
    return INT32 if is_integer_pair(a, b) else accumulator_format(a, b)


def _matmul_call(question: Question) -> tuple[list[Any], dict[str, Any]]:
    inputs = question.inputs
    keywords = _changed(
        question,
        profile="exact",
        out_format=default_result(inputs["a"].format, inputs["b"].format).name,
        rounding="rne",
        saturate=False,
        split=None,
        accumulator=None,
    )
    for name in ("c", "alpha", "beta", "bias"):
        if name in inputs:
            scalar = name in ("alpha", "beta") and inputs[name].codes.size == 1
            keywords[name] = _scalar(inputs[name]) if scalar else inputs[name].typed().copy()
    return [_operand(question, side, keywords) for side in "ab"], keywords


def _rounding_keywords(question: Question) -> dict[str, Any]:
    keywords = _changed(question, rounding="rne", random_width=None)
    if "random" in question.inputs:
        keywords["random_bits"] = question.inputs["random"].codes.copy()
    return keywords


def _convert_call(question: Question) -> tuple[list[Any], dict[str, Any]]:
    keywords = _rounding_keywords(question) | _changed(question, saturate=False)
    return [_array(question, "x", keywords), question.attributes["out_format"]], keywords


def _quantize_call(question: Question) -> tuple[list[Any], dict[str, Any]]:
    keywords = _rounding_keywords(question) | _changed(question, scale_rule="floor")
    if "tensor_scale" in question.inputs:
        keywords["tensor_scale"] = _scalar(question.inputs["tensor_scale"])
    return [_array(question, "x", keywords), question.attributes["scaled"]], keywords


def _causal_call(question: Question) -> tuple[list[Any], dict[str, Any]]:
    inputs = question.inputs
    result = default_result(inputs["p"].format, inputs["v"].format).name
    keywords = _changed(question, profile="exact", offset=0, scale_rule="floor", out_format=result)
    if question.attributes["scaled"] != "mxfp4":
        keywords["format"] = question.attributes["scaled"]
    if "p_tensor_scale" in inputs:
        keywords["tensor_scales"] = tuple(_scalar(inputs[f"{x}_tensor_scale"]) for x in "pv")
    return [_array(question, name, keywords) for name in "pv"], keywords


_CALLS = {
    "matmul": _matmul_call,
    "convert": _convert_call,
    "quantize": _quantize_call,
    "causal_matmul": _causal_call,
}
