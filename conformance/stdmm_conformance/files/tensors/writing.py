"""Writing tensors, without losing any that a file already holds."""

import os
from collections.abc import Mapping
from pathlib import Path

from stdmm import InputError
from stdmm.arrays import safetensors_file, scaled_file
from stdmm.arrays.codes import Array
from stdmm.arrays.reading import read
from stdmm.core.formats import Format
from stdmm.files import write_atomically
from stdmm_conformance.files.outputs import check_outputs, reading_back
from stdmm_conformance.files.tensors import npy, text
from stdmm_conformance.files.tensors.sources import (
    CONTAINERS,
    NAMED,
    Source,
    blaming,
    container,
    is_block_scaled,
    listed,
    locate,
)

_DEFAULT_NAME = "d"


def write_tensors(
    path: Source, arrays: Mapping[str, Array], metadata: Mapping[str, str] | None = None
) -> None:
    """Replace a .npz or safetensors file. Only safetensors keeps metadata and small dtypes."""
    with blaming("write", path):
        if container(path) == ".npz":
            content = npy.npz_bytes(arrays)
        else:
            content = safetensors_file.safetensors_bytes(arrays, metadata)
    write_atomically(path, content)


def check_destination(destination: Source) -> None:
    """Refuse a file that is no fit output, is of unknown kind, or has other tensors to lose."""
    with blaming("write", destination):
        path, kind, name = locate(destination)

        if kind in text.MEMORY_IMAGES:
            raise InputError("memory images are only read: write .csv, .npy or .safetensors")

        def refuse_others(names: list[str]) -> list[str]:
            if others := [other for other in names if other != (name or _DEFAULT_NAME)]:
                raise InputError(f"{listed(others)} in it would be lost: name a new file")
            return []

        if kind in CONTAINERS and path.is_file() and path.stat().st_size:
            with reading_back():
                CONTAINERS[kind](path, refuse_others)
    check_outputs([path])


def check_scaled_destination(destination: Source) -> None:
    """The same for a `BlockScaled`, which needs a safetensors file to itself."""
    with blaming("write", destination):
        path = Path(destination)
        if path.suffix.lower() != ".safetensors" or NAMED.fullmatch(os.fspath(destination)):
            raise InputError("elements and scales need a file to themselves: name a .safetensors")
        if path.is_file() and path.stat().st_size:
            with reading_back():
                names = list(safetensors_file.entries(path))
                if not is_block_scaled(path) or set(names) - set(scaled_file.TENSORS):
                    raise InputError(f"{listed(names)} in it would be lost: name a new file")
    check_outputs([path])


def write_tensor(destination: Source, array: Array, format: Format | None = None) -> None:
    """Write one tensor, in the kind of file that the name says. In a container it is "d".

    Text needs the `format` where the dtype does not say it.
    """
    check_destination(destination)
    path, kind, name = locate(destination)
    if kind in CONTAINERS:
        write_tensors(path, {name or _DEFAULT_NAME: array})
    elif kind == ".npy":
        write_atomically(path, npy.npy_bytes(array))
    else:
        separator = "\t" if kind == ".tsv" else ","
        write_atomically(path, text.csv_text(read(array, "it", format), separator))
