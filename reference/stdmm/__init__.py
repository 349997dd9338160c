"""Standard Matrix Multiply: one right answer, to the bit, for every matrix product."""

import importlib
from types import ModuleType

from stdmm import ops
from stdmm.arrays.block_scaled import BlockScaled
from stdmm.arrays.packing import pack, unpack
from stdmm.core import STANDARD_VERSION
from stdmm.core.errors import InputError
from stdmm.devices import load_model
from stdmm.ops.causal import causal_matmul
from stdmm.ops.conversion import convert
from stdmm.ops.product import matmul
from stdmm.ops.quantization import quantize

__version__ = "1.1.0"

__all__ = [
    "STANDARD_VERSION",
    "BlockScaled",
    "InputError",
    "causal_matmul",
    "convert",
    "load_model",
    "matmul",
    "ops",
    "pack",
    "quantize",
    "unpack",
]


def __getattr__(name: str) -> ModuleType:
    """`stdmm.torch`, imported on first use, since PyTorch is optional and slow to load."""
    if name == "torch":
        return importlib.import_module("stdmm.torch")
    raise AttributeError(f"module 'stdmm' has no attribute {name!r}")
