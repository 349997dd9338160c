"""Each length of scale block beside each other length and each width of operand, on both sides."""

from collections.abc import Iterator
from itertools import chain, permutations, product

import numpy as np

from stdmm.core.operation import PROFILES
from stdmm_conformance.generators.build import values
from stdmm_conformance.generators.compact import PERIOD
from stdmm_conformance.generators.dots import requirements_for
from stdmm_conformance.generators.hard.parts import (
    Setting,
    answered,
    dense,
    power,
    with_inputs,
)
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import repeated

SINCE = "1.1"

_FAULT = "One operand's scales change at the other's boundaries."
_SCALED = ("nvfp4", "mxfp8-e4m3", "e4m3-binary32-128")
_UNSCALED = ("binary64", "binary32", "tf32", "bfloat16", "e4m3", "int8")
_LINES, _LENGTH = 2, 147


def _case(setting: Setting) -> Case:
    stream, pair, scales = Stream(f"layouts/{setting.name}"), setting.pair, {}
    motifs = [dense(stream, format, (_LINES, PERIOD), 2, 2) for format in pair.formats]
    for side, scaled in zip("ab", pair.scaled, strict=True):
        if scaled is not None:
            # No two neighbours are equal.
            lines, blocks = np.indices((_LINES, scaled.scale_count(_LENGTH)))
            sizes = power(1, (lines + blocks * (1 if side == "a" else 2)) % 5 - 2)
            scales[f"{side}_scales"] = values(sizes if side == "a" else sizes.T, scaled.scale)
    question = setting.of_values(*(repeated(x, (_LINES, _LENGTH)) for x in motifs))
    tested = requirements_for("SCL-LAYOUT FMT-MIXED", pair, setting.profile)
    return answered(setting.name, tested, _FAULT, with_inputs(question, **scales))


def cases() -> Iterator[Case]:
    """One short product for each ordered pair, in each profile."""
    pairs = chain(
        permutations(_SCALED, 2), product(_SCALED, _UNSCALED), product(_UNSCALED, _SCALED)
    )
    for pair, profile in product(pairs, PROFILES):
        yield _case(Setting.of("+".join(pair), profile))
