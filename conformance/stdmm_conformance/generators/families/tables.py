"""Every 16-bit operand of each function that has one operand."""

from collections.abc import Iterator
from itertools import product

from stdmm.core.formats import BFLOAT16, BINARY16
from stdmm.core.functions import FUNCTIONS
from stdmm_conformance.generators.hard.functions import question_of
from stdmm_conformance.generators.hard.parts import answered
from stdmm_conformance.operations.records.functions import NAMES
from stdmm_conformance.suite.case import Case
from stdmm_conformance.suite.recipes import ramp

SINCE = "1.1"


def cases() -> Iterator[Case]:
    """One case for each sign, so that a slow target has half as much to do before its time-out."""
    names = [name for name in NAMES if FUNCTIONS[name] == 1]
    for name, format, sign in product(names, (BFLOAT16, BINARY16), ("positive", "negative")):
        x = ramp(format, (128, 256), format.sign_mask * (sign == "negative"), 1)
        question = question_of(name, format, x)
        yield answered(f"{name}/{sign}/{format.name}", "FN-VALUE", "Any wrong entry.", question)
