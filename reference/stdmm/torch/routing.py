"""`stdmm.torch.arithmetic`."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_leaves, tree_map_only

import stdmm
from stdmm.arrays import arguments
from stdmm.core.errors import InputError, UnsupportedError
from stdmm.core.operation import PROFILES
from stdmm.engines import dispatch
from stdmm.torch import convolution, host, lowering
from stdmm.torch.gradients import Product, is_batched, needs_gradient, refuse_batched
from stdmm.torch.interception import Interception
from stdmm.torch.lowering import NoRouteError
from stdmm.torch.product import compute
from stdmm.torch.tensors import ARRAY_DTYPES, FORMATS, from_codes, is_dense, to_array, unrouted

_Lowering = Callable[..., Tensor]
_PLAIN, _ADDED = ("matmul", "mm", "bmm", "mv", "dot"), ("addmm", "baddbmm", "addmv")
_SHARDED = (*_PLAIN, *_ADDED, "linear")
LOWERINGS: dict[str, _Lowering] = {
    **dict.fromkeys(_PLAIN, lowering.plain),
    **dict.fromkeys(_ADDED, lowering.added),
    "convolution": convolution.general,
    "_scaled_mm": lowering.scaled,
    "_grouped_mm": lowering.grouped,
}
FUNCTIONS: dict[Any, tuple[str, _Lowering]] = {
    **{getattr(torch, x): (x, LOWERINGS[x]) for x in LOWERINGS},
    **{getattr(Tensor, x): (x, LOWERINGS[x]) for x in (*_PLAIN, *_ADDED)},
    **{getattr(torch, f"conv{n}d"): ("convolution", convolution.plain) for n in (1, 2, 3)},
    **{
        getattr(torch, f"conv_transpose{n}d"): ("convolution", convolution.transposed)
        for n in (1, 2, 3)
    },
    torch.linalg.matmul: ("matmul", lowering.plain),
    Tensor.__matmul__: ("matmul", lowering.plain),
    Tensor.__rmatmul__: ("matmul", lowering.reflected),
    torch.einsum: ("einsum", lowering.einsum),
    functional.linear: ("linear", lowering.linear),
    functional.scaled_dot_product_attention: ("attention", lowering.attention),
}
PLAIN = frozenset((Tensor, torch.nn.Parameter))
_SEQUENCES = (list, tuple)
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_SUMS_ACROSS_RANKS = re.compile(r"c10d.*::.*reduce")
NOT_DENSE = "its tensors are not dense"
ACROSS_RANKS = "a sum across ranks rounds in an order of its own: use stdmm.torch.all_reduce"
# Release 1.0 left every convolution to PyTorch, so programs may transform them.
_TRANSFORMED = "it is under torch.vmap or torch.func, or has forward-mode or batched gradients"
# Every other operator that multiplies matrices inside.
_OTHER_PRODUCTS = re.compile(
    r"mm(_|$)|matmul|(?<!up)linear(?!\dd)|addmv|v?dot(_|$)|conv(olution|\d|_)|attention|transformer"
    r"|rnn|lstm|(^|_)gru|cdist|euclidean|^_?linalg_(?!vector_norm|cross|check)|cholesky|_solve"
)


def tensors_in(args: Any, kwargs: Any) -> list[Tensor]:
    """The tensors among some arguments, and in their lists."""
    found = []
    for x in (*args, *kwargs.values()) if kwargs else args:
        if isinstance(x, Tensor):
            found.append(x)
        elif isinstance(x, _SEQUENCES):
            found += [y for y in x if isinstance(y, Tensor)]
    return found


@cache
def is_composite(func: Any) -> bool:
    """Whether PyTorch defines this operator by others. Its compiler's Python ones do not count."""
    return torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), _COMPOSITE)


def _check_dtypes(name: str, tensors: list[Tensor]) -> None:
    """PyTorch refuses operands of two dtypes, and routing must not hide that."""
    operands = {"attention": tensors[:3], "einsum": tensors}.get(name, tensors[:2])
    dtypes = {x.dtype for x in (tensors[1:3] if name in _ADDED else operands)}
    if len(dtypes) > 1 and name != "_scaled_mm":
        raise InputError(f"{name} got {sorted(map(str, dtypes))}: cast its operands to one dtype")


def _is_transformed() -> bool:
    is_forward_mode = torch.autograd.forward_ad._current_level >= 0
    return is_forward_mode or torch._C._are_functorch_transforms_active()


def refuse_transforms(name: str, tensors: Sequence[Tensor]) -> None:
    """A routed operation has a backward gradient, and no rule for any other transform."""
    if _is_transformed():
        raise UnsupportedError(
            f"cannot route {name} under torch.vmap, torch.func or forward-mode gradients: "
            "give it a batch axis, and use backward or torch.autograd.grad"
        )
    refuse_batched(name, tensors)


def sums_across_ranks(func: Any, args: Any) -> bool:
    """Whether this operator adds up floating tensors of several ranks."""
    if not _SUMS_ACROSS_RANKS.match(func._schema.name):
        return False
    return any(isinstance(x, Tensor) and x.is_floating_point() for x in tree_leaves(args))


def autocast(x: Tensor) -> Tensor:
    """What autocast would hand to the product: it acts later than routing does."""
    kind = x.device.type
    if x.is_floating_point() and x.dtype != torch.float64 and not x.is_meta:
        return x.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else x
    return x


class Routing:
    """What `arithmetic` has done so far."""

    def __init__(self, arithmetic: Any, engine: str, strict: bool) -> None:
        self.routed: Counter[str] = Counter()
        """The number of products, by operation."""
        self.unrouted: Counter[str] = Counter()
        """The number of operations that were left to PyTorch, by a sentence that says why."""
        self._engine = arguments.choice(engine, (*dispatch.ENGINES, "torch"), "engine")
        self._strict = arguments.flag(strict, "strict")
        self._reported = False
        self._interception = Interception(self._function, self._operator)
        self._observer: Callable[[str, Tensor, Tensor, Tensor], None] | None = None
        if isinstance(arithmetic, str) and arithmetic.lower() in PROFILES:
            self._arithmetic: Any = arithmetic.lower()
            return
        self._arithmetic = stdmm.load_model(arithmetic)
        if self._engine == "torch":
            raise InputError("the engine 'torch' has only exact and blocked: leave engine out")

    def _stays_on(self, device: torch.device) -> bool:
        return self._engine == "torch"

    def _may_go_by_address(self) -> bool:
        return self._arithmetic == "exact" and dispatch.is_warm(self._engine)

    def _compute(self, a: Tensor, b: Tensor, *terms: Any, dtype: torch.dtype) -> Tensor:
        c, alpha, beta, bias = terms
        is_plain = (
            c is None and alpha is None and (beta is None or (type(beta) is int and beta == 1))
        )
        if is_plain and self._may_go_by_address():
            quick = host.matmul(dtype, a, b) if bias is None else host.matmul(dtype, a, b, bias)
            if quick is not None:
                return quick
        options = {"arithmetic": self._arithmetic, "out_format": FORMATS[dtype].name}
        if self._stays_on(a.device):
            return compute(a, b, *terms, **options)
        options |= zip(("c", "alpha", "beta", "bias"), map(to_array, terms), strict=True)
        result = stdmm.matmul(to_array(a), to_array(b), engine=self._engine, **options)
        return from_codes(result, ARRAY_DTYPES[result.dtype], a.device)

    def _linear_by_address(self, args: Any) -> Tensor | None:
        """A plain layer with no gradient, in few steps: most of a model's products are these."""
        inputs = args[:2] if args[-1] is None else args
        if not (PLAIN.issuperset(map(type, inputs)) and self._may_go_by_address()):
            return None
        if self._observer or torch._C._is_any_autocast_enabled():
            return None
        refuse_transforms("linear", inputs)
        with unrouted():
            if (dtype := inputs[0].dtype) != inputs[1].dtype or needs_gradient(*inputs):
                return None
            result = host.linear(dtype, *inputs)
        if result is not None:
            self.routed["linear"] += 1
        return result

    def _multiply(
        self,
        name: str,
        a: Tensor,
        b: Tensor,
        *,
        alpha: Any = None,
        beta: Any = None,
        bias: Tensor | None = None,
        out_format: torch.dtype | None = None,
    ) -> Tensor:
        dtype = out_format or a.dtype
        if is_batched(a) or is_batched(b):
            if not name.startswith("convolution"):
                refuse_batched(name, (a, b))
            with unrouted():
                return self._leave(name, _TRANSFORMED, torch.matmul, (a, b), {}).to(dtype)
        if b.ndim == 2 and a.ndim > 2 and (bias is None or bias.ndim < 2):
            # One tall product has the same bits as a batch of short ones, and reads b once.
            terms = {"alpha": alpha, "beta": beta, "bias": bias, "out_format": dtype}
            return self._multiply(name, a.flatten(0, -2), b, **terms).unflatten(0, a.shape[:-1])

        def backward(left: Tensor, right: Tensor, **options: Any) -> Tensor:
            # A gradient that arrives wider than the operands is narrowed, as in fused kernels.
            label = f"{name.removesuffix(' backward')} backward"
            return self._multiply(label, left.to(a.dtype), right.to(a.dtype), **options)

        forward = partial(self._compute, dtype=dtype)
        inputs = a, b, None, alpha, beta, bias
        result = (
            Product.apply(forward, backward, *inputs)
            if needs_gradient(*inputs)
            else forward(*inputs)
        )
        self.routed[name] += 1
        if self._observer is not None:
            self._observer(name, a, b, result)
        return result

    def _report(self, name: str, reason: str) -> None:
        sentence = f"{name}: {reason}"
        if self._strict:
            raise UnsupportedError(f"cannot route {sentence}. Avoid it, or pass strict=False")
        if sentence not in self.unrouted:
            warnings.warn(f"stdmm left to PyTorch {sentence}", RuntimeWarning, stacklevel=2)
        self.unrouted[sentence] += 1

    def _obstacle(self, tensors: list[Tensor]) -> str | None:
        if any(not is_dense(x) or x.is_meta for x in tensors):
            return NOT_DENSE
        if any(type(x) not in PLAIN for x in tensors):
            return "its tensors are of a subclass"
        dtype = tensors[0].dtype
        if dtype not in FORMATS or not dtype.is_floating_point:
            return f"{dtype} is no floating format of the standard"
        if not isinstance(self._arithmetic, str):
            format = FORMATS[dtype].name
            if not any(i.takes(format, format) for i in self._arithmetic.instructions):
                return f"{self._arithmetic.name} has no instruction for {format}"
        return None

    def _leave(self, name: str, reason: str, native: Any, args: Any, kwargs: Any) -> Any:
        """Report a call once, and let PyTorch make it."""
        self._report(name, reason)
        self._reported = True
        try:
            return native(*args, **kwargs)
        finally:
            self._reported = False

    def _route(self, name: str, lowering: _Lowering, native: Any, args: Any, kwargs: Any) -> Any:
        tensors = tensors_in(args, kwargs)
        if name == "convolution" and (_is_transformed() or any(map(is_batched, tensors))):
            return self._leave(name, _TRANSFORMED, native, args, kwargs)
        refuse_transforms(name, tensors)
        try:
            with unrouted():
                if obstacle := self._obstacle(tensors[name in _ADDED :]):
                    raise NoRouteError(obstacle)
                _check_dtypes(name, tensors)
                keywords = dict(kwargs)
                out = keywords.pop("out", None)
                result = lowering(partial(self._multiply, name), *args, **keywords)
                return result if out is None else out.resize_(result.shape).copy_(result)
        except NoRouteError as error:
            reason = str(error)
        return self._leave(name, reason, native, args, kwargs)

    def _route_sharded(
        self, name: str, lowering: _Lowering, native: Any, args: Any, kwargs: Any
    ) -> Any:
        from stdmm.torch import sharded  # Importing DTensor takes a second.

        refuse_transforms(name, tensors := tensors_in(args, kwargs))
        _check_dtypes(name, tensors)
        local = partial(self._multiply, f"{name} on one rank")
        try:
            if obstacle := self._obstacle([torch.empty(0, dtype=tensors[name in _ADDED].dtype)]):
                raise NoRouteError(obstacle)
            if "out" in kwargs:
                raise NoRouteError("out has no route for DTensors")
            multiply = partial(sharded.product, local, self._arithmetic == "exact")
            result = lowering(multiply, *args, **kwargs)
            self.routed[name] += 1
            return result
        except NoRouteError as error:
            reason = str(error)
        return self._leave(name, reason, native, args, kwargs)

    def _function(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """Routes whole functions above autograd, so that their gradients are ours too."""
        if func is functional.multi_head_attention_forward:
            return self._interception.open_up(func, args, kwargs)
        if func not in FUNCTIONS:
            return func(*args, **kwargs)
        if torch._C._is_any_autocast_enabled() and func is not torch._scaled_mm:
            args, kwargs = tree_map_only(Tensor, autocast, (args, kwargs))
        name, lowering = FUNCTIONS[func]
        if name in _SHARDED and any(type(x).__name__ == "DTensor" for x in args):
            return self._route_sharded(name, lowering, func, args, kwargs)
        return self._route(name, lowering, func, args, kwargs)

    def _operator(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """Catches the products inside every other function, and reports those it cannot route."""
        name = func.overloadpacket.__name__
        if self._reported:
            return func(*args, **kwargs)
        if name in LOWERINGS:
            with torch.no_grad():
                return self._route(name, LOWERINGS[name], func, args, kwargs)
        if is_composite(func):
            # In inference mode, functions such as tensordot arrive whole.
            with self._interception.operators:
                return func._op_dk(_COMPOSITE, *args, **kwargs)
        return self._other_operator(name, func, types, args, kwargs)

    def _other_operator(self, name: str, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if _OTHER_PRODUCTS.search(name):
            self._report(name, "this operator has no route")
        elif sums_across_ranks(func, args):
            self._report(name, ACROSS_RANKS)
        return func(*args, **kwargs)


@contextmanager
def arithmetic(name: Any, *, engine: str = "auto", strict: bool = False) -> Iterator[Routing]:
    """Send this thread's matrix products, forward and backward, through another arithmetic.

    A product that cannot be routed runs in PyTorch, with a warning. The value of the `with`
    statement counts both kinds, in its `routed` and `unrouted`.

    Args:
        name: a profile or a device model, as for `stdmm.matmul`.
        engine: "auto" and "reference" compute on the CPU with `stdmm.matmul`. "torch" computes a
            profile on the tensors' own device with `stdmm.torch.matmul`. All give the same bits.
        strict: raise `InputError` at a product that cannot be routed.
    """
    routing = Routing(name, engine, strict)
    with routing._interception.block():
        yield routing
