"""Arrays of codes, and the dtype in which users hold each format."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from stdmm.core import formats
from stdmm.core.encoding import decode
from stdmm.core.formats import Format
from stdmm.core.scaling import ScaledFormat
from stdmm.core.values import FINITE, INFINITE, Value

Array = NDArray[Any]

DTYPES: dict[Format, np.dtype[Any]] = {
    formats.BINARY64: np.dtype(np.float64),
    formats.BINARY32: np.dtype(np.float32),
    formats.BINARY16: np.dtype(np.float16),
    formats.BFLOAT16: np.dtype(ml_dtypes.bfloat16),
    formats.E5M2: np.dtype(ml_dtypes.float8_e5m2),
    formats.E4M3: np.dtype(ml_dtypes.float8_e4m3fn),
    formats.E5M2FNUZ: np.dtype(ml_dtypes.float8_e5m2fnuz),
    formats.E4M3FNUZ: np.dtype(ml_dtypes.float8_e4m3fnuz),
    formats.E3M2: np.dtype(ml_dtypes.float6_e3m2fn),
    formats.E2M3: np.dtype(ml_dtypes.float6_e2m3fn),
    formats.E2M1: np.dtype(ml_dtypes.float4_e2m1fn),
    formats.E8M0: np.dtype(ml_dtypes.float8_e8m0fnu),
    formats.INT8: np.dtype(np.int8),
    formats.UINT8: np.dtype(np.uint8),
    formats.INT4: np.dtype(ml_dtypes.int4),
    formats.UINT4: np.dtype(ml_dtypes.uint4),
    formats.INT32: np.dtype(np.int32),
}
_BORROWED_DTYPES: dict[Format, np.dtype[Any]] = {
    formats.TF32: DTYPES[formats.BINARY32],
    formats.UE4M3: DTYPES[formats.E4M3],
    formats.MXINT8_ELEMENT: DTYPES[formats.INT8],
}

_SINGLE_EMIN, _LEAST_SINGLE = -126, np.ones(1, np.uint32).view(np.float32)


def code_dtype(format: Format) -> np.dtype[Any]:
    """The unsigned type that holds one code."""
    return np.dtype(f"u{max(format.bits, 8) // 8}")


def storage_dtype(format: Format) -> np.dtype[Any]:
    """The type in which users get this format: its own, one with the same bits, or raw codes."""
    return DTYPES.get(format, _BORROWED_DTYPES.get(format, code_dtype(format)))


def to_float(x: Value) -> float:
    """A value of any format as a Python float, which holds it exactly."""
    if x.kind == FINITE:
        magnitude = float(np.ldexp(float(x.significand), x.exponent))
    else:
        magnitude = np.inf if x.kind == INFINITE else np.nan
    return -magnitude if x.negative else magnitude


@cache
def _value_table(format: Format) -> Array:
    return np.array([to_float(decode(code, format)) for code in range(1 << format.bits)])


@dataclass(frozen=True)
class Encoded:
    """Valid codes of one format, in `code_dtype(format)`. It may be a view with any strides."""

    codes: Array
    format: Format

    def typed(self) -> Array:
        """The same memory in the format's storage type."""
        return self.codes.view(storage_dtype(self.format))

    def binary64(self) -> Array:
        """The values, exactly, in a new array."""
        if self.format.bits <= 8:
            return np.asarray(_value_table(self.format)[self.codes])
        with np.errstate(invalid="ignore"):
            values = self.typed().astype(np.float64)
        if self.format.emin == _SINGLE_EMIN and not _LEAST_SINGLE.astype(np.float64).any():
            # This thread flushes subnormals, so the cast has lost them.
            ranks = (self.codes & (self.format.sign_mask - 1)) >> self.format.padding
            lost = np.copysign(ranks * 2.0**self.format.least_exponent, values)
            return np.where(values == 0, lost, values)
        return values


@dataclass(frozen=True)
class Factor:
    """A, or the transpose of B: `codes` is (..., rows, K) and `scale_codes` (..., rows, blocks)."""

    codes: Array
    format: Format
    scaled: ScaledFormat | None = None
    scale_codes: Array | None = None
    tensor_scale_code: int | None = None


@dataclass(frozen=True)
class RoundingPlan:
    """A mode of `core.rounding.MODES`, or "stochastic" with an integer R for each value."""

    mode: str
    random: Array | None = None
    bits: int = 0
