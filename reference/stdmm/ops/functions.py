"""The elementwise functions of `stdmm.ops` (clause 15)."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from stdmm.arrays import arguments
from stdmm.arrays.codes import Array, Encoded
from stdmm.core.errors import InputError
from stdmm.engines import dispatch
from stdmm.ops.floating import read_input, result_format

Public = TypeVar("Public", bound=Callable[..., Array])


def _evaluate(name: str, out_format: Any, engine: Any, **given: tuple[Any, Any]) -> Array:
    inputs = [read_input(x, operand, format) for operand, (x, format) in given.items()]
    out = result_format(out_format, [format for _, format in inputs])
    engine = arguments.choice(engine, dispatch.ENGINES, "engine")
    shapes = [x.codes.shape for x, _ in inputs]
    try:
        codes = np.broadcast_arrays(*(x.codes for x, _ in inputs))
    except ValueError:
        raise InputError(
            f"the operands of {name} have the shapes {', '.join(map(str, shapes))}, which do not "
            "broadcast: their axes, counted from the last, must match or be 1"
        ) from None
    operands = [Encoded(spread, x.format) for spread, (x, _) in zip(codes, inputs, strict=True)]
    return Encoded(dispatch.function(name, operands, out, engine), out).typed()


def published(function: Public, name: str, value: str) -> Public:
    """Give a function made here the name under which `stdmm.ops` has it, and a docstring."""
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = "stdmm.ops", f"{value}, rounded once."
    return function


def _unary(name: str, value: str) -> Callable[..., Array]:
    def function(
        x: Any, *, out_format: Any = None, x_format: Any = None, engine: str = "auto"
    ) -> Array:
        return _evaluate(name, out_format, engine, x=(x, x_format))

    return published(function, name, value)


def _binary(name: str, value: str) -> Callable[..., Array]:
    def function(
        x: Any,
        y: Any,
        *,
        out_format: Any = None,
        x_format: Any = None,
        y_format: Any = None,
        engine: str = "auto",
    ) -> Array:
        return _evaluate(name, out_format, engine, x=(x, x_format), y=(y, y_format))

    return published(function, name, value)


def fma(
    x: Any,
    y: Any,
    z: Any,
    *,
    out_format: Any = None,
    x_format: Any = None,
    y_format: Any = None,
    z_format: Any = None,
    engine: str = "auto",
) -> Array:
    """x · y + z, rounded once."""
    return _evaluate("fma", out_format, engine, x=(x, x_format), y=(y, y_format), z=(z, z_format))


add = _binary("add", "x + y")
subtract = _binary("subtract", "x - y")
multiply = _binary("multiply", "x · y")
divide = _binary("divide", "x / y")
pow = _binary("pow", "x^y")
sqrt = _unary("sqrt", "√x")
rsqrt = _unary("rsqrt", "1 / √x")
exp = _unary("exp", "e^x")
exp2 = _unary("exp2", "2^x")
expm1 = _unary("expm1", "e^x - 1")
log = _unary("log", "The natural logarithm of x")
log2 = _unary("log2", "The logarithm of x to the base 2")
log1p = _unary("log1p", "log(1 + x)")
sin = _unary("sin", "The sine of x")
cos = _unary("cos", "The cosine of x")
tanh = _unary("tanh", "The hyperbolic tangent of x")
erf = _unary("erf", "The error function of x")
sigmoid = _unary("sigmoid", "1 / (1 + e^-x)")
silu = _unary("silu", "x · sigmoid(x)")
softplus = _unary("softplus", "log(1 + e^x)")
gelu = _unary("gelu", "x · (1 + erf(x / √2)) / 2")
gelu_tanh = _unary("gelu_tanh", "x · (1 + tanh(√(2/π) · (x + 0.044715 x³))) / 2")
