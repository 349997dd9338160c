"""The row operations of `stdmm.ops` (clause 16)."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from stdmm.arrays import arguments
from stdmm.arrays.codes import Array, Encoded, to_float
from stdmm.arrays.reading import read
from stdmm.core.encoding import decode
from stdmm.core.errors import InputError
from stdmm.core.rows import REDUCTIONS
from stdmm.core.values import FINITE, ZERO, Value, is_zero
from stdmm.engines import dispatch
from stdmm.engines.problem import LONGEST_ROW, Rows
from stdmm.ops.floating import read_input, result_format
from stdmm.ops.functions import published

Axes = tuple[int, ...]


def _axes(name: str, axis: Any, dimensions: int) -> Axes:
    several = isinstance(axis, tuple | list)
    named = range(dimensions) if axis is None else axis if several else [axis]
    axes = tuple(arguments.axis_index(one, dimensions, "x") for one in named)
    if len(set(axes)) != len(axes):
        raise InputError(f"axis is {axis}, which names an axis twice: name each once")
    if name == "cumsum" and len(axes) != 1:
        raise InputError(f"axis is {axis}, but cumsum runs along one axis: name it")
    return axes


def _along(given: tuple[Any, Any], name: str, shape: Axes, axes: Axes) -> Encoded | None:
    """A weight or a bias, with the shape of x."""
    if given[0] is None:
        return None
    x = read_input(given[0], name, given[1])[0]
    codes, along = x.codes, sorted(axes)
    if codes.ndim == len(axes):
        sizes = dict(zip(along, codes.shape, strict=True))
        codes = codes.reshape([sizes.get(axis, 1) for axis in range(len(shape))])
    fits = codes.ndim == len(shape) and all(
        size in (1, full) for size, full in zip(codes.shape, shape, strict=True)
    )
    if codes.ndim and not fits:
        raise InputError(
            f"{name} has the shape {x.codes.shape}: give one number, or the shape of a row, "
            f"{tuple(shape[axis] for axis in along)}, or an array with as many axes as x that "
            f"broadcasts to {shape}"
        )
    return Encoded(np.broadcast_to(codes, shape), x.format)


def read_eps(eps: Any) -> Value:
    """The eps of a norm, exactly."""
    given = read(eps, "eps")
    if given.codes.size != 1:
        raise InputError(f"eps has the shape {given.codes.shape}: give a single number")
    value = decode(int(given.codes.item()), given.format)
    if value.kind != FINITE or (value.negative and not is_zero(value)):
        raise InputError(f"eps is {to_float(value)!r}: give a finite number that is not negative")
    return value


def _evaluate(
    name: str,
    given: tuple[Any, Any],
    axis: Any,
    out_format: Any,
    engine: Any,
    eps: Value = ZERO,
    weight: tuple[Any, Any] = (None, None),
    bias: tuple[Any, Any] = (None, None),
) -> Array:
    x, format = read_input(given[0], "x", given[1])
    out, shape = result_format(out_format, [format]), x.codes.shape
    axes = _axes(name, axis, len(shape))
    order = [other for other in range(len(shape)) if other not in axes]
    kept, along = [shape[other] for other in order], [shape[one] for one in sorted(axes)]
    order += sorted(axes)
    if prod(along) > LONGEST_ROW:
        raise InputError(
            f"a row has {prod(along):,} values, and the limit is 2^28: use shorter rows"
        )

    def as_rows(array: Encoded) -> Encoded:
        return Encoded(array.codes.transpose(order).reshape(prod(kept), prod(along)), array.format)

    others = _along(weight, "weight", shape, axes), _along(bias, "bias", shape, axes)
    w, b = (None if other is None else as_rows(other) for other in others)
    engine = arguments.choice(engine, dispatch.ENGINES, "engine")
    codes = dispatch.rows(Rows(name, as_rows(x), out, w, b, eps), engine)
    if name in REDUCTIONS:
        return Encoded(codes.reshape(kept), out).typed()
    back = sorted(range(len(order)), key=order.__getitem__)
    return Encoded(codes.reshape(kept + along).transpose(back), out).typed()


def _plain(name: str, value: str) -> Callable[..., Array]:
    def operation(
        x: Any,
        *,
        axis: Any = -1,
        out_format: Any = None,
        x_format: Any = None,
        engine: str = "auto",
    ) -> Array:
        return _evaluate(name, (x, x_format), axis, out_format, engine)

    return published(operation, name, value)


def rms_norm(
    x: Any,
    weight: Any = None,
    *,
    eps: Any,
    axis: Any = -1,
    out_format: Any = None,
    x_format: Any = None,
    weight_format: Any = None,
    engine: str = "auto",
) -> Array:
    """weight · x / √(Σ x² / n + eps), rounded once. `eps` is taken exactly."""
    w = weight, weight_format
    return _evaluate("rms_norm", (x, x_format), axis, out_format, engine, read_eps(eps), w)


def layer_norm(
    x: Any,
    weight: Any = None,
    bias: Any = None,
    *,
    eps: Any,
    axis: Any = -1,
    out_format: Any = None,
    x_format: Any = None,
    weight_format: Any = None,
    bias_format: Any = None,
    engine: str = "auto",
) -> Array:
    """weight · (x - μ) / √(Σ (x - μ)² / n + eps) + bias, rounded once. `eps` is taken exactly."""
    w, b = (weight, weight_format), (bias, bias_format)
    return _evaluate("layer_norm", (x, x_format), axis, out_format, engine, read_eps(eps), w, b)


sum = _plain("sum", "The sum of each row")
mean = _plain("mean", "The mean of each row")
cumsum = _plain("cumsum", "The sum of each prefix of each row")
softmax = _plain("softmax", "e^x / Σ e^x")
log_softmax = _plain("log_softmax", "x - log Σ e^x")
logsumexp = _plain("logsumexp", "log Σ e^x of each row")
