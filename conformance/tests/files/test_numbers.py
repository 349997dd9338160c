import random
import struct
from fractions import Fraction

import numpy as np
import pytest

from stdmm import InputError
from stdmm.arrays.codes import Encoded
from stdmm.core.formats import BFLOAT16, BINARY32, BINARY64, FORMATS
from stdmm_conformance.files.tensors.numbers import code_of, text_of


def test_binary64_agrees_with_python():
    rng = random.Random(1)
    texts = [
        f"{rng.randrange(10 ** rng.randint(1, 40))}.{rng.randrange(1000)}e{rng.randint(-360, 260)}"
        for _ in range(2000)
    ]
    texts += ["2.4703282292062327e-324", "2.4703282292062328e-324", "9007199254740993", "-0.0"]
    for text in texts:
        assert code_of(text, BINARY64).to_bytes(8, "big") == struct.pack(">d", float(text)), text


@pytest.mark.parametrize("name", ["binary16", "bfloat16", "e4m3", "e5m2fnuz", "e2m3", "e2m1"])
def test_a_hair_beside_a_midpoint_is_rounded_once(name):
    format = FORMATS[name]
    dtype = np.uint16 if format.bits == 16 else np.uint8
    for code in range(0, format.largest_rank, 1 + format.largest_rank // 100 * 2):
        low, high = Encoded(np.array([code, code + 1], dtype), format).binary64()
        midpoint = int((Fraction(low) + Fraction(high)) / 2 * 10**200)
        assert code_of(f"{midpoint - 1}e-200", format) == code
        assert code_of(f"{midpoint}e-200", format) == code + code % 2
        assert code_of(f"{midpoint + 1}e-200", format) == code + 1


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_written_text_reads_back_to_the_same_bits(format):
    rng, width = random.Random(2), format.bits - format.padding
    top = (1 << width) - 1
    edges = [0, 1, top, top >> 1, (top >> 1) + 1, format.largest_rank, format.largest_rank + 1]
    ranks = range(top + 1) if width <= 8 else edges + [rng.getrandbits(width) for _ in range(500)]
    for code in (rank << format.padding for rank in ranks):
        assert code_of(text_of(code, format), format) == code


@pytest.mark.parametrize(
    "text", ["12", "+12.", "1.2E+1", "1.2D1", ".12e2", "1.5*2^3", "0X1.8P3", "0x4140", "0012"]
)
def test_spellings(text):
    assert code_of(text, BFLOAT16) == 0x4140


def test_huge_exponents_cost_nothing():
    assert code_of("-1e-" + "9" * 1000, BINARY32) == 0x8000_0000
    assert code_of("0e" + "9" * 1000, BINARY32) == 0
    assert code_of("2^-99999999999999", BINARY32) == 0
    assert code_of("0." + "0" * 1900 + "1e1901", BINARY32) == 0x3F80_0000


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("1e" + "9" * 1000, "binary64", "cannot hold"),
        ("0x1p99999999999", "binary64", "cannot hold"),
        ("465", "e4m3", "largest value is 448"),
        ("inf", "e4m3", "cannot hold"),
        ("nan", "e2m1", "cannot hold"),
        ("1.5", "int8", "cannot hold"),
        ("-1", "uint8", "cannot hold"),
        ("3", "e8m0", "cannot hold"),
        ("0x10", "e2m1", "no encoding"),
        ("1" * 2001, "binary32", "2000 characters"),
        *((text, "binary32", "no number") for text in ["", ".", "1_0", "--1", "-0x10", "1e", "١"]),
    ],
    ids=lambda x: x[:12],
)
def test_refusals(text, name, cause):
    with pytest.raises(InputError, match=cause):
        code_of(text, FORMATS[name])
