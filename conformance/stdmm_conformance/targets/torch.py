"""The target `torch[:DEVICE]`: PyTorch's own products, with operands passed as they are.

Only the CPU path has been run. Those for CUDA, ROCm and MPS have not been run on a GPU.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import code_dtype
from stdmm_conformance.operations.question import Answer, Question, Tensor
from stdmm_conformance.system.extras import require_extra
from stdmm_conformance.targets.base import Target, TargetError, TargetOptions
from stdmm_conformance.targets.numpy import require_native

_DTYPE_NAMES = {
    "binary64": "float64",
    "binary32": "float32",
    "tf32": "float32",
    "binary16": "float16",
    "bfloat16": "bfloat16",
    "e5m2": "float8_e5m2",
    "e4m3": "float8_e4m3fn",
    "e5m2fnuz": "float8_e5m2fnuz",
    "e4m3fnuz": "float8_e4m3fnuz",
    "int8": "int8",
    "int32": "int32",
}
# The 8-bit kernels take only whole tiles. Trailing zeros do not change the right answer.
_TILE = 32


def torch_device(name: str | None) -> tuple[Any, dict[str, str]]:
    """The device with this name, once it has held a tensor, and its description."""
    require_extra("torch", "this target", "torch")
    import torch

    try:
        device = torch.device(name or "cpu")
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"PyTorch cannot use the device {name!r} ({str(error).splitlines()[0][:200]}): "
            "name one that this machine has, such as cpu, cuda (also for ROCm) or mps"
        ) from None
    environment = {"torch": str(torch.__version__), "device": str(device)}
    if device.type == "cuda":
        environment["device"] = torch.cuda.get_device_name(device)
    return device, environment


class TorchTarget(Target):
    """Nothing is widened: what PyTorch has no kernel for on the device is unsupported."""

    def __init__(self, device_name: str | None) -> None:
        self._device, environment = torch_device(device_name)
        super().__init__(environment)
        import torch

        self._torch = torch
        self._offered: dict[tuple[Any, ...], str | None] = {}

    def answer(self, question: Question) -> Answer:
        require_native(question)
        format, shape = question.outputs()["d"]
        dtype = self._dtype(format.name)
        if question.operation == "convert":
            if format.name == "tf32" or not dtype.is_floating_point:
                raise NotImplementedError(f"it has no rounding into {format.name}")
            result = self._upload(question.inputs["x"]).to(dtype)
        else:
            result = self._matmul(question, dtype)
        if result.dtype != dtype or tuple(result.shape) != shape:
            raise TargetError(f"the result is {result.dtype} of shape {tuple(result.shape)}")
        if result.numel() == 0:
            return {"d": np.zeros(shape, code_dtype(format))}
        data = result.cpu().reshape(-1).clone().view(self._torch.uint8).numpy()
        return {"d": data.view(code_dtype(format)).reshape(shape)}

    def _dtype(self, name: str) -> Any:
        if name not in _DTYPE_NAMES:
            raise NotImplementedError(f"it has no {name} kernels")
        return getattr(self._torch, _DTYPE_NAMES[name])

    def _upload(self, tensor: Tensor, padded: bool = False) -> Any:
        codes = tensor.codes
        if padded:
            codes = np.pad(codes, [(0, -size % _TILE if size else _TILE) for size in codes.shape])
        host = self._torch.from_numpy(codes.copy().view(f"i{codes.itemsize}"))
        dtype = self._dtype(tensor.format.name)
        try:
            return host.view(dtype).to(self._device)
        except TypeError as error:
            raise NotImplementedError(f"{self._device} has no {dtype}") from error

    @contextmanager
    def _tf32(self, allowed: bool) -> Iterator[None]:
        """tf32 operands reach the matrix unit only when PyTorch is told that they may."""
        if allowed and self._device.type != "cuda":
            raise NotImplementedError("it has tf32 kernels only for CUDA and ROCm")
        settings = self._torch.backends.cuda.matmul
        before = settings.allow_tf32
        settings.allow_tf32 = allowed or before
        try:
            yield
        finally:
            settings.allow_tf32 = before

    def _matmul(self, question: Question, dtype: Any) -> Any:
        inputs = question.inputs
        rows, columns = question.outputs()["d"][1]
        eight_bit = inputs["a"].format.bits == 8
        addend = self._addend(question, dtype)
        if eight_bit and addend:
            raise NotImplementedError("its 8-bit kernels take no addend")
        if not eight_bit and inputs["a"].format != inputs["b"].format:
            raise NotImplementedError("it would have to widen one operand")
        a, b = (self._upload(inputs[side], padded=eight_bit) for side in "ab")
        with self._tf32(inputs["a"].format.name == "tf32"):
            self._require_kernel(a.dtype, b.dtype, dtype)
            return self._kernel(a, b, dtype, addend)[:rows, :columns]

    def _addend(self, question: Question, dtype: Any) -> dict[str, Any]:
        """The arguments of `torch.addmm`, which has one addend, and scalar factors."""
        given = {name: x for name, x in question.inputs.items() if name not in ("a", "b")}
        if not given:
            return {}
        if "c" in given and len(given) > 1:
            raise NotImplementedError("it cannot take c together with alpha, beta or a bias")
        if "alpha" in given and given["alpha"].codes.size != 1:
            raise NotImplementedError("its alpha is a single number")
        factors = {x: given[x].binary64().item() for x in ("alpha", "beta") if x in given}
        term = given.get("c", given.get("bias"))
        if term is None:
            zero = self._torch.zeros((), dtype=dtype, device=self._device)
            return factors | {"input": zero, "beta": 0}
        values = self._torch.from_numpy(term.binary64())
        narrowed = values.to(dtype)
        if not ((narrowed.double() == values) | values.isnan()).all():
            raise NotImplementedError("its addend has to fit the result's format")
        return factors | {"input": narrowed.to(self._device)}

    def _kernel(self, a: Any, b: Any, dtype: Any, addend: dict[str, Any]) -> Any:
        torch = self._torch
        if a.dtype == torch.int8:
            if dtype != torch.int32:
                raise NotImplementedError("its integer kernel gives only int32")
            return torch._int_mm(a, b.T.contiguous().T)
        if a.dtype.itemsize == 1:
            one = torch.ones((), device=self._device)
            return torch._scaled_mm(a, b.T.contiguous().T, one, one, out_dtype=dtype)
        out = {} if dtype == a.dtype else {"out_dtype": dtype}
        if not addend:
            return torch.mm(a, b, **out) if out else torch.matmul(a, b)
        factors = {name: value for name, value in addend.items() if name != "input"}
        return torch.addmm(addend["input"].expand(len(a), b.shape[1]), a, b, **out, **factors)

    def _require_kernel(self, a_dtype: Any, b_dtype: Any, dtype: Any) -> None:
        """Ask once with a tile of zeros, so that an error on a real case counts as a failure."""
        key = a_dtype, b_dtype, dtype
        if key not in self._offered:
            zeros = self._torch.zeros(_TILE, _TILE, device=self._device)
            try:
                self._kernel(zeros.to(a_dtype), zeros.to(b_dtype), dtype, {})
                self._offered[key] = None
            except (RuntimeError, TypeError, ValueError):
                self._offered[key] = f"it has no {a_dtype} by {b_dtype} kernel giving {dtype} here"
        if reason := self._offered[key]:
            raise NotImplementedError(reason)


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """PyTorch on the named device, or on the CPU."""
    return TorchTarget(argument)
