"""Functions and row operations as NumPy code would write them, in the type of their arguments.

None of this conforms. The target `numpy`, the planted faults and the coverage bins use it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array

Total = Callable[[Array], Array]
"""The sum of each row, as a column."""


def _erf(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), x.dtype)


def _gelu_tanh(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


_COMPOSED: dict[str, Callable[..., Array]] = {
    "fma": lambda x, y, z: x * y + z,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": _erf,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "gelu": lambda x: 0.5 * x * (1 + _erf(x / math.sqrt(2))),
    "gelu_tanh": _gelu_tanh,
}


def function(name: str, *operands: Array) -> Array:
    """NumPy's function of this name, or the usual formula where it has none."""
    with np.errstate(all="ignore"):
        return (_COMPOSED.get(name) or getattr(np, name))(*operands)


def _sum(x: Array) -> Array:
    return np.sum(x, axis=1, keepdims=True)


def _softmax(name: str, x: Array, total: Total) -> Array:
    top = np.max(x, axis=1, keepdims=True, initial=-np.inf)
    if name == "logsumexp":
        top = np.where(np.isfinite(top), top, 0)
        return top + np.log(total(np.exp(x - top)))
    terms = np.exp(x - top)
    return terms / total(terms) if name == "softmax" else x - top - np.log(total(terms))


def row(
    name: str,
    x: Array,
    eps: Any = 0,
    weight: Any = 1,
    bias: Any = 0,
    total: Total = _sum,
    variance: Total | None = None,
) -> Array:
    """The row operation, with every sum but those of `cumsum` taken by `total`."""
    n = x.shape[1]
    with np.errstate(all="ignore"):
        if name == "cumsum":
            return np.cumsum(x, axis=1)
        if name in ("sum", "mean"):
            return total(x) / (n if name == "mean" else 1)
        if not name.endswith("_norm"):
            return _softmax(name, x, total)
        centred = x - total(x) / n if name == "layer_norm" else x
        spread = variance(x) if variance else total(centred * centred) / n
        return centred / np.sqrt(spread + eps) * weight + bias
