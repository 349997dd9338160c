"""Deciding by SAT whether any allowed input shows a stuck-at fault.

An input that shows a fault does two things, so a fault is undetectable if no input can do both:

- It carries a difference out of a *window*, which is any set of gates around the fault. Until
  the first difference leaves, all that enters the window is sound.
- It lets an output differ, where only the netlist's *ends* are known: its last gates, and the
  shallow logic that feeds them. This is where a NaN overrules the arithmetic.

The solver may also lack far-off gates that feed the window, which only allows it more inputs.
An input that it finds is simulated. Either that shows the fault, or the window grows to hold the
gates in which the difference died.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import reduce
from heapq import heappop, heappush
from itertools import count
from operator import or_
from typing import NamedTuple

import numpy as np

from stdmm.arrays.codes import Array
from stdmm_rtl.clauses import Clause, Solver, defining
from stdmm_rtl.netlist import Netlist
from stdmm_rtl.stuck_at import OUTPUT, Fault, simulate

UNDETECTABLE, UNSETTLED = "undetectable", "unsettled"
ALL = 1 << 30
_LAST_LEVELS, _VARIANTS, _FLIPS = 6, 512, 8


class Reach(NamedTuple):
    """How much of the netlist the solver sees, and for how long."""

    after: int
    """The gates in the first window."""
    before: int
    """The gates that feed it."""
    conflicts: int
    grown: int = 0
    """The gates that the window may grow to."""


class Settler:
    """Questions about one netlist, whose inputs have to meet the clauses `allowed`."""

    def __init__(self, netlist: Netlist, allowed: Iterable[Clause]) -> None:
        self._netlist, self._outputs, self._allowed = netlist, set(netlist.outputs), list(allowed)
        self._solver, self._rng = Solver(netlist, self._allowed), np.random.default_rng(0)
        last = {net for net, height in enumerate(netlist.heights) if height <= _LAST_LEVELS}
        read, low = {x for net in last for x in netlist.gates[net].inputs}, max(netlist.depths) // 4
        self._shallow, _ = self._before({x for x in read if netlist.depths[x] <= low}, ALL)
        self._last = last - self._shallow
        self._supports = [1 << port for port in range(len(netlist.ports))]
        for gate in netlist.gates[len(netlist.ports) :]:
            self._supports.append(reduce(or_, (self._supports[x] for x in gate.inputs), 0))

    def in_order(self, faults: Iterable[Fault]) -> list[Fault]:
        """Those that depend on the same ports come together, and so share the solver's work."""
        return sorted(faults, key=lambda fault: (self._supports[fault.gate], fault))

    def _after(self, fault: Fault, limit: int, within: set[int] | None = None) -> set[int]:
        """The shallowest gates that the fault can reach."""
        found: set[int] = set()
        seen, waiting = {fault.gate}, [(0, fault.gate)]
        while waiting and len(found) < limit:
            _, net = heappop(waiting)
            if within is None or net in within:
                found.add(net)
                for reader in {reader for reader, _ in self._netlist.readers[net]} - seen:
                    seen.add(reader)
                    heappush(waiting, (self._netlist.depths[reader], reader))
        return found

    def _before(self, nets: set[int], limit: int) -> tuple[set[int], bool]:
        """These gates and the nearest that feed them, and whether those are all that do."""
        found, waiting, gates = set(nets), deque(sorted(nets)), self._netlist.gates
        while waiting and len(found) < len(nets) + limit:
            for net in gates[waiting.popleft()].inputs:
                if net not in found:
                    found.add(net)
                    waiting.append(net)
        return found, not waiting

    def _copy(self, fault: Fault, nets: set[int], faulty: dict[int, int]) -> Iterator[Clause]:
        """These gates with the fault in them. A net that `faulty` lacks is the sound one."""
        stuck = self._solver.true if fault.value else -self._solver.true
        for net in sorted(nets, reverse=True):
            cell, inputs = self._netlist.gates[net]
            if (net, OUTPUT) == fault[:2]:
                yield [faulty[net] if fault.value else -faulty[net]]
            elif cell is not None:
                pins = [faulty.get(x, x + 1) for x in inputs]
                if net == fault.gate:
                    pins[fault.pin] = stuck
                yield from defining(cell, pins, faulty[net])

    def _leaving(self, fault: Fault, window: set[int], new: Iterator[int]) -> Iterator[Clause]:
        """A difference runs from the fault to the window's edge."""
        faulty, carries = ({net: next(new) for net in window} for _ in range(2))
        yield from self._copy(fault, window, faulty)
        for net in sorted(window, reverse=True):
            yield from _differing(carries[net], net + 1, faulty[net])
            onward = [carries.get(reader) for reader, _ in self._netlist.readers[net]]
            if net not in self._outputs and None not in onward:
                yield [-carries[net], *filter(None, onward)]
        yield [carries[fault.gate]]

    def _arriving(self, fault: Fault, new: Iterator[int]) -> Iterator[Clause]:
        """An output differs, if the fault may do anything at all to the gates between the ends."""
        nets = self._after(fault, ALL, self._shallow) | self._last
        read = {x for net in self._last for x in self._netlist.gates[net].inputs} | self._outputs
        faulty = {net: next(new) for net in nets | (read - self._shallow)}
        yield from self._copy(fault, nets, faulty)
        differs = {net: next(new) for net in self._outputs & faulty.keys()}
        for net, literal in differs.items():
            yield from _differing(literal, net + 1, faulty[net])
        yield [-self._solver.true, *differs.values()]

    def _around(self, bits: list[bool]) -> Array:
        """This input, and allowed ones that differ from it in a few bits."""
        rows = np.tile(np.array(bits, np.uint8), (_VARIANTS, 1))
        flipped = self._rng.integers(0, len(bits), (_VARIANTS - 1, _FLIPS))
        rows[np.arange(1, _VARIANTS)[:, None], flipped] ^= 1
        columns, allowed = rows.T.copy(), np.ones(_VARIANTS, bool)
        for clause in self._allowed:
            allowed &= np.any([columns[abs(x) - 1] == (x > 0) for x in clause], axis=0)
        return rows[allowed]

    def _with_readers(self, nets: Iterable[int]) -> set[int]:
        return {reader for net in nets for reader, _ in self._netlist.readers[net]}.union(nets)

    def settle(self, fault: Fault, reach: Reach) -> list[bool] | str:
        """Port bits that show the fault, or UNDETECTABLE, or UNSETTLED within this reach."""
        window, readers = self._after(fault, reach.after), self._netlist.readers
        # The simulator tells of a difference only from its first fork on.
        net = fault.gate
        while len(readers[net]) == 1:
            window.add(net := readers[net][0][0])
        while True:
            seen, is_closed = self._before(window, reach.before)
            new = count(self._solver.true + 1)
            clauses = [*self._arriving(fault, new), *self._leaving(fault, window, new)]
            bits = self._solver.solve(seen | self._shallow | self._last, clauses, reach.conflicts)
            if bits is False:
                return UNDETECTABLE
            if not isinstance(bits, list) or not is_closed or not reach.grown:
                return UNSETTLED
            patterns = self._around(bits)
            for tried in (patterns, patterns[:1]):
                found = simulate(self._netlist, [fault], tried)
                if found.shown:
                    return [bool(bit) for bit in tried[found.shown[fault]]]
                grown = window | self._with_readers(found.disturbed.tolist())
                if len(grown) <= reach.grown:
                    break
            if not len(window) < len(grown) <= reach.grown:
                return UNSETTLED
            window = grown


def _differing(when: int, x: int, y: int) -> list[Clause]:
    return [[-when, x, y], [-when, -x, -y]]
