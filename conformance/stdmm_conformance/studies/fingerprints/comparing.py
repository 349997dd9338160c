"""Computing fingerprints, and comparing them with the published ones."""

import hashlib
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

import stdmm.torch
from stdmm import InputError
from stdmm.core.formats import FORMATS
from stdmm.torch.tensors import TORCH_DTYPES, encoded
from stdmm_conformance.studies.fingerprints import (
    LANGUAGE_MODELS,
    PUBLISHED,
    pretrained,
    ranks,
    training,
)


class Fingerprint(NamedTuple):
    """One way of computing one model in one format."""

    way: str
    sha256: str
    is_published: bool


def digest(tensors: Iterable[Tensor]) -> str:
    """The SHA-256 of the tensors' codes, in row-major order and little-endian."""
    hashed = hashlib.sha256()
    for tensor in tensors:
        codes = encoded(tensor).codes
        hashed.update(codes.astype(f"<u{codes.itemsize}", order="C", copy=False).data)
    return hashed.hexdigest()


def _check_device(device: str) -> None:
    try:
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError) as error:
        reason = " ".join(str(error).split())[:120]
        raise InputError(
            f"--device is {device}: name one that PyTorch can use ({reason})"
        ) from None


def _tensor_parallel(name: str, dtype: torch.dtype, engine: str) -> str:
    with stdmm.torch.reproducible(engine=engine):
        ranks.divide(model := pretrained.load(name, dtype, "cpu"))
        return digest(next(pretrained.ways(name, model))[1])


def fingerprints(
    name: str, format: str, engine: str, device: str, rank_count: int = 0
) -> list[Fingerprint]:
    """Every way's fingerprint. All should be the published one."""
    _check_device(device)
    dtype, published = TORCH_DTYPES[FORMATS[format]], PUBLISHED["fingerprints"][name][format]
    with stdmm.torch.reproducible(engine=engine):
        if name == "training":
            ways = training.ways(dtype, device)
        else:
            model = pretrained.load(name, dtype, device)
            if (weights := digest(x for _, x in sorted(model.named_parameters()))) != published[
                "weights"
            ]:
                raise InputError(
                    f"the weights of {pretrained.MODELS[name][0]} have the SHA-256 {weights}, and "
                    "are not those that were fingerprinted: download them again"
                )
            ways = pretrained.ways(name, model)
        found = [(way, digest(tensors)) for way, tensors in ways]
    if rank_count and name in LANGUAGE_MODELS:
        digests = ranks.on_ranks(rank_count, partial(_tensor_parallel, name, dtype, engine))
        found += [(f"rank {rank} of {rank_count}", x) for rank, x in enumerate(digests)]
    return [Fingerprint(way, sha256, sha256 == published["sha256"]) for way, sha256 in found]
