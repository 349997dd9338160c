"""Seeing every PyTorch call of a block, and of the backward passes of what the block computed."""

import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from types import FunctionType
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack
from torch.utils._pytree import tree_leaves

_BACKWARDS = {Tensor.backward, torch.autograd.backward, torch.autograd.grad}
_FOLLOWED = "stdmm"
_GUARDS = ("has_torch_function", "has_torch_function_unary", "has_torch_function_variadic")


Handler = Callable[[Any, Any, Any, Any], Any]
"""handler(func, types, args, kwargs) computes a call, in its own way or by making it."""


@cache
def _unguarded(func: FunctionType) -> Callable[..., Any]:
    """A copy of one of PyTorch's Python functions that does not hand itself to a mode again."""
    names = func.__globals__ | dict.fromkeys(_GUARDS, lambda *_: False)
    copy = FunctionType(func.__code__, names, func.__name__, func.__defaults__, func.__closure__)
    copy.__kwdefaults__ = func.__kwdefaults__
    return copy


class _Functions(TorchFunctionMode):
    def __init__(self, interception: "Interception") -> None:
        super().__init__()
        self._interception = interception

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        owner = self._interception
        if func is functional.l1_loss and (caller := sys._getframe(2)).f_code is func.__code__:
            # PyTorch forgets to hand this argument to a mode.
            kwargs = kwargs | {"weight": caller.f_locals["weight"]}
        if func in _BACKWARDS:
            owner.follow(tree_leaves(args[0]))
        result = owner.handler(func, types, args, kwargs or {})
        if torch.is_grad_enabled():
            owner.follow([args[0] if func is Tensor.__setitem__ else result])
        elif isinstance(result, Tensor) and not torch._C._is_fwd_grad_enabled():
            # This is inside a custom Function, whose result gets its history when it returns.
            owner.unfinished[id(result)] = result
        return result


class _Operators(TorchDispatchMode):
    def __init__(self, handler: Handler, functions: _Functions) -> None:
        super().__init__()
        self._handler, self.functions = handler, functions

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise PyTorch imports its compiler, and enters it at every operator.
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None:
            return func(*args, **kwargs or {})  # Only shapes are computed, as DTensor does first.
        if func.__name__ == "_wrap_tensor_autograd.default":
            # A collective's result would be of a subclass, which has no routes. Wait for it now.
            return torch.ops._c10d_functional.wait_tensor(args[0]).clone()
        return self._handler(func, types, args, kwargs or {})


class _Eager:
    """Keeps `torch.compile` from giving up for good on a function first met in a block."""

    def __init__(self) -> None:
        self._lock, self._blocks, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._blocks and "torch._dynamo" in sys.modules:
                self._undo.enter_context(torch.compiler.set_stance("force_eager"))
            elif not self._blocks:
                # Importing the compiler takes seconds. Nothing is compiled yet, so nothing is lost.
                self._undo.callback(
                    lambda: "torch._dynamo" in sys.modules and torch.compiler.reset()
                )
            self._blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                self._undo.close()


_EAGER = _Eager()


def _resume(blocks: list[_Operators], *_: Any) -> None:
    """Autograd restores the thread's modes after each node, so nothing has to undo this."""
    for operators in blocks:
        if operators.functions not in torch.overrides._get_current_function_mode_stack():
            torch._C._push_on_torch_function_stack(operators.functions)
        if operators not in _get_current_dispatch_mode_stack():
            torch._C._push_on_torch_dispatch_stack(operators)


def _nodes(results: Iterable[Any]) -> Iterator[Any]:
    for x in results:
        if isinstance(x, tuple | list):
            yield from _nodes(x) if x and isinstance(x[0], Tensor) else ()
        elif isinstance(x, Tensor):
            yield x.grad_fn


class Interception:
    """Hands functions to one handler, above autograd, and ATen's operators to another, below it."""

    def __init__(self, handler: Handler, operator_handler: Handler) -> None:
        self.handler, self.functions = handler, _Functions(self)
        self.operators = _Operators(operator_handler, self.functions)
        self.unfinished: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        self._first_node = 0

    def open_up(self, func: FunctionType, args: Any, kwargs: Any) -> Any:
        """Run a function that PyTorch has written in Python, and see the calls inside it."""
        with self.functions:
            return _unguarded(func)(*args, **kwargs)

    def follow(self, results: Iterable[Any]) -> None:
        """Make the new part of these results' history run under today's modes, whenever it runs.

        So gradients are routed, and a checkpointed function is computed again as it first was.
        """
        with torch._C.DisableTorchFunction():
            nodes = list(_nodes(results))
        while nodes:
            node = nodes.pop()
            is_new = node is not None and node._sequence_nr() >= self._first_node
            if is_new and node.next_functions and _FOLLOWED not in node.metadata:
                blocks = [
                    x for x in _get_current_dispatch_mode_stack() if isinstance(x, _Operators)
                ]
                node.metadata[_FOLLOWED] = True
                node.register_prehook(partial(_resume, blocks))
                nodes += [earlier for earlier, _ in node.next_functions]

    @contextmanager
    def block(self) -> Iterator[None]:
        """Intercept this thread's calls."""
        self._first_node = torch._C._autograd._get_sequence_nr()
        with _EAGER, self.functions, self.operators:
            try:
                yield
            finally:
                self.follow(list(self.unfinished.values()))
