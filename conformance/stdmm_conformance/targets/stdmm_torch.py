"""The target `stdmm-torch[:DEVICE]`: `stdmm.torch.matmul`. It has been run on the CPU only."""

from typing import Any

import numpy as np

from stdmm_conformance.targets.base import FunctionTarget, Target, TargetOptions
from stdmm_conformance.targets.torch import torch_device


def open_target(argument: str | None, options: TargetOptions) -> Target:
    """Both profiles on the named device, or on the CPU."""
    device, environment = torch_device(argument)
    from stdmm.torch import matmul
    from stdmm.torch.tensors import ARRAY_DTYPES, from_array, to_array

    def on_device(x: Any) -> Any:
        return from_array(x, device) if isinstance(x, np.ndarray) and x.dtype in ARRAY_DTYPES else x

    def product(*operands: Any, **options: Any) -> Any:
        keywords = {name: on_device(value) for name, value in options.items()}
        return to_array(matmul(*map(on_device, operands), device=device, **keywords))

    return FunctionTarget({"matmul": product}, environment)
