"""Writing questions briefly, and having the reference answer them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stdmm.arrays.codes import Encoded, code_dtype
from stdmm.arrays.reading import exactly
from stdmm.core.formats import BINARY32, BINARY64, INT32, Format, format_named
from stdmm.core.scaling import ScaledFormat, scaled_format_named
from stdmm_conformance.operations.drawing import random_words
from stdmm_conformance.operations.parts import default_result
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.suite.case import Case
from stdmm_conformance.targets.reference import REFERENCE

Row = tuple[str, str, str, Question]
"""A case before it is answered: its name, requirements, fault and question."""


def _format(format: Format | str) -> Format:
    return format_named(format) if isinstance(format, str) else format


def values(numbers: Any, format: Format | str = BINARY32) -> Tensor:
    """These numbers, which the format has to hold exactly. A flat list is one row."""
    format = _format(format)
    floats = np.atleast_2d(np.array(numbers, np.float64))
    # The NaN that a processor makes may have either sign, and the suite's bytes must not.
    floats[np.isnan(floats)] = np.nan
    source = Encoded(floats.view(np.uint64), BINARY64)
    return Tensor(exactly(source, format, "a case's input", "correct the case").codes, format)


def codes(words: Any, format: Format | str) -> Tensor:
    """These encodings. A flat list is one row."""
    format = _format(format)
    return Tensor(np.atleast_2d(np.array(words, code_dtype(format))), format)


def transposed(tensor: Tensor) -> Tensor:
    """Rows as columns: B is most easily written as the list of its columns."""
    return Tensor(tensor.codes.T.copy(), tensor.format)


@dataclass(frozen=True)
class Scaled:
    """A block-scaled operand, laid out as the matrix that it is."""

    format: str
    elements: Tensor
    scales: Tensor
    tensor_scale: Tensor | None = None
    packed: bool = False

    @property
    def scaled(self) -> ScaledFormat:
        """The format's description."""
        return scaled_format_named(self.format)


def _given(**entries: Any) -> dict[str, Any]:
    return {name: entry for name, entry in entries.items() if entry is not None}


def _random(words: Any, width: int | None) -> dict[str, Tensor]:
    return {} if width is None else {"random": random_words(words, width)}


def _tensors(format: Format, **entries: Any) -> dict[str, Tensor]:
    given = _given(**entries).items()
    return {name: x if isinstance(x, Tensor) else values(x, format) for name, x in given}


def matmul(
    a: Tensor | Scaled,
    b: Tensor | Scaled,
    profile: str,
    *,
    c: Any = None,
    alpha: Any = None,
    beta: Any = None,
    bias: Any = None,
    out: Format | str | None = None,
    rounding: str = "rne",
    saturate: bool = False,
    split: int | None = None,
) -> Question:
    """A product. Plain numbers are binary32, but for the int32 c of two integer operands."""
    inputs, scaled = {}, {}
    for side, operand, k_axis in (("a", a, 1), ("b", b, 0)):
        if isinstance(operand, Tensor):
            inputs[side] = operand
            continue
        packed = replace(operand.elements, packed_axis=k_axis, recipe=None)
        inputs[side] = packed if operand.packed else operand.elements
        inputs[f"{side}_scales"] = operand.scales
        inputs |= _given(**{f"{side}_tensor_scale": operand.tensor_scale})
        scaled[f"{side}_scaled"] = operand.scaled.name
    result = default_result(inputs["a"].format, inputs["b"].format)
    inputs |= _tensors(INT32 if result == INT32 else BINARY32, c=c)
    shape = inputs["a"].codes.shape[0], inputs["b"].codes.shape[1]
    if c is not None and inputs["c"].codes.shape != shape:
        inputs["c"] = Tensor(np.broadcast_to(inputs["c"].codes, shape).copy(), inputs["c"].format)
    inputs |= _tensors(BINARY32, alpha=alpha, beta=beta, bias=bias)
    attributes = _given(
        profile=profile,
        out_format=_format(out or result).name,
        rounding=rounding,
        saturate=saturate,
        split=split,
    )
    return Question("matmul", attributes | scaled, inputs)


def amended(question: Question, inputs: Mapping[str, Tensor], **attributes: Any) -> Question:
    """The question with these inputs and attributes, added or replaced."""
    attributes = {**question.attributes, **attributes}
    return Question(question.operation, attributes, {**question.inputs, **inputs})


def packings(question: Question) -> Iterator[tuple[str, Question]]:
    """The product with its 4-bit operands packed. One at a time too, as two swaps would cancel."""
    for sides in ("a", "b", "ab"):
        if all(question.inputs[side].format.bits == 4 for side in sides):
            packed = {
                side: replace(question.inputs[side], packed_axis=int(side == "a"), recipe=None)
                for side in sides
            }
            yield f"packed-{sides}", amended(question, packed)


def dot(a: Any, b: Any, formats: str | Sequence[str], profile: str, **options: Any) -> Question:
    """The product of the rows `a` and the columns `b`, given as numbers."""
    a_format, b_format = (formats, formats) if isinstance(formats, str) else formats
    return matmul(values(a, a_format), transposed(values(b, b_format)), profile, **options)


def convert(
    x: Tensor,
    out: Format | str,
    rounding: str = "rne",
    saturate: bool = False,
    random: Any = None,
    random_width: int | None = None,
) -> Question:
    """A conversion."""
    attributes = _given(
        out_format=_format(out).name,
        rounding=rounding,
        saturate=saturate,
        random_width=random_width,
    )
    return Question("convert", attributes, {"x": x} | _random(random, random_width))


def quantize(
    x: Tensor,
    scaled: str,
    rule: str = "floor",
    rounding: str = "rne",
    tensor_scale: Any = None,
    random: Any = None,
    random_width: int | None = None,
) -> Question:
    """A quantization, with blocks along each row."""
    attributes = _given(
        scaled=scaled, scale_rule=rule, rounding=rounding, random_width=random_width
    )
    others = _tensors(BINARY32, tensor_scale=tensor_scale) | _random(random, random_width)
    return Question("quantize", attributes, {"x": x} | others)


def causal(
    p: Tensor,
    v: Tensor,
    scaled: str,
    profile: str,
    offset: int = 0,
    rule: str = "floor",
    tensor_scales: tuple[Any, Any] = (None, None),
    out: Format | str | None = None,
) -> Question:
    """A causal product."""
    result = _format(out or default_result(p.format, v.format)).name
    attributes = _given(
        profile=profile, out_format=result, scaled=scaled, scale_rule=rule, offset=offset
    )
    scales = _tensors(BINARY32, p_tensor_scale=tensor_scales[0], v_tensor_scale=tensor_scales[1])
    return Question("causal_matmul", attributes, {"p": p, "v": v} | scales)


def case(name: str, requirements: str, fault: str, question: Question, smoke: bool = False) -> Case:
    """The question with the reference's answer. `requirements` has spaces between identifiers."""
    return Case(
        name, tuple(requirements.split()), fault, question, REFERENCE.answer(question), smoke
    )
