"""Where a tensor is: its file, the kind of that file, and its name there."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stdmm import InputError
from stdmm.arrays import safetensors_file, scaled_file
from stdmm_conformance.files.tensors import npy, text

Source = str | os.PathLike[str]

TEXT = (".csv", ".tsv", ".txt", *text.MEMORY_IMAGES)
CONTAINERS = {".npz": npy.read_npz, ".safetensors": safetensors_file.read_safetensors}
NAMED = re.compile(r"(.+?\.(?:npz|safetensors)):(.*)", re.IGNORECASE | re.DOTALL)


@contextmanager
def blaming(action: str, source: Source) -> Iterator[None]:
    """Inside, a failure becomes an `InputError` that names the file."""
    shown = os.fspath(source)
    shown = shown if len(shown) <= 200 else shown[:200] + "..."
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot {action} {shown}: {error}") from None
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot {action} {shown}: {reason}. Check the path") from None


def locate(source: Source) -> tuple[Path, str, str | None]:
    """The file, its kind, and the name of a tensor in it."""
    match = NAMED.fullmatch(os.fspath(source))
    path, name = (Path(match[1]), match[2]) if match else (Path(source), None)
    kinds = (".npy", *CONTAINERS, *TEXT)
    if path.suffix.lower() not in kinds:
        raise InputError(
            f"its kind is unknown: give a file that ends in {', '.join(kinds)}; FILE:NAME is for "
            ".npz and .safetensors, and inline numbers go in brackets, as in '[1, 2]'"
        )
    return path, path.suffix.lower(), name


def listed(names: list[str]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return (", ".join(map(repr, names[:10])) or "nothing") + more


def is_block_scaled(path: Path) -> bool:
    """Whether `BlockScaled.save` wrote this safetensors file."""
    return safetensors_file.read_metadata(path).get("stdmm") == scaled_file.KIND


def container(path: Source) -> str:
    """The kind of a file that has to hold several tensors."""
    kind = Path(path).suffix.lower()
    if kind not in CONTAINERS:
        raise InputError("several tensors need a .npz or .safetensors file")
    return kind
