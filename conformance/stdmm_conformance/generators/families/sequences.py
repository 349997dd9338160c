"""Sequences of blocks, of fused products and of scales, in which each step may spoil the next."""

from collections.abc import Iterator

from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.hard import sequences, sums
from stdmm_conformance.generators.hard.parts import Setting, cases_of
from stdmm_conformance.generators.pairs import ALL_PAIRS, IN_CLASSES, PRINCIPAL, named
from stdmm_conformance.suite.case import Case

SINCE = "1.1"


def cases() -> Iterator[Case]:
    """The wide formats have the fused steps in place of the family `alignment`."""
    pairs = (*IN_CLASSES, *named("tf32 binary64"))
    blocked, exact = ([Setting(pair, x) for pair in pairs] for x in ("blocked", "exact"))
    yield from cases_of([sequences.STEPS], blocked)
    # In `exact` segments change nothing.
    yield from cases_of([sequences.STEPS._replace(variants=lambda _: 2)], exact[:4] + exact[6::3])
    yield from cases_of([sequences.FUSED_STEPS, sums.RESTARTS], blocked)
    yield from cases_of(sequences.MULTIPLIERS, blocked + exact)
    yield from cases_of(
        [sequences.SCALE_STEPS],
        [Setting(x, y) for x in ALL_PAIRS for y in PROFILES if x in PRINCIPAL or y == "blocked"],
    )
