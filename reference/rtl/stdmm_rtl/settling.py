"""Deciding by SAT whether any allowed input shows a stuck-at fault.

Most faults that nothing shows die within a few gates, for a reason that lies close by. So the
solver first sees only a part of the netlist, whose inputs are free and whose outputs all count.
A fault that cannot show there cannot show in the whole.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from heapq import heappop, heappush
from itertools import product
from typing import NamedTuple

from pysat.solvers import Glucose4

from stdmm_rtl.netlist import Cell, Netlist
from stdmm_rtl.stuck_at import OUTPUT, Fault

UNDETECTABLE, UNSETTLED = "undetectable", "unsettled"
Clause = Sequence[int]
"""Net n is the literal n + 1."""


class Reach(NamedTuple):
    """How many gates the solver sees after a fault, how many more that feed those, and how long."""

    after: int
    before: int
    conflicts: int


@cache
def _primes(cell: Cell) -> list[tuple[tuple[int | None, ...], int]]:
    """Each least set of pin values that decides the output, with that output."""
    rows = range(1 << len(cell.pins))

    def outputs(cube: tuple[int | None, ...]) -> set[int]:
        inside = (x for x in rows if all(v in (None, x >> i & 1) for i, v in enumerate(cube)))
        return {cell.table >> row & 1 for row in inside}

    return [
        (cube, min(outputs(cube)))
        for cube in product((0, 1, None), repeat=len(cell.pins))
        if len(outputs(cube)) == 1
        and all(
            value is None or len(outputs((*cube[:i], None, *cube[i + 1 :]))) == 2
            for i, value in enumerate(cube)
        )
    ]


def _defining(cell: Cell, inputs: Sequence[int], output: int) -> Iterator[Clause]:
    for cube, result in _primes(cell):
        pins = [-x if v else x for x, v in zip(inputs, cube, strict=True) if v is not None]
        yield [*pins, output if result else -output]


class Settler:
    """Questions about one netlist, whose inputs have to meet the clauses `allowed`."""

    def __init__(self, netlist: Netlist, allowed: Iterable[Clause]) -> None:
        self._netlist, self._outputs = netlist, set(netlist.outputs)
        self._true = len(netlist.gates) + 1
        self._allowed = [[self._true], *allowed]
        self._definitions = [
            [] if cell is None else list(_defining(cell, [x + 1 for x in inputs], net + 1))
            for net, (cell, inputs) in enumerate(netlist.gates)
        ]

    def _after(self, fault: Fault, count: int) -> list[int]:
        """The shallowest gates that the fault can reach. So none is fed by one left out."""
        found: list[int] = []
        seen, waiting = {fault.gate}, [(0, fault.gate)]
        while waiting and len(found) < count:
            _, net = heappop(waiting)
            found.append(net)
            for reader in {reader for reader, _ in self._netlist.readers[net]} - seen:
                seen.add(reader)
                heappush(waiting, (self._netlist.depths[reader], reader))
        return found

    def _before(self, nets: list[int], count: int) -> tuple[set[int], bool]:
        """These gates and the nearest that feed them, and whether those are all that do."""
        found, waiting = set(nets), deque(nets)
        while waiting and len(found) < len(nets) + count:
            new = [x for x in self._netlist.gates[waiting.popleft()].inputs if x not in found]
            found.update(new)
            waiting += new
        return found, not waiting

    def _faulty(self, fault: Fault, nets: list[int]) -> Iterator[Clause]:
        """A second copy of these gates, through which a difference runs from the fault and out."""
        faulty = {net: self._true + 2 * number + 1 for number, net in enumerate(nets)}
        carries = {net: literal + 1 for net, literal in faulty.items()}
        stuck = self._true if fault.value else -self._true
        yield [carries[fault.gate]]
        for net in nets:
            cell, inputs = self._netlist.gates[net]
            if cell is None or (net, OUTPUT) == fault[:2]:
                yield [faulty[net] if fault.value else -faulty[net]]
            else:
                pins = [faulty.get(x, x + 1) for x in inputs]
                if net == fault.gate:
                    pins[fault.pin] = stuck
                yield from _defining(cell, pins, faulty[net])
            yield [-carries[net], net + 1, faulty[net]]
            yield [-carries[net], -net - 1, -faulty[net]]
            onward = [carries.get(reader) for reader, _ in self._netlist.readers[net]]
            if net not in self._outputs and None not in onward:
                yield [-carries[net], *filter(None, onward)]

    def settle(self, fault: Fault, reach: Reach) -> list[bool] | str:
        """Port bits that show the fault, or UNDETECTABLE, or UNSETTLED within this reach."""
        after = self._after(fault, reach.after)
        seen, is_closed = self._before(after, reach.before)
        clauses = [clause for net in seen for clause in self._definitions[net]]
        clauses += [*self._allowed, *self._faulty(fault, after)]
        # The solver would otherwise spend its time on the nets that no clause mentions.
        numbers: dict[int, int] = {}
        for number, variable in enumerate({abs(x) for clause in clauses for x in clause}, 1):
            numbers[variable], numbers[-variable] = number, -number
        with Glucose4([numbers[x] for x in clause] for clause in clauses) as solver:
            solver.conf_budget(reach.conflicts)
            answer = solver.solve_limited()
            if answer is False:
                return UNDETECTABLE
            if answer is None or not is_closed or len(after) == reach.after:
                return UNSETTLED
            model = set(solver.get_model())
        return [numbers.get(net + 1) in model for net in range(len(self._netlist.ports))]
