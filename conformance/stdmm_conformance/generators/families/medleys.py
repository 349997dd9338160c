"""Mixed random data, and random sums that are steered onto ties, for the pairs of like formats."""

from collections.abc import Iterator

from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.hard import medleys, steering
from stdmm_conformance.generators.hard.parts import Setting, cases_of, in_both_profiles
from stdmm_conformance.generators.pairs import FURTHER, IN_CLASSES, MIXED_MX, named
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import LIBRARY_RESULTS

SINCE = "1.1"


def cases() -> Iterator[Case]:
    """The wide formats have the most short products, which take the place of `alignment`."""
    wide = in_both_profiles(named("binary32 binary64"))
    narrow = [x for x in in_both_profiles((*IN_CLASSES, *named("tf32"))) if x not in wide]
    others = [x for x in in_both_profiles((*FURTHER, *MIXED_MX)) if x not in wide + narrow]
    yield from cases_of(medleys.of_size(short=30, block=9, blocks=8), wide)
    yield from cases_of(medleys.of_size(short=12, block=8, blocks=7), narrow)
    yield from cases_of(medleys.of_size(long=3), wide + narrow, most=4)
    blocked = [x for x in wide + narrow if x.profile == "blocked"]
    yield from cases_of(medleys.of_size(segments=5), blocked)
    yield from cases_of(medleys.of_size(short=8, block=6, blocks=5), others, most=4)
    yield from cases_of([medleys.NOTABLES, medleys.WORDS, *steering.KINDS], wide + narrow)
    yield from cases_of([medleys.NOTABLES, medleys.WORDS, *steering.KINDS], others, most=2)
    # With a result that is named there is no c, as in the gemm classes.
    gemm = [Setting.of(x, y, x) for x in ("binary64", *LIBRARY_RESULTS) for y in PROFILES]
    bare = [
        x._replace(name=f"bare-{x.name}") for x in medleys.of_size(short=24, block=12, blocks=8)
    ]
    yield from cases_of(bare, gemm)
    rounded = [
        Setting(x.pair, x.profile, out)
        for x in wide[:2] + narrow
        for out in LIBRARY_RESULTS[1:]
        if not any(x.pair.scaled)
    ]
    yield from cases_of(steering.KINDS, rounded, most=3)
