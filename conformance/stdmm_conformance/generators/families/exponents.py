"""Every height: each lane as the leader of its block, and each binade of the accumulator."""

from collections.abc import Iterator

from stdmm_conformance.generators.families.lanes import ALIKE, UNLIKE
from stdmm_conformance.generators.hard import exponents
from stdmm_conformance.generators.hard.parts import Setting, cases_of
from stdmm_conformance.suite.case import Case

SINCE = "1.1"


def cases() -> Iterator[Case]:
    """Mixed pairs share their comparators with the others, and like `tf32` get only the steps."""
    yield from cases_of(exponents.KINDS, ALIKE)
    others = [x for x in UNLIKE if not any(x.pair.scaled)]
    yield from cases_of([exponents.STEPS], [*others, Setting.of("tf32")])
