"""Reading users' arrays as codes, without ever rounding."""

import sys
from collections import deque
from numbers import Number
from typing import Any

import ml_dtypes
import numpy as np

from stdmm.arrays.codes import DTYPES, Array, Encoded, code_dtype, storage_dtype
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY64, E8M0, INT4, INTEGERS, Format, format_named

_FORMAT_OF_DTYPE: dict[Any, Format] = {dtype: format for format, dtype in DTYPES.items()}
_MAX_AXES = 64


def resolve_format(format: Any, argument: str) -> Format:
    """The format given by a name or a dtype."""
    try:
        if isinstance(format, str):
            return format_named(format)
        return _FORMAT_OF_DTYPE[np.dtype(format) if format is not None else format]
    except InputError as error:
        raise InputError(f"{argument}: {error}") from None
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{argument}: {format!r} is not a format: give a name such as 'bfloat16', or its dtype"
        ) from None


def first_offender(mask: Array, name: str) -> tuple[tuple[int, ...], str]:
    """The index of the first true element, and how to write that element in a message."""
    index = tuple(int(i) for i in np.unravel_index(int(np.argmax(mask)), mask.shape))
    return index, f"{name}[{', '.join(map(str, index))}]" if index else name


def _from_torch(x: Any, name: str) -> Array:
    """The tensor's values. NumPy lacks the small floats, so those cross as bits."""
    torch = sys.modules["torch"]
    small = getattr(ml_dtypes, str(x.dtype).removeprefix("torch."), None)
    try:
        if small is None:
            return np.asarray(x.numpy(force=True))
        bits = x.detach().resolve_neg().view(torch.int16 if x.itemsize == 2 else torch.uint8)
        return np.asarray(bits.numpy(force=True)).view(small)
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"{name} is a tensor of {x.dtype} that cannot be read ({error}): give a plain, dense "
            "tensor, and packed elements as .view(torch.uint8)"
        ) from None


def _unwrapped(x: Any, name: str, depth: int = 0) -> Any:
    """x with an array for each PyTorch tensor in it. NumPy would silently drop a mask."""
    # Whoever holds one of these has imported its module. An import here could hang a forked child.
    tensor = getattr(sys.modules.get("torch"), "Tensor", ())
    if isinstance(x, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise InputError(f"{name} is a masked array: fill it first, with {name}.filled(0)")
    if isinstance(x, tensor):
        return _from_torch(x, name)
    if not isinstance(x, list | tuple | deque) or set(map(type, x)) <= {int, float}:
        return x
    if depth > _MAX_AXES:
        raise InputError(f"{name:.20} is nested too deeply: give a rectangular array of numbers")
    return [_unwrapped(part, f"{name}[{i}]", depth + 1) for i, part in enumerate(x)]


def as_array(x: Any, name: str) -> Array:
    """A native-order array with exactly the values of x."""
    x = _unwrapped(x, name)
    try:
        array = np.asarray(x)
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(f"{name} is not a rectangular array of numbers: {error}") from None
    if isinstance(x, list | tuple | Number):
        array = _unrounded(x, array, name)
    elif array.dtype == object and not isinstance(x, np.ndarray):
        raise InputError(f"{name} is a {type(x).__name__}: give an array of numbers")
    if array.dtype.byteorder in "=|":
        return array
    # Even where the order is the machine's own, memoryview refuses a dtype that spells it out.
    native = array.dtype.newbyteorder("=")
    return array.astype(native, copy=False).view(native)


def _unrounded(x: Any, array: Array, name: str) -> Array:
    """NumPy's array of the numbers in x, or binary64 where its common dtype would change one."""
    if array.dtype in (np.float64, object):
        # NumPy rounds a large integer that stands among floats, and keeps others as objects.
        return _exact_binary64(np.asarray(x, dtype=object), name)
    if array.dtype.type.__module__ == ml_dtypes.__name__:
        # ml_dtypes takes a small float to be a common type of itself and int8, which it is not.
        floats = _exact_binary64(np.asarray(x, dtype=object), name)
        with np.errstate(invalid="ignore"):
            if not np.array_equal(array.astype(np.float64), floats, equal_nan=True):
                return floats
    return array


def _exact_binary64(objects: Array, name: str) -> Array:
    try:
        floats = objects.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is not an array of binary64 numbers: {error}") from None
    for given, held in zip(objects.flat, floats.ravel().tolist(), strict=True):
        exact = int(given) if isinstance(given, np.integer) else given
        if exact != held and not (exact != exact and isinstance(given, Number | np.generic)):
            raise InputError(
                f"{name} holds {given!r}, which binary64 cannot hold: pass it as a float"
            )
    return floats


def from_codes(array: Array, format: Format, name: str) -> Encoded:
    """Check that the unsigned array holds encodings of the format."""
    dtype = code_dtype(format)
    if array.itemsize < dtype.itemsize:
        raise InputError(
            f"{name} is {array.dtype}, too narrow for {format.name} encodings: pass {dtype} "
            "encodings, or a floating array of values"
        )
    allowed = (1 << format.bits) - (1 << format.padding)
    if allowed != np.iinfo(array.dtype).max:
        stray = array & ~array.dtype.type(allowed) != 0
        if stray.any():
            index, where = first_offender(stray, name)
            hint = "; if bytes hold two elements, use stdmm.unpack" if format.bits == 4 else ""
            raise InputError(
                f"{where} is {int(array[index]):#x}, which is not an encoding of {format.name}: "
                f"only the bits {allowed:#x} may be set{hint}"
            )
    return Encoded(array.astype(dtype, copy=False), format)


def _by_dtype(array: Array, name: str, argument: str | None) -> Encoded:
    format = _FORMAT_OF_DTYPE.get(array.dtype)
    if format is not None:
        codes = array.view(code_dtype(format))
        if format == INT4:
            # Some producers extend the sign through the byte.
            codes = np.where(codes >= 0xF8, codes & 0xF, codes)
        return from_codes(codes, format, name)
    if array.dtype.kind in "iu":
        small = array.size == 0 or max(-int(array.min()), int(array.max())) <= 1 << 53
        floats = array.astype(np.float64) if small else _exact_binary64(array.astype(object), name)
        return Encoded(floats.view(np.uint64), BINARY64)
    if array.dtype.type is np.void and array.dtype.names is None:
        fix = f"name it with {argument}=" if argument else "restore it with .view(dtype)"
        raise InputError(
            f"{name} has the dtype {array.dtype}, as an .npy file leaves bfloat16 and smaller "
            f"formats, so its format is unknown: {fix}"
        )
    hint = " (OCP e4m3 is float8_e4m3fn)" if array.dtype == ml_dtypes.float8_e4m3 else ""
    raise InputError(
        f"{name} has the dtype {array.dtype}, which is no format of the standard{hint}: "
        "cast it to one, such as float32"
    )


def _held_codes(values: Array, format: Format) -> Array:
    """The code of each value that the format holds, and some valid code for any other.

    It works on the bits, since a thread that flushes subnormals would take them for zero.
    """
    bits, width = values.view(np.int64), format.precision - 1
    fields = bits >> 52 & 0x7FF
    significands = bits & ((1 << 52) - 1) | np.where(fields > 0, 1 << 52, 0)
    above = np.maximum(fields, 1) - 1023 - format.emin
    units = significands >> np.minimum(52 - width + np.maximum(-above, 0), 63)
    ranks = (np.maximum(above, 0) << width) + units - (not format.has_zero)
    negative = (bits < 0) & format.signed
    beyond = negative if format.twos_complement else np.isinf(values) & format.has_infinity
    ranks = np.clip(ranks, 0, format.largest_rank + beyond)
    if format.twos_complement:
        codes = np.where(negative, -ranks, ranks) & ((1 << format.bits) - 1)
    else:
        negative &= (ranks != 0) | format.has_negative_zero
        codes = ranks << format.padding | negative.astype(np.int64) << (format.bits - 1)
    return np.where(np.isnan(values), format.nan_code or 0, codes).astype(code_dtype(format))


def exactly(source: Encoded, format: Format, name: str, fix: str) -> Encoded:
    """The same values in another format, or an error that names one which it cannot hold."""
    if source.format == format:
        return source
    values = source.binary64()
    result = Encoded(_held_codes(values, format), format)
    kept = result.binary64()
    # The bits are compared too, since a thread that flushes subnormals takes them for zero.
    moved = np.abs(kept).view(np.uint64) != np.abs(values).view(np.uint64)
    unheld = ((kept != values) | moved) & ~(np.isnan(values) & np.isnan(kept))
    if not unheld.any():
        return result
    index, where = first_offender(unheld, name)
    raise InputError(f"{where} is {float(values[index])!r}, which {format.name} cannot hold: {fix}")


def read(x: Any, name: str, format: Format | None = None, argument: str | None = None) -> Encoded:
    """The codes of x, in its dtype's format or the one named by `argument`.

    With a format, an unsigned or void array holds encodings, and any other holds values.
    """
    if type(x) is float and format is None:
        # Such as a norm's eps, which comes with every call. It needs none of the checks.
        return Encoded(np.array(x).view(np.uint64), BINARY64)
    array = as_array(x, name)
    if format is None:
        return _by_dtype(array, name, argument)
    dtype = code_dtype(format)
    if array.dtype.type is np.void and array.dtype.names is None:
        if array.itemsize != dtype.itemsize:
            raise InputError(
                f"{name} has {array.itemsize}-byte elements, but {format.name} takes "
                f"{dtype.itemsize}: check {argument or 'the format'}"
            )
        return from_codes(array.view(dtype), format, name)
    if array.dtype.kind == "u":
        return from_codes(array, format, name)
    if array.dtype.kind == "i" and array.dtype == storage_dtype(format):
        return Encoded(array.view(dtype), format)
    if array.dtype.kind == "i" and array.itemsize == dtype.itemsize < 8 and format not in INTEGERS:
        # PyTorch code often carries encodings in a signed type of the same width.
        raise InputError(
            f"{name} is {array.dtype}, which could hold {format.name} encodings or values: "
            f"use .view('{dtype}') for encodings, or .astype(float) for values"
        )
    fix = f"round it first, with stdmm.convert({name}, {format.name!r})"
    if format == E8M0:
        fix = "give powers of two, or the encodings as uint8"
    return exactly(_by_dtype(array, name, argument), format, name, fix)
