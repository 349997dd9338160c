"""The programs and the data that the fast engines are measured against."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import torch
from mmasim.amd.sim import MFMA
from mmasim.nv_ptx.sim import MMA, WGMMA, TCGen05MMA

from stdmm.arrays.codes import Array

Work = Callable[[], object]

LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TEXT = (
    "A product of two matrices is a table of sums. Each sum has many terms, and a computer has to "
    "round them somewhere. Two machines that round in different places give different answers, "
    "so a program that was tested on one may behave otherwise on the next. "
)


class Device(NamedTuple):
    """A model of ours, the operands to time it on, and MMA-Sim's unit for it, if it has one."""

    name: str
    format: str
    unit: Callable[[], Any] | None


_MMA = "m16n8k16.f32.bf16.bf16.f32"
_TCGEN05 = "m64n8k32.kind::f8f6f4.f32.e4m3.e4m3"
DEVICES = [
    Device("nvidia-hopper", "bfloat16", partial(WGMMA, "Hopper", "m64n256k16.f32.bf16.bf16")),
    Device("amd-cdna3", "bfloat16", partial(MFMA, "CDNA3", "f32_16x16x16_bf16")),
    Device("nvidia-volta", "binary16", partial(MMA, "Volta", "m8n8k4.f32.f16.f16.f32")),
    Device("nvidia-turing", "binary16", partial(MMA, "Turing", "m16n8k8.f32.f16.f16.f32")),
    Device("nvidia-ampere", "bfloat16", partial(MMA, "Ampere", _MMA)),
    Device("nvidia-ada", "bfloat16", partial(MMA, "Ada Lovelace", _MMA)),
    Device("nvidia-blackwell", "bfloat16", partial(MMA, "Blackwell", _MMA)),
    Device("nvidia-blackwell", "e4m3", partial(TCGen05MMA, "Blackwell", _TCGEN05)),
    Device("amd-cdna1", "bfloat16", partial(MFMA, "CDNA1", "f32_16x16x8bf16")),
    Device("amd-cdna2", "bfloat16", partial(MFMA, "CDNA2", "f32_32x32x8bf16_1k")),
    Device("amd-cdna2-legacy", "bfloat16", partial(MFMA, "CDNA2", "f32_32x32x4bf16")),
    Device("nvidia-hopper-mma", "e4m3", None),
    Device("nvidia-blackwell", "mxfp4", None),
    Device("amd-rdna3", "bfloat16", None),
    Device("amd-rdna4", "bfloat16", None),
]
_DTYPES = {"bfloat16": torch.bfloat16, "binary16": torch.float16, "e4m3": torch.float8_e4m3fn}


def mmasim_tiles(unit: Any, format: str) -> Iterator[tuple[int, Work]]:
    """Ways to run MMA-Sim, each with its number of products: its own tile, and larger ones."""

    def normal(*shape: int) -> Any:
        return torch.randn(shape).to(_DTYPES[format])

    own = normal(unit.m, unit.k), normal(unit.k, unit.n), torch.randn(unit.m, unit.n)
    yield unit.m * unit.n * unit.k, partial(unit, *own)
    for side in (64, 128, 256):
        tile = normal(side, 1, unit.k), normal(1, side, unit.k), torch.randn(side, side)
        yield side * side * unit.k, partial(unit.dpa, *tile)


def torchao_mxfp4(x: Array) -> Work:
    """torchao's quantization of a bfloat16 matrix."""
    from torchao.prototype.mx_formats.mx_tensor import to_mx

    tensor = torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)
    return partial(to_mx, tensor, torch.float4_e2m1fn_x2, 32)


def flint_product(a: Array, b: Array, threads: int) -> Work:
    """FLINT's exact product of the same values, as integers. Converting and rounding are free."""
    import flint

    def integers(x: Array) -> Any:
        values = x.astype(np.float64)
        last_place = np.frexp(values[values != 0])[1].min() - ml_dtypes.finfo(x.dtype).nmant - 1
        rows, columns = x.shape
        return flint.fmpz_mat(rows, columns, list(map(int, np.ldexp(values, -last_place).flat)))

    flint.ctx.threads = threads
    return partial(flint.fmpz_mat.__mul__, integers(a), integers(b))


def model_tensors(tokens: int) -> tuple[Array, Array]:
    """The activations and the weights of a linear layer in a language model, in bfloat16."""
    from transformers import AutoModel, AutoTokenizer

    model = AutoModel.from_pretrained(LANGUAGE_MODEL, dtype=torch.float32)
    ids = AutoTokenizer.from_pretrained(LANGUAGE_MODEL)(_TEXT * 8, return_tensors="pt").input_ids
    layer, seen = model.layers[10].mlp.up_proj, []
    layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0]))
    with torch.no_grad():
        model(ids[:, :tokens])
    x, weights = (t.detach().numpy().astype(ml_dtypes.bfloat16) for t in (seen[0], layer.weight))
    return x, weights
