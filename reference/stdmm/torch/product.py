"""`stdmm.torch.matmul`."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stdmm.arrays import arguments
from stdmm.arrays.codes import DTYPES
from stdmm.arrays.factors import read_factors
from stdmm.core.errors import InputError
from stdmm.core.operation import PROFILES
from stdmm.ops.request import build_problem
from stdmm.torch import engine
from stdmm.torch.gradients import Product
from stdmm.torch.tensors import FORMATS, bits_of, to_array, unrouted


def _device(named: Any, *inputs: Any) -> torch.device:
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    if any(x.layout != torch.strided or x.is_nested or x.is_meta for x in tensors):
        raise InputError("sparse, nested and meta tensors cannot be multiplied: pass dense ones")
    devices = {x.device for x in tensors if x.ndim}
    try:
        if named is not None or not devices:
            devices.add(torch.empty(0, device=named).device)
    except (RuntimeError, AssertionError, TypeError) as error:
        raise InputError(f"device is {named!r}: name one that PyTorch can use ({error})") from None
    if len(devices) > 1:
        raise InputError(f"the inputs are on {sorted(map(str, devices))}: move them to one device")
    device = devices.pop()
    if device.type == "mps":
        raise InputError("MPS has no binary64, which this needs: move the tensors to the CPU")
    return device


def _operand(x: Any, name: str, format: Any, k_axis: int) -> tuple[Any, Tensor | None]:
    """What the array interface is to check, and the codes if they need not leave the device."""
    if not isinstance(x, Tensor) or x.dtype not in FORMATS or format is not None or x.ndim == 0:
        return to_array(x, name), None
    stand_in = np.broadcast_to(np.zeros((), DTYPES[FORMATS[x.dtype]]), x.shape)
    return stand_in, bits_of(x)[None] if x.ndim == 1 else bits_of(x).movedim(k_axis, -1)


def compute(
    a: Any,
    b: Any,
    *terms: Any,
    a_format: Any = None,
    b_format: Any = None,
    device: Any = None,
    **attributes: Any,
) -> Tensor:
    """The product, without autograd. The terms are c, alpha, beta and bias."""
    device = _device(device, a, b, *terms)
    left, a_codes = _operand(a, "a", a_format, -1)
    right, b_codes = _operand(b, "b", b_format, -2)
    factors = read_factors(left, right, a_format, b_format)
    names = ("c", "alpha", "beta", "bias")
    arrays = {name: to_array(x, name) for name, x in zip(names, terms, strict=True)}
    problem = build_problem(factors, **arrays, **attributes)
    return engine.matmul(problem, a_codes, b_codes, device).view(factors.user_shape)


def _named(format: Any) -> Any:
    return FORMATS[format].name if isinstance(format, torch.dtype) and format in FORMATS else format


def matmul(
    a: Any,
    b: Any,
    c: Any = None,
    *,
    arithmetic: str = "exact",
    out_format: Any = None,
    rounding: str = "rne",
    saturate: bool = False,
    alpha: Any = None,
    beta: Any = None,
    bias: Any = None,
    split: int | None = None,
    a_format: Any = None,
    b_format: Any = None,
    device: Any = None,
) -> Tensor:
    """`stdmm.matmul` for tensors, on their own device, with the same bits and with autograd.

    It uses only integer operations, and binary64 operations whose results are exact. TF32,
    autocast and the flushing of subnormals have no effect on it.

    Each gradient is a product in the same profile, rounded `rne` into its input's dtype.

    Args:
        a, b: tensors; or arrays and `BlockScaled`, which are copied to the device.
        arithmetic: "exact" or "blocked". For device models, see `stdmm.torch.arithmetic`.
        out_format, a_format, b_format: a format's name, or a PyTorch dtype.
        device: where to compute, if no input is a tensor.
        The others are those of `stdmm.matmul`.

    Raises:
        InputError: the request is not valid.
    """
    profile = arguments.choice(arithmetic, PROFILES, "arithmetic")
    forward = partial(
        compute,
        arithmetic=profile,
        out_format=_named(out_format),
        rounding=rounding,
        saturate=saturate,
        split=split,
        a_format=_named(a_format),
        b_format=_named(b_format),
        device=device,
    )
    with unrouted():
        backward = partial(matmul, arithmetic=profile)
        return Product.apply(forward, backward, a, b, c, alpha, beta, bias)
