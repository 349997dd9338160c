"""Decoding and `stdmm.convert`, against the naive implementation, ml_dtypes and gfloat."""

import gfloat.formats
import hostile
import naive
import numpy as np
import pytest
from naive.formats import SCALED_ELEMENTS
from naive_bridge import (
    DTYPES,
    OWN_DTYPES,
    assert_same_bits,
    assert_same_values,
    codes_of,
    every_code,
    raw,
    typed,
)

import stdmm
from stdmm.engines.dispatch import always_fast

DESTINATIONS = [name for name in naive.FORMATS if name != "e8m0"]
SMALL_FLOATING = [name for name in SCALED_ELEMENTS if name in OWN_DTYPES]


def convertible(source, codes, destination):
    if naive.FORMATS[destination].nan is not None:
        return codes
    return [code for code in codes if not naive.values.is_nan(naive.decode(source, code))]


def assert_conversion_agrees(source, codes, destination, mode, saturate, rng):
    codes = convertible(source, codes, destination)
    randoms, stochastic = [None] * len(codes), {}
    if mode == "stochastic":
        width = rng.choice((1, 2, 8, 33, 64))
        bits = [rng.choice((0, 2**width - 1, 2**width // 2, rng.getrandbits(width))) for _ in codes]
        randoms = [(width, r) for r in bits]
        stochastic = {"random_bits": np.array(bits, np.uint64), "random_width": width}
    expected = [
        naive.convert(source, code, destination, mode, saturate, random)
        for code, random in zip(codes, randoms, strict=True)
    ]
    got = stdmm.convert(
        raw(source, codes),
        destination,
        x_format=source,
        rounding=mode,
        saturate=saturate,
        engine="reference",
        **stochastic,
    )
    assert_same_bits(got, typed(destination, expected))


@pytest.mark.parametrize("name", [name for name, form in naive.FORMATS.items() if form.bits <= 16])
def test_every_code_decodes(name):
    codes = every_code(name)
    got = stdmm.convert(raw(name, codes), "binary64", x_format=name, engine="reference")
    # The naive fractions are slow, and the two libraries below judge every 16-bit code.
    minus_zero, step = naive.FORMATS[name].minus_zero, 1 if len(codes) <= 256 else 13
    values = [-0.0 if x == minus_zero else float(naive.decode(name, x)) for x in codes[::step]]
    assert_same_values(got[::step], values)
    if name in OWN_DTYPES:
        assert_same_values(got, typed(name, codes))
    if info := getattr(gfloat.formats, f"format_info_{name}", None):
        assert_same_values(got, gfloat.decode_ndarray(info, np.array(codes)))


@pytest.mark.parametrize("destination", SMALL_FLOATING)
@pytest.mark.parametrize("source", ["binary16", "bfloat16"])
def test_every_16_bit_code_converts_as_in_ml_dtypes(source, destination):
    x = typed(source, every_code(source))
    with np.errstate(invalid="ignore", over="ignore"):
        if naive.FORMATS[destination].nan is None:
            x = x[~np.isnan(x)]
        expected = x.astype(np.float32).astype(DTYPES[destination])
    with always_fast():
        assert_same_values(stdmm.convert(x, destination), expected)
    # The reference takes each value and tie of four bits, with the codes on either side of it.
    last_bits = 1 << (naive.FORMATS[source].t - 4)
    near = (codes_of(x) + np.uint16(1)) % last_bits < 3
    assert_same_values(stdmm.convert(x[near], destination, engine="reference"), expected[near])


def boundaries(rng, name):
    """binary64 codes of some of the format's values and midpoints, and of their neighbours."""
    form = naive.FORMATS[name]
    codes = hostile.edges(name)[0] + [hostile.any_finite(rng, name) for _ in range(4)]
    points = []
    for value in (naive.decode(name, code) for code in codes):
        step = form.step(value or naive.values.two_to(-2000))
        points += [value + offset * step / 2 for offset in (-1, 0, 1)]
    exact = {naive.encode("binary64", naive.rounding.round_value("binary64", x)) for x in points}
    return sorted({(code + offset) % 2**64 for code in exact for offset in (-1, 0, 1)})


@pytest.mark.parametrize("destination", DESTINATIONS)
def test_every_mode_at_ties_and_at_the_ends_of_the_range(destination):
    rng = hostile.seeded("boundaries", destination)
    finite, special = hostile.edges("binary64")
    codes = boundaries(rng, destination) + finite + special
    for mode in (*naive.MODES, "stochastic"):
        for saturate in (False, True):
            assert_conversion_agrees("binary64", codes, destination, mode, saturate, rng)


@pytest.mark.parametrize("source", naive.FORMATS)
def test_every_pair_of_formats(source):
    for destination in DESTINATIONS:
        rng = hostile.seeded(source, destination)
        finite, special = hostile.edges(source)
        codes = finite + special + hostile.codes(rng, source, 16)
        mode = rng.choice((*naive.MODES, "stochastic"))
        assert_conversion_agrees(source, codes, destination, mode, rng.random() < 0.5, rng)


def test_stochastic_rounding_is_unbiased_over_all_random_bits():
    x = np.repeat(np.arange(-96, 97)[:, None] / 16, 32, axis=1)
    bits = np.arange(32, dtype=np.uint8)
    got = stdmm.convert(
        x, "e2m1", rounding="stochastic", random_bits=bits, random_width=5, engine="reference"
    )
    np.testing.assert_array_equal(got.astype(float).mean(axis=1), x[:, 0])
