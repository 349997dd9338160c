"""How NumPy, PyTorch and JAX answer functions and row operations, each with its own."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from stdmm.arrays.codes import DTYPES, Array, code_dtype
from stdmm_conformance.operations import formulas
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.base import Target, answer_from_result

_FORMATS = ("binary32", "bfloat16", "binary16")
_Functions = dict[str, Callable[..., Any]]


def _arguments(question: Question) -> tuple[dict[str, Array], dict[str, float]]:
    """The arrays, and any eps as a number. A library gives its result in its operands' format."""
    tensors = {name: x for name, x in question.inputs.items() if name != "eps"}
    formats = {question.destination, *(x.format.name for x in tensors.values())}
    if len(formats) > 1 or question.destination not in _FORMATS:
        raise NotImplementedError(f"its {question.operation} keeps to one of {', '.join(_FORMATS)}")
    eps = {name: x.binary64().item() for name, x in question.inputs.items() if name == "eps"}
    return {name: x.typed() for name, x in tensors.items()}, eps


def _own(functions: _Functions, question: Question) -> Callable[..., Any]:
    if question.operation not in functions:
        raise NotImplementedError(f"it has no {question.operation}")
    return functions[question.operation]


def numpy_answer(target: Target, question: Question) -> Answer:
    """NumPy's own function in binary32, or the usual formula where it has none."""
    if question.operation in ("fma", "erf", "gelu"):
        raise NotImplementedError(f"it has no {question.operation}")
    arrays, eps = _arguments(question)
    target.note(
        "Functions and rows were evaluated in binary32. NumPy has no rsqrt, activations, softmax "
        "or norms, so those are the usual formulas."
    )
    with np.errstate(all="ignore"):
        wide: dict[str, Any] = {name: x.astype(np.float32) for name, x in arrays.items()}
        if question.record.family == "rows":
            wide |= eps
            result = formulas.row(question.operation, **wide)
        else:
            result = formulas.function(question.operation, *(wide[x] for x in sorted(wide)))
        return answer_from_result(result.astype(arrays["x"].dtype), question)


@cache
def _torch_functions() -> _Functions:
    import torch
    from torch.nn import functional

    def norm(name: str, x: Any, eps: float, **rows: Any) -> Any:
        given = {key: row[0] for key, row in rows.items()}
        return getattr(functional, name)(x, x.shape[1:], eps=eps, **given)

    plain = "add subtract multiply divide sqrt rsqrt pow exp exp2 expm1 log log2 log1p sin cos tanh"
    along, reduced = ("cumsum", "softmax", "log_softmax"), ("sum", "mean", "logsumexp")
    return {
        **{name: getattr(torch, name) for name in (*plain.split(), "erf", "sigmoid")},
        **{name: getattr(functional, name) for name in ("silu", "softplus", "gelu")},
        "gelu_tanh": partial(functional.gelu, approximate="tanh"),
        "fma": lambda x, y, z: torch.addcmul(z, x, y),
        **{name: partial(getattr(torch, name), dim=1) for name in along},
        **{name: partial(getattr(torch, name), dim=1, keepdim=True) for name in reduced},
        **{name: partial(norm, name) for name in ("rms_norm", "layer_norm")},
    }


def _apply(function: Callable[..., Any], arrays: dict[str, Any], eps: dict[str, float]) -> Any:
    operands = [arrays[name] for name in "xyz" if name in arrays]
    return function(*operands, **{k: x for k, x in arrays.items() if k not in "xyz"}, **eps)


def torch_answer(target: Target, question: Question, device: Any) -> Answer:
    """PyTorch's function of the same name on this device, in the operands' own type."""
    import torch

    arrays, eps = _arguments(question)
    format, _ = question.outputs()["d"]
    if question.operation == "fma":
        target.note("PyTorch has no fma, so addcmul answered for it.")
    dtype, word = getattr(torch, DTYPES[format].name), f"int{format.bits}"
    tensors = {
        name: torch.from_numpy(x.copy().view(word)).view(dtype).to(device)
        for name, x in arrays.items()
    }
    result = _apply(_own(_torch_functions(), question), tensors, eps)
    words = result.cpu().contiguous().view(getattr(torch, word)).numpy()
    return answer_from_result(words.view(code_dtype(format)).view(DTYPES[format]), question)


@cache
def _jax_functions() -> _Functions:
    import jax

    def layer_norm(x: Any, eps: float, weight: Any = 1, bias: Any = 0) -> Any:
        return jax.nn.standardize(x, axis=1, epsilon=eps) * weight + bias

    plain = "add subtract multiply divide sqrt pow exp exp2 expm1 log log2 log1p sin cos tanh"
    reduced = {"sum": jax.numpy.sum, "mean": jax.numpy.mean, "logsumexp": jax.nn.logsumexp}
    return {
        **{name: getattr(jax.numpy, name) for name in plain.split()},
        **{name: getattr(jax.lax, name) for name in ("rsqrt", "erf")},
        **{name: getattr(jax.nn, name) for name in ("sigmoid", "silu", "softplus")},
        "gelu": partial(jax.nn.gelu, approximate=False),
        "gelu_tanh": partial(jax.nn.gelu, approximate=True),
        "cumsum": partial(jax.numpy.cumsum, axis=1),
        **{name: getattr(jax.nn, name) for name in ("softmax", "log_softmax")},
        **{name: partial(x, axis=1, keepdims=True) for name, x in reduced.items()},
        "layer_norm": layer_norm,
    }


def jax_answer(target: Target, question: Question, device: Any) -> Answer:
    """JAX's function of the same name on this device, in the operands' own type."""
    import jax

    function, (arrays, eps) = _own(_jax_functions(), question), _arguments(question)
    if question.operation == "layer_norm":
        target.note("JAX has no layer_norm, so jax.nn.standardize answered for it.")
    compiled = jax.jit(lambda given: _apply(function, given, eps))
    return answer_from_result(np.asarray(compiled(jax.device_put(arrays, device))), question)
