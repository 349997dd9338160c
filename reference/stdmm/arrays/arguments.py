"""Checks on the options that several public functions share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stdmm.arrays.codes import Array, RoundingPlan
from stdmm.arrays.reading import as_array, exactly, first_offender, read
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY32
from stdmm.core.rounding import MODES
from stdmm.core.scaling import ScaledFormat, scaled_format_named

MAX_RANDOM_WIDTH = 64


def choice(value: Any, choices: Sequence[str], argument: str) -> str:
    """One of the choices, in any letter case."""
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise InputError(f"{argument} is {value!r}: choose from {', '.join(choices)}")


def flag(value: Any, argument: str) -> bool:
    """True or False. A string such as "false" would otherwise count as true."""
    if isinstance(value, bool | int | np.bool_) and value in (0, 1):
        return bool(value)
    raise InputError(f"{argument} is {value!r}: give True or False")


def integer(value: Any, argument: str) -> int:
    """A Python or NumPy integer."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    raise InputError(f"{argument} is {value!r}: give an integer")


def axis_index(axis: Any, dimensions: int, name: str) -> int:
    """The axis, counted from the front."""
    if not -dimensions <= integer(axis, "axis") < dimensions:
        raise InputError(
            f"axis is {axis}, but {name} has {dimensions} dimensions: name an axis that it has"
        )
    return int(axis) % dimensions


def broadcast(array: Array, shape: tuple[int, ...], name: str) -> Array:
    """A view of the array with this shape."""
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise InputError(
            f"{name} has the shape {array.shape}, which does not broadcast to the result's "
            f"{shape}: each of its axes, counted from the last, must match or be 1"
        ) from None


def scaled_format(format: Any) -> ScaledFormat:
    """The block-scaled format with this name."""
    if not isinstance(format, str):
        raise InputError(f"format is {format!r}: give a block-scaled format's name, like 'mxfp4'")
    return scaled_format_named(format)


def tensor_scale_code(value: Any, name: str, positive: bool) -> int:
    """The binary32 code of a tensor scale."""
    scale = exactly(read(value, name), BINARY32, name, "round it first, with numpy.float32")
    if scale.codes.size != 1:
        raise InputError(f"{name} has the shape {scale.codes.shape}: give a single number")
    if positive and not 0 < (number := scale.binary64().item()) < np.inf:
        raise InputError(f"{name} is {number!r}: give a positive, finite number")
    return int(scale.codes.item())


def _all_python_integers(x: Any) -> bool:
    return all(map(_all_python_integers, x)) if isinstance(x, list | tuple) else type(x) is int


def _integers(x: Any, name: str) -> Array:
    if isinstance(x, list | tuple) and _all_python_integers(x):
        # NumPy has no common integer type for numbers on both sides of 2^63.
        objects = np.array(x, dtype=object)
        if not any(isinstance(item, list | tuple) for item in objects.flat):
            return objects
    array = as_array(x, name)
    if array.dtype.kind not in "iu":
        raise InputError(f"{name} has the dtype {array.dtype}: give integers")
    return array


def rounding_plan(
    rounding: Any, random_bits: Any, random_width: Any, shape: tuple[int, ...]
) -> RoundingPlan:
    """How each of the values of an array with this shape is to be rounded."""
    mode = choice(rounding, (*MODES, "stochastic"), "rounding")
    if mode != "stochastic":
        if random_bits is not None or random_width is not None:
            raise InputError(f"random bits are not read by {mode}: pass rounding='stochastic'")
        return RoundingPlan(mode)
    if random_bits is None:
        raise InputError("stochastic rounding needs random_bits: one unsigned integer a value")
    random = _integers(random_bits, "random_bits")
    if random_width is None and random.dtype.kind != "u":
        raise InputError("random_bits is signed, so its width is unknown: give random_width")
    width = 8 * random.itemsize if random_width is None else integer(random_width, "random_width")
    if not 1 <= width <= MAX_RANDOM_WIDTH:
        raise InputError(f"random_width is {width}: give from 1 to {MAX_RANDOM_WIDTH} bits")
    outside = (random < 0) | (random > (1 << width) - 1)
    if outside.any():
        index, where = first_offender(outside, "random_bits")
        raise InputError(f"{where} is {random[index]}: give integers from 0 to 2^{width} - 1")
    return RoundingPlan(mode, broadcast(random.astype(np.uint64), shape, "random_bits"), width)
