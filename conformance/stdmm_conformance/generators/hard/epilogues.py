"""Random products whose factors and bias are drawn in relation to their sums."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import BINARY32, BINARY64, Format, format_named
from stdmm.core.operation import is_integer_pair
from stdmm.core.scaling import NVFP4
from stdmm_conformance.generators.hard import integers
from stdmm_conformance.generators.hard.edges import near_edges
from stdmm_conformance.generators.hard.factors import notable_factors
from stdmm_conformance.generators.hard.medleys import (
    drawn_from,
    medley,
    patterns,
    related_to,
    with_notables,
    with_related_c,
)
from stdmm_conformance.generators.hard.parts import (
    Setting,
    inner_products,
    one_of,
    power,
    signs,
    tensor,
    with_attributes,
    with_inputs,
)
from stdmm_conformance.operations.drawing import Shape
from stdmm_conformance.operations.question import Question, Tensor
from stdmm_conformance.operations.splitmix import Stream

_LINES, _OPTIONAL = 7, ("alpha", "beta", "bias")
SHAPES = {"1": (1, 1), "m": (_LINES, 1), "n": (1, _LINES), "mn": (_LINES, _LINES)}
_LEVELS = {"any": (-3, 3), "small": (-148, -100), "large": (90, 127)}
SCALARS = ("any", "any", "small", "large", "power", "one", "minus-one", "zero")
"""The kinds of a single factor."""
CHOICES: dict[str, Any] = {
    "alpha": ("", *SCALARS, "m", "n", "mn"),
    "beta": ("", "any", "small", "large", "power", "one"),
    "bias": ("", "1", "m", "n", "mn", "mn"),
    "c": (False, True),
    "length": (0, 1, 2, 5, 5, 37),
    "region": ("middle", "middle", "low", "high", "anywhere", "special"),
    "tensor": ("", "a", "b", "ab"),
}
"""What a plan chooses from. `tensor` names the sides that have a tensor scale, if they can."""


def _drawn(stream: Stream, format: Format, shape: Shape, kind: str) -> Array:
    levels = stream.matrix(shape, *_LEVELS[kind])
    return power(signs(stream, shape) * patterns(stream, format.precision, shape), levels)


def _factor(stream: Stream, format: Format, result: Format, kind: str, sums: Array) -> Array:
    """Of several alphas, some are notable, and some take their sum to an edge of the result."""
    notable = notable_factors(format, result)
    if kind not in SHAPES:
        return np.array(notable[kind]) if kind in notable else _drawn(stream, format, (1, 1), kind)
    shape = rows, columns = SHAPES[kind]
    with np.errstate(all="ignore"):
        aimed = drawn_from(stream, shape, near_edges(result).tolist()) / sums[:rows, :columns]
    options = [_drawn(stream, format, shape, x) for x in ("any", "any", "small", "large")]
    options += [np.where(np.isfinite(aimed), aimed, 1)] * 2
    options += [drawn_from(stream, shape, [*notable.values()])] * 2
    return one_of(stream, shape, options)


def _product(stream: Stream, setting: Setting, plan: Mapping[str, Any]) -> Question:
    if is_integer_pair(*setting.pair.formats):
        question = integers.medley(stream, setting, _LINES, plan["length"], plan["c"])
        return with_attributes(question, out_format=setting.result.name)
    question = medley(stream, setting, plan["region"], _LINES, max(plan["length"], 1))
    if not plan["length"]:
        question = setting.of_codes(*np.zeros((2, _LINES, 0)))
    question = with_attributes(question, split=32) if plan.get("split") else question
    sides = zip("ab", setting.pair.scaled, strict=True)
    names = [f"{x}_tensor_scale" for x, y in sides if y == NVFP4 and x in plan["tensor"]]
    for name, kind in zip(names, stream.shuffled(["any", "any", "any", "small"]), strict=False):
        value = np.abs(_drawn(stream, BINARY32, (1, 1), kind))
        if name == names[-1]:
            notable = notable_factors(BINARY32, setting.result)
            value = np.asarray(notable.get(plan.get("scale", ""), value))
        question = with_inputs(question, **{name: tensor(value, BINARY32)})
    if not plan["c"] or names:
        return question
    question = with_related_c(stream, setting, question, plan["region"])
    if not (given := plan.get("c-format")):
        return question
    # In `blocked` the accumulator has to hold c, whatever its format.
    own = question.inputs["c"].binary64()
    if given == "binary64" and setting.profile == "exact":
        own = own * (1 + power(signs(stream, own.shape), -stream.matrix(own.shape, 25, 52)))
    return with_inputs(question, c=tensor(own, format_named(given)))


def planned(stream: Stream, setting: Setting, plan: Mapping[str, Any]) -> Question:
    """One of each of `CHOICES`, and perhaps a notable tensor `scale`.

    An input has the format that a key such as `c-format` names.
    """
    question, result = _product(stream, setting, plan), setting.result
    usual = BINARY64 if result == BINARY64 else setting.pair.accumulator
    formats = {x: format_named(plan.get(f"{x}-format", usual.name)) for x in _OPTIONAL}
    sums = inner_products(question)

    def factor(name: str) -> Tensor:
        values = _factor(stream, formats[name], result, plan[name] or "one", sums)
        return tensor(values, formats[name], "rne")

    question = with_inputs(question, alpha=factor("alpha")) if plan["alpha"] else question
    beta = factor("beta")
    if plan["bias"]:
        rows, columns = SHAPES[plan["bias"]]
        format = result if plan.get("is_gemm") else formats["bias"]
        with np.errstate(all="ignore"):
            values = related_to(stream, question, "bias", format) / beta.binary64()
        bias = tensor(np.where(np.isnan(values), 1, values)[:rows, :columns], format)
        one_in = 3 if plan["region"] == "special" else 25
        one_in = 1 if "zero" in plan["beta"] else one_in
        question = with_inputs(question, bias=with_notables(stream, bias, one_in))
    return with_inputs(question, beta=beta) if plan["beta"] else question
