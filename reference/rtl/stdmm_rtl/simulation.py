"""The emitted Verilog, compiled by Verilator and driven from arrays."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array
from stdmm.core.formats import Format
from stdmm_rtl import tools
from stdmm_rtl.operands import SCALE_BIAS, Operands
from stdmm_rtl.unit import SLOTS, TOP

_DRIVER = Path(__file__).with_name("driver.cpp")
# Yosys's Verilog leaves operands to be extended, and cases to fall through, as the language allows.
VERILATOR_FLAGS = ("-Wno-lint", "-Wno-UNOPTFLAT", "--x-initial", "unique")
_COMPILER_FLAGS = ("-std=c++17", "-fPIC", "-pthread", "-w")
_FAULTS = {-1: "stopped moving", -2: "changed a result that was waiting", -3: "named a wrong slot"}


class HandshakeError(Exception):
    """The unit broke the rules of its interface."""


def require_tools() -> tuple[str, str]:
    """The versions of Verilator and of the compiler, or else an error that says what to install."""
    return tools.version("verilator"), tools.version("c++")


def _compile(folder: Path, sources: Sequence[Path], *arguments: str | Path) -> Path:
    """The sources as one file, which is far quicker than reading Verilator's headers for each."""
    include = Path(tools.run("verilator", "--getenv", "VERILATOR_ROOT").strip(), "include")
    (folder / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    folders = [f"-I{path}" for path in (".", include, include / "vltstd")]
    tools.run("c++", *_COMPILER_FLAGS, *folders, "all.cpp", *arguments, "-o", "out", folder=folder)
    return folder / "out"


def build(verilog: str, optimise: bool = False) -> Path:
    """A shared library that simulates this Verilog. It is built once, and then found by digest.

    With `optimise`, it takes a few seconds more to build, and runs several times as fast.
    """
    level = "-Og" if optimise else "-O0"
    kit = *require_tools(), *VERILATOR_FLAGS, *_COMPILER_FLAGS

    def make_runtime(folder: Path) -> Path:
        return _compile(folder, [Path("verilated.cpp"), Path("verilated_threads.cpp")], "-c")

    def make(folder: Path) -> Path:
        (folder / "unit.v").write_text(verilog)
        options = "--cc", "--Mdir", ".", "--top-module", TOP, *VERILATOR_FLAGS
        tools.run("verilator", *options, "unit.v", folder=folder)
        sources = [*sorted(folder.glob("*.cpp")), _DRIVER]
        runtime = tools.cached(f"{tools.digest(*kit)}.o", make_runtime)
        return _compile(folder, sources, runtime, "-shared", level)

    return tools.cached(f"{tools.digest(verilog, _DRIVER.read_text(), level, *kit)}.so", make)


class Vectors(NamedTuple):
    """The rows of A, or the columns of B."""

    codes: Array
    """(rows, K)"""
    format: Format
    scales: Array | None = None
    """(rows, blocks)"""


class Outcome(NamedTuple):
    """The results' codes, and the clock cycles from the first block to the last result."""

    d: Array
    cycles: int


class Simulator:
    """A library from `build`, and the operands of the design in it."""

    def __init__(self, library: Path, operands: Operands) -> None:
        self._operands = operands
        self._drive = ctypes.CDLL(str(library)).drive
        self._drive.restype, self._drive.argtypes = ctypes.c_int64, [ctypes.c_void_p]

    def _side(self, side: Vectors, rows: Array, blocks: int) -> list[Array | int]:
        """The fields of the driver's `Side`. Zeros fill the last block."""
        operands, (count, length) = self._operands, side.codes.shape
        codes = np.zeros((count, blocks * operands.length), f"<u{operands.lane_bits // 8}")
        codes[:, :length] = side.codes
        scales = np.full((count, blocks), SCALE_BIAS, np.uint8)
        if side.scales is not None:
            scales[:, : side.scales.shape[1]] = side.scales
        return [codes, scales, rows.astype(np.int64), operands.formats.index(side.format)]

    def dots(
        self,
        a: Vectors,
        b: Vectors,
        c: Array,
        pairs: Sequence[Array] | None = None,
        slots: int = SLOTS,
        stall_seed: int = 0,
    ) -> Outcome:
        """For each code of `c`, a dot product: of rows i and i, or of the rows that `pairs` lists.

        `slots` of them are interleaved. With a `stall_seed`, both ends pause at random.
        """
        a_rows, b_rows = pairs or [np.arange(len(c))] * 2
        # Even with K = 0 one block runs, so that c comes back as a result should (13.1).
        blocks = max(-(-a.codes.shape[1] // self._operands.length), 1)
        block_bytes = self._operands.length * self._operands.lane_bits // 8
        d = np.zeros(len(c), np.uint32)
        fields = [*self._side(a, a_rows, blocks), *self._side(b, b_rows, blocks)]
        fields += [c.astype(np.uint32), d, len(c), blocks, block_bytes, slots, stall_seed]
        job = np.array([x if isinstance(x, int) else x.ctypes.data for x in fields], np.uint64)
        cycles = self._drive(job.ctypes.data)
        if cycles < 0:
            raise HandshakeError(f"the unit {_FAULTS[cycles]}")
        return Outcome(d, cycles)
