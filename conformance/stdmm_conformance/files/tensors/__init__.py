"""Reading and writing tensors: .npy, .npz, safetensors, CSV, and numbers given inline.

`FILE:NAME` picks one tensor of a .npz or safetensors file, or a checkpoint's layer with its scales.
Every failure is an `InputError` that names the file, and every write is atomic.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from stdmm import BlockScaled, InputError
from stdmm.arrays import checkpoint, safetensors_file, scaled_file
from stdmm.arrays.codes import Array
from stdmm.arrays.reading import read, resolve_format
from stdmm.core.formats import Format
from stdmm.files import write_atomically
from stdmm_conformance.files.outputs import check_outputs, reading_back
from stdmm_conformance.files.tensors import npy, text
from stdmm_conformance.files.tensors.hints import Hints, tell

Source = str | os.PathLike[str]

_TEXT = (".csv", ".tsv", ".txt", *text.MEMORY_IMAGES)
_CONTAINERS = {".npz": npy.read_npz, ".safetensors": safetensors_file.read_safetensors}
_NAMED = re.compile(r"(.+?\.(?:npz|safetensors)):(.*)", re.IGNORECASE | re.DOTALL)
_DEFAULT_NAME = "d"


@contextmanager
def _blaming(action: str, source: Source) -> Iterator[None]:
    shown = os.fspath(source)
    shown = shown if len(shown) <= 200 else shown[:200] + "..."
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot {action} {shown}: {error}") from None
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot {action} {shown}: {reason}. Check the path") from None


def _locate(source: Source) -> tuple[Path, str, str | None]:
    """The file, its kind, and the name of a tensor in it."""
    match = _NAMED.fullmatch(os.fspath(source))
    path, name = (Path(match[1]), match[2]) if match else (Path(source), None)
    kinds = (".npy", *_CONTAINERS, *_TEXT)
    if path.suffix.lower() not in kinds:
        raise InputError(
            f"its kind is unknown: give a file that ends in {', '.join(kinds)}; FILE:NAME is for "
            ".npz and .safetensors, and inline numbers go in brackets, as in '[1, 2]'"
        )
    return path, path.suffix.lower(), name


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return (", ".join(map(repr, names[:10])) or "nothing") + more


def _pick(names: list[str], name: str | None) -> list[str]:
    if name is None and len(names) == 1:
        return names
    if name is None or name not in names:
        raise InputError(f"it holds {_listed(names)}: pick one, as FILE:NAME")
    return [name]


def _is_block_scaled(path: Path) -> bool:
    return safetensors_file.read_metadata(path).get("stdmm") == scaled_file.KIND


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
    return text.is_inline(os.fspath(source)) or Path(source).suffix.lower() in _TEXT


def text_files(sources: Iterable[str | None]) -> list[str]:
    """Those of the sources that are text files."""
    return [x for x in sources if x and is_text(x) and not text.is_inline(x)]


def neighbours(source: str) -> tuple[Path, str, list[str]] | None:
    """For FILE:NAME, the file, the name, and the names of all its tensors. None is read."""
    if not _NAMED.fullmatch(source):
        return None
    path, kind, name = _locate(source)
    found: list[str] = []

    def note(names: list[str]) -> list[str]:
        found.extend(names)
        return []

    _CONTAINERS[kind](path, note)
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
    with _blaming("read", source):
        inline = text.is_inline(os.fspath(source))
        layer = None if inline else _layer(source)
        if os.path.isdir(source) and any(Path(source).glob("*.safetensors")):
            raise InputError("it is a checkpoint's folder: name a layer in it, as FOLDER:LAYER")
        path, kind, name = (Path(), "", None) if inline or layer else _locate(source)
        if layer or (kind == ".safetensors" and name is None and _is_block_scaled(path)):
            if format is not None:
                raise InputError(f"it is block-scaled, and knows its format: leave out {option}")
        else:
            named = None if format is None else resolve_format(format, option)
            if inline:
                return text.read_inline(os.fspath(source), named, option, hints or Hints())
            if kind in _TEXT:
                return text.read_text_matrix(path, named, option, hints or Hints())
            return _read_plain(path, kind, name, named, option)
    return _read_layer(source, *layer) if layer else BlockScaled.load(path)


def _read_plain(
    path: Path, kind: str, name: str | None, format: Format | None, option: str
) -> Array:
    if kind == ".npy":
        return _in_format(npy.read_npy(path), format, option)
    (array,) = _CONTAINERS[kind](path, lambda names: _pick(names, name)).values()
    return _in_format(array, format, option)


def _container(path: Source) -> str:
    kind = Path(path).suffix.lower()
    if kind not in _CONTAINERS:
        raise InputError("several tensors need a .npz or .safetensors file")
    return kind


def read_tensors(path: Source) -> dict[str, Array]:
    """Every tensor of a .npz or safetensors file. Those that lost their dtype come as void."""
    with _blaming("read", path):
        return _CONTAINERS[_container(path)](Path(path), lambda names: names)


def write_tensors(
    path: Source, arrays: Mapping[str, Array], metadata: Mapping[str, str] | None = None
) -> None:
    """Replace a .npz or safetensors file. Only safetensors keeps metadata and small dtypes."""
    with _blaming("write", path):
        if _container(path) == ".npz":
            content = npy.npz_bytes(arrays)
        else:
            content = safetensors_file.safetensors_bytes(arrays, metadata)
    write_atomically(path, content)


def check_destination(destination: Source) -> None:
    """Refuse a file that is no fit output, is of unknown kind, or has other tensors to lose."""
    with _blaming("write", destination):
        path, kind, name = _locate(destination)

        if kind in text.MEMORY_IMAGES:
            raise InputError("memory images are only read: write .csv, .npy or .safetensors")

        def refuse_others(names: list[str]) -> list[str]:
            if others := [other for other in names if other != (name or _DEFAULT_NAME)]:
                raise InputError(f"{_listed(others)} in it would be lost: name a new file")
            return []

        if kind in _CONTAINERS and path.is_file() and path.stat().st_size:
            with reading_back():
                _CONTAINERS[kind](path, refuse_others)
    check_outputs([path])


def check_scaled_destination(destination: Source) -> None:
    """The same for a `BlockScaled`, which needs a safetensors file to itself."""
    with _blaming("write", destination):
        path = Path(destination)
        if path.suffix.lower() != ".safetensors" or _NAMED.fullmatch(os.fspath(destination)):
            raise InputError("elements and scales need a file to themselves: name a .safetensors")
        if path.is_file() and path.stat().st_size:
            with reading_back():
                names = list(safetensors_file.entries(path))
                if not _is_block_scaled(path) or set(names) - set(scaled_file.TENSORS):
                    raise InputError(f"{_listed(names)} in it would be lost: name a new file")
    check_outputs([path])


def write_tensor(destination: Source, array: Array, format: Format | None = None) -> None:
    """Write one tensor, in the kind of file that the name says. In a container it is "d".

    Text needs the `format` where the dtype does not say it.
    """
    check_destination(destination)
    path, kind, name = _locate(destination)
    if kind in _CONTAINERS:
        write_tensors(path, {name or _DEFAULT_NAME: array})
    elif kind == ".npy":
        write_atomically(path, npy.npy_bytes(array))
    else:
        separator = "\t" if kind == ".tsv" else ","
        write_atomically(path, text.csv_text(read(array, "it", format), separator))
