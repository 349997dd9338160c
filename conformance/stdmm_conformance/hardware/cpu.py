"""Building and running the C programs that execute a CPU's bfloat16 instructions."""

import platform
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array
from stdmm_conformance.files.harness import HARNESS
from stdmm_conformance.hardware.inputs import Dots

_UNSUPPORTED = 3
_MACHINES = {"x86": ("x86_64", "amd64"), "arm": ("aarch64", "arm64")}


class Mode(NamedTuple):
    """One way to run a program, and the model that should reproduce it."""

    architecture: str
    feature: str
    model: str
    length: int


MODES = {
    "vdpbf16ps": Mode("x86", "AVX512_BF16", "x86-avx512-bf16", 2),
    "amx": Mode("x86", "AMX-BF16", "x86-amx-bf16", 32),
    "vdpbf16ps-emulated": Mode("x86", "FMA", "x86-avx512-bf16", 2),
    "amx-emulated": Mode("x86", "FMA", "x86-amx-bf16", 32),
    "bfdot": Mode("arm", "FEAT_BF16", "arm-bf16", 2),
    "bfmmla": Mode("arm", "FEAT_BF16", "arm-bf16", 4),
    "bfdot-ebf": Mode("arm", "FEAT_EBF16", "arm-ebf16", 2),
}


def _tool(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise InputError(
            f"running a CPU's instructions needs {name}: install it, or add it to PATH"
        )
    return path


def cpu_name() -> str:
    """What the operating system calls this CPU."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


class CpuProgram:
    """A built program. Arm code runs under QEMU on any other CPU. Close it after use."""

    def __init__(self, name: str, timeout: float = 600) -> None:
        self.name, self.mode, self._timeout = name, MODES[name], timeout
        self._folder = TemporaryDirectory(prefix="stdmm-")
        native = platform.machine().lower() in _MACHINES[self.mode.architecture]
        self.emulated = name.endswith("-emulated") or not native
        self.command: list[str] = []
        if self.mode.architecture == "arm":
            compiler = "cc" if native else "aarch64-linux-gnu-gcc"
            launcher = [] if native else [_tool("qemu-aarch64"), "-cpu", "max"]
            self.command = [*launcher, self._build(compiler, "-static", "-march=armv8.2-a+bf16")]
        elif native:
            self.command = [self._build("cc")]

    def _build(self, compiler: str, *flags: str) -> str:
        source = HARNESS / self.mode.architecture / "bf16_dot.c"
        program = str(Path(self._folder.name) / "bf16_dot")
        command = [_tool(compiler), "-O2", *flags, "-o", program, str(source)]
        built = subprocess.run(command, capture_output=True, text=True, check=False)
        if built.returncode:
            raise InputError(
                f"{compiler} cannot build {source} ({' '.join(built.stderr.split())[:300]}): "
                "use GCC with binutils 2.36 or later, or Clang 12 or later"
            )
        return program

    def run(self, dots: Dots) -> Array:
        """The results' codes. `NotImplementedError` means that the CPU lacks the instruction."""
        lacking = NotImplementedError(
            f"{'this QEMU' if len(self.command) > 1 else 'this CPU'} has no {self.mode.feature}"
        )
        if not self.command:
            raise lacking
        addends = np.ascontiguousarray(dots.c, "<u4")[:, None].view("<u2")
        done = subprocess.run(
            [*self.command, self.name, str(dots.a.shape[1])],
            input=np.hstack([dots.a, dots.b, addends], dtype="<u2").tobytes(),
            capture_output=True,
            timeout=self._timeout,
            check=False,
        )
        if done.returncode == _UNSUPPORTED:
            raise lacking
        done.check_returncode()
        return np.frombuffer(done.stdout, "<u4").reshape(dots.c.shape)

    def close(self) -> None:
        """Remove the program."""
        self._folder.cleanup()
