"""The fast paths for hexadecimal words, and the annex's definition of SplitMix64 and recipes."""

import random

import numpy as np
import pytest

from stdmm import InputError
from stdmm.core.formats import format_named
from stdmm_conformance.suite.hexadecimal import from_words, to_words
from stdmm_conformance.suite.recipes import patterned, seeded


def parsed(text):
    try:
        return from_words(text, "it").tolist()
    except InputError:
        return None


@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_the_fast_paths_agree_with_the_plain_ones(damaged, size):
    rng = random.Random(size)
    for _ in range(500):
        codes = np.array([rng.getrandbits(8 * size) for _ in range(6)], f"u{size}").reshape(2, 3).T
        text = to_words(codes, 2 * size)
        assert text == " ".join(f"{code:0{2 * size}x}" for code in codes.ravel().tolist())
        assert parsed(text) == codes.ravel().tolist()
        text = damaged(text.encode(), rng).decode(errors="replace")
        assert parsed(text) == parsed("," + text.replace(" ", ","))


def word(seed, i):
    z = (seed + (i + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


@pytest.mark.parametrize(
    ("name", "low", "high", "sign", "zero_sign"),
    [
        ("bfloat16", 0, 5, 0x8000, 0x8000),
        ("tf32", 0x3F800000, 0x40002000, 1 << 31, 0),
        ("binary64", 1, 2**63 - 1, 1 << 63, 0),
        ("e4m3fnuz", 0, 2, 0x80, 0),
        ("int8", 0, 2, 0x80, 0),
        ("uint8", 0, 9, 0, 0),
    ],
)
def test_a_seed_expands_as_the_annex_says(name, low, high, sign, zero_sign):
    assert [word(0, 0), word(0, 1)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    seed, pad, expected = 2**64 - 3, 13 if name == "tf32" else 0, []
    for drawn in (word(seed, i) for i in range(40)):
        code = ((low >> pad) + (drawn >> 1) % ((high >> pad) - (low >> pad) + 1)) << pad
        expected.append(code | (drawn % 2) * (sign if code else zero_sign))
    assert seeded(format_named(name), (5, 8), seed, low, high).codes.ravel().tolist() == expected


def test_a_pattern_expands_as_the_annex_says():
    tensor = patterned(format_named("e4m3"), (2, 4), [1, 2, 3], {4: 9})
    assert tensor.codes.tolist() == [[1, 2, 3, 1], [9, 3, 1, 2]]
