"""The target `jax[:PLATFORM]`: XLA's own products and casts, with operands passed as they are.

Only the CPU platform has been run. It has not been run on a TPU or a GPU.
"""

import os
from functools import cache
from typing import Any

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import DTYPES
from stdmm_conformance.operations.parts import default_result
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.system.extras import require_extra
from stdmm_conformance.targets.base import Target, TargetOptions, answer_from_result
from stdmm_conformance.targets.gemm import PADDING_NOTE, TILE, padded
from stdmm_conformance.targets.library_functions import jax_answer
from stdmm_conformance.targets.numpy import require_native

# XLA has no kernels for the 6-bit types, and some releases abort on them.
_ABSENT = ("e3m2", "e2m3")
_VARIABLES = ("XLA_FLAGS", "JAX_DEFAULT_MATMUL_PRECISION", "NVIDIA_TF32_OVERRIDE")


class JaxTarget(Target):
    """`lax.dot` into the accumulator's type, then the addend and the epilogue as JAX code."""

    def __init__(self, platform: str | None, as_is: bool = False) -> None:
        require_extra("jax", "this target")
        import jax
        import jaxlib

        jax.config.update("jax_enable_x64", True)
        try:
            self._device = jax.devices(platform)[0]
        except RuntimeError as error:
            raise InputError(
                f"JAX cannot use the platform {platform!r} ({str(error).splitlines()[0][:200]}): "
                "name one that this machine has, such as cpu, gpu or tpu"
            ) from None
        device = f"{self._device.platform}: {self._device.device_kind}"
        super().__init__({"jax": jax.__version__, "jaxlib": jaxlib.__version__, "device": device})
        self.environment |= {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        self._precision = None if as_is else "highest"
        # XLA turns a product with a vector into a reduction, which misses the matrix unit.
        self._pads = not as_is and self._device.platform != "cpu"
        self.note(
            f"Operands went to lax.dot in their own types, with the {self._precision or 'default'} "
            "precision and the accumulator's type as preferred_element_type. XLA may widen them "
            "itself."
        )
        self._jax = jax
        self._compiled = jax.jit(self._evaluate, static_argnums=(1, 2))
        self._refusal = cache(self._try_zeros)

    def answer(self, question: Question) -> Answer:
        if question.record.family:
            return jax_answer(self, question, self._device)
        require_native(question)
        result, (rows, columns) = question.outputs()["d"]
        inputs = question.inputs
        if self._pads and question.operation == "matmul":
            inputs = padded(question).inputs
            self.note(PADDING_NOTE)
        for format in (result, *(tensor.format for tensor in inputs.values())):
            if format not in DTYPES or format.name in _ABSENT:
                raise NotImplementedError(f"it has no {format.name} kernels")
        if question.operation == "convert" and result.nan_code is None:
            raise NotImplementedError(f"it has no rounding into {result.name}")
        arrays = {name: tensor.typed() for name, tensor in inputs.items()}
        dtypes = tuple((name, array.dtype) for name, array in arrays.items())
        types = _accumulator(question), DTYPES[result]
        if reason := self._refusal(dtypes, types):
            raise NotImplementedError(reason)
        return answer_from_result(self._on_device(arrays, types)[:rows, :columns], question)

    def _on_device(self, arrays: dict[str, Any], types: tuple[Any, Any]) -> Any:
        return np.asarray(self._compiled(self._jax.device_put(arrays, self._device), *types))

    def _try_zeros(self, dtypes: tuple[tuple[str, Any], ...], types: tuple[Any, Any]) -> str | None:
        """Ask once with tiles of zeros, so that an error on a real case counts as a failure."""
        try:
            self._on_device({name: np.zeros((TILE, TILE), x) for name, x in dtypes}, types)
        except (RuntimeError, TypeError, ValueError) as error:
            return f"it does not take these types here: {str(error).splitlines()[0]}"
        return None

    def _evaluate(self, arrays: dict[str, Any], accumulator: Any, result: Any) -> Any:
        if "x" in arrays:
            return arrays["x"].astype(result)
        x = self._jax.lax.dot(
            arrays["a"], arrays["b"], precision=self._precision, preferred_element_type=accumulator
        )
        if result == np.int32:
            return x + arrays["c"].astype(result) if "c" in arrays else x
        working = np.float64 if any(y.itemsize == 8 for y in arrays.values()) else np.float32
        terms = {name: y.astype(working) for name, y in arrays.items() if name not in ("a", "b")}
        x = x.astype(working)
        x = x + terms["c"] if "c" in terms else x
        x = x * terms["alpha"] if "alpha" in terms else x
        if "bias" in terms:
            beta = terms.get("beta", working(1))
            x = self._jax.numpy.where(beta == 0, x, x + beta * terms["bias"])
        return x.astype(result)


def _accumulator(question: Question) -> Any:
    if question.operation == "convert":
        return None
    return DTYPES[default_result(question.inputs["a"].format, question.inputs["b"].format)]


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """JAX on the first device of the named platform, or of its default one."""
    return JaxTarget(argument, options.as_is)
