"""A quantized weight and its scales, as a checkpoint's safetensors files hold them."""

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stdmm.arrays import safetensors_file
from stdmm.arrays.codes import Array, Encoded
from stdmm.arrays.packing import unpack
from stdmm.arrays.reading import exactly, read
from stdmm.arrays.scaled_file import Built
from stdmm.arrays.size_limits import checked_shape
from stdmm.arrays.tiles import Tiled, scale_names, tiled
from stdmm.core.errors import InputError
from stdmm.core.formats import BINARY32, E4M3, E8M0, MXINT8_ELEMENT, SCALABLE
from stdmm.core.scaling import NVFP4, SCALED_FORMATS
from stdmm.files import decode_text

_ELEMENTS = ("", ".weight", ".weight_packed", "_packed", "_blocks", ".blocks", ".qweight")
_STEM = r"(\.weight|\.weight_packed|[._]blocks)$"
_BLOCK_KEYS = ("weight_block_size", "block_structure", "group_size")
_BY_HAND = "unpack it, and pass the arrays to stdmm.BlockScaled"


class Weight(NamedTuple):
    """What `BlockScaled` takes, with blocks along the last axis."""

    elements: Array
    scales: Tiled
    tensor_scale: Any = None
    rounded: str | None = None
    """What had to be rounded, in words."""

    def built(self, build: Callable[..., Built]) -> Built:
        """The result of `build`, which takes the arguments of `BlockScaled`."""
        codes, format, _ = self.scales
        return build(self.elements, codes, format.name, tensor_scale=self.tensor_scale)


def _files(path: Path) -> list[Path]:
    """The files to search: every shard, since a weight's scales may lie in another."""
    if path.is_dir():
        return sorted(path.glob("*.safetensors"))
    if shard := re.fullmatch(r"(.*)-\d+(-of-\d+\.safetensors)", path.name):
        pattern = rf"{re.escape(shard[1])}-\d+{re.escape(shard[2])}"
        return sorted({path, *(x for x in path.parent.iterdir() if re.fullmatch(pattern, x.name))})
    return [path]


def layer_of(name: str) -> str:
    """The name by which a tensor of elements is loaded with its scales."""
    return re.sub(_STEM, "", name)


def _stated_sizes(node: Any, is_quantization: bool = False) -> Iterator[int]:
    for key, x in node.items() if isinstance(node, dict) else ():
        if not (is_quantization and key in _BLOCK_KEYS):
            yield from _stated_sizes(x, is_quantization or key == "quantization_config")
        elif x is not None:
            # A tile is a list, or text such as "128x128". -1 stands for a whole row.
            for size in x if isinstance(x, list) else str(x).split("x"):
                if not re.fullmatch(r"(-1|[0-9]{1,9})(\.0)?", str(size)):
                    raise InputError(f"{key} is {x!r:.40} in config.json: give whole numbers")
                yield from [int(float(size))] * (float(size) > 1)


def _block_sizes(path: Path) -> list[int]:
    """The block sizes that config.json states. Two scales over 192 elements may cover 96 or 128."""
    config = (path if path.is_dir() else path.parent) / "config.json"
    if not config.is_file():
        return []
    try:
        document = json.loads(decode_text(config.read_bytes(), "config.json"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"its config.json is no JSON ({error}): copy it again") from None
    return list(_stated_sizes(document))


class _Layer:
    """The tensors of one layer, or of one expert in it."""

    def __init__(self, path: Path, name: str) -> None:
        self.places: dict[str, list[safetensors_file.Entry]] = {}
        for file in _files(path):
            for key, entry in safetensors_file.entries(file).items():
                self.places.setdefault(key, []).append(entry)
        match = re.fullmatch(r"(.*)\[([0-9]{1,9})\]", name, re.DOTALL)
        self.expert = int(match[2]) if match else None
        name = match[1] if match else name
        found = [name + x for x in _ELEMENTS if name + x in self.places]
        if not found:
            raise InputError(f"it has no layer or tensor {name!r:.200}: {self._choices()}")
        self.name = found[0]
        self.shape = self.places[self.name][0].shape
        if self.expert is not None and (len(self.shape) < 3 or self.expert >= self.shape[0]):
            raise InputError(
                f"{self.name!r} has the shape {self.shape}, so it has no expert {self.expert}: "
                "count from 0 along the first of three or more axes"
            )

    def _choices(self) -> str:
        scaled = (x for x in self.places if "scale" in x)
        layers = dict.fromkeys(re.sub(r"(\.weight)?[._]scales?(_inv)?$", "", x) for x in scaled)
        named = [x for x in layers if any(x + y in self.places for y in _ELEMENTS[1:])]
        return f"name one such as {named[0]!r}" if named else "it holds no quantized weight"

    def tensor(self, name: str, is_shared: bool = False) -> Array:
        """The tensor of this name: only the expert's part, unless all experts share it."""
        entry, *others = self.places[name]
        if others:
            raise InputError(f"{name!r} is in {entry.path} and {others[0].path}: name one file")
        is_whole = self.expert is None or is_shared or entry.shape[:1] != self.shape[:1]
        if is_whole and len(entry.shape) > 2 and name == self.name:
            checked_shape(entry.shape, f"{name!r}, whose experts are NAME[0], NAME[1] and so on,")
        return safetensors_file.read_entry(entry, None if is_whole else self.expert)

    def beside(self, suffix: str, is_shared: bool = False) -> Array | None:
        """The tensor with this suffix, if any: `l.weight_zero_point` for `l.weight`."""
        name = self.name.removesuffix("_packed") + suffix
        return self.tensor(name, is_shared) if name in self.places else None

    def scales(self) -> Array:
        """The scales of the blocks."""
        names = scale_names(self.name, list(self.places))
        names = [x for x in names if not x.endswith(("_2", "global_scale"))]
        if not names:
            raise InputError(
                f"{self.name!r} has no scales beside it: name a quantized weight, in the "
                "checkpoint's folder"
            )
        if len(names) > 1:
            raise InputError(f"both {names[0]!r} and {names[1]!r} may be its scales: {_BY_HAND}")
        return self.tensor(names[0])


def _from_words(words: Array, bits: int, length: int) -> Array:
    """compressed-tensors packs integers from a word's low end, each plus half of its range."""
    data = np.ascontiguousarray(words).view(np.uint8)
    data = unpack(data, "uint4").view(np.uint8) if bits == 4 else data
    return data[..., :length].astype(np.int16) - (1 << (bits - 1))


def _integers(layer: _Layer, stored: Array, scales: Array, sizes: list[int]) -> Weight:
    """An integer weight: less its zero point, MXINT8 elements under a scale 64 times as large."""
    zeros, bits = layer.beside("_zero_point"), 8
    if stored.dtype == np.int32:
        shape = layer.beside("_shape", is_shared=True)
        length = int(shape.flat[-1]) if shape is not None and shape.size else 0
        fitting = [x for x in (4, 8) if -(-length * x // 32) == stored.shape[-1]]
        if len(fitting) != 1:
            raise InputError(f"its words do not hold integers of 4 or 8 bits: {_BY_HAND}")
        bits = fitting[0]
        checked_shape((*stored.shape[:-1], length), "the weight")
        stored = _from_words(stored, bits, length)
        if zeros is not None and zeros.dtype == np.int32 and zeros.ndim > 1:
            zeros = _from_words(zeros.mT, bits, stored.shape[-2]).mT
    wide = read(read(scales, "scales").binary64() * 64, "scales")
    scales = exactly(wide, BINARY32, "64 times scales", "check them").typed()
    found = tiled(MXINT8_ELEMENT, stored.shape, scales, -1, None, sizes)
    if zeros is not None and zeros.any():
        if zeros.dtype.kind != "i" or zeros.size != scales.size:
            raise InputError(f"its zero points are not an integer for each scale: {_BY_HAND}")
        spread = tiled(MXINT8_ELEMENT, stored.shape, zeros.astype(np.float32), -1, None, sizes)
        blocks = np.arange(stored.shape[-1]) // spread.format.block
        stored = stored - spread.codes.view(np.float32)[..., blocks]
    if stored.size and not -128 <= stored.min() <= stored.max() <= 127:
        raise InputError("less their zero points, its integers need 9 bits: dequantize it first")
    return Weight(stored.astype(np.int8), found)


def _nvfp4(layer: _Layer, elements: Array, scales: Array) -> Weight:
    """An NVFP4 weight. ModelOpt's tensor scale multiplies, and compressed-tensors' divides."""
    found = tiled(NVFP4.element, elements.shape, scales, -1, NVFP4)
    factor, divisor = layer.beside("_scale_2"), layer.beside("_global_scale")
    given = divisor if factor is None else factor
    if given is None or (factor is not None and divisor is not None):
        raise InputError("NVFP4 needs one of weight_scale_2 and weight_global_scale: add it")
    if given.size != 1:
        raise InputError("it has several tensor scales: name one expert, as NAME[0]")
    value = exactly(read(given, "the tensor scale"), BINARY32, "the tensor scale", "check it")
    if factor is not None:
        return Weight(elements, found, value.typed())
    number = value.typed().reshape(())
    if not 2.0**-126 <= number <= 2.0**126:
        raise InputError(f"its global scale is {number}, which cannot divide: check the file")
    is_exact = np.frexp(number)[0] == 0.5
    note = f"its global scale divides, so 1 / {number} was rounded to binary32"
    return Weight(elements, found, np.float32(1) / number, None if is_exact else note)


def _four_bit(layer: _Layer, elements: Array, scales: Array) -> Weight:
    """An MXFP4 or NVFP4 weight. Only the shapes say which, so they have to fit exactly."""
    scale = E8M0 if scales.dtype == np.uint8 else read(scales, "scales").format
    format = {E4M3: NVFP4, E8M0: SCALED_FORMATS["mxfp4"]}.get(scale)
    if format is None or scales.shape != (
        *elements.shape[:-1],
        format.scale_count(elements.shape[-1]),
    ):
        raise InputError(
            f"{layer.name!r} of shape {layer.shape}, with {scale.name} scales of shape "
            f"{scales.shape}, is neither MXFP4 nor NVFP4: {_BY_HAND}"
        )
    if format == NVFP4:
        return _nvfp4(layer, elements, scales)
    return Weight(elements, tiled(format.element, elements.shape, scales, -1, format))


def _weight(path: Path, name: str) -> Weight:
    layer = _Layer(path, name)
    if layer.name.endswith("qweight") or layer.beside("_g_idx") is not None:
        raise InputError(f"GPTQ's and AWQ's layouts and reordered groups are not read: {_BY_HAND}")
    scales, stored = layer.scales(), layer.tensor(layer.name)
    if stored.ndim < 2:
        raise InputError(f"{layer.name!r} has the shape {stored.shape}: name a layer's weight")
    has_byte_scales = scales.itemsize == 1
    is_packed = stored.dtype == np.uint8 or (stored.dtype == np.int8 and has_byte_scales)
    if not is_packed and stored.dtype in (np.int8, np.int32) and not has_byte_scales:
        weight = _integers(layer, stored, scales, _block_sizes(path))
    elif (zeros := layer.beside("_zero_point")) is not None and zeros.astype(np.float64).any():
        raise InputError("it has zero points, which only integers may: dequantize it first")
    elif is_packed:
        if layer.name.endswith("blocks") and stored.shape[:-1] == scales.shape:
            stored = stored.reshape(*stored.shape[:-2], stored.shape[-2] * stored.shape[-1])
        checked_shape((*stored.shape[:-1], 2 * stored.shape[-1]), "the weight (NAME[0] is a part)")
        weight = _four_bit(layer, unpack(stored, "e2m1"), scales)
    else:
        weight = _floating(layer, read(stored, layer.name), scales, _block_sizes(path))
    if weight.tensor_scale is None and any(
        layer.beside(suffix) is not None for suffix in ("_scale_2", "_global_scale")
    ):
        raise InputError("it has a tensor scale, which only NVFP4 may: pass that as alpha")
    return weight


def _floating(layer: _Layer, elements: Encoded, scales: Array, sizes: list[int]) -> Weight:
    if elements.format not in SCALABLE:
        raise InputError(
            f"{layer.name!r} is {elements.format.name}, which takes no scales: name a weight of "
            "8 bits or fewer"
        )
    if elements.format.bits == 4 and scales.itemsize == 1:
        return _four_bit(layer, elements.typed(), scales)
    if elements.codes.ndim == 2 and scales.shape[1::2] == (1, 1) and scales.ndim == 4:
        scales = scales[:, 0, :, 0]  # ModelOpt keeps the axes that each tile was reduced over.
    shape = elements.codes.shape
    return Weight(elements.codes, tiled(elements.format, shape, scales, -1, None, sizes))


def read_weight(path: str | os.PathLike[str], name: Any) -> Weight:
    """The weight of this layer, in a file or a folder. NAME[3] is one expert of a stack."""
    if not isinstance(name, str):
        raise InputError(f"name is {name!r:.60}: give a layer's name, such as 'layers.0.up_proj'")
    try:
        return _weight(Path(path), name)
    except InputError as error:
        raise InputError(f"cannot load {name!r:.200} from {path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot load {path}: {error.strerror}. Check the path") from None
