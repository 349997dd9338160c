"""`stdmm.torch.all_reduce`, and the hook for `DistributedDataParallel`."""

from typing import Any

import torch
from torch import Tensor, distributed
from torch.nn.functional import pad

from stdmm.core.errors import InputError
from stdmm.torch.product import compute, device_of
from stdmm.torch.ranks import together
from stdmm.torch.tensors import FORMATS, bits_of, unrouted


def _reduce(x: Any, group: Any, averaged: bool) -> Tensor:
    """Each rank adds up one share of the elements, so no partial sum has to travel."""
    with unrouted(), together(distributed.group.WORLD if group is None else group) as ranks:
        if not (isinstance(x, Tensor) and x.dtype in FORMATS and x.is_floating_point()):
            raise InputError(
                f"x is {x.dtype if isinstance(x, Tensor) else type(x).__name__}: give a floating "
                "tensor. For integers, torch.distributed.all_reduce is exact already"
            )
        device_of(None, x)
        operation = "all_reduce_hook" if averaged else "all_reduce"
        ranks.agree({"the call": operation, "the shape": str(tuple(x.shape)), "x": str(x.dtype)})
        if not x.numel():
            return torch.empty_like(x)
        shares = pad(bits_of(x).flatten(), (0, -x.numel() % ranks.size)).view(ranks.size, -1)
        terms = ranks.transpose(shares).view(x.dtype)
        ones = torch.ones(ranks.size, dtype=torch.bfloat16, device=x.device)
        alpha = 1 / ranks.size if averaged else None
        sums = compute(ones, terms, None, alpha, None, None, out_format=FORMATS[x.dtype].name)
        whole = ranks.transpose(bits_of(sums).expand(ranks.size, -1))
        return whole.flatten()[: x.numel()].view(x.shape).view(x.dtype).clone()


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Any, group: Any) -> Tensor:
        return _reduce(x, group, averaged=False)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad, None


def all_reduce(x: Tensor, group: Any = None) -> Tensor:
    """The exact sum of every rank's x, rounded once, `rne`, into a new tensor of x's dtype.

    The gradient of x is that of the sum, on the same rank.

    Args:
        x: a floating tensor, with the same shape and dtype on every rank.
        group: a process group, or None for the default one.

    Raises:
        InputError: on every rank, if they disagree or one's request is not valid.
        RuntimeError: another rank has failed.
    """
    return _Sum.apply(x, group)


def all_reduce_hook(group: Any, bucket: Any) -> Any:
    """Average gradients from their exact sum: `ddp.register_comm_hook(group, all_reduce_hook)`.

    The sum is multiplied by the binary64 value of 1 / ranks, and then rounded once.
    """
    done: torch.futures.Future[Tensor] = torch.futures.Future()
    done.set_result(_reduce(bucket.buffer(), group, averaged=True))
    return done


# DistributedDataParallel refuses any annotations but its own, which not every build has.
all_reduce_hook.__annotations__.clear()
