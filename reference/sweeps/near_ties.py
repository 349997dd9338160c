"""Find, in every part of each function's domain, binary32 operands whose result is near a tie.

The hardest operands of a whole function lie in few places, and a library has a formula for each
range. These are written where the suite's generator reads them. They are only chosen here, in
binary64: their results come from the standard.
"""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import special

import stdmm_conformance.generators
from stdmm.arrays.codes import Array
from stdmm.core.functions import FUNCTIONS
from stdmm_conformance.operations import formulas

FOUND = Path(stdmm_conformance.generators.__file__).with_name("near_ties.json")
TRIES, FIRST_TRIES = 1 << 16, 1 << 8
FINE, PARTS = range(127 - 3, 127 + 7), 16
"""The exponent fields of the binades in which formulas change, and into how many each is cut."""
_PRECISE: dict[str, Callable[[Array], Array]] = {
    "erf": special.erf,
    "gelu": lambda x: x * special.ndtr(x),
    "gelu_tanh": lambda x: x * special.expit(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
}


def _parts() -> Iterator[tuple[int, int]]:
    """The first code of each part, and how many it has."""
    for field in (*range(255), *range(256, 511)):
        size = (1 << 23) // (PARTS if field % 256 in FINE else 1)
        yield from ((first, size) for first in range(field << 23, field + 1 << 23, size))


def _offsets(name: str, codes: Array) -> Array:
    """How far each result is above the nearest tie, in steps. NaN where that is not known."""
    x = codes.view(np.float32).astype(np.float64)
    with np.errstate(all="ignore"):
        size = np.abs(_PRECISE[name](x) if name in _PRECISE else formulas.function(name, x))
        offsets = np.ldexp(size, np.minimum(24 - np.frexp(size)[1], 149)) % 1 - 0.5
    return np.where((size < 2.0**128) & (offsets != 0), offsets, np.nan)


def nearest(name: str) -> Iterator[int]:
    """On each side of a tie, in each part in which results come near one."""
    for first, size in _parts():
        # An odd step visits no code twice.
        codes = (first + np.arange(TRIES) * 0x4F1BBD % size).astype(np.uint32)
        if (np.abs(_offsets(name, codes[:FIRST_TRIES])) < 0.25).any():
            offsets = _offsets(name, codes)
            for side in (offsets, -offsets):
                if (side > 0).any():
                    yield int(codes[np.where(side > 0, side, 1).argmin()])


def main() -> None:
    """Rewrite the file."""
    names = [name for name, count in FUNCTIONS.items() if count == 1]
    found = {name: " ".join(f"{code:08x}" for code in nearest(name)) for name in names}
    FOUND.write_text(json.dumps({"version": 1, "functions": found}, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
