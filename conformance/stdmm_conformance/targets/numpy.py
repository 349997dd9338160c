"""The target `numpy`: the platform's own BLAS and casts. It borrows nothing from the reference."""

from typing import Any

import ml_dtypes
import numpy as np
from threadpoolctl import threadpool_info

from stdmm.arrays.codes import DTYPES, Array
from stdmm_conformance.operations.question import Answer, Question, Tensor
from stdmm_conformance.targets.base import Target, TargetOptions, answer_from_result
from stdmm_conformance.targets.library_functions import numpy_answer


def require_native(question: Question, can_saturate: bool = False) -> None:
    """Refuse what array libraries have no way to ask for."""
    attributes = question.attributes
    if question.operation not in ("matmul", "convert"):
        raise NotImplementedError(f"it has no {question.operation}")
    if attributes["rounding"] != "rne" or (attributes["saturate"] and not can_saturate):
        raise NotImplementedError("it only rounds to nearest, without saturation")
    plain = {
        "profile",
        "out_format",
        "rounding",
        "saturate",
        "a",
        "b",
        "c",
        "alpha",
        "beta",
        "bias",
    }
    if others := {*attributes, *question.inputs} - {*plain, "x"}:
        raise NotImplementedError(f"it has no {', '.join(sorted(others))}")
    if any(tensor.format.name == "mxint8-element" for tensor in question.inputs.values()):
        raise NotImplementedError("it has no MXINT8 type")


class NumpyTarget(Target):
    """`numpy.matmul`, then the addend and the epilogue as NumPy code would write them."""

    def answer(self, question: Question) -> Answer:
        if question.record.family:
            return numpy_answer(self, question)
        require_native(question)
        result, _ = question.outputs()["d"]
        if result not in DTYPES or (question.operation == "convert" and result.nan_code is None):
            raise NotImplementedError(f"it has no rounding into {result.name}")
        with np.errstate(all="ignore"):
            if question.operation == "convert":
                x = question.inputs["x"].typed()
            else:
                x = self._product(question, np.int32 if result.name == "int32" else np.float32)
            return answer_from_result(x.astype(DTYPES[result]), question)

    def _widened(self, tensor: Tensor, working: Any) -> Array:
        if tensor.typed().dtype != working or tensor.format.name == "tf32":
            self.note(
                "Narrow operands were widened to binary32 or binary64, and integers to int32, "
                "since NumPy's BLAS has no narrower product."
            )
        return tensor.typed().astype(working)

    def _product(self, question: Question, working: Any) -> Array:
        inputs = question.inputs
        if "binary64" in (question.operand_format("a"), question.operand_format("b")):
            working = np.float64
        x = self._widened(inputs["a"], working) @ self._widened(inputs["b"], working)
        terms = {
            name: tensor.typed().astype(np.float64 if tensor.format.bits == 64 else working)
            for name, tensor in inputs.items()
            if name not in ("a", "b")
        }
        if "c" in terms:
            x = x + terms["c"]
        if "alpha" in terms:
            x = x * terms["alpha"]
        beta = terms.get("beta", working(1))
        return x + beta * terms["bias"] if "bias" in terms and beta != 0 else x


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """NumPy as it is installed."""
    environment = {"numpy": np.__version__, "ml_dtypes": ml_dtypes.__version__}
    for library in threadpool_info():
        if library["user_api"] == "blas":
            parts = (library.get(key) for key in ("internal_api", "version", "architecture"))
            environment.setdefault("blas", " ".join(str(part) for part in parts if part))
    return NumpyTarget(environment)
