"""Reading tensors from files, and from numbers given inline."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from stdmm import BlockScaled, InputError
from stdmm.arrays import checkpoint
from stdmm.arrays.codes import Array
from stdmm.arrays.reading import read, resolve_format
from stdmm.core.formats import Format
from stdmm_conformance.files.tensors import npy, text
from stdmm_conformance.files.tensors.hints import Hints
from stdmm_conformance.files.tensors.sources import (
    CONTAINERS,
    NAMED,
    TEXT,
    Source,
    blaming,
    container,
    is_block_scaled,
    listed,
    locate,
)
from stdmm_conformance.files.terminal import tell


def _pick(names: list[str], name: str | None) -> list[str]:
    if name is None and len(names) == 1:
        return names
    if name is None or name not in names:
        raise InputError(f"it holds {listed(names)}: pick one, as FILE:NAME")
    return [name]


def _in_format(array: Array, format: Format | None, option: str) -> Array:
    if format is not None:
        return read(array, "tensor", format, option).typed()
    if array.dtype.type is np.void:
        raise InputError(
            f"it holds raw {array.itemsize}-byte elements, since NumPy's files do not record "
            f"bfloat16 and smaller formats: name the format with {option}"
        )
    return array


def is_text(source: Source) -> bool:
    """Whether the source is CSV or inline numbers, which carry no format of their own."""
    return text.is_inline(os.fspath(source)) or Path(source).suffix.lower() in TEXT


def text_files(sources: Iterable[str | None]) -> list[str]:
    """Those of the sources that are text files."""
    return [x for x in sources if x and is_text(x) and not text.is_inline(x)]


def neighbours(source: str) -> tuple[Path, str, list[str]] | None:
    """For FILE:NAME, the file, the name, and the names of all its tensors. None is read."""
    if not NAMED.fullmatch(source):
        return None
    path, kind, name = locate(source)
    found: list[str] = []

    def note(names: list[str]) -> list[str]:
        found.extend(names)
        return []

    CONTAINERS[kind](path, note)
    return path, name or "", found


def _layer(source: Source) -> tuple[Path, str] | None:
    """A checkpoint's folder or file and a name, unless that is one of the file's own tensors."""
    folder, _, name = os.fspath(source).rpartition(":")
    if os.path.isdir(folder):
        return Path(folder), name
    found = neighbours(os.fspath(source))
    if found is None or found[0].suffix.lower() != ".safetensors" or found[1] in found[2]:
        return None
    stem = re.sub(r"\[[0-9]+\]$", "", found[1])
    is_layer = any(stem in (x, checkpoint.layer_of(x)) for x in found[2])
    return found[:2] if is_layer else None


def _read_layer(source: Source, path: Path, name: str) -> BlockScaled:
    weight = checkpoint.read_weight(path, name)
    built, tile = weight.built(BlockScaled), " by ".join(map(str, weight.scales.tile))
    tell(source, f"read {built.format} of shape {built.shape}, with a scale for each {tile}")
    if weight.rounded:
        tell(source, weight.rounded)
    return built


def read_tensor(
    source: Source, format: Any = None, option: str = "format", hints: Hints | None = None
) -> Array | BlockScaled:
    """One tensor, in the dtype that `stdmm.convert` gives for its format. It may be read-only.

    Args:
        format: a name. Text is rounded into it; raw and unsigned elements are its encodings; other
            values must fit it exactly. Without it, text must be exact in binary64.
        option: what messages call the way to name the format, such as "--a-format".
        hints: how a text file is laid out.
    """
    with blaming("read", source):
        inline = text.is_inline(os.fspath(source))
        layer = None if inline else _layer(source)
        if os.path.isdir(source) and any(Path(source).glob("*.safetensors")):
            raise InputError("it is a checkpoint's folder: name a layer in it, as FOLDER:LAYER")
        path, kind, name = (Path(), "", None) if inline or layer else locate(source)
        if layer or (kind == ".safetensors" and name is None and is_block_scaled(path)):
            if format is not None:
                raise InputError(f"it is block-scaled, and knows its format: leave out {option}")
        else:
            named = None if format is None else resolve_format(format, option)
            if inline:
                return text.read_inline(os.fspath(source), named, option, hints or Hints())
            if kind in TEXT:
                return text.read_text_matrix(path, named, option, hints or Hints())
            return _read_plain(path, kind, name, named, option)
    return _read_layer(source, *layer) if layer else BlockScaled.load(path)


def _read_plain(
    path: Path, kind: str, name: str | None, format: Format | None, option: str
) -> Array:
    if kind == ".npy":
        return _in_format(npy.read_npy(path), format, option)
    (array,) = CONTAINERS[kind](path, lambda names: _pick(names, name)).values()
    return _in_format(array, format, option)


def read_tensors(path: Source) -> dict[str, Array]:
    """Every tensor of a .npz or safetensors file. Those that lost their dtype come as void."""
    with blaming("read", path):
        return CONTAINERS[container(path)](Path(path), lambda names: names)
