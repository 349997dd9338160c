"""The steps of SGD, Adam and AdamW, with PyTorch's options and state, and our own arithmetic.

PyTorch's steps differ between its plain, foreach and fused forms, and take powers from libm.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

from stdmm.torch.routes.table import NARROW


def _power(base: float, count: int) -> float:
    """By squaring, in binary64."""
    if count == 0:
        return 1.0
    half = _power(base, count // 2)
    return half * half * (base if count % 2 else 1.0)


def _sgd(x: Tensor, grad: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
    if decay := float(group["weight_decay"]):
        grad = grad.add(x, alpha=decay)
    if momentum := float(group["momentum"]):
        if (buffer := state.get("momentum_buffer")) is None:
            buffer = state["momentum_buffer"] = grad.clone()
        else:
            buffer.mul_(momentum).add_(grad, alpha=1 - group["dampening"])
        grad = grad.add(buffer, alpha=momentum) if group["nesterov"] else buffer
    x.add_(grad, alpha=-float(group["lr"]))


def _adam(x: Tensor, grad: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
    if not state:
        moments = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")[: 2 + group["amsgrad"]]
        state.update({name: torch.zeros_like(x) for name in moments})
        on_device = group["fused"] or group["capturable"]
        state["step"] = torch.zeros(
            (), dtype=torch.float32, device=x.device if on_device else "cpu"
        )
    step = int(state["step"].add_(1))
    rate, decay, first, second = map(float, (group["lr"], group["weight_decay"], *group["betas"]))
    if decay and group["decoupled_weight_decay"]:
        x.mul_(1 - rate * decay)
    elif decay:
        grad = grad.add(x, alpha=decay)
    mean = state["exp_avg"].lerp_(grad, 1 - first)
    square = state["exp_avg_sq"].mul_(second).addcmul_(grad, grad, value=1 - second)
    if group["amsgrad"]:
        square = state["max_exp_avg_sq"].copy_(torch.maximum(state["max_exp_avg_sq"], square))
    divisor = square.float().sqrt() / math.sqrt(1 - _power(second, step)) + group["eps"]
    x.addcdiv_(mean, divisor, value=-rate / (1 - _power(first, step)))


_STEPS = {torch.optim.SGD: _sgd, torch.optim.Adam: _adam, torch.optim.AdamW: _adam}


@contextmanager
def own_steps(count: Callable[[str], None]) -> Iterator[None]:
    """Take this thread's steps in their closures, and then hide the gradients from PyTorch's."""
    thread = threading.get_ident()
    hidden: list[tuple[Tensor, Tensor]] = []
    pending = ExitStack()

    def before(optimizer: Any, args: Any, kwargs: Any) -> Any:
        step, groups = _STEPS.get(type(optimizer)), optimizer.param_groups
        # A fused step under GradScaler also unscales, and is left to be reported.
        is_special = hasattr(optimizer, "found_inf") or any(x.get("differentiable") for x in groups)
        is_special |= any(
            x.dtype not in NARROW for group in groups for x in group["params"] if x.grad is not None
        )
        if step is None or is_special or threading.get_ident() != thread:
            return None
        closure = kwargs.get("closure", args[1] if len(args) > 1 else None)
        # The optimizer's own hooks have to see the gradients, so this goes before them.
        handle = pending.enter_context(optimizer.register_step_post_hook(restore))
        optimizer._optimizer_step_post_hooks.move_to_end(handle.id, last=False)
        return (optimizer, partial(take, step, optimizer, closure)), {}

    def take(step: Callable[..., None], optimizer: Any, closure: Any) -> Any:
        loss, groups = None if closure is None else closure(), optimizer.param_groups
        given = [(x, group) for group in groups for x in group["params"] if x.grad is not None]
        with torch.no_grad():
            for x, group in given:
                step(x, -x.grad if group["maximize"] else x.grad, optimizer.state[x], group)
        for x, _ in given:
            hidden.append((x, x.grad))
            x.grad = None
        count(type(optimizer).__name__)
        return loss

    def restore(*_: Any) -> None:
        while hidden:
            x, grad = hidden.pop()
            x.grad = grad

    def after(*_: Any) -> None:
        if threading.get_ident() == thread:
            restore()
            pending.close()

    with ExitStack() as hooks:
        hooks.enter_context(register_optimizer_step_pre_hook(before))
        hooks.enter_context(register_optimizer_step_post_hook(after))
        hooks.callback(after)
        yield
