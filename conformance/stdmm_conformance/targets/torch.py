"""The target `torch[:DEVICE]`: PyTorch's own products, with operands passed as they are.

Only the CPU path has been run. Those for CUDA, ROCm and MPS have not been run on a GPU.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array, code_dtype
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.system.extras import require_extra
from stdmm_conformance.targets.base import Target, TargetError, TargetOptions
from stdmm_conformance.targets.gemm import PADDING_NOTE, TILE, Epilogue, epilogue, padded
from stdmm_conformance.targets.library_functions import torch_answer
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
# What changes the arithmetic of a GPU's library: in torch.backends.cuda.matmul, and outside.
_FLAGS = (
    "allow_fp16_reduced_precision_reduction",
    "allow_bf16_reduced_precision_reduction",
    "allow_fp16_accumulation",
)
_VARIABLES = (
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
    "NVIDIA_TF32_OVERRIDE",
    "HIPBLASLT_ALLOW_TF32",
    "CUBLAS_EMULATE_SINGLE_PRECISION",
    "CUBLAS_EMULATE_DOUBLE_PRECISION",
    "CUBLAS_WORKSPACE_CONFIG",
)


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
        environment |= {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    return device, environment


class TorchTarget(Target):
    """Nothing is widened: what PyTorch has no kernel for on the device is unsupported."""

    def __init__(self, device_name: str | None, as_is: bool = False) -> None:
        self._device, environment = torch_device(device_name)
        super().__init__(environment)
        import torch

        self._torch, self._as_is = torch, as_is
        self._kind: str = self._device.type
        self._offered: dict[tuple[Any, ...], str | None] = {}
        if self._kind == "cuda":
            self._report_flags()

    def _report_flags(self) -> None:
        settings = self._torch.backends.cuda.matmul
        self.environment |= {name: str(getattr(settings, name)) for name in _FLAGS}
        self.environment["allow_tf32"] = str(settings.allow_tf32 and self._as_is)
        if settings.allow_tf32 and not self._as_is:
            self.note("PyTorch started with tf32 allowed. It was turned off for binary32 operands.")

    def answer(self, question: Question) -> Answer:
        if question.record.family:
            return torch_answer(self, question, self._device)
        require_native(question)
        format, shape = question.outputs()["d"]
        dtype = self._dtype(format.name)
        if question.operation == "convert":
            if format.name == "tf32" or not dtype.is_floating_point:
                raise NotImplementedError(f"it has no rounding into {format.name}")
            x = question.inputs["x"]
            result = self._upload(x.codes, x.format.name).to(dtype)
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

    def _upload(self, codes: Array, format: str) -> Any:
        host = self._torch.from_numpy(codes.copy().view(f"i{codes.itemsize}"))
        dtype = self._dtype(format)
        try:
            return host.view(dtype).to(self._device)
        except TypeError as error:
            raise NotImplementedError(f"{self._device} has no {dtype}") from error

    @contextmanager
    def _precision(self, format: str) -> Iterator[None]:
        """Allow tf32 for tf32 operands, which need it to reach the matrix unit, and no others."""
        if format == "tf32" and self._kind != "cuda":
            raise NotImplementedError("it has tf32 kernels only for CUDA and ROCm")
        settings = self._torch.backends.cuda.matmul
        before = settings.allow_tf32
        settings.allow_tf32 = wanted = format == "tf32" or (before and self._as_is)
        try:
            if format == "binary32" and self._kind == "cuda" and settings.allow_tf32 != wanted:
                raise NotImplementedError(
                    "tf32 cannot be turned off: unset TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"
                )
            yield
        finally:
            settings.allow_tf32 = before

    def _matmul(self, question: Question, dtype: Any) -> Any:
        result, (rows, columns) = question.outputs()["d"]
        format = question.inputs["a"].format
        if format.bits != 8 and format != question.inputs["b"].format:
            raise NotImplementedError("it would have to widen one operand")
        # The 8-bit kernels take only whole tiles.
        if format.bits == 8 or not (self._as_is or self._kind == "cpu"):
            question = padded(question)
        terms = epilogue(question)
        if format.bits == 8 and terms:
            raise NotImplementedError("its 8-bit kernels take no addend")
        operands = question.inputs["a"], question.inputs["b"]
        a, b = (self._upload(x.codes, x.format.name) for x in operands)
        with self._precision(format.name):
            self._require_kernel(a.dtype, b.dtype, dtype, terms is not None)
            d = self._kernel(a, b, dtype, self._addend(terms, result.name))
        if tuple(d.shape) != (rows, columns):
            self.note(("For 8-bit operands, " if format.bits == 8 else "") + PADDING_NOTE)
        return d[:rows, :columns]

    def _addend(self, terms: Epilogue | None, format: str) -> dict[str, Any]:
        """The arguments of `torch.addmm`."""
        if terms is None:
            return {}
        addend = self._upload(terms.addend, format)
        return {"input": addend, "alpha": terms.alpha, "beta": terms.beta}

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
        return torch.addmm(addend["input"], a, b, **out, **factors)

    def _require_kernel(self, a_dtype: Any, b_dtype: Any, dtype: Any, has_addend: bool) -> None:
        """Ask once with a tile of zeros, so that an error on a real case counts as a failure.

        `addmm` is asked apart, since some releases refuse there an `out_dtype` that `mm` takes.
        """
        key = a_dtype, b_dtype, dtype, has_addend
        if key not in self._offered:
            zeros = self._torch.zeros(TILE, TILE, device=self._device)
            try:
                addend = {"input": zeros.to(dtype)} if has_addend else {}
                self._kernel(zeros.to(a_dtype), zeros.to(b_dtype), dtype, addend)
                self._offered[key] = None
            except (RuntimeError, TypeError, ValueError):
                kernel = f"{a_dtype} by {b_dtype} kernel{' with an addend' * has_addend}"
                self._offered[key] = f"it has no {kernel} giving {dtype} here"
        if reason := self._offered[key]:
            raise NotImplementedError(reason)


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """PyTorch on the named device, or on the CPU."""
    return TorchTarget(argument, options.as_is)
