"""Dividends of few bits over divisors of many, where only the remainder tells a tie from a miss.

A divider that makes as many bits as its dividend has, and a few more, sees none of these misses.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, E2M1, E5M2, UE4M3, Format
from stdmm.core.rounding import MODES
from stdmm.core.scaling import NVFP4
from stdmm_conformance.generators.build import quantize
from stdmm_conformance.generators.hard.functions import question_of
from stdmm_conformance.generators.hard.parts import answered, power, signs, tensor
from stdmm_conformance.generators.hard.thresholds import magnitudes, midpoints
from stdmm_conformance.operations.splitmix import Stream
from stdmm_conformance.suite.case import Case

SINCE = "1.1"

_FAULT = "The remainder of a division is not sticky, or rounds the quotient up."
_NEAR_ONE = {"above": 1 + 2.0**-23, "below": 1 - 2.0**-24}
# A binary32 value has few bits only if it is subnormal.
_UNITS = {BFLOAT16: 1.0, BINARY16: 0.25, E5M2: 2.0, BINARY32: 2.0**-125}


def _quantizations(source: Format, side: str) -> Iterator[Case]:
    """The tensor scale is one step from a power of two, which would put quotients on edges."""
    unit, g = _UNITS[source], _UNITS[source] * _NEAR_ONE[side]
    edges = np.concatenate([magnitudes(E2M1)[1:-1], midpoints(E2M1)[:-1]])
    scales = np.array([[2.0**-9], [3 * 2.0**-8], [1], [13]])
    blocks = {
        "elements": np.resize(edges, NVFP4.block) * scales,
        "scales": 6 * midpoints(UE4M3)[:, None],
    }
    for kind, mode in (("scales", "rne"), *(("elements", mode) for mode in MODES)):
        name = f"{kind}/{side}/{mode}/{source.name}/nvfp4"
        x = tensor(blocks[kind] * unit * signs(Stream(name), blocks[kind].shape), source, "rne")
        question = quantize(x, "nvfp4", rounding=mode, tensor_scale=g)
        yield answered(name, "QNT-NVFP4 QNT-ELEMENT", _FAULT, question)


def _divisions(source: Format) -> Case:
    """For each odd dividend, the binary32 divisors that come nearest to a tie from each side."""
    name = f"divide/{source.name}+binary32/binary32"
    stream, dividends = Stream(name), np.arange(1, 16, 2)[:, None]
    divisors = stream.matrix((len(dividends), 4096), 1 << 23, (1 << 24) - 1) | 1
    past_tie = np.frexp(dividends / divisors)[0] * 2**24 % 1 - 0.5
    # The reciprocal of a small miss is at one end or the other, by its sign.
    nearest = np.argsort(1 / past_tie, kind="stable")[:, [0, 1, 2, -3, -2, -1]]
    y = power(np.take_along_axis(divisors, nearest, axis=1), -60)
    x = power(dividends * signs(stream, y.shape), source.least_exponent)
    question = question_of("divide", BINARY32, tensor(x, source), tensor(y, BINARY32))
    return answered(name, "FN-VALUE", _FAULT, question)


def cases() -> Iterator[Case]:
    """NVFP4's two divisions, and the function `divide`."""
    for source, side in product(_UNITS, _NEAR_ONE):
        yield from _quantizations(source, side)
    yield from map(_divisions, (BINARY32, BFLOAT16, BINARY16))
