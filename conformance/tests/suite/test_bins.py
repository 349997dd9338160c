"""Functional coverage. `make strength` counts the bins of every class; these are some of them."""

from pathlib import Path

import pytest

from stdmm_conformance.generators.build import case, dot
from stdmm_conformance.suite.bins import groups_of
from stdmm_conformance.suite.coverage import size_of
from stdmm_conformance.suite.selection import select
from stdmm_conformance.suite.versions import load_suite


@pytest.mark.parametrize(
    "name",
    [
        "unit-binary16",
        "unit-nvfp4",
        "unit-int8",
        "gemm-exact-bfloat16",
        "convert-8",
        "quantize-nvfp4",
        "functions-binary32",
        "rows-bfloat16",
    ],
)
def test_the_default_level_fills_every_bin(shipped, name):
    groups = list(groups_of(name, select(classes=[name]).cases(shipped)))
    assert len(groups) >= 3
    assert {group.name: group.empty[:3] for group in groups if group.empty or not group.size} == {}


def test_one_block_fills_just_the_bins_that_it_reaches():
    def filled(a, b, c=None):
        cases = [case("x", "BLK-CUT", "", dot(a, b, "bfloat16", "blocked", c=c))]
        before, after = (
            {x.name: set(x.empty) for x in groups_of("unit-bfloat16", y)} for y in ([], cases)
        )
        return {name: before[name] - after[name] for name in before}

    # E is 4, half a last place of c is 2^0, and the sticky bit is 2^-9.
    found = filled([0, 4, 1, -4, 2**-9], [1, 4, 1, 4, 1], 2**24)
    assert found["cancelling lanes"] == {(1, 3)}
    assert found["ties by sticky bit"] == {(4, 13)}
    assert found["largest exponents"] == found["carries"] == set()
    assert filled([1, 2, 8], [1, 1, 1])["largest exponents"] == {(2, 1)}
    assert filled([4], [1], 2**23 + 0b11100)["carries"] == {(True, 2, 5)}
    assert filled([1, float("inf"), 1], [1, 1, -float("inf")])["infinite lanes"] == {(1, 2, 1, -1)}


def test_the_command_shows_what_suite_1_0_lacks(cli):
    done = cli("bins", "unit-nvfp4", "--suite", Path("1.0"))
    assert done.status == 1
    assert done.out.startswith("unit-nvfp4: 130 cases, 8,921 results, 196,585 products")
    assert "bare shapes: 1 of 9, but not" in done.out
    assert "has no class convert-8" in cli("bins", "convert-8", "--suite", "1.0").err


def test_unit_16_is_at_most_a_million_blocks():
    assert size_of(select(classes=["unit-16"]).cases(load_suite())).blocks <= 1_000_000
