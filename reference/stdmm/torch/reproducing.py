"""`stdmm.torch.reproducible`."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from operator import attrgetter
from types import FunctionType
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from stdmm.arrays import arguments
from stdmm.core.operation import PROFILES
from stdmm.torch import routing
from stdmm.torch.gradients import needs_gradient
from stdmm.torch.lowering import NoRouteError
from stdmm.torch.routes import fixed, optimizers, table
from stdmm.torch.routing import PLAIN, Routing, tensors_in
from stdmm.torch.tensors import is_dense, unrouted

_SIMPLE = {int, float, bool, slice, torch.dtype, torch.Size, type(None), type(...)}
_UNKNOWN = "this operator has no route, and is not known to be the same everywhere"
_IS_META = attrgetter("is_meta")
_SPELLINGS = {"axis": "dim", "keepdims": "keepdim"}
# ATen has these too, with their arguments in another order.
_ONLY_IN_FUNCTIONAL = ("batch_norm", "instance_norm")


@cache
def _function_routes() -> dict[Any, tuple[str, table.Route, bool]]:
    """For each of PyTorch's functions, the name, the route, and whether it works in place."""
    found: dict[Any, tuple[str, table.Route, bool]] = {}
    for name, route in table.FUNCTIONS.items():
        owners = (
            [functional]
            if name in _ONLY_IN_FUNCTIONAL
            else [torch, Tensor, functional, torch.special, torch._C._nn, torch._C._linalg]
        )
        for spelling in (name, f"{name}_"):
            in_place = spelling != name or name.startswith("__i")
            functions = (getattr(owner, spelling, None) for owner in owners)
            found |= {x: (name.strip("_"), route, in_place) for x in functions if callable(x)}
    return found


@cache
def _operator_route(func: Any) -> tuple[table.Route | None, bool]:
    name = func.overloadpacket.__name__ if func.namespace == "aten" else ""
    if name in table.OPERATORS:
        return table.OPERATORS[name], False
    return table.OPERATORS.get(name.removesuffix("_")), True


def _fits(route: table.Route, args: Any, kwargs: Any) -> bool:
    try:
        inspect.signature(route).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _takes_dtype(route: table.Route) -> bool:
    """Reductions and factories do, and the dtype of an `out` is then their default."""
    return not {"dtype", "options"}.isdisjoint(inspect.signature(route).parameters)


def _is_written_in_python(func: Any) -> bool:
    if not isinstance(func, FunctionType) or func.__module__ != functional.__name__:
        return False
    return "has_torch_function" in "".join(func.__code__.co_names)


def _is_simple(args: Any, kwargs: Any = None) -> bool:
    """Whether each tensor is dense, and of no subclass, which would have to see the call."""
    for x in (*args, *kwargs.values()) if kwargs else args:
        if (kind := type(x)) in PLAIN:
            if not is_dense(x):
                return False
        elif kind not in _SIMPLE and not (kind in (tuple, list) and _is_simple(x)):
            return False
    return True


def _is_inexact(x: Tensor) -> bool:
    return x.is_floating_point() or x.is_complex()


def _has_values(tensors: list[Tensor], kwargs: Any) -> bool:
    return True not in map(_IS_META, tensors) and str(kwargs.get("device")) != "meta"


def _is_on_each_shard(found: Any, tensors: list[Any], args: Any, kwargs: Any) -> bool:
    """Whether this is an elementwise function of one DTensor, such as an activation."""
    name, _, in_place = found
    if len(tensors) != 1 or not args or type(args[0]).__name__ != "DTensor":
        return False
    if in_place or kwargs.get("inplace") or any(x.is_partial() for x in args[0].placements):
        return False
    operator = getattr(getattr(torch.ops.aten, name, None), "default", None)
    return operator is not None and torch.Tag.pointwise in operator.tags


class Reproducing(Routing):
    """What `reproducible` has done so far."""

    def __init__(self, arithmetic: str, engine: str, strict: bool) -> None:
        super().__init__(arguments.choice(arithmetic, PROFILES, "arithmetic"), engine, strict)
        multiply = partial(self._multiply, "attention")
        self._standard = table.Standard(multiply, self._engine, self._stays_on)
        self._routes = _function_routes()

    def _stays_on(self, device: torch.device) -> bool:
        return self._engine == "torch" or (self._engine == "auto" and device.type == "cuda")

    def _composed(self, route: table.Route, in_place: bool, args: Any, kwargs: Any) -> Any:
        """The route's result, put where the call wants it."""
        named, args = {}, list(args)
        if kwargs:
            named = {_SPELLINGS.get(key, key): value for key, value in kwargs.items()}
            args = [*(named.pop(key) for key in ("input", "self") if key in named), *args]
        target: Any = args[0] if named.pop("inplace", False) or in_place else None
        if target is not None and needs_gradient(*args):
            args[0] = target.clone()
        out = named.pop("out", None)
        if out is not None and named.get("dtype") is None and _takes_dtype(route):
            named["dtype"] = out.dtype
        try:
            result = route(self._standard, *args, **named)
        except TypeError:
            if _fits(route, [None, *args], named):
                raise
            raise NoRouteError("this form of the call has no route") from None
        if result is NotImplemented or (target is None and out is None):
            return result
        if out is None and result is args[0]:
            return target  # Writing it would spoil the gradients that have saved it.
        target = target if out is None else out.resize_(result.shape)
        if not torch.can_cast(result.dtype, target.dtype):
            raise RuntimeError(f"result type {result.dtype} can't be cast to {target.dtype}")
        return target.copy_(result)

    def _try(self, name: str, mode: Any, route: Any, in_place: bool, *call: Any) -> Any:
        """Route a call, report it, or say with NotImplemented that PyTorch's result is fixed."""
        func, args, kwargs, tensors = call
        try:
            if not all(map(is_dense, tensors)):
                raise NoRouteError(routing.NOT_DENSE)
            with mode:
                result = self._composed(route, in_place, args, kwargs)
        except NoRouteError as error:
            reason = str(error)
        else:
            if result is not NotImplemented:
                self.routed[name] += 1
            return result
        return self._leave(name, reason, func, args, kwargs)

    def _function(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if func in fixed.ATTRIBUTES:
            return func(*args)
        if (
            func in fixed.CALLS
            and _is_simple(args, kwargs)
            and fixed.is_fixed_call(func, args, kwargs)
        ):
            # Most calls are these, and seeing them again as operators would double their cost.
            with torch._C._DisableTorchDispatch():
                return func(*args, **kwargs)
        is_layer = func is functional.linear and not kwargs
        if is_layer and (result := self._linear_by_address(args)) is not None:
            return result
        tensors = tensors_in(args, kwargs)
        # `types` lacks the subclasses that act only below autograd, such as DTensor.
        is_plain = PLAIN.issuperset(types) and PLAIN.issuperset(map(type, tensors))
        if func in self._routes and is_plain and _has_values(tensors, kwargs):
            name, route, in_place = self._routes[func]
            routing.refuse_transforms(name, tensors)
            result = self._try(
                name, self._interception.functions, route, in_place, func, args, kwargs, tensors
            )
            return func(*args, **kwargs) if result is NotImplemented else result
        if func in self._routes and _is_on_each_shard(self._routes[func], tensors, args, kwargs):
            from stdmm.torch import sharded

            with self._interception.functions:
                return sharded.elementwise(lambda x: func(x, *args[1:], **kwargs), args[0])
        if func in routing.FUNCTIONS:
            if func is functional.scaled_dot_product_attention and not is_plain:
                return self._leave("attention", "its tensors are of a subclass", func, args, kwargs)
            if _has_values(tensors, kwargs):
                return super()._function(func, types, args, kwargs)
        elif is_plain and _is_written_in_python(func):
            return self._interception.open_up(func, args, kwargs)
        return func(*args, **kwargs)

    def _operator(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if not PLAIN.issuperset(types):
            return NotImplemented  # The subclass goes first, and calls operators on plain tensors.
        tensors = tensors_in(args, kwargs)
        is_fixed = fixed.is_fixed if all(map(is_dense, tensors)) else fixed.is_fixed_in_any_layout
        if is_fixed(func) and not routing.sums_across_ranks(func, args):
            return func(*args, **kwargs)
        if not _has_values(tensors, kwargs):
            return func(*args, **kwargs)
        route, in_place = _operator_route(func)
        if route is None or self._reported:
            return super()._operator(func, types, args, kwargs)
        name, mode = func.overloadpacket.__name__.strip("_"), self._interception.operators
        with torch.no_grad(), torch._C.DisableTorchFunction():
            result = self._try(name, mode, route, in_place, func, args, kwargs, tensors)
        return func(*args, **kwargs) if result is NotImplemented else result

    def _each(self, single: str, args: Any, kwargs: Any) -> Any:
        """A foreach operator, one tensor at a time."""
        operator = torch.linalg.vector_norm if single == "norm" else getattr(torch.ops.aten, single)
        results = []
        with self._interception.operators, torch.no_grad():
            for index in range(next(len(x) for x in args if isinstance(x, list | tuple))):
                own = [x[index] if isinstance(x, list | tuple) else x for x in args]
                if single.startswith("addc") and len(own) == 4:
                    value = own.pop()
                    kwargs = {"value": value[index].item() if isinstance(value, Tensor) else value}
                results.append(operator(*own, **kwargs))
        return None if single.endswith("_") else results

    def _other_operator(self, name: str, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        single = name.replace("maximum", "clamp_min").replace("minimum", "clamp_max")
        single = single.removeprefix("_foreach_")
        if name.startswith("_foreach_") and hasattr(torch.ops.aten, single):
            return self._each(single, args, kwargs)
        if routing.sums_across_ranks(func, args):
            return self._leave(name, routing.ACROSS_RANKS, func, args, kwargs)
        tensors = tensors_in(args, kwargs)
        reason = _UNKNOWN if all(map(is_dense, tensors)) else routing.NOT_DENSE
        if fixed.is_never_fixed(func) or any(map(_is_inexact, tensors)):
            return self._leave(name, reason, func, args, kwargs)
        result = func(*args, **kwargs)
        with unrouted():
            if any(map(_is_inexact, tensors_in([result], {}))):
                self._report(name, reason)
        return result


@contextmanager
def _one_thread() -> Iterator[None]:
    """PyTorch has little left to do, and its idle threads would spin and starve the engines'."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def reproducible(
    arithmetic: str = "exact", strict: bool = True, *, engine: str = "auto"
) -> Iterator[Routing]:
    """Give all that this thread computes, forward and backward, the same bits on any machine.

    Every inexact operation goes through the standard. The value of the `with` statement counts
    them in its `routed`, and those left to PyTorch in its `unrouted`. Build the model inside the
    block too, since its buffers and random weights are computed then.

    Args:
        arithmetic: the profile of the products. Under "exact", padding and sharding change nothing.
        strict: raise `InputError` at an operation that is neither routed nor known to be the same
            everywhere. Otherwise PyTorch computes it, with a warning.
        engine: "torch" computes on the tensors' own device, and "reference" in the slow reference.
            "auto" is "torch" for CUDA tensors, and the CPU engines for others. The bits agree.
    """
    counts = Reproducing(arithmetic, engine, strict)
    with (
        nullcontext() if counts._engine == "torch" else _one_thread(),
        counts._interception.block(),
        optimizers.own_steps(lambda name: counts.routed.update([name])),
    ):
        yield counts
