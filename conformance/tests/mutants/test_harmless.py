"""The numerical part of the reason why five mutants of `series._series` change no result."""

from itertools import count

import gmpy2
import numpy as np
import pytest

from stdmm.core import series
from stdmm_conformance.mutants.mechanical import CORE
from stdmm_proofs import mutants

PRECISIONS = (64, 128, 256, 512)


def term(u, k, bits):
    """Term k of the series for log(1 + u), in units of 2^-bits."""
    return np.exp2((2 * k + 1) * np.log2(u / (2 + u)) + bits + 1) / (2 * k + 1)


def code_at(units, k, bits):
    """That of the binary32 u at which term k is so many units."""
    z = min((units * (2 * k + 1) / 2.0 ** (bits + 1)) ** (1 / (2 * k + 1)), 1 / 3)
    return max(int(np.float32(2 * z / (1 - z)).view(np.uint32)), 1)


def value_of(codes):
    return np.asarray(codes, np.uint32).view(np.float32).astype(float)


def tightest(bits):
    """Each binary32 u below 1 whose terms all lie just under whole units, the last under 1 or 2.

    Any other gains more from its terms' being rounded up than these mutants can lose.
    """
    for k in count(1):
        for last in (1, 2):
            u = value_of(code_at(last, k, bits))
            loss = 3 * (u / (2 + u)) ** 2
            low, high = (code_at(last + x, k, bits) for x in (-loss, loss))
            near = value_of(np.arange(max(low - 1, 1), high + 2))
            gain = np.zeros(near.shape)
            for j in range(k, 0, -1):
                if term(u, j, bits) > 2**25:  # Beyond this, binary64 does not give the fraction.
                    break
                # The offset covers that error, and what a short first term takes from this one.
                gain += (1e-3 - term(near, j, bits)) % 1 - 1e-3
                near, gain = near[gain < loss + 1e-3], gain[gain < loss + 1e-3]
            yield from near[near < 1].tolist()
        if term(1, k, bits) < 0.5:
            return


@pytest.fixture(scope="module")
def suspects():
    return [(u, bits) for bits in PRECISIONS for u in tightest(bits)]


def margins(n, d, bits):
    """How many units each end of the interval lies beyond the true logarithm."""
    found = series._log_near_one(n, d, bits)
    with gmpy2.context(precision=4 * bits):
        true = gmpy2.log(gmpy2.mpfr(n) / d) * 2**bits
        return true - found.low, found.high - true


@pytest.mark.parametrize("id", ["6636c5", "e7f10d", "910b25", "8bf20e", "5c2c45"])
def test_a_narrowed_series_still_encloses_each_logarithm_of_an_exact_operand(id, suspects):
    [mutant] = [x for x in mutants.every(CORE) if x.id == f"series._series/{id}"]
    assert suspects
    with mutants.patched(mutant):
        for u, bits in suspects:
            n, d = u.as_integer_ratio()
            assert min(margins(d + n, d, bits)) > 0, (u, bits)
        assert all(min(margins(2, 1, 64 << n)) > 1 for n in range(8))
