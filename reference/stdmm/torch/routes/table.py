"""The table of routes, and the standard's operations from which they are composed.

A route runs with routing still on, so it is written in plain PyTorch. It returns NotImplemented
where PyTorch's own result is the standard's on every back end.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from operator import index
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from stdmm.core.errors import InputError
from stdmm.core.rows import REDUCTIONS
from stdmm.engines import dispatch
from stdmm.engines.problem import LONGEST_ROW, Rows
from stdmm.ops.rows import read_eps
from stdmm.torch import host, reals
from stdmm.torch.gradients import Multiply, needs_gradient, refuse_batched
from stdmm.torch.lowering import NoRouteError
from stdmm.torch.tensors import FORMATS, encoded, from_codes, unrouted

Route = Callable[..., Any]
FUNCTIONS: dict[str, Route] = {}
"""By the name of a function or method."""
OPERATORS: dict[str, Route] = {}
"""By the name of an ATen operator. PyTorch's own gradients and C++ functions end in these."""
NARROW = (torch.float32, torch.bfloat16, torch.float16)


def route(*names: str, functions: bool = True, operators: bool = True) -> Callable[[Route], Route]:
    """Enter a route under these names, and their forms that work in place."""

    def enter(function: Route) -> Route:
        for table in [FUNCTIONS] * functions + [OPERATORS] * operators:
            table.update(dict.fromkeys(names, function))
        return function

    return enter


def wide(x: Tensor) -> Tensor:
    """In binary32, where compositions keep what lies between their steps."""
    check_dtype(x.dtype if x.is_floating_point() or x.is_complex() else torch.float32)
    return x.float()


def narrowed(x: Tensor, dtype: torch.dtype) -> Tensor:
    """The last step of a composition. Binary32 steps cannot give an integer or binary64 result."""
    check_dtype(dtype)
    return x.to(dtype)


def check_dtype(dtype: torch.dtype) -> None:
    """Clauses 15 and 16 have no binary64."""
    if dtype not in NARROW:
        raise NoRouteError(f"it has no route in {dtype}")


def axes_of(x: Tensor, dim: Any) -> list[int]:
    """Ascending axes, from PyTorch's ways of naming some or all."""
    if type(dim) is int and -(count := x.ndim) <= dim < count:
        return [dim % count]
    given = dim if isinstance(dim, Sequence) else () if dim is None else [dim]
    named = list(map(index, given or range(x.ndim)))
    if not all(-max(x.ndim, 1) <= axis < max(x.ndim, 1) for axis in named):
        raise InputError(f"dim is {dim}, but the tensor has {x.ndim} dimensions: name one of them")
    axes = sorted(axis % x.ndim for axis in named) if x.ndim else []
    if len(set(axes)) != len(axes):
        raise InputError(f"dim is {dim}, which names an axis twice: name each once")
    return axes


class _Stated(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, compute: Any, keep: Any, gradients: Any, *inputs: Any) -> Tensor:
        result = compute().data
        ctx.gradients, ctx.shapes = gradients, [getattr(x, "shape", None) for x in inputs]
        ctx.save_for_backward(*{"inputs": inputs, "result": [result], None: []}[keep])
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        refuse_batched("a function", [grad])
        given = [None if x is None else x.float() for x in (grad, *ctx.saved_tensors)]
        wanted = zip(ctx.gradients, ctx.shapes, ctx.needs_input_grad[3:], strict=True)
        found = [
            rule(*given).sum_to_size(shape) if needed else None for rule, shape, needed in wanted
        ]
        return None, None, None, *found


def stated(
    compute: Callable[[], Tensor],
    inputs: Sequence[Tensor | None],
    keep: Literal["inputs", "result"] | None,
    *gradients: Callable[..., Tensor],
) -> Tensor:
    """A result with a gradient for each input.

    Each is a function of the incoming gradient and of what is kept, all in binary32. It keeps what
    PyTorch would, so the same tensors may be changed in place afterwards.
    """
    return (
        _Stated.apply(compute, keep, gradients, *inputs) if needs_gradient(*inputs) else compute()
    )


@dataclass(frozen=True)
class Standard:
    """The standard's operations on tensors. Only the product has a gradient."""

    multiply: Multiply
    engine: str
    stays_on: Callable[[torch.device], bool]

    @property
    def _is_warm(self) -> bool:
        return dispatch.is_warm(self.engine)

    def function(self, name: str, dtype: torch.dtype, *operands: Tensor) -> Tensor:
        """Clause 15."""
        with unrouted():
            for one in (dtype, *(x.dtype for x in operands)):
                check_dtype(one)
            if self._is_warm and (quick := host.function(name, dtype, *operands)) is not None:
                return quick
            device = next((x for x in operands if x.ndim), operands[0]).device
            if len(operands) > 1:
                operands = torch.broadcast_tensors(*(x.detach().to(device) for x in operands))
            if self.stays_on(device):
                return reals.function(name, [x.detach() for x in operands], dtype).data
            codes = dispatch.function(
                name, list(map(encoded, operands)), FORMATS[dtype], self.engine
            )
            return from_codes(codes, dtype, device)

    def rows(
        self,
        name: str,
        x: Tensor,
        axes: Sequence[int],
        dtype: torch.dtype,
        weight: Tensor | None = None,
        bias: Tensor | None = None,
        eps: float = 0.0,
    ) -> Tensor:
        """Clause 16. A reduction keeps its axes, and the weight and bias broadcast to x."""
        with unrouted():
            for one in (dtype, *(y.dtype for y in (x, weight, bias) if y is not None)):
                check_dtype(one)
            is_last = len(axes) == 1 and axes[0] == x.ndim - 1
            if is_last and self._is_warm and (quick := host.last_axis(name, dtype, x)) is not None:
                return quick
            order = [axis for axis in range(x.ndim) if axis not in axes] + list(axes)
            shape, split = [x.shape[axis] for axis in order], x.ndim - len(axes)
            size = prod(shape[:split]), prod(shape[split:])
            if size[1] > LONGEST_ROW:
                raise NoRouteError("its rows have more than 2^28 values")

            def lined(y: Tensor) -> Tensor:
                return y.detach().expand(x.shape).permute(order).reshape(size)

            w, b = (None if y is None else lined(y) for y in (weight, bias))
            if self.stays_on(x.device) and x.numel():
                result = reals.row_operation(name, lined(x), w, b, read_eps(eps), dtype)
            else:
                w, b = (None if y is None else encoded(y) for y in (w, b))
                request = Rows(name, encoded(lined(x)), FORMATS[dtype], w, b, read_eps(eps))
                result = from_codes(dispatch.rows(request, self.engine), dtype, x.device)
            shape = shape[:split] + [1] * len(axes) if name in REDUCTIONS else shape
            return result.view(shape).permute(np.argsort(order).tolist()).contiguous().data
