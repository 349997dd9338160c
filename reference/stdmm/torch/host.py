"""The commonest requests, handed to the CPU engines by address.

When a model generates a token, making arrays of its tensors and checking them would take longer
than the arithmetic. Each function here returns None for a request that has to go that usual way.
Call them with routing off.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Size, Tensor

from stdmm.arrays.codes import Factor
from stdmm.core.operation import Attributes
from stdmm.core.rows import NORMS, REDUCTIONS
from stdmm.core.values import ONE
from stdmm.engines import dispatch
from stdmm.engines.forking import unforked
from stdmm.engines.problem import Problem
from stdmm.torch.tensors import FORMATS, encoded, from_codes, is_dense

_READ = (torch.float32, torch.bfloat16)
_CPU = torch.device("cpu")
# An open result sends the whole request the usual way, so it has to be unlikely.
_MOST_VALUES = 1 << 16

_Form = tuple[torch.dtype, Size, tuple[int, ...]]
_Plan = tuple[Callable[..., bool], tuple[int, ...]]
"""Takes the result's address and the inputs', and says if all is settled; the result's shape."""


def _run(
    planner: Callable[..., _Plan | None],
    if_open: Callable[..., Tensor | None],
    what: Any,
    dtype: torch.dtype,
    *inputs: Tensor,
) -> Tensor | None:
    forms, addresses = [], []
    for x in inputs:
        if not x.is_cpu or not is_dense(x) or x.is_neg():
            return None
        if not (address := x.data_ptr()):
            return None
        forms.append((x.dtype, x.shape, x.stride()))
        addresses.append(address)
    if (plan := planner(what, dtype, *forms)) is None:
        return None
    result = torch.empty(plan[1], dtype=dtype, device=_CPU)
    is_settled = plan[0](result.data_ptr(), *addresses)
    return result if is_settled else if_open(what, dtype, plan[1], *inputs)


def _stand_in(form: _Form) -> Tensor:
    return torch.empty_strided(form[1], form[2], dtype=form[0], device="meta")


@lru_cache(maxsize=1024)
def _product(is_transposed: bool, dtype: torch.dtype, *forms: _Form) -> _Plan | None:
    if any(form[0] not in _READ for form in forms) or dtype not in FORMATS:
        return None
    a, b, *bias = map(_stand_in, forms)
    if min(a.ndim, b.ndim) < 2 or (is_transposed and b.ndim > 2):
        return None
    b = b if is_transposed else b.mT
    try:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        shape = result_shape = (*batch, a.shape[-2], b.shape[-2])
        bias = [x.expand(shape) for x in bias]
    except (ValueError, RuntimeError):
        return None
    if b.ndim == 2 and a.ndim > 2:
        # One tall product has the same bits as a batch of short ones, and reads b once.
        try:
            shape = prod(shape[:-1]), shape[-1]
            a, *bias = (x.view(shape[0], x.shape[-1]) for x in (a, *bias))
        except RuntimeError:
            return None
    if a.shape[-1] != b.shape[-1]:
        return None
    with unforked():
        from stdmm.engines.cpu import direct

        layouts = [
            direct.Layout(FORMATS[x.dtype], x.shape, tuple(n * x.itemsize for n in x.stride()))
            for x in (a, b, *bias)
        ]
        run = direct.plan(FORMATS[dtype], shape, *layouts)
    return None if run is None else (run, result_shape)


def _open_product(
    is_transposed: bool,
    dtype: torch.dtype,
    shape: tuple[int, ...],
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
) -> Tensor:
    """The usual way would begin with the pass that has just left a result open."""
    left, right = (
        Factor(x.codes, x.format) for x in map(encoded, (a, b if is_transposed else b.mT))
    )
    added = None if bias is None else encoded(bias.expand(shape))
    attributes = Attributes("exact", FORMATS[dtype])
    problem = Problem(left, right, shape, attributes, None, None, ONE, added, was_left_open=True)
    return from_codes(dispatch.matmul(problem, "auto"), dtype, _CPU)


def _is_small_and_plain(form: _Form) -> bool:
    x = _stand_in(form)
    return x.dtype in _READ and x.is_contiguous() and 0 < x.numel() <= _MOST_VALUES


@lru_cache(maxsize=1024)
def _function(name: str, dtype: torch.dtype, *forms: _Form) -> _Plan | None:
    shape = forms[0][1]
    if not all(form[1] == shape and _is_small_and_plain(form) for form in forms):
        return None
    with unforked():
        from stdmm.engines.cpu import functions

        widths = tuple(form[0].itemsize for form in forms)
        run = functions.plan(name, widths, FORMATS[dtype], prod(shape))
    return lambda *addresses: run(*addresses) is None, shape


@lru_cache(maxsize=1024)
def _last_axis(name: str, dtype: torch.dtype, form: _Form) -> _Plan | None:
    if name in NORMS or not _is_small_and_plain(form):
        return None
    *others, length = form[1]
    with unforked():
        from stdmm.engines.cpu import row_operations

        run = row_operations.plan(name, form[0].itemsize, FORMATS[dtype], prod(others), length)
    shape = *others, 1 if name in REDUCTIONS else length
    return lambda *addresses: run(*addresses) is None, shape


matmul = partial(_run, _product, _open_product, False)
"""matmul(dtype, a, b[, bias]), in `exact`."""
linear = partial(_run, _product, _open_product, True)
"""linear(dtype, a, weight[, bias]), in `exact`."""
function = partial(_run, _function, lambda *_: None)
"""function(name, dtype, *operands), of clause 15."""
last_axis = partial(_run, _last_axis, lambda *_: None)
"""last_axis(name, dtype, x), of clause 16. A reduction keeps its axis."""
