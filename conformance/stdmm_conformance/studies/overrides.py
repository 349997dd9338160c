"""Replacing some of PyTorch's functions while an arithmetic is running."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from stdmm.torch.gradients import Multiply
from stdmm.torch.lowering import attention


class Overrides(TorchFunctionMode):
    """Attention's products go to `multiply`. A replacement gets the function and its arguments."""

    def __init__(
        self, multiply: Multiply, replacements: Mapping[Any, Callable[..., Tensor]]
    ) -> None:
        super().__init__()
        self._multiply, self._replacements = multiply, replacements

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is functional.scaled_dot_product_attention:
            with self:
                return attention(self._multiply, *args, **kwargs or {})
        if func in self._replacements:
            return self._replacements[func](func, *args, **kwargs or {})
        return func(*args, **kwargs or {})
