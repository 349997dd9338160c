"""Formats, rounding and MX quantization against gfloat, and each place where it differs."""

import itertools

import gfloat
import numpy as np
import pytest
from gfloat import Domain, RoundMode, Signedness
from gfloat import formats as known
from naive_bridge import assert_same_values

import stdmm

MODES = {
    "rne": RoundMode.TiesToEven,
    "rna": RoundMode.TiesToAway,
    "rtz": RoundMode.TowardZero,
    "rup": RoundMode.TowardPositive,
    "rdn": RoundMode.TowardNegative,
}
OCP = {
    name: getattr(known, f"format_info_ocp_{name}")
    for name in ("e5m2", "e4m3", "e3m2", "e2m3", "e2m1")
}
OTHERS = {
    "e8m0": known.format_info_ocp_e8m0,
    "mxint8-element": known.format_info_ocp_int8,
}
MX = {
    "mxfp8-e4m3": known.format_info_mxfp8_e4m3,
    "mxfp8-e5m2": known.format_info_mxfp8_e5m2,
    "mxfp6-e3m2": known.format_info_mxfp6_e3m2,
    "mxfp6-e2m3": known.format_info_mxfp6_e2m3,
    "mxfp4": known.format_info_mxfp4_e2m1,
    "mxint8": known.format_info_mxint8,
}


def p3109_formats(bits):
    for sign, domain in itertools.product(Signedness, Domain):
        signed = sign == Signedness.Signed
        for precision in range(1, bits + 1 - signed):
            suffix = ("s" if signed else "u") + ("e" if domain == Domain.Extended else "f")
            yield (
                f"binary{bits}p{precision}{suffix}",
                known.format_info_p3109(bits, precision, sign, domain),
            )


def decoded(codes, name):
    return stdmm.convert(codes, "binary64", x_format=name, engine="reference")


def rounded(x, name, **options):
    result = stdmm.convert(x, name, engine="reference", **options)
    return decoded(result, name) if name.startswith("binary") else result


def values_of(info):
    return gfloat.decode_ndarray(info, np.arange(2**info.k))


def grid(info, parts, most):
    """The format's magnitudes, points between them, and some beyond the largest; either sign."""
    values = values_of(info)
    values = np.unique(np.abs(values[np.isfinite(values)]))
    values = np.append(values, [2 * values[-1] - values[-2], 2 * values[-1], 4 * values[-1]])
    gaps = np.arange(len(values) - 1)
    if len(gaps) > most:
        gaps = np.r_[gaps[: most // 2], gaps[-most // 2 :]]
    points = values[gaps, None] + np.diff(values)[gaps, None] * np.arange(parts) / parts
    return np.append(points, -points) if info.is_signed else points.ravel()


def assert_roundings_agree(name, info, most):
    x = np.append(grid(info, 4, most), np.inf)
    for (mode, theirs), saturate in itertools.product(MODES.items(), (True, False)):
        if saturate or info.num_nans:
            expected = gfloat.round_ndarray(info, x, theirs, saturate)
            assert_same_values(rounded(x, name, rounding=mode, saturate=saturate), expected)


@pytest.mark.parametrize(("name", "info"), (OCP | OTHERS).items())
def test_every_code_decodes(name, info):
    assert_same_values(decoded(np.arange(2**info.k, dtype=np.uint16), name), values_of(info))


@pytest.mark.parametrize(("name", "info"), OCP.items())
def test_rounding(name, info):
    assert_roundings_agree(name, info, most=256)


@pytest.mark.parametrize("bits", range(3, 9))
def test_p3109_formats(bits):
    for name, info in p3109_formats(bits):
        assert_same_values(decoded(np.arange(2**bits, dtype=np.uint8), name), values_of(info))
        assert_roundings_agree(name, info, most=8)


@pytest.mark.parametrize(("name", "info"), [*OCP.items(), *p3109_formats(4)])
def test_stochastic_rounding_is_gfloats_fastest(name, info):
    x = np.repeat(grid(info, 8, most=12), 4)
    bits = np.resize(np.arange(4, dtype=np.uint8), x.size)
    saturate = not info.num_nans
    expected = gfloat.round_ndarray(info, x, RoundMode.StochasticFastest, saturate, bits, 2)
    got = rounded(x, name, rounding="stochastic", random_bits=bits, random_width=2)
    assert_same_values(got, expected)


@pytest.mark.parametrize("mode", ["Stochastic", "StochasticOdd", "StochasticFast"])
def test_gfloats_other_stochastic_modes_round_the_discarded_fraction_first(mode):
    # The fraction is 7/16 of a step: with two bits, 1/4 when cut and 2/4 when rounded.
    x = 1 + 7 / 32
    assert gfloat.round_float(OCP["e2m1"], x, RoundMode[mode], True, 2, 2) == 1.5
    assert float(rounded(x, "e2m1", rounding="stochastic", random_bits=2, random_width=2)) == 1


def test_gfloat_refuses_to_overflow_a_format_without_nan():
    with pytest.raises(ValueError, match="e2m1"):
        gfloat.round_float(OCP["e2m1"], 100.0)
    assert float(rounded(100.0, "e2m1")) == 6


def both_quantized(name, *values):
    x = np.pad(np.array(values, float), (0, 32 - len(values)))
    ours = stdmm.quantize(x, name, engine="reference").dequantize()
    return ours, gfloat.quantize_block(MX[name], x, gfloat.compute_scale_amax)


@pytest.mark.parametrize("name", MX)
def test_quantization_under_floor(name):
    rng = np.random.default_rng(3)
    for exponent in (-1000, -140, -126, -20, 0, 1, 60, 127, 200):
        # Few bits, so that many elements are ties. The largest is positive, for MXINT8.
        x = np.ldexp(rng.integers(-250, 250, 32), exponent - 8 - rng.integers(0, 4, 32))
        if name == "mxint8" and exponent > 127:
            x = np.abs(x)
        ours, theirs = both_quantized(name, *x)
        np.testing.assert_array_equal(ours, theirs)


def test_gfloat_saturates_a_block_that_holds_infinity():
    ours, theirs = both_quantized("mxfp8-e4m3", np.inf, 1)
    assert np.isnan(ours).all()
    assert theirs[:2].tolist() == [448 * 2.0**127, 0]


def test_gfloat_refuses_nan_for_an_element_format_without_one():
    with pytest.raises(ValueError, match="No NaN"):
        both_quantized("mxint8", np.nan)
    assert np.isnan(stdmm.quantize([np.nan, 1], "mxint8", engine="reference").dequantize()).all()


def test_gfloat_uses_the_mxint8_code_80():
    ours, theirs = both_quantized("mxint8", -1.999)
    assert (ours[0], theirs[0]) == (-127 / 64, -2)


def test_gfloat_takes_the_next_scale_just_below_a_power_of_two():
    ours, theirs = both_quantized("mxfp4", np.nextafter(2.0**20, 0))
    assert (ours[0], theirs[0]) == (6 * 2**17, 2**20)
