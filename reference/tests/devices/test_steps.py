"""The shared steps, against the profile, conversion and a rational oracle."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import stdmm
from stdmm.arrays.codes import Encoded, to_float
from stdmm.core import operation
from stdmm.core.encoding import decode
from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, E4M3, E5M2, FORMATS
from stdmm.core.operands import Operand
from stdmm.core.rounding import MODES, convert
from stdmm.core.values import finite, multiply
from stdmm.devices import Instruction, catalogue, dot_code, trace
from stdmm.devices.cuts import cut
from stdmm.devices.specials import to_code
from stdmm.devices.tracing import MEANINGS
from stdmm_conformance.hardware.inputs import hard_dots


def cases(a, b, c, count, length):
    dots = hard_dots(np.random.default_rng(length), a, b, c, count, length)
    for x, y, z in zip(*(array.tolist() for array in dots), strict=True):
        yield Operand(a, x), Operand(b, y), z


@pytest.mark.parametrize(("format", "length"), [(BFLOAT16, 16), (BINARY16, 16), (E5M2, 32)])
def test_the_parameters_can_express_the_blocked_profile(format, length):
    window = {"block": length, "group": length, "group_bits": 34, "exponent": "value"}
    rule = Instruction("blocked", (format.name,), zero="positive", **window)
    for a, b, c in cases(format, format, BINARY32, 300, 41):
        expected = operation.element(a, b, operation.Attributes("blocked"), decode(c, BINARY32))
        assert dot_code(rule, a, b, c) == expected


@pytest.mark.parametrize("mode", MODES)
def test_ieee_overflow_and_underflow_agree_with_conversion(mode):
    rule = Instruction("x", ("bfloat16",), accumulator="binary16", rounding=mode, overflow="ieee")
    for a, b, _ in cases(BFLOAT16, BFLOAT16, BINARY16, 400, 1):
        product = multiply(*a.values(range(1)), *b.values(range(1)))
        identity = 0 if mode == "rdn" else 0x8000
        assert dot_code(rule, a, b, identity) == convert(product, BINARY16, mode)


def test_cuts_go_in_their_directions():
    expected = {
        "rtz": [-2, -1, 1, 2, 2],
        "rdn": [-3, -2, 1, 2, 2],
        "rup": [-2, -1, 2, 2, 3],
        "rne": [-2, -1, 2, 2, 2],
        "rna": [-3, -1, 2, 2, 3],
        "rto": [-3, -1, 1, 2, 3],
    }
    for mode, values in expected.items():
        assert [to_float(cut(finite(n, -2), 0, mode)) for n in (-10, -5, 6, 8, 10)] == values


@pytest.mark.parametrize(("name", "length"), [("arm-fp8", 4), ("arm-fp8-mmla", 8)])
def test_arm_fp8_rounds_the_exact_sum_once(name, length):
    rule = stdmm.load_model(name).select(E4M3, E5M2)
    checked = 0
    for a, b, c in cases(E4M3, E5M2, BINARY32, 300, length):
        x, y = (Encoded(np.uint8(side.codes), side.format).binary64() for side in (a, b))
        addend = float(np.uint32(c).view(np.float32))
        if np.isfinite([*x, *y]).all() and abs(addend) < 2.0**127:
            exact = Fraction(addend) + sum(Fraction(p) for p in x * y)
            result = np.uint32(dot_code(rule, a, b, c)).view(np.float32)
            neighbours = np.nextafter(result, np.float32([-np.inf, np.inf]))
            error, *others = (abs(Fraction(float(v)) - exact) for v in (result, *neighbours))
            assert error < min(others) or (error == min(others) and result.view("u4") % 2 == 0)
            checked += 1
    assert checked > 200


def test_the_exponent_rules_put_the_window_in_different_places():
    # 3 · 2^-24 is subnormal in binary16, and its product with 1.5 carries into the next binade.
    a, b = Operand(BINARY16, [0x0003]), Operand(BINARY16, [0x3E00])
    rule = Instruction("x", ("binary16",), alignment_bits=0)
    for change, unit in [
        ({"exponent": "encoded"}, -14),
        ({"exponent": "value"}, -23),
        ({"exponent": "product"}, -22),
        ({"widen": "binary32"}, -23),
        ({"exponent_floor": -5}, -5),
    ]:
        assert [s.unit for s in trace(replace(rule, **change), a, b) if s.name == "cut"] == [unit]


def test_a_trace_gives_exact_values():
    rule = stdmm.load_model("v100").select(BINARY16, BINARY16)
    a = Operand(BINARY16, [0x3C00, 0x0C00])
    steps = {s.name: s for s in trace(rule, a, a, 0x3F000000)}
    assert [to_float(x) for x in steps["products"].values] == [1, 2**-24, 0, 0]
    assert [to_float(x) for x in steps["cut"].values] == [1, 0, 0, 0]
    assert (steps["cut"].indices, steps["cut"].unit) == ((0, 1, 2, 3), -23)
    assert to_float(*steps["round"].values) == 1.5


def test_every_trace_ends_in_the_result():
    seen = set()
    for model in catalogue().values():
        for rule in model.instructions:
            if format := FORMATS.get(rule.operands[0]):
                for a, b, c in cases(format, format, rule.format, 4, rule.span + 1):
                    steps = trace(rule, a, b, c)
                    assert to_code(*steps[-1].values, rule.format) == dot_code(rule, a, b, c)
                    seen |= {step.name for step in steps}
    # No entry of the catalogue has the steps that came with version 2.
    assert seen == set(MEANINGS) - {"sticky", "narrow"}
