"""Exhaustive where it is small: a block's sum against the accumulator, at every distance."""

import re
from collections.abc import Iterator

from stdmm_conformance.generators.families.lanes import ALIKE, UNLIKE
from stdmm_conformance.generators.hard import alignment
from stdmm_conformance.generators.hard.parts import Setting, cases_of
from stdmm_conformance.suite.case import Case

SINCE = "1.1"

_IN_ALL_MX = ("gaps", "landings", "subnormal-ties", "levels")
_IN_TF32 = ("two-bits", "gaps", "landings", "special-addends")


def cases() -> Iterator[Case]:
    """The formats of `unit-mx` share an accumulator, so only one of them is exhaustive."""
    lesser = [x for x in ALIKE if x.pair.a in ("mxfp8-e4m3", "mxfp4")]
    yield from cases_of(alignment.KINDS, [x for x in ALIKE if x not in lesser])
    yield from cases_of((x for x in alignment.KINDS if x.name in _IN_ALL_MX), lesser)
    yield from cases_of((x for x in alignment.KINDS if x.name == "depths"), UNLIKE)
    landings = [x for x in alignment.KINDS if x.name == "landings"]
    yield from cases_of(landings, [Setting.of("binary32"), Setting.of("binary32", "exact")])
    fitting = (x for x in alignment.KINDS if x.name in _IN_TF32)
    in_tf32 = cases_of(fitting, [Setting.of("tf32")])
    # It is in no class, and gets only one side of the largest kinds.
    yield from (x for x in in_tf32 if not re.match(r"(two-bits|gaps)/\da", x.id))
