"""Reading and writing tensors: .npy, .npz, safetensors, CSV, and numbers given inline.

`FILE:NAME` picks one tensor of a .npz or safetensors file, or a checkpoint's layer with its scales.
Every failure is an `InputError` that names the file, and every write is atomic.
"""

from stdmm_conformance.files.tensors.reading import (
    is_text,
    neighbours,
    read_tensor,
    read_tensors,
    text_files,
)
from stdmm_conformance.files.tensors.writing import (
    check_destination,
    check_scaled_destination,
    write_tensor,
    write_tensors,
)

__all__ = [
    "check_destination",
    "check_scaled_destination",
    "is_text",
    "neighbours",
    "read_tensor",
    "read_tensors",
    "text_files",
    "write_tensor",
    "write_tensors",
]
