"""Sticky bits, a wider exponent, and integers that clamp."""

from dataclasses import replace
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import stdmm
from stdmm.devices import Instruction, Model
from stdmm.engines.dispatch import always_fast
from stdmm_conformance.hardware.captures import read_capture, replay

SAMPLE = Path(__file__).parents[3] / "conformance/tests/stored/device-model-2.toml"
MODEL = stdmm.load_model(SAMPLE)
FEDP, ARRAY, IU8 = MODEL.instructions


def dot(rule, a, b, c=0, dtype=np.float16):
    model, addend = Model("m", (rule,)), (np.int32 if rule.is_integer else np.float32)(c)
    with always_fast():
        return stdmm.matmul(np.array(a, dtype), np.array(b, dtype), addend, arithmetic=model).item()


def test_ten_four_needs_its_sticky_bit(captures):
    capture = read_capture(
        captures.with_name("more-captures") / "open-hardware/ten-four-binary16.txt.gz"
    )
    assert replay(capture, MODEL).matched == len(capture.records) == 2048
    assert replay(capture, Model("m", (replace(FEDP, sticky=False),))).mismatches


def test_rdna3_clamps_after_each_pair(captures):
    text = (captures.with_name("more-captures") / "integers/w7900-int8.txt").read_text()
    records = [line.split("|")[1:] for line in text.splitlines() if not line.startswith("#")]
    records = [[list(map(int, part.split())) for part in record] for record in records]

    def matches(rule):
        return sum(dot(rule, a, b, c, np.int8) == d for a, b, (c,), (d,) in records)

    assert matches(IU8) == len(records) == 32 > matches(replace(IU8, block=16))


@pytest.mark.parametrize(
    ("change", "lost", "expected"),
    [
        ({}, 0, 2**24),  # a true tie goes to even
        ({}, 0.25, 2**24 + 2),
        ({}, -0.25, 2**24 + 2),  # the bit has no sign
        ({"sticky": False}, 0.25, 2**24),
        ({"rounding": "rtz"}, 0.25, 2**24),
    ],
)
def test_a_sticky_bit_breaks_a_tie(change, lost, expected):
    assert dot(replace(FEDP, **change), [4096, 1, lost], [4096, 1, 1]) == expected


def test_a_sticky_bit_counts_only_where_the_rounding_drops_bits():
    upward = replace(FEDP, rounding="rup")
    assert dot(upward, [4096, 0.25], [4096, 1]) == 2**24 + 2
    assert dot(upward, [4096, -4096, 3, 0.25], [4096, 4096, 1, 1]) == 3


@pytest.mark.parametrize(
    ("a", "b", "wide", "narrow"),
    [
        ([2.0**100, -(2.0**100), 1], [2.0**100, 2.0**100, 3], 3, np.inf),
        ([2.0**100], [2.0**100], np.inf, np.inf),
        ([2.0**-75] * 4, [2.0**-76] * 4, 2.0**-149, 0),
        ([2.0**-75], [2.0**-76], 0, 0),
    ],
)
def test_a_wider_exponent_is_kept_until_the_end(a, b, wide, narrow):
    found = [dot(rule, a, b, dtype=ml_dtypes.bfloat16) for rule in (ARRAY, ARRAY.narrowed)]
    assert found == [wide, narrow]


def test_integers_wrap_or_clamp_where_the_file_says():
    top = 2**31 - 1
    assert dot(IU8, [2, 0, -1], [1, 0, 1], top, np.int8) == top - 1
    assert dot(replace(IU8, block=4), [2, 0, -1], [1, 0, 1], top, np.int8) == top
    assert dot(replace(IU8, clamp_bits=None), [2, 0, -1], [1, 0, 1], top, np.int8) == -top - 1
    pairs = replace(IU8, block=4, group=2, group_clamp_bits=16, clamp_bits=None)
    assert dot(pairs, [255, 255, 1], [127, 127, 5], 0, np.uint8) == 32767 + 5


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"operands": ("int8",)}, "go together"),
        ({"accumulator": "int32"}, "go together"),
        ({"clamp_bits": 16}, "only an integer instruction clamps"),
        ({"operand_nan": "replace\n"}, "give a binary32 NaN"),
        ({"exponent_bits": 7}, "at least binary32's own"),
        ({"operands": ("int8",), "accumulator": "int32", "rounding": "rtz"}, "no meaning"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, message):
    with pytest.raises(stdmm.InputError, match=message):
        Instruction(**{"name": "x", "operands": ("bfloat16",)} | keys)


def test_a_file_has_the_first_version_that_describes_it():
    assert (MODEL.to_dict()["version"], stdmm.load_model("h100").to_dict()["version"]) == (2, 1)
    assert Model.from_dict(MODEL.to_dict()) == MODEL
    with pytest.raises(stdmm.InputError, match="write version = 2"):
        Model.from_dict(MODEL.to_dict() | {"version": 1})
