"""The standard in PyTorch. It has been run on the CPU only, not on a GPU."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "stdmm.torch needs PyTorch, which is not installed: "
        "run pip install '.[torch]' in a checkout of stdmm, or else pip install "
        "'stdmm[torch] @ git+URL' or 'WHEEL[torch]' with the URL or wheel that you installed",
        name="torch",
    )

from stdmm.torch.product import matmul
from stdmm.torch.reduction import all_reduce, all_reduce_hook
from stdmm.torch.reproducing import reproducible
from stdmm.torch.routing import arithmetic

__all__ = ["all_reduce", "all_reduce_hook", "arithmetic", "matmul", "reproducible"]
