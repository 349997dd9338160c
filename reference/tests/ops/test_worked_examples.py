"""Answers worked by hand when the standard was designed."""

import ml_dtypes
import numpy as np
import pytest

import stdmm

BF16, H, GAP = ml_dtypes.bfloat16, 1.5 * 2**17, [0] * 15

EXAMPLES = [
    ([2**17, 1, -(2**17)], [2**17, 1, 2**17], {}, 1, 1),
    ([2**18, 1, -(2**18)], [2**17, 1, 2**17], {}, 1, 0),
    ([H, 1, -H], [H, 1, H], {}, 1, 1),
    ([2**18, 1.5, -H], [1.125 * 2**17, 1, H], {}, 1.5, 0),
    ([1, 2**-12], [1, 2**-12], {"c": 2**24}, 2**24 + 2, 2**24 + 2),
    ([4096, 1, *GAP[1:], 1], [4096, 1, *GAP[1:], 1], {}, 2**24 + 2, 2**24),
    ([1, 2**-8, 2**-15], [1, 1, 2**-15], {"out_format": "bfloat16"}, 1 + 2**-7, 1),
    ([2.0**64, 2.0**64], [2.0**64, -(2.0**64)], {}, 0, 0),
    ([2.0**64, *GAP, 2.0**64], [2.0**64, *GAP, -(2.0**64)], {}, 0, np.inf),
    ([-(2**-100)], [2**-100], {}, 0, 0),
]


@pytest.mark.parametrize("engine", ["reference", "auto"])
@pytest.mark.parametrize(("a", "b", "options", "exact", "blocked"), EXAMPLES)
def test_bfloat16_example(a, b, options, exact, blocked, engine):
    for profile, expected in (("exact", exact), ("blocked", blocked)):
        d = stdmm.matmul(
            np.array(a, BF16), np.array(b, BF16), arithmetic=profile, engine=engine, **options
        )
        assert d.tobytes() == np.array(expected, d.dtype).tobytes()


@pytest.mark.parametrize("profile", ["exact", "blocked"])
def test_subnormal_exponents_go_by_value(profile):
    a = np.array([2**-24, 2**-24, -(2**-24)], np.float16)
    b = np.array([2**10, 2**-24, 2**10], np.float16)
    assert stdmm.matmul(a, b, arithmetic=profile) == 2.0**-48
