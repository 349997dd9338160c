"""Converting and quantizing a tensor from a file, by the options of those commands."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

import stdmm
from stdmm import BlockScaled, InputError
from stdmm.arrays.codes import Array
from stdmm.arrays.reading import read, resolve_format
from stdmm.core.formats import Format
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.ops.quantization import quantizable_format
from stdmm_conformance.files import tensors
from stdmm_conformance.files.tensors.hints import hints_for
from stdmm_conformance.files.tensors.product import warn_of_scales
from stdmm_conformance.files.tensors.text import csv_text

Options = Mapping[str, Any]


def _plain(tensor: Array | BlockScaled, flag: str) -> Array:
    if isinstance(tensor, BlockScaled):
        raise InputError(f"{flag} is block-scaled: give a plain tensor")
    return tensor


def _random_bits(bits: Array, is_text: bool) -> Array:
    if not is_text:
        return bits
    if not ((bits >= 0) & (bits < 2.0**63) & (bits == np.floor(bits))).all():
        raise InputError("--random-bits takes whole numbers from 0, and below 2^63 in text")
    return bits.astype(np.int64)


def _arguments(typed: Options) -> dict[str, Any]:
    """Read every tensor, and return the keyword arguments that both functions take."""
    sources = (typed.get(name) for name in ("x", "random_bits", "tensor_scale"))
    hints = hints_for(tensors.text_files(sources), typed)

    def tensor(name: str, format: Any, option: str) -> Array | BlockScaled:
        return tensors.read_tensor(typed[name], format, option, hints.get(typed[name]))

    x = tensor("x", typed["x_format"], "--x-format")
    warn_of_scales(typed["x"], [])
    found = {name: typed[name] for name in ("rounding", "x_format", "random_width", "engine")}
    found["x"] = x.dequantize() if isinstance(x, BlockScaled) else x
    if typed["random_bits"] is not None:
        bits = _plain(tensor("random_bits", None, "the dtype of a .npy file"), "--random-bits")
        found["random_bits"] = _random_bits(bits, tensors.is_text(typed["random_bits"]))
    if typed.get("tensor_scale") is not None:
        format = "binary32" if tensors.is_text(typed["tensor_scale"]) else None
        scale = tensor("tensor_scale", format, "the dtype of a .npy file")
        found["tensor_scale"] = _plain(scale, "--tensor-scale")
    return found


def _print(array: Array, format: Format | None) -> None:
    sys.stdout.write(csv_text(read(array, "the result", format)))


def convert_file(typed: Options, format: str, saturate: bool) -> None:
    """Write or print the converted tensor."""
    if format.strip().lower() in SCALED_FORMATS:
        raise InputError(f"{format} is block-scaled: use stdmm quantize")
    destination, out = resolve_format(format, "FORMAT"), typed["out"]
    if out is not None:
        tensors.check_destination(out)
    result = stdmm.convert(format=format, saturate=saturate, **_arguments(typed))
    if out is None:
        _print(result, destination)
    else:
        tensors.write_tensor(out, result, destination)


def quantize_file(typed: Options, format: str, axis: int, scale_rule: str) -> None:
    """Write the quantized tensor with its scales, or print its values."""
    quantizable_format(format, scale_rule)
    if (out := typed["out"]) is not None:
        tensors.check_scaled_destination(out)
    result = stdmm.quantize(format=format, axis=axis, scale_rule=scale_rule, **_arguments(typed))
    if out is None:
        _print(result.dequantize(), None)
    else:
        result.save(out)
