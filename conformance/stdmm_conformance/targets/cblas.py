"""The target `cblas:PATH`: the GEMM routines of any shared library with the CBLAS interface."""

import ctypes
import hashlib
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import DTYPES, Array
from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, BINARY64, Format
from stdmm_conformance.files.outputs import guarding
from stdmm_conformance.operations.parts import default_result
from stdmm_conformance.operations.question import Answer, Question
from stdmm_conformance.targets.base import Target, TargetOptions, answer_from_result
from stdmm_conformance.targets.gemm import Epilogue, epilogue, require_binary32_factors
from stdmm_conformance.targets.numpy import require_native

# The routines with sgemm's arguments, by their operands. The 16-bit ones are OpenBLAS's and MKL's.
_ROUTINES = {
    BINARY64: ("dgemm",),
    BINARY32: ("sgemm",),
    BFLOAT16: ("sbgemm", "gemm_bf16bf16f32"),
    BINARY16: ("shgemm", "gemm_f16f16f32"),
}
# NumPy's and SciPy's wheels rename the symbols, and so do most ILP64 builds.
_PREFIXES, _SUFFIXES = ("", "scipy_"), ("", "64_", "_64")
_ROW_MAJOR, _NO_TRANSPOSE = 101, 111


def _routine(library: ctypes.CDLL, format: Format) -> Any:
    """The library's GEMM for these operands, ready to call, or None."""
    for name, prefix, suffix in product(_ROUTINES[format], _PREFIXES, _SUFFIXES):
        if routine := getattr(library, f"{prefix}cblas_{name}{suffix}", None):
            real = ctypes.c_double if format == BINARY64 else ctypes.c_float
            # A name does not tell LP64 from ILP64, and it need not: each size goes by value in a
            # 64-bit register or stack slot, whose low half is what an LP64 library reads.
            size = ctypes.c_int64
            matrix = [ctypes.c_void_p, size]
            routine.argtypes = [*[size] * 6, real, *matrix, *matrix, real, *matrix]
            routine.restype = None
            return routine
    return None


def _gemm(routine: Any, a: Array, b: Array, terms: Epilogue) -> Array:
    a, b, d = (np.ascontiguousarray(x) for x in (a, b, terms.addend))
    left, right, out = ((x.ctypes.data, max(1, x.shape[1])) for x in (a, b, d))
    head = _ROW_MAJOR, _NO_TRANSPOSE, _NO_TRANSPOSE, *d.shape, a.shape[1]
    routine(*head, terms.alpha, *left, *right, terms.beta, *out)
    return d


class CblasTarget(Target):
    """One call of a GEMM for each product. Nothing is widened, and nothing is done around it."""

    def __init__(self, routines: dict[Format, Any], environment: dict[str, str]) -> None:
        super().__init__(environment)
        self._routines = routines

    def answer(self, question: Question) -> Answer:
        if question.operation != "matmul":
            raise NotImplementedError(f"it has no {question.operation}")
        require_native(question)
        a, b = question.inputs["a"], question.inputs["b"]
        result, shape = question.outputs()["d"]
        if a.format != b.format or a.format not in self._routines:
            raise NotImplementedError(f"it has no {a.format.name} by {b.format.name} routine")
        if result != default_result(a.format, b.format):
            raise NotImplementedError(f"its {a.format.name} routine does not give {result.name}")
        terms = epilogue(question) or Epilogue(1.0, 0.0, np.zeros(shape, DTYPES[result]))
        if result == BINARY32:
            require_binary32_factors(terms)
        d = _gemm(self._routines[a.format], a.typed(), b.typed(), terms)
        return answer_from_result(d, question)


def open_target(argument: str, options: TargetOptions) -> Target:
    """The library in this file."""
    path = Path(argument).expanduser().resolve()
    try:
        with guarding(), path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise InputError(
            f"cannot load {argument} ({error.strerror or error}): give the path of a shared "
            "library for this machine, such as libopenblas.so"
        ) from None
    routines = {format: x for format in _ROUTINES if (x := _routine(library, format))}
    if not routines:
        raise InputError(
            f"{argument} has no cblas_sgemm or cblas_dgemm, with or without the prefix scipy_ and "
            "the suffix 64_ or _64: name a library with the C interface, such as libcblas.so"
        )
    names = " ".join(routine.__name__ for routine in routines.values())
    return CblasTarget(routines, {"library": path.name, "sha256": digest[:16], "routines": names})
