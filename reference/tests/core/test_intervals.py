import pytest

from stdmm.core.formats import E4M3, E4M3FNUZ, E5M2FNUZ
from stdmm.core.intervals import Interval, decide, rounded


@pytest.mark.parametrize(("out", "one"), [(E4M3, 0x38), (E4M3FNUZ, 0x40), (E5M2FNUZ, 0x40)])
def test_ends_that_both_overflow_to_nan_decide_nothing_between_them(out, one):
    wide = Interval(-(2**20), 2**20)
    assert decide(wide, out) is None
    assert rounded(lambda bits: wide if bits < 100 else Interval(1, 1), out) == one
    assert decide(Interval(2**19, 2**20), out) == out.nan_code
