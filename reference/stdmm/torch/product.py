"""`stdmm.torch.matmul`."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stdmm.arrays import arguments
from stdmm.arrays.codes import DTYPES, Encoded, to_float
from stdmm.arrays.factors import read_factors
from stdmm.core.errors import InputError
from stdmm.core.operation import PROFILES
from stdmm.engines.problem import Problem
from stdmm.ops.request import build_problem
from stdmm.torch import engine
from stdmm.torch.gradients import Product, refuse_batched
from stdmm.torch.ranks import ALONE, Ranks, digest, together
from stdmm.torch.tensors import FORMATS, bits_of, is_dense, to_array, unrouted


def device_of(named: Any, *inputs: Any) -> torch.device:
    """The one device of the inputs, and the one that is named, if any."""
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    if any(not is_dense(x) or x.is_meta for x in tensors):
        raise InputError("sparse, nested and meta tensors cannot be multiplied: pass dense ones")
    if any(type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__ for x in tensors):
        raise InputError(
            "a tensor is of a subclass that holds no data itself: pass a plain one, such as a "
            "DTensor's to_local(), or use PyTorch's own product inside stdmm.torch.arithmetic"
        )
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


def _summary(term: Encoded | None) -> str:
    if term is None:
        return "absent"
    once = term.codes[tuple(slice(None) if stride else slice(1) for stride in term.codes.strides)]
    return f"{term.format.name} of shape {once.shape} with the hash {digest(once.tobytes()):x}"


def _request(problem: Problem, shape: tuple[int, ...], device: torch.device) -> dict[str, str]:
    """All that the ranks have to agree on: everything but K and the operands' elements."""
    attributes = problem.attributes
    request = {
        "the call": "matmul",
        "the result's shape": shape,
        "the shape of the matrices": problem.shape,
        "the device": device.type,
        "arithmetic": attributes.profile,
        "rounding": attributes.rounding,
        "saturate": attributes.saturate,
        "split": attributes.split,
        "beta": to_float(problem.beta),
    }
    for name, factor in (("a", problem.a), ("b", problem.b)):
        request[f"the format of {name}"] = (factor.scaled or factor.format).name
        request[f"the code of {name}'s tensor scale"] = factor.tensor_scale_code
    request["out_format"] = attributes.result.name
    request |= {name: _summary(getattr(problem, name)) for name in ("c", "alpha", "bias")}
    return {name: str(value) for name, value in request.items()}


def compute(
    a: Any,
    b: Any,
    *terms: Any,
    a_format: Any = None,
    b_format: Any = None,
    device: Any = None,
    ranks: Ranks = ALONE,
    **attributes: Any,
) -> Tensor:
    """The product, without autograd. The terms are c, alpha, beta and bias."""
    device = device_of(device, a, b, *terms)
    left, a_codes = _operand(a, "a", a_format, -1)
    right, b_codes = _operand(b, "b", b_format, -2)
    factors = read_factors(left, right, a_format, b_format)
    names = ("c", "alpha", "beta", "bias")
    arrays = {name: to_array(x, name) for name, x in zip(names, terms, strict=True)}
    problem = build_problem(factors, **arrays, **attributes)
    if ranks.size > 1:
        ranks.agree(_request(problem, factors.user_shape, device))
    return engine.matmul(problem, a_codes, b_codes, device, ranks).view(factors.user_shape)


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
    group: Any = None,
) -> Tensor:
    """`stdmm.matmul` for tensors, on their own device, with the same bits and with autograd.

    It uses only integer and binary64 operations, and accepts a rounding only where it is certain.
    TF32, autocast and the flushing of subnormals have no effect on it.

    Each gradient is a product in the same profile, rounded `rne` into its input's dtype.

    Args:
        a, b: tensors; or arrays and `BlockScaled`, which are copied to the device.
        arithmetic: "exact" or "blocked". For device models, see `stdmm.torch.arithmetic`.
        out_format, a_format, b_format: a format's name, or a PyTorch dtype.
        device: where to compute, if no input is a tensor.
        group: a process group, whose ranks each hold a part of K, and all get the whole result.
            Every other argument is the same on each. In `blocked`, the parts are in the order
            of the ranks, and each begins at a multiple of `split`.
        The others are those of `stdmm.matmul`.

    Raises:
        InputError: the request is not valid, here or on another rank, or the ranks disagree.
        RuntimeError: another rank has failed.
    """
    with unrouted(), together(*([] if group is None else [group])) as ranks:
        profile = arguments.choice(arithmetic, PROFILES, "arithmetic")
        if group is not None and torch.is_grad_enabled() and getattr(alpha, "requires_grad", False):
            raise InputError("with group, alpha has no gradient: detach it, or multiply afterwards")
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
            ranks=ranks,
        )

        def backward(*operands: Any, **options: Any) -> Tensor:
            refuse_batched("a product", operands)
            return matmul(*operands, arithmetic=profile, **options)

        return Product.apply(forward, backward, a, b, c, alpha, beta, bias)
