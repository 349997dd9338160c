"""A sample of every construction, in the pairs and profiles that no other family gives it whole."""

from collections.abc import Iterator

from stdmm_conformance.generators.families.lanes import ALIKE
from stdmm_conformance.generators.hard import alignment, exponents, lanes, sequences, sums
from stdmm_conformance.generators.hard.parts import cases_of, in_both_profiles
from stdmm_conformance.generators.pairs import FURTHER, IN_CLASSES, MIXED_MX, named
from stdmm_conformance.suite.case import Case

SINCE = "1.1"

_ONE_BLOCK = (*lanes.KINDS, *alignment.KINDS, *exponents.KINDS)
_SEVERAL = (*sums.KINDS, sums.RIPPLES, sums.RESTARTS, sequences.STEPS._replace(name="blocks"))


def cases() -> Iterator[Case]:
    """What is hard for a block's adder is hard for an exact one too."""
    first = in_both_profiles((*IN_CLASSES, *named("tf32")))
    rest = [x for x in in_both_profiles((*FURTHER[1:], *MIXED_MX)) if x not in first]
    yield from cases_of(_ONE_BLOCK, [x for x in first if x not in ALIKE], most=3, lines=13)
    yield from cases_of(_SEVERAL, first, most=4, lines=13)
    yield from cases_of(_ONE_BLOCK + _SEVERAL, rest, most=1, lines=9)
