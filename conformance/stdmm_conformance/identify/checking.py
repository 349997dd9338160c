"""Checking candidates against the target, on inputs that played no part in choosing them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from stdmm.arrays.codes import code_dtype
from stdmm.devices import Instruction
from stdmm_conformance.hardware import probes
from stdmm_conformance.hardware.setting import Batch, Setting
from stdmm_conformance.identify import neighbours
from stdmm_conformance.identify.blackbox import BlackBox, Observation
from stdmm_conformance.identify.candidates import (
    Arithmetic,
    differ_in_value,
    is_quick,
    result_of,
    tiles_of,
)

# Each K, and its share of the cases in 64ths. Short cases show most; long ones show a split of K.
_LENGTHS = {4: 16, 2: 8, 8: 8, 16: 8, 1: 4, 3: 4, 32: 8, 21: 4, 64: 2, 131: 1.5, 600: 0.5}
_EXAMPLES = 6
_ENOUGH = 24


@dataclass
class Check:
    """How one candidate fared."""

    compared: int = 0
    differing: int = 0
    in_value: int = 0
    """Those that differ in more than the bits of a NaN or the sign of a zero."""
    examples: list[Observation] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.compared > 0 and self.differing == 0

    @property
    def has_right_values(self) -> bool:
        return self.compared > 0 and self.in_value == 0

    def add_misses(self, rule: Instruction, setting: Setting, seen: Iterable[Observation]) -> None:
        """Count the earlier observations that the rule misses: fresh inputs do not undo those."""
        for dot, d in seen:
            if (code := result_of(rule, setting, dot)) != d:
                x, y = np.array([[code], [d]], code_dtype(setting.result))
                self.compared += 1
                self.differing += 1
                self.in_value += int(differ_in_value(x, y, setting)[0])
                self.examples.append(Observation(dot, d))

    def add(self, box: BlackBox, batch: Batch, arithmetic: Arithmetic, got: np.ndarray) -> None:
        """Compare every element of the target's products, or their diagonals if that is slow."""
        rows, columns = box.tiles(len(batch))
        if not is_quick(arithmetic, box.setting):
            rows = columns = np.arange(len(batch))[:, None]
            got = np.diagonal(got, axis1=1, axis2=2).ravel()[: len(batch), None, None]
        predicted = tiles_of(arithmetic, batch, rows, columns)
        places = np.argwhere(predicted != got)
        serious = differ_in_value(predicted[*places.T], got[*places.T], box.setting)
        self.compared += got.size
        self.differing += len(places)
        self.in_value += int(serious.sum())
        if serious.any() or len(self.examples) < _ENOUGH:
            chosen = places[serious] if serious.any() else places
            for tile, i, j in chosen[:: len(chosen) // _EXAMPLES + 1]:
                dot = batch.dot(rows[tile, i], columns[tile, j])
                self.examples.append(Observation(dot, int(got[tile, i, j])))


def _drawn(box: BlackBox, rng: Generator, cases: int) -> Iterator[Batch]:
    for length, share in _LENGTHS.items():
        count = int(cases * share / 64)
        yield from probes.hostile(rng, box.setting, count, box.shape.length or length)


def _telling(box: BlackBox, rule: Instruction, rng: Generator, cases: int) -> Iterator[Batch]:
    dots = neighbours.telling_inputs(rule, box.setting, rng, cases, box.shape.length)
    for length in sorted({len(dot.a.codes) for dot in dots}):
        yield Batch.of(box.setting, [dot for dot in dots if len(dot.a.codes) == length], length)


def check(
    box: BlackBox,
    arithmetics: Iterable[Arithmetic],
    rng: Generator,
    cases: int,
    whole: bool = False,
) -> dict[Arithmetic, Check]:
    """Compare candidates with the target on hard cases: random, aimed, and telling of neighbours.

    Unless `whole`, a candidate is dropped once it has plainly failed.
    """
    checks = {arithmetic: Check() for arithmetic in arithmetics}

    def ask(batches: Iterable[Batch]) -> None:
        for batch in batches:
            alive = [x for x, own in checks.items() if whole or own.in_value < _ENOUGH]
            if not alive:
                return
            got = box.products(batch)
            for arithmetic in alive:
                checks[arithmetic].add(box, batch, arithmetic, got)

    def stands(rule: Instruction) -> bool:
        return checks[rule].has_right_values if whole else checks[rule].passed

    ask(_drawn(box, rng, cases))
    rules = [x for x in checks if isinstance(x, Instruction)]
    for rule in filter(stands, rules):
        ask(probes.aimed_batches(rng, box.setting, rule, cases // 8, box.shape.length))
    # Those that are left agree on all that was asked, so the neighbours of one serve for all.
    for rule in filter(stands, rules):
        ask(_telling(box, rule, rng, cases))
        if stands(rule):
            break
    return checks
