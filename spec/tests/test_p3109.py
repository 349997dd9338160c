"""What the annexes say of P3109's projection, against sections 4.7.3 to 4.7.5 of its report 4.0."""

import math
from bisect import bisect_right

import numpy as np
import pytest

import stdmm

MODES = ("rne", "rna", "rtz", "rup", "rdn", "rto", "stochastic")
BITS, RANDOM, WIDTH = 4, 1, 2


def magnitudes(precision, signed):
    """By code, and continued far past the greatest."""
    bias, steps = 2 ** (BITS - precision - signed), 2 ** (precision - 1)
    fields = (divmod(code, steps) for code in range(2**BITS + 4 * steps))
    return [(t / steps + (x > 0)) * 2.0 ** (max(x, 1) - bias) for x, t in fields]


def rounded(x, ladder, mode):
    if math.isinf(x):
        return x
    code = bisect_right(ladder, abs(x)) - 1
    rest = (abs(x) - ladder[code]) / (ladder[code + 1] - ladder[code])
    is_away = {
        "rne": rest > 0.5 or (rest == 0.5 and code % 2 == 1),
        "rna": rest >= 0.5,
        "rtz": False,
        "rup": rest > 0 and x > 0,
        "rdn": rest > 0 and x < 0,
        "rto": rest > 0 and code % 2 == 0,
        "stochastic": int(rest * 2**WIDTH) + RANDOM >= 2**WIDTH,
    }[mode]
    return math.copysign(ladder[code + is_away], x)


def sat_none(r, low, high, mode, signed, extended):
    if low <= r <= high:
        return r
    if r > 0:
        is_held = mode in ("rtz", "rdn") or (mode == "rto" and not signed)
        return math.inf if extended and (math.isinf(r) or not is_held) else high
    if mode in ("rtz", "rup") and math.isfinite(r):
        return low
    return math.nan if not signed else -math.inf if extended else low


def by_the_annex(theirs, r, low, high, mode, signed, extended):
    """Our outcome with `saturate` off: that of SatNone, but for the annex's exceptions."""
    if low <= r <= high:
        return theirs
    if math.isfinite(r) and mode == "rto":
        return high if r > 0 else low
    is_held = math.isfinite(r) and mode in ("rtz", "rdn" if r > 0 else "rup")
    return theirs if extended or is_held else math.nan


@pytest.mark.parametrize("extended", [True, False])
@pytest.mark.parametrize(
    ("precision", "signed"), [(p, s) for s in (True, False) for p in range(1, BITS + 1 - s)]
)
def test_conversion_is_p3109s_projection_but_for_the_stated_differences(
    precision, signed, extended
):
    name = f"binary{BITS}p{precision}{'s' if signed else 'u'}{'e' if extended else 'f'}"
    ladder = magnitudes(precision, signed)
    high = ladder[(2 ** (BITS - 1) - 1 if signed else 2**BITS - 2) - extended]
    low = -high if signed else 0
    between = np.interp(np.arange(0, len(ladder) - 1, 0.25), range(len(ladder)), ladder)
    xs = np.concatenate([between, -between, [math.inf, -math.inf]])
    for mode in MODES:
        random = {"random_bits": np.full(len(xs), RANDOM), "random_width": WIDTH}
        options = {"rounding": mode, **(random if mode == "stochastic" else {})}
        rs, case = [rounded(x, ladder, mode) for x in xs], (low, high, mode, signed, extended)
        expected = {
            True: np.clip(rs, low, high),
            False: [by_the_annex(sat_none(r, *case), r, *case) for r in rs],
        }
        for saturate, values in expected.items():
            codes = stdmm.convert(xs, name, saturate=saturate, engine="reference", **options)
            ours = stdmm.convert(codes, "binary64", x_format=name, engine="reference")
            np.testing.assert_array_equal(ours, values, f"{mode}, saturate {saturate}")
