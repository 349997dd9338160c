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
from stdmm_rtl.settling import ALL, UNDETECTABLE, UNSETTLED, Reach, Settler
from stdmm_rtl.stuck_at import Fault, every_fault, simulate

_NEARBY, _WIDER = Reach(20, 200, 200), Reach(400, 3000, 3000)
_GROWING, _WHOLE = Reach(20, ALL, 2000, grown=400), Reach(20, ALL, 20_000, grown=ALL)
_AT_ONCE = 250_000
_EXPONENT_FIELD = slice(23, 31)


class Measure(NamedTuple):
    """Numbers of faults, each counted once."""

    caught: int
    missed: int
    """Shown by an input that the suite lacks."""
    undetectable: int
    """Proved to change no result of the class."""
    undecided: int
    """Neither shown by any input that was tried, nor proved undetectable."""

    @property
    def share(self) -> float:
        """The part that is caught, of the faults that are not proved undetectable."""
        return self.caught / (self.caught + self.missed + self.undecided)


def _shown(netlist: Netlist, faults: Iterable[Fault], patterns: Array, right: Array) -> set[Fault]:
    """The faults that these patterns show. `right` has the bits of their results.

    In a random order most faults fall at once. Those that only an infinity or a NaN sets off are
    slow to simulate, so such patterns are kept together.
    """
    order = np.random.default_rng(0).permutation(len(patterns))
    order = order[np.argsort(right[order, _EXPONENT_FIELD].all(axis=1), kind="stable")]
    shown, outputs, _ = simulate(netlist, faults, patterns[order])
    if not np.array_equal(outputs, right[order]):
        raise InputError("even with no fault the netlist fails the suite: run --target rtl on it")
    return set(shown)


def measure(
    netlist: Netlist, operands: Operands, cases: Iterable[Case], blocks: int, solved: int = 0
) -> Measure:
    """Every fault against the cases of one block. Longer cases could only catch more.

    The survivors meet so many hard random `blocks`, and SAT in windows of limited size. Of the
    rest, a random `solved` meet SAT in a window that may grow to the whole netlist.
    """
    single = [x for x in cases if 0 < x.question.length("K") <= operands.length]
    single = [x for x in single if x.question.length("M") * x.question.length("N")]
    if not single:
        raise InputError("no case of this class has just one block: choose another suite")
    counts, known = every_fault(netlist), [blocks_of(x, operands) for x in single]
    right = bits_of(np.concatenate([x.expected["d"].ravel() for x in single]), 32)
    left = counts.keys() - _shown(netlist, counts, patterns_of(netlist, operands, known), right)

    settler = Settler(netlist, allowed_inputs(netlist, operands))
    missed, proved = set[Fault](), set[Fault]()

    def settle(faults: Iterable[Fault], reach: Reach) -> None:
        for fault in settler.in_order(faults):
            if (found := settler.settle(fault, reach)) != UNSETTLED:
                (proved if found == UNDETECTABLE else missed).add(fault)

    # The cheapest steps come first, and spare the others most of the faults.
    settle(left, _NEARBY)
    for done in range(0, blocks, _AT_ONCE):
        drawn = hard_blocks(operands, known, min(blocks - done, _AT_ONCE), done)
        patterns = patterns_of(netlist, operands, drawn)
        right = simulate(netlist, (), patterns).outputs
        missed |= _shown(netlist, left - proved - missed, patterns, right)
    for reach in (_WIDER, _GROWING):
        settle(left - proved - missed, reach)
    rest = sorted(left - proved - missed)
    settle(random.Random(0).sample(rest, min(solved, len(rest))), _WHOLE)
    others = [sum(counts[x] for x in part) for part in (missed, proved, left - proved - missed)]
    return Measure(counts.total() - sum(others), *others)
