"""Every stuck-at fault of a netlist, and which of them a set of input patterns shows."""

import ctypes
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_rtl import tools
from stdmm_rtl.netlist import Cell, Netlist, cells

OUTPUT = -1
_SOURCE = Path(__file__).with_name("stuck_at.c")
_BATCH, _PINS = 512, 4


class Fault(NamedTuple):
    """One input pin of a gate, or its `OUTPUT`, held at 0 or 1."""

    gate: int
    pin: int
    value: int


@cache
def _forced(cell: Cell, pin: int, value: int) -> int | None:
    """The output, if this pin's value decides it."""
    rows = range(1 << len(cell.pins))
    outputs = {cell.table >> row & 1 for row in rows if row >> pin & 1 == value}
    return outputs.pop() if len(outputs) == 1 else None


def every_fault(netlist: Netlist) -> Counter[Fault]:
    """Both faults of each port bit and pin. One stands for all that act alike, with a count."""
    outputs = set(netlist.outputs)
    standing: dict[Fault, Fault] = {}
    for number, gate in reversed(list(enumerate(netlist.gates))):
        readers = netlist.readers[number]
        for value in (0, 1):
            fault = Fault(number, OUTPUT, value)
            is_one_wire = len(readers) == 1 and number not in outputs
            standing[fault] = standing[Fault(*readers[0], value)] if is_one_wire else fault
        for pin, value in ((pin, x) for pin in range(len(gate.inputs)) for x in (0, 1)):
            fault, forced = Fault(number, pin, value), _forced(gate.cell, pin, value)
            standing[fault] = fault if forced is None else standing[Fault(number, OUTPUT, forced)]
    return Counter(standing.values())


@cache
def _library() -> Any:
    cases = " ".join(f"case {i}: return {x.formula};" for i, x in enumerate(cells().values()))
    flags = "-O2", "-march=native", "-fPIC", "-shared", "-w", f"-DCELLS={cases}", "-x", "c"

    def make(folder: Path) -> Path:
        tools.run("c++", *flags, _SOURCE, "-o", folder / "out")
        return folder / "out"

    # What "native" means is part of the name, as several machines may share one cache.
    native = tools.run("c++", "-march=native", "-dM", "-E", "-x", "c", "/dev/null")
    name = tools.digest(_SOURCE.read_text(), *flags, native)
    return ctypes.CDLL(str(tools.cached(f"{name}.so", make)))


@lru_cache(maxsize=1)
def _tables(netlist: Netlist) -> tuple[Array, Array]:
    """The C program's `Gate`s and readers."""
    numbers = {cell: number for number, cell in enumerate(cells().values())}
    outputs, stems = set(netlist.outputs), list(range(len(netlist.gates)))
    for net, readers in reversed(list(enumerate(netlist.readers))):
        if len(readers) == 1 and net not in outputs:
            stems[net] = stems[readers[0][0]]
    rows, start = [], 0
    for net, (gate, readers) in enumerate(zip(netlist.gates, netlist.readers, strict=True)):
        inputs = (*gate.inputs, *[0] * _PINS)[:_PINS]
        cell, end = -1 if gate.cell is None else numbers[gate.cell], start + len(readers)
        rows.append((cell, *inputs, stems[net], net in outputs, start, end))
        start = end
    pins = [pin for readers in netlist.readers for pin in readers]
    return np.array(rows, np.int32), np.array(pins, np.int32)


class Simulated(NamedTuple):
    """The first pattern that shows each fault that any does, and each pattern's right outputs."""

    shown: dict[Fault, int]
    outputs: Array
    disturbed: Array
    """The nets that some fault changes, less those before its first fork."""


def simulate(netlist: Netlist, faults: Iterable[Fault], patterns: Array) -> Simulated:
    """`patterns` has one or more rows, each with a bit for each of `netlist.ports`."""
    gates, readers = _tables(netlist)
    stems = gates[:, 1 + _PINS]
    ordered = sorted(faults, key=lambda fault: stems[fault.gate])
    batches, width = -(-len(patterns) // _BATCH), len(netlist.outputs)
    packed = np.empty((batches, len(netlist.ports), _BATCH // 8), np.uint8)
    for number in range(batches):
        rows = patterns.take(range(number * _BATCH, (number + 1) * _BATCH), axis=0, mode="clip")
        packed[number] = np.packbits(rows.T.copy(), axis=1, bitorder="little")
    results = np.empty((batches, width, _BATCH // 8), np.uint8)
    first, disturbed = np.full(len(ordered), -1, np.int64), np.zeros(len(gates), np.uint8)
    arguments = (
        *(gates, len(gates), readers, np.array(ordered, np.int32), len(ordered)),
        *(packed, len(netlist.ports), batches),
        *(np.array(netlist.outputs, np.int32), width, results, first, disturbed),
    )
    if _library().simulate(
        *(ctypes.c_int64(x) if isinstance(x, int) else x.ctypes for x in arguments)
    ):
        raise MemoryError
    bits = np.unpackbits(results, axis=2, bitorder="little").transpose(0, 2, 1).reshape(-1, width)
    shown = {fault: at for fault, at in zip(ordered, first.tolist(), strict=True) if at >= 0}
    return Simulated(shown, bits[: len(patterns)], np.flatnonzero(disturbed))
