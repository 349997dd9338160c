"""Tensors with no rows or no columns, for the operations other than the product."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from stdmm.core.formats import BFLOAT16, BINARY32, E4M3
from stdmm.core.functions import FUNCTIONS
from stdmm.core.scaling import NVFP4
from stdmm_conformance.generators.build import codes, convert, quantize
from stdmm_conformance.generators.families.functions import CLASS_FORMATS
from stdmm_conformance.generators.hard.blocks import DESTINATIONS
from stdmm_conformance.generators.hard.functions import question_of
from stdmm_conformance.generators.hard.parts import answered
from stdmm_conformance.generators.hard.row_kinds import row_question
from stdmm_conformance.operations.records import functions, rows
from stdmm_conformance.suite.case import Case

SINCE = "1.1"

_FAULT = "An empty tensor is refused, or an early return leaves an output unwritten."


def cases() -> Iterator[Case]:
    """NVFP4 has a tensor scale even then."""
    for shape, source in product(((0, 32), (3, 0)), CLASS_FORMATS):
        x, tail = codes(np.zeros(shape), source), f"{shape[0]}x{shape[1]}/{source.name}"
        yield answered(f"convert/{tail}", "CVT-VALUE", _FAULT, convert(x, E4M3))
        for scaled in DESTINATIONS if source in (BINARY32, BFLOAT16) else ():
            for g in (None, 0.75) if scaled == NVFP4 else [None]:
                question = quantize(x, scaled.name, "floor", "rne", g)
                name = f"quantize/{tail}/{scaled.name}{'/given' * bool(g)}"
                yield answered(
                    name, "QNT-TENSOR" if scaled == NVFP4 else "QNT-ELEMENT", _FAULT, question
                )
        for name in functions.NAMES[::8]:
            question = question_of(name, source, *[x] * FUNCTIONS[name])
            yield answered(f"{name}/{tail}", "FN-VALUE", _FAULT, question)
        for name in rows.NAMES if shape[1] else ():
            question = row_question(name, source, {"x": x})
            yield answered(f"{name}/{tail}", "ROW-VALUE", _FAULT, question)
