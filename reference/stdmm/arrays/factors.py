"""Reading the two operands of a product, with the shapes of `numpy.matmul`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stdmm.arrays.block_scaled import BlockScaled
from stdmm.arrays.codes import DTYPES, Factor
from stdmm.arrays.reading import as_array, read, resolve_format
from stdmm.core.errors import InputError
from stdmm.core.formats import OPERANDS


@dataclass(frozen=True)
class Factors:
    """Both operands as matrices with K last, and the shape of their product."""

    a: Factor
    b: Factor
    shape: tuple[int, ...]
    """(..., M, N), where a vector counts as one row of a, or one column of b."""
    user_shape: tuple[int, ...]
    """The same without the axes that stand for vectors."""


def _scaled_factor(x: BlockScaled, name: str, format: Any, k_axis: int) -> Factor:
    if format is not None:
        raise InputError(
            f"{name} is a BlockScaled, which knows its format: leave out {name}_format"
        )
    expected = max(len(x.shape) + k_axis, 0)
    if x.axis != expected:
        raise InputError(
            f"{name} has its blocks along axis {x.axis}, but they were expected along K, which is "
            f"axis {expected} of its shape {x.shape}: quantize it with axis={k_axis}, or pass "
            f"{name}.mT if it is stored transposed"
        )
    return x._factor()


def _plain_factor(x: Any, name: str, format: Any, k_axis: int) -> Factor:
    argument = f"{name}_format"
    named = None if format is None else resolve_format(format, argument)
    array = as_array(x, name)
    if array.ndim == 0:
        raise InputError(f"{name} is a scalar: give a vector or a matrix, and scale with alpha")
    if named is None and array.dtype.kind in "iu" and array.dtype not in DTYPES.values():
        meaning = "encodings" if array.dtype.kind == "u" else "values"
        raise InputError(
            f"{name} has the dtype {array.dtype}, which is no operand format: cast it to int8 or "
            f"a floating type, or name the format of its {meaning} with {argument}"
        )
    encoded = read(array, name, named, argument)
    if encoded.format not in OPERANDS:
        raise InputError(
            f"{name} is {encoded.format.name}, which is no operand format: cast it to one of "
            f"{', '.join(format.name for format in OPERANDS)}"
        )
    return Factor(np.moveaxis(encoded.codes, max(array.ndim + k_axis, 0), -1), encoded.format)


def _as_matrix(factor: Factor) -> Factor:
    if factor.codes.ndim > 1:
        return factor
    scale_codes = None if factor.scale_codes is None else factor.scale_codes[None]
    return replace(factor, codes=factor.codes[None], scale_codes=scale_codes)


def _read_factor(x: Any, name: str, format: Any, k_axis: int) -> Factor:
    if isinstance(x, BlockScaled):
        return _scaled_factor(x, name, format, k_axis)
    return _plain_factor(x, name, format, k_axis)


def read_factors(
    a: Any, b: Any, a_format: Any, b_format: Any, names: tuple[str, str] = ("a", "b")
) -> Factors:
    """Check both operands, and that their shapes fit."""
    left = _read_factor(a, names[0], a_format, -1)
    right = _read_factor(b, names[1], b_format, -2)
    a_shape, b_rows = left.codes.shape, right.codes.shape
    b_shape = (*b_rows[:-2], *b_rows[-2:][::-1])
    shapes = f"{names[0]} has the shape {a_shape} and {names[1]} has {b_shape}"
    if a_shape[-1] != b_rows[-1]:
        raise InputError(
            f"{shapes}, so K is {a_shape[-1]} in one and {b_rows[-1]} in the other: "
            f"{names[0]} needs as many columns as {names[1]} has rows"
        )
    try:
        batch = np.broadcast_shapes(a_shape[:-2], b_rows[:-2])
    except ValueError:
        raise InputError(
            f"{shapes}, whose batch axes do not broadcast: each pair must match or include a 1"
        ) from None
    user_shape = (*batch, *a_shape[-2:-1], *b_rows[-2:-1])
    left, right = _as_matrix(left), _as_matrix(right)
    return Factors(left, right, (*batch, left.codes.shape[-2], right.codes.shape[-2]), user_shape)
