"""Each design's Verilog gives the bits of the arithmetic that it stands for."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from stdmm.core.formats import BFLOAT16, BINARY16, E2M1, E3M2, E4M3, E4M3FNUZ, E5M2, E5M2FNUZ
from stdmm_conformance.silicon.checking import Dots, differences, draw
from stdmm_conformance.silicon.designs import COMPARISON, EXACT, SWEEP
from stdmm_rtl.baselines import Cdna3, Hopper
from stdmm_rtl.blocked import UNITS, Blocked
from stdmm_rtl.simulation import Vectors

EXACT_BINARY16 = next(x for x in COMPARISON if (x.operands, x.title) == ("binary16", EXACT))
DESIGNS = {
    **{name: (unit, "blocked") for name, unit in UNITS.items()},
    "hopper-16": (Hopper((BFLOAT16, BINARY16), 16), "nvidia-hopper"),
    "cdna3-16": (Cdna3((BFLOAT16, BINARY16)), "amd-cdna3"),
    "cdna3-8": (Cdna3((E4M3FNUZ, E5M2FNUZ)), "amd-cdna3"),
    "narrow": (SWEEP[0].design, SWEEP[0].arithmetic),
}
# These differ from the others in each lane and not in the tree, so a few lanes are enough.
SHORT = {
    "fixed-point": (Blocked((E4M3, E3M2, E2M1), 8, scaled=True), "blocked"),
    "hopper-8": (Hopper((E4M3, E5M2), 8, window=13), "nvidia-hopper"),
    "blackwell-mx": (Hopper((E4M3, E5M2, E2M1), 8, scaled=True), "nvidia-blackwell-mxf8f6f4"),
    "exact": (replace(EXACT_BINARY16.design, length=4), EXACT_BINARY16.arithmetic),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_matches_its_arithmetic(simulate, name):
    design, arithmetic = DESIGNS[name]
    assert differences(simulate(design), design.operands, arithmetic, 2000) == 0


@pytest.mark.parametrize("name", SHORT)
def test_a_design_with_fewer_lanes_matches_on_a_short_block(simulate, name):
    design, arithmetic = SHORT[name]
    for a, b in product(design.formats, repeat=2):
        dots = draw(design.operands, a, b, 4000, 1)
        assert (simulate(design).dots(*dots).d == dots.expected(arithmetic)).all()


def test_a_baseline_is_told_from_the_standard(simulate):
    design, _ = DESIGNS["hopper-16"]
    assert differences(simulate(design), design.operands, "blocked", 100) > 0


def test_the_fixed_point_form_is_used_just_where_the_window_never_cuts():
    assert not Blocked((E4M3,), 32).cuts
    assert not SHORT["fixed-point"][0].cuts
    assert Blocked((E4M3,), 32, window=33).cuts
    assert Blocked((E5M2,), 32).cuts


def test_e_is_raised_to_its_top_bit_just_where_that_cuts_nothing():
    # That bit alone is 2^0 in e5m2, whose least product is 2^-32.
    assert Blocked((E5M2,), 32, window=32).cuts_only_high
    assert not Blocked((E5M2,), 32, window=31).cuts_only_high
    assert [x.cuts_only_high for x in UNITS.values()] == [False, True, True]


@pytest.mark.parametrize("name", ["unit-8", "unit-mx"])
def test_every_pair_of_8_bit_codes(simulate, name):
    a, b = np.indices((256, 256), np.uint8).reshape(2, -1, 1)
    scales = np.full_like(a, 127) if UNITS[name].scaled else None
    dots = Dots(Vectors(a, E4M3, scales), Vectors(b, E5M2, scales), np.zeros(len(a), np.uint32))
    assert (simulate(UNITS[name]).dots(*dots).d == dots.expected("blocked")).all()


def test_the_accumulator_at_every_distance_from_a_sum_that_has_cancelled(simulate):
    # The sums are 1, 2 and 3 of the window's last bit, 2^-34, of either sign, and zero.
    small = [0x2E80, 0x2F00, 0x2F40, 0xAE80, 0xAF00, 0xAF40, 0]
    fractions = [0, 1, 2, 0x400000, 0x400001, 0x7FFFFE, 0x7FFFFF]
    last, top, fraction = (x.ravel() for x in np.meshgrid(small, range(512), fractions))
    a = np.stack(np.broadcast_arrays(0x3F80, 0xBF80, last), axis=1).astype(np.uint16)
    c = (top << 23 | fraction).astype(np.uint32)
    dots = Dots(Vectors(a, BFLOAT16), Vectors(np.full_like(a, 0x3F80), BFLOAT16), c)
    assert (simulate(UNITS["unit-16"]).dots(*dots).d == dots.expected("blocked")).all()
