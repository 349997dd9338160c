import random
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from stdmm.core.encoding import decode
from stdmm.core.formats import BFLOAT16, BINARY16, BINARY32, E2M1, E4M3, E5M2, INT8
from stdmm_proofs.tightness import error_over_bound, near_worst_cases
from stdmm_proofs.widths import accumulator_width


def test_near_worst_cases_come_within_two_percent_of_the_bounds():
    ratios = [row.error_over_bound for row in near_worst_cases()]
    assert min(ratios) > 0.98
    assert max(ratios) <= 1


@pytest.mark.parametrize("profile", ["exact", "blocked"])
@pytest.mark.parametrize("format", [BINARY16, E5M2, BFLOAT16], ids=lambda format: format.name)
def test_random_inputs_stay_within_the_bounds(profile, format):
    rng = random.Random(4)

    def draw(format):
        # The lower half of the range reaches underflow, and never overflows.
        code = rng.randrange(format.largest_rank // 2) + rng.choice([0, format.sign_mask])
        return decode(code, format)

    for length in (1, 17, 100, 257):
        a, b = ([draw(format) for _ in range(length)] for _ in "ab")
        assert error_over_bound(profile, format, a, b, draw(BINARY32)) <= 1


@pytest.mark.parametrize(
    ("format", "dtype"),
    [(E4M3, ml_dtypes.float8_e4m3fn), (E2M1, ml_dtypes.float4_e2m1fn), (BINARY16, np.float16)],
)
@pytest.mark.parametrize("length", [1, 33, 4096])
def test_a_width_holds_the_largest_sum_and_one_bit_fewer_does_not(format, dtype, length):
    limits = ml_dtypes.finfo(dtype)
    units = length * 128 * Fraction(float(limits.max)) / Fraction(float(limits.smallest_subnormal))
    width = accumulator_width(format.name, INT8.name, length)
    assert 2 ** (width - 2) <= units < 2 ** (width - 1)
