"""Between tensors and the array interface, bit for bit."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from stdmm.arrays.codes import DTYPES, Array, Encoded, code_dtype
from stdmm.core import formats
from stdmm.core.errors import InputError
from stdmm.torch.bits import SIGNED

FORMATS = {
    torch.float64: formats.BINARY64,
    torch.float32: formats.BINARY32,
    torch.float16: formats.BINARY16,
    torch.bfloat16: formats.BFLOAT16,
    torch.float8_e5m2: formats.E5M2,
    torch.float8_e4m3fn: formats.E4M3,
    torch.float8_e5m2fnuz: formats.E5M2FNUZ,
    torch.float8_e4m3fnuz: formats.E4M3FNUZ,
    torch.int8: formats.INT8,
    torch.uint8: formats.UINT8,
    torch.int32: formats.INT32,
}
TORCH_DTYPES = {format: dtype for dtype, format in FORMATS.items()}
ARRAY_DTYPES = {DTYPES[format]: dtype for dtype, format in FORMATS.items()}


class unrouted:
    """Hide the operations inside from `arithmetic`. A generator would cost thrice as much."""

    def __enter__(self) -> None:
        self._guards = torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch()
        self._guards[0].__enter__()
        self._guards[1].__enter__()

    def __exit__(self, *_: object) -> None:
        self._guards[1].__exit__(None, None, None)
        self._guards[0].__exit__(None, None, None)


def is_dense(x: Tensor) -> bool:
    """Whether it has a shape and strides, unlike a sparse, nested or oneDNN tensor."""
    return x.layout is torch.strided and not x.is_nested


def bits_of(x: Tensor) -> Tensor:
    """The same memory, as signed integers."""
    return x.detach().resolve_neg().view(SIGNED[x.itemsize])


def encoded(x: Tensor) -> Encoded:
    """A tensor's codes, on the host."""
    format = FORMATS[x.dtype]
    return Encoded(bits_of(x).numpy(force=True).view(code_dtype(format)), format)


def from_codes(codes: Array, dtype: torch.dtype, device: torch.device) -> Tensor:
    """A tensor of a new array's codes. On the CPU it takes over the memory."""
    return torch.from_numpy(codes.view(f"i{codes.itemsize}")).to(device).view(dtype).data


def to_array(x: Any, name: str = "a tensor") -> Any:
    """A tensor as a NumPy array. Anything else stays as it is."""
    if not isinstance(x, Tensor):
        return x
    if x.dtype in FORMATS:
        return bits_of(x).cpu().numpy().view(DTYPES[FORMATS[x.dtype]])
    try:
        return x.numpy(force=True)
    except TypeError:
        raise InputError(
            f"{name} has the dtype {x.dtype}, which is no operand format: cast it to one, or "
            "pass scaled data as a stdmm.BlockScaled"
        ) from None


def upload(array: Array, device: Any) -> Tensor:
    """The array's bits as signed integers. An axis that was broadcast is sent once."""
    once = array[(..., *(slice(None) if stride else slice(1) for stride in array.strides))]
    return (
        torch.from_numpy(np.array(once).view(f"i{array.itemsize}")).to(device).expand(array.shape)
    )


def from_array(array: Array, device: Any = "cpu") -> Tensor:
    """An array of a dtype that PyTorch has too, as a new tensor."""
    return upload(array, device).contiguous().view(ARRAY_DTYPES[array.dtype])
