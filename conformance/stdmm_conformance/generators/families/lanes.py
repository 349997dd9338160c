"""Symmetry: every hard situation in every lane and on both sides, and every pair of lanes."""

from collections.abc import Iterator

from stdmm.core.blocked import block_length
from stdmm_conformance.generators.hard import lanes
from stdmm_conformance.generators.hard.parts import Setting, cases_of
from stdmm_conformance.generators.pairs import ALL_PAIRS
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.classes import TABLE

SINCE = "1.1"

_UNITS = [x for name, x in TABLE["1.0"].items() if name.startswith("unit")]
_PAIRS = [pair for unit in _UNITS for pair in unit.operands]
ALIKE = [Setting.of(a) for a, b in _PAIRS if a == b]
_ALL_KINDS = [*ALIKE, Setting.of("tf32")]
UNLIKE = [Setting.of(f"{a}+{b}") for a, b in _PAIRS if a != b]
_FURTHER = [Setting.of(x) for x in ("e4m3fnuz", "e5m2fnuz", "mxfp6-e3m2", "mxfp6-e2m3", "mxint8")]
_EXACT = [Setting.of(x, "exact") for x in ("e4m3", "e5m2", "e4m3+e5m2", "e5m2+e4m3", "tf32")]
_SCALED = [
    *(Setting.of(x, "exact") for x in ("mxfp8-e4m3", "mxfp8-e5m2", "mxfp4", "nvfp4")),
    *(Setting.of("e4m3-binary32-128", profile) for profile in ("exact", "blocked")),
]


def cases() -> Iterator[Case]:
    """Mixed pairs share their lanes with the others, and get what tells their formats apart."""
    yield from cases_of(lanes.KINDS, _ALL_KINDS)
    yield from cases_of((lanes.CODES, lanes.SPREADS, lanes.SIGNIFICANDS), UNLIKE)
    yield from cases_of((lanes.SPECIALS, lanes.SUBNORMAL_LEADERS, lanes.INFINITIES), UNLIKE)
    yield from cases_of((lanes.CODES, lanes.SPECIALS, lanes.SUBNORMAL_LEADERS), _FURTHER)
    yield from cases_of((lanes.CODES, lanes.SPECIALS, lanes.INFINITIES), _EXACT + _SCALED[:3])
    yield from cases_of([lanes.SCALE_PAIRS], _SCALED)
    narrow = [Setting(x) for x in ALL_PAIRS if block_length(*x.formats) > 1]
    yield from cases_of([lanes.LEADERS], [x for x in narrow if x not in _ALL_KINDS])
