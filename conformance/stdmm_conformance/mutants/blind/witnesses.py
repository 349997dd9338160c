"""Small questions written as numbers. Each is built only when it is called for."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from stdmm.arrays.codes import code_dtype
from stdmm.core.encoding import decode
from stdmm.core.formats import BINARY64, FORMATS, format_named
from stdmm.core.rounding import convert
from stdmm.core.scaling import scaled_format_named
from stdmm_conformance.operations.question import Question, Tensor

Terms = Sequence[tuple[float, float]] | Mapping[int, tuple[float, float]]

_INPUTS = ("c", "alpha", "beta", "bias", "tensor_scale", "random")


def tensor(numbers: Any, name: str = "binary32") -> Tensor:
    """A number, a row or a matrix. A tensor stays as it is."""
    if isinstance(numbers, Tensor):
        return numbers
    format, words = format_named(name), np.atleast_2d(np.array(numbers, np.float64)).view(np.uint64)
    codes = np.zeros(words.shape, code_dtype(format))
    for word in np.unique(words).tolist():
        codes[words == word] = convert(decode(word, BINARY64), format)
    return Tensor(codes, format)


def pairs_in(terms: Terms) -> tuple[list[float], list[float]]:
    """The first and the second of each pair, with zeros at the indices that are left out."""
    placed = terms if isinstance(terms, Mapping) else dict(enumerate(terms))
    both = [placed.get(k, (0, 0)) for k in range(max(placed) + 1)]
    return [a for a, _ in both], [b for _, b in both]


def _deferred(build: Callable[..., Question]) -> Callable[..., Callable[[], Question]]:
    return lambda *arguments, **keywords: partial(build, *arguments, **keywords)


def _question(operation: str, inputs: dict[str, Tensor], **rest: Any) -> Question:
    inputs |= {name: tensor(rest.pop(name)) for name in _INPUTS if name in rest}
    return Question(operation, rest, inputs)


@_deferred
def product(a: Any, b: Any, name: str = "bfloat16", **rest: Any) -> Question:
    """Two matrices, in `blocked` unless another profile is named."""
    inputs = {}
    for side, numbers in (("a", a), ("b", b)):
        if name in FORMATS:
            inputs[side] = tensor(numbers, name)
        else:
            scaled, rest[f"{side}_scaled"] = scaled_format_named(name), name
            inputs[side] = tensor(numbers, scaled.element.name)
            inputs[f"{side}_scales"] = tensor(rest.pop(f"{side}_scales"), scaled.scale.name)
    usual = {"profile": "blocked", "out_format": "binary32", "rounding": "rne", "saturate": False}
    return _question("matmul", inputs, **usual | rest)


@_deferred
def dot(terms: Terms, name: str = "bfloat16", **rest: Any) -> Question:
    """A row by a column: their pairs of elements in order, or by index with zeros between."""
    a, b = pairs_in(terms)
    return product(a, np.array(b)[:, None], name, **rest)()


@_deferred
def conversion(x: float | Tensor, out_format: str, **rest: Any) -> Question:
    """A number is given in binary64."""
    usual = {"out_format": out_format, "rounding": "rne", "saturate": False}
    return _question("convert", {"x": tensor(x, "binary64")}, **usual | rest)


@_deferred
def quantization(x: Any, scaled: str, **rest: Any) -> Question:
    """From binary32."""
    usual = {"scaled": scaled, "rounding": "rne", "scale_rule": "floor"}
    return _question("quantize", {"x": tensor(x)}, **usual | rest)


@_deferred
def attention(p: Any, v: Sequence[float], offset: int) -> Question:
    """A causal product by one column, from binary32 through mxfp4."""
    usual = {"scaled": "mxfp4", "scale_rule": "floor", "profile": "exact", "out_format": "binary32"}
    inputs = {"p": tensor(p), "v": tensor([[x] for x in v])}
    return _question("causal_matmul", inputs, offset=offset, **usual)
