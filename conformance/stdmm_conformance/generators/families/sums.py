"""Wide but finite sums, in every setting of the library and gemm classes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.core.operation import PROFILES
from stdmm.core.rounding import MODES
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.hard import sums
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    cases_of,
    in_both_profiles,
    with_attributes,
)
from stdmm_conformance.generators.pairs import IN_CLASSES, USUAL
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case

SINCE = "1.1"

_GEMM = ("binary64", "binary32", "bfloat16", "binary16")
GEMM = [Setting.of(name, profile, name) for profile in PROFILES for name in _GEMM]
_LIBRARY = [
    *(Setting.of(name, "exact") for name in ("bfloat16", "binary16", "e4m3", "e5m2")),
    *(Setting.of("binary32", "exact", out) for out in ("bfloat16", "binary16")),
    *(Setting.of(name) for name in ("bfloat16", "e5m2")),
]
_FURTHER = [Setting.of(name, "exact") for name in ("tf32", "mxfp8-e5m2")]


def _swamped() -> Iterator[Case]:
    """Nearest rounding into a narrow result shows the products, and so does a directed one."""
    fault = "Products far below the addend are not sticky."
    names = [pair.name for pair in IN_CLASSES] + ["tf32", "binary64"]
    # In `blocked`, c rightly absorbs them.
    ways = [("c", "exact"), ("bias", "exact"), ("bias", "blocked")]
    for name, (addend, profile), out in product(names, ways, ("bfloat16", "binary16", None)):
        setting = Setting.of(name, profile, out)
        if addend == "c" or out == "bfloat16":
            id = f"swamped/{addend}/{setting.name}"
            stream = Stream(id)
            mode = "rne" if out else stream.choice(MODES[2:])
            question = with_attributes(sums.swamped(stream, setting, addend), rounding=mode)
            tested = requirements_for("OP-EPILOGUE RND-MODE", setting.pair, profile)
            yield answered(id, tested, fault, question)


def _infinities() -> Iterator[Case]:
    """Up to three infinite products, with every mix of signs."""
    rows, signs = np.where(np.tri(3), np.inf, 1), np.array([*product((1, -1), repeat=3)])
    exact = ("bfloat16", "binary16", "tf32", "e5m2", "e5m2+e4m3", "mxfp8-e5m2", *_GEMM[:2])
    for setting in (*(Setting.of(x, "exact") for x in exact), *map(Setting.of, _GEMM[:2])):
        tested = requirements_for("SPC-NAN SPC-INFINITY", setting.pair, setting.profile)
        question = setting.of_values(rows, signs)
        yield answered(f"infinities/{setting.name}", tested, "Infinities are netted.", question)


def cases() -> Iterator[Case]:
    """`blocked` loses the small magnitudes, in just the way that it defines."""
    yield from cases_of(sums.KINDS, [*GEMM, *_LIBRARY])
    ties, layers, *_ = sums.KINDS
    exact = [x for x in (*GEMM, *_LIBRARY) if x.profile == "exact"]
    yield from cases_of([sums.RIPPLES], exact + _FURTHER)
    yield from cases_of([layers], _FURTHER)
    for mode, name in product(MODES[1:], ("bfloat16", "binary64")):
        id = f"ties/{mode}/{name}/exact"
        question = ties.make(Stream(id), Setting.of(name, "exact"), 0)
        yield answered(id, ties.requirements, ties.fault, with_attributes(question, rounding=mode))
    fault = "The sum of the segments keeps only a few magnitudes, or is rounded."
    for variant, name in product((1, 2, 7), ("bfloat16", "binary32")):
        id = f"layers/split-{variant}/{name}/blocked"
        question = layers.make(Stream(id), Setting.of(name), variant)
        yield answered(id, "BLK-SPLIT", fault, with_attributes(question, split=32))
    wide = [x for x in in_both_profiles(USUAL) if x.pair.highest - x.pair.lowest > 30]
    yield from cases_of([sums.TAILS], [*dict.fromkeys(wide + GEMM[2:4])])
    yield from cases_of([sums.FLOODS, sums.SEGMENTS], in_both_profiles(USUAL))
    yield from cases_of([sums.POWERS], [*in_both_profiles(USUAL), *GEMM[2:4], *GEMM[6:]])
    yield from _swamped()
    yield from _infinities()
