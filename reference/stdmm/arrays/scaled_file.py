"""The safetensors file of a `BlockScaled`."""

import os
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from stdmm.arrays.codes import Encoded
from stdmm.arrays.packing import pack, unpack
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY32
from stdmm.core.scaling import scaled_format_named
from stdmm.files import write_atomically

KIND, VERSION = "block-scaled", "1"
TENSORS = ("elements", "scales", "tensor_scale")

Built = TypeVar("Built")


def write(
    path: str | os.PathLike[str],
    elements: Encoded,
    scales: Encoded,
    format: str,
    axis: int,
    tensor_scale: np.float32 | None,
) -> None:
    """Store encodings as plain bytes, which every safetensors reader can open."""
    from safetensors.numpy import save

    packed = elements.format.bits == 4
    tensors = {
        "elements": pack(elements.typed(), axis=axis) if packed else elements.codes,
        "scales": scales.typed() if scales.format == BINARY32 else scales.codes,
    }
    if tensor_scale is not None:
        tensors["tensor_scale"] = np.array([tensor_scale])
    metadata = {
        "stdmm": KIND,
        "version": VERSION,
        "scaled_format": format,
        "axis": str(axis),
        "length": str(elements.codes.shape[axis]),
    }
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    write_atomically(path, save(contiguous, metadata))


def read(path: str | os.PathLike[str], build: Callable[..., Built]) -> Built:
    """Pass the file's contents to `build`, which takes the arguments of `BlockScaled`."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(os.fspath(path), "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("stdmm") != KIND:
                raise InputError(
                    "it was not written by BlockScaled.save. For a checkpoint, give the name of "
                    "a layer too"
                )
            if metadata.get("version") != VERSION:
                raise InputError(
                    f"it has format version {metadata.get('version')}, and this release reads "
                    f"version {VERSION}: upgrade stdmm"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        format, axis = metadata["scaled_format"], int(metadata["axis"])
        element, elements = scaled_format_named(format).element, tensors["elements"]
        if element.bits == 4:
            elements = unpack(elements, element.name, axis=axis, length=int(metadata["length"]))
        scales, tensor_scale = tensors["scales"], tensors.get("tensor_scale")
        return build(elements, scales, format, axis=axis, tensor_scale=tensor_scale)
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot load {path}: {error}. Check the path") from None
    except (SafetensorError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"cannot load {path}: it is truncated or altered ({error!r}). Save or copy it again"
        ) from None
