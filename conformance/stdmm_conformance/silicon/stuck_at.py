"""How many of a unit's stuck-at faults a suite catches."""

import random
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stdmm import InputError
from stdmm.arrays.codes import Array
from stdmm_conformance.silicon.patterns import (
    allowed_inputs,
    bits_of,
    blocks_of,
    hard_blocks,
    patterns_of,
)
from stdmm_conformance.suite.case import Case
from stdmm_rtl.netlist import Netlist
from stdmm_rtl.operands import Operands
from stdmm_rtl.settling import UNDETECTABLE, UNSETTLED, Reach, Settler
from stdmm_rtl.stuck_at import Fault, every_fault, simulate

_NEARBY, _WHOLE = Reach(20, 150, 300), Reach(1 << 30, 1 << 30, 20_000)
_AT_FIRST, _AT_ONCE = 20_000, 250_000
_EXPONENT_FIELD = slice(23, 31)


class Measure(NamedTuple):
    """Numbers of faults, each counted once."""

    caught: int
    missed: int
    """Shown by an input that the suite lacks."""
    undetectable: int
    """Proved to change no result of the class."""
    unshown: int
    """Neither shown by any random input, nor decided by SAT."""

    @property
    def share(self) -> float:
        """The part that is caught, of the faults that some input is known to show."""
        return self.caught / (self.caught + self.missed)


def _shown(netlist: Netlist, faults: Iterable[Fault], patterns: Array, right: Array) -> set[Fault]:
    """The faults that these patterns show. `right` has the bits of their results.

    In a random order most faults fall at once. Those that only an infinity or a NaN sets off are
    slow to simulate, so such patterns are kept together.
    """
    order = np.random.default_rng(0).permutation(len(patterns))
    order = order[np.argsort(right[order, _EXPONENT_FIELD].all(axis=1), kind="stable")]
    shown, outputs = simulate(netlist, faults, patterns[order])
    if not np.array_equal(outputs, right[order]):
        raise InputError("even with no fault the netlist fails the suite: run --target rtl on it")
    return set(shown)


def measure(
    netlist: Netlist, operands: Operands, cases: Iterable[Case], blocks: int, solved: int = 0
) -> Measure:
    """Every fault against the cases of one block. Longer cases could only catch more.

    The survivors meet so many hard random `blocks`, and SAT on the gates that are near them. Of the
    rest, a random `solved` meet SAT on the whole netlist.
    """
    single = [x for x in cases if 0 < x.question.length("K") <= operands.length]
    single = [x for x in single if x.question.length("M") * x.question.length("N")]
    if not single:
        raise InputError("no case of this class has just one block: choose another suite")
    counts, known = every_fault(netlist), [blocks_of(x, operands) for x in single]
    right = bits_of(np.concatenate([x.expected["d"].ravel() for x in single]), 32)
    left = counts.keys() - _shown(netlist, counts, patterns_of(netlist, operands, known), right)

    def shown_at_random(faults: set[Fault], count: int, seed: int) -> set[Fault]:
        patterns = patterns_of(netlist, operands, hard_blocks(operands, known, count, seed))
        return _shown(netlist, faults, patterns, simulate(netlist, (), patterns).outputs)

    # A few blocks spare the solver the easy faults, and it spares the other blocks many more.
    missed = shown_at_random(left, min(blocks, _AT_FIRST), 0)
    settler = Settler(netlist, allowed_inputs(netlist, operands))
    proved = {fault for fault in left - missed if settler.settle(fault, _NEARBY) == UNDETECTABLE}
    for done in range(_AT_FIRST, blocks, _AT_ONCE):
        missed |= shown_at_random(left - proved - missed, min(blocks - done, _AT_ONCE), done)
    rest = sorted(left - proved - missed)
    for fault in random.Random(0).sample(rest, min(solved, len(rest))):
        if (found := settler.settle(fault, _WHOLE)) != UNSETTLED:
            (proved if found == UNDETECTABLE else missed).add(fault)
    others = [sum(counts[x] for x in part) for part in (missed, proved, left - proved - missed)]
    return Measure(counts.total() - sum(others), *others)
