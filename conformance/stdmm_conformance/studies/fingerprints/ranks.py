"""A language model under tensor parallelism, in processes on this machine."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from torch import distributed, multiprocessing, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

_DIVIDED_ALONG_K = ("o_proj", "down_proj", "c_proj")


def _as_linear(layer: Any) -> nn.Linear:
    """GPT-2 has a layer of its own, whose weight is stored transposed."""
    linear = nn.Linear(*layer.weight.shape, device="meta")
    linear.weight, linear.bias = nn.Parameter(layer.weight.T.contiguous()), layer.bias
    return linear


def divide(model: Any) -> None:
    """Share each layer's products between the ranks. Heads need not divide evenly."""
    plan = {}
    for name, layer in list(model.base_model.named_modules()):
        if type(layer).__name__ == "Conv1D":
            model.base_model.set_submodule(name, layer := _as_linear(layer))
        if isinstance(layer, nn.Linear) and name.endswith(_DIVIDED_ALONG_K):
            plan[name] = RowwiseParallel(input_layouts=Replicate())
        elif isinstance(layer, nn.Linear):
            plan[name] = ColwiseParallel(output_layouts=Replicate())
    mesh = init_device_mesh("cpu", (distributed.get_world_size(),))
    parallelize_module(model.base_model, mesh, plan, src_data_rank=None)


def _rank(rank: int, count: int, folder: Path, work: Callable[[], str]) -> None:
    store, patience = (folder / "store").as_uri(), timedelta(minutes=10)
    distributed.init_process_group("gloo", store, patience, count, rank)
    (folder / str(rank)).write_text(work(), encoding="utf-8")
    distributed.destroy_process_group()


def on_ranks(count: int, work: Callable[[], str]) -> list[str]:
    """What each of so many new processes returns."""
    with TemporaryDirectory() as folder:
        multiprocessing.spawn(_rank, (count, Path(folder), work), count)
        return [Path(folder, str(rank)).read_text(encoding="utf-8") for rank in range(count)]
