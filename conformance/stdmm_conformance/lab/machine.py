"""Which GPU the machine has, and how the harness is built for it."""

import os
import re
import subprocess
from typing import NamedTuple

from stdmm_conformance.files.harness import HARNESS

# Toolkits are often installed without being put on PATH.
_TOOLKITS = (("CUDA_HOME", "/usr/local/cuda"), ("ROCM_PATH", "/opt/rocm"))
_NVIDIA = ("nvidia-smi", "--query-gpu=compute_cap,name,driver_version", "--format=csv,noheader")
_AMD = ("rocm_agent_enumerator",)
_SECONDS = 30


class Gpu(NamedTuple):
    """Commands that describe it and build the harness, and each `--instruction` that it has."""

    query: tuple[str, ...]
    compiler: str
    build: tuple[str, ...]
    instructions: tuple[str, ...]


def search_path() -> str:
    """PATH, and then the toolkits' own folders."""
    folders = (os.path.join(os.environ.get(name, usual), "bin") for name, usual in _TOOLKITS)
    return os.pathsep.join([os.environ.get("PATH", os.defpath), *folders])


def _listed(command: tuple[str, ...], pattern: str) -> list[str]:
    """The distinct matches in what the command prints. There are none if it cannot be run."""
    environment = os.environ | {"PATH": search_path()}
    try:
        text = subprocess.run(
            command, capture_output=True, timeout=_SECONDS, env=environment
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return list(dict.fromkeys(re.findall(pattern, text.decode(errors="replace"), re.MULTILINE)))


def _build(compiler: str, flags: list[str], source: str, program: str) -> tuple[str, ...]:
    sources = HARNESS / source, *sorted((HARNESS / "gpu").glob("*.cpp"))
    return compiler, "-std=c++17", "-O2", *flags, "-o", program, *map(str, sources)


def find_gpu(program: str) -> Gpu:
    """The build has code for every GPU listed, whichever of them is made visible.

    If none is listed, it is taken to be NVIDIA's, so that the steps record what is missing.
    """
    found = [x.replace(".", "") for x in _listed(_NVIDIA, r"^\s*(\d+\.\d),")]
    if not found and (names := _listed(_AMD, r"^(gfx(?!000)\w+)")):
        flags = [f"--offload-arch={name}" for name in names]
        return Gpu(_AMD, "hipcc", _build("hipcc", flags, "hip/harness.hip", program), ("mfma",))
    # wgmma needs 90a.
    names = [f"{x}a" if x == "90" else x for x in found or ["90"]]
    flags = [f"-gencode=arch=compute_{name},code=sm_{name}" for name in names]
    instructions = ("wgmma", "mma.sync") if "90a" in names else ("mma.sync",)
    return Gpu(_NVIDIA, "nvcc", _build("nvcc", flags, "cuda/harness.cu", program), instructions)
