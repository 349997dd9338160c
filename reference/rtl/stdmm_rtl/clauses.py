"""A netlist's gates as clauses, in a SAT solver that keeps what it learns between questions."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product

from pysat.solvers import Cadical195

from stdmm_rtl.netlist import Cell, Netlist

Clause = Sequence[int]
"""Net n is the literal n + 1."""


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


def defining(cell: Cell, inputs: Sequence[int], output: int) -> Iterator[Clause]:
    """The clauses of one gate."""
    for cube, result in _primes(cell):
        pins = [-x if v else x for x, v in zip(inputs, cube, strict=True) if v is not None]
        yield [*pins, output if result else -output]


class _Numbers(dict[int, int]):
    """The solver's literals, given out on first use, as it spends time on any that are unused."""

    last = 0

    def __missing__(self, literal: int) -> int:
        self.last += 1
        self[abs(literal)], self[-abs(literal)] = self.last, -self.last
        return self[literal]


class Solver:
    """It holds the clauses `allowed`, and the sound gates that recent questions needed.

    The literal `true` comes after those of the nets. All that are greater last for one question.
    """

    def __init__(self, netlist: Netlist, allowed: Iterable[Clause]) -> None:
        self.true, self._ports = len(netlist.gates) + 1, len(netlist.ports)
        self._allowed = [[self.true], *allowed]
        self._definitions = [
            [] if cell is None else list(defining(cell, [x + 1 for x in inputs], net + 1))
            for net, (cell, inputs) in enumerate(netlist.gates)
        ]
        self._restart()

    def _restart(self) -> None:
        self._solver, self._numbers, self._held = Cadical195(), _Numbers(), set[int]()
        self._add(self._allowed)

    def _add(self, clauses: Iterable[Clause], *unless: int) -> None:
        numbers, add = self._numbers, self._solver.add_clause
        for clause in clauses:
            add([*unless, *[numbers[x] for x in clause]])

    def solve(
        self, gates: set[int], clauses: list[Clause], conflicts: int
    ) -> list[bool] | bool | None:
        """Port bits that meet the gates and clauses, False if none can, or None on giving up."""
        if len(self._held - gates) > len(gates) or self._numbers.last > 20 * len(gates) + 20_000:
            self._restart()
        for net in sorted(gates - self._held, reverse=True):
            self._add(self._definitions[net])
        self._held |= gates
        numbers = self._numbers
        numbers.last += 1
        asked = numbers.last
        self._add(clauses, -asked)
        self._solver.conf_budget(conflicts)
        answer = self._solver.solve_limited([asked])
        if answer:
            model, ports = self._solver.get_model(), range(1, self._ports + 1)
            answer = [port in numbers and model[numbers[port] - 1] > 0 for port in ports]
        self._solver.add_clause([-asked])
        for own in {abs(x) for clause in clauses for x in clause if abs(x) > self.true}:
            self._solver.add_clause([numbers.pop(-own)])
            del numbers[own]
        return answer
