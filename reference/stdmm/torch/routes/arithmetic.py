"""Sums, products, quotients and powers of single elements.

A Python number, or a wider tensor with no axes, is first rounded to binary32.
"""

from functools import partial
from math import ceil
from typing import Any

import torch
from torch import Tensor

from stdmm.torch.gradients import needs_gradient
from stdmm.torch.lowering import NoRouteError, require
from stdmm.torch.routes.table import Standard, route, stated, wide


def _floating(dtype: torch.dtype) -> torch.dtype:
    return dtype if dtype.is_floating_point or dtype.is_complex else torch.get_default_dtype()


def operand(x: Any, dtype: torch.dtype) -> Tensor:
    """An operand of an operation whose result has this dtype."""
    if not isinstance(x, Tensor):
        x = torch.tensor(
            x, dtype=torch.complex128 if isinstance(x, complex) else torch.float64, device="cpu"
        )
    elif not x.is_floating_point():
        return x.to(dtype)
    return x if x.dtype == dtype else x.to(torch.promote_types(dtype, torch.float32))


def _is_fixed(x: Any, y: Any) -> bool:
    """Whether PyTorch rounds a sum or product once. Back ends differ in narrowing scalars."""
    dtype = torch.result_type(x, y)
    if dtype.is_complex:
        raise NoRouteError(f"it has no route in {dtype}")
    shared = all(getattr(z, "dtype", None) == dtype for z in (x, y))
    return shared or not dtype.is_floating_point or dtype.itemsize >= 4


def _once(on: Standard, name: str, dtype: torch.dtype, *given: Any) -> Tensor:
    return on.function(name, dtype, *(operand(x, dtype) for x in given))


# The gradients of these only copy, multiply and sum, so PyTorch's rules for them stay.
@route("add", functions=False)
def _add(on: Standard, x: Tensor, other: Any, alpha: Any = 1) -> Any:
    dtype = torch.result_type(x, other)
    if not (dtype.is_floating_point or dtype.is_complex) or (
        abs(alpha) == 1 and _is_fixed(x, other)
    ):
        return NotImplemented
    return _once(on, "fma", dtype, other, alpha, x)


route("sub", functions=False)(lambda on, x, other, alpha=1: _add(on, x, other, -alpha))
route("rsub", functions=False)(lambda on, x, other, alpha=1: _add(on, other, x, -alpha))


@route("mul", functions=False)
def _multiply(on: Standard, x: Tensor, other: Any) -> Any:
    if _is_fixed(x, other):
        return NotImplemented
    return _once(on, "multiply", torch.result_type(x, other), x, other)


@route("div", functions=False)
def _divide(on: Standard, x: Any, other: Any, rounding_mode: str | None = None) -> Any:
    """On CUDA, PyTorch multiplies by the reciprocal of a scalar."""
    dtype = torch.result_type(x, other)
    if rounding_mode is not None:
        if dtype.is_floating_point:
            raise NoRouteError("rounding_mode has no route on floating tensors")
        return NotImplemented
    dtype = _floating(dtype)
    shared = all(getattr(z, "dtype", None) == dtype for z in (x, other))
    if shared and dtype.is_floating_point and other.device == x.device and other.ndim:
        return NotImplemented
    if dtype not in (torch.float32, torch.float64):
        return _once(on, "divide", dtype, x, other)
    x, other = operand(x, dtype), operand(other, dtype)
    device = (x if x.ndim or other.is_cpu else other).device
    x, other = torch.broadcast_tensors(x.to(device), other.to(device))
    return x / other if x.ndim else (x[None] / other[None])[0].clone()


@route("div", "divide", "true_divide", "__truediv__", "__itruediv__", operators=False)
def _divide_with_gradient(on: Standard, x: Any, other: Any, rounding_mode: Any = None) -> Any:
    dtype = torch.result_type(x, other)
    if rounding_mode is not None or not needs_gradient(other) or dtype == torch.float64:
        return NotImplemented
    x, other = operand(x, dtype), operand(other, dtype)
    rules = (lambda g, x, y: g / y), (lambda g, x, y: -(g / y) * (x / y))
    return stated(lambda: torch.ops.aten.div(x, other).to(dtype), [x, other], "inputs", *rules)


@route("__rdiv__", "__rtruediv__", operators=False)
def _reflected_divide(on: Standard, x: Tensor, other: Any) -> Tensor:
    dtype = _floating(torch.result_type(x, other))
    return torch.div(operand(other, dtype).to(x.device), x.to(dtype)).to(dtype)


route("reciprocal")(partial(_reflected_divide, other=1.0))


@route("pow", "__pow__", "__ipow__")
def _power(on: Standard, x: Any, exponent: Any) -> Any:
    dtype = torch.result_type(x, exponent)
    if not (dtype.is_floating_point or dtype.is_complex):
        return NotImplemented
    if (
        isinstance(exponent, int | float)
        and exponent == 2
        and x.dtype in (torch.float32, torch.float64)
    ):
        return x * x
    x, exponent = operand(x, dtype), operand(exponent, dtype)
    return stated(
        partial(on.function, "pow", dtype, x, exponent),
        [x, exponent],
        "inputs",
        lambda g, x, y: torch.where(y == 0, 0.0, g * (y * x ** (y - 1))),
        lambda g, x, y: torch.where((x == 0) & (y >= 0), 0.0, g * (x**y * x.log())),
    )


route("__rpow__", operators=False)(lambda on, x, other: _power(on, other, x))
route("square")(lambda on, x: NotImplemented if x.dtype == torch.bool else x * x)


@route("abs", "sgn", functions=False)
def _exact_if_real(on: Standard, x: Tensor) -> Any:
    if x.is_complex():
        raise NoRouteError(f"it has no route in {x.dtype}")
    return NotImplemented


def fma(on: Standard, dtype: torch.dtype, *given: Any) -> Tensor:
    """x · y + z, rounded once."""
    x, y, z = (operand(one, dtype) for one in given)
    # Copies are kept, as these are the steps of updates in place.
    x, y = (one.clone() if needs_gradient(x, y, z) else one for one in (x, y))
    rules = (lambda g, x, y, z: g * y), (lambda g, x, y, z: g * x), (lambda g, x, y, z: g)
    return stated(partial(on.function, "fma", dtype, x, y, z), [x, y, z], "inputs", *rules)


def _common(*tensors: Tensor) -> torch.dtype:
    return torch.promote_types(torch.result_type(*tensors[:2]), torch.result_type(*tensors[::2]))


@route("addcmul")
def _addcmul(on: Standard, x: Tensor, tensor1: Tensor, tensor2: Tensor, value: Any = 1) -> Any:
    dtype = _common(x, tensor1, tensor2)
    if not dtype.is_floating_point and not dtype.is_complex:
        return NotImplemented
    return fma(on, dtype, wide(tensor1) * value, tensor2, x)


@route("addcdiv")
def _addcdiv(on: Standard, x: Tensor, tensor1: Tensor, tensor2: Tensor, value: Any = 1) -> Tensor:
    return fma(on, _common(x, tensor1, tensor2), wide(tensor1) / wide(tensor2), value, x)


@route("lerp")
def _lerp(on: Standard, x: Tensor, end: Tensor, weight: Any) -> Tensor:
    """From the nearer end, so that the weights 0 and 1 give the ends themselves."""
    weight = operand(weight, torch.float32).to(x.device)
    is_near = weight.abs() < 0.5
    step, start = torch.where(is_near, weight, weight - 1), torch.where(is_near, x, end)
    return fma(on, x.dtype, step, wide(end) - wide(x), start)


@route("arange", functions=False)
def _arange(on: Standard, *given: Any, dtype: Any = None, **options: Any) -> Any:
    """start + i · step in binary64, with the product rounded."""
    start, end, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
    has_floats = any(isinstance(x, float) for x in given)
    dtype = dtype or (torch.get_default_dtype() if has_floats else torch.int64)
    if not dtype.is_floating_point:
        return NotImplemented
    require(
        step and (end - start) / step >= 0,
        f"a step of {step} never leads from {start} to {end}: give another",
    )
    count = ceil((end - start) / step)
    return (torch.arange(count, **options).double() * step + start).to(dtype)


@route("linspace", functions=False)
def _linspace(
    on: Standard, start: Any, end: Any, steps: int, dtype: Any = None, **options: Any
) -> Tensor:
    values = torch.arange(steps, **options).double() * ((end - start) / max(steps - 1, 1)) + start
    values[max(steps - 1, 1) :] = end
    return values.to(dtype or torch.get_default_dtype())
