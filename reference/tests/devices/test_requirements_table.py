"""The manual's table is made from parameters. Here each model's behaviour must bear it out."""

import numpy as np
import pytest

from stdmm.core import operation
from stdmm.core.encoding import decode, encode, largest
from stdmm.core.formats import FORMATS
from stdmm.core.operands import Operand
from stdmm.core.values import FINITE, ONE, finite
from stdmm.devices import catalogue, dot_code
from stdmm_conformance.hardware.inputs import hard_dots
from stdmm_conformance.hardware.summary import against_requirements

RULES = [
    pytest.param(rule, FORMATS[names[-1]], id=f"{model.name}-{rule.name}")
    for model in catalogue().values()
    for rule in model.instructions
    if rule.format.bits > 16
    and (names := [name for name in rule.operands if name in FORMATS and FORMATS[name].nan_code])
]


def agrees(rule, format, a, b, c):
    a, b = Operand(format, a), Operand(format, b)
    attributes = operation.Attributes("blocked", rule.format)
    return dot_code(rule, a, b, c) == operation.element(a, b, attributes, decode(c, rule.format))


@pytest.mark.parametrize(("rule", "format"), RULES)
def test_probes_bear_out_the_table(rule, format):
    one, top, sign = encode(ONE, format), encode(largest(format), format), format.sign_mask
    tiny_c = encode(finite(1, rule.format.emin - 1), rule.format)
    # 2^64 squared is beyond binary32, but c brings the sum back into range.
    big = encode(finite(1, 64), format) if format.emin == -126 else one
    lowest = encode(finite(-1, 127), rule.format) if big != one else 0
    small = encode(finite(1, -100), format) if big != one else 0
    probes = {
        "FMT-SUBNORMAL": [([1 << format.padding], [top], 0), ([0], [0], tiny_c)],
        "SPC-CANONICAL": [([format.nan_code | sign], [one], 0)],
    }
    cells = against_requirements(rule)
    result = dot_code(rule, Operand(format, [big]), Operand(format, [big]), lowest)
    assert (decode(result, rule.format).kind == FINITE) == cells["SPC-PRODUCT"].meets
    tiny = (Operand(format, [x] * rule.span) for x in (small, (small or one) | sign))
    minus_zero = rule.format.sign_mask
    assert (dot_code(rule, *tiny, minus_zero) != minus_zero) == cells["SPC-ZERO"].meets
    for requirement, inputs in probes.items():
        met = all(agrees(rule, format, *probe) for probe in inputs)
        assert (requirement, met) == (requirement, cells[requirement].meets)


@pytest.mark.parametrize(("rule", "format"), RULES)
def test_no_instruction_conforms(rule, format):
    dots = hard_dots(np.random.default_rng(0), format, format, rule.format, 2000, rule.span)
    inputs = [*zip(*(array.tolist() for array in dots), strict=True)]
    minus_zero = ([0], [encode(ONE, format) | format.sign_mask], rule.format.sign_mask)
    assert not all(agrees(rule, format, *case) for case in [minus_zero, *inputs])
    assert not all(cell.meets for cell in against_requirements(rule).values())
